"""Depth peeling: the view of what lies behind some of a raster's points."""

from collections.abc import Callable

import numpy as np
import torch

from scanpaint.camera.projection import Projection
from scanpaint.cloud.voxels import BLOCK, points_of
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.raster import Raster, of_shown_points
from scanpaint.raster.zbuffer.cpu import EMPTY, project_block
from scanpaint.runtime.kernels import kernel


def rasterize_behind(
    raster: Raster, labels_of: Callable[[np.ndarray], np.ndarray], peeled: np.ndarray | None
) -> Raster:
    """The same view without some labelled points.

    Args:
        labels_of: The uint32 labels of some points of the whole scene. Those labelled 0 are always drawn.
        peeled: The label that each pixel leaves out, row by row. None leaves out every label everywhere.
    """
    scene, camera = raster.scene.whole, raster.camera
    projection = camera.projection(scene.frame)
    zbuffer = np.full(raster.zbuffer.numel(), EMPTY)
    left_out = np.zeros(0, np.uint32) if peeled is None else peeled
    for blocks in scene.scratch.index_batches(blocks_in_view(scene, camera), BLOCK):
        _draw_unpeeled(scene.points.T, blocks, projection, labels_of(points_of(blocks, len(scene))), left_out, zbuffer)
    shown = scene if raster.scene is scene else of_shown_points(scene, zbuffer)
    return Raster(shown, camera, torch.from_numpy(zbuffer).to(raster.zbuffer.device).view(raster.zbuffer.shape))


@kernel
def _draw_unpeeled(
    points: np.ndarray,
    blocks: np.ndarray,
    camera: Projection,
    labels: np.ndarray,
    peeled: np.ndarray,
    zbuffer: np.ndarray,
) -> None:
    pixels, distances = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float32)
    distance_bits = distances.view(np.int32)
    for number, block in enumerate(blocks):
        for n in range(project_block(points, block, camera, pixels, distances)):
            pixel, label = pixels[n], labels[number * BLOCK + n]
            if pixel < len(zbuffer) and (label == 0 or (len(peeled) > 0 and label != peeled[pixel])):
                zbuffer[pixel] = min(zbuffer[pixel], np.int64(distance_bits[n]) << 32 | (block * BLOCK + n))
