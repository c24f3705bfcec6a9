"""One view, generated over and over while the analyst paints."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from scanpaint.edits import Edit
from scanpaint.edits.replay import Replay
from scanpaint.generator.generator import Generator, Window, season_in
from scanpaint.generator.network import STRIDE
from scanpaint.raster import Raster

_REPAINTED, _CONTEXT = 8, 32
"""Pixels around a change that a draft repaints, and that the network gets to see for it."""
_WINDOWS = 4 * STRIDE, 8 * STRIDE
"""The sides of a draft's square. They are few because each new size makes torch compile its convolutions anew."""


class LiveView:
    """Without `draft`, pictures equal those of `Generator.render`; only the steps whose input changed are rerun."""

    def __init__(self, generator: Generator, raster: Raster) -> None:
        self.generator, self.raster, self._subject = generator, raster, generator.subject_of(raster)
        self._shape, self._replay = self._subject.geometry.shape[1:], Replay(self._subject.samples)
        on_screen = raster.surface.samples
        self._screen_replay = self._replay if on_screen is self._subject.samples else Replay(on_screen)
        self._encoded: tuple[np.ndarray, list[Tensor]] | None = None
        self._shown: tuple[np.ndarray, float, np.ndarray] | None = None

    def reflectance(self, edits: Sequence[Edit]) -> np.ndarray:
        """One value for each of the surface's samples."""
        return self._screen_replay(edits)

    def picture(self, month: float, edits: Sequence[Edit], draft: bool = False) -> np.ndarray:
        """A draft regenerates only the part of the last picture where the reflectance has changed."""
        reflectance, season = self._replay(self._subject.resolved(edits)), season_in(self.raster.cloud, month)
        picture = None
        if draft and self._shown and self._shown[1] == season:
            picture = self._patched(reflectance, *self._shown)
        if picture is None:
            if self._encoded is None or self._encoded[0] is not reflectance:
                self._encoded = reflectance, self.generator.encode(self._subject, self._as_image(reflectance))
            height, width = self._shape
            picture = self.generator.decode(self._encoded[1], season)[:height, :width]
        self._shown = reflectance, season, picture
        return self._subject.framed(picture)

    def _patched(
        self, reflectance: np.ndarray, before: np.ndarray, season: float, picture: np.ndarray
    ) -> np.ndarray | None:
        """None if the change is too wide for that."""
        changed = (np.abs(reflectance - before) > 1 / 255).reshape(self._shape)
        if not changed.any():
            return picture
        if (window := _square_around(changed)) is None:
            return None
        features = self.generator.encode(self._subject, self._as_image(reflectance), window)
        repainted, picture = _around(changed[window], _REPAINTED), picture.copy()
        picture[window][repainted] = self.generator.decode(features, season)[repainted]
        return picture

    def _as_image(self, reflectance: np.ndarray) -> Tensor:
        return torch.from_numpy(reflectance).view(self._shape)


def _around(mask: np.ndarray, margin: int) -> Window:
    """The mask's bounding box, widened by the margin, within the image."""
    rows, columns = (
        slice(max(at[0] - margin, 0), min(at[-1] + 1 + margin, size))
        for at, size in zip((np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))), mask.shape, strict=True)
    )
    return rows, columns


def _square_around(changed: np.ndarray) -> Window | None:
    """It starts on the network's grid, so that it gives what the whole picture would. It may overhang the end."""
    needed = _around(changed, _CONTEXT)
    for side in _WINDOWS:
        last_starts = (max(-(-size // STRIDE) * STRIDE - side, 0) for size in changed.shape)
        top, left = (min(span.start // STRIDE * STRIDE, last) for span, last in zip(needed, last_starts, strict=True))
        if needed[0].stop <= top + side and needed[1].stop <= left + side:
            return slice(top, top + side), slice(left, left + side)
    return None
