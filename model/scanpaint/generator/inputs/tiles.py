"""Square tiles of a scene, for what is derived only where and when a season needs it.

They are anchored to the file's coordinates, so what is derived from one is the same from every view.
"""

import weakref
from collections.abc import Callable, Iterator
from functools import lru_cache, wraps
from typing import TypeVar

import numpy as np

from scanpaint.cloud.samples import blocks_within
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, points_of

Result = TypeVar("Result")
Tile = tuple[int, int]

SIDE = 25.6
"""Metres."""
_CACHED = 512  # tiles: more than any view has in range


def cached_by_tile(derive: Callable[[Scene, Tile], Result]) -> Callable[[Scene, Tile], Result]:
    """A decorator that keeps the latest tiles' results, without keeping their scenes alive."""

    @lru_cache(_CACHED)
    def cached(reference: weakref.ref[Scene], tile: Tile) -> Result:
        scene = reference()
        assert scene is not None
        return derive(scene, tile)

    return wraps(derive)(lambda scene, tile: cached(weakref.ref(scene), tile))


def by_tile(xy: np.ndarray) -> Iterator[tuple[Tile, np.ndarray]]:
    """Each tile that has any of these (2, N) local places, with the indices of those."""
    columns, rows = np.floor(xy / np.float32(SIDE)).astype(np.int64)
    keys = (columns << 32) + rows
    order = keys.argsort(kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ():
        yield (int(columns[members[0]]), int(rows[members[0]])), members


def points_in_cells(
    scene: Scene, tile: Tile, is_wanted: np.ndarray, cell: float, margin: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of the points in and around a tile, with their (2, N) cells, counted from the corner of the margin.

    Args:
        is_wanted: By material code.
        cell: Metres. It divides the tile's side.
        margin: In cells.
    """
    assert scene.material is not None
    first = np.multiply(tile, round(SIDE / cell)) - margin
    cells = round(SIDE / cell) + 2 * margin
    low, high = np.append(first * cell, -np.inf), np.append((first + cells) * cell, np.inf)
    for blocks in scene.scratch.index_batches(blocks_within(scene.block_bounds, low, high), BLOCK):
        points = points_of(blocks, len(scene))
        points = points[is_wanted.take(scene.material.take(points))]
        at = np.floor(scene.points.T[:2].take(points, axis=1) / np.float32(cell)).astype(np.intp) - first[:, None]
        inside = ((at >= 0) & (at < cells)).all(axis=0)
        yield points[inside], at[:, inside]
