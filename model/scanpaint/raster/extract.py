"""A view of a cloud that is too large to touch at once: the street paper's map and reduce."""

from functools import reduce

import numpy as np
import torch

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.raster import Raster, rasterize
from scanpaint.raster.zbuffer import nearest_points
from scanpaint.scratch import trim, turns

_BYTES_A_PIXEL = 300
"""About what generating a picture takes."""


def raster_within_memory(cloud: Cloud, camera: Camera, device: torch.device) -> Raster:
    """What `rasterize` gives. For a cloud on disk, the raster's own cloud holds just the points that it shows."""
    if cloud.scratch.folder is None:
        return rasterize(cloud, camera, device)
    blocks, projection = blocks_in_view(cloud, camera), camera.projection(cloud.frame)
    drawn = (nearest_points(cloud.points.T, turn, projection) for turn in turns(blocks, BLOCK))
    words = reduce(np.minimum, drawn, nearest_points(cloud.points.T, blocks[:0], projection))
    index = words.view(np.int32)[::2]
    hit = np.flatnonzero(index >= 0)
    by_point = np.sort(index[hit].astype(np.int64) << 32 | hit)  # several times quicker than an argsort
    index[by_point & 0xFFFFFFFF] = np.arange(len(hit))
    shown = cloud.extract(by_point >> 32 if len(hit) else np.zeros(1, np.int64))  # a cloud is never empty
    trim(needed=_BYTES_A_PIXEL * index.size)
    image = torch.from_numpy(words).view(camera.lens.height, camera.lens.width)
    return Raster(shown, camera, image.to(device) if device.type == "cuda" else image)
