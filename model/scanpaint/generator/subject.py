"""What a network is asked to picture: a camera's view, or a part of the cloud from straight above."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit, apply_edits
from scanpaint.generator.inputs import geometry_channels
from scanpaint.generator.scale import at_known_scale
from scanpaint.raster import Raster


class Subject(Protocol):
    cloud: Cloud
    grain_corner: tuple[int, int]
    """The row and column of the endless grain that its first pixel has."""

    @property
    def geometry(self) -> Tensor: ...
    @property
    def samples(self) -> Samples: ...

    def reflectance(self, edits: Sequence[Edit]) -> Tensor:
        """H×W. Edits apply to the filled pixels, so a line is crisp on a sparse scan and costs the same anywhere."""
        return torch.from_numpy(apply_edits(self.resolved(edits), self.samples)).view(self.geometry.shape[1:])

    def resolved(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        """The edits as its pixels can show them."""
        return edits

    def framed(self, picture: np.ndarray) -> np.ndarray:
        """The network's picture, as the user gets it."""
        return picture


class StreetView(Subject):
    grain_corner = 0, 0

    def __init__(self, raster: Raster) -> None:
        self._lens, self._surface = raster.camera.lens, at_known_scale(raster).surface
        self.cloud = self._surface.cloud

    @cached_property
    def geometry(self) -> Tensor:
        return geometry_channels(self._surface)

    @property
    def samples(self) -> Samples:
        return self._surface.samples

    def reflectance(self, edits: Sequence[Edit]) -> Tensor:
        return super().reflectance(edits) if edits else self._surface.reflectance

    def framed(self, picture: np.ndarray) -> np.ndarray:
        if self._surface.camera.lens is self._lens:
            return picture
        return np.array(
            Image.fromarray(picture).resize((self._lens.width, self._lens.height), Image.Resampling.LANCZOS)
        )
