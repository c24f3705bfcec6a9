"""How a late-summer picture looks in another month: the lesson for months that have no real photos."""

from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from scanpaint.recording import constant
from scanpaint.simulator.things import Material

LATE_SUMMER = 9.0


class Look(NamedTuple):
    """Colours are display values. A tint is a colour of brightness near 1; its strength is how far it is imposed."""

    leaf: tuple[float, float, float]
    leaf_strength: float
    grass: tuple[float, float, float]
    grass_strength: float
    light: tuple[float, float, float]
    turning: float = 0.0
    """How much redder than the lit leaves the shaded ones are."""
    bare: float = 0.0
    frost: float = 0.0
    pallor: float = 0.0


_WINTER_LEAF, _WINTER_GRASS, _WINTER_LIGHT = (1.12, 1.0, 0.9), (1.08, 1.04, 0.84), (0.97, 1.0, 1.03)
LOOKS = {
    1.0: Look(_WINTER_LEAF, 1.0, _WINTER_GRASS, 0.9, _WINTER_LIGHT, bare=1.0, frost=0.6, pallor=1.0),
    2.0: Look(_WINTER_LEAF, 1.0, _WINTER_GRASS, 0.9, _WINTER_LIGHT, bare=1.0, frost=0.4, pallor=0.85),
    3.0: Look((1.18, 1.14, 0.8), 0.95, (1.04, 1.12, 0.72), 0.85, (0.99, 1.0, 1.02), bare=0.7, pallor=0.45),
    4.0: Look((1.25, 1.52, 0.68), 0.9, (0.94, 1.26, 0.6), 0.85, (1.01, 1.02, 1.02), bare=0.1, pallor=0.15),
    5.0: Look((1.02, 1.36, 0.62), 0.85, (0.9, 1.22, 0.6), 0.8, (1.02, 1.02, 1.01)),
    7.0: Look((0.88, 1.14, 0.68), 0.6, (0.97, 1.16, 0.64), 0.7, (1.03, 1.02, 0.99)),
    8.0: Look((0.93, 1.15, 0.68), 0.6, (1.08, 1.13, 0.68), 0.6, (1.03, 1.01, 0.98)),
    LATE_SUMMER: Look((0.98, 1.14, 0.7), 0.1, (1.02, 1.13, 0.7), 0.1, (1.0, 1.0, 1.0)),
    10.0: Look((1.66, 1.32, 0.48), 0.75, (1.1, 1.09, 0.66), 0.65, (1.03, 0.99, 0.94), turning=1.0, pallor=0.1),
    11.0: Look((1.42, 1.03, 0.64), 0.95, (1.12, 1.03, 0.74), 0.8, (0.97, 0.96, 0.97), 0.5, bare=0.6, pallor=0.55),
    12.0: Look(_WINTER_LEAF, 1.0, _WINTER_GRASS, 0.9, (0.94, 0.97, 1.0), bare=1.0, frost=0.3, pallor=0.9),
}
_WINTER_SKY, _SNOW, _BARK, _THICKET = (0.8, 0.83, 0.87), (0.88, 0.9, 0.94), (0.25, 0.22, 0.2), (0.2, 0.18, 0.16)
_TURNED, _NEEDLES = (0.02, -0.02, -0.005), (0.86, 1.1, 0.8)


def _by_month(values: tuple[Any, ...]) -> tuple[tuple[float, ...], ...]:
    columns = np.array(values).reshape(len(LOOKS), -1).T
    return tuple(zip(*(np.interp(range(13), list(LOOKS), own, period=12).tolist() for own in columns), strict=True))


_BY_MONTH = [_by_month(values) for values in zip(*LOOKS.values(), strict=True)]


def _looks(months: Tensor) -> list[Tensor]:
    """Each field of Look, as (N, 1 or 3, 1, 1)."""
    return [_in_months(months, field)[..., None, None] for field in _BY_MONTH]


def _in_months(months: Tensor, table: tuple[tuple[float, ...], ...]) -> Tensor:
    """Between the rows of a table, which are those of December, January and so on up to December."""
    rows, at = constant(table, months), months % 12
    before = at.long().clamp(max=11)
    return rows[before].lerp(rows[before + 1], (at - before)[:, None])


def in_season(picture: Tensor, shares: Tensor, against_sky: Tensor, twigs: Tensor, months: Tensor) -> Tensor:
    """(N, 3, H, W) pictures in their `months`, given each material's share of each pixel.

    `against_sky` is 1 where a bare crown would show sky and 0 where it would show more wood; `twigs` is a pattern.
    """
    leaf, leaf_strength, grass, grass_strength, light, turning, bare, frost, pallor = _looks(months)
    grey = picture.mean(1, keepdim=True)

    def colour(values: tuple[float, float, float]) -> Tensor:
        return constant(values, picture)[:, None, None]

    def share(material: Material) -> Tensor:
        return shares[:, material, None]

    crown = picture.lerp(grey * leaf, leaf_strength) + turning * colour(_TURNED)
    behind = (colour(_THICKET) + 0.7 * grey).lerp(colour(_WINTER_SKY) * (0.88 + 0.3 * grey), against_sky)
    crown = crown.lerp(behind.lerp(colour(_BARK) * (0.4 + 0.5 * against_sky), 0.7 * twigs), bare)
    lawn = picture.lerp(grey * grass, grass_strength).lerp(colour(_SNOW) * (0.7 + 0.6 * grey), frost)
    changes = {
        Material.LEAF: crown - picture,
        Material.EVERGREEN: 0.6 * (grey * colour(_NEEDLES) - picture),
        Material.GRASS: lawn - picture,
        Material.SKY: 0.85 * pallor * (colour(_WINTER_SKY) - picture),
        Material.PAVEMENT: 0.3 * frost * (colour(_SNOW) - picture),
        Material.ROOF: 0.6 * frost * (colour(_SNOW) - picture),
    }
    picture = picture + sum(share(material) * change for material, change in changes.items())
    return picture.lerp(0.8 * picture.mean(1, keepdim=True) + 0.13, 0.3 * pallor) * light
