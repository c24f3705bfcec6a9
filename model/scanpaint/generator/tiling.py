"""Large images, generated in overlapping tiles that are feathered together."""

from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
from PIL import Image

from scanpaint.camera.camera import Camera
from scanpaint.generator.resolution import trained_lens

STEP = 640
"""Pixels from one tile to the next."""
_CONTEXT, _FEATHER = 96, 64
"""Pixels along a tile's inner edges that are thrown away, and over which it then fades in."""


def in_tiles(camera: Camera, generate: Callable[[Camera], np.ndarray]) -> np.ndarray:
    """The camera's image, from those that `generate` gives for cameras that each see a part of it."""
    lens = trained_lens(camera.lens)
    image = np.zeros((lens.height, lens.width, 3), np.uint8)
    for top, left in product(range(0, lens.height, STEP), range(0, lens.width, STEP)):
        bottom, right = min(top + STEP + _FEATHER, lens.height), min(left + STEP + _FEATHER, lens.width)
        y, x = max(top - _CONTEXT, 0), max(left - _CONTEXT, 0)
        size = {"height": min(bottom + _CONTEXT, lens.height) - y, "width": min(right + _CONTEXT, lens.width) - x}
        part = replace(lens, cx=lens.cx - x, cy=lens.cy - y, **size)  # type: ignore[arg-type]
        tile = generate(replace(camera, lens=part))[top - y : bottom - y, left - x : right - x]
        alpha = np.outer(_fade_in(top, bottom), _fade_in(left, right))[..., None]
        image[top:bottom, left:right] = (image[top:bottom, left:right] * (1 - alpha) + tile * alpha).round()
    size_wanted = camera.lens.width, camera.lens.height
    return np.asarray(Image.fromarray(image).resize(size_wanted, Image.Resampling.LANCZOS))


def _fade_in(start: int, stop: int) -> np.ndarray:
    ramp = np.arange(1, stop - start + 1, dtype=np.float32) / _FEATHER
    return ramp.clip(max=1) if start else np.ones_like(ramp)
