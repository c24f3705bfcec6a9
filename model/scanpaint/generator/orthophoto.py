"""A cloud from straight above, generated tile by tile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.edits import Edit
from scanpaint.generator.generator import Generator
from scanpaint.generator.overhead import Overhead, pixel_for, with_context
from scanpaint.scratch import trim, turns

TILE = 768
"""Pixels a side."""


class Tile(NamedTuple):
    pixel: float
    first: np.ndarray
    last: np.ndarray
    """The column and row of the outermost pixels that have a point."""
    blocks: np.ndarray
    """Those of the cloud that have a point in it."""


def tiles_of(cloud: Cloud, pixel: float | None = None, start: ArrayLike = (0, 0)) -> list[Tile]:
    """Only where there are points, so that a stray one far away costs little. One has its corner at `start`."""
    pixel = pixel or pixel_for(cloud)
    corner = np.floor(np.divide(start, np.float32(pixel))).astype(int)
    corners = np.floor(cloud.block_bounds[..., :2] / np.float32(pixel)).astype(int)
    is_split = np.diff((corners - corner) // TILE, axis=1).any(axis=(1, 2))
    found = [(np.flatnonzero(~is_split), corners[~is_split])]
    for blocks in turns(np.flatnonzero(is_split), BLOCK):  # each of their points counts for itself
        points = points_of(cloud, blocks)
        found.append((points // BLOCK, pixels_of(cloud, points, pixel).T[:, None].repeat(2, axis=1)))
    blocks, corners = (np.concatenate(part) for part in zip(*found, strict=True))
    _, tile = np.unique((corners[:, 0] - corner) // TILE @ [1j, 1], return_inverse=True)
    members = np.split(tile.argsort(), np.bincount(tile).cumsum()[:-1])
    return [Tile(pixel, corners[own, 0].min(0), corners[own, 1].max(0), np.unique(blocks[own])) for own in members]


def points_of(cloud: Cloud, blocks: np.ndarray) -> np.ndarray:
    points = (blocks[:, None] * BLOCK + np.arange(BLOCK)).ravel()
    return points[: points.searchsorted(len(cloud))]


def pixels_of(cloud: Cloud, points: np.ndarray, pixel: float) -> np.ndarray:
    """(2, N) columns and rows."""
    return np.floor(cloud.points.T[:2].take(points, axis=1) / np.float32(pixel)).astype(int)


def generate_tile(
    cloud: Cloud, generator: Generator, month: float, edits: Sequence[Edit], tile: Tile, ground_only: bool = False
) -> tuple[Overhead, np.ndarray]:
    """With a margin around the tile, which makes it join its neighbours without a seam."""
    overhead = Overhead(cloud, tile.pixel, *with_context(tile.first, tile.last), ground_only)
    trim()
    return overhead, generator.picture_of(overhead, month, edits)
