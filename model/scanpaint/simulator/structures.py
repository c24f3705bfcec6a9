"""Procedural engineering works: stairs, decks, colonnades, shelters, scaffolding, bridges, tunnels and rails."""

# ruff: noqa: RUF005 - adding a tuple to an array moves its points

import math
from collections.abc import Iterator

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator import fences, finishes
from scanpaint.simulator.builder import Placement
from scanpaint.simulator.primitives import Finish, ShapeType

RISER, TREAD = 0.16, 0.32  # metres
GAUGE = 1.435  # metres between rails


def edges(place: Placement, half_x: float, half_y: float) -> Iterator[tuple[Placement, float]]:
    """The four sides of a rectangle, the front first: each one's middle, with local +y inwards, and its half length."""
    yield place.moved(0, -half_y), half_x
    yield place.moved(half_x, 0, math.pi / 2), half_y
    yield place.moved(0, half_y, math.pi), half_x
    yield place.moved(-half_x, 0, -math.pi / 2), half_y


def _flanks(place: Placement, half_width: float, run: float, height: float) -> None:
    """Handrails or sloping parapets beside a flight or a ramp."""
    builder = place.builder
    is_solid = builder.chance(0.45)
    finish = finishes.concrete(builder, Material.WALL) if is_solid else finishes.metal(builder)
    feet = np.outer(np.linspace(0, 1, int(run / builder.uniform(0.2, 1.2)) + 2), (0, run, height))
    for x in (-half_width, half_width):
        if is_solid:
            place.add(ShapeType.RAMP, (x, run / 2, height / 2 + 0.9), (0.12, run / 2, height / 2), finish, 1.2)
        else:
            place.cylinder((x, 0, 0.95), (x, run, height + 0.95), 0.025, finish)
            place.cylinders(feet + (x, 0, 0), feet + (x, 0, 0.95), 0.018, finish)


def stairs(place: Placement, half_width: float, height: float, finish: Finish) -> None:
    """A flight, solid or open beneath, that climbs along local +y for twice its height."""
    steps = max(round(height / RISER), 1)
    tops = np.arange(1, steps + 1) * height / steps
    depth = np.minimum(tops, place.builder.choice((0.3, height)))
    centres = np.stack([0 * tops, (tops - height / steps / 2) * TREAD / RISER, tops - depth / 2], axis=1)
    half_sizes = np.stack([0 * tops + half_width, 0 * tops + height / steps, depth / 2], axis=1)
    place.add_many(ShapeType.BOX, centres, half_sizes, finish)
    if height > 0.7:
        _flanks(place, half_width, 2 * height, height)


def ramp(place: Placement, half_width: float, run: float, height: float, finish: Finish) -> None:
    """A solid slope that climbs along local +y."""
    place.add(ShapeType.RAMP, (0, run / 2, height / 2), (half_width, run / 2, height / 2), finish, height)


def colonnade(place: Placement, half_length: float, height: float, finish: Finish) -> None:
    """A row of arches, round columns or square piers along local x."""
    builder = place.builder
    bays = max(round(half_length / builder.uniform(1.2, 2.8)), 1)
    half_bay, radius = half_length / bays, builder.uniform(0.15, 0.4)
    feet = np.outer(np.linspace(radius - half_length, half_length - radius, bays + 1), (1, 0, 0))
    kind = builder.rng.random()
    if kind < 0.35:
        middles = np.outer((2 * np.arange(bays) + 1) * half_bay - half_length, (1, 0, 0)) + (0, 0, height / 2)
        place.add_many(ShapeType.ARCH, middles, (half_bay, 0.3, height / 2), finish, 0.25)
    elif kind < 0.7:
        place.cylinders(feet, feet + (0, 0, height), radius, finish)
    else:
        place.add_many(ShapeType.BOX, feet + (0, 0, height / 2), (radius, radius, height / 2), finish)


def shelter(place: Placement, half_x: float, half_y: float, height: float) -> None:
    """A flat, pitched or open-framed roof on posts."""
    builder = place.builder
    frame, cover = finishes.metal(builder, Material.WALL), finishes.flat_roof(builder)
    along = np.outer(np.linspace(-half_x, half_x, int(half_x / 1.6) + 2), (1, 0, 0))
    for y in (-half_y, half_y):
        place.cylinders(along + (0, y, 0), along + (0, y, height), 0.07, frame)
        place.box((0, y, height - 0.15), half_x, 0.06, 0.15, frame)
    rafters = np.outer(np.arange(-half_x, half_x, builder.uniform(0.4, 1.5)), (1, 0, 0)) + (0, 0, height)
    place.add_many(ShapeType.BOX, rafters, (0.04, half_y + 0.2, 0.08), frame)
    shape = builder.choice((ShapeType.BOX, ShapeType.BOX, ShapeType.GABLE, ShapeType.MESH))
    rise = 0.2 * half_y if shape == ShapeType.GABLE else 0.04
    place.add(shape, (0, 0, height + 0.08 + rise), (half_x + 0.3, half_y + 0.3, rise), cover, 0.4)


def scaffolding(place: Placement, half_length: float, height: float) -> None:
    """Tubes, braces and boards. They count as part of their building."""
    builder = place.builder
    tube = finishes.metal(builder, Material.WALL)
    feet = np.outer(np.linspace(-half_length, half_length, int(half_length) + 2), (1, 0, 0))
    for y in (-0.45, 0.45):
        place.cylinders(feet + (0, y, 0), feet + (0, y, height + 1), 0.03, tube)
    for floor in np.arange(2, height, 2.0):
        place.box((0, 0, floor), half_length, 0.4, 0.05, tube)
        place.cylinder((-half_length, -0.45, floor + 1), (half_length, -0.45, floor + 1), 0.025, tube)
        place.cylinders(feet[:-1:2] + (0, -0.45, floor - 2), feet[1::2] + (0, -0.45, floor), 0.025, tube)
    if builder.chance(0.3):
        place.add(ShapeType.MESH, (0, -0.5, height / 2 + 1), (half_length, 0.05, height / 2 - 1), tube, 0.5)


def deck(place: Placement, half_x: float, half_y: float, height: float, open_sides: tuple[int, ...] = ()) -> Placement:
    """A paved platform with parapets or railings, solid if low and on columns if high. Returns its top."""
    builder = place.builder
    concrete = finishes.concrete(builder, Material.WALL)
    thickness = height if height < 2.8 else builder.uniform(0.3, 0.9)
    place.box((0, 0, height - thickness), half_x, half_y, thickness - 0.02, concrete)
    top = place.moved(0, 0, z=height)
    top.moved(0, 0, z=-0.02).cover(half_x, half_y, finishes.paving(builder), 0.02)
    if thickness < height:
        beams = np.outer(np.arange(0.3 - half_x, half_x, builder.uniform(1.5, 5)), (1, 0, 0))
        place.add_many(ShapeType.BOX, beams + (0, 0, height - thickness), (0.15, half_y, 0.25), concrete)
        for y in (0.5 - half_y, half_y - 0.5):
            colonnade(place.moved(0, y), half_x, height - thickness, concrete)
    is_solid = builder.chance(0.5)
    for number, (edge, half) in enumerate(edges(top, half_x - 0.1, half_y - 0.1)):
        if number in open_sides or height < 0.7:
            continue
        if is_solid:
            edge.box((0, 0, 0), half, 0.12, 1.05, concrete)
        else:
            fences.railing(edge, half, 1.1)
    return top


def access(top: Placement, half_width: float, height: float) -> None:
    """Stairs or a ramp that arrive at `top` from local -y, `height` metres below."""
    finish = finishes.concrete(top.builder)
    if height < 1.5 and top.builder.chance(0.35):
        foot = top.moved(0, -7 * height, z=-height)
        ramp(foot, half_width, 7 * height, height, finish)
        _flanks(foot, half_width, 7 * height, height)
    else:
        stairs(top.moved(0, -2 * height, z=-height), half_width, height, finish)


def bridge(place: Placement, half_span: float) -> None:
    """A road bridge or a footbridge over the road."""
    builder = place.builder
    half_width, height = builder.log_uniform(1.2, 7), builder.uniform(5.2, 7.5)
    concrete = finishes.concrete(builder, Material.WALL)
    place.box((0, 0, height - 0.9), half_width, half_span + 25, 0.88, concrete)
    top = place.moved(0, 0, math.pi / 2, height - 0.02)
    top.cover(half_span + 25, half_width, finishes.asphalt(builder), 0.02)
    parapet = builder.choice((fences.railing, fences.wall))
    for side in (-1, 1):
        parapet(top.moved(0, side * half_width), half_span + 25, 1.1)
        place.box((side * 0.6 * half_width, 0, height - 1.4), 0.2, half_span + 25, 0.5, concrete)
        for pier in (half_span + 0.6, half_span + 14):
            colonnade(place.moved(0, side * pier), half_width, height - 0.9, concrete)


def tunnel(place: Placement, half_span: float, half_length: float) -> None:
    """A vault or a box over the road, under grass or paving."""
    builder = place.builder
    lining, height = finishes.concrete(builder, Material.WALL), builder.uniform(6, 8)
    across = place.moved(0, 0, math.pi / 2)
    if builder.chance(0.5):
        across.add(ShapeType.ARCH, (0, 0, height / 2), (half_span + 1, half_length, height / 2), lining, 0.8)
    else:
        across.box((0, 0, height - 1.2), half_span + 1, half_length, 1.2, lining)
    for side in (-1, 1):
        across.box((side * (half_span + 6), 0, 0), 6, half_length, height, lining)
    top = builder.choice((finishes.grass, finishes.paving))(builder)
    across.moved(0, 0, z=height).cover(half_span + 12, half_length, top, 0.02)


def track(place: Placement, half_length: float) -> None:
    """A railway track on its ballast, along local x."""
    builder = place.builder
    ballast = finishes.gravel(builder, 0.035)
    place.cover(half_length, 1.7, ballast, 0.35)
    for turn in (0, math.pi):
        ramp(place.moved(0, 0, turn).moved(0, -2.5), half_length, 0.8, 0.35, ballast)
    sleepers = np.outer(np.arange(-half_length, half_length, 0.6), (1, 0, 0)) + (0, 0, 0.35)
    place.add_many(ShapeType.BOX, sleepers, (0.13, 1.25, 0.04), finishes.concrete(builder))
    for y in (-GAUGE / 2, GAUGE / 2):
        place.box((0, y, 0.39), half_length, 0.035, 0.16, Finish(Material.FURNITURE, (0.09, 0.055, 0.04), 0.12))
