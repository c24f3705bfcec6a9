"""Colours for a live display of points: palettes, and generated colour that follows the edits."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from scanpaint.cloud.colours import PointColours
from scanpaint.cloud.samples import Samples
from scanpaint.colourize.perspective.back_projection import pixels_seeing
from scanpaint.colourize.points import colour_samples
from scanpaint.edits.effect import Channels
from scanpaint.generator.generator import Generator
from scanpaint.progress import Progress, silent
from scanpaint.raster import Raster
from scanpaint.runtime.kernels import kernel

LEVELS = 255
"""A palette's steps from 0 to 1. A byte's last code is for invalid pixels."""
_BATCH = 131_072
"""Points that are coloured between two chances to cancel."""


class Palette:
    """A look-up table from values between 0 and 1 to colours, quick enough for every frame."""

    def __init__(self, colours: ArrayLike, background: ArrayLike) -> None:
        self.rgb = np.vstack([colours, background]).astype(np.uint8)
        self._rgba = np.pad(self.rgb, ((0, 0), (0, 1)), constant_values=255).view(np.uint32).ravel()

    def colours(self, values: np.ndarray) -> np.ndarray:
        """(N, 3) uint8."""
        return self.rgb.take(_levels(values), axis=0)

    def image(self, values: np.ndarray, valid: np.ndarray) -> np.ndarray:
        """An H×W×4 uint8 image, as large as the mask `valid`."""
        codes = _levels(values.ravel())
        return _look_up(self._rgba, codes, valid.ravel()).view(np.uint8).reshape(*valid.shape, 4)


class LiveColours:
    """The export's own colours of some samples, from a model that colours points.

    After an edit only the samples that it changed are coloured again, and after a new month only the season is rerun.
    """

    def __init__(self, samples: Samples) -> None:
        self._samples = samples
        count = len(samples.reflectance)
        self._summer = np.empty((count, 3), np.uint8)
        self._colours = PointColours(np.empty_like(self._summer), np.empty(count, np.uint8))
        self._needs_summer, self._needs_month = np.ones((2, count), bool)
        self._channels = Channels.unedited(samples.reflectance)
        self._generator: Generator | None = None
        self._month: float | None = None

    def update(
        self, generator: Generator, channels: Channels, month: float | None, progress: Progress = silent
    ) -> PointColours:
        """The colours, which the next call overwrites. If `progress` cancels it, that call goes on from there."""
        self._needs_summer |= generator is not self._generator
        for now, before in zip(channels, self._channels, strict=True):
            if now is not before:
                self._needs_summer |= now != before
        self._needs_month |= self._needs_summer | (month != self._month)
        self._generator = generator
        self._channels = channels
        self._month = month
        for batch, samples, edited in self._batches(self._needs_summer, progress):
            self._summer[batch] = generator.summer_colours(samples, edited)
        for batch, samples, edited in self._batches(self._needs_month, progress):
            coloured = colour_samples(generator, samples, edited, month, self._summer[batch])
            self._colours.rgb[batch], self._colours.source[batch] = coloured
        return self._colours

    def _batches(self, is_stale: np.ndarray, progress: Progress) -> Iterator[tuple[np.ndarray, Samples, Channels]]:
        """The stale samples, with their indices and channels. Each batch is marked as done when the next is taken."""
        stale = np.flatnonzero(is_stale)
        for start in range(0, len(stale), _BATCH):
            progress("Colouring", start / len(stale))
            batch = stale[start : start + _BATCH]
            yield batch, self._samples.only(batch), Channels(*(channel[batch] for channel in self._channels))
            is_stale[batch] = False


class VisitedColours:
    """The colours that some points got from the views visited, for a model that colours only images.

    Each lasts until an edit changes its point.
    """

    def __init__(self, samples: Samples, greys: Palette) -> None:
        self._samples = samples
        self._greys = greys
        self._raster: Raster | None = None

    def restart(self, known: tuple[np.ndarray, Channels] | None) -> None:
        """Forget the views. `known` is a colour for every point, and the channels that it was generated from."""
        count = len(self._samples.reflectance)
        self._rgb = known[0] if known else np.empty((count, 3), np.uint8)
        self._generated_from = np.stack(known[1]) if known else np.full((len(Channels._fields), count), -1, "f4")

    def visit(self, raster: Raster, image: np.ndarray, channels: Channels) -> tuple[np.ndarray, np.ndarray]:
        """Take in a view's image. Returns every point's colour, and which are generated rather than grey."""
        if raster is not self._raster:
            self._pixels = pixels_seeing(raster, self._samples.position, self._samples.height)
            self._raster = raster
        rgb = np.array(image[..., :3]).reshape(-1, 3)
        return _recolour(rgb, self._pixels, channels, self._greys.rgb, self._rgb, self._generated_from)


@kernel
def _level(value: float) -> np.uint8:
    clipped = np.minimum(np.maximum(value, np.float32(0)), np.float32(1))
    return np.uint8(clipped * np.float32(LEVELS - 1) + np.float32(0.5))


@kernel
def _levels(values: np.ndarray) -> np.ndarray:
    codes = np.empty(len(values), np.uint8)
    for n in range(len(codes)):
        codes[n] = _level(values[n])
    return codes


@kernel
def _look_up(table: np.ndarray, codes: np.ndarray, valid: np.ndarray) -> np.ndarray:
    pixels = np.empty(len(codes), np.uint32)
    for n in range(len(codes)):
        pixels[n] = table[codes[n] if valid[n] >= 0.5 else LEVELS]
    return pixels


@kernel
def _recolour(
    image: np.ndarray,
    pixels: np.ndarray,
    channels: Channels,
    greys: np.ndarray,
    rgb: np.ndarray,
    generated_from: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    colours = np.empty_like(rgb)
    is_generated = np.ones(len(rgb), np.bool_)
    for point in range(len(rgb)):
        is_seen = 0 <= pixels[point] < len(image)
        for n in range(len(channels)):
            if is_seen:
                generated_from[n, point] = channels[n][point]
            is_generated[point] &= generated_from[n, point] == channels[n][point]
        grey = _level(channels.reflectance[point])
        for band in range(3):
            if is_seen:
                rgb[point, band] = image[pixels[point], band]
            colours[point, band] = rgb[point, band] if is_generated[point] else greys[grey, band]
    return colours, is_generated
