"""The runs of a cloud's points that share a voxel."""

from itertools import product

import numpy as np

from scanpaint.cloud.blocks import voxel_of
from scanpaint.kernels import in_parallel, kernel


def cell_starts(points: np.ndarray, level: int = 0) -> np.ndarray:
    """Where each cell of 2**level voxels a side starts among (3, N) sorted points, and where the last ends."""
    count = points.shape[1]
    is_start = np.ones(count + 1, bool)
    in_parallel(lambda part: _mark_starts(points, level, part.start + 1, part.stop + 1, is_start), count - 1, 100_000)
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
    return _walk(keys[order], order, steps, row_of, len(cells))


@kernel
def _walk(keys: np.ndarray, order: np.ndarray, steps: np.ndarray, row_of: np.ndarray, rows: int) -> np.ndarray:
    """Along sorted keys, with one finger for each step."""
    adjacent, fingers = np.empty((rows, len(steps)), np.int32), np.zeros(len(steps), np.int64)
    for n in range(len(keys)):
        row = row_of[order[n]]
        if row >= 0:
            adjacent[row, 0] = order[n]
            for step in range(1, len(steps)):
                finger, wanted = fingers[step], keys[n] + steps[step]
                while finger < len(keys) - 1 and keys[finger] < wanted:
                    finger += 1
                fingers[step], adjacent[row, step] = finger, order[finger] if keys[finger] == wanted else -1
    return adjacent


@kernel
def _voxels(points: np.ndarray, starts: np.ndarray) -> np.ndarray:
    voxels = np.empty((3, len(starts) - 1), np.int64)
    for axis in range(3):
        for cell in range(len(starts) - 1):
            voxels[axis, cell] = voxel_of(points[axis, starts[cell]])
    return voxels
