"""Reflectance means the same on any scanner, tile and crop."""

import numpy as np
import pytest

from scanpaint.cloud import Cloud
from scanpaint.cloud.reflectance import NEUTRAL
from scanpaint.cloud.scene import prepare_scene
from scanpaint.io.clouds.read import read_cloud

ASPHALT, PAINT, GRASS, WALL = range(4)


def street(length=60, lawn=6, density=80):
    """A road along x with a line down its middle, a rough lawn on one side and a wall on the other."""
    rng = np.random.default_rng(0)
    ground = rng.uniform([0, -4, 0], [length, 4 + lawn, 0], (int(density * length * (8 + lawn)), 3))
    wall = rng.uniform([0, -4, 0], [length, -4, 5], (density * length * 5, 3))
    kind = np.select([np.abs(ground[:, 1]) < 0.08, ground[:, 1] > 4], [PAINT, GRASS], ASPHALT)
    ground[:, 2] = rng.normal(0, np.where(kind == GRASS, 0.035, 0.003))
    kind = np.append(kind, np.full(len(wall), WALL))
    return np.vstack([ground, wall]), np.array([0.15, 0.65, 0.36, 0.4])[kind] * rng.normal(1, 0.06, len(kind)), kind


def reflectance_of(xyz, intensity):
    scene = prepare_scene(Cloud.from_points(xyz, intensity), fit_planes=False)
    return scene.reflectance[scene.order.argsort()]


def medians(reflectance, kind):
    return np.array([np.median(reflectance[kind == one]) for one in np.unique(kind)])


@pytest.mark.parametrize(
    "response",
    [lambda true: 65535 * true, lambda true: np.round(200 * true**2), lambda true: np.round(15 + 60 * true)],
    ids=["linear", "asphalt near zero", "flat"],
)
def test_every_scanner_gives_the_same_levels(response):
    xyz, true, kind = street()
    asphalt, paint, grass, wall = medians(reflectance_of(xyz, response(true)), kind)
    assert asphalt == pytest.approx(0.24, abs=0.02)
    assert 0.42 < grass < 0.58 and 0.45 < wall < 0.62 and paint > 0.72


@pytest.mark.parametrize("width", [4, 40], ids=["narrow", "as even as an airborne scan"])
def test_a_cloud_of_only_road_is_asphalt(width):
    rng = np.random.default_rng(0)
    xyz = rng.uniform(0, [45, width, 0.005], (3000 * width, 3))
    is_paint = np.abs(xyz[:, 1] - 2) < 0.08
    reflectance = reflectance_of(xyz, np.where(is_paint, 650, 150) * rng.normal(1, 0.06, len(xyz)))
    np.testing.assert_allclose(medians(reflectance, is_paint), [0.23, 1], atol=0.02)


def test_fading_with_range_is_taken_out():
    xyz, true, kind = street(100)
    reflectance = reflectance_of(xyz, true * np.exp(-xyz[:, 0] / 60))
    near, far = (medians(reflectance[part], kind[part]) for part in (abs(xyz[:, 0] - x) < 5 for x in (20, 80)))
    np.testing.assert_allclose(near, far, atol=0.02)


def test_uneven_beams_do_not_look_like_paint():
    xyz, true, kind = street()
    gains = np.random.default_rng(1).choice([0, 0.5, 1, 1.3, 1.5], 200)
    road = kind <= PAINT
    reflectance = reflectance_of(xyz[road], (true * gains[(xyz[:, 0] / 0.3).astype(int)])[road])
    low, high = np.quantile(reflectance[kind[road] == ASPHALT], [0.01, 0.99])
    assert low > 0.15 and high < 0.55


def test_a_wide_lawn_is_not_pulled_down_to_asphalt():
    xyz, true, _ = street(40, lawn=60, density=40)
    reflectance = reflectance_of(xyz, true)
    assert min(np.median(reflectance[np.abs(xyz[:, 1] - y) < 2]) for y in range(6, 64, 4)) > 0.35


def test_only_the_scan_nearby_counts():
    xyz, true, _ = street(100)
    changed = reflectance_of(xyz, np.where(xyz[:, 0] > 60, 9 * true, true))
    np.testing.assert_array_equal(changed[xyz[:, 0] < 35], reflectance_of(xyz, true)[xyz[:, 0] < 35])


def test_turning_the_scan_barely_changes_it():
    xyz, true, _ = street()
    turned = reflectance_of(xyz @ [[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]], true)
    assert np.abs(turned - reflectance_of(xyz, true)).mean() < 0.01


def test_a_cloud_with_no_ground_is_scaled_by_its_own_brightness():
    xyz, true, kind = street()
    assert np.median(reflectance_of(xyz[kind == WALL], true[kind == WALL])) == pytest.approx(0.5, abs=0.05)


def test_no_intensity_is_neutral_even_in_one_tile(tmp_path):
    xyz, true, _ = street(20, density=20)
    assert (reflectance_of(xyz, np.full(len(xyz), 7)) == NEUTRAL).all()
    np.savetxt(tmp_path / "a.txt", np.column_stack([xyz, true]), header="x y z intensity", comments="")
    np.savetxt(tmp_path / "b.txt", np.add(xyz, [20, 0, 0]), header="x y z", comments="")
    scene = prepare_scene(read_cloud(tmp_path), fit_planes=False)
    np.testing.assert_array_equal(scene.reflectance == NEUTRAL, scene.order >= len(xyz))


def test_an_airborne_scan_keeps_one_scale():
    rng = np.random.default_rng(0)
    cloud = Cloud.from_points(rng.uniform(0, [80, 80, 0.1], (30_000, 3)), rng.uniform(0, 100, 30_000))
    scene = prepare_scene(cloud, fit_planes=False)
    np.testing.assert_array_equal(scene.reflectance, cloud.reflectance)
    np.testing.assert_allclose(scene.intensity_at(slice(None), scene.reflectance), scene.intensity, rtol=1e-5)


def test_reflectance_leads_back_to_intensity():
    xyz, true, _ = street()
    scene = prepare_scene(Cloud.from_points(xyz, true * (1 + xyz[:, 0] / 30)), fit_planes=False)
    chosen = np.flatnonzero((scene.reflectance > 0.3) & (scene.reflectance < 1))
    np.testing.assert_allclose(
        scene.intensity_at(chosen, scene.reflectance[chosen]), scene.intensity[chosen], rtol=1e-4
    )
