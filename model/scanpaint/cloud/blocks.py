"""Spatial order: neighbours in space become neighbours in memory, so whole blocks can be skipped."""

import numpy as np

from scanpaint.kernels import in_parallel, kernel

VOXEL = 0.8
"""Metres. The points of a voxel, and of each 2×2×2 group of voxels, end up side by side."""
BLOCK = 512
"""Points that share one bounding box."""


def spatial_order(points: np.ndarray) -> np.ndarray:
    """Indices that put (3, N) points along a Z-shaped curve over the ground, column by column."""
    count = points.shape[1]
    index_bits = count.bit_length()
    keys = np.empty(count, np.uint64)
    in_parallel(lambda part: _pack_keys(points, part.start, part.stop, index_bits, keys), count, 100_000)
    keys.sort()  # several times quicker than an argsort
    keys &= np.uint64((1 << index_bits) - 1)
    return keys.astype(np.uint32)


def reordered(values: np.ndarray, order: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """`values[order]`, on all cores and with no 64-bit copy of the whole of `order`."""
    result = np.empty((len(order), *values.shape[1:]), values.dtype) if out is None else out

    def gather(part: slice) -> None:
        for start in range(part.start, part.stop, 1 << 16):
            piece = slice(start, min(start + (1 << 16), part.stop))
            values.take(order[piece], axis=0, out=result[piece], mode="clip")  # which is not buffered

    in_parallel(gather, len(order), 100_000)
    return result


@kernel
def in_voxels(coordinate: float) -> float:
    # The origin is the median, which is often a flat floor: keep that off a voxel's face.
    return coordinate / VOXEL + 0.3711


@kernel
def voxel_of(coordinate: float) -> int:
    return int(np.floor(in_voxels(coordinate)))


@kernel
def _spread_bits(value: int) -> int:
    value &= 0xFFFF
    value = (value | value << 8) & 0x00FF00FF
    value = (value | value << 4) & 0x0F0F0F0F
    value = (value | value << 2) & 0x33333333
    return (value | value << 1) & 0x55555555


@kernel
def _pack_keys(points: np.ndarray, start: int, stop: int, index_bits: int, keys: np.ndarray) -> None:
    # Bits that do not fit wrap round. Places kilometres apart may then share a block, which only costs time.
    for n in range(start, stop):
        i, j, k = voxel_of(points[0, n]), voxel_of(points[1, n]), voxel_of(points[2, n])
        column = _spread_bits(i >> 1) | _spread_bits(j >> 1) << 1
        key = column << 9 | (k >> 1 & 63) << 3 | (k & 1) << 2 | (j & 1) << 1 | i & 1
        keys[n] = key << index_bits | n


def block_bounds(points: np.ndarray, size: int = BLOCK) -> np.ndarray:
    """(blocks, 2, 3): the lowest and highest corner of each run of `size` among (3, N) points."""
    starts = np.arange(0, points.shape[1], size)
    corners = [extreme.reduceat(points, starts, axis=1).T for extreme in (np.minimum, np.maximum)]
    return np.ascontiguousarray(np.stack(corners, axis=1))
