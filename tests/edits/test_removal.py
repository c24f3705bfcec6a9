"""Edits that remove points, and the scene that images then show."""

from dataclasses import replace

import numpy as np
import pytest

from roads import block, surface
from scanpaint import Edit, rasterize, read_edits, write_edits
from scanpaint.cloud import Samples
from scanpaint.edits import apply_edits, removed_points
from scanpaint.raster import Plan, shown_scene
from scanpaint.runtime import out_of_core
from scenes import UTM, file_xyz, looking_east, scene_of

SLOPE = 0.05
CAR = [(9.8, -1.2), (14.8, -1.2), (14.8, 1.2), (9.8, 1.2)]


def area(ring=CAR, **fields):
    return Edit(shape="area", parts=[(np.array(ring) + UTM[:2]).tolist()], **fields)


REMOVE = area(action="remove", on="above-ground")


@pytest.fixture(scope="module")
def street():
    """A sloping road with a line along y = 2.6, and a car that hid the road under it and 1 m behind."""
    road = surface((0, 30), (-6, 6), lambda x, _: SLOPE * x, spacing=0.06)
    road = road[(abs(road[:, :2] - [12.2, 0.5]) > [2.2, 1.4]).any(axis=1)]
    xyz = np.vstack([road, block(10, -0.9, 4.4, 1.8, SLOPE * 14 + 0.2, 1.3)])
    return scene_of(xyz + UTM, np.where(abs(xyz[:, 1] - 2.6) < 0.1, 100, 25))


def test_the_car_goes_and_the_road_stays_also_after_saving(street, tmp_path):
    write_edits(tmp_path / "edits.geojson", [REMOVE.changed(group="Option A")])
    (edit,) = read_edits(tmp_path / "edits.geojson")
    x, _, z = (file_xyz(street) - UTM).T
    channels = apply_edits([edit], Samples.of_points(street))

    assert edit.group == "Option A"
    assert np.array_equal(removed_points(street, [edit]), np.flatnonzero(z > SLOPE * x + 0.15))
    assert np.array_equal(removed_points(street, [edit]), np.flatnonzero(channels.removed))
    assert np.array_equal(channels.reflectance, street.reflectance)


def test_restoring_brings_points_back_and_painting_does_not(street):
    shown = shown_scene(street, [REMOVE])

    assert shown_scene(street, [area(reflectance=0.5), REMOVE, area(colour="red")]) is shown
    assert shown_scene(shown, [REMOVE, area(action="restore")]) is street
    assert shown_scene(shown, [REMOVE.changed(hidden=True)]) is street


def test_images_show_level_unpainted_road_in_the_hole(street):
    shown = shown_scene(street, [REMOVE])
    x, y, z = (file_xyz(shown) - UTM).T
    hole = street.frame.to_local(UTM + np.array([[10, -0.9, -9], [14.4, 1.9, 9]]))
    filled = rasterize(shown, looking_east(UTM + np.array([4, 0, 2]))).filled

    assert Plan(shown, hole, 0.1).hit.mean() > 0.8
    assert abs(z - SLOPE * x).max() < 0.07
    assert shown.reflectance[abs(y) < 2].max() < 0.5
    assert abs(y).max() < 6.1
    assert filled.height[filled.hit > 0].max() < 0.15


def test_removing_everything_leaves_a_scene_to_draw(street):
    assert rasterize(shown_scene(street, [Edit(action="remove")]), looking_east(UTM)).index.max() < 1


def test_a_scene_on_disk_is_shown_alike(street, tmp_path, monkeypatch):
    in_memory = shown_scene(street, [REMOVE])
    monkeypatch.setattr(out_of_core, "CHUNK", 4096)
    on_disk = shown_scene(replace(street, scratch=out_of_core.Scratch(tmp_path)), [REMOVE])

    for name in ("points", "reflectance", "block_bounds"):
        assert np.array_equal(getattr(on_disk, name), getattr(in_memory, name))
