"""The street builder, which places primitives in the road's own coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import ArrayLike

from scanpaint.simulator.primitives import PRIMITIVE_DTYPE, Facade, Finish, RoadLayout, ShapeType
from scanpaint.simulator.tracing import Street, build_bvh
from scanpaint.simulator.vectors import Floats, Vector

Item = TypeVar("Item")
FOCUS = (30.0, 0.0)  # the place that cameras and scanners see best
LAYER = 0.001  # metres by which each patch of ground lies above the one before


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * math.pow(high / low, rng.random())


@dataclass
class StreetBuilder:
    """The primitives of a street so far, and the random numbers that shape it."""

    layout: RoadLayout
    rng: np.random.Generator
    lushness: float = 1.0  # the number of plants, relative to the usual
    rows: list[tuple[float, ...]] = field(default_factory=list)
    blocks: list[Floats] = field(default_factory=list)  # of many rows each

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_uniform(self, low: float, high: float) -> float:
        return log_uniform(self.rng, low, high)

    def count(self, mean: float) -> range:
        return range(self.rng.poisson(mean))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def choice(self, options: Sequence[Item]) -> Item:
        return options[int(self.rng.integers(len(options)))]

    def at(self, along: float, across: float, turn: float = 0.0) -> "Placement":
        """A placement `across` metres left of the centre line, turned `turn` radians from the road's heading."""
        curve = self.layout.curve
        yaw = math.atan(2 * curve * along) + turn
        return Placement(self, along, across + curve * along**2, math.cos(yaw), math.sin(yaw))

    def build(self) -> Street:
        rows = np.concatenate([np.array(self.rows), *self.blocks])
        return build_bvh(self.layout, unstructured_to_structured(rows, PRIMITIVE_DTYPE))


@dataclass
class Placement:
    """Local axes on the ground, in which one object's parts are given."""

    builder: StreetBuilder
    x: float
    y: float
    cos: float
    sin: float
    z: float = 0.0
    presence: float = 1.0  # the fraction of the time that the object is here
    mover: int = 0  # parts with the same number come and go together

    @property
    def remoteness(self) -> float:
        """Metres from the focus. What is far needs less detail."""
        return math.dist((self.x, self.y), FOCUS)

    def moved(self, x: float, y: float, turn: float = 0.0, z: float = 0.0) -> "Placement":
        yaw = math.atan2(self.sin, self.cos) + turn
        east, north = self.x + self.cos * x - self.sin * y, self.y + self.sin * x + self.cos * y
        return replace(self, x=east, y=north, z=self.z + z, cos=math.cos(yaw), sin=math.sin(yaw))

    def add(
        self,
        shape: ShapeType,
        centre: Vector | Floats,
        half_size: Vector | Floats,
        finish: Finish,
        detail: float = 1.0,
        facade: Facade = Facade.BLANK,
    ) -> None:
        self.builder.rows.append(self._row(shape, centre, half_size, finish, detail, facade))

    def add_many(
        self, shape: ShapeType, centres: Floats, half_sizes: ArrayLike, finish: Finish, detail: ArrayLike = 1.0
    ) -> None:
        row = self._row(shape, centres.T, np.transpose(half_sizes), finish, detail, Facade.BLANK)
        block = np.empty((len(row), len(centres)))
        for column, values in zip(block, row, strict=True):
            column[:] = values
        self.builder.blocks.append(block.T)

    def _row(
        self, shape: ShapeType, centre: Any, half_size: Any, finish: Finish, detail: Any, facade: Facade
    ) -> tuple[Any, ...]:
        x = self.x + self.cos * centre[0] - self.sin * centre[1]
        y = self.y + self.sin * centre[0] + self.cos * centre[1]
        kinds = (int(shape), int(finish.material), int(facade), int(finish.texture))
        pose = (x, y, self.z + centre[2], *half_size, self.cos, self.sin)
        look = (*finish.albedo, finish.reflectance, finish.roughness, finish.style)
        return (*kinds, *pose, *look, detail, self.presence, self.mover)

    def box(self, foot: Vector, half_x: float, half_y: float, height: float, finish: Finish) -> None:
        """A box that stands on the point `foot`."""
        self.add(ShapeType.BOX, (foot[0], foot[1], foot[2] + height / 2), (half_x, half_y, height / 2), finish)

    def cylinder(self, start: Vector | Floats, end: Vector | Floats, radius: float, finish: Finish) -> None:
        half = np.subtract(end, start) / 2
        self.add(ShapeType.CYLINDER, np.add(start, half), half, finish, radius)

    def cylinders(self, starts: Floats, ends: Floats, radius: ArrayLike, finish: Finish) -> None:
        self.add_many(ShapeType.CYLINDER, (starts + ends) / 2, (ends - starts) / 2, finish, radius)

    def cover(
        self, half_x: float, half_y: float, finish: Finish, top: float = LAYER, wander: float | None = None
    ) -> None:
        """Ground up to the height `top`: a rectangle, or a free outline if it may `wander`."""
        shape = ShapeType.BOX if wander is None else ShapeType.PATCH
        top += self.builder.uniform(0, LAYER / 2)  # so that no two overlapping covers are level
        self.add(shape, (0, 0, top / 2), (half_x, half_y, top / 2), finish, wander or 0.0)
