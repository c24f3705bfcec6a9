"""Anti-aliased drawing of thin cylinders, such as a tree's limbs."""

import numpy as np

from scanpaint.camera.projection import Projection, project
from scanpaint.runtime.kernels import kernel

_NEAREST = 2.0
"""Lengths of a segment. One that is nearer to the camera than this may pass behind it, and is left out."""


@kernel
def draw_segments(segments: np.ndarray, camera: Projection, limit: np.ndarray, clear: np.ndarray) -> None:
    """Multiplies `clear`, an image of transmittance, by the share of each pixel that each segment leaves open.

    Args:
        segments: (N, 7) local metres: the two ends, and the radius.
        limit: The distance in each pixel beyond which segments are hidden.
    """
    rows, columns = clear.shape
    for n in range(len(segments)):
        x, y, z, end_x, end_y, end_z, radius = segments[n]
        u, v, distance, is_seen = project(x, y, z, camera, True)
        end_u, end_v, _, end_is_seen = project(end_x, end_y, end_z, camera, True)
        metres = np.sqrt((end_x - x) ** 2 + (end_y - y) ** 2 + (end_z - z) ** 2)
        if not (is_seen or end_is_seen) or distance < _NEAREST * metres or abs(end_u - u) > columns / 2:
            continue
        length = max(np.hypot(end_u - u, end_v - v), 1e-6)
        across, down = (end_u - u) / length, (end_v - v) / length
        half = radius * camera.focal[0] / distance
        reach = half + 0.5
        for row in range(max(int(min(v, end_v) - reach), 0), min(int(max(v, end_v) + reach) + 1, rows)):
            for column in range(max(int(min(u, end_u) - reach), 0), min(int(max(u, end_u) + reach) + 1, columns)):
                right, below = column + 0.5 - u, row + 0.5 - v
                aside, along = right * down - below * across, right * across + below * down
                wide = min(aside + 0.5, half) - max(aside - 0.5, -half)
                long = min(along + 0.5, length + half / 2) - max(along - 0.5, -half / 2)
                if wide > 0 and long > 0 and distance < limit[row, column]:
                    clear[row, column] *= 1 - min(wide * long, 1)
