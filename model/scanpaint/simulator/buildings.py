"""Procedural buildings, with their fronts and roofs, and stalls. Local -y faces the street."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator import finishes, plants, structures
from scanpaint.simulator.builder import Placement
from scanpaint.simulator.primitives import Facade, Finish, ShapeType
from scanpaint.simulator.surfaces import STOREY

# The demo's few finishes.
WALLS = (
    Finish(Material.WALL, (0.27, 0.135, 0.095), 0.22),
    Finish(Material.WALL, (0.42, 0.3, 0.22), 0.32),
    Finish(Material.WALL, (0.56, 0.47, 0.32), 0.42),
    Finish(Material.WALL, (0.6, 0.55, 0.45), 0.5),
    Finish(Material.WALL, (0.63, 0.61, 0.56), 0.56),
    Finish(Material.WALL, (0.66, 0.66, 0.65), 0.64),
)
CONCRETE = Finish(Material.WALL, (0.4, 0.39, 0.36), 0.35)
TILES = Finish(Material.ROOF, (0.23, 0.09, 0.055), 0.38)
SLATE = Finish(Material.ROOF, (0.075, 0.075, 0.085), 0.14)
RAILING = Finish(Material.FURNITURE, (0.06, 0.065, 0.07), 0.15)
PICKETS = Finish(Material.WOOD, (0.26, 0.16, 0.09), 0.4)
AWNING = Finish(Material.SIGN, (0.25, 0.05, 0.04), 0.5)


def _pitched_roof(
    place: Placement, length: float, depth: float, eaves: float, wall: Finish, roofs: Sequence[Finish]
) -> None:
    roofing = place.builder.choice(roofs)
    rise = depth * place.builder.uniform(0.3, 0.48)
    place.add(ShapeType.GABLE, (0, 0, eaves + rise), (length + 0.02, depth, rise), wall)
    place.add(ShapeType.GABLE, (0, 0, eaves + rise + 0.06), (length - 0.02, depth + 0.5, rise + 0.12), roofing)
    chimney = (place.builder.uniform(-0.7, 0.7) * length, 0.6, eaves + 2 * rise)
    place.add(ShapeType.BOX, chimney, (0.3, 0.3, 0.8), WALLS[0])


def building(
    place: Placement,
    length: float,
    depth: float,
    storeys: int,
    facade: Facade,
    walls: Sequence[Finish] = WALLS,
    roofs: Sequence[Finish] = (TILES, TILES, SLATE),
) -> None:
    """A house, shop, office or garage with its roof. `length` and `depth` are half sizes, in metres."""
    builder = place.builder
    eaves = storeys * STOREY + 0.1
    wall = builder.choice(walls)
    place.add(ShapeType.BOX, (0, 0, eaves / 2), (length, depth, eaves / 2), wall, builder.uniform(2.2, 3.3), facade)
    if facade in (Facade.OFFICE, Facade.GARAGE) or builder.chance(0.12):
        place.add(ShapeType.BOX, (0, 0, eaves + 0.15), (length + 0.2, depth + 0.2, 0.15), CONCRETE)
    elif length < 6 and builder.chance(0.5):  # the gable faces the street
        _pitched_roof(replace(place, cos=-place.sin, sin=place.cos), depth, length, eaves, wall, roofs)
    else:
        _pitched_roof(place, length, depth, eaves, wall, roofs)
    place.cylinder((length - 0.2, -depth - 0.08, 0), (length - 0.2, -depth - 0.08, eaves), 0.05, RAILING)
    if facade == Facade.SHOP and builder.chance(0.6):
        place.add(ShapeType.GABLE, (0, -depth, 2.9), (0.7 * length, 1.4, 0.25), AWNING)
    if facade == Facade.HOUSE and builder.chance(0.35):
        x = builder.uniform(-0.5, 0.5) * length
        for storey in range(1, storeys):
            place.add(ShapeType.BOX, (x, -depth - 0.6, storey * STOREY + 0.4), (1.5, 0.6, 0.5), wall)


def boundary(place: Placement, length: float) -> None:
    """A hedge, wall or fence of half length `length`."""
    builder = place.builder
    height = builder.uniform(0.8, 1.9)
    kind = builder.rng.random()
    centre = (0, 0, height / 2)
    if kind < 0.4:
        plants.hedge(place, length, height + 0.2)
    elif kind < 0.6:
        place.add(ShapeType.BOX, centre, (length, 0.12, height / 2), builder.choice((CONCRETE, *WALLS)))
    elif kind < 0.7:
        place.add(ShapeType.BOX, centre, (length, 0.03, height / 2), PICKETS)
    else:
        surface, spacing = builder.choice(((PICKETS, 0.1), (RAILING, 0.18)))
        place.add(ShapeType.FENCE, centre, (length, 0.02, height / 2), surface, spacing)
        place.add(ShapeType.BOX, (0, 0, 0.2), (length, 0.1, 0.2), CONCRETE)


def stall(place: Placement, half_length: float) -> None:
    """Crates and posts under an awning: clutter that is not a bush."""
    builder = place.builder
    place.box((0, 0, builder.uniform(2.1, 2.6)), half_length, 1.2, 0.08, finishes.paint(builder, Material.WALL))
    for x, y in builder.rng.uniform((-half_length, -1), (half_length, 1), (int(8 * half_length), 2)):
        goods = finishes.paint(builder)
        place.add(ShapeType.BOX, (x, y, builder.uniform(0, 1.5 + y)), builder.rng.uniform(0.08, 0.3, 3), goods)
        if builder.chance(0.25):
            place.cylinder((x, y, 0), (x, y, 2.2), 0.03, RAILING)


def house(place: Placement, length: float, depth: float, storeys: int) -> None:
    """A house in finishes of its own, often with a wing and a porch."""
    builder = place.builder
    walls, roofs = (finishes.wall(builder),), (finishes.roof(builder),)
    building(place, length, depth, storeys, Facade.HOUSE, walls, roofs)
    if builder.chance(0.5):
        wing = place.moved(builder.uniform(-1, 1) * length, builder.uniform(-0.4, 1) * depth)
        building(
            wing, builder.uniform(2, 3.5), 0.8 * depth, 1, builder.choice((Facade.HOUSE, Facade.GARAGE)), walls, roofs
        )
    if builder.chance(0.35):
        porch = place.moved(builder.uniform(-0.4, 0.4) * length, -depth - 1)
        structures.shelter(porch, builder.uniform(1, 0.6 * length + 1), 1.0, 2.7)
        structures.stairs(porch.moved(0, -1), 0.9, builder.uniform(0.3, 0.9), finishes.concrete(builder))
    if length >= 6 and builder.chance(0.4):
        for x in np.arange(1.5 - length, length - 1, 3.0):
            place.box((x, -0.5 * depth, storeys * STOREY + 0.6), 0.7, 0.3 * depth, 1.6, walls[0])  # a dormer


def _flat_roof(place: Placement, length: float, depth: float, wall: Finish) -> None:
    builder = place.builder
    place.cover(length, depth, finishes.flat_roof(builder), 0.02)
    parapet = builder.uniform(0.15, 1.1)
    for edge, half in structures.edges(place, length, depth):
        edge.box((0, 0, 0), half, 0.15, parapet, wall)
    plant = finishes.metal(builder, Material.ROOF)
    for _ in builder.count(length * depth / 12):
        foot = (builder.uniform(-0.8, 0.8) * length, builder.uniform(-0.7, 0.7) * depth, 0)
        place.box(
            foot, builder.log_uniform(0.3, 2.5), builder.log_uniform(0.3, 1.5), builder.log_uniform(0.4, 2.8), plant
        )
    if builder.chance(0.2):
        panel = Finish(Material.ROOF, (0.015, 0.022, 0.05), 0.06)
        for y in np.arange(1.5 - depth, depth - 1, 2.2):
            place.add(ShapeType.RAMP, (0, y, 0.5), (0.8 * length, 0.7, 0.3), panel, 0.05)


def _balconies(front: Placement, length: float, storeys: int, wall: Finish) -> None:
    builder = front.builder
    half = builder.choice((builder.uniform(1, 2), builder.uniform(1, 2), length - 0.3))
    reach = builder.uniform(0.4, 0.9)
    rail = builder.choice((wall, finishes.metal(builder, Material.WALL)))
    shape = ShapeType.BOX if rail is wall else ShapeType.FENCE
    for x in np.arange(half + 0.2 - length, length - half, 2 * half + builder.uniform(1, 4)):
        for floor in np.arange(1, storeys) * STOREY:
            front.box((x, -reach, floor - 0.1), half, reach, 0.18, wall)
            front.add(shape, (x, -2 * reach, floor + 0.55), (half, 0.03, 0.5), rail, 0.14)


def _shop_fronts(front: Placement, length: float) -> None:
    builder = front.builder
    for x in np.arange(2.5 - length, length - 2, 5.0):
        colour = finishes.paint(builder, Material.WALL)
        front.box((x, -0.1, 2.85), builder.uniform(1.2, 2.4), 0.1, builder.uniform(0.4, 0.9), colour)
        if builder.chance(0.4):
            reach = builder.uniform(0.5, 1.2)
            front.add(ShapeType.RAMP, (x, -reach, 2.7), (2.2, reach, 0.3), colour, 0.04)
        if builder.chance(0.3):
            front.box(
                (x + 2, -0.6, 3.2), 0.08, 0.4, builder.log_uniform(0.5, 4), finishes.paint(builder, Material.SIGN)
            )


def _relief(front: Placement, length: float, storeys: int, wall: Finish) -> None:
    """Cornices, pilasters, bay windows and fittings."""
    builder = front.builder
    if builder.chance(0.5):
        reach = builder.log_uniform(0.06, 0.6)
        for floor in np.arange(1, storeys + 1) * STOREY:
            front.box((0, 0, floor - 0.1), length, reach, 0.22, wall)
    if builder.chance(0.35):
        reach = builder.log_uniform(0.1, 0.6)
        for x in np.linspace(0.2 - length, length - 0.2, int(length / builder.log_uniform(0.5, 2.5)) + 2):
            front.box((x, 0, 0), 0.15, reach, storeys * STOREY, wall)
    if builder.chance(0.25):
        half = storeys * STOREY / 2
        for x in np.arange(2.5 - length, length - 2, 6.0):
            front.add(ShapeType.BOX, (x, 0, half), (1.3, 0.9, half), wall, 1.2, Facade.HOUSE)
    fitting = finishes.metal(builder, Material.WALL)
    for _ in builder.count(builder.choice((0, 1, 8))):
        front.box(
            (builder.uniform(-length, length), -0.2, builder.uniform(2, storeys * STOREY)), 0.4, 0.2, 0.55, fitting
        )


def block(place: Placement, length: float, depth: float, storeys: int, facade: Facade) -> None:
    """A town building with a flat or pitched roof and a front in relief. Sizes are as for `building`."""
    builder = place.builder
    wall = finishes.wall(builder)
    eaves = storeys * STOREY + 0.1
    front = place.moved(0, -depth)
    bay = builder.uniform(1.8, 4)
    has_arcade = storeys > 1 and builder.chance(0.15)
    base = STOREY * builder.choice((1, 1, 2 if storeys > 2 else 1)) * has_arcade
    place.add(ShapeType.BOX, (0, 0, (eaves + base) / 2), (length, depth, (eaves - base) / 2), wall, bay, facade)
    if has_arcade:
        place.add(ShapeType.BOX, (0, 1.5, base / 2), (length, depth - 1.5, base / 2), wall, bay, Facade.SHOP)
        structures.colonnade(front.moved(0, 0.3), length, base, wall)
    elif facade == Facade.SHOP:
        _shop_fronts(front, length)
    if facade != Facade.OFFICE and builder.chance(0.4):
        _pitched_roof(place, length, depth, eaves, wall, (finishes.roof(builder),))
    else:
        _flat_roof(place.moved(0, 0, z=eaves), length, depth, wall)
    if place.remoteness > 70:
        return
    if not has_arcade:
        _relief(front, length, storeys, wall)
    if builder.chance(0.35):
        _balconies(front, length, storeys, wall)
    if builder.chance(0.07):
        structures.scaffolding(front.moved(0, -0.8), length, eaves)
