"""The same z-buffer in torch, for CUDA. It runs on CPU tensors too, which is how the two are compared."""

import warnings
from collections.abc import Callable
from functools import cache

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


def nearest_points_on(device: torch.device, cloud: Cloud, camera: Camera) -> Tensor:
    """One word for each pixel, row by row. A cloud that is not resident is sent a chunk at a time."""
    words = torch.full((camera.lens.width * camera.lens.height,), EMPTY, device=device)
    device = words.device  # with its number, or "cuda" and "cuda:0" would each get a copy of the points
    projection, points = camera.projection(cloud.frame), points_on(device, cloud)
    if points is None:
        points = torch.from_numpy(cloud.points.T)
    elif points.is_cuda and (draw := _fused_kernel(device)):
        draw(points, projection, words)
        return words
    within_block = torch.arange(BLOCK, device=points.device)
    for blocks in turns(blocks_in_view(cloud, camera), BLOCK):
        starts = torch.from_numpy(blocks * BLOCK).to(points.device)
        index = (starts[:, None] + within_block).flatten().clamp(max=len(cloud) - 1)
        x, y, z = points[:, index].to(device)
        u, v, distance, in_view = project(x, y, z, projection, True)
        pixel, word = (
            v.long() * camera.lens.width + u.long(),
            distance.view(torch.int32).long() << 32 | index.to(device),
        )
        words.scatter_reduce_(0, pixel[in_view], word[in_view], "amin")
    return words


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
