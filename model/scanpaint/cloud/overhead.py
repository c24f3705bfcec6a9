"""A scene from straight above: the tiles of its orthophoto, and the points that one shows."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.samples import blocks_within
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, points_of
from scanpaint.runtime.kernels import kernel

_FINEST_PIXEL = 0.25  # metres
_THICKNESS = 0.3
"""Metres under the top of a level surface within which a point still belongs to it."""
_CROWN_GAP = 3
"""Pixels. A photo shows a crown as closed, also where the scan has gaps up to this size in it."""
_WALL = 0.3
"""The horizontality and the roughness under which a point is on a wall, which no orthophoto shows."""
TILE = 768
"""Pixels a side."""


class OrthoTile(NamedTuple):
    """A square of the orthophoto that has points."""

    pixel: float
    first: np.ndarray
    last: np.ndarray
    """The column and row of the outermost pixels that have a point."""
    blocks: np.ndarray
    """The cloud's blocks that have a point in it."""


def pixel_size_for(scene: Scene) -> float:
    """A pixel size in metres: the power of two that gives a pixel about one point."""
    return max(_FINEST_PIXEL, 2.0 ** round(math.log2(0.85 / math.sqrt(scene.density.median))))


def tiles_of(scene: Scene, pixel: float | None = None, start: ArrayLike = (0, 0)) -> list[OrthoTile]:
    """The tiles that have points, so that a stray one far away costs little. One has its corner at `start`."""
    pixel = pixel or pixel_size_for(scene)
    corner = np.floor(np.divide(start, np.float32(pixel))).astype(int)
    corners = np.floor(scene.block_bounds[..., :2] / np.float32(pixel)).astype(int)
    is_split = np.diff((corners - corner) // TILE, axis=1).any(axis=(1, 2))
    found = [(np.flatnonzero(~is_split), corners[~is_split])]
    for blocks in scene.scratch.index_batches(np.flatnonzero(is_split), BLOCK):  # each point counts for itself
        points = points_of(blocks, len(scene))
        found.append((points // BLOCK, pixels_of(scene, points, pixel).T[:, None].repeat(2, axis=1)))
    blocks, corners = (np.concatenate(part) for part in zip(*found, strict=True))
    _, tile = np.unique((corners[:, 0] - corner) // TILE @ [1j, 1], return_inverse=True)
    members = np.split(tile.argsort(), np.bincount(tile).cumsum()[:-1])
    return [OrthoTile(pixel, corners[n, 0].min(0), corners[n, 1].max(0), np.unique(blocks[n])) for n in members]


def pixels_of(cloud: Cloud, points: np.ndarray, pixel: float) -> np.ndarray:
    """(2, N) columns and rows."""
    return np.floor(cloud.points.T[:2].take(points, axis=1) / np.float32(pixel)).astype(int)


def points_in(scene: Scene, tile: OrthoTile) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of the indices of a tile's points, with their (2, N) columns and rows."""
    for blocks in scene.scratch.index_batches(tile.blocks, BLOCK):
        points = points_of(blocks, len(scene))
        pixels = pixels_of(scene, points, tile.pixel)
        is_inside = ((pixels >= tile.first[:, None]) & (pixels <= tile.last[:, None])).all(axis=0)
        yield points[is_inside], pixels[:, is_inside]


def seen_from_above(scene: Scene, tile: OrthoTile) -> Iterator[np.ndarray]:
    """Batches of the tile's points that lie on top."""
    low, high = tile.first - _CROWN_GAP, tile.last + 1 + _CROWN_GAP
    pixel, points = np.float32(tile.pixel), scene.points.T
    top = np.full(high - low, -np.inf, np.float32)
    around = blocks_within(scene.block_bounds, np.append(low * pixel, -np.inf), np.append(high * pixel, np.inf))
    for blocks in scene.scratch.index_batches(around, BLOCK):
        _raise_to_points(points, blocks, pixel, low, top)
    floor = ndimage.grey_closing(top, _CROWN_GAP) - np.float32(_THICKNESS + tile.pixel)  # a roof may slope
    floor = np.ascontiguousarray(floor[_CROWN_GAP:-_CROWN_GAP, _CROWN_GAP:-_CROWN_GAP])
    for blocks in scene.scratch.index_batches(tile.blocks, BLOCK):
        yield _above(points, scene.horizontality, scene.roughness, blocks, pixel, tile.first, floor)


@kernel
def _raise_to_points(points: np.ndarray, blocks: np.ndarray, pixel: float, low: np.ndarray, top: np.ndarray) -> None:
    for block in blocks:
        for n in range(block * BLOCK, min((block + 1) * BLOCK, points.shape[1])):
            i, j = math.floor(points[0, n] / pixel) - low[0], math.floor(points[1, n] / pixel) - low[1]
            if 0 <= i < top.shape[0] and 0 <= j < top.shape[1]:
                top[i, j] = max(top[i, j], points[2, n])


@kernel
def _above(
    points: np.ndarray,
    horizontality: np.ndarray,
    roughness: np.ndarray,
    blocks: np.ndarray,
    pixel: float,
    low: np.ndarray,
    floor: np.ndarray,
) -> np.ndarray:
    """The blocks' points that are over a grid of heights, and not on a wall."""
    found, count = np.empty(len(blocks) * BLOCK, np.int64), 0
    for block in blocks:
        for n in range(block * BLOCK, min((block + 1) * BLOCK, points.shape[1])):
            i, j = math.floor(points[0, n] / pixel) - low[0], math.floor(points[1, n] / pixel) - low[1]
            if 0 <= i < floor.shape[0] and 0 <= j < floor.shape[1]:
                found[count] = n
                count += points[2, n] > floor[i, j] and max(horizontality[n], roughness[n]) > _WALL
    return found[:count]


def mask_from_above(scene: Scene) -> np.ndarray:
    """Whether an orthophoto shows each point."""
    is_seen = np.zeros(len(scene), bool)
    for tile in tiles_of(scene):
        for points in seen_from_above(scene, tile):
            is_seen[points] = True
    return is_seen
