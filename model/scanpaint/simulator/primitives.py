"""The ray tracer's data types: materials, primitives, the road's layout and hits."""

from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator.vectors import Vector


class ShapeType(IntEnum):
    BOX = 0
    GABLE = 1  # a roof whose ridge runs along x
    CYLINDER = 2  # from centre - size to centre + size, of radius `detail`
    ELLIPSOID = 3
    FOLIAGE = 4  # an ellipsoid of leaves, of relative density `detail`
    HEDGE = 5  # a rounded box of leaves
    FENCE = 6  # a panel with an upright every `detail` metres
    VEHICLE = 7  # `detail` runs from a saloon (0) over a hatchback (0.5) to a van (1)
    RAMP = 8  # a slab that rises along y, `detail` metres thick
    ARCH = 9  # a box with a vault along y, which leaves `detail` metres above and beside it
    PATCH = 10  # a slab with a rounded outline that wanders by the fraction `detail`
    MESH = 11  # a panel or a volume of clutter that stops the fraction `detail` of the rays


class Facade(IntEnum):
    """The pattern on a wall. Its windows repeat every `detail` metres."""

    BLANK = 0
    HOUSE = 1
    SHOP = 2
    OFFICE = 3
    GARAGE = 4


class Texture(IntEnum):
    """The fine structure of a surface."""

    PLAIN = 0
    ASPHALT = 1
    SLABS = 2
    COBBLES = 3
    GRAVEL = 4
    TURF = 5
    FURROWS = 6
    PLASTER = 7
    BRICKS = 8
    RIBS = 9
    LEAVES = 10


class Finish(NamedTuple):
    """What a primitive, or a part of the ground, is made of."""

    material: Material
    albedo: Vector  # linear RGB
    reflectance: float  # to the laser
    texture: Texture = Texture.PLAIN
    roughness: float = 0.0  # metres: the height of the texture's relief, or of the grass
    style: float = 0.0  # 0..1: seeds the texture's scale and a facade's windows; 0 is the standard window


PRIMITIVE_DTYPE = np.dtype(
    [
        *((name, "i8") for name in ("shape", "material", "facade", "texture")),
        *((name, "f8") for name in ("x", "y", "z", "half_x", "half_y", "half_z", "cos", "sin")),
        *((name, "f8") for name in ("red", "green", "blue", "reflectance", "roughness", "style", "detail")),
        *((name, "f8") for name in ("presence", "mover")),  # see Placement
    ]
)

Primitive = Any  # one element of an array of that type; numba reads its fields as attributes


class RoadLayout(NamedTuple):
    """The ground plan. The road's centre line is y = curve * x², and lengths are metres."""

    half_width: float
    curve: float
    verge: float  # width of the grass strip beside the kerb
    walk: float  # width of the pavement
    kerb: float  # height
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
    road: Finish = Finish(Material.ROAD, (1.0, 1.0, 1.04), 1.0)  # relative to `asphalt` and its reflectance
    paving: Finish = Finish(Material.PAVEMENT, (0.29, 0.275, 0.255), 1.3)  # reflectance relative to the asphalt's
    lawn: Finish = Finish(Material.GRASS, (0.105, 0.15, 0.042), 1.0)  # relative to `grass_reflectance`
    centre_paint: Vector = (0.78, 0.78, 0.75)  # albedo of the centre line


class SurfaceMaterial(NamedTuple):
    """The material of one point on a surface."""

    material: int
    albedo: Vector  # linear RGB
    reflectance: float  # to the laser
    recess: float  # metres behind the traced surface, as for a window pane


RayHit = tuple[float, Vector]  # of one primitive: the distance, negative for a miss, and the normal


class Hit(NamedTuple):
    """A ray's nearest hit in a street."""

    distance: float
    primitive: int  # an index into the street's primitives, GROUND or MISS
    normal: Vector


GROUND = -1
MISS = -2
