"""The same z-buffer in torch, for CUDA. It runs on CPU tensors too, which is how the two are compared."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
import torch
from torch import Tensor

from scanpaint.camera import Camera, Lens
from scanpaint.camera.projection import Projection, project
from scanpaint.cloud import Cloud, LocalFrame
from scanpaint.cloud.blocks import BLOCK
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.resident import points_on
from scanpaint.raster.zbuffer import EMPTY
from scanpaint.scratch import turns

BLOCKS_AT_ONCE = 16_384
"""About 0.6 GB of temporary tensors."""


def nearest_points_on(device: torch.device, cloud: Cloud, camera: Camera) -> Tensor:
    """One word for each pixel, row by row."""
    words = torch.full((camera.lens.width * camera.lens.height,), EMPTY, device=device)
    device = words.device  # with its number, or "cuda" and "cuda:0" would each get a copy of the points
    if device.type == "cuda" and (draw := _fused_kernel(device)) and (points := points_on(device, cloud)) is not None:
        draw(points, camera.projection(cloud.frame), words)
        return words
    for index, pixel, distance in _points_in_view(device, cloud, camera):
        words.scatter_reduce_(0, pixel, distance.view(torch.int32).long() << 32 | index, "amin")
    return words


def _points_in_view(device: torch.device, cloud: Cloud, camera: Camera) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """In chunks: their indices, pixels and distances. A cloud that is not resident is sent a chunk at a time."""
    blocks, projection = blocks_in_view(cloud, camera), camera.projection(cloud.frame)
    chunks: Iterable[np.ndarray] = np.split(blocks, range(BLOCKS_AT_ONCE, len(blocks), BLOCKS_AT_ONCE))
    if (points := points_on(device, cloud)) is None:
        points, chunks = torch.from_numpy(cloud.points.T), turns(blocks, BLOCK)
    for chunk in chunks:
        starts = torch.from_numpy(chunk * BLOCK).to(points.device)
        index = (starts[:, None] + torch.arange(BLOCK, device=points.device)).flatten()
        (x, y, z), index = points[:, index.clamp(max=len(cloud) - 1)].to(device), index.to(device)
        u, v, distance, in_view = project(x, y, z, projection, True)
        (shown,) = (in_view & (index < len(cloud))).nonzero(as_tuple=True)
        yield index[shown], v[shown].long() * camera.lens.width + u[shown].long(), distance[shown]


@cache
def _fused_kernel(device: torch.device) -> Callable[[Tensor, Projection, Tensor], None] | None:
    """None where Triton cannot run. It comes with torch on Linux only, and needs a C compiler."""
    camera = Camera.from_angles("", (0, 0, 0), 0, 0, 0, Lens.panorama(1, 1)).projection(LocalFrame())
    try:
        from scanpaint.raster.zbuffer_triton import draw

        draw(torch.zeros(3, 1, device=device), camera, torch.full((1,), EMPTY, device=device))
    except ImportError:
        return None
    except Exception as error:  # Triton passes on whatever its compilers raise
        warnings.warn(f"Triton does not run here, so drawing on the GPU is slower: {error}", stacklevel=1)
        return None
    return draw
