"""Exemplar-based inpainting of the ground that removed points hid from the scanner."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.materials import GROUND, Material
from scanpaint.cloud.samples import Samples, blocks_within
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import points_of

_CELL = 0.1  # metres
_TILE = 256  # cells
_MARGIN = 64  # cells around a tile: past the shadow, and the closing of that
_SHADOW = 3.0
"""Metres from removed points within which a gap in the ground is taken for their shadow."""
_CLOSING = 2.5
"""Metres: the radius of the widest gap that is closed. Beyond a wider one, the scan has ended."""
_TALLEST = 4.5
"""Metres. What is removed above this, such as a crown, hid no ground."""
_SAME_LEVEL = 1.0
"""Metres from the terrain under the removed points within which ground is not that of a bridge's other level."""
_CLEARANCE = 0.4
"""Metres from removed points within which the ground is no exemplar: it has their shade, and bits of their tyres."""
_CANDIDATES = 24
_MOST_IN_A_CELL = 12


class Patch(NamedTuple):
    """Made-up points of ground."""

    position: np.ndarray
    """(3, N) float32 local metres."""
    exemplars: np.ndarray
    """For each, the scanned point whose attributes it has."""


def inpainted_ground(scene: Scene, removed: np.ndarray) -> Iterator[Patch]:
    """The ground under and behind the points at these sorted indices, tile by tile."""
    gone = Samples.of_points(scene, removed)
    gone = gone.only(np.flatnonzero(gone.height < _TALLEST))
    cells = _cells_of(gone.position)
    occupied = np.unique(cells[0] // _MARGIN + 1j * (cells[1] // _MARGIN))
    near = (occupied[:, None] + [x + 1j * y for x in (-1, 0, 1) for y in (-1, 0, 1)]).ravel() * _MARGIN / _TILE
    for tile in np.unique(np.floor(near.real) + 1j * np.floor(near.imag)):
        first = np.array([[int(tile.real)], [int(tile.imag)]]) * _TILE - _MARGIN
        if len(own := np.flatnonzero(_is_inside(cells - first))):
            ground = _ground_in(scene, first, removed)
            if patch := _patch(gone.only(own), ground, first):
                yield patch
        scene.scratch.release_pages()


def _cells_of(position: np.ndarray) -> np.ndarray:
    return np.floor(position[:2] / _CELL).astype(np.int64)


def _is_inside(cells: np.ndarray) -> np.ndarray:
    return (cells.min(axis=0) >= 0) & (cells.max(axis=0) < _TILE + 2 * _MARGIN)


def _ground_in(scene: Scene, first: np.ndarray, removed: np.ndarray) -> Samples:
    """The ground that remains in a tile and its margin."""
    low, high = np.append(first * _CELL, -np.inf), np.append((first + _TILE + 2 * _MARGIN) * _CELL, np.inf)
    points = points_of(blocks_within(scene.block_bounds, low, high), len(scene))
    samples = Samples.of_points(scene, points[removed.take(removed.searchsorted(points), mode="clip") != points])
    is_ground = samples.is_ground & np.isin(samples.material, (Material.UNKNOWN, *GROUND))
    return samples.only(np.flatnonzero(is_ground & _is_inside(_cells_of(samples.position) - first)))


def _patch(gone: Samples, ground: Samples, first: np.ndarray) -> Patch | None:
    from scipy import ndimage  # a third of a second, which most commands can spare

    shape = (_TILE + 2 * _MARGIN,) * 2
    terrain = np.full(shape, np.nan, np.float32)
    terrain[*_cells_of(gone.position) - first] = gone.position[2] - gone.above_ground
    to_gone, nearest = ndimage.distance_transform_edt(np.isnan(terrain), _CELL, return_indices=True)
    cells = _cells_of(ground.position) - first
    is_level = np.abs(ground.position[2] - terrain[*nearest][*cells]) < _SAME_LEVEL
    exemplars = np.flatnonzero(is_level & (to_gone[*cells] > _CLEARANCE) & (to_gone[*cells] < _SHADOW + _CLOSING))
    if len(exemplars) < _CANDIDATES:
        return None

    counts = np.bincount(np.ravel_multi_index(cells[:, is_level], shape), minlength=terrain.size).reshape(shape)
    to_ground = ndimage.distance_transform_edt(counts == 0, _CELL)
    is_enclosed = ndimage.distance_transform_edt(to_ground <= _CLOSING, _CELL) > _CLOSING
    is_hidden = (to_gone < _SHADOW) & (is_enclosed | ((to_gone < _CLEARANCE) & (to_ground < _CLOSING)))
    # The patch is as dense as the ground around it, and leaves alone the usual gaps between that ground's points.
    usual = ndimage.uniform_filter(counts.astype(np.float32), _MARGIN)
    usual /= np.maximum(ndimage.uniform_filter((to_ground < 3 * _CELL).astype(np.float32), _MARGIN), 0.05)
    missing = np.minimum(usual, _MOST_IN_A_CELL) * is_hidden * (to_ground**2 * usual > 0.9 * _CELL**2)

    random = np.random.default_rng((first.ravel() + ground.frame.anchor[:2] * _TILE) % 2**32)
    own = missing[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    places = np.repeat(np.arange(own.size), (own + random.random(own.shape)).astype(int).ravel())
    if not len(places):
        return None
    xy = (np.unravel_index(places, own.shape) + random.random((2, len(places))) + first + _MARGIN) * _CELL
    xy = xy[:, np.lexsort(xy // 1.6)]  # so that a block's points lie together
    chosen, z = _from_exemplars(xy, ground.only(exemplars), random)
    return Patch(np.vstack([xy, z]).astype(np.float32), np.asarray(ground.points)[exemplars[chosen]])


def _from_exemplars(xy: np.ndarray, exemplars: Samples, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """For each place, one of the nearest exemplars that is like most of them, and their mean z."""
    from scipy.spatial import KDTree

    # One from each cell, so that the candidates spread wider than a marking.
    _, spread = np.unique([1, 1j] @ (_cells_of(exemplars.position) // 2), return_index=True)
    _, nearest = KDTree(exemplars.position[:2, spread].T).query(xy.T, np.arange(min(_CANDIDATES, len(spread))) + 1)
    candidates = spread[nearest]
    rows = np.arange(len(candidates))
    by_reflectance = np.take_along_axis(candidates, exemplars.reflectance[candidates].argsort(axis=1), axis=1)
    # The brighter half may be paint, which would be scattered over the patch.
    chosen = by_reflectance[rows, (random.uniform(0.2, 0.6, len(rows)) * candidates.shape[1]).astype(int)]
    return chosen, exemplars.position[2, candidates].mean(axis=1)
