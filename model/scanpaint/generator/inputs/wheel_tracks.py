"""Where traffic leaves snow on a road: along its edges, and a little between the wheel tracks."""

import numpy as np
from scipy import ndimage

from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene
from scanpaint.generator.inputs.tiles import SIDE, Tile, by_tile, cached_by_tile, points_in_cells

_CELL = 0.2  # metres
_MARGIN = 48  # cells: past the last of the profile
_PROFILE = {0.0: 0.95, 0.35: 0.8, 0.85: 0.3, 1.1: 0.04, 1.4: 0.04, 1.7: 0.33, 2.2: 0.33, 2.5: 0.04, 2.8: 0.04}
_PROFILE |= {3.1: 0.3, 3.9: 0.3, 4.2: 0.05, 4.5: 0.05, 4.8: 0.3, 5.3: 0.3, 5.6: 0.06, 5.9: 0.06, 6.3: 0.28, 8.0: 0.22}
"""The share of snow that stays, by metres from the road's edge: two lanes, each with two tracks."""
_SIDES = np.zeros(256, np.int8)
"""By material code: 1 for a road, and -1 for what borders one."""
_SIDES[[Material.ROAD, Material.MARKING]] = 1
_SIDES[[Material.PAVEMENT, Material.GRASS, Material.SOIL, Material.WATER, Material.WALL]] = -1
_HIGHEST = 0.5  # metres above the ground
_SPECKLE, _SMOOTHING = 2, 1.5
"""Cells. The first blur outvotes stray labels, and the second keeps tracks from following every notch in a kerb."""


def snow_on_road(scene: Scene, xy: np.ndarray) -> np.ndarray:
    """The share of snow that stays at each of these (2, N) local places on a road."""
    distance = np.empty(xy.shape[1], np.float32)
    for tile, members in by_tile(xy):
        at = xy[:, members] / _CELL - (np.multiply(tile, SIDE / _CELL)[:, None] - 0.5)
        distance[members] = ndimage.map_coordinates(_distance_to_edge(scene, tile), at, order=1, mode="nearest")
    return np.interp(distance, list(_PROFILE), list(_PROFILE.values())).astype(np.float32)


@cached_by_tile
def _distance_to_edge(scene: Scene, tile: Tile) -> np.ndarray:
    """Metres from each of a tile's cells, and one more all round, to the nearest ground that is no road."""
    assert scene.material is not None
    side = round(SIDE / _CELL) + 2 * _MARGIN
    votes = np.zeros(side * side)
    for points, (column, row) in points_in_cells(scene, tile, _SIDES != 0, _CELL, _MARGIN):
        weights = _SIDES.take(scene.material.take(points)) * (scene.height.take(points) < _HIGHEST)
        votes += np.bincount(column * side + row, weights, len(votes))
    is_road = ndimage.gaussian_filter(np.sign(votes).reshape(side, side), _SPECKLE) > -0.02  # or unscanned
    is_road[0, 0] = False  # too far away to matter, but the transform needs an edge
    distance = ndimage.gaussian_filter(ndimage.distance_transform_edt(is_road, _CELL), _SMOOTHING)
    return distance[_MARGIN - 1 : 1 - _MARGIN, _MARGIN - 1 : 1 - _MARGIN].astype(np.float32)
