"""DXF drawings, measured against what was drawn."""

import ezdxf
import numpy as np
import pytest
import shapely
from ezdxf.enums import TextEntityAlignment
from hypothesis import given
from hypothesis import strategies as st

from scanpaint import ScanpaintError, place_edits, read_edits
from scanpaint.cloud import LocalFrame, Samples
from scanpaint.edits import apply_edits, painted_rings, with_imported
from scenes import UTM, file_xyz, grid, scene_of

_XYZ = grid(np.arange(0, 30, 0.1) + 0.05, np.arange(-5, 5, 0.1) + 0.05, [0]) @ [[1, 0, 0.04], [0, 1, 0], [0, 0, 1]]
ROAD = scene_of(_XYZ + UTM, np.ones(len(_XYZ)))


@pytest.fixture
def document():
    return ezdxf.new(setup=["linetypes"])


@pytest.fixture
def model(document):
    return document.modelspace()


@pytest.fixture
def read(document, tmp_path):
    def read(styles=None, **options):
        document.saveas(tmp_path / "scheme.dxf")
        return read_edits(tmp_path / "scheme.dxf", styles, **options)

    return read


def places(edit):
    """Its vertices, and the middles of its segments."""
    return np.vstack([*edit.parts, *(np.add(part[1:], part[:-1]) / 2 for part in edit.parts)])


def test_curves_keep_their_radius(model, read):
    centre, radius = UTM[:2], 400
    model.add_arc(centre, radius, 0, 170)
    model.add_circle(centre, radius)
    model.add_lwpolyline([(centre[0] - radius, centre[1], 1), (centre[0] + radius, centre[1], 0)], "xyb")
    model.add_arc(centre * (-1, 1), radius, 10, 80, dxfattribs={"extrusion": (0, 0, -1)})  # as MIRROR leaves it
    model.add_arc(centre, radius, 20, 160).to_spline()

    edits = read()

    assert len(edits) == 5
    for edit in edits:
        assert np.hypot(*(places(edit) - centre).T) == pytest.approx(radius, abs=0.005)


def test_a_spline_passes_through_its_fit_points(model, read):
    model.add_spline(fit := [(0, 0), (10, 3), (20, -2), (30, 0)])
    assert shapely.distance(shapely.LineString(read()[0].parts[0]), shapely.points(fit)).max() < 0.005


def test_nested_blocks_are_placed_and_inherit(document, model, read):
    document.blocks.new("TICK", base_point=(1, 0)).add_line((1, 0), (2, 0), dxfattribs={"color": 0})
    document.blocks.new("PAIR").add_blockref("TICK", (0, 1), dxfattribs={"color": 0}).grid((1, 2), (0, 3))
    model.add_blockref("PAIR", (10, 0), dxfattribs={"layer": "SYMBOLS", "rotation": 90, "xscale": 2, "color": 2})

    (edit,) = read()

    assert np.array(edit.parts) == pytest.approx(np.array([[(9, 0), (9, 2)], [(9, 6), (9, 8)]]))
    assert (edit.name, edit.colour, edit.reflectance) == ("SYMBOLS", "#ffff00", 1)


def test_hatches_are_areas_with_holes_or_stripes(model, read):
    square = np.array([(0, 0), (10, 0), (10, 10), (0, 10)])
    for scale in (None, 0.01, 1 / 3.175):
        hatch = model.add_hatch(dxfattribs={"layer": "ISLAND"})
        hatch.paths.add_polyline_path(square)
        hatch.paths.add_polyline_path(square / 5 + 4, flags=0)
        if scale:
            hatch.set_pattern_fill("ANSI31", scale=scale)

    solid, shaded, striped = read()

    assert shapely.Polygon(solid.parts[0], solid.parts[1:]).area == pytest.approx(96)
    assert (shaded.shape, shaded.parts) == ("area", solid.parts)
    offsets = np.unique((np.vstack(striped.parts) @ [1, -1] / 2**0.5).round(3))
    assert np.diff(offsets) == pytest.approx(1, abs=0.002)
    assert read({"island": {"shape": "area"}})[2].parts == solid.parts


def test_text_lies_where_it_is_aligned(model, read):
    model.add_text("BUS", height=2, rotation=-90).set_placement((10, 0), align=TextEntityAlignment.CENTER)
    model.add_mtext(r"{\fArial;BUS}\PSTOP", dxfattribs={"char_height": 1}).set_location((0, 0), attachment_point=1)

    centred, from_top_left = (np.vstack(painted_rings(edit, LocalFrame())) for edit in read())

    assert [centred[:, 0].min(), centred[:, 0].max()] == pytest.approx([10, 12], abs=0.04)
    assert centred[:, 1].min() == pytest.approx(-centred[:, 1].max())
    assert [*from_top_left.min(axis=0), from_top_left[:, 1].max()] == pytest.approx([0, -2.5, 0], abs=0.03)


def test_layers_give_their_look_until_a_style_does(document, model, read):
    document.linetypes.add("LANE", [9, 3, -6])
    document.layers.add("Centre", color=4, linetype="LANE")
    document.layers.add("Notes").off()
    model.add_lwpolyline([(0, 0), (30, 0)], dxfattribs={"layer": "CENTRE", "const_width": 0.1})
    model.add_lwpolyline([(0, 0), (3, 0), (3, 3)], close=True, dxfattribs={"layer": "Notes"})
    model.add_lwpolyline([(0, 0, 0.2, 0.2), (3, 0, 0.6, 0), (5, 0, 0, 0)], dxfattribs={"layer": "Arrow"})
    model.add_point((0, 0))
    notices = []

    line, arrow = read(notify=notices.append)
    styled, filled = read({"centre": {"Width": 0.2}, "Notes": {"shape": "area", "color": "red"}, "*": None})

    assert (line.width, line.pattern, line.dash, line.gap, line.colour) == (0.1, "dashed", 3, 6, "#00ffff")
    assert (line.group, line.on) == ("scheme", "ground")
    assert shapely.Polygon(arrow.parts[0]).area == pytest.approx(1.2)
    assert (styled.width, styled.dash, styled.colour) == (0.2, 3, None)
    assert (filled.shape, filled.colour, filled.action, filled.on) == ("area", "#ff0000", "keep", "ground")
    assert "Left out: 1 POINT" in notices[0]


@pytest.mark.parametrize(
    ("stated", "scale", "is_noticed"), [(6, 1, 0), (4, 1000, 0), (0, 1000, 0), (4, 1, 1), (1, 1, 1)]
)
@pytest.mark.parametrize("elevation", [0, 100])
def test_a_flat_line_is_draped_in_the_unit_that_fits(document, model, read, stated, scale, is_noticed, elevation):
    document.header["$INSUNITS"] = stated
    attributes = {"const_width": 0.4 * scale, "elevation": elevation}
    model.add_lwpolyline((UTM[:2] + np.array([(2, 1), (28, 1)])) * scale, dxfattribs=attributes)
    notices = []

    edits = place_edits(read(cloud=ROAD, notify=notices.append), ROAD, notices.append)

    x, y, _ = (file_xyz(ROAD) - UTM).T
    assert np.array_equal(apply_edits(edits, Samples.of_points(ROAD)).painted, (abs(x - 15) < 13) & (abs(y - 1) < 0.2))
    assert len(notices) == is_noticed


def test_feet_beside_survey_feet_are_not_scaled(document, model, read):
    corner = np.array([6_500_000, 1_800_000, 0])
    cloud = scene_of(_XYZ + corner, np.ones(len(_XYZ)), frame=LocalFrame(metres_per_unit=(1200 / 3937,) * 3))
    document.units = ezdxf.units.FT
    model.add_lwpolyline(line := corner[:2] + np.array([(0, 0), (20, 0)]), dxfattribs={"const_width": 0.5})

    (edit,) = read(cloud=cloud)

    assert np.array_equal(edit.parts[0], line)
    assert edit.width == pytest.approx(0.1524)


def test_a_revision_takes_the_place_of_its_drawing_and_spares_what_was_drawn_by_hand(model, read):
    model.add_line((0, 0), (1, 0))
    (old,) = read()
    before, after = old.changed(group="Other"), old.changed(drawing="")
    model.add_line((0, 1), (1, 1))

    assert with_imported([before, old, after], revised := read()) == (before, *revised, after)


@pytest.mark.parametrize("form", ["binary", "CRLF", "R12", "BOM"])
def test_other_forms_of_a_file_read_alike(tmp_path, form):
    document = ezdxf.new("R12" if form == "R12" else "R2018")
    document.modelspace().add_polyline2d([(0, 0), (5, 1)], dxfattribs={"layer": "Körfält"})
    document.saveas(path := tmp_path / "PLAN.DXF", fmt="bin" if form == "binary" else "asc")
    content = path.read_bytes()
    path.write_bytes({"CRLF": content.replace(b"\n", b"\r\n"), "BOM": b"\xef\xbb\xbf" + content}.get(form, content))

    assert [(edit.name, edit.parts) for edit in read_edits(path)] == [("Körfält", (((0, 0), (5, 1)),))]


def nested(document, depth, copies):
    document.blocks.new("B0").add_line((0, 0), (1, 0))
    for level in range(1, depth):
        block = document.blocks.new(f"B{level}")
        for _ in range(copies):
            block.add_blockref(f"B{level - 1}", (0, 0))
    return f"B{depth - 1}"


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (lambda document: nested(document, 17, 1), "deeper than the limit of 16"),
        (lambda document: nested(document, 12, 10), "limit of 100,000 entities"),
        (lambda document: document.blocks.new("A").add_blockref("A", (0, 0)).dxf.name, '"A" contains itself'),
        (lambda document: "ABSENT", '"ABSENT" is not defined'),
        (lambda document: document.blocks.new("A").add_line((0, 0), (np.nan, 0)) and "A", "not a number"),
        (lambda document: document.blocks.new("A").add_circle((0, 0), 1e30) and "A", "over the limit"),
    ],
)
def test_a_bad_drawing_is_refused_by_file_layer_and_cause(document, model, read, block, cause):
    model.add_blockref(block(document), (0, 0), dxfattribs={"layer": "SYMBOLS"})
    with pytest.raises(ScanpaintError, match=f'scheme.dxf, layer "SYMBOLS", INSERT .*{cause}'):
        read(cloud=ROAD)


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    document = ezdxf.new("R2000")
    model = document.modelspace()
    model.add_blockref(nested(document, 2, 2), (1, 1))
    model.add_lwpolyline([(0, 0, 0.5), (5, 0, 0)], "xyb")
    model.add_spline([(0, 0), (1, 1), (2, 0)])
    model.add_text("BUS")
    model.add_hatch().paths.add_edge_path().add_arc((0, 0), 2)
    document.saveas(path := tmp_path_factory.mktemp("dxf") / "sample.dxf")
    return path


@given(st.floats(0, 1), st.sampled_from([None, "", "x", "0", "-1", "1e308", "nan"]))
def test_a_damaged_file_is_read_or_refused(sample, place, damage):
    lines = sample.read_text().splitlines()
    start, end = lines.index("ENTITIES"), lines.index("OBJECTS")
    at = start + 2 * int(place * (end - start) / 2)
    damaged = sample.with_name("damaged.dxf")
    damaged.write_text("\n".join(lines[:at] if damage is None else [*lines[:at], damage, *lines[at + 1 :]]))
    try:
        assert read_edits(damaged)
        assert damage is not None
    except ScanpaintError as error:
        assert str(error).startswith(str(damaged))
