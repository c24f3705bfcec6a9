"""Square grids over the plan, for finding things by image processing, one tile at a time."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scanpaint.cloud.frame import ANCHOR
from scanpaint.cloud.samples import Samples, blocks_within
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import points_of

TILE = ANCHOR
"""Metres a side, so that tiles are fixed to the file's coordinates."""


@dataclass(frozen=True)
class PlanGrid:
    """The cells of one tile and of a margin around it. An image of it is indexed by x and then y."""

    tile: tuple[int, int]
    cell: float
    """Metres. It divides the tile's side."""
    margin: int
    """Cells."""

    @classmethod
    def over(cls, boxes: np.ndarray, cell: float, margin: int) -> list[Self]:
        """The grids of the tiles that any of some (N, 2, 2 or 3) local boxes overlap."""
        spans = np.floor(boxes[:, :, :2] / TILE).astype(int).reshape(-1, 4)
        spans = spans[np.diff(spans, axis=0, prepend=np.nan).any(axis=1)].tolist()  # most repeat the one before
        tiles = {(x, y) for x0, y0, x1, y1 in spans for x in range(x0, x1 + 1) for y in range(y0, y1 + 1)}
        return [cls(tile, cell, margin) for tile in sorted(tiles)]

    @property
    def shape(self) -> tuple[int, int]:
        side = round(TILE / self.cell) + 2 * self.margin
        return side, side

    @property
    def first(self) -> np.ndarray:
        """(2, 1): the number of its first cell, counted from the local origin."""
        return np.array(self.tile)[:, None] * round(TILE / self.cell) - self.margin

    @property
    def is_own(self) -> np.ndarray:
        """A mask of the tile without its margin."""
        return np.pad(np.ones(np.subtract(self.shape, 2 * self.margin), bool), self.margin)

    def cells_of(self, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
        x, y = np.floor(samples.position[:2] / self.cell).astype(np.int64) - self.first
        return x, y

    def corners_of(self, cells: np.ndarray) -> np.ndarray:
        """The (2, N) local places of (2, N) cells."""
        return (cells + self.first) * self.cell

    def within(self, samples: Samples) -> Samples:
        x, y = self.cells_of(samples)
        return samples.only(np.flatnonzero((np.minimum(x, y) >= 0) & (np.maximum(x, y) < self.shape[0])))

    def samples(self, scene: Scene) -> Samples:
        """The scene's points in it."""
        scene.scratch.release_pages()
        low, high = self.corners_of(np.array([[0, self.shape[0]]])).T
        blocks = blocks_within(scene.block_bounds, np.append(low, -np.inf), np.append(high, np.inf))
        return self.within(Samples.of_points(scene, points_of(blocks, len(scene))))

    def sums(self, samples: Samples, weights: np.ndarray | None = None) -> np.ndarray:
        """An image of the number of samples in each cell, or of the sum of their weights."""
        cells = np.ravel_multi_index(self.cells_of(samples), self.shape)
        return np.bincount(cells, weights, self.shape[0] ** 2).reshape(self.shape).astype(np.float32)


def clusters(xy: np.ndarray, link: float) -> list[np.ndarray]:
    """The indices of (N, 2) places, by single-linkage clustering. They should be about one to a cell of a grid."""
    from scipy import sparse, spatial  # a third of a second, which most commands can spare

    pairs = spatial.KDTree(xy).query_pairs(link, output_type="ndarray")
    graph = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), (len(xy), len(xy)))
    count, labels = sparse.csgraph.connected_components(graph, directed=False)
    return np.split(labels.argsort(kind="stable"), np.bincount(labels).cumsum()[:-1])[:count]
