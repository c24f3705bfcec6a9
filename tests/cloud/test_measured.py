"""Measured colour spreads into gaps and under edits, within a material and not far."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanpaint.cloud import partition
from scanpaint.cloud.materials import Material
from scanpaint.cloud.measured import OWN, colour_around, with_measured_colour
from scanpaint.cloud.samples import Samples
from scenes import file_xyz, grid, scene_of

GREY, GREEN, WHITE = (90, 90, 100), (40, 140, 30), (240, 240, 240)


def verge():
    """A road 60 m long with a line along y = -1, and a lawn beyond y = 0. Returns it with its colours, x and y."""
    xyz = grid(np.arange(0.05, 60, 0.1), np.arange(-2.95, 3, 0.1), [0.1])
    scene = scene_of(xyz, np.ones(len(xyz)))
    x, y, _ = file_xyz(scene).T
    is_line = abs(y + 1) < 0.1
    material = np.where(y > 0, Material.GRASS, Material.ROAD).astype(np.uint8)
    scene = replace(scene, material=material, reflectance=np.where(is_line, 1, 0.25).astype(np.float32))
    return scene, np.select([is_line[:, None], y[:, None] > 0], [WHITE, GREEN], GREY).astype(np.uint8), x, y


SCENE, RGB, X, Y = verge()


@given(st.floats(3, 50), st.floats(0.3, 3))
def test_a_gap_takes_the_colour_of_its_own_material(start, length):
    gap = (start < X) & (start + length > X)
    measured = with_measured_colour(SCENE, RGB * ~gap[:, None], ~gap).measured
    assert (measured[:, :3] == RGB).all()
    assert (measured[~gap, 3] == OWN).all()
    assert ((measured[gap, 3] > 100) & (measured[gap, 3] < OWN)).all()


def test_trust_falls_with_distance_and_ends_within_ten_metres():
    trust = with_measured_colour(SCENE, RGB, X < 20).measured[:, 3]
    means = [trust[abs(X - x) < 0.1].mean() for x in (20.2, 21.5, 24)]
    assert means == sorted(means, reverse=True)
    assert means[-1] > 0
    assert not trust[X > 30].any()


def test_a_gradient_is_followed():
    ramp = np.repeat((X * 4)[:, None], 3, axis=1).astype(np.uint8)
    gap = (np.floor(X / 1.5) % 2 == 1) & (X < 57)
    measured = with_measured_colour(SCENE, ramp * ~gap[:, None], ~gap).measured
    assert np.abs(measured[:, 0] - X * 4).max() < 5


def test_parts_meet_without_a_seam(monkeypatch):
    noisy = np.random.default_rng(0).integers(1, 255, RGB.shape, np.uint8)
    known = np.floor(X / 4) % 2 == 0
    whole = with_measured_colour(SCENE, noisy, known).measured
    monkeypatch.setattr(partition, "PART", 5000)
    in_parts = replace(SCENE, partition=partition.Partition(SCENE.points.T, SCENE.scratch))
    assert np.abs(with_measured_colour(in_parts, noisy, known).measured - whole.astype(int)).max() <= 1


def test_a_vehicle_takes_no_colour_from_the_next():
    cars = replace(SCENE, material=np.full(len(X), Material.VEHICLE, np.uint8), objects=(X > 20).astype(np.uint32) + 1)
    trust = with_measured_colour(cars, RGB, X < 19).measured[:, 3]
    assert trust[X < 20].all()
    assert not trust[X > 20].any()


@pytest.mark.parametrize(
    ("material", "reflectance", "colour"),
    [(Material.ROAD, 0.25, GREY), (Material.GRASS, 1, GREEN), (Material.ROAD, 1, WHITE), (Material.WATER, 0.25, None)],
)
def test_an_edit_is_hinted_by_what_it_makes_of_a_place(material, reflectance, colour):
    scene = with_measured_colour(SCENE, RGB, np.ones(len(X), bool))
    line = np.flatnonzero((abs(Y + 1) < 0.1) & (abs(X - 30) < 5))
    told = np.full(len(line), material, np.uint8), np.full(len(line), reflectance)
    hints = colour_around(Samples.of_points(scene), line, *told)
    assert (hints[:, :3] == (colour or 0)).all()
    assert (hints[:, 3] > 0).all() if colour else not hints[:, 3].any()
