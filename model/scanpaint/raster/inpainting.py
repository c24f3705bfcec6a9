"""Exemplar-based inpainting of the ground that removed points hid from the scanner."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.materials import GROUND, Material
from scanpaint.cloud.plan_grid import PlanGrid
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.edits.apply import KERB

_CELL = 0.1  # metres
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
_EXEMPLARY = [Material.UNKNOWN, *set(GROUND) - {Material.MARKING}]
_DETOUR = 2.5  # metres within which road is preferred under a vehicle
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
    places = gone.position[:2].T
    for grid in PlanGrid.over(np.stack([places - _SHADOW, places + _SHADOW], axis=1), _CELL, _MARGIN):
        near = grid.samples(scene)
        points = np.asarray(near.points)
        is_kept = removed.take(removed.searchsorted(points), mode="clip") != points
        if patch := _patch(
            grid, grid.within(gone), near.only(np.flatnonzero(is_kept & (near.is_ground | (near.height < KERB))))
        ):
            yield patch


def _patch(grid: PlanGrid, gone: Samples, ground: Samples) -> Patch | None:
    from scipy import ndimage  # a third of a second, which most commands can spare

    terrain = np.full(grid.shape, np.nan, np.float32)
    terrain[grid.cells_of(gone)] = gone.position[2] - gone.above_ground
    to_gone, nearest = ndimage.distance_transform_edt(np.isnan(terrain), _CELL, return_indices=True)
    cells = grid.cells_of(ground)
    is_level = np.abs(ground.position[2] - terrain[*nearest][*cells]) < _SAME_LEVEL
    is_fit = is_level & np.isin(ground.material, _EXEMPLARY)
    exemplars = np.flatnonzero(is_fit & (to_gone[*cells] > _CLEARANCE) & (to_gone[*cells] < _SHADOW + _CLOSING))
    if len(exemplars) < _CANDIDATES:
        return None

    counts = grid.sums(ground, is_level)
    to_ground = ndimage.distance_transform_edt(counts == 0, _CELL)
    is_enclosed = ndimage.distance_transform_edt(to_ground <= _CLOSING, _CELL) > _CLOSING
    is_hidden = (to_gone < _SHADOW) & (is_enclosed | ((to_gone < _CLEARANCE) & (to_ground < _CLOSING)))
    # The patch is as dense as the ground around it, and leaves alone the usual gaps between that ground's points.
    usual = ndimage.uniform_filter(counts, _MARGIN)
    usual /= np.maximum(ndimage.uniform_filter((to_ground < 3 * _CELL).astype(np.float32), _MARGIN), 0.05)
    widest = _CELL * np.maximum(2 / np.sqrt(usual + 1e-6), 2)
    is_hole = (ndimage.distance_transform_edt(to_ground < widest, _CELL) < widest - _CELL / 2) & (counts == 0)
    missing = np.minimum(usual, _MOST_IN_A_CELL) * is_hidden * is_hole

    random = np.random.default_rng((grid.tile + ground.frame.anchor[:2]) % 2**32)
    places = np.repeat(np.arange(missing.size), (missing * grid.is_own + random.random(grid.shape)).astype(int).ravel())
    if not len(places):
        return None
    x, y = np.unravel_index(places, grid.shape)
    places = places[np.lexsort([x // 16, y // 16])]  # so that a block's points lie together
    xy = grid.corners_of(np.unravel_index(places, grid.shape) + random.random((2, len(places))))
    is_under_car = ndimage.binary_closing(grid.sums(gone, gone.material == Material.VEHICLE) > 0, np.ones((7, 7)))
    chosen, z = _from_exemplars(xy, is_under_car.take(places), ground.only(exemplars), random)
    return Patch(np.vstack([xy, z]).astype(np.float32), np.asarray(ground.points)[exemplars[chosen]])


def _from_exemplars(
    xy: np.ndarray, prefers_road: np.ndarray, exemplars: Samples, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """For each place, a typical one of the nearby exemplars of the commonest material, and the mean z of all."""
    from scipy.spatial import KDTree

    # One from each cell, so that the candidates spread wider than a marking.
    _, spread = np.unique([1, 1j] @ (exemplars.position[:2] // (2 * _CELL)), return_index=True)
    # A third axis sets the road apart from other ground. Most places lie halfway between the two.
    tree = KDTree(np.vstack([exemplars.position[:2], _DETOUR * (exemplars.material != Material.ROAD)]).T[spread])
    _, nearest = tree.query(
        np.vstack([xy, _DETOUR / 2 * ~prefers_road]).T, np.arange(min(_CANDIDATES, len(spread))) + 1
    )
    candidates = spread[nearest]
    rows = np.arange(len(candidates))
    materials = exemplars.material[candidates]
    present = np.unique(materials)
    is_other = materials != present[np.argmax([(materials == one).sum(axis=1) for one in present], axis=0), None]
    ranked = (exemplars.reflectance[candidates] + 2 * is_other).argsort(axis=1)
    # The brightest may be paint, which would be scattered over the patch.
    ranks = (random.uniform(0.25, 0.6, len(rows)) * (~is_other).sum(axis=1)).astype(int)
    chosen = candidates[rows, ranked[rows, ranks]]
    return chosen, exemplars.position[2, candidates].mean(axis=1)
