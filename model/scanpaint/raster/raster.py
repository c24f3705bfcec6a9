"""The nearest point in each pixel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.devices import choose_device
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.surface import Surface
from scanpaint.raster.zbuffer import EMPTY, nearest_points, unpack
from scanpaint.raster.zbuffer_torch import nearest_points_on


@dataclass(frozen=True, eq=False)
class Raster:
    """H×W images, with nothing filled or filtered."""

    cloud: Cloud
    camera: Camera
    words: Tensor
    """The z-buffer, on the device that drew it."""

    @property
    def distance(self) -> np.ndarray:
        """float32 metres to the camera centre; 0 where no point fell."""
        return self._unpacked[0]

    @property
    def index(self) -> np.ndarray:
        """Into the cloud's arrays; -1 where no point fell."""
        return self._unpacked[1]

    @property
    def is_empty(self) -> bool:
        return bool(self.words.min() == EMPTY)

    @cached_property
    def reflectance(self) -> np.ndarray:
        return self.cloud.reflectance[self.index] * (self.index >= 0)

    @cached_property
    def surface(self) -> Surface:
        return Surface.of(self.cloud, self.camera, self.words)

    @cached_property
    def _unpacked(self) -> tuple[np.ndarray, np.ndarray]:
        distance, index = unpack(self.words)
        return distance.cpu().numpy(), index.cpu().numpy()


def rasterize(cloud: Cloud, camera: Camera, device: str | torch.device | None = None) -> Raster:
    """With torch on CUDA where there is one, otherwise with numba."""
    device = choose_device(device)
    if device.type == "cuda":
        words = nearest_points_on(device, cloud, camera)
    else:
        blocks, projection = blocks_in_view(cloud, camera), camera.projection(cloud.frame)
        words = torch.from_numpy(nearest_points(cloud.points.T, blocks, projection))
    return Raster(cloud, camera, words.view(camera.lens.height, camera.lens.width))
