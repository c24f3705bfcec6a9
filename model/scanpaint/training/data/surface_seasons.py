"""Hand-designed colours of each surface through the year: the training targets of the season network.

Colours are sRGB with channels first. A tint is a colour of brightness near 1. Each table goes by month, and is
interpolated round the year.
"""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.generator.networks.seasons import SNOWLESS, Conditions, tree_month
from scanpaint.runtime.cuda_graphs import constant

Table = Mapping[float, tuple[float, ...]]

# The tints of leaves, at the two ends of the trees' shades: from lime to deep green, and from gold to rust.
_LIGHT_LEAVES: Table = {
    1.0: (1.45, 1.1, 0.72),
    3.0: (1.45, 1.5, 0.72),
    4.2: (1.4, 1.66, 0.66),
    5.2: (1.16, 1.44, 0.58),
    7.0: (1.02, 1.27, 0.62),
    9.0: (1.08, 1.24, 0.62),
    9.5: (1.3, 1.36, 0.58),
    10.2: (2.0, 1.62, 0.5),
    10.9: (1.95, 1.38, 0.52),
    11.7: (1.5, 1.1, 0.66),
}
_DARK_LEAVES: Table = {
    1.0: (1.35, 0.95, 0.7),
    3.0: (1.25, 1.2, 0.75),
    4.2: (1.08, 1.38, 0.66),
    5.2: (0.86, 1.24, 0.62),
    7.0: (0.74, 1.06, 0.68),
    9.0: (0.8, 1.06, 0.7),
    9.6: (1.0, 1.08, 0.62),
    10.3: (1.7, 0.98, 0.48),
    10.9: (1.62, 0.8, 0.5),
    11.7: (1.3, 0.86, 0.62),
}
_LAWN: Table = {
    1.0: (1.1, 1.06, 0.74),
    2.5: (1.12, 1.08, 0.72),
    4.0: (0.96, 1.28, 0.58),
    5.0: (0.9, 1.26, 0.56),
    7.0: (0.95, 1.2, 0.6),
    8.0: (1.03, 1.17, 0.64),
    9.0: (1.02, 1.15, 0.66),
    10.0: (1.07, 1.12, 0.64),
    11.0: (1.1, 1.06, 0.68),
}
_STRENGTH: Table = {3.0: (1.0,), 5.0: (0.85,), 7.2: (0.8,), 8.8: (0.2,), 9.1: (0.2,), 10.2: (0.9,), 11.0: (1.0,)}
"""How far a tint replaces a plant's own hue. It is least in late summer, which the colours are generated for."""
_SUMMER: Table = {4.2: (0.0,), 5.8: (1.0,), 9.0: (1.0,), 10.2: (0.0,)}
"""How far a plant keeps a colour that was told, or that was measured and is green."""
_SNOW_DEPTH: Table = {1.0: (1.0,), 2.0: (0.8,), SNOWLESS[0]: (0.0,), SNOWLESS[1]: (0.0,), 12.0: (0.55,)}
_OVERCAST: Table = {1.0: (0.85,), 2.0: (0.75,), 4.0: (0.1,), 5.0: (0.0,), 9.2: (0.0,), 10.0: (0.1,), 12.0: (0.8,)}

_GREY_TWIGS, _BROWN_TWIGS = (0.33, 0.295, 0.26), (0.31, 0.24, 0.195)
_NEEDLES, _LUSH, _WINTER_NEEDLES = (0.8, 1.1, 0.74), (0.8, 0.88, 0.78), (0.94, 0.92, 0.94)
_SNOW, _WINTER_SKY = (0.87, 0.89, 0.93), (0.8, 0.83, 0.87)
_SNOW_HELD = {
    Material.GRASS: 1.0,
    Material.SOIL: 0.95,
    Material.ROOF: 1.0,
    Material.PAVEMENT: 0.8,
    Material.ROAD: 0.9,
    Material.MARKING: 0.6,
}
_WET = 0.14
"""How much darker a road is in midwinter, where it is clear of snow."""
_BRIGHTEST_LEAF = 0.36
"""The brightness past which a measured crown is taken to be bleached by the sky behind it."""
_STEPS = 10  # a month, at which tables are sampled


def surfaces_in_season(colours: Tensor, shares: Tensor, months: Tensor, conditions: Conditions) -> Tensor:
    """(3, M, N) late-summer colours in (M, 1) months, given (18, M, N) shares of each material."""
    given: Any = conditions
    grey = colours.mean(0)
    depth = _at(_SNOW_DEPTH, months)
    wet = colours * (1 - _WET * depth * (1 - given.told) * given.exposure.mul(10).clamp(max=1))
    bare = dict.fromkeys(_SNOW_HELD, colours) | {Material.GRASS: _lawn(colours, months, given), Material.ROAD: wet}
    snow = _colour(_SNOW, grey) * (0.84 + 0.3 * grey).clamp(max=1.04)
    lying = depth * given.exposure * (1 + 0.55 * given.patches) * (1 - 0.9 * given.told)
    changed = {name: bare[name].lerp(snow, 0.92 * _ramp(lying * held, 0.08, 0.95)) for name, held in _SNOW_HELD.items()}
    changed[Material.FOLIAGE] = _crown(_leaves(colours, months, given), grey, given)
    changed[Material.EVERGREEN] = _crown(_needles(colours, months, given), grey, given)
    changed[Material.SKY] = colours.lerp(_colour(_WINTER_SKY, grey) * (0.8 + 0.27 * grey), _at(_OVERCAST, months))
    return colours + sum(shares[material] * (colour - colours) for material, colour in changed.items())


def _leaves(colours: Tensor, months: Tensor, given: Any) -> Tensor:
    own = tree_month(months, given.timing + 0.4 * given.patches)
    tint = _at(_LIGHT_LEAVES, own).lerp(_at(_DARK_LEAVES, own), (given.shade + 1) / 2)
    grey = colours.mean(0)
    grey = grey - (0.4 + 0.4 * given.measured) * (grey - _BRIGHTEST_LEAF).relu()
    strength = _at(_STRENGTH, own)
    tinted = (colours * (1 - 0.06 * given.shade)).lerp(grey * tint, strength + (1 - strength) * given.measured)
    return tinted.lerp(colours, _kept(colours, own, given))


def _needles(colours: Tensor, months: Tensor, given: Any) -> Tensor:
    grey = colours.mean(0)
    tinted = colours.lerp(grey * _colour(_NEEDLES, grey), 0.3 + 0.5 * _at(_STRENGTH, months)) * (1 - 0.08 * given.shade)
    tinted = tinted.lerp(colours, torch.maximum(given.measured, given.told))
    return tinted.lerp(tinted * _colour(_WINTER_NEEDLES, grey), _at(_OVERCAST, months))


def _crown(leaves: Tensor, grey: Tensor, given: Any) -> Tensor:
    """Leaves as lush as they were painted, or the twigs that are left of them."""
    bark = _colour(_GREY_TWIGS, grey).lerp(_colour(_BROWN_TWIGS, grey), (given.shade + 1) / 2)
    lush = leaves.lerp(leaves * _colour(_LUSH, grey), given.lushness * (1 - given.told))
    return lush.lerp(bark * (0.55 + 1.8 * grey.clamp(max=0.45)), given.fallen)


def _lawn(colours: Tensor, months: Tensor, given: Any) -> Tensor:
    red, green, blue = colours
    grey = colours.mean(0)
    tinted = colours.lerp(grey * _at(_LAWN, months), 0.9 * torch.maximum(_at(_STRENGTH, months), given.measured))
    # What was measured as grey, blue or red is no grass in any season, whatever its label.
    is_grass = _ramp((green - blue - 2 * (red - 1.15 * green).relu()) / (grey + 0.1), 0.02, 0.16)
    kept = torch.maximum(_kept(colours, months, given), given.measured * (1 - is_grass))
    return tinted.lerp(colours, torch.maximum(kept, 0.6 * given.told))


def _kept(colours: Tensor, months: Tensor, given: Any) -> Tensor:
    """How far a plant's colour is right as it is."""
    red, green, blue = colours
    is_green = _ramp((green - torch.maximum(red, blue)) / (colours.mean(0) + 0.1), -0.04, 0.08)
    return _at(_SUMMER, months) * torch.maximum(given.told, given.measured * is_green)


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)


def _colour(values: tuple[float, float, float], like: Tensor) -> Tensor:
    return constant(values, like)[:, None, None]


def _at(table: Table, months: Tensor) -> Tensor:
    """A table's values in these months, with channels first."""
    rows = constant(_sampled(tuple(table.items())), months)
    place = months % 12 * _STEPS
    before = place.long()
    return rows[:, before].lerp(rows[:, before + 1], place - before)


@cache
def _sampled(entries: tuple[tuple[float, tuple[float, ...]], ...]) -> tuple[tuple[float, ...], ...]:
    months, values = zip(*entries, strict=True)
    steps = np.arange(12 * _STEPS + 2) / _STEPS
    return tuple(tuple(np.interp(steps, months, channel, period=12).tolist()) for channel in np.transpose(values))
