"""What a near-infrared scanner would get back from each pixel of a labelled photo.

It follows the material far more than the photo's brightness: a scanner sees neither sunlight nor shadow nor colour,
and a network that could read the photo from its input would learn nothing that holds on a real scan.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scanpaint.cloud.materials import Material
from scanpaint.training.photo_scans.depth import masked_blur
from scanpaint.training.photo_scans.labelled_images import fractal_noise


class _Response(NamedTuple):
    reflectance: tuple[float, float]
    """The range from which each photo draws one."""
    detail: float = 0.0
    """The exponent of the brightness relative to that of the same material nearby."""
    tone: float = 0.0
    """The exponent of the brightness itself, where that is more paint than light."""
    speckle: float = 0.08
    """The relative standard deviation from pulse to pulse."""
    returned: float = 1.0
    """The share of pulses that come back."""


_RESPONSES = {
    Material.ROAD: _Response((0.12, 0.27), detail=0.25),
    Material.PAVEMENT: _Response((0.24, 0.36), detail=0.3),
    Material.MARKING: _Response((0.5, 0.85), detail=0.3),
    Material.GRASS: _Response((0.33, 0.5), detail=0.15, speckle=0.15),
    Material.SOIL: _Response((0.28, 0.42), detail=0.25, speckle=0.12),
    Material.WALL: _Response((0.28, 0.48), detail=0.45, tone=0.25),
    Material.ROOF: _Response((0.22, 0.42), detail=0.3),
    Material.GLASS: _Response((0.04, 0.1), speckle=0.3, returned=0.3),
    Material.FOLIAGE: _Response((0.28, 0.48), detail=0.15, speckle=0.3),
    Material.WOOD: _Response((0.25, 0.42), detail=0.2, speckle=0.12),
    Material.VEHICLE: _Response((0.12, 0.3), detail=0.3, tone=1.0, speckle=0.25),
    Material.TYRE: _Response((0.04, 0.08), tone=0.8, returned=0.7),
    Material.FURNITURE: _Response((0.25, 0.45), detail=0.3, tone=0.4, speckle=0.15),
    Material.PERSON: _Response((0.2, 0.4), tone=0.3, speckle=0.15),
}
_MID_GREY = 0.45
_DETAIL_LIMIT = 0.5  # in log brightness; a greater contrast is mostly the edge of a shadow
_FAINT = 0.09  # the reflectance below which pulses begin to be lost, as on a black car


class Surface(NamedTuple):
    """H×W images."""

    reflectance: np.ndarray
    speckle: np.ndarray
    returned: np.ndarray


def surface_of(photo: np.ndarray, materials: np.ndarray, rng: np.random.Generator) -> Surface:
    light = np.log((photo[..., 0] + 10.0) / 265 / _MID_GREY)  # red is the nearest to infrared
    light = ndimage.gaussian_filter(light, 0.6)
    surface = Surface(*np.zeros((3, *materials.shape)))
    for material, response in _RESPONSES.items():
        if (mask := materials == material).any():
            nearby = masked_blur(light, mask, 4)[mask]
            detail = (light[mask] - nearby).clip(-_DETAIL_LIMIT, _DETAIL_LIMIT)
            level = rng.uniform(*response.reflectance)
            surface.reflectance[mask] = level * np.exp(response.detail * detail + response.tone * nearby)
            surface.speckle[mask] = response.speckle
            surface.returned[mask] = response.returned
    surface.reflectance[:] *= np.exp(0.08 * fractal_noise(rng, materials.shape, (6, 6), 4))
    surface.returned[:] *= (surface.reflectance / _FAINT).clip(0.25, 1)
    return surface
