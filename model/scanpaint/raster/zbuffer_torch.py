"""The same z-buffer in torch, for CUDA. It runs on CPU tensors too, which is how the two are compared."""

from weakref import WeakKeyDictionary

import numpy as np
import torch

from scanpaint.camera.projection import Projection, project
from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.raster.zbuffer import EMPTY

BLOCKS_AT_ONCE = 16_384
"""About 0.6 GB of temporary tensors."""

_resident: WeakKeyDictionary[Cloud, torch.Tensor] = WeakKeyDictionary()


def nearest_points_on(device: torch.device, cloud: Cloud, blocks: np.ndarray, camera: Projection) -> np.ndarray:
    width, height = map(int, camera.size)
    points = _points_on(device, cloud)
    words = torch.full((width * height + 1,), EMPTY, device=device)
    within_block = torch.arange(BLOCK, device=points.device)
    for chunk in torch.from_numpy(blocks).to(points.device).split(BLOCKS_AT_ONCE):
        index = (chunk[:, None] * BLOCK + within_block).flatten().clamp(max=len(cloud) - 1)
        x, y, z = points[:, index].to(device)
        u, v, distance, in_view = project(x, y, z, camera, True)
        pixel = torch.where(in_view, v.long() * width + u.long(), width * height)
        words.scatter_reduce_(0, pixel, distance.view(torch.int32).long() << 32 | index.to(device), "amin")
    return words[:-1].cpu().numpy()


def _points_on(device: torch.device, cloud: Cloud) -> torch.Tensor:
    """The points go to the device once, if they leave room there. Otherwise each chunk is sent as it is needed."""
    if cloud not in _resident:
        fits = device.type != "cuda" or cloud.points.nbytes < torch.cuda.mem_get_info(device)[0] / 2
        _resident[cloud] = torch.from_numpy(cloud.points.T).to(device if fits else "cpu")
    return _resident[cloud]
