import json
from contextlib import suppress

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import CRS

from scanpaint import Edit, ScanpaintError, read_edits, write_edits
from scanpaint.cloud.samples import Samples
from scanpaint.edits import MATERIALS, PAPER_THRESHOLD, Action, Pattern, Target, apply_edits
from scanpaint.io.geojson import MAX_EDITS, from_geojson, to_geojson
from scenes import file_xyz, grid, scene_of

LINE = {"type": "LineString", "coordinates": [[8, 1, -1.7], [30, 1, -1.7]]}
SMALLEST = Edit(shape="line", parts=[LINE["coordinates"]], width=0.15, reflectance=1)


def collection(geometry=LINE, **properties):
    return {
        "type": "FeatureCollection",
        "features": [{"type": "Feature", "geometry": geometry, "properties": properties}],
    }


@pytest.mark.parametrize(
    "content",
    [
        collection(width=0.15, reflectance=1.0),
        collection(WIDTH="0.15", Action=" Set", softness=None, name="", fid=7, Shape="Polyline"),
        collection({"type": "MultiLineString", "coordinates": [[[8, 1, -1.7, 0], [30, 1, -1.7, 22]]]}),
        collection()["features"][0],
        LINE,
    ],
    ids=["smallest", "attribute table", "measures", "one feature", "bare geometry"],
)
def test_a_line_reads_alike_however_a_gis_saves_it(content, tmp_path):
    (tmp_path / "e.geojson").write_text(json.dumps(content), encoding="utf-8-sig")
    assert read_edits(tmp_path / "e.geojson") == [SMALLEST]


def test_lists_can_be_typed_as_text():
    (edit,) = from_geojson(collection(classes=2, between="[0.2, 0.5]"), "e")
    assert (edit.classes, edit.between) == ((2,), (0.2, 0.5))


@pytest.mark.parametrize(
    ("attributes", "fields"),
    [
        ({"reflectanc": 0.05}, {"reflectance": 0.05}),
        ({"REFLECTANC": " 0.05 ", "Reflectance": None}, {"reflectance": 0.05}),
        ({"classes": "(2:2,11)", "curved": "T", "softness": "NULL"}, {"classes": (2, 11), "curved": True}),
        ({"box": "[ [ 0, 1, 2 ], [ 3, 4, 5 ] ]"}, {"box": ((0, 1, 2), (3, 4, 5))}),
        ({"Name": "None"}, {"name": "None"}),
        ({"class": "motorway", "name_en": "A", "section": 4, "ref": 2, "date": "", "Shape_Leng": 22, "origin": 1}, {}),
        ({"width": 0.3, "width_cm": 30, "widht": 2}, {"width": 0.3}),
        ({"class": 2, "bbox": [0, 0, 1, 1], "curve": "R200", "curbed": True, "Depth_m": 1, "one": 1}, {}),
        ({"Class": 0, "dashed": "yes", "width_ft": 1, "fill": "#a33", "reflectence": "high"}, {}),
    ],
    ids=str,
)
def test_attributes_are_understood_as_a_table_holds_them(attributes, fields):
    assert from_geojson(collection(**attributes), "e") == [SMALLEST.changed(**fields)]


@pytest.mark.parametrize("name", ["reflectence", "Reflectace", "sofftness", "widht"])
def test_a_near_miss_of_a_property_is_refused_by_name(name):
    with pytest.raises(ScanpaintError, match=f'^e, feature 1: "{name}" is not a property'):
        from_geojson(collection(**{name: 1}), "e")


PLAIN = scene_of(grid(np.arange(0.1373, 12, 0.25), np.arange(0.0719, 12, 0.25), [0]), np.ones(48 * 48))
boxes = st.builds(lambda x, y, side: shapely.box(x, y, x + side, y + side), *[st.integers(0, 7)] * 2, st.integers(1, 5))


def filled(edits):
    return apply_edits(edits, Samples.of_points(PLAIN)).reflectance != PLAIN.reflectance


def exported(edits, folder):
    write_edits(folder / "e.geojson", edits)
    return shapely.from_geojson((folder / "e.geojson").read_text()).geoms[0]


@given(st.lists(st.tuples(boxes, st.booleans()), min_size=1, max_size=4))
def test_a_multipolygon_keeps_its_shape_with_holes_and_overlaps(tmp_path_factory, parts):
    polygons = [box - box.buffer(-0.4) if has_hole else box for box, has_hole in parts]
    whole = shapely.union_all(polygons)
    edits = from_geojson(collection(shapely.MultiPolygon(polygons).__geo_interface__), "e")
    np.testing.assert_array_equal(filled(edits), shapely.contains_xy(whole, file_xyz(PLAIN)[:, :2]))
    written = exported(edits, tmp_path_factory.getbasetemp())
    assert written.is_valid
    assert written.equals(whole)


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 12)] * 2), min_size=3, max_size=6), min_size=1, max_size=3))
def test_any_rings_of_one_polygon_fill_by_the_even_odd_rule_also_after_export(tmp_path_factory, rings):
    """Lassos cross themselves, and version 0.1 stored the parts of a MultiPolygon as the rings of a Polygon."""
    edits = from_geojson(collection({"type": "Polygon", "coordinates": [[*ring, ring[0]] for ring in rings]}), "e")
    assert edits == [Edit(shape="area", parts=rings)]
    folder = tmp_path_factory.getbasetemp()
    assert exported(edits, folder).is_valid or not filled(edits).any()
    np.testing.assert_array_equal(filled(read_edits(folder / "e.geojson")), filled(edits))


def test_the_clouds_crs_is_written_and_read(tmp_path):
    write_edits(tmp_path / "e.geojson", [SMALLEST, PAPER_THRESHOLD], CRS(25832))
    line, threshold = read_edits(tmp_path / "e.geojson")
    assert CRS(line.crs) == CRS(25832)
    assert threshold.changed(crs=None) == PAPER_THRESHOLD


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"frames": []}, "not GeoJSON"),
        (collection(None), "feature 1: it has no geometry"),
        (collection(width="0,15"), "feature 1: width"),
        (collection(reflectance=255), "feature 1: reflectance"),
        (collection(width=1, WIDTH=2), 'gives "width" twice'),
        (collection(depth=[0, 1e308]), "feature 1: depth"),
        (collection(between=[0, "inf"]), "feature 1: between"),
        (collection(gap=1e308), "feature 1: gap"),
        (collection(box=[[0, 0, 0], [1e300, 1, 1]]), "feature 1: box"),
        (collection({"type": "Point", "coordinates": [1e308, 1]}), r"feature 1: .*1e\+308"),
        (collection({"type": "LineString", "coordinates": [8, 1]}), "not those of a LineString"),
        (collection({"type": "Polygon", "coordinates": [[[0, 0], [1, 1], [0, 0]]]}), "three vertices"),
        (collection() | {"crs": {"properties": {"name": "EPSG:0"}}}, "not known"),
        ({"features": [None] * (MAX_EDITS + 1)}, "limit"),
    ],
)
def test_a_bad_file_is_refused_by_cause(content, cause):
    with pytest.raises(ScanpaintError, match=f"^e.geojson.*{cause}"):
        from_geojson(content, "e.geojson")


def vertices(least):
    return st.lists(st.tuples(*[st.floats(-1e7, 1e7)] * 3), min_size=least, max_size=5, unique=True)


@given(
    st.builds(
        Edit,
        shape=st.just("line"),
        parts=st.lists(vertices(2), min_size=1, max_size=2),
        pattern=st.sampled_from(Pattern),
    )
    | st.builds(Edit, shape=st.just("line"), parts=st.tuples(vertices(1)), width=st.floats(0.01, 9), name=st.text())
    | st.builds(Edit, shape=st.just("area"), parts=st.tuples(vertices(3)), on=st.sampled_from(Target))
    | st.builds(Edit, action=st.sampled_from(Action), classes=st.lists(st.integers(0, 255)), hidden=st.booleans())
    | st.fixed_dictionaries(
        {},
        optional={
            "action": st.sampled_from(Action),
            "reflectance": st.sampled_from([0.3, 1.0]),
            "colour": st.sampled_from(["red", "#a33"]),
            "material": st.sampled_from(list(MATERIALS)),
            "on": st.sampled_from(list(MATERIALS)),
        },
    ).map(lambda fields: Edit(**fields))
)
def test_any_edit_comes_back_the_same(edit):
    assert from_geojson(json.loads(json.dumps(to_geojson([edit]))), "e") == [edit]


ANY = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=12,
)
KINDS = st.sampled_from(["Point", "MultiPoint", "LineString", "MultiLineString", "Polygon", "MultiPolygon", "Curve"])


@settings(max_examples=200)
@given(
    st.just(LINE) | st.fixed_dictionaries({"type": KINDS, "coordinates": ANY}),
    st.sampled_from(list(Edit.model_fields)),
    ANY,
)
def test_any_content_gives_a_message_or_edits_that_can_be_saved(geometry, name, value):
    with suppress(ScanpaintError):
        edits = from_geojson(collection(geometry, **{name: value}), "e")
        assert len(json.loads(json.dumps(to_geojson(edits), allow_nan=False))["features"]) == 1
