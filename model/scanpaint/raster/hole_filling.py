"""Hole filling: points that show through a nearer surface are dropped, and pull-push interpolation fills the gaps."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import Lens, pixel_rays
from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.raster.filters import hit_density, pull_push
from scanpaint.raster.occlusion import shows_through
from scanpaint.raster.zbuffer.cpu import unpack
from scanpaint.raster.zbuffer.gpu import resident_on
from scanpaint.runtime.cuda_graphs import graphed_by_size
from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.threads import cached_property

NEAR_RADIUS, WIDE_RADIUS = 2, 8
"""Pixels: the two scales at which the networks are told how densely points lie. The weights depend on them."""
_FAR = 20_000
"""Pixels: farther than any hit, with a square that still fits in int32."""


def validity(wide_density: Tensor) -> Tensor:
    """The validity mask: 1 among points, fading to 0 in the sky and past the scanner's reach."""
    return (wide_density * 8).clamp(max=1)


@dataclass(frozen=True, eq=False)
class FilledRaster:
    """A raster made continuous, as (H, W) tensors on its device. Filled values mean little where `valid` is low."""

    scene: Scene
    camera: Camera
    zbuffer: Tensor
    hit: Tensor
    """The hit mask: 1 where `index` has a point, otherwise 0."""
    distance: Tensor
    reflectance: Tensor
    height: Tensor
    roughness: Tensor
    horizontality: Tensor

    @classmethod
    def of(cls, scene: Scene, camera: Camera, zbuffer: Tensor) -> FilledRaster:
        hit, (inverse_depth, *attributes) = _fill(_channels_of(scene, zbuffer), focal=camera.lens.fx)
        return cls(scene, camera, zbuffer, hit, 1 / inverse_depth.clamp(min=1 / MAX_DISTANCE), *attributes)

    @cached_property
    def index(self) -> np.ndarray:
        """The point seen in each pixel; -1 where the pixel is filled."""
        return ((self.zbuffer.int() + 1) * self.hit.int() - 1).cpu().numpy()

    @cached_property
    def density(self) -> Tensor:
        return hit_density(self.hit, NEAR_RADIUS)

    @cached_property
    def wide_density(self) -> Tensor:
        return hit_density(self.hit, WIDE_RADIUS)

    @cached_property
    def valid(self) -> Tensor:
        return validity(self.wide_density)

    @cached_property
    def rays(self) -> Tensor:
        """(3, H, W) unit vectors in world axes."""
        rays = _rays_on(self.hit.device, self.camera.lens)
        return (rays.new_tensor(self.camera.rotation) @ rays.flatten(1)).view(rays.shape)

    @cached_property
    def samples(self) -> Samples:
        """The filled pixels, row by row, as places in the scene that edits apply to."""
        eye = self.rays.new_tensor(self.scene.frame.to_local(self.camera.position))
        position = torch.addcmul(eye[:, None, None], self.rays, self.distance).flatten(1)
        channels = self.reflectance, self.height, self.roughness, self.horizontality
        attributes = (channel.flatten().cpu().numpy() for channel in channels)
        return Samples(self.scene, self.nearest_index.ravel(), position.cpu().numpy(), *attributes)

    @cached_property
    def nearest_index(self) -> np.ndarray:
        """`index`, with each hole given to a close pixel that has a point."""
        return self.index.take(self.nearest_hit)

    @cached_property
    def nearest_hit(self) -> np.ndarray:
        """The number, row by row, of the closest pixel that has a point."""
        pixels = np.arange(self.index.size, dtype=np.int32).reshape(self.index.shape)
        return fill_from_nearest(np.where(self.index >= 0, pixels, -1))[0]


@graphed_by_size
def _fill(channels: Tensor, *, focal: float) -> tuple[Tensor, Tensor]:
    inverse_depth, _, _, roughness, _ = channels
    hit = ((inverse_depth > 0) & ~shows_through(inverse_depth, roughness, focal)).float()
    return hit, pull_push(channels, hit)


@lru_cache(4)
def _rays_on(device: torch.device, lens: Lens) -> Tensor:
    return torch.from_numpy(pixel_rays(lens)).to(device)


def _channels_of(scene: Scene, zbuffer: Tensor) -> Tensor:
    """Inverse depth, which unlike distance is close to linear across a flat surface, and the points' attributes."""
    distance, index = unpack(zbuffer)
    if (
        zbuffer.is_cuda
        and (attributes := resident_on(zbuffer.device, scene, "attributes", scene.attributes)) is not None
    ):
        return torch.cat([1 / distance[None], attributes[:, index]]).where(index >= 0, 0)
    channels = np.zeros((5, *zbuffer.shape), np.float32)
    _gather(distance.cpu().numpy().ravel(), index.cpu().numpy().ravel(), scene.attributes, channels.reshape(5, -1))
    return torch.from_numpy(channels).to(zbuffer.device)


@kernel
def _gather(distance: np.ndarray, index: np.ndarray, attributes: tuple[np.ndarray, ...], channels: np.ndarray) -> None:
    reflectance, height, roughness, horizontality = attributes
    for pixel, point in enumerate(index):
        if point >= 0:
            channels[0, pixel] = 1 / distance[pixel]
            channels[1, pixel], channels[2, pixel] = reflectance[point], height[point]
            channels[3, pixel], channels[4, pixel] = roughness[point], horizontality[point]


def fill_from_nearest(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An index image with each -1 replaced by the closest point, and the squared pixels to it. -1 stays if all are."""
    filled = index.copy()
    offsets = np.empty((2, *index.shape), np.int32)
    _feature_transform(filled, offsets[0], offsets[1])
    return filled, np.square(offsets).sum(axis=0, dtype=np.int32)


@kernel
def _feature_transform(index: np.ndarray, down: np.ndarray, right: np.ndarray) -> None:
    """Sweeps along each row, and then from row to row, both ways. Nearly exact, and several times scipy's speed."""
    rows, columns = index.shape
    down[:] = 0
    for row in range(rows):
        points, across = index[row], right[row]
        gap, point = _FAR, -1
        for column in range(columns):
            gap, point = (0, points[column]) if points[column] >= 0 else (min(gap + 1, _FAR), point)
            across[column], points[column] = gap, point
        for column in range(columns - 2, -1, -1):
            if across[column + 1] + 1 < across[column]:
                across[column], points[column] = across[column + 1] + 1, points[column + 1]
    for step in range(2 * rows - 2):
        row, other = (step + 1, step) if step < rows - 1 else (2 * rows - 3 - step, 2 * rows - 2 - step)
        for column in range(columns):
            y, x = down[other, column] + 1, right[other, column]
            if y * y + x * x < down[row, column] ** 2 + right[row, column] ** 2:
                down[row, column], right[row, column], index[row, column] = y, x, index[other, column]
