"""Procedural fences, garden walls and hedges, each along local x."""

import numpy as np

from scanpaint.simulator import finishes, plants
from scanpaint.simulator.builder import Placement
from scanpaint.simulator.primitives import Finish, ShapeType


def _posts(place: Placement, half_length: float, height: float, radius: float, finish: Finish) -> None:
    feet = np.outer(np.linspace(-half_length, half_length, int(half_length / 1.2) + 2), (1, 0, 0))
    place.cylinders(feet, np.add(feet, (0, 0, height)), radius, finish)


def railing(place: Placement, half_length: float, height: float) -> None:
    """Upright bars, or level rails between posts."""
    builder = place.builder
    finish = finishes.metal(builder)
    _posts(place, half_length, height, 0.03, finish)
    if builder.chance(0.6):
        place.add(
            ShapeType.FENCE, (0, 0, height / 2), (half_length, 0.015, height / 2), finish, builder.uniform(0.11, 0.3)
        )
        return
    for level in np.linspace(height, 0, builder.choice((2, 3, 5)), endpoint=False):
        place.cylinder((-half_length, 0, level), (half_length, 0, level), 0.022, finish)


def chain_link(place: Placement, half_length: float, height: float) -> None:
    builder = place.builder
    finish = finishes.metal(builder)
    height *= builder.choice((1.2, 1.2, 2))
    _posts(place, half_length, height, 0.035, finish)
    thickness = builder.log_uniform(0.005, 0.08)  # pulses that graze a wire come back at mixed ranges
    place.add(
        ShapeType.MESH, (0, 0, height / 2), (half_length, thickness, height / 2), finish, builder.uniform(0.1, 0.5)
    )


def palings(place: Placement, half_length: float, height: float) -> None:
    """A rough fence of leaning stakes of uneven height."""
    builder, rng = place.builder, place.builder.rng
    feet = np.outer(np.arange(-half_length, half_length, max(builder.uniform(0.1, 0.25), half_length / 60)), (1, 0, 0))
    tops = feet + rng.normal((0, 0, height), builder.uniform(0.01, 0.07), feet.shape)
    finish = finishes.timber(builder)
    place.cylinders(feet, tops, builder.uniform(0.025, 0.05), finish)
    place.box((0, 0.05, 0.7 * height), half_length, 0.02, 0.08, finish)


def boards(place: Placement, half_length: float, height: float) -> None:
    finish = finishes.timber(place.builder)
    _posts(place, half_length, height + 0.1, 0.06, finish)
    shape = place.builder.choice((ShapeType.BOX, ShapeType.FENCE))
    place.add(shape, (0, 0, height / 2), (half_length, 0.02, height / 2), finish, 0.08)


def wall(place: Placement, half_length: float, height: float) -> None:
    """A wall with piers; if it is low, it may carry a railing."""
    builder = place.builder
    finish = finishes.wall(builder)
    height *= builder.choice((0.4, 1, 1.5))
    place.box((0, 0, 0), half_length, builder.uniform(0.1, 0.25), height, finish)
    if builder.chance(0.5):
        for x in np.linspace(-half_length, half_length, int(half_length / 1.5) + 2):
            place.box((x, 0, 0), 0.22, 0.28, max(height + 0.2, 1.3), finish)
    if height < 1 and builder.chance(0.6):
        railing(place.moved(0, 0, z=height), half_length, 1.1)


def boundary(place: Placement, half_length: float) -> None:
    """Any fence, wall or hedge; some fences have a hedge behind them."""
    builder = place.builder
    kind = builder.choice(
        (railing, chain_link, palings, boards, wall, wall, plants.clipped_hedge, plants.clipped_hedge, plants.hedge)
    )
    kind(place, half_length, builder.uniform(0.8, 2))
    if builder.chance(0.15):
        plants.hedge(place.moved(0, 0.9), half_length, builder.uniform(1.2, 3))
