"""Back-projection: each point takes colour from the views that really see it."""

import numpy as np

from scanpaint.camera.projection import Projection
from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.colourize.visibility import GROUND_HEIGHT, sight_of
from scanpaint.kernels import in_parallel, kernel
from scanpaint.raster import Raster
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.zbuffer import project_block


class Blend:
    """A weighted mean of views. Near views, and the middle of each picture, weigh most."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud = cloud
        self._sums = np.zeros((len(cloud), 4), np.float32)  # weighted red, green and blue, and the weight

    def add(self, raster: Raster, picture: np.ndarray) -> None:
        """`picture` is H×W×3 uint8, the size of the raster."""
        cloud, colours, sight = self.cloud, np.ascontiguousarray(picture).reshape(-1, 3), sight_of(raster)
        blocks, camera = blocks_in_view(cloud, raster.camera), raster.camera.projection(cloud.frame)
        points, height = cloud.points.T, cloud.height
        in_parallel(
            lambda part: _add(points, height, blocks[part], camera, sight, colours, self._sums), len(blocks), 64
        )

    @property
    def seen(self) -> np.ndarray:
        return self._sums[:, 3] > 0

    def write_to(self, rgb: np.ndarray) -> None:
        """Points that no view saw keep what `rgb` holds."""
        in_parallel(lambda part: _divide(self._sums[part], rgb[part]), len(rgb), 100_000)


def pixels_seeing(raster: Raster, points: np.ndarray, height: np.ndarray) -> np.ndarray:
    """For some (3, N) points of the raster's cloud, the flat index of the pixel that sees each, or -1."""
    return _pixels_seeing(points, height, raster.camera.projection(raster.cloud.frame), sight_of(raster))


@kernel
def _weight(pixel: np.void, distance: float, height: float) -> float:
    behind = (distance - pixel["distance"]) / (pixel["ground_depth"] if height < GROUND_HEIGHT else pixel["depth"])
    return pixel["weight"] * (1 - behind) if behind < 1 else 0.0


@kernel
def _add(
    points: np.ndarray,
    height: np.ndarray,
    blocks: np.ndarray,
    camera: Projection,
    sight: np.ndarray,
    colours: np.ndarray,
    sums: np.ndarray,
) -> None:
    pixels, distances = np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float32)
    for block in blocks:
        for n in range(project_block(points, block, camera, pixels, distances)):
            point = block * BLOCK + n
            weight = _weight(sight[pixels[n]], distances[n], height[point])
            if weight > 0:
                for channel in range(3):
                    sums[point, channel] += weight * colours[pixels[n], channel]
                sums[point, 3] += weight


@kernel
def _pixels_seeing(points: np.ndarray, height: np.ndarray, camera: Projection, sight: np.ndarray) -> np.ndarray:
    seeing, pixels, distances = (
        np.full(len(height), -1, np.int32),
        np.empty(BLOCK, np.uint32),
        np.empty(BLOCK, np.float32),
    )
    for block in range(-(-len(height) // BLOCK)):
        for n in range(project_block(points, block, camera, pixels, distances)):
            if _weight(sight[pixels[n]], distances[n], height[block * BLOCK + n]) > 0:
                seeing[block * BLOCK + n] = pixels[n]
    return seeing


@kernel
def _divide(sums: np.ndarray, rgb: np.ndarray) -> None:
    for point in range(len(sums)):
        if sums[point, 3] > 0:
            for channel in range(3):
                rgb[point, channel] = min(sums[point, channel] / sums[point, 3] + 0.5, 255)
