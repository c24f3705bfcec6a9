"""A raster made continuous: what shows through is dropped, and the holes are filled."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera import Camera, Lens
from scanpaint.camera.lens import pixel_rays
from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.kernels import kernel
from scanpaint.raster.filters import cover_within, pull_push
from scanpaint.raster.nearest import spread_into_holes
from scanpaint.raster.occlusion import shows_through
from scanpaint.raster.resident import attributes_on
from scanpaint.raster.zbuffer import unpack
from scanpaint.recording import recorded_by_size


@dataclass(frozen=True, eq=False)
class Surface:
    """(H, W) tensors on the raster's device. The filled ones mean little where `known` is low."""

    cloud: Cloud
    camera: Camera
    words: Tensor
    seen: Tensor
    """1 where `index` has a point, otherwise 0."""
    distance: Tensor
    reflectance: Tensor
    height: Tensor
    scatter: Tensor
    flatness: Tensor

    @classmethod
    def of(cls, cloud: Cloud, camera: Camera, words: Tensor) -> Surface:
        """From a z-buffer."""
        seen, (nearness, *attributes) = _filled(_planes_of(cloud, words), focal=camera.lens.fx)
        return cls(cloud, camera, words, seen, 1 / nearness.clamp(min=1 / MAX_DISTANCE), *attributes)

    @cached_property
    def index(self) -> np.ndarray:
        """The point seen in each pixel; -1 where the pixel is filled."""
        return ((self.words.int() + 1) * self.seen.int() - 1).cpu().numpy()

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
        rays = _rays_on(self.seen.device, self.camera.lens)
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


@recorded_by_size
def _filled(planes: Tensor, *, focal: float) -> tuple[Tensor, Tensor]:
    seen = ((planes[0] > 0) & ~shows_through(planes[0], planes[3], focal)).float()
    return seen, pull_push(planes, seen)


@lru_cache(4)
def _rays_on(device: torch.device, lens: Lens) -> Tensor:
    return torch.from_numpy(pixel_rays(lens)).to(device)


def _planes_of(cloud: Cloud, words: Tensor) -> Tensor:
    """Nearness, which unlike distance is close to linear across a flat surface, and then the points' attributes."""
    distance, index = unpack(words)
    if words.is_cuda and (attributes := attributes_on(words.device, cloud)) is not None:
        return torch.cat([1 / distance[None], attributes[:, index]]).where(index >= 0, 0)
    planes = np.zeros((5, *words.shape), np.float32)
    _gather(distance.cpu().numpy().ravel(), index.cpu().numpy().ravel(), *cloud.attributes, planes.reshape(5, -1))
    return torch.from_numpy(planes).to(words.device)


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
    for pixel, point in enumerate(index):
        if point >= 0:
            planes[0, pixel], planes[1, pixel] = 1 / distance[pixel], reflectance[point]
            planes[2, pixel], planes[3, pixel], planes[4, pixel] = height[point], scatter[point], flatness[point]
