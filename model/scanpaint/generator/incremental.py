"""Incremental rendering: one view, generated over and over as the edits and the month change."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from scanpaint.edits import Edit
from scanpaint.edits.apply import Replay
from scanpaint.edits.effect import Channels
from scanpaint.generator.generator import Crop, Generator, northern_month
from scanpaint.generator.inputs.channels import STRIDE
from scanpaint.raster.raster import Raster

_REPAINTED, _CONTEXT = 8, 32
"""Pixels around a change that a draft repaints, and that the network gets to see for it."""
_PATCH_SIDES = 4 * STRIDE, 8 * STRIDE
"""The sides of a draft's square. They are few because each new size makes torch compile its convolutions anew."""


class IncrementalRenderer:
    """A renderer of one raster that reruns only the steps whose input has changed."""

    def __init__(self, generator: Generator, raster: Raster) -> None:
        self.generator = generator
        self.raster = raster
        self._inputs = generator.inputs_of(raster)
        self._shape = self._inputs.geometry.shape[1:]
        self._replay = Replay(self._inputs.samples)
        on_screen = raster.filled.samples
        self._screen_replay = self._replay if on_screen is self._inputs.samples else Replay(on_screen)
        self._encoded: tuple[Channels, list[Tensor]] | None = None
        self._shown: tuple[Channels, float, np.ndarray] | None = None

    def reflectance(self, edits: Sequence[Edit]) -> np.ndarray:
        """The edited reflectance of each of the filled raster's samples."""
        return self._screen_replay(edits).reflectance

    def render(self, month: float | None, edits: Sequence[Edit], draft: bool = False) -> np.ndarray:
        """The image that `Generator.render` gives. A draft regenerates only a patch, around what has changed."""
        channels = self._replay(self._inputs.widen_thin_lines(edits))
        month = northern_month(self.raster.cloud, month)
        image = None
        if draft and self._shown and self._shown[1] == month:
            image = self._patched(channels, *self._shown)
        if image is None:
            if self._encoded is None or self._encoded[0] is not channels:
                self._encoded = channels, self.generator.encode(self._inputs, self._inputs.as_images(channels))
            height, width = self._shape
            image = self.generator.decode(self._encoded[1], month)[:height, :width]
        self._shown = channels, month, image
        return self._inputs.postprocess(image)

    def _patched(self, after: Channels, before: Channels, month: float, image: np.ndarray) -> np.ndarray | None:
        """The image, regenerated where a channel has changed; None if the change is too wide for a patch."""
        changed = np.abs(np.subtract(after, before)).max(axis=0).reshape(self._shape) > 1 / 255
        if not changed.any():
            return image
        if (patch := _square_around(changed)) is None:
            return None
        features = self.generator.encode(self._inputs, self._inputs.as_images(after), patch)
        repainted = _bounding_box(changed[patch], _REPAINTED)
        image = image.copy()
        image[patch][repainted] = self.generator.decode(features, month)[repainted]
        return image


def _bounding_box(mask: np.ndarray, margin: int) -> Crop:
    """The mask's bounding box, widened by the margin, within the image."""
    rows, columns = (
        slice(max(at[0] - margin, 0), min(at[-1] + 1 + margin, size))
        for at, size in zip((np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))), mask.shape, strict=True)
    )
    return rows, columns


def _square_around(changed: np.ndarray) -> Crop | None:
    """A patch on the network's grid, so that it gives what the whole image would. It may overhang the end."""
    needed = _bounding_box(changed, _CONTEXT)
    for side in _PATCH_SIDES:
        last_starts = (max(-(-size // STRIDE) * STRIDE - side, 0) for size in changed.shape)
        top, left = (min(span.start // STRIDE * STRIDE, last) for span, last in zip(needed, last_starts, strict=True))
        if needed[0].stop <= top + side and needed[1].stop <= left + side:
            return slice(top, top + side), slice(left, left + side)
    return None
