"""The layout of a network's input: a view's geometry channels, two of reflectance, and a noise texture."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import ClassVar, Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

import scanpaint_assets
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.edits import Edit
from scanpaint.raster.filters import box_blur
from scanpaint.raster.hole_filling import validity
from scanpaint.raster.raster import Raster

GEOMETRY_CHANNELS = 11
"""The number of geometry channels. Every kind of view has as many, so that one architecture serves them all."""
WIDE_DENSITY = 3
"""The place among them, in every kind of view, of the channel that the validity mask comes from."""
NOISE = ("small_leaves", "large_leaves", "twigs")
"""Tiles of noise, which the network multiplies into its image where it wants texture that no scan resolves."""
NOISE_LEVELS = 40
"""The levels of the tiles' image that make one unit."""
CHANNELS = GEOMETRY_CHANNELS + 2 + len(NOISE)
STRIDE = 32
"""Pixels. The networks' total stride, to a multiple of which inputs are padded."""


class GeneratorInput(Protocol):
    """One view of a scene, as a network is shown it."""

    GEOMETRY: ClassVar[tuple[str, ...]]
    """The names of the geometry channels."""
    scene: Scene
    noise_origin: tuple[int, int]
    """The row and column of the tiled noise at its first pixel."""

    @classmethod
    def of(cls, raster: Raster) -> "GeneratorInput":
        """The input from which this camera's image is made."""

    @property
    def geometry(self) -> Tensor:
        """(GEOMETRY_CHANNELS, H, W): everything that no edit can change."""

    @property
    def samples(self) -> Samples:
        """Its pixels, row by row, as places in the scene."""

    @classmethod
    def channel_names(cls, *others: str) -> tuple[str, ...]:
        """The names of a network's channels, in the order of `network_input`, with edited ones besides reflectance."""
        return (cls.GEOMETRY[0], "reflectance", *cls.GEOMETRY[1:], "reflectance_contrast", *others, *NOISE)

    @classmethod
    def channel(cls, geometry: Tensor, name: str) -> Tensor:
        """One geometry channel of an image or a batch, with its channel axis kept."""
        return geometry.narrow(-3, cls.GEOMETRY.index(name), 1)

    @property
    def reflectance(self) -> Tensor:
        """(H, W), before any edit."""
        return self.as_images([self.samples.reflectance])[0]

    def as_images(self, channels: Sequence[np.ndarray]) -> Tensor:
        """(len(channels), H, W) from the samples' channels."""
        return torch.from_numpy(np.stack(channels)).view(-1, *self.geometry.shape[1:])

    def widen_thin_lines(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        """The edits, with no line thinner than its pixels can show."""
        return edits

    def postprocess(self, image: np.ndarray) -> np.ndarray:
        """The network's image as the user gets it."""
        return image


def network_input(
    geometry: Tensor, edited: Tensor, noise: Tensor, dtype: torch.dtype = torch.float32, guidance: Sequence[Tensor] = ()
) -> Tensor:
    """(N, CHANNELS, H, W) from batches of geometry, edited channels and noise. Factors bring each to about ±1.

    A renderer's `guidance` goes in front of those.
    """
    reflectance, others = edited[:, :1], edited[:, 1:]
    valid = validity(geometry.narrow(1, WIDE_DENSITY, 1))
    level = (reflectance - 0.35) * 3 * valid
    contrast = (reflectance - box_blur(reflectance, 7)) * 4 * valid
    parts = *guidance, geometry[:, :1], level, geometry[:, 1:], contrast, others, noise
    return torch.cat([part.to(dtype) for part in parts], 1)


def noise_from(row: int, column: int, height: int, width: int) -> Tensor:
    """(len(NOISE), H, W) of the endlessly repeated tiles, from a place in them."""
    tiles = _noise_tiles().roll((-row, -column), (1, 2))
    return tiles.repeat(1, -(-height // tiles.shape[1]), -(-width // tiles.shape[2]))[:, :height, :width]


@lru_cache(4)
def fixed_noise(origin: tuple[int, int], size: tuple[int, int], device: torch.device) -> Tensor:
    """Noise for a batch of one. It is not random, since the same input must always give the same image."""
    return noise_from(*origin, *size)[None].to(device)


@cache
def _noise_tiles() -> Tensor:
    with Image.open(scanpaint_assets.FOLDER / "noise.png") as image:
        return (torch.from_numpy(np.array(image)).permute(2, 0, 1).float() - 128) / NOISE_LEVELS
