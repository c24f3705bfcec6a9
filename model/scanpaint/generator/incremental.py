"""Incremental rendering: one view, generated over and over as the edits and the month change."""

from collections.abc import Sequence

import numpy as np

from scanpaint.edits import Edit
from scanpaint.edits.apply import Replay
from scanpaint.edits.effect import Channels
from scanpaint.generator.generator import Generator, Month, northern_month, season_of
from scanpaint.generator.inputs.channels import STRIDE
from scanpaint.generator.views import Crop, Decoder
from scanpaint.progress import Progress
from scanpaint.raster.raster import Raster

_MIDSUMMER, _MIDWINTER, _LEAF_FALL = 7, 1, 11
_REPAINTED, _CONTEXT = 8, 32
"""Pixels around a change that a draft repaints, and that the network gets to see for it."""
_PATCH_SIDES = 4 * STRIDE, 8 * STRIDE
"""The sides of a draft's square. They are few because each new size makes torch compile its convolutions anew."""


class IncrementalRenderer:
    """A renderer of one raster that reruns only the steps whose input has changed."""

    def __init__(self, generator: Generator, raster: Raster) -> None:
        self.generator = generator
        self.raster = raster
        prepared = generator.prepared(raster)
        self._view = generator.view_of(generator.inputs_of(prepared))
        self._shape = self._view.inputs.geometry.shape[1:]
        on_screen = prepared.filled.samples
        self._on_screen = self._view.channels if on_screen is self._view.inputs.samples else Replay(on_screen)
        self._encoded: tuple[Channels, tuple[Edit, ...], Decoder] | None = None
        self._shown: tuple[Channels, float | None, np.ndarray] | None = None

    def channels(self, edits: Sequence[Edit]) -> Channels:
        """The edited channels of the filled raster's samples."""
        return self._on_screen(edits)

    def render(self, month: Month, edits: Sequence[Edit], draft: bool = False) -> np.ndarray:
        """The image that `Generator.render` gives. A draft regenerates only a patch, around what has changed."""
        channels = self._view.channels(edits)
        season = season_of(self._view.inputs.scene, month)
        image = None
        if draft and self._shown and self._shown[1] == season:
            image = self._patched(edits, *self._shown)
        if image is None:
            unseen = tuple(edits) if self._view.SHOWS_HIDDEN_POINTS else ()
            if self._encoded is None or self._encoded[0] is not channels or self._encoded[1] != unseen:
                self._encoded = channels, unseen, self._view.encode(edits)
            image = self._encoded[2](season)
        self._shown = channels, season, image
        return self._view.inputs.postprocess(image)

    def prepare_for_any_month(self, edits: Sequence[Edit], progress: Progress) -> None:
        """Generates all the layers that some month needs, so that the next month only has to blend them."""
        for month in _MIDSUMMER, _MIDWINTER, _LEAF_FALL:
            progress("Generating layers", 0)
            self.render(northern_month(self.raster.scene, month), edits)  # half a year's shift undoes itself

    def _patched(
        self, edits: Sequence[Edit], before: Channels, season: float | None, image: np.ndarray
    ) -> np.ndarray | None:
        """The image, regenerated where a channel has changed; None if the change is too wide for a patch."""
        changed = np.zeros(self._shape, bool)
        for new, old in zip(self._view.channels(edits), before, strict=True):
            if new is not old:
                changed |= np.abs(new - old).reshape(self._shape) > 1 / 255
        if not changed.any():
            return image
        if (patch := _square_around(changed)) is None:
            return None
        repainted = _bounding_box(changed[patch], _REPAINTED)
        image = image.copy()
        image[patch][repainted] = self._view.encode(edits, patch)(season)[repainted]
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
