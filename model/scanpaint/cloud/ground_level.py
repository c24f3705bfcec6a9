"""The ground's z at places in the plan."""

import numpy as np
from numpy.typing import ArrayLike

from scanpaint.cloud.blocks import BLOCK
from scanpaint.cloud.cloud import Cloud
from scanpaint.kernels import kernel


def on_ground(cloud: Cloud, places: ArrayLike) -> np.ndarray:
    """(N, 3) local positions for local x and y, at the level of the ground under the nearest point."""
    xy = np.array(places, np.float64, ndmin=2)[:, :2].copy()
    nearest = _nearest_in_plan(cloud.points.T, cloud.block_bounds, xy)
    return np.column_stack([xy, cloud.points[nearest, 2] - cloud.height[nearest]])


@kernel
def _nearest_in_plan(points: np.ndarray, bounds: np.ndarray, places: np.ndarray) -> np.ndarray:
    nearest, gaps = np.zeros(len(places), np.int64), np.empty(len(bounds))
    for place in range(len(places)):
        x, y, least = places[place, 0], places[place, 1], np.inf
        for block in range(len(bounds)):
            across = max(bounds[block, 0, 0] - x, x - bounds[block, 1, 0], 0.0)
            along = max(bounds[block, 0, 1] - y, y - bounds[block, 1, 1], 0.0)
            gaps[block] = across * across + along * along
        closest = int(gaps.argmin())  # searched first, it rules out nearly all the others
        for step in range(-1, len(bounds)):
            block = closest if step < 0 else step
            if gaps[block] < least:
                for n in range(block * BLOCK, min((block + 1) * BLOCK, points.shape[1])):
                    squared = (points[0, n] - x) ** 2 + (points[1, n] - y) ** 2
                    if squared < least:
                        least, nearest[place] = squared, n
    return nearest
