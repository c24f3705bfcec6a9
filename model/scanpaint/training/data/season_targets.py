"""Hand-designed seasonal colours: they turn a late-summer image into the training target for another month."""

from typing import NamedTuple

import numpy as np
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.months import LATE_SUMMER
from scanpaint.runtime.cuda_graphs import constant


class SeasonTint(NamedTuple):
    """One month's tints: gamma-encoded colours of brightness near 1. The single numbers are blend factors, 0 to 1."""

    leaf: tuple[float, float, float]
    leaf_strength: float
    grass: tuple[float, float, float]
    grass_strength: float
    light: tuple[float, float, float]
    turning: float = 0.0  # how much redder than the lit leaves the shaded ones are
    bare: float = 0.0  # leaves replaced by twigs and what is behind them
    frost: float = 0.0  # on grass, pavements and roofs
    pallor: float = 0.0  # overcast sky and desaturation


_WINTER_LEAF, _WINTER_GRASS, _WINTER_LIGHT = (1.12, 1.0, 0.9), (1.08, 1.04, 0.84), (0.97, 1.0, 1.03)
BY_MONTH = {
    1.0: SeasonTint(_WINTER_LEAF, 1.0, _WINTER_GRASS, 0.9, _WINTER_LIGHT, bare=1.0, frost=0.6, pallor=1.0),
    2.0: SeasonTint(_WINTER_LEAF, 1.0, _WINTER_GRASS, 0.9, _WINTER_LIGHT, bare=1.0, frost=0.4, pallor=0.85),
    3.0: SeasonTint((1.18, 1.14, 0.8), 0.95, (1.04, 1.12, 0.72), 0.85, (0.99, 1.0, 1.02), bare=0.7, pallor=0.45),
    4.0: SeasonTint((1.25, 1.52, 0.68), 0.9, (0.94, 1.26, 0.6), 0.85, (1.01, 1.02, 1.02), bare=0.1, pallor=0.15),
    5.0: SeasonTint((1.02, 1.36, 0.62), 0.85, (0.9, 1.22, 0.6), 0.8, (1.02, 1.02, 1.01)),
    7.0: SeasonTint((0.88, 1.14, 0.68), 0.6, (0.97, 1.16, 0.64), 0.7, (1.03, 1.02, 0.99)),
    8.0: SeasonTint((0.93, 1.15, 0.68), 0.6, (1.08, 1.13, 0.68), 0.6, (1.03, 1.01, 0.98)),
    LATE_SUMMER: SeasonTint((0.98, 1.14, 0.7), 0.1, (1.02, 1.13, 0.7), 0.1, (1.0, 1.0, 1.0)),
    10.0: SeasonTint((1.66, 1.32, 0.48), 0.75, (1.1, 1.09, 0.66), 0.65, (1.03, 0.99, 0.94), turning=1.0, pallor=0.1),
    11.0: SeasonTint((1.42, 1.03, 0.64), 0.95, (1.12, 1.03, 0.74), 0.8, (0.97, 0.96, 0.97), 0.5, bare=0.6, pallor=0.55),
    12.0: SeasonTint(_WINTER_LEAF, 1.0, _WINTER_GRASS, 0.9, (0.94, 0.97, 1.0), bare=1.0, frost=0.3, pallor=0.9),
}
_WINTER_SKY, _SNOW, _BARK, _THICKET = (0.8, 0.83, 0.87), (0.88, 0.9, 0.94), (0.25, 0.22, 0.2), (0.2, 0.18, 0.16)
_TURNED, _NEEDLES = (0.02, -0.02, -0.005), (0.86, 1.1, 0.8)


# For each field of SeasonTint, 13 rows of one or three values: December, January and so on up to December.
_TABLES = [
    tuple(zip(*(np.interp(range(13), list(BY_MONTH), column, period=12).tolist() for column in columns), strict=True))
    for columns in (np.atleast_2d(np.transpose(field)) for field in zip(*BY_MONTH.values(), strict=True))
]


def _interpolate(table: tuple[tuple[float, ...], ...], months: Tensor) -> Tensor:
    """A table's values in fractional months, as (N, 1 or 3, 1, 1)."""
    rows = constant(table, months)
    before = (months % 12).long().clamp(max=11)
    return rows[before].lerp(rows[before + 1], (months % 12 - before)[:, None])[..., None, None]


def in_season(image: Tensor, shares: Tensor, against_sky: Tensor, twigs: Tensor, months: Tensor) -> Tensor:
    """(N, 3, H, W) images recoloured for their `months`. `shares` is each material's fraction of each pixel.

    `against_sky` is 1 where a bare crown would show sky and 0 where it would show more wood; `twigs` is a pattern.
    """
    fields = [_interpolate(table, months) for table in _TABLES]
    leaf, leaf_strength, grass, grass_strength, light, turning, bare, frost, pallor = fields
    grey = image.mean(1, keepdim=True)

    def colour(values: tuple[float, float, float]) -> Tensor:
        return constant(values, image)[:, None, None]

    crown = image.lerp(grey * leaf, leaf_strength) + turning * colour(_TURNED)
    behind = (colour(_THICKET) + 0.7 * grey).lerp(colour(_WINTER_SKY) * (0.88 + 0.3 * grey), against_sky)
    crown = crown.lerp(behind.lerp(colour(_BARK) * (0.4 + 0.5 * against_sky), 0.7 * twigs), bare)
    lawn = image.lerp(grey * grass, grass_strength).lerp(colour(_SNOW) * (0.7 + 0.6 * grey), frost)
    changes = {
        Material.FOLIAGE: crown - image,
        Material.EVERGREEN: 0.6 * (grey * colour(_NEEDLES) - image),
        Material.GRASS: lawn - image,
        Material.SKY: 0.85 * pallor * (colour(_WINTER_SKY) - image),
        Material.PAVEMENT: 0.3 * frost * (colour(_SNOW) - image),
        Material.ROOF: 0.6 * frost * (colour(_SNOW) - image),
    }
    image = image + sum(shares[:, material, None] * change for material, change in changes.items())
    return image.lerp(0.8 * image.mean(1, keepdim=True) + 0.13, 0.3 * pallor) * light
