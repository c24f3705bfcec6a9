"""What stands or moves in a street: vehicles, people, bicycles, lamps, signs, bins and wires."""

import itertools

import numpy as np

from scanpaint.simulator.site import Finish, Spot
from scanpaint.simulator.things import Material, Shape

STEEL = Finish(Material.METAL, (0.3, 0.31, 0.32), 0.28)
RUBBER = Finish(Material.TYRE, (0.015, 0.015, 0.016), 0.05)
SKIN = Finish(Material.PERSON, (0.45, 0.27, 0.19), 0.35)
PAINTS = (
    Finish(Material.CAR, (0.012, 0.013, 0.016), 0.03),
    Finish(Material.CAR, (0.02, 0.035, 0.08), 0.1),
    Finish(Material.CAR, (0.2, 0.215, 0.24), 0.2),
    Finish(Material.CAR, (0.24, 0.018, 0.016), 0.36),
    Finish(Material.CAR, (0.6, 0.61, 0.62), 0.58),
)
CLOTHES = (
    Finish(Material.PERSON, (0.02, 0.022, 0.03), 0.12),
    Finish(Material.PERSON, (0.04, 0.08, 0.2), 0.28),
    Finish(Material.PERSON, (0.45, 0.07, 0.05), 0.45),
    Finish(Material.PERSON, (0.65, 0.63, 0.58), 0.6),
)
SIGNS = (
    Finish(Material.SIGN, (0.02, 0.13, 0.55), 1.1),
    Finish(Material.SIGN, (0.8, 0.8, 0.8), 1.5),
    Finish(Material.SIGN, (0.8, 0.55, 0.03), 1.3),
)
# Half length, half width, half height, and Shape.VEHICLE's detail.
SALOON, HATCHBACK, ESTATE = (2.3, 0.9, 0.72, 0.0), (2.0, 0.87, 0.74, 0.55), (2.3, 0.9, 0.76, 0.65)
OFF_ROADER, VAN = (2.25, 0.94, 0.86, 0.75), (2.55, 0.98, 1.05, 1.0)


def car(spot: Spot) -> None:
    length, width, height, style = spot.site.pick((SALOON, HATCHBACK, ESTATE, OFF_ROADER) * 2 + (VAN,))
    half_size = (length * spot.site.between(0.95, 1.05), width, height)
    spot.add(Shape.VEHICLE, (0, 0, height), half_size, spot.site.pick(PAINTS), style)


def lorry(spot: Spot) -> None:
    spot.add(Shape.VEHICLE, (1.2, 0, 1.2), (2.6, 1.1, 1.2), spot.site.pick(PAINTS), 1.0)
    spot.add(Shape.BOX, (-1.0, 0, 2.1), (2.8, 1.2, 1.2), PAINTS[-1])
    for side in (-1, 1):
        spot.add(Shape.BALL, (-2.6, side * 0.95, 0.45), (0.46, 0.22, 0.46), RUBBER)


def person(spot: Spot) -> None:
    site = spot.site
    top, trousers, stride = site.pick(CLOTHES), site.pick(CLOTHES[:2]), site.between(0, 0.3)
    for side in (-1, 1):
        spot.rod((side * stride, side * 0.1, 0), (0, side * 0.09, 1.05), 0.085, trousers)
        spot.rod((-side * stride, side * 0.27, 0.9), (0, side * 0.2, 1.52), 0.05, top)
    spot.add(Shape.BALL, (0, 0, 1.25), (0.15, 0.22, 0.4), top)
    spot.add(Shape.BALL, (0, 0, 1.73), (0.1, 0.09, 0.12), SKIN)


def bicycle(spot: Spot) -> None:
    rear, front, crank = (-0.52, 0, 0.45), (0.52, 0, 0.45), (-0.08, 0, 0.4)
    saddle, stem = (-0.24, 0, 1.05), (0.36, 0, 1.12)
    angles = np.linspace(0, 2 * np.pi, 11)
    rim = 0.33 * np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
    for hub in (rear, front):
        for start, end in itertools.pairwise(rim + hub):
            spot.rod(start, end, 0.025, RUBBER)
    for tube in itertools.pairwise((saddle, rear, crank, saddle, stem, crank, stem, front)):
        spot.rod(*tube, 0.022, STEEL)
    spot.rod((0.36, -0.28, 1.12), (0.36, 0.28, 1.12), 0.018, RUBBER)


def lamp(spot: Spot) -> None:
    """Its arm reaches towards local -y."""
    height = spot.site.between(5.5, 8)
    spot.rod((0, 0, 0), (0, 0, height), 0.07, STEEL)
    spot.rod((0, 0, height), (0, -1.3, height + 0.3), 0.045, STEEL)
    spot.add(Shape.BALL, (0, -1.5, height + 0.3), (0.16, 0.4, 0.09), STEEL)


def sign(spot: Spot) -> None:
    size, shape = spot.site.between(0.28, 0.42), spot.site.pick((Shape.BOX, Shape.BALL))
    spot.rod((0, 0, 0), (0, 0, 2.8), 0.035, STEEL)
    spot.add(shape, (-0.06, 0, 2.6), (0.02, size, size), spot.site.pick(SIGNS))


def bin_or_cabinet(spot: Spot) -> None:
    height = spot.site.between(0.5, 0.7)
    spot.add(Shape.BOX, (0, 0, height), (spot.site.between(0.3, 0.6), 0.3, height), STEEL)


def bollards(spot: Spot) -> None:
    for x in np.arange(spot.site.rng.integers(2, 6)) * 1.6:
        spot.rod((x, 0, 0), (x, 0, 1.0), 0.05, STEEL)


def guard_rail(spot: Spot) -> None:
    """Four metres of it."""
    spot.add(Shape.BOX, (0, 0, 0.65), (2.02, 0.04, 0.15), STEEL)
    spot.rod((0, 0, 0), (0, 0, 0.7), 0.05, STEEL)


def wire(spot: Spot, half_span: float) -> None:
    """Slung across the road between two masts."""
    across = np.linspace(-1, 1, 7)
    path = np.stack([0 * across, half_span * across, 6.2 + 0.6 * across**2], axis=1)
    for start, end in itertools.pairwise(path):
        spot.rod(start, end, 0.015, RUBBER)
    for top in path[[0, -1]]:
        spot.rod((0, top[1], 0), top, 0.09, STEEL)
