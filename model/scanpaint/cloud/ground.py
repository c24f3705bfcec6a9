"""What ground is, and the height above it: from the ground's class or with a progressive morphological filter."""

from collections import defaultdict
from itertools import product
from types import EllipsisType

import numpy as np
from scipy import ndimage

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import ANCHOR
from scanpaint.cloud.partition import Part, Partition
from scanpaint.cloud.raised_ground import add_raised_ground
from scanpaint.cloud.voxels import VOXEL, cell_starts, in_voxels
from scanpaint.progress import Progress
from scanpaint.runtime.kernels import kernel

GROUND_CLASSES = (2, 8, 11, 17)  # ground, model key point, road surface, bridge deck
IS_GROUND_CLASS = np.isin(np.arange(256), GROUND_CLASSES)
ON_GROUND, ON_LEVEL_GROUND = 0.12, 0.25
"""Metres of height below which a point is ground; the second for one on a level surface, such as a pavement."""

SQUARE, MARGIN = 256, 32
"""Cells, one voxel wide, that are filtered at once, and around those. Only squares that have points cost anything."""
OPENING_RADII = (1, 2, 4, 8, 16, 24)
"""The radii of the morphological openings, in cells. The largest removes a flat roof up to 38 m across."""
_HALO, _CONTEXT = 6.4, 2 * OPENING_RADII[-1] * VOXEL
"""Metres around a part in which every point shapes its terrain, and in which the openings look for lower ground."""
LAYER, LAYERS = 0.05, 12
"""The thickness in metres, and the number, of the slices above a cell's lowest point that may hold its floor."""
STEP, SLOPE = 0.2, 0.1
"""A cell is ground if it stands no more than STEP metres, plus SLOPE times the radius, above each opening."""
TERRAIN_CLASSES = (2, 8, 9, 11)
"""The classes that an airborne cloud's heights are measured from: the ground's, with water and without decks."""
_PIT = 0.3  # metres below its neighbours from which a cell may be a reflection
_LEAST_CLASSIFIED = 0.02
"""The share of a square's cells that must have those classes for them to be believed."""


def looks_like_ground(height: np.ndarray, horizontality: np.ndarray, roughness: np.ndarray) -> np.ndarray:
    """Whether points are ground by their geometry. `Samples.is_ground` adds what their classes say."""
    return (height < ON_GROUND) | ((height < ON_LEVEL_GROUND) & (horizontality > 0.9) & (roughness < 0.3))


def has_classified_terrain(cloud: Cloud, is_airborne: bool) -> bool:
    """Whether heights count from the ground's class. From the air, only that tells a wide roof from a hilltop."""
    return is_airborne and 2 in cloud.classes


def find_heights(cloud: Cloud, partition: Partition, is_airborne: bool, progress: Progress) -> np.ndarray:
    """Each point's height above the ground, in metres."""
    by_class = has_classified_terrain(cloud, is_airborne)
    origin_cell = cloud.frame.anchor[:2] * round(ANCHOR / VOXEL)

    def find(part: Part) -> np.ndarray:
        is_ground = np.isin(part.take(cloud.classification), TERRAIN_CLASSES) if by_class else None
        return height_above_ground(part.points, is_ground, origin_cell)

    height = cloud.scratch.zeros(len(cloud), np.float32)
    for part, found in partition.map(find, _HALO, "Finding the ground", progress, context=_CONTEXT):
        height[part.own] = found[: len(part)]
    return height


def height_above_ground(points: np.ndarray, is_ground: np.ndarray | None, origin_cell: np.ndarray) -> np.ndarray:
    """Heights in metres of (3, N) spatially sorted points. `is_ground` marks those of the terrain's classes.

    `origin_cell` is the origin's place among the file's cells, which fixes the squares to the file's coordinates.
    """
    voxel_starts = cell_starts(points)
    starts, cells = _column_runs(points, voxel_starts)
    lows = np.minimum.reduceat(points[2], starts[:-1])
    classed = lows if is_ground is None else np.minimum.reduceat(np.where(is_ground, points[2], np.inf), starts[:-1])
    squares, members = np.unique(((cells + origin_cell) // SQUARE) @ np.array([1, 1j]), return_inverse=True)
    grouped = np.split(np.argsort(members, kind="stable"), np.cumsum(np.bincount(members))[:-1])
    runs_in = defaultdict(lambda: np.empty(0, int), zip(squares.tolist(), grouped, strict=True))
    height = np.empty(points.shape[1], np.float32)
    for square in squares.tolist():
        own = runs_in[square]
        first, last = cells[own].min(axis=0) - MARGIN, cells[own].max(axis=0) + MARGIN
        near = np.concatenate([runs_in[square + complex(*step)] for step in product((-1, 0, 1), repeat=2)])
        near = near[((cells[near] >= first) & (cells[near] <= last)).all(axis=1)]
        by_class = is_ground is not None and np.isfinite(classed[near]).mean() >= _LEAST_CLASSIFIED
        lowest = np.full(last - first + 1, np.inf, np.float32)
        np.minimum.at(lowest, tuple((cells[near] - first).T), (classed if by_class else lows)[near])
        if by_class:
            terrain = ndimage.uniform_filter(_fill_from_nearest(lowest, np.isfinite(lowest)), 3)
        else:
            terrain = _terrain(lowest + _rise_to_floor(_count_layers(points, starts, near, cells, first, lowest)))
        _subtract_terrain(points, starts, own, terrain, first, height)
    if is_ground is None:
        add_raised_ground(points, voxel_starts, height)
    return height


def _rise_to_floor(layers: np.ndarray) -> np.ndarray:
    """The metres from each cell's lowest point up to the dense layer just above it, where there is one.

    Merged sweeps leave a thin mist of points below the road, so the lowest point can be well under it.
    """
    counted = layers.sum(axis=2) >= 8
    thick = ndimage.convolve1d(layers[counted], [1, 2, 1], axis=1, mode="constant")
    rise = np.zeros(counted.shape, np.float32)
    rise[counted] = (thick.argmax(axis=1) + 0.3) * LAYER * (thick.max(axis=1) > 0.14 * thick.sum(axis=1))
    return rise


def _terrain(lowest: np.ndarray) -> np.ndarray:
    """Ground level in every cell, from the lowest point in each (infinite where it has none)."""
    scanned = np.isfinite(lowest)
    # Reflections put stray points underground. Left in, each would pull its surroundings down with it.
    usual = _fill_from_nearest(lowest, scanned)
    usual[scanned] = _medians(usual, 5, scanned)
    # Among trees or cars, though, a low cell may be the only true ground.
    is_level = ndimage.uniform_filter((np.abs(lowest - usual) < 0.15).astype(np.float32), 5) > 0.4
    lowest = np.where((lowest < usual - _PIT) & is_level, usual, lowest)
    ground = scanned.copy()
    for radius in OPENING_RADII:
        eroded = np.where(scanned, ndimage.minimum_filter(lowest, 2 * radius + 1), -np.inf)
        ground &= lowest <= ndimage.maximum_filter(eroded, 2 * radius + 1) + STEP + SLOPE * radius * VOXEL
    return _medians(_fill_from_nearest(lowest, ground), 3, ...)


def _medians(values: np.ndarray, size: int, cells: np.ndarray | EllipsisType) -> np.ndarray:
    """A median filter at some cells. scipy's has no mask, and no vectorised sort."""
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(values, size // 2, "symmetric"), (size, size))[cells]
    return np.sort(windows.reshape(*windows.shape[:-2], size * size))[..., size * size // 2].copy()


def _fill_from_nearest(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    return values[tuple(ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True))]


def _column_runs(points: np.ndarray, voxel_starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs of points over one cell: where each starts (and the last ends), and its (N, 2) cell."""
    cells = np.floor(in_voxels(points[:2, voxel_starts[:-1]].T.astype(np.float64, "C"))).astype(np.int32)
    is_start = np.append(True, (cells[1:] != cells[:-1]).any(axis=1))
    return voxel_starts[np.append(is_start, True)], cells[is_start]


@kernel
def _count_layers(
    points: np.ndarray, starts: np.ndarray, runs: np.ndarray, cells: np.ndarray, first: np.ndarray, lowest: np.ndarray
) -> np.ndarray:
    layers = np.zeros((lowest.shape[0], lowest.shape[1], LAYERS), np.int32)
    for run in runs:
        i, j = cells[run, 0] - first[0], cells[run, 1] - first[1]
        for z in points[2, starts[run] : starts[run + 1]]:
            layer = (z - lowest[i, j]) / LAYER
            if layer < LAYERS:
                layers[i, j, np.uint32(layer)] += 1
    return layers


@kernel
def _subtract_terrain(
    points: np.ndarray, starts: np.ndarray, runs: np.ndarray, terrain: np.ndarray, first: np.ndarray, height: np.ndarray
) -> None:
    column, row = first
    for run in runs:
        for n in range(np.uint64(starts[run]), np.uint64(starts[run + 1])):  # unsigned indices need no wrapping
            u, v = in_voxels(points[0, n]) - column - 0.5, in_voxels(points[1, n]) - row - 0.5
            i, j = np.uint32(u), np.uint32(v)
            west = terrain[i, j] + (v - j) * (terrain[i, j + 1] - terrain[i, j])
            east = terrain[i + 1, j] + (v - j) * (terrain[i + 1, j + 1] - terrain[i + 1, j])
            height[n] = points[2, n] - (west + (u - i) * (east - west))
