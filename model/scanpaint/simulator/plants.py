"""Trees with branches, conifers, bushes, hedges and grassy banks."""

import numpy as np
from numpy.typing import NDArray

from scanpaint.simulator.site import Finish, Site, Spot
from scanpaint.simulator.things import Material, Shape

BARK = Finish(Material.WOOD, (0.085, 0.068, 0.05), 0.3)
TURF = Finish(Material.GRASS, (0.105, 0.15, 0.042), 0.42)


def _foliage(site: Site, evergreen: bool = False) -> Finish:
    reflectance = site.between(0.28, 0.46)
    if evergreen:
        return Finish(Material.EVERGREEN, (0.042, 0.078, 0.038), 0.8 * reflectance)
    return Finish(Material.LEAF, (0.085, 0.14, 0.04), reflectance)


def _branch(
    spot: Spot,
    start: NDArray[np.float64],
    reach: NDArray[np.float64],
    radius: float,
    forks: int,
    foliage: Finish,
) -> None:
    site, end, length = spot.site, start + reach, float(np.linalg.norm(reach))
    spot.rod(start, end, radius, BARK)
    if forks <= 1:
        size = max(length, 0.8) * site.between(0.6, 0.9)
        spot.add(Shape.CLUMP, end, (size, size, 0.8 * size), foliage)
    for _ in range(3 if forks else 0):
        heading = reach / length + site.rng.normal((0, 0, 0.12), 0.5)
        heading *= length * site.between(0.6, 0.85) / np.linalg.norm(heading)
        fork = start + reach * site.between(0.55, 1.0)
        _branch(spot, fork, heading, 0.6 * radius, forks - 1, foliage)


def tree(spot: Spot, spread: float, stem: float) -> None:
    """A broadleaf tree whose crown has a radius of about `spread`, above a clear `stem`."""
    site, foliage = spot.site, _foliage(spot.site)
    top = np.array([*site.rng.normal(0, 0.12, 2), stem + spread * site.between(0.5, 1.0)])
    girth = 0.05 * spread + 0.03
    spot.rod((0, 0, 0), top, girth, BARK)
    forks = 2 if spot.x < 45 else 1  # twigs far away are smaller than a pixel
    limbs = 5
    for limb, angle in enumerate(np.arange(limbs) * 2.4 + site.between(0, 6.3)):
        rise = limb / (limbs - 1)
        outward = 0.5 * (1 - rise**3) * (1.25 if forks == 1 else 1)
        reach = spread * np.array([outward * np.cos(angle), outward * np.sin(angle), 0.3 + 0.3 * rise])
        start = top * (stem + (top[2] - stem) * rise) / top[2]
        _branch(spot, start, reach, 0.5 * girth, forks, foliage)


def conifer(spot: Spot, height: float) -> None:
    foliage, tiers = _foliage(spot.site, evergreen=True), 8
    spot.rod((0, 0, 0), (0, 0, 0.8 * height), 0.02 * height, BARK)
    for tier in range(tiers):
        radius = 0.27 * height * (1.1 - tier / tiers)
        centre = (0, 0, height * (0.2 + 0.8 * tier / tiers))
        spot.add(Shape.CLUMP, centre, (radius, radius, 0.13 * height), foliage)


def bush(spot: Spot, size: float) -> None:
    site, foliage = spot.site, _foliage(spot.site)
    for x, y in site.rng.normal(0, 0.45 * size, (4, 2)):
        radius = size * site.between(0.6, 1.0)
        centre = (x, y, radius * site.between(0.4, 1.0))
        spot.rod((0.3 * x, 0.3 * y, 0), centre, 0.025, BARK)
        spot.add(Shape.CLUMP, centre, (radius, radius, radius), foliage)


def hedge(spot: Spot, half_length: float, height: float) -> None:
    half_size = (half_length, spot.site.between(0.5, 0.9), height / 2)
    foliage = _foliage(spot.site, evergreen=spot.site.chance(0.25))
    spot.add(Shape.HEDGE, (0, 0, height / 2), half_size, foliage)


def clipped_hedge(spot: Spot, half_length: float, height: float) -> None:
    """So dense that, to a scanner, it is nearly a wall."""
    foliage, half_width = _foliage(spot.site), spot.site.between(0.5, 0.8)
    spot.add(Shape.HEDGE, (0, 0, height / 2), (half_length, half_width, height / 2), foliage)
    inset = spot.site.between(0.14, 0.3)
    spot.add(Shape.BOX, (0, 0, height / 2 - inset), (half_length - inset, half_width - inset, height / 2), foliage)


def distant_wood(spot: Spot) -> None:
    site, foliage = spot.site, _foliage(spot.site)
    for x, y in site.rng.normal(0, 6, (6, 2)):
        radius = site.between(3.5, 7)
        spot.add(Shape.CLUMP, (x, y, site.between(2, 8)), (radius, radius, 1.2 * radius), foliage)


def bank(spot: Spot, half_length: float, half_width: float) -> None:
    height = half_width * spot.site.between(0.15, 0.4)
    spot.add(Shape.BALL, (0, 0, -height), (half_length, half_width, 2 * height), TURF)
