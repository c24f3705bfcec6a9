"""A street under construction, onto which things are placed in the road's own coordinates."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from scanpaint.simulator.things import THING, Facade, Layout, Material, Shape
from scanpaint.simulator.tracing import Street, assemble
from scanpaint.simulator.vectors import Vector

Option = TypeVar("Option")
Position = Vector | NDArray[np.float64]


class Finish(NamedTuple):
    material: Material
    albedo: Vector
    reflectance: float


@dataclass
class Site:
    layout: Layout
    rng: np.random.Generator
    rows: list[tuple[float, ...]] = field(default_factory=list)

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, options: Sequence[Option]) -> Option:
        return options[int(self.rng.integers(len(options)))]

    def spot(self, along: float, across: float, turn: float = 0.0) -> "Spot":
        """A place `across` metres left of the centre line, facing along the road plus `turn`."""
        curve = self.layout.curve
        yaw = math.atan(2 * curve * along) + turn
        return Spot(self, along, across + curve * along**2, math.cos(yaw), math.sin(yaw))

    def finished(self) -> Street:
        return assemble(self.layout, np.array(self.rows, THING))


@dataclass
class Spot:
    """Local axes on the ground, in which one object's parts are given."""

    site: Site
    x: float
    y: float
    cos: float
    sin: float

    def add(
        self,
        shape: Shape,
        centre: Position,
        half_size: Position,
        finish: Finish,
        detail: float = 1.0,
        facade: Facade = Facade.BLANK,
    ) -> None:
        x = self.x + self.cos * centre[0] - self.sin * centre[1]
        y = self.y + self.sin * centre[0] + self.cos * centre[1]
        placement = (x, y, centre[2], *half_size, self.cos, self.sin)
        self.site.rows.append((shape, finish.material, facade, *placement, *finish.albedo, finish.reflectance, detail))

    def rod(self, start: Position, end: Position, radius: float, finish: Finish) -> None:
        half = np.subtract(end, start) / 2
        self.add(Shape.ROD, np.add(start, half), half, finish, radius)
