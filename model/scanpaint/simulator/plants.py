"""Procedural vegetation: branching trees, conifers, bushes, hedges and grassy banks."""

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator.builder import Placement, StreetBuilder
from scanpaint.simulator.primitives import ShapeType, SurfaceMaterial
from scanpaint.simulator.vectors import Floats

BARK = SurfaceMaterial(Material.WOOD, (0.085, 0.068, 0.05), 0.3)
TURF = SurfaceMaterial(Material.GRASS, (0.105, 0.15, 0.042), 0.42)


def _foliage(builder: StreetBuilder, evergreen: bool = False) -> SurfaceMaterial:
    reflectance = builder.uniform(0.28, 0.46)
    if evergreen:
        return SurfaceMaterial(Material.EVERGREEN, (0.042, 0.078, 0.038), 0.8 * reflectance)
    return SurfaceMaterial(Material.FOLIAGE, (0.085, 0.14, 0.04), reflectance)


def _branch(
    place: Placement, start: Floats, reach: Floats, radius: float, forks: int, foliage: SurfaceMaterial
) -> None:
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


def clipped_hedge(place: Placement, half_length: float, height: float) -> None:
    """A hedge with a solid core, which a scanner sees nearly as a wall."""
    foliage = _foliage(place.builder)
    half_width = place.builder.uniform(0.5, 0.8)
    place.add(ShapeType.HEDGE, (0, 0, height / 2), (half_length, half_width, height / 2), foliage)
    inset = place.builder.uniform(0.14, 0.3)
    place.add(ShapeType.BOX, (0, 0, height / 2 - inset), (half_length - inset, half_width - inset, height / 2), foliage)


def distant_wood(place: Placement) -> None:
    foliage = _foliage(place.builder)
    for x, y in place.builder.rng.normal(0, 6, (6, 2)):
        radius = place.builder.uniform(3.5, 7)
        place.add(ShapeType.FOLIAGE, (x, y, place.builder.uniform(2, 8)), (radius, radius, 1.2 * radius), foliage)


def bank(place: Placement, half_length: float, half_width: float) -> None:
    height = half_width * place.builder.uniform(0.15, 0.4)
    place.add(ShapeType.ELLIPSOID, (0, 0, -height), (half_length, half_width, 2 * height), TURF)
