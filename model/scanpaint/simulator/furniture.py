"""Procedural street furniture and road users: vehicles, people, bicycles, lamps, signs, bins and wires."""

import itertools
from collections.abc import Sequence

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator import finishes
from scanpaint.simulator.builder import Placement
from scanpaint.simulator.primitives import Finish, ShapeType

STEEL = Finish(Material.FURNITURE, (0.3, 0.31, 0.32), 0.28)
RUBBER = Finish(Material.TYRE, (0.015, 0.015, 0.016), 0.05)
SKIN = Finish(Material.PERSON, (0.45, 0.27, 0.19), 0.35)
PAINTS = (
    Finish(Material.VEHICLE, (0.012, 0.013, 0.016), 0.03),
    Finish(Material.VEHICLE, (0.02, 0.035, 0.08), 0.1),
    Finish(Material.VEHICLE, (0.2, 0.215, 0.24), 0.2),
    Finish(Material.VEHICLE, (0.24, 0.018, 0.016), 0.36),
    Finish(Material.VEHICLE, (0.6, 0.61, 0.62), 0.58),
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
# Half length, half width and half height in metres, and the body style (the `detail` of a VEHICLE).
SALOON, HATCHBACK, ESTATE = (2.3, 0.9, 0.72, 0.0), (2.0, 0.87, 0.74, 0.55), (2.3, 0.9, 0.76, 0.65)
OFF_ROADER, VAN = (2.25, 0.94, 0.86, 0.75), (2.55, 0.98, 1.05, 1.0)


def car(place: Placement, paints: Sequence[Finish] = PAINTS) -> None:
    length, width, height, style = place.builder.choice((SALOON, HATCHBACK, ESTATE, OFF_ROADER) * 2 + (VAN,))
    half_size = (length * place.builder.uniform(0.95, 1.05), width, height)
    place.add(ShapeType.VEHICLE, (0, 0, height), half_size, place.builder.choice(paints), style)


def _wheels(place: Placement, axles: Sequence[float]) -> None:
    for x, side in itertools.product(axles, (-1, 1)):
        place.add(ShapeType.ELLIPSOID, (x, side * 1.1, 0.48), (0.5, 0.22, 0.5), RUBBER)


def lorry(place: Placement) -> None:
    builder = place.builder
    half = builder.uniform(2, 5)
    place.add(ShapeType.VEHICLE, (half - 0.6, 0, 1.25), (2.0, 1.1, 1.25), finishes.car_paint(builder), 1.0)
    place.box((-0.6, 0, 1.0), half, 1.22, builder.choice((0.7, 2.2, 2.8)), finishes.car_paint(builder))
    place.box((-0.6, 0, 0.45), half - 0.3, 0.9, 0.55, PAINTS[0])
    _wheels(place, (0.6 - half, 1.7 - half))


def bus(place: Placement) -> None:
    half, paint = place.builder.uniform(4, 6.2), finishes.car_paint(place.builder)
    place.box((0, 0, 0.35), half, 1.25, 1.0, paint)
    place.add(ShapeType.MESH, (0, 0, 1.95), (half - 0.03, 1.22, 0.6), PAINTS[0], 0.8)
    place.box((0, 0, 2.55), half, 1.24, 0.45, paint)
    place.box((-1, 0, 3.0), 1.3, 0.8, 0.25, paint)
    for x, side in itertools.product(np.linspace(0.1 - half, half - 0.1, 8), (-1, 1)):
        place.box((x, 1.2 * side, 1.35), 0.07, 0.04, 1.2, paint)
    _wheels(place, (0.6 * half, -0.5 * half))


def vehicle(place: Placement, heavy: float = 0.0) -> None:
    """A car in a colour of its own or, with the chance `heavy`, a lorry or a bus."""
    if place.builder.chance(heavy):
        place.builder.choice((lorry, lorry, bus))(place)
    else:
        car(place, (finishes.car_paint(place.builder),))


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


def bench(place: Placement) -> None:
    finish = finishes.paint(place.builder)
    place.box((0, 0, 0.42), 0.9, 0.24, 0.05, finish)
    place.box((0, 0.26, 0.55), 0.9, 0.03, 0.35, finish)
    for x in (-0.75, 0.75):
        place.box((x, 0, 0), 0.03, 0.22, 0.42, STEEL)


def post(place: Placement) -> None:
    """A pole of any size, with a globe, a board, a signal's arm or nothing."""
    builder = place.builder
    finish, height = finishes.metal(builder), builder.log_uniform(2.2, 11)
    place.cylinder((0, 0, 0), (0, 0, height), 0.03 + 0.012 * height, finish)
    kind = builder.rng.random()
    if kind < 0.3:
        place.add(ShapeType.ELLIPSOID, (0, 0, height), (0.25, 0.25, 0.25), finish)
    elif kind < 0.6:
        size = 0.15 * height
        place.box(
            (-0.1, 0, height - size), 0.03, size * builder.uniform(0.4, 1), size, finishes.paint(builder, Material.SIGN)
        )
    elif kind < 0.85 and height > 4.5:
        reach = builder.uniform(2, 6)
        place.cylinder((0, 0, height - 0.3), (0, -reach, height), 0.06, finish)
        place.box((0, -reach, height - 0.9), 0.15, 0.18, 1.0, finish)


def cables(place: Placement, end: tuple[float, float], height: float, count: int) -> None:
    """A mast with sagging wires to the top of another at `end`."""
    builder = place.builder
    mast, wire = finishes.metal(builder), Finish(Material.FURNITURE, (0.02, 0.02, 0.022), 0.12)
    for x, y in ((0.0, 0.0), end):
        place.cylinder((x, y, 0), (x, y, height + 0.3), 0.12, mast)
    place.box((0, 0, height - 0.1), 0.05, 0.9, 0.1, mast)
    if builder.chance(0.25):
        place.box((0, 0.4, height - 2.2), 0.3, 0.3, 0.9, mast)  # a transformer
    along = np.linspace(0, 1, 9)
    for _ in range(count):
        top = height - builder.choice((0, builder.uniform(0, 0.3) * height))
        sag = builder.uniform(0.2, 1) * 4 * along * (1 - along)
        path = np.stack(
            [end[0] * along, end[1] * along + builder.uniform(-0.8, 0.8) * (top == height), top - sag], axis=1
        )
        place.cylinders(path[:-1], path[1:], builder.log_uniform(0.008, 0.035), wire)
