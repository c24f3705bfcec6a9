"""How far behind each pixel's nearest point a point may lie and still count as seen."""

import numpy as np

from scanpaint.kernels import kernel
from scanpaint.raster import Raster
from scanpaint.raster.occlusion import SMOOTH_SCATTER

SIGHT = np.dtype([("distance", "f4"), ("depth", "f4"), ("ground_depth", "f4"), ("weight", "f4")])
"""Of a pixel: its surface, the metres behind it that belong to it (more for ground points), and its say in a blend."""
GROUND_HEIGHT = 0.25
_EDGE = 2
"""Pixels over which a picture's colours run across an outline."""


def sight_of(raster: Raster) -> np.ndarray:
    """One record for each pixel, row by row, then one that sees nothing, for points outside the picture."""
    surface, lens = raster.surface, raster.camera.lens
    planes = (plane.cpu().numpy() for plane in (surface.distance, surface.height, surface.scatter, surface.rays[2]))
    across, down = (np.sin(np.pi * (np.arange(size) + 0.5) / size) for size in (lens.width, lens.height))
    sight = np.zeros(surface.index.size + 1, SIGHT)
    _fill_sight(surface.index >= 0, *planes, across ** (0 if lens.panoramic else 2), down * lens.fx**3, sight)
    return sight


@kernel
def _fill_sight(
    seen: np.ndarray,
    distance: np.ndarray,
    height: np.ndarray,
    scatter: np.ndarray,
    ray_z: np.ndarray,
    across: np.ndarray,
    down: np.ndarray,
    sight: np.ndarray,
) -> None:
    rows, columns = seen.shape
    for row in range(rows):
        above, below = max(row - _EDGE, 0), min(row + _EDGE, rows - 1)
        for column in range(columns):
            if not seen[row, column]:  # whatever fell here shows through a nearer surface
                continue
            left, right = max(column - _EDGE, 0), min(column + _EDGE, columns - 1)
            here, trust = distance[row, column], 1.0
            for i in range(above, below + 1):
                for j in range(left, right + 1):
                    if distance[i, j] < 0.8 * here - 0.5 and seen[i, j]:
                        # Beside a wall's edge the colour may be the wall's. Leaves are all edges, so there it is
                        # only given less say.
                        trust = min(trust, 0.0 if scatter[i, j] < SMOOTH_SCATTER else 0.05)
            slant = _steady_step(distance[above, column], here, distance[below, column])
            slant += _steady_step(distance[row, left], here, distance[row, right])
            pixel = sight[row * columns + column]
            pixel["distance"] = here
            pixel["depth"] = 0.08 + 0.006 * here + min(0.75 * slant, 0.08 * here) + 0.3 * min(scatter[row, column], 1)
            # At a grazing angle, the ground's own thickness spans metres of the ray.
            grazing = min(0.2 / (abs(ray_z[row, column]) + 1e-3), 0.2 * here)
            pixel["ground_depth"] = max(pixel["depth"], grazing * (height[row, column] < GROUND_HEIGHT))
            pixel["weight"] = trust * across[column] * down[row] / (here + 2) ** 3


@kernel
def _steady_step(before: float, here: float, after: float) -> float:
    """A slanted surface recedes alike on both sides of a pixel. A step does so on one side only, and gives 0."""
    return min(abs(here - before), abs(after - here)) if (here - before) * (after - here) > 0 else 0.0
