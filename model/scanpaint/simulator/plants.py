"""Procedural vegetation: branching trees, conifers, palms, bushes and hedges."""

import math

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator import finishes
from scanpaint.simulator.builder import Placement, StreetBuilder
from scanpaint.simulator.primitives import Finish, ShapeType
from scanpaint.simulator.vectors import Floats

BARK = Finish(Material.WOOD, (0.085, 0.068, 0.05), 0.3)


def _foliage(builder: StreetBuilder, evergreen: bool = False) -> Finish:
    reflectance = builder.uniform(0.28, 0.46)
    if evergreen:
        return Finish(Material.EVERGREEN, (0.042, 0.078, 0.038), 0.8 * reflectance)
    return Finish(Material.FOLIAGE, (0.085, 0.14, 0.04), reflectance)


def _branch(place: Placement, start: Floats, reach: Floats, radius: float, forks: int, foliage: Finish) -> None:
    builder = place.builder
    end = start + reach
    length = float(np.linalg.norm(reach))
    place.cylinder(start, end, radius, BARK)
    if forks <= 1:
        size = max(length, 0.8) * builder.uniform(0.6, 0.9)
        place.add(ShapeType.FOLIAGE, end, (size, size, 0.8 * size), foliage)
    for _ in range(3 if forks else 0):
        heading = reach / length + builder.rng.normal((0, 0, 0.12), 0.5)
        heading *= length * builder.uniform(0.6, 0.85) / np.linalg.norm(heading)
        fork = start + reach * builder.uniform(0.55, 1.0)
        _branch(place, fork, heading, 0.6 * radius, forks - 1, foliage)


def tree(place: Placement, spread: float, stem: float) -> None:
    """A broadleaf tree whose crown has a radius of about `spread`, above a clear `stem`."""
    builder = place.builder
    foliage = _foliage(builder)
    top = np.array([*builder.rng.normal(0, 0.12, 2), stem + spread * builder.uniform(0.5, 1.0)])
    girth = 0.05 * spread + 0.03
    place.cylinder((0, 0, 0), top, girth, BARK)
    forks = 2 if place.x < 45 else 1  # twigs far away are smaller than a pixel
    limbs = 5
    for limb, angle in enumerate(np.arange(limbs) * 2.4 + builder.uniform(0, 6.3)):
        rise = limb / (limbs - 1)
        outward = 0.5 * (1 - rise**3) * (1.25 if forks == 1 else 1)
        reach = spread * np.array([outward * np.cos(angle), outward * np.sin(angle), 0.3 + 0.3 * rise])
        start = top * (stem + (top[2] - stem) * rise) / top[2]
        _branch(place, start, reach, 0.5 * girth, forks, foliage)


def conifer(place: Placement, height: float) -> None:
    foliage = _foliage(place.builder, evergreen=True)
    tiers = 8
    place.cylinder((0, 0, 0), (0, 0, 0.8 * height), 0.02 * height, BARK)
    for tier in range(tiers):
        radius = 0.27 * height * (1.1 - tier / tiers)
        centre = (0, 0, height * (0.2 + 0.8 * tier / tiers))
        place.add(ShapeType.FOLIAGE, centre, (radius, radius, 0.13 * height), foliage)


def bush(place: Placement, size: float) -> None:
    foliage = _foliage(place.builder)
    for x, y in place.builder.rng.normal(0, 0.45 * size, (4, 2)):
        radius = size * place.builder.uniform(0.6, 1.0)
        centre = (x, y, radius * place.builder.uniform(0.4, 1.0))
        place.cylinder((0.3 * x, 0.3 * y, 0), centre, 0.025, BARK)
        place.add(ShapeType.FOLIAGE, centre, (radius, radius, radius), foliage)


def hedge(place: Placement, half_length: float, height: float) -> None:
    half_size = (half_length, place.builder.uniform(0.5, 0.9), height / 2)
    foliage = _foliage(place.builder, evergreen=place.builder.chance(0.25))
    place.add(ShapeType.HEDGE, (0, 0, height / 2), half_size, foliage)


def distant_wood(place: Placement) -> None:
    foliage = _foliage(place.builder)
    for x, y in place.builder.rng.normal(0, 6, (6, 2)):
        radius = place.builder.uniform(3.5, 7)
        place.add(ShapeType.FOLIAGE, (x, y, place.builder.uniform(2, 8)), (radius, radius, 1.2 * radius), foliage)


def clipped_hedge(place: Placement, half_length: float, height: float) -> None:
    """A hedge with a solid core, which a scanner sees nearly as a wall."""
    foliage = finishes.foliage(place.builder, evergreen=place.builder.chance(0.2))
    half_width = place.builder.uniform(0.35, 0.9)
    place.add(ShapeType.HEDGE, (0, 0, height / 2), (half_length, half_width, height / 2), foliage)
    inset = place.builder.uniform(0.12, 0.3)
    place.add(ShapeType.BOX, (0, 0, height / 2 - inset), (half_length - inset, half_width - inset, height / 2), foliage)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def broadleaf(place: Placement, height: float, stem: float) -> None:
    """A tree of any habit, from columnar to spreading, with bent limbs that fork into twigs above a clear `stem`."""
    builder, rng = place.builder, place.builder.rng
    bark, foliage = finishes.bark(builder), finishes.foliage(builder, evergreen=builder.chance(0.04))
    crown = height - stem
    spread = min(crown * builder.log_uniform(0.28, 0.9), 8)
    girth = height * builder.uniform(0.009, 0.021)
    leader = builder.uniform(0.1, 0.7)  # how far the trunk goes on through the crown
    top = np.array([*rng.normal(0, 0.035 * height, 2), stem + leader * crown])
    place.cylinder((0, 0, -0.2), top * stem / top[2], girth, bark)
    place.cylinder(0.9 * top * stem / top[2], top, 0.75 * girth, bark)
    limbs = int(rng.integers(4, 7) + 4 * leader)
    rise = np.linspace(0, 1, limbs)
    angle = 2.4 * np.arange(limbs) + builder.uniform(0, 6.3)
    outward = spread * np.sqrt(1.02 - rise**2) * rng.uniform(0.7, 1.2, limbs)
    tips = top * (1, 1, 0) + np.stack(
        [outward * np.cos(angle), outward * np.sin(angle), stem + crown * (0.2 + 0.8 * rise)], 1
    )
    starts = top * ((stem + rise * leader * crown) / top[2])[:, None]
    reach = 0.5 * (tips - starts)
    forks = 1 + (place.remoteness < 55) + (place.remoteness < 25 and height > 6)
    radius = 0.5 * girth
    for fork in range(forks + 1):
        place.cylinders(starts, starts + reach, max(radius, 0.008), bark)
        ends = starts + reach
        if fork == min(forks, 2):
            size = (0.25 + 0.2 * math.sqrt(spread * crown)) * (1.45 if fork == 1 else 0.95)
            sizes = size * rng.uniform(0.6, 1.3, (len(ends), 1)) * (1, 1, builder.uniform(0.55, 1.1))
            place.add_many(ShapeType.FOLIAGE, ends, sizes, foliage, builder.log_uniform(0.15, 1))
        starts, reach = np.repeat(starts, 3, axis=0), np.repeat(reach, 3, axis=0)
        starts += reach * np.resize([1, 0.8, 0.5], (len(reach), 1))
        lengths = np.linalg.norm(reach, axis=1, keepdims=True) * rng.uniform(0.5, 0.8, (len(reach), 1))
        reach = lengths * _unit(_unit(reach) + rng.normal((0, 0, 0.1), 0.45, reach.shape))
        radius *= 0.55


def needle_tree(place: Placement, height: float) -> None:
    """A spruce, a cypress or a pine with a long bare stem: whorls of boughs that shorten towards the top."""
    builder, rng = place.builder, place.builder.rng
    bark, foliage = finishes.bark(builder), finishes.foliage(builder, evergreen=True)
    base = builder.choice((0.08, 0.15, builder.uniform(0.3, 0.65)))
    place.cylinder((0, 0, -0.2), (0, 0, 0.92 * height), 0.013 * height, bark)
    boughs = 45 if place.remoteness < 55 else 18
    rise = np.linspace(0, 1, boughs)
    length = (
        height * builder.uniform(0.1, 0.28) * (1.05 - rise ** builder.uniform(0.9, 2)) * rng.uniform(0.7, 1.2, boughs)
    )
    angle = 2.4 * np.arange(boughs)
    starts = np.outer(height * (base + (0.97 - base) * rise), (0, 0, 1))
    reach = length[:, None] * np.stack([np.cos(angle), np.sin(angle), rng.normal(-0.1, 0.15, boughs)], axis=1)
    place.cylinders(starts, starts + 0.8 * reach, 0.003 * height, bark)
    sizes = np.add(np.outer(0.55 * length + 0.25, (1, 1, 0.4)), (0, 0, 0.8 * height / boughs))
    place.add_many(ShapeType.FOLIAGE, starts + 0.55 * reach, sizes, foliage, builder.log_uniform(0.25, 1))


def palm(place: Placement, height: float) -> None:
    builder, rng = place.builder, place.builder.rng
    top = np.array([*rng.normal(0, 0.04 * height, 2), height])
    place.cylinder((0, 0, 0), top, builder.uniform(0.12, 0.3), finishes.bark(builder))
    fronds = 18
    angle, lift = 2.4 * np.arange(fronds), rng.uniform(-0.3, 1.3, fronds)
    heading = np.stack([np.cos(angle) * np.cos(lift), np.sin(angle) * np.cos(lift), np.sin(lift)], axis=1)
    along = np.linspace(0.15, 1, 7)[:, None, None]
    spines = top + builder.uniform(1.5, 3.5) * (along * heading - along**2 * (0, 0, 0.45))
    foliage = finishes.foliage(builder, evergreen=True)
    place.cylinders(spines[:-1].reshape(-1, 3), spines[1:].reshape(-1, 3), 0.025, foliage)
    place.add_many(ShapeType.FOLIAGE, spines.reshape(-1, 3), (0.36, 0.36, 0.16), foliage)


def shrub(place: Placement, size: float) -> None:
    """A loose shrub or, now and then, a clipped ball."""
    builder, rng = place.builder, place.builder.rng
    foliage = finishes.foliage(builder, evergreen=builder.chance(0.15))
    squat = builder.uniform(0.55, 1.3)
    if builder.chance(0.2):
        place.add(ShapeType.FOLIAGE, (0, 0, 0.7 * size * squat), (size, size, size * squat), foliage, 3.0)
        return
    centres = size * rng.uniform((-0.8, -0.8, 0.3), (0.8, 0.8, 1.2 * squat), (6, 3))
    place.cylinders(centres * (0.2, 0.2, 0), centres, 0.015, finishes.bark(builder))
    sizes = size * rng.uniform(0.5, 0.9, (6, 1)) * (1, 1, squat)
    place.add_many(ShapeType.FOLIAGE, centres, sizes, foliage, builder.log_uniform(0.35, 1.3))


def any_tree(place: Placement, stem: float = 1.2) -> None:
    """A tree of a random kind and size. A broadleaf's limbs begin at least `stem` metres up."""
    builder = place.builder
    kind = builder.rng.random()
    if kind < 0.16:
        needle_tree(place, builder.log_uniform(3, 22))
    elif kind < 0.2:
        palm(place, builder.log_uniform(2.5, 14))
    else:
        crown = builder.log_uniform(2.5, 18)
        stem += builder.uniform(0, 0.25) * crown
        broadleaf(place, stem + crown, stem)
