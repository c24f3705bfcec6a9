"""Voxels and blocks. In spatial order, neighbours in space are neighbours in memory, so whole blocks can be skipped."""

import numpy as np

from scanpaint.kernels import kernel

VOXEL = 0.8
"""Metres. The points of a voxel, and of each 2×2×2 group of voxels, end up side by side."""
BLOCK = 512
"""Points that share one bounding box."""


@kernel
def in_voxels(coordinate: float) -> float:
    # The origin is the median, which is often a flat floor: keep that off a voxel's face.
    return coordinate / VOXEL + 0.3711


@kernel
def voxel_of(coordinate: float) -> int:
    return int(np.floor(in_voxels(coordinate)))


def block_bounds(points: np.ndarray, size: int = BLOCK) -> np.ndarray:
    """(blocks, 2, 3): the lowest and highest corner of each run of `size` among (3, N) points."""
    starts = np.arange(0, points.shape[1], size)
    corners = [extreme.reduceat(points, starts, axis=1).T for extreme in (np.minimum, np.maximum)]
    return np.ascontiguousarray(np.stack(corners, axis=1))
