"""The records that describe a street to the ray tracer."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from scanpaint.simulator.vectors import Vector


class Material(IntEnum):
    """What a surface is made of. The generator's side head predicts these, in this order."""

    SKY = 0
    ROAD = 1
    PAVEMENT = 2
    GRASS = 3
    WALL = 4
    LEAF = 5
    WOOD = 6
    CAR = 7
    METAL = 8
    MARKING = 9
    GLASS = 10
    ROOF = 11
    TYRE = 12
    SIGN = 13
    EVERGREEN = 14
    PERSON = 15


class Shape(IntEnum):
    BOX = 0
    GABLE = 1  # a roof whose ridge runs along x
    ROD = 2  # a cylinder from centre - size to centre + size, of radius `detail`
    BALL = 3
    CLUMP = 4  # an ellipsoid of leaves
    HEDGE = 5  # a rounded box of leaves
    FENCE = 6  # a panel with an upright every `detail` metres
    VEHICLE = 7  # `detail` runs from a saloon (0) over a hatchback (0.5) to a van (1)


class Facade(IntEnum):
    """The pattern on a wall. Its windows repeat every `detail` metres."""

    BLANK = 0
    HOUSE = 1
    SHOP = 2
    OFFICE = 3
    GARAGE = 4


THING = np.dtype(
    [
        ("shape", "i8"),
        ("material", "i8"),
        ("facade", "i8"),
        *((name, "f8") for name in ("x", "y", "z", "half_x", "half_y", "half_z", "cos", "sin")),
        *((name, "f8") for name in ("red", "green", "blue", "reflectance", "detail")),
    ]
)

# One element of a structured array; numba reads its fields as attributes.
Record = Any


class Layout(NamedTuple):
    """The ground plan. The road's centre line is y = curve * x²."""

    half_width: float
    curve: float
    verge: float
    walk: float
    kerb: float
    side_street: float  # x of a crossing road
    zebra: float  # x of a zebra crossing
    lanes: float  # marked lanes; 0 for a road with no paint at all
    dash_period: float
    edge_line: float  # distance of the edge lines from the kerb; negative for none
    paved_share: float  # of the plots behind the pavement
    asphalt: float  # albedo
    asphalt_reflectance: float
    paint_reflectance: float
    grass_reflectance: float


class Skin(NamedTuple):
    """A surface at one point."""

    material: int
    albedo: Vector  # linear RGB
    reflectance: float  # to the laser
    recess: float  # metres behind the traced surface, as for a window pane


class Hit(NamedTuple):
    distance: float
    thing: int  # an index, GROUND or NOTHING
    normal: Vector


GROUND = -1
NOTHING = -2
