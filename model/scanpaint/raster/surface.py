"""A raster made continuous: what shows through is dropped, and the holes are filled."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera import Camera
from scanpaint.camera.lens import pixel_rays
from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.kernels import kernel
from scanpaint.raster.filters import cover_within, pull_push
from scanpaint.raster.nearest import spread_into_holes
from scanpaint.raster.occlusion import shows_through


@dataclass(frozen=True, eq=False)
class Surface:
    """(H, W) tensors on the raster's device. The filled ones mean little where `known` is low."""

    cloud: Cloud
    camera: Camera
    index: np.ndarray
    """The point seen in each pixel; -1 where the pixel is filled."""
    seen: Tensor
    """1 where `index` has a point, otherwise 0."""
    distance: Tensor
    reflectance: Tensor
    height: Tensor
    scatter: Tensor
    flatness: Tensor

    @classmethod
    def from_nearest_points(
        cls, cloud: Cloud, camera: Camera, distance: np.ndarray, index: np.ndarray, device: torch.device
    ) -> Surface:
        gathered = np.zeros((5, *index.shape), np.float32)
        per_point = cloud.reflectance, cloud.height, cloud.scatter, cloud.flatness
        _gather(distance.ravel(), index.ravel(), *per_point, gathered.reshape(5, -1))
        planes = torch.from_numpy(gathered).to(device)
        seen = (planes[0] > 0) & ~shows_through(planes[0], planes[3], camera.lens.fx)
        weight, seen_index = seen.float(), (index + 1) * seen.cpu().numpy() - 1
        nearness, *attributes = pull_push(planes, weight)
        return cls(cloud, camera, seen_index, weight, 1 / nearness.clamp(min=1 / MAX_DISTANCE), *attributes)

    @cached_property
    def cover(self) -> Tensor:
        return cover_within(self.seen, 2)

    @cached_property
    def wide_cover(self) -> Tensor:
        return cover_within(self.seen, 8)

    @cached_property
    def known(self) -> Tensor:
        """1 among points, fading to 0 in the sky and past the scanner's reach."""
        return (self.wide_cover * 8).clamp(max=1)

    @cached_property
    def rays(self) -> Tensor:
        """(3, H, W) unit vectors in world axes."""
        rays = torch.from_numpy(pixel_rays(self.camera.lens)).to(self.seen.device)
        return (rays.new_tensor(self.camera.rotation) @ rays.flatten(1)).view(rays.shape)

    @cached_property
    def samples(self) -> Samples:
        """The filled pixels, row by row, as places in the scene that edits apply to."""
        eye = self.rays.new_tensor(self.cloud.frame.to_local(self.camera.position))
        position = torch.addcmul(eye[:, None, None], self.rays, self.distance).flatten(1)
        planes = (self.reflectance, self.height, self.scatter, self.flatness)
        reflectance, height, scatter, flatness = (plane.flatten().cpu().numpy() for plane in planes)
        nearest = self.nearest_index.ravel()
        return Samples(self.cloud, nearest, position.cpu().numpy(), reflectance, height, scatter, flatness)

    @cached_property
    def nearest_index(self) -> np.ndarray:
        """`index`, with each hole given to a close pixel that has a point."""
        return spread_into_holes(self.index)[0]


@kernel
def _gather(
    distance: np.ndarray,
    index: np.ndarray,
    reflectance: np.ndarray,
    height: np.ndarray,
    scatter: np.ndarray,
    flatness: np.ndarray,
    planes: np.ndarray,
) -> None:
    """The first plane is nearness: unlike distance, that is close to linear across a flat surface."""
    for pixel, point in enumerate(index):
        if point >= 0:
            planes[0, pixel], planes[1, pixel], planes[2, pixel] = (
                1 / distance[pixel],
                reflectance[point],
                height[point],
            )
            planes[3, pixel], planes[4, pixel] = scatter[point], flatness[point]
