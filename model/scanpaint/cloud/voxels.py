"""The spatial index. Points are sorted in Morton order, so those of a voxel, or of a block, lie side by side."""

from itertools import product

import numpy as np

from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.threads import parallel_for

VOXEL = 0.8
"""Metres. At level n, a cell is a cube of 2**n voxels a side. The points of each lie side by side up to level 1."""
BLOCK = 512
"""Consecutive points that share one bounding box, by which they are culled together."""


@kernel
def in_voxels(coordinate: float) -> float:
    # Floors lie at round heights, and stored coordinates at whole millimetres: keep both off a voxel's face.
    return coordinate / VOXEL + 0.3711


@kernel
def voxel_of(coordinate: float) -> int:
    return int(np.floor(in_voxels(coordinate)))


def block_bounds(points: np.ndarray, size: int = BLOCK) -> np.ndarray:
    """(blocks, 2, 3): the lowest and highest corner of each block of `size` among (3, N) points."""
    starts = np.arange(0, points.shape[1], size)
    corners = [extreme.reduceat(points, starts, axis=1).T for extreme in (np.minimum, np.maximum)]
    return np.ascontiguousarray(np.stack(corners, axis=1))


def points_of(blocks: np.ndarray, count: int) -> np.ndarray:
    """The indices of the points in these sorted blocks, of a cloud of `count` points."""
    points = (blocks[:, None] * BLOCK + np.arange(BLOCK)).ravel()
    return points[: points.searchsorted(count)]


def cell_starts(points: np.ndarray, level: int = 0) -> np.ndarray:
    """Where each cell starts among (3, N) sorted points, and where the last ends."""
    count = points.shape[1]
    is_start = np.ones(count + 1, bool)
    parallel_for(lambda span: _mark_starts(points, level, span.start + 1, span.stop + 1, is_start), count - 1, 100_000)
    return np.flatnonzero(is_start)


@kernel
def _mark_starts(points: np.ndarray, level: int, start: int, stop: int, is_start: np.ndarray) -> None:
    marks = is_start[start:stop]
    marks[:] = False
    for axis in range(3):
        these, before = points[axis, start:stop], points[axis, start - 1 : stop - 1]
        for n in range(len(marks)):
            marks[n] |= voxel_of(these[n]) >> level != voxel_of(before[n]) >> level


def adjacent_cells(points: np.ndarray, starts: np.ndarray, cells: np.ndarray, level: int = 0) -> np.ndarray:
    """(len(cells), 27): for each of these cells, itself and then those that touch it; -1 for an empty one."""
    i, j, k = _voxels(points, starts) >> level
    keys = (i << 42) + (j << 21) + k
    order = keys.argsort()
    steps = np.array([(a << 42) + (b << 21) + c for a, b, c in product((0, -1, 1), repeat=3)])
    row_of = np.full(len(keys), -1, np.int32)
    row_of[cells] = np.arange(len(cells))
    return _merge_join(keys[order], order, steps, row_of, len(cells))


@kernel
def _merge_join(keys: np.ndarray, order: np.ndarray, steps: np.ndarray, row_of: np.ndarray, rows: int) -> np.ndarray:
    """A join of sorted keys with themselves, with one cursor for each step to a neighbour."""
    adjacent = np.empty((rows, len(steps)), np.int32)
    cursors = np.zeros(len(steps), np.int64)
    for n in range(len(keys)):
        row = row_of[order[n]]
        if row >= 0:
            adjacent[row, 0] = order[n]
            for step in range(1, len(steps)):
                cursor = cursors[step]
                while cursor < len(keys) - 1 and keys[cursor] < keys[n] + steps[step]:
                    cursor += 1
                cursors[step] = cursor
                adjacent[row, step] = order[cursor] if keys[cursor] == keys[n] + steps[step] else -1
    return adjacent


@kernel
def _voxels(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    voxels = np.empty((3, len(starts) - 1), np.int64)
    for axis in range(3):
        for cell in range(len(starts) - 1):
            voxels[axis, cell] = voxel_of(points[axis, starts[cell]])
    return voxels
