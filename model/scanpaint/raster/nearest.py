"""For each pixel of an index image, a close one that holds a point."""

import numpy as np

from scanpaint.kernels import kernel

_FAR = 20_000


def spread_into_holes(index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The image with each -1 replaced by the closest point, and the squared pixels to that. -1 stays if all are."""
    spread, steps = index.copy(), np.empty((2, *index.shape), np.int32)
    _sweep(spread, steps[0], steps[1])
    return spread, np.square(steps).sum(axis=0, dtype=np.int32)


@kernel
def _sweep(index: np.ndarray, down: np.ndarray, right: np.ndarray) -> None:
    """Along each row, and then from row to row, both ways. Close to exact, and several times quicker."""
    rows, columns = index.shape
    down[:] = 0
    for row in range(rows):
        points, across, gap, point = index[row], right[row], _FAR, -1
        for column in range(columns):
            gap, point = (0, points[column]) if points[column] >= 0 else (min(gap + 1, _FAR), point)
            across[column], points[column] = gap, point
        for column in range(columns - 2, -1, -1):
            if across[column + 1] + 1 < across[column]:
                across[column], points[column] = across[column + 1] + 1, points[column + 1]
    for step in range(2 * rows - 2):
        row, other = (step + 1, step) if step < rows - 1 else (2 * rows - 3 - step, 2 * rows - 2 - step)
        for column in range(columns):
            y, x = down[other, column] + 1, right[other, column]
            if y * y + x * x < down[row, column] ** 2 + right[row, column] ** 2:
                down[row, column], right[row, column], index[row, column] = y, x, index[other, column]
