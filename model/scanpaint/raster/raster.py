"""The nearest point in each pixel."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.devices import choose_device
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.surface import Surface
from scanpaint.raster.zbuffer import nearest_points, unpack
from scanpaint.raster.zbuffer_torch import nearest_points_on


@dataclass(frozen=True, eq=False)
class Raster:
    """H×W images, with nothing filled or filtered."""

    cloud: Cloud
    camera: Camera
    distance: np.ndarray
    """float32 metres to the camera centre; 0 where no point fell."""
    index: np.ndarray
    """Into the cloud's arrays; -1 where no point fell."""
    device: torch.device

    @property
    def is_empty(self) -> bool:
        return not self.distance.any()

    @cached_property
    def reflectance(self) -> np.ndarray:
        return self.cloud.reflectance[self.index] * (self.index >= 0)

    @cached_property
    def surface(self) -> Surface:
        return Surface.from_nearest_points(self.cloud, self.camera, self.distance, self.index, self.device)


def rasterize(cloud: Cloud, camera: Camera, device: str | torch.device | None = None) -> Raster:
    """With torch on CUDA where there is one, otherwise with numba."""
    device = choose_device(device)
    blocks, projection = blocks_in_view(cloud, camera), camera.projection(cloud.frame)
    if device.type == "cuda":
        words = nearest_points_on(device, cloud, blocks, projection)
    else:
        words = nearest_points(cloud.points.T, blocks, projection)
    distance, index = (image.reshape(camera.lens.height, camera.lens.width) for image in unpack(words))
    return Raster(cloud, camera, distance, index, device)
