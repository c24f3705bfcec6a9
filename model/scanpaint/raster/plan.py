"""The cloud from straight above."""

import numpy as np

from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK
from scanpaint.raster.hole_filling import fill_from_nearest
from scanpaint.raster.picking import Pick
from scanpaint.runtime.kernels import kernel

GROUND_CEILING = 0.5
"""Metres of height up to which a plan of the ground alone shows points."""
FILLED_GAP = 0.4
"""Metres from a point that its value is spread, or a pixel and a half if that is more."""


class Plan:
    """The highest point of each pixel. Image coordinates are metres along the plan's axes; row 0 is the lower edge."""

    camera = None

    def __init__(
        self,
        scene: Scene,
        box: np.ndarray,
        pixel: float,
        ceiling: float = np.inf,
        *,
        turn: float = 0.0,
        clip: np.ndarray | None = None,
    ) -> None:
        """A plan of the points in the (2, 3) `box` that are at most `ceiling` metres above the ground.

        Args:
            turn: The radians by which the axes of the plan and of `box` are anticlockwise from local x and y.
            clip: A second box, along the local axes, that the points must be in.
        """
        self.scene = scene
        self.corner = box[0, :2]
        self.pixel = pixel
        self.axes = plan_axes(turn)
        sides = box[:, :2] + [[0], [pixel]]  # the last row and column reach past the box
        corners = np.array([[x, y] for x in sides[:, 0] for y in sides[:, 1]]) @ self.axes
        local = np.column_stack([[corners.min(axis=0), corners.max(axis=0)], box[:, 2]])
        local = local if clip is None else local.clip(*clip)
        index = _highest(scene.points.T, scene.height, scene.block_bounds, box, local, self.axes, pixel, ceiling)
        self.hit = index >= 0
        self.index, squared_gap = fill_from_nearest(index)
        self.valid = ((squared_gap <= max(FILLED_GAP / pixel, 1.5) ** 2) & (self.index >= 0)).astype(np.float32)
        self.samples = Samples.of_points(scene, self.index.ravel())
        # At the pixels' centres, not at their points, so that an edit's outline is crisp on a sparse scan.
        centres = (np.indices(index.shape)[::-1].reshape(2, -1) + 0.5) * pixel + self.corner[:, None]
        self.samples.position[:2] = self.axes.T @ centres

    def pick(self, x: float, y: float, *, ground: bool = False) -> Pick | None:
        column, row = np.floor(([x, y] - self.corner) / self.pixel).astype(int)
        rows, columns = self.index.shape
        if not (0 <= row < rows and 0 <= column < columns) or self.index[row, column] < 0:
            return None
        sample = row * columns + column
        position = np.append([x, y] @ self.axes, self.samples.position[2, sample])
        if ground:
            return Pick(on_ground(self.scene, position)[0], sample, True)
        if not self.valid[row, column]:
            return None
        return Pick(position, sample, bool(self.samples.is_ground[sample]))

    def to_image(self, positions: np.ndarray) -> np.ndarray:
        return positions[:, :2] @ self.axes.T


def plan_axes(turn: float) -> np.ndarray:
    """The 2×2 rotation whose rows are a turned plan's rightward and upward directions."""
    return np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])


@kernel
def _highest(
    points: np.ndarray,
    height: np.ndarray,
    bounds: np.ndarray,
    box: np.ndarray,
    local: np.ndarray,
    axes: np.ndarray,
    pixel: float,
    ceiling: float,
) -> np.ndarray:
    columns, rows = np.maximum(np.ceil((box[1, :2] - box[0, :2]) / pixel), 1)
    index = np.full((int(rows), int(columns)), -1, np.int32)
    top = np.full(index.shape, local[0, 2])
    for block in range(len(bounds)):
        if (bounds[block, 1] < local[0]).any() or (bounds[block, 0] > local[1]).any():
            continue
        for n in range(block * BLOCK, min((block + 1) * BLOCK, len(height))):
            x, y, z = points[0, n], points[1, n], points[2, n]
            column = (axes[0, 0] * x + axes[0, 1] * y - box[0, 0]) / pixel
            row = (axes[1, 0] * x + axes[1, 1] * y - box[0, 1]) / pixel
            inside = 0 <= row < rows and 0 <= column < columns
            inside &= local[0, 0] <= x <= local[1, 0] and local[0, 1] <= y <= local[1, 1]
            if inside and height[n] <= ceiling and top[int(row), int(column)] <= z <= local[1, 2]:
                top[int(row), int(column)], index[int(row), int(column)] = z, n
    return index
