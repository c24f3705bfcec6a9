"""Procedural street furniture and road users: vehicles, people, bicycles, lamps, signs, bins and wires."""

import itertools

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator.builder import Placement
from scanpaint.simulator.primitives import ShapeType, SurfaceMaterial

STEEL = SurfaceMaterial(Material.FURNITURE, (0.3, 0.31, 0.32), 0.28)
RUBBER = SurfaceMaterial(Material.TYRE, (0.015, 0.015, 0.016), 0.05)
SKIN = SurfaceMaterial(Material.PERSON, (0.45, 0.27, 0.19), 0.35)
PAINTS = (
    SurfaceMaterial(Material.VEHICLE, (0.012, 0.013, 0.016), 0.03),
    SurfaceMaterial(Material.VEHICLE, (0.02, 0.035, 0.08), 0.1),
    SurfaceMaterial(Material.VEHICLE, (0.2, 0.215, 0.24), 0.2),
    SurfaceMaterial(Material.VEHICLE, (0.24, 0.018, 0.016), 0.36),
    SurfaceMaterial(Material.VEHICLE, (0.6, 0.61, 0.62), 0.58),
)
CLOTHES = (
    SurfaceMaterial(Material.PERSON, (0.02, 0.022, 0.03), 0.12),
    SurfaceMaterial(Material.PERSON, (0.04, 0.08, 0.2), 0.28),
    SurfaceMaterial(Material.PERSON, (0.45, 0.07, 0.05), 0.45),
    SurfaceMaterial(Material.PERSON, (0.65, 0.63, 0.58), 0.6),
)
SIGNS = (
    SurfaceMaterial(Material.SIGN, (0.02, 0.13, 0.55), 1.1),
    SurfaceMaterial(Material.SIGN, (0.8, 0.8, 0.8), 1.5),
    SurfaceMaterial(Material.SIGN, (0.8, 0.55, 0.03), 1.3),
)
# Half length, half width and half height in metres, and the body style (the `detail` of a VEHICLE).
SALOON, HATCHBACK, ESTATE = (2.3, 0.9, 0.72, 0.0), (2.0, 0.87, 0.74, 0.55), (2.3, 0.9, 0.76, 0.65)
OFF_ROADER, VAN = (2.25, 0.94, 0.86, 0.75), (2.55, 0.98, 1.05, 1.0)


def car(place: Placement) -> None:
    length, width, height, style = place.builder.choice((SALOON, HATCHBACK, ESTATE, OFF_ROADER) * 2 + (VAN,))
    half_size = (length * place.builder.uniform(0.95, 1.05), width, height)
    place.add(ShapeType.VEHICLE, (0, 0, height), half_size, place.builder.choice(PAINTS), style)


def lorry(place: Placement) -> None:
    place.add(ShapeType.VEHICLE, (1.2, 0, 1.2), (2.6, 1.1, 1.2), place.builder.choice(PAINTS), 1.0)
    place.add(ShapeType.BOX, (-1.0, 0, 2.1), (2.8, 1.2, 1.2), PAINTS[-1])
    for side in (-1, 1):
        place.add(ShapeType.ELLIPSOID, (-2.6, side * 0.95, 0.45), (0.46, 0.22, 0.46), RUBBER)


def person(place: Placement) -> None:
    top, trousers = place.builder.choice(CLOTHES), place.builder.choice(CLOTHES[:2])
    stride = place.builder.uniform(0, 0.3)
    for side in (-1, 1):
        place.cylinder((side * stride, side * 0.1, 0), (0, side * 0.09, 1.05), 0.085, trousers)
        place.cylinder((-side * stride, side * 0.27, 0.9), (0, side * 0.2, 1.52), 0.05, top)
    place.add(ShapeType.ELLIPSOID, (0, 0, 1.25), (0.15, 0.22, 0.4), top)
    place.add(ShapeType.ELLIPSOID, (0, 0, 1.73), (0.1, 0.09, 0.12), SKIN)


def bicycle(place: Placement) -> None:
    rear, front, crank = (-0.52, 0, 0.45), (0.52, 0, 0.45), (-0.08, 0, 0.4)
    saddle, stem = (-0.24, 0, 1.05), (0.36, 0, 1.12)
    angles = np.linspace(0, 2 * np.pi, 11)
    rim = 0.33 * np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=1)
    for hub in (rear, front):
        for start, end in itertools.pairwise(rim + hub):
            place.cylinder(start, end, 0.025, RUBBER)
    for tube in itertools.pairwise((saddle, rear, crank, saddle, stem, crank, stem, front)):
        place.cylinder(*tube, 0.022, STEEL)
    place.cylinder((0.36, -0.28, 1.12), (0.36, 0.28, 1.12), 0.018, RUBBER)


def lamp(place: Placement) -> None:
    """A street lamp whose arm reaches towards local -y."""
    height = place.builder.uniform(5.5, 8)
    place.cylinder((0, 0, 0), (0, 0, height), 0.07, STEEL)
    place.cylinder((0, 0, height), (0, -1.3, height + 0.3), 0.045, STEEL)
    place.add(ShapeType.ELLIPSOID, (0, -1.5, height + 0.3), (0.16, 0.4, 0.09), STEEL)


def sign(place: Placement) -> None:
    size = place.builder.uniform(0.28, 0.42)
    shape = place.builder.choice((ShapeType.BOX, ShapeType.ELLIPSOID))
    place.cylinder((0, 0, 0), (0, 0, 2.8), 0.035, STEEL)
    place.add(shape, (-0.06, 0, 2.6), (0.02, size, size), place.builder.choice(SIGNS))


def bin_or_cabinet(place: Placement) -> None:
    height = place.builder.uniform(0.5, 0.7)
    place.add(ShapeType.BOX, (0, 0, height), (place.builder.uniform(0.3, 0.6), 0.3, height), STEEL)


def bollards(place: Placement) -> None:
    for x in np.arange(place.builder.rng.integers(2, 6)) * 1.6:
        place.cylinder((x, 0, 0), (x, 0, 1.0), 0.05, STEEL)


def guard_rail(place: Placement) -> None:
    """A four-metre section of guard rail."""
    place.add(ShapeType.BOX, (0, 0, 0.65), (2.02, 0.04, 0.15), STEEL)
    place.cylinder((0, 0, 0), (0, 0, 0.7), 0.05, STEEL)


def wire(place: Placement, half_span: float) -> None:
    """An overhead wire across the road, between two masts."""
    across = np.linspace(-1, 1, 7)
    path = np.stack([0 * across, half_span * across, 6.2 + 0.6 * across**2], axis=1)
    for start, end in itertools.pairwise(path):
        place.cylinder(start, end, 0.015, RUBBER)
    for top in path[[0, -1]]:
        place.cylinder((0, top[1], 0), top, 0.09, STEEL)
