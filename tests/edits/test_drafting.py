"""Drafting geometry, measured in metres in clouds whose units are metres, feet, degrees and earth-centred metres."""

import math

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from scanpaint import read_cloud
from scanpaint.cloud import CloudOptions, Samples
from scanpaint.cloud.scene import as_scene
from scanpaint.edits import (
    Edit,
    EditIndex,
    RigidTransform,
    apply_edits,
    constrained,
    heading,
    offset,
    plan_lines,
    signed_distance,
    transformed,
    transforms_along,
)
from scanpaint.edits.drafting import geometry_of
from scenes import grid

SLOPE = 0.05
ANGLES = st.floats(-math.pi, math.pi)
PLACES = st.tuples(st.floats(-10, 10), st.floats(-10, 10)).map(np.array)
MANHATTAN = 586_000, 4_512_000, 10


@pytest.fixture(scope="module", params=[32618, 2263, 4326, 4978])
def hillside(request, tmp_path_factory):
    steps = np.arange(-20, 20, 0.5)
    xyz = grid(steps, steps, [0])
    xyz[:, 2] = SLOPE * xyz[:, 0]
    xyz = np.column_stack(Transformer.from_crs(32618, request.param, always_xy=True).transform(*(xyz + MANHATTAN).T))
    np.savetxt(path := tmp_path_factory.mktemp("hillside") / "ground.xyz", xyz, "%.10f")
    return as_scene(read_cloud([path], CloudOptions(crs=f"EPSG:{request.param}")))


def drawn(scene, *parts, shape="line", **fields):
    """An edit through places that are given from the middle of the scene."""
    frame = scene.frame
    axes = 3 if frame.crs.is_geocentric else 2
    local = [np.column_stack([part, np.zeros(len(part))]) + frame.middle for part in parts]
    return Edit(shape=shape, parts=[frame.to_file(part)[:, :axes].tolist() for part in local], **fields)


def lines_of(edit, scene):
    return [line[:, :2] - scene.frame.middle[:2] for line in plan_lines(edit, scene.frame)]


@given(PLACES, PLACES, st.floats(0.01, 100), ANGLES)
def test_typed_measures_and_right_angles_are_kept(start, towards, length, angle):
    along = np.array([math.cos(angle), math.sin(angle)])
    assert constrained(start, towards, length=length, angle=angle) == pytest.approx(start + length * along)
    assert np.linalg.norm(constrained(start, towards, length=length) - start) == pytest.approx(length)
    end = constrained(start, towards, square_to=angle)
    assert min(abs((end - start) @ along), abs((end - start) @ [-along[1], along[0]])) < 1e-9
    assert np.linalg.norm(end - towards) <= np.linalg.norm(towards - start) / math.sqrt(2) + 1e-9


@given(PLACES, ANGLES)
def test_a_transform_keeps_the_shape_and_takes_the_base_point_along(hillside, end, angle):
    middle = np.array(hillside.frame.middle[:2])
    transform = RigidTransform.taking(middle, middle + end, angle)
    (line,) = lines_of(transformed(drawn(hillside, [(0, 0), (4, 0), (4, 3)]), transform, hillside), hillside)
    assert line[0] == pytest.approx(end, abs=1e-3)
    assert line[1] - line[0] == pytest.approx([4 * math.cos(angle), 4 * math.sin(angle)], abs=1e-3)
    assert np.linalg.norm(line[2] - line[[0, 1]], axis=1) == pytest.approx([5, 3], abs=1e-3)


def test_a_stroke_that_is_moved_uphill_still_paints(hillside):
    start = hillside.points[np.linalg.norm(hillside.points - hillside.frame.middle, axis=1).argmin()].astype(float)
    stroke = Edit(shape="line", parts=[[hillside.frame.to_file(start).tolist()]], width=0.4, colour="red")
    moved = transformed(stroke, RigidTransform(translation=15), hillside)
    (end,) = hillside.frame.to_local(moved.parts[0])
    nearest = hillside.points[np.linalg.norm(hillside.points[:, :2] - end[:2], axis=1).argmin()]
    assert end[2] == pytest.approx(nearest[2], abs=0.06)
    assert apply_edits([moved.changed(width=0.8)], Samples.of_points(hillside)).hinted.any()


@given(st.lists(st.floats(-3, 3), min_size=2, max_size=5), st.floats(0.1, 7), st.sampled_from([-1, 1]))
def test_the_offset_of_a_curve_is_parallel_to_it(hillside, sways, distance, side):
    curve = drawn(hillside, [(15 * number, sway) for number, sway in enumerate(sways)], curved=True)
    (original,), (parallel,) = (lines_of(one, hillside) for one in (curve, offset(curve, side * distance, hillside)))
    along = shapely.LineString(parallel).interpolate(np.linspace(0, 1, 200), normalized=True)
    assert shapely.LineString(original).distance(along) == pytest.approx(distance, abs=0.015)
    assert parallel[0, 0] < parallel[-1, 0]
    place = shapely.get_coordinates(along[77])[0] + hillside.frame.middle[:2]
    assert signed_distance(curve, hillside.frame, place) == pytest.approx(side * distance, abs=0.015)


def test_an_offset_mitres_corners_keeps_holes_and_may_leave_nothing(hillside):
    (corner,) = lines_of(offset(drawn(hillside, [(0, 0), (10, 0), (10, 10)]), -3.25, hillside), hillside)
    assert corner == pytest.approx(np.array([(0, -3.25), (13.25, -3.25), (13.25, 10)]), abs=1e-3)
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    frame = drawn(hillside, 5 * square, 2 * square, shape="area")
    widths = [np.ptp(ring[:, 0]) for ring in lines_of(offset(frame, 1, hillside), hillside)]
    assert widths == pytest.approx([12, 2], abs=1e-3)
    inside = np.add(hillside.frame.middle, [4, 0, 0])
    assert signed_distance(frame, hillside.frame, inside) == pytest.approx(-1, abs=1e-3)
    assert offset(frame, -2, hillside) is None
    assert offset(drawn(hillside, [(0, 0)]), 1, hillside) is None


@given(
    st.lists(st.tuples(st.integers(-3, 3), st.integers(-3, 3)), min_size=3, max_size=7),
    st.sampled_from(["line", "area"]),
    st.floats(-9, 9).filter(lambda metres: abs(metres) > 0.01),
)
def test_a_shape_that_doubles_back_or_crosses_itself_has_an_offset_or_none(hillside, places, shape, metres):
    scribble = drawn(hillside, places, shape=shape)
    assert math.isfinite(signed_distance(scribble, hillside.frame, np.zeros(2)))
    if parallel := offset(scribble, metres, hillside):
        original = shapely.GeometryCollection([geometry_of(line) for line in lines_of(scribble, hillside)])
        gaps = original.distance(shapely.points(np.concatenate(lines_of(parallel, hillside))))
        assert gaps.max() < 6 * abs(metres)  # the limit of a mitre
        assert shape == "area" or gaps.min() > 0.95 * abs(metres)


@given(st.floats(0.2, 1.3), st.floats(-2, 2), st.floats(1, 9))
def test_repeats_keep_their_spacing_their_distance_from_a_bend_and_its_direction(first, aside, spacing):
    radius, arc = 30, np.linspace(0, 1.5, 3000)
    path = radius * np.column_stack([np.cos(arc), np.sin(arc)])
    anchor = (radius + aside) * np.array([math.cos(first), math.sin(first), 0])
    transforms = transforms_along(path, anchor, spacing, most=100)
    copies = np.array([transform(anchor[None])[0] for transform in transforms])
    bearings = np.array([heading(np.zeros(2), copy) for copy in copies])
    assert np.linalg.norm(copies, axis=1) == pytest.approx(radius + aside, abs=0.01)
    stations = radius * np.sort([first, *bearings])
    assert np.diff(stations) == pytest.approx(spacing, abs=0.02)
    assert max(stations[0], radius * 1.5 - stations[-1]) < spacing + 0.01
    assert np.angle([transform.rotation for transform in transforms]) == pytest.approx(bearings - first, abs=0.01)
    assert len(transforms_along(path, anchor, spacing, most=2)) == 2


def test_snapping_prefers_a_vertex_to_a_crossing_and_that_to_a_line(hillside):
    edits = [drawn(hillside, [(0, 0), (10, 0)]), drawn(hillside, [(1, -5), (1, 5)])]
    edits.append(drawn(hillside, [(5, 0.3), (9, 0.3)], hidden=True))
    index, middle = EditIndex(edits, hillside.frame), np.array(hillside.frame.middle[:2])
    for place, snapped in (((0.3, 0.1), (0, 0)), ((1.2, 0.1), (1, 0)), ((5, 0.3), (5, 0))):
        assert index.snap(middle + place, 0.5) - middle == pytest.approx(snapped, abs=1e-3)
    assert index.snap(middle + np.array([5, 0.3]), 0.5, skipped=[0]) is None
    assert index.within(middle + np.array([(-1, -1), (11, -1), (11, 1), (-1, 1)])) == [0]
