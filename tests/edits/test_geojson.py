import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import CRS

from scanpaint import Edit, ScanpaintError, read_edits, write_edits
from scanpaint.edits import PAPER_THRESHOLD, Action, Pattern, Target
from scanpaint.edits.geojson import MAX_EDITS, from_geojson, to_geojson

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
