"""Values as colours, for the scan views."""

import numpy as np
import pyqtgraph
from PIL import ImageColor

from scanpaint.edits import Edit
from scanpaint.edits.apply import touched_by
from scanpaint.kernels import kernel
from scanpaint.raster.picking import Pickable
from scanpaint_app.theme import CANVAS

_NOTHING, _MASK = (*ImageColor.getrgb(CANVAS), 255), (255, 120, 40, 255)
_LEVELS = np.rint(28 + 227 * np.linspace(0, 1, 254) ** 0.85)  # no return is darker than the darkest return
GREYS = np.array([*([level] * 3 + [255] for level in _LEVELS), _MASK, _NOTHING], np.uint8)
_RAMP = np.array([*pyqtgraph.colormap.get("viridis").getLookupTable(nPts=255, alpha=True), _NOTHING], np.uint8)


def reflectance_image(surface: Pickable, reflectance: np.ndarray, mask: Edit | None) -> np.ndarray:
    """H×W×4 uint8."""
    codes = _grey_codes(reflectance)
    if mask:
        codes[touched_by(mask, surface.samples, reflectance)[0]] = 254
    return _look_up(GREYS, codes, surface.known)


def distance_image(distance: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Logarithmic: yellow at 3 m, violet at 120 m."""
    return _look_up(_RAMP, _ramp_codes(1 - np.log(distance / 3) / np.log(40)), known)


def greys(reflectance: np.ndarray) -> np.ndarray:
    """(N, 3) uint8."""
    return GREYS[:, :3].take(_grey_codes(reflectance), axis=0)


@kernel
def grey_code(reflectance: float) -> np.uint8:
    """A row of GREYS."""
    return np.uint8(reflectance * np.float32(253) + np.float32(0.5))


@kernel
def _grey_codes(reflectance: np.ndarray) -> np.ndarray:
    codes = np.empty(len(reflectance), np.uint8)
    for n in range(len(codes)):
        codes[n] = grey_code(reflectance[n])
    return codes


def ramp(shares: np.ndarray) -> np.ndarray:
    """(N, 3) uint8, for values from 0 to 1."""
    return _RAMP[_ramp_codes(shares), :3]


def _ramp_codes(shares: np.ndarray) -> np.ndarray:
    return (shares.clip(0, 1) * 254).astype(np.uint8)


def _look_up(table: np.ndarray, codes: np.ndarray, known: np.ndarray) -> np.ndarray:
    pixels = _colour_codes(table.view(np.uint32).ravel(), codes.ravel(), known.ravel())
    return pixels.view(np.uint8).reshape(*known.shape, 4)


@kernel
def _colour_codes(table: np.ndarray, codes: np.ndarray, known: np.ndarray) -> np.ndarray:
    pixels = np.empty(len(codes), np.uint32)
    for n in range(len(codes)):
        pixels[n] = table[codes[n] if known[n] >= 0.5 else 255]
    return pixels
