import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import CRS, Transformer

from scanpaint import Edit, ScanpaintError, read_edits, write_edits
from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import Axes, LocalFrame
from scanpaint.cloud.samples import Samples
from scanpaint.edits import apply_edits, place_edits
from scanpaint.edits.apply import touched_by
from scanpaint.project import Project, read_project, write_project
from scenes import UTM, file_xyz, grid, scene_of, yard

UTM32 = CRS(25832)
BOUND = CRS("+proj=utm +zone=32 +ellps=GRS80 +towgs84=0,0,0,0,0,0,0 +units=m +type=crs")
PLAIN = grid(np.arange(0, 20, 0.2), np.arange(-5, 5, 0.2), [0]) + UTM
ENDS = np.array([[2.1, 0.1, 0], [12.1, 0.1, 0]]) + UTM
YARD = yard()[0]


def plain_in(crs, axes=Axes.PLANAR):
    xyz = np.column_stack(Transformer.from_crs(UTM32.to_3d(), crs, always_xy=True).transform(*PLAIN.T))
    return scene_of(PLAIN if crs == BOUND else xyz, np.ones(len(xyz)), frame=LocalFrame(crs=crs, axes=axes))


def saved(path, *lines, crs=None, **properties):
    geometries = [{"type": "LineString", "coordinates": np.array(line).tolist()} for line in lines]
    content = {"features": [{"geometry": geometry, "properties": properties} for geometry in geometries]}
    path.write_text(json.dumps(content | ({"crs": {"properties": {"name": crs}}} if crs else {})))
    return path


def painted(edits, cloud):
    """The places in the source of the points that change."""
    return set(cloud.order[apply_edits(edits, Samples.of_points(cloud)).reflectance != cloud.reflectance])


ON_THE_LINE = set(np.flatnonzero((abs(PLAIN - ENDS.mean(axis=0))[:, :2] < [5, 0.4]).all(axis=1)))


@pytest.mark.parametrize(
    ("crs", "axes"),
    [
        (UTM32, Axes.PLANAR),
        (BOUND, Axes.PLANAR),
        (CRS(3044), Axes.PLANAR),
        (CRS(4326), Axes.DEGREES),
        (CRS(4978), Axes.EARTH_CENTRED),
    ],
    ids=["projected", "bound", "northing first", "degrees", "earth-centred"],
)
@pytest.mark.parametrize(("named", "written_in"), [(None, 4326), ("EPSG:4326", 4326), ("EPSG:25833", 25833)])
@pytest.mark.parametrize("z", [[], [0], [UTM[2]]], ids=["no z", "z of 0", "true z"])
def test_a_line_paints_the_same_points_from_any_crs(tmp_path, crs, axes, named, written_in, z):
    cloud = plain_in(crs, axes)
    xy = zip(*Transformer.from_crs(UTM32, written_in, always_xy=True).transform(*ENDS.T[:2]), strict=True)
    path = saved(tmp_path / "e.geojson", [[*place, *z] for place in xy], crs=named, width=0.8, pattern="solid")
    edits = read_edits(path)
    placed = place_edits(edits, cloud, pytest.fail)
    assert painted(placed, cloud) == painted(edits, cloud) == ON_THE_LINE
    assert place_edits(placed, cloud, pytest.fail) == placed


def test_small_coordinates_on_the_cloud_are_not_taken_for_degrees():
    cloud = scene_of(PLAIN - UTM, np.ones(len(PLAIN)), frame=LocalFrame(crs=CRS(3857)))
    line = Edit(shape="line", parts=[[(0.1, 0.1), (9, 0.1)]], width=1)
    assert place_edits([line], cloud, pytest.fail) == (line,)


def line(**fields):
    return Edit(**{"shape": "line", "parts": [[(2, 0), (9, 0)]]} | fields)


@pytest.mark.parametrize(
    "fields",
    [
        {"parts": [[(2, 50), (9, 50)]]},
        {"parts": [[(2, 0, 30), (9, 0, 30)]]},
        {"on": "vegetation"},
        {"classes": [6]},
        {"shape": "everywhere", "parts": [], "classes": [9]},
        {"shape": "area", "parts": [[(9, -1, 1), (9, 1, 1), (9, 0, 2)]], "seen_from": (0, 0, 1), "depth": (5, 9)},
        {"between": (0, 0.9)},
        {"box": [(20, -5, -5), (30, 5, 5)]},
    ],
    ids=str,
)
def test_an_edit_that_touches_no_point_is_named(tmp_path, fields):
    write_edits(tmp_path / "e.geojson", [line(), line(name="Lane", **fields), line(hidden=True, **fields)])
    notices = []
    place_edits(read_edits(tmp_path / "e.geojson"), YARD, notices.append)
    (notice,) = notices
    assert f'1 of 3 edits touch no point: {tmp_path / "e.geojson"}, feature 2 "Lane".' in notice


places = st.tuples(st.floats(-9, 39), st.floats(-12, 12))
limits = {"on": st.sampled_from(["anything", "vegetation"]), "between": st.sampled_from([None, (0.99, 1)])}


@given(
    st.lists(
        st.builds(
            line,
            parts=st.tuples(st.lists(places, min_size=1, max_size=3)),
            width=st.floats(0.05, 3),
            pattern=st.sampled_from(["stroke", "double", "arrow", "zebra"]),
            curved=st.booleans(),
            **limits,
        )
        | st.builds(Edit, shape=st.just("area"), parts=st.tuples(st.lists(places, min_size=3, max_size=4)), **limits),
        max_size=4,
    )
)
def test_the_edits_named_are_those_that_miss_every_point(edits):
    samples, notices = Samples.of_points(YARD), []
    place_edits(edits, YARD, notices.append)
    for number, edit in enumerate(edits):
        touched = touched_by(edit, samples, apply_edits(edits[:number], samples).reflectance)[0]
        assert (f"edit {number + 1}" in "".join(notices)) == (len(touched) == 0)


def test_edits_without_a_footprint_in_the_plan_are_found_to_touch():
    wall = Edit(shape="area", parts=[[(9, -1, 1), (9, 1, 1), (9, 0, 2)]], seen_from=(0, 0, 1))
    place_edits([Edit(classes=[5]), wall, wall.changed(depth=(20, 26))], YARD, pytest.fail)


def test_too_many_dashes_name_the_file_and_feature(tmp_path):
    path = saved(tmp_path / "e.geojson", [(0, 0), (9, 0)], [(0, 0), (1e6, 0)], pattern="dashed", dash=0.05, gap=0.05)
    with pytest.raises(ScanpaintError, match=r"e\.geojson, feature 2: .* 100000 dashes"):
        place_edits(read_edits(path), YARD, pytest.fail)


@pytest.mark.parametrize("crs", [UTM32, None])
def test_a_project_saves_imported_edits_beside_strokes_and_records_their_crs(tmp_path, crs):
    cloud = plain_in(UTM32)
    degrees = np.column_stack(Transformer.from_crs(UTM32, 4326, always_xy=True).transform(*ENDS.T[:2]))
    imported = Edit(shape="line", parts=[degrees.tolist()], crs="EPSG:4326", width=0.8, pattern="solid")
    stroke = Edit(shape="line", parts=[(file_xyz(cloud)[:1]).tolist()])
    write_project(tmp_path / "a.scanpaint", Project((tmp_path / "a.las",), edits=(imported, stroke)), crs)
    edits = read_project(tmp_path / "a.scanpaint").edits
    assert [edit.crs and CRS(edit.crs) for edit in edits] == [CRS(4326), crs]
    assert painted(edits, cloud) == ON_THE_LINE | {cloud.order[0]}


def test_edits_are_placed_on_a_cloud_that_is_no_scene_and_a_miss_is_named_every_time():
    cloud = Cloud.from_points(PLAIN, np.ones(len(PLAIN)))
    hit, miss = (Edit(shape="line", parts=[(ENDS + shift).tolist()], width=0.8) for shift in (0, 50))
    bright = Edit(between=(0.99, 1))
    notices = []
    for edits in ([hit, miss, bright], [hit, miss, bright], [hit, Edit(reflectance=0), bright]):
        place_edits(edits, cloud, notices.append)
    assert [notice.split(".")[0] for notice in notices] == [f"1 of 3 edits touch no point: edit {n}" for n in (2, 2, 3)]


@pytest.mark.parametrize(
    "other",
    [grid(np.arange(0, 20, 0.2), np.arange(-1, 1, 0.2), [0]), grid(np.arange(0, 20, 0.2), [0], np.arange(-6, 2, 0.2))],
    ids=["deck", "wall"],
)
def test_a_line_at_a_true_z_of_0_stays_there(other):
    xyz = np.vstack([PLAIN - UTM - (0, 0, 6), other])
    cloud = scene_of(xyz, np.ones(len(xyz)))
    edits = (line(parts=[[(2, 0, 0), (9, 0, 0)]], width=1, reflectance=0),)
    assert place_edits(edits, cloud, pytest.fail) == edits
    heights = xyz[list(painted(edits, cloud)), 2]
    assert len(heights) > 100
    assert abs(heights).max() <= 0.5


@pytest.mark.parametrize("z", [0, UTM[2]], ids=["both flat", "one with heights"])
def test_each_part_at_z_0_that_touches_nothing_there_lies_on_the_ground(z):
    cloud = plain_in(UTM32)
    flat, other = ENDS * (1, 1, 0), ENDS * (1, 1, 0) + (0, 3, z)
    edits = [line(parts=[flat.tolist(), other.tolist()], width=0.8, pattern="solid")]
    placed = place_edits(edits, cloud, pytest.fail)
    assert painted(placed, cloud) == painted(edits, cloud) > ON_THE_LINE
    assert len(painted(edits, cloud)) == 2 * len(ON_THE_LINE)
    assert place_edits(placed, cloud, pytest.fail) == placed


def test_of_many_edits_just_those_that_miss_are_named():
    scene, _ = yard()
    squares = [np.array([(0, 0), (0.2, 0), (0.2, 0.2), (0, 0.2)]) + np.array([x, 0]) for x in np.arange(0, 30.4, 0.25)]
    notices = []

    place_edits(
        [Edit(shape="area", parts=[square.tolist()], material="road") for square in squares], scene, notices.append
    )

    assert "2 of 122 edits touch no point: edit 121; edit 122." in notices[0]
