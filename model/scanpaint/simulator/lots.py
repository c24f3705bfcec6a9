"""Land uses: what stands on a lot beside the road."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator import buildings, fences, finishes, furniture, plants, structures
from scanpaint.simulator.builder import LAYER, Placement
from scanpaint.simulator.primitives import Facade, Finish, ShapeType

DEPTH = 32.0  # metres from a lot's front to its back


class Lot(NamedTuple):
    """A rectangle of land. Its placement is the middle of its front, and local +y leads away from the road."""

    place: Placement
    half: float  # of its frontage, in metres

    def anywhere(self, near: float = 1.0, far: float = DEPTH) -> Placement:
        """A random place and heading between two depths, more often near the front."""
        builder = self.place.builder
        depth = near + (far - near) * builder.rng.random() ** 1.5
        return self.place.moved(builder.uniform(-1, 1) * (self.half - 1), depth, builder.uniform(0, math.tau))

    def several(self, per_30_metres: float, near: float = 1.0, far: float = DEPTH) -> list[Placement]:
        return [self.anywhere(near, far) for _ in self.place.builder.count(per_30_metres * self.half / 15)]

    def cover(self, finish: Finish, near: float = 0.0, far: float = DEPTH, layer: int = 1) -> None:
        self.place.moved(0, (near + far) / 2).cover(self.half, (far - near) / 2, finish, layer * LAYER)

    def fence(self, probability: float) -> None:
        if self.place.builder.chance(probability):
            fences.boundary(self.place.moved(0, 0.3), self.half * self.place.builder.uniform(0.6, 1))


def bed(place: Placement, half_x: float, half_y: float, wander: float | None = None) -> None:
    """A lawn or a planted bed amid paving: flush, inside a kerb, or raised in a planter."""
    builder = place.builder
    height = builder.choice(
        (4 * LAYER, builder.uniform(0.05, 0.16), builder.uniform(0.05, 0.16), builder.uniform(0.25, 0.7))
    )
    if height > 0.01:
        rim = finishes.concrete(builder, Material.WALL if height > 0.2 else Material.PAVEMENT)
        place.cover(half_x + 0.16, half_y + 0.16, rim, height, wander)
    is_lawn = builder.chance(0.75)
    place.cover(
        half_x, half_y, finishes.grass(builder, 0.1) if is_lawn else finishes.soil(builder), height + LAYER, wander
    )
    for _ in builder.count(min(half_x * half_y * (0.06 if is_lawn else 0.8), 8)):
        spot = place.moved(builder.uniform(-0.7, 0.7) * half_x, builder.uniform(-0.6, 0.6) * half_y, z=height)
        plants.shrub(spot, builder.log_uniform(0.3, min(half_x, half_y, 1.3) + 0.1))
    if builder.chance(0.35):
        plants.any_tree(place.moved(0, 0, z=height), 2.0)


def _path(lot: Lot) -> None:
    """A winding path from the front of the lot."""
    builder = lot.place.builder
    finish = finishes.soil(builder) if builder.chance(0.15) else finishes.paving(builder)
    half_width, top = builder.log_uniform(0.5, 2.2), builder.choice((3 * LAYER, 3 * LAYER, 0.04))
    x, y, heading = builder.uniform(-0.8, 0.8) * lot.half, 0.3, builder.uniform(0.3, 2.8)
    bend = 0.0
    for _ in range(24):
        step = lot.place.moved(x, y, heading)
        step.moved(1, 0).cover(1 + 0.2 * half_width, half_width, finish, top)
        x, y = x + 2 * math.cos(heading), y + 2 * math.sin(heading)
        bend = 0.8 * bend + builder.rng.normal(0, 0.08)
        heading += bend
        if abs(x) > lot.half or not 0 < y < DEPTH:
            break


def _mound(place: Placement, radius: float, finish: Finish, steepness: float) -> None:
    height = radius * steepness * place.builder.uniform(0.4, 1)
    place.add(
        ShapeType.ELLIPSOID,
        (0, 0, -2 * height),
        (1.35 * radius * place.builder.uniform(1, 1.6), 1.35 * radius, 3 * height),
        finish,
    )


def _plant(lot: Lot, trees: float, shrubs: float, near: float = 1.0, far: float = DEPTH) -> None:
    builder = lot.place.builder
    for spot in lot.several(trees * builder.lushness * builder.uniform(0.4, 1.6), near, far):
        plants.any_tree(spot)
    for spot in lot.several(shrubs * builder.lushness * builder.uniform(0, 2), near, far):
        plants.shrub(spot, builder.log_uniform(0.35, 2))


def _furnish(lot: Lot, count: float, far: float = DEPTH) -> None:
    kinds = (
        furniture.bench,
        furniture.post,
        furniture.person,
        furniture.person,
        furniture.bin_or_cabinet,
        furniture.bollards,
        furniture.bicycle,
    )
    for spot in lot.several(count, far=far):
        if spot.remoteness < 60:
            lot.place.builder.choice(kinds)(spot)


def _frontages(lot: Lot, low: float, high: float) -> list[Lot]:
    """The lot, cut into narrower ones with half frontages of about `low` to `high` metres."""
    builder = lot.place.builder
    count = max(round(lot.half / builder.uniform(low, high)), 1)
    cuts = np.cumsum([0, *builder.rng.uniform(0.75, 1.25, count)])
    cuts = lot.half * (2 * cuts / cuts[-1] - 1)
    return [Lot(lot.place.moved((a + b) / 2, 0), (b - a) / 2) for a, b in itertools.pairwise(cuts)]


def houses(lot: Lot) -> None:
    builder = lot.place.builder
    for plot in _frontages(lot, 6, 11):
        garden, depth = builder.log_uniform(2, 11), builder.uniform(3.5, 6)
        plot.cover(finishes.grass(builder, 0.1))
        if builder.chance(0.2):
            plot.cover(finishes.paving(builder), far=garden + depth, layer=2)
        drive = plot.place.moved(plot.half - 1.7, garden / 2 + 2)
        drive.cover(builder.uniform(1.3, 2.4), garden / 2 + 2, finishes.paving(builder), 3 * LAYER)
        plot.place.moved(builder.uniform(-0.6, 0) * plot.half, garden / 2).cover(
            0.55, garden / 2, finishes.paving(builder), 3 * LAYER
        )
        if builder.chance(0.5):
            furniture.vehicle(drive.moved(0, 0, math.pi / 2))
        buildings.house(
            plot.place.moved(-1.2, garden + depth), max(plot.half - 2.8, 2.5), depth, builder.choice((1, 1, 2, 2, 2, 3))
        )
        if builder.chance(0.6):
            fences.boundary(plot.place.moved(-1.7, 0.3), max(plot.half - 1.7, 1))
        if builder.chance(0.5):
            fences.boundary(plot.place.moved(plot.half, DEPTH / 2, math.pi / 2), DEPTH / 2)
        _plant(plot, 1.3, 5, 1, garden)
        _plant(plot, 2.5, 1, garden + 2 * depth + 2)


def terrace(lot: Lot) -> None:
    """Town buildings, wall to wall along the pavement, with yards behind."""
    builder = lot.place.builder
    lot.cover(finishes.paving(builder))
    storeys, setback = builder.choice((1, 2, 2, 3, 4, 5, 7)), builder.choice((0, 0, builder.uniform(1, 4)))
    for plot in _frontages(lot, 3.5, 10):
        depth = builder.uniform(5, 9)
        place = plot.place.moved(0, setback + depth + builder.uniform(0, 0.4))
        facade = builder.choice((Facade.HOUSE, Facade.SHOP))
        buildings.block(place, plot.half, depth, max(storeys + builder.choice((-1, 0, 0, 1)), 1), facade)
        if setback:
            plot.fence(0.3)
        elif builder.chance(0.12):
            buildings.stall(plot.place.moved(0, -0.6), builder.uniform(1, 3))
    bed(lot.place.moved(0, 27), 0.6 * lot.half, 3.5)


def offices(lot: Lot) -> None:
    """Offices, flats or sheds, set back behind lawns or a forecourt."""
    builder = lot.place.builder
    for plot in _frontages(lot, 12, 25):
        setback, depth = builder.uniform(4, 14), builder.uniform(6, 9)
        if builder.chance(0.55):
            plot.cover(finishes.grass(builder, 0.05))
            _path(plot)
            _plant(plot, 2, 3, 1, setback)
        else:
            plot.cover(finishes.paving(builder))
            for spot in plot.several(2, 2, setback):
                bed(
                    plot.place.moved(builder.uniform(-0.7, 0.7) * plot.half, setback / 2),
                    builder.uniform(1.5, 5),
                    0.3 * setback,
                )
                furniture.person(spot)
        facade = builder.choice((Facade.OFFICE, Facade.OFFICE, Facade.HOUSE, Facade.SHOP, Facade.GARAGE, Facade.BLANK))
        storeys = builder.choice((2, 3) if facade in (Facade.GARAGE, Facade.BLANK) else (1, 2, 3, 4, 6, 10))
        buildings.block(
            plot.place.moved(0, setback + depth), plot.half * builder.uniform(0.6, 0.95), depth, storeys, facade
        )
        if builder.chance(0.4):
            height = builder.uniform(0.4, 1.4)
            structures.access(
                structures.deck(plot.place.moved(0, setback - 1), 4, 1, height, (0, 2)).moved(0, -1), 3, height
            )
        plot.fence(0.25)


def park(lot: Lot) -> None:
    builder = lot.place.builder
    lawn = finishes.grass(builder, 0.15)
    is_sandy = builder.chance(0.15)
    lot.cover(finishes.soil(builder) if is_sandy else lawn)
    for _ in lot.several(2):
        _path(lot)
    for spot in lot.several(3, 6):
        finish = builder.choice((finishes.soil, finishes.paving, finishes.grass, finishes.grass))(builder)
        spot.cover(builder.log_uniform(1, 7), builder.log_uniform(1, 5), finish, 2 * LAYER, builder.uniform(0, 0.6))
    for spot in lot.several(0.8, 10):
        _mound(spot, builder.uniform(3, 6), lawn, 0.25)
    for spot in lot.several(0.2, 12):
        spot.cover(builder.uniform(4, 10), builder.uniform(4, 8), finishes.water(builder), 0.05, 0.4)
    for spot in lot.several(0.4, 5):
        structures.shelter(spot, builder.uniform(1.5, 4), builder.uniform(1, 2.5), 2.6)
    _plant(lot, 6, 5)
    _furnish(lot, 5)
    lot.fence(0.3)


def plaza(lot: Lot) -> None:
    """Paving on several levels, with stairs, planters and canopies."""
    builder = lot.place.builder
    lot.cover(finishes.paving(builder))
    for spot in lot.several(3, 5):
        spot.cover(
            builder.log_uniform(1, 8),
            builder.log_uniform(0.5, 4),
            finishes.paving(builder),
            2 * LAYER,
            builder.choice((None, 0.0)),
        )
    for _ in lot.several(3):
        half_x, half_y = builder.log_uniform(1, 6), builder.log_uniform(0.7, 3.5)
        bed(lot.anywhere(math.hypot(half_x, half_y), 16), half_x, half_y, builder.choice((None, None, 0.0, 0.5)))
    for plot in _frontages(lot, 7, 16):
        half_x, half_y = plot.half * builder.uniform(0.6, 1), builder.uniform(4, 8)
        level = plot.place.moved(0, DEPTH - half_y - builder.uniform(0, 8))
        for _ in range(builder.choice((0, 1, 1, 2, 3))):
            height = builder.choice((builder.uniform(0.4, 2.2), builder.uniform(3.2, 5.5)))
            level = structures.deck(level, half_x, half_y, height, builder.choice(((), (0,))))
            structures.access(
                level.moved(builder.uniform(-0.6, 0.6) * half_x, -half_y),
                builder.log_uniform(0.9, 0.7 * half_x + 1),
                height,
            )
            if builder.chance(0.5):
                structures.access(level.moved(0, -half_y - 1, math.pi / 2), 1.0, height)
            if builder.chance(0.4):
                bed(level.moved(builder.uniform(-0.6, 0.6) * half_x, 1.5 - half_y), builder.uniform(1, 3), 0.7)
            level, half_x, half_y = level.moved(0, 0.3 * half_y), 0.85 * half_x, 0.7 * half_y
        if builder.chance(0.5):
            structures.shelter(level, half_x, half_y, builder.uniform(2.6, 5))
    _furnish(lot, 10, 18)


def car_park(lot: Lot) -> None:
    builder = lot.place.builder
    lot.cover(finishes.paving(builder) if builder.chance(0.3) else finishes.asphalt(builder))
    verge = builder.choice((0, builder.uniform(1, 4)))
    if verge:
        bed(lot.place.moved(0, verge / 2), 0.85 * lot.half, verge / 2)
    paint = Finish(Material.MARKING, (0.7, 0.7, 0.67), builder.layout.paint_reflectance)
    slant, taken, is_marked = (
        builder.choice((0, 0, builder.uniform(-0.7, 0.7))),
        builder.uniform(0.15, 0.9),
        builder.chance(0.7),
    )
    for y in verge + np.array([3, 14, 19.2]):
        for x in np.arange(2 - lot.half, lot.half - 2, 2.6 / math.cos(slant)):
            bay = lot.place.moved(x, y, math.pi / 2 + slant)
            if is_marked:
                bay.moved(0, 1.3).cover(2.4, 0.06, paint, 2 * LAYER)
            if builder.chance(0.05):
                bed(bay, 2.2, 1.0)
            elif builder.chance(taken):
                furniture.vehicle(
                    bay.moved(builder.uniform(-0.3, 0.3), 0, builder.choice((0, math.pi)) + builder.rng.normal(0, 0.04))
                )
    for spot in lot.several(1, 27):
        furniture.vehicle(spot, 0.6)
    for spot in lot.several(2):
        furniture.post(spot)
    lot.fence(0.3)


def field(lot: Lot) -> None:
    builder = lot.place.builder
    lot.cover(finishes.grass(builder, 0.6))
    if builder.chance(0.4):
        lot.cover(finishes.soil(builder, builder.chance(0.6)), builder.uniform(1.5, 6), layer=2)
    if builder.chance(0.3):
        _path(lot)
    _plant(lot, 1, 3, 1, 5)
    lot.fence(0.4)


def wood(lot: Lot) -> None:
    builder = lot.place.builder
    lot.cover(finishes.grass(builder, 0.7))
    if builder.chance(0.4):
        lot.cover(finishes.soil(builder), builder.uniform(2, 6), layer=2)
    _plant(lot, 11, 8, 2)
    if builder.chance(0.5):
        for x in np.arange(-lot.half, lot.half, 2.0):  # a thicket along its edge
            plants.shrub(lot.place.moved(x, builder.uniform(2, 4)), builder.log_uniform(0.6, 2.2))


def embankment(lot: Lot) -> None:
    """A grassy or concrete slope, or a retaining wall, up to higher ground."""
    builder = lot.place.builder
    height, foot = builder.log_uniform(0.8, 6), builder.uniform(0, 3)
    lawn = finishes.grass(builder, 0.4)
    kind = builder.rng.random()
    face = lawn if kind < 0.6 else finishes.concrete(builder, Material.WALL) if kind < 0.8 else finishes.wall(builder)
    run = height * (builder.uniform(1.5, 3.5) if kind < 0.6 else builder.uniform(0.6, 1.5) if kind < 0.8 else 0.1)
    structures.ramp(lot.place.moved(0, foot), lot.half, run, height, face)
    back = (DEPTH - foot - run) / 2
    lot.place.box((0, DEPTH - back, 0), lot.half, back, height, face)
    top = Lot(lot.place.moved(0, foot + run, z=height), lot.half)
    top.cover(lawn, far=2 * back)
    top.fence(0.5)
    _plant(top, 3, 4, 1, 2 * back)
    if builder.chance(0.3):
        structures.access(top.place.moved(builder.uniform(-0.7, 0.7) * lot.half, 0, z=0.2), 1.0, height + 0.2)


def railway(lot: Lot) -> None:
    builder = lot.place.builder
    lot.cover(finishes.grass(builder, 0.7))
    near, tracks = builder.uniform(4, 8), builder.choice((1, 2, 2, 4))
    lot.cover(finishes.gravel(builder, 0.02), near - 3, near + 4.2 * tracks, 2)
    for y in near + 4.2 * np.arange(tracks):
        structures.track(lot.place.moved(0, y), lot.half)
    furniture.cables(lot.place.moved(-lot.half, near + 2.1), (2 * lot.half, 0), 6.5, 3)
    _plant(lot, 2, 5, near + 4.2 * tracks + 2)
    lot.fence(0.7)


def waterside(lot: Lot) -> None:
    builder = lot.place.builder
    bank = builder.uniform(2, 8)
    lot.cover(builder.choice((finishes.grass, finishes.paving))(builder))
    lot.cover(finishes.water(builder), bank, builder.uniform(bank + 5, DEPTH), 3)
    if builder.chance(0.5):
        fences.railing(lot.place.moved(0, bank - 0.2), lot.half, 1.1)
    _plant(lot, 1.5, 1.5, 1, bank - 0.5)


def building_site(lot: Lot) -> None:
    builder = lot.place.builder
    earth = finishes.soil(builder)
    lot.cover(earth)
    for spot in lot.several(3, 7):
        _mound(spot, builder.uniform(1.5, 4), earth, 0.6)
    for spot in lot.several(2, 4):
        spot.cover(builder.uniform(1, 5), builder.uniform(1, 3), finishes.grass(builder, 0.8), 2 * LAYER, 0.7)
    for spot in lot.several(2, 5):
        spot.box((0, 0, 0), 3, 1.2, 2.6, finishes.paint(builder, Material.WALL))
    for spot in lot.several(1.5, 5):
        furniture.vehicle(spot, 0.5)
    structures.scaffolding(lot.anywhere(12), 6, builder.uniform(4, 12))
    lot.fence(0.8)
