"""What a surface is made of."""

from enum import IntEnum

import numpy as np


class Material(IntEnum):
    """The material classes, with the codes of the exported dimension `material`."""

    UNKNOWN = 0
    SKY = 0  # in an image
    ROAD = 1
    PAVEMENT = 2
    GRASS = 3
    WALL = 4
    FOLIAGE = 5
    WOOD = 6
    VEHICLE = 7
    FURNITURE = 8
    MARKING = 9
    GLASS = 10
    ROOF = 11
    TYRE = 12
    SIGN = 13
    EVERGREEN = 14
    PERSON = 15
    SOIL = 16
    WATER = 17


GROUND = Material.ROAD, Material.PAVEMENT, Material.GRASS, Material.MARKING, Material.SOIL, Material.WATER
IS_GROUND = np.isin(np.arange(256), GROUND)
"""By material code."""
CROWNS = Material.FOLIAGE, Material.EVERGREEN
PLANTS = *CROWNS, Material.WOOD
