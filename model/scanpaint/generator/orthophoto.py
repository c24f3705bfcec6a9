"""Orthophotos: a scene from straight above, generated tile by tile."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, points_of
from scanpaint.edits import Edit
from scanpaint.generator.generator import Generator
from scanpaint.generator.inputs.ortho import OrthoInput, pixel_size_for, with_context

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


def generate_tile(
    scene: Scene,
    generator: Generator,
    month: float | None,
    edits: Sequence[Edit],
    tile: OrthoTile,
    ground_only: bool = False,
) -> tuple[OrthoInput, np.ndarray]:
    """A tile's input and image, with a margin that makes it join its neighbours without a seam."""
    inputs = OrthoInput(scene, tile.pixel, *with_context(tile.first, tile.last), ground_only)
    scene.scratch.release_pages()
    return inputs, generator.generate(inputs, edits, month)
