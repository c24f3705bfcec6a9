"""Finding the markings and the vehicles that a scan shows."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from roads import block, surface
from scanpaint import Edit
from scanpaint.cloud import Material, Samples
from scanpaint.edits import (
    apply_edits,
    marking_at,
    marking_lines,
    markings_in,
    removed_points,
    traced_markings,
    vehicles_on_road,
)
from scenes import UTM, file_xyz, grid, scene_of

_ALONG = np.linspace(1, 39, 77)
EDGE = shapely.LineString(np.column_stack([_ALONG, 2 + (_ALONG - 20) ** 2 / 400]))
DASHES = shapely.MultiLineString([[(x, 0), (x + 3, 0)] for x in range(2, 38, 9)])
ARROW = shapely.box(10, -2.075, 13.5, -1.925) | shapely.Polygon([(13.5, -2.25), (15, -2), (13.5, -1.75)])
CONCRETE = shapely.box(25, -4, 30, -2)
PAINT = shapely.union_all([EDGE.buffer(0.1, cap_style="flat"), DASHES.buffer(0.06, cap_style="flat"), ARROW])


@pytest.fixture(scope="module")
def road():
    xyz = surface((0, 40), (-4, 4), lambda x, _: 0.02 * x, spacing=0.04)
    is_bright = shapely.contains_xy(PAINT | CONCRETE, xyz[:, :2])
    return scene_of(xyz + UTM, np.where(is_bright, 100, 25) * np.random.default_rng(0).normal(1, 0.12, len(xyz)))


def area(*bounds):
    return Edit(shape="area", parts=[(UTM[:2] + shapely.box(*bounds).exterior.coords).tolist()])


def local(scene, x, y):
    return scene.frame.to_local(UTM + np.array([x, y, 0]))


def paint_left(scene, edit):
    xy = (file_xyz(scene) - UTM)[apply_edits([edit], Samples.of_points(scene)).reflectance > 0.6, :2]
    return xy[~shapely.contains_xy(CONCRETE, xy)]


def test_traced_lines_are_right_to_2_cm(road):
    edits = {edit.name: edit for edit in traced_markings(road)}
    edge, dashes, arrow = (edits[f"Traced {name}"] for name in ("line", "dashes", "figure"))

    assert len(traced_markings(road)) == 3
    for edit, truth in ((edge, EDGE), (dashes, DASHES)):
        assert truth.distance(shapely.points(edit.parts[0][1:-1] - UTM[:2])).max() < 0.02
    assert shapely.LineString(edge.parts[0]).length == pytest.approx(EDGE.length, abs=0.1)
    assert (edge.width, dashes.width, dashes.dash + dashes.gap) == pytest.approx((0.2, 0.12, 9), abs=0.021)
    assert shapely.Polygon(arrow.parts[0] - UTM[:2]).intersection(ARROW).area > 0.85 * ARROW.area


def test_lines_to_snap_to_lie_on_the_paint(road):
    lines = shapely.MultiLineString(marking_lines(road, place := local(road, 20, 2), 1))
    assert lines.distance(shapely.Point(place[:2])) < 0.02


def test_a_click_paints_out_one_whole_marking(road):
    edit = marking_at(road, local(road, 20, 2.2))
    _, y = paint_left(road, edit).T

    assert y.max() < 0.2
    assert (y < -1.5).any() and (abs(y) < 0.2).any()
    assert edit.reflectance == pytest.approx(np.median(road.reflectance), abs=0.02)
    assert marking_at(road, local(road, 20, 1)) is None
    assert marking_at(road, local(road, 27, -3)) is None


def test_a_polygon_paints_out_the_markings_in_it(road):
    x, _ = paint_left(road, markings_in(road, area(5, -4, 22, 4))).T

    assert not ((x > 5) & (x < 22)).any()
    assert x[x > 22].min() < 22.05
    assert markings_in(road, area(5, 0.5, 22, 1.5)) is None
    assert markings_in(road, area(500, 0, 510, 9)) is None


def test_vehicles_and_trails_go_and_what_is_fixed_or_off_the_road_stays():
    ground = surface((0, 60), (-4, 12), lambda x, _: 0 * x, spacing=0.1)
    things = {
        "road": (ground[ground[:, 1] < 4], Material.ROAD),
        "lawn": (ground[ground[:, 1] >= 4], Material.GRASS),
        "car": (block(5, 2.5, 4.4, 1.8, 0.2, 1.3), Material.VEHICLE),
        "trail": (np.random.default_rng(0).uniform([15, -2, 0.3], [55, -0.5, 1.5], (3000, 3)), Material.FOLIAGE),
        "tyre": (grid(np.arange(5.5, 6, 0.02), [2.5], np.arange(0.02, 0.6, 0.02)), Material.TYRE),
        "ghost on road that is taken for grass": (block(45, 8, 4.4, 1.8, 0.4, 1)[::3], Material.VEHICLE),
        "car in a garden": (block(20, 9, 4.4, 1.8, 0.2, 1.3).repeat(9, axis=0), Material.VEHICLE),
        "hedge": (block(30, 3.8, 10, 1, 0.2, 1.3).repeat(9, axis=0), Material.FOLIAGE),
        "bollard": (block(12, 0, 0.4, 0.4, 0.2, 0.8), Material.FURNITURE),
        "crown": (block(20, -2, 4, 4, 4, 2), Material.FOLIAGE),
    }
    counts = [len(xyz) for xyz, _ in things.values()]
    scene = scene_of(np.vstack([xyz for xyz, _ in things.values()]) + UTM, np.ones(sum(counts)))
    names = np.repeat(list(things), counts)[scene.order]
    scene = replace(scene, material=np.repeat(np.uint8([one for _, one in things.values()]), counts)[scene.order])

    edits = vehicles_on_road(scene)

    assert sorted(edit.name for edit in edits) == ["Ghost trail", "Tyres", "Vehicle", "Vehicle"]
    assert np.array_equal(
        removed_points(scene, edits),
        np.flatnonzero(np.isin(names, ["car", "tyre", "trail", "ghost on road that is taken for grass"])),
    )
    assert [edit.name for edit in vehicles_on_road(scene, area(0, -4, 8, 4))] == ["Vehicle", "Tyres"]
    assert vehicles_on_road(scene, area(200, 0, 210, 9)) == []


def test_a_dash_that_is_only_a_speckle_is_painted_out():
    xyz = surface((0, 8), (-2, 2), lambda x, _: 0 * x, spacing=0.04)
    is_bright = (abs(xyz[:, :2] - [4, 0]) < [1.5, 0.15]).all(axis=1) & (np.arange(len(xyz)) % 9 == 0)
    scene = scene_of(xyz + UTM, np.where(is_bright, 100, 25))

    assert (scene.reflectance > 0.6).sum() > 50
    assert not len(paint_left(scene, marking_at(scene, local(scene, 4, 0))))
