import numpy as np
import pytest

from scanpaint import rasterize
from scanpaint.camera import Camera, Lens
from scanpaint.cloud import Cloud
from scanpaint.cloud.frame import LocalFrame
from scanpaint.evaluation.visible_points import VisiblePoints

LENS = Lens(480, 240, 540.0, 540.0, 240.0, 40.0)
CAMERA = Camera.from_angles("", (0, 0, 1.7), 0, 0, 0, LENS)
ROAD = 90


@pytest.fixture(scope="module")
def xyz():
    return np.random.default_rng(0).uniform((-4, 3, 0), (4, 19, 0), (120_000, 3))


@pytest.fixture(scope="module")
def seen(xyz):
    """A road with a line along x = 1."""
    cloud = Cloud.from_points(xyz, np.where(np.abs(xyz[:, 0] - 1) < 0.08, 200.0, 40.0))
    return VisiblePoints.of(rasterize(cloud, CAMERA, "cpu"))


def image(seen, lines):
    """The road, with a line of the given brightness over it at each x."""
    scene = seen.raster.scene
    x = scene.frame.to_file(scene.points[seen.points])[:, 0]
    grey = ROAD + sum(gain * (np.abs(x - at) < 0.08) for at, gain in lines.items()) + 0 * x
    return seen.drawn(np.repeat(grey[:, None], 3, 1), np.full(3, ROAD))


def value(ratio):
    return ratio.numerator / ratio.denominator


@pytest.mark.parametrize("gain", [0, 60, 120])
def test_markings_are_their_share_of_the_photos_contrast(seen, gain):
    contrast, false = seen.markings(image(seen, {1: 120}), image(seen, {1: gain}))
    assert (value(contrast), value(false)) == pytest.approx((gain / 120, 0), abs=0.01)


def test_a_line_that_the_photo_lacks_is_false(seen):
    _, false = seen.markings(image(seen, {1: 120}), image(seen, {1: 120, -1: 120}))
    assert 0.02 < value(false) < 0.05


def test_the_distance_is_in_cielab(seen):
    black, white = np.zeros((240, 480, 3), np.uint8), np.full((240, 480, 3), 255, np.uint8)
    assert seen.distance(black, white) == pytest.approx(100, abs=0.1)


def test_colour_that_stays_on_its_points_does_not_flicker_but_colour_on_the_screen_does(seen):
    scene = seen.raster.scene
    later = VisiblePoints.of(rasterize(scene, seen.next_camera(), "cpu"))
    colours = np.random.default_rng(1).integers(0, 250, (len(scene), 3))
    first, second = (view.drawn(colours[view.points], np.zeros(3)) for view in (seen, later))
    assert value(seen.flicker(first, later, second)) == 0
    assert value(seen.flicker(first, later, second + 5)) == 5
    assert value(seen.flicker(first, later, first)) > 50


def test_a_step_is_level_and_in_metres_whatever_the_clouds_unit(xyz):
    cloud = Cloud.from_points(xyz[:500] / 0.3048, np.ones(500), frame=LocalFrame(metres_per_unit=(0.3048,) * 3))
    camera = Camera.from_angles("", (0, 0, 6), 0, -20, 0, LENS)
    moved = VisiblePoints.of(rasterize(cloud, camera, "cpu")).next_camera()
    assert moved.position == pytest.approx((0, 0.2 / 0.3048, 6))
