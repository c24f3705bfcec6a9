"""The network knows things at one scale. A view far from it is generated at another size, and then resampled."""

import math
from dataclasses import replace

from scanpaint.camera import Lens
from scanpaint.raster import Raster
from scanpaint.raster.extract import raster_within_memory

_TOO_SHORT, _SHORT, _LONG, _TOO_LONG = 130, 270, 720, 900
"""Focal lengths, in pixels. Past the outer ones, a view is brought back to the inner."""
_MOST_ENLARGED = 400_000  # pixels


def at_known_scale(raster: Raster) -> Raster:
    """The same view."""
    lens = raster.camera.lens
    factor = min(min(max(lens.fx, _SHORT), _LONG) / lens.fx, max(1, math.sqrt(_MOST_ENLARGED / raster.words.numel())))
    if _TOO_SHORT <= lens.fx <= _TOO_LONG or factor == 1:
        return raster
    camera = replace(raster.camera, lens=_scaled(lens, factor))
    return raster_within_memory(raster.cloud.whole or raster.cloud, camera, raster.words.device)


def _scaled(lens: Lens, factor: float) -> Lens:
    """With its edges exactly where they were."""
    width, height = (max(1, round(side * factor)) for side in (lens.width, lens.height))
    x, y = width / lens.width, height / lens.height
    return replace(lens, width=width, height=height, fx=lens.fx * x, fy=lens.fy * y, cx=lens.cx * x, cy=lens.cy * y)
