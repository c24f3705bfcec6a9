"""Rasterizing: the nearest point in each pixel of a camera's view."""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera.camera import Camera
from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.scene import Scene, as_scene
from scanpaint.cloud.voxels import BLOCK
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.hole_filling import FilledRaster
from scanpaint.raster.zbuffer.cpu import EMPTY, draw_on_cpu, unpack
from scanpaint.raster.zbuffer.gpu import draw_on_device
from scanpaint.runtime.devices import choose_device
from scanpaint.runtime.threads import cached_property

_BYTES_A_PIXEL = 300
"""About what generating an image takes."""


@dataclass(frozen=True, eq=False)
class Raster:
    """A camera's view of a cloud as H×W images, with nothing filled or filtered."""

    cloud: Cloud
    """The cloud that `index` counts through. Out of core, it is the subset that the view shows."""
    camera: Camera
    zbuffer: Tensor
    """Packed distances and indices, on the device that drew them."""

    @property
    def distance(self) -> np.ndarray:
        """float32 metres to the camera centre; 0 where no point fell."""
        return self._unpacked[0]

    @property
    def index(self) -> np.ndarray:
        """Each pixel's point; -1 where none fell."""
        return self._unpacked[1]

    @property
    def is_empty(self) -> bool:
        return bool(self.zbuffer.min() == EMPTY)

    @property
    def scene(self) -> Scene:
        return as_scene(self.cloud)

    @cached_property
    def reflectance(self) -> np.ndarray:
        return self.cloud.reflectance[self.index] * (self.index >= 0)

    @cached_property
    def filled(self) -> FilledRaster:
        return FilledRaster.of(self.scene, self.camera, self.zbuffer)

    @cached_property
    def _unpacked(self) -> tuple[np.ndarray, np.ndarray]:
        distance, index = unpack(self.zbuffer)
        return distance.cpu().numpy(), index.cpu().numpy()


def rasterize(cloud: Cloud, camera: Camera, device: str | torch.device | None = None) -> Raster:
    """A camera's view of a cloud, drawn on CUDA where there is one and otherwise on the CPU."""
    device = choose_device(device)
    if cloud.scratch.is_on_disk and cloud.scratch.limits.copies_views:
        cloud, drawn = _draw_out_of_core(as_scene(cloud), camera)
        zbuffer = drawn.to(device) if device.type == "cuda" else drawn
    elif device.type == "cuda":
        zbuffer = draw_on_device(device, cloud, camera)
    else:
        blocks = blocks_in_view(cloud, camera)
        zbuffer = torch.from_numpy(draw_on_cpu(cloud.points.T, blocks, camera.projection(cloud.frame)))
    return Raster(cloud, camera, zbuffer.view(camera.lens.height, camera.lens.width))


def _draw_out_of_core(scene: Scene, camera: Camera) -> tuple[Scene, Tensor]:
    """The points that a view shows and their z-buffer, by map and reduce over chunks as in Peters and Brenner."""
    blocks = blocks_in_view(scene, camera)
    projection = camera.projection(scene.frame)
    drawn = (draw_on_cpu(scene.points.T, batch, projection) for batch in scene.scratch.index_batches(blocks, BLOCK))
    zbuffer = reduce(np.minimum, drawn, draw_on_cpu(scene.points.T, blocks[:0], projection))
    return of_shown_points(scene, zbuffer), torch.from_numpy(zbuffer)


def of_shown_points(scene: Scene, zbuffer: np.ndarray) -> Scene:
    """The subset of the points in a z-buffer, whose indices are changed in place to count through it."""
    index = zbuffer.view(np.int32)[::2]
    hit = np.flatnonzero(index >= 0)
    by_point = np.sort(index[hit].astype(np.int64) << 32 | hit)  # several times quicker than an argsort
    index[by_point & 0xFFFFFFFF] = np.arange(len(hit))
    shown = scene.subset(by_point >> 32 if len(hit) else np.zeros(1, np.int64))  # a cloud is never empty
    scene.scratch.release_pages(needed=_BYTES_A_PIXEL * index.size)
    return shown
