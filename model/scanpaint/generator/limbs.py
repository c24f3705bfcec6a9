"""The limbs of bare trees. A scan in leaf hardly sees them, so they are grown through each crown's points.

They are the shortest paths from the ground, as in Xu and others (2007), as thick as the pipe model makes them.
"""

from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene
from scanpaint.generator.inputs.points import material_mask
from scanpaint.generator.inputs.tiles import SIDE, Tile, cached_by_tile, points_in_cells
from scanpaint.raster.hole_filling import FilledRaster
from scanpaint.raster.segments import draw_segments
from scanpaint.runtime.kernels import kernel

REACH = 70.0
"""Metres from a camera within which limbs are drawn."""
_CELL = 0.32  # metres between nodes
_MARGIN, _LAYERS = 20, 128  # cells: a large crown's radius, and a tall tree's height
_NEIGHBOURS, _LONGEST = 10, 2.0  # of a node, and within so many metres
_IS_TREE = material_mask(Material.FOLIAGE, Material.EVERGREEN, Material.WOOD)
_THROUGH_WOOD, _THROUGH_AIR = 0.3, 3.0
"""The cost of a metre along scanned wood, and up from the ground, relative to one through leaves."""
_ROUNDS, _ATTRACTION = 2, 0.2
"""Paths are found again with nodes cheaper by this power of what they carried, so that they gather into limbs."""
_SMOOTHING = 3  # passes
_TWIG, _PIPE_EXPONENT, _THICKEST = 0.0045, 0.42, 0.14
"""A twig's radius in metres, the power of the number of nodes carried that thickens it, and its limit."""
_UNDERSIDE = 0.4  # metres: a surface this little in front of a limb is taken to be its own bark


def limb_coverage(filled: FilledRaster, is_scanned: np.ndarray) -> np.ndarray:
    """(H, W): the share of each pixel that is covered by limbs in front of the raster's scanned pixels."""
    scene = filled.scene.whole
    limit = np.where(is_scanned, filled.distance.cpu().numpy() + _UNDERSIDE, np.inf)
    clear = np.ones(limit.shape, np.float32)
    eye = scene.frame.to_local(filled.camera.position)[:2]
    first, last = np.floor(np.add.outer([-REACH, REACH], eye) / SIDE).astype(int).tolist()
    for tile in product(range(first[0], last[0] + 1), range(first[1], last[1] + 1)):
        draw_segments(_limbs_of(scene, tile), filled.camera.projection(scene.frame), limit, clear)
    return 1 - clear


@cached_by_tile
def _limbs_of(scene: Scene, tile: Tile) -> np.ndarray:
    """The segments that end in a tile, as `draw_segments` takes them."""
    assert scene.material is not None
    points, is_own = _nodes_of(scene, tile)
    if len(points) < 2:
        return np.zeros((0, 7), np.float32)
    xyz = scene.points[points].astype(np.float64)
    is_wood = scene.material[points] == Material.WOOD
    parent, carried = _grow(xyz, scene.height[points], is_wood)
    xyz = _smoothed(xyz, parent, carried, is_wood)
    drawn = np.flatnonzero(is_own & (parent >= 0))
    radius = np.minimum(_TWIG * carried[drawn] ** _PIPE_EXPONENT, _THICKEST)
    return np.column_stack([xyz[drawn], xyz[parent[drawn]], radius]).astype(np.float32)


def _nodes_of(scene: Scene, tile: Tile) -> tuple[np.ndarray, np.ndarray]:
    """One point from each cell of the trees in and around a tile, and a mask of those in it."""
    side = round(SIDE / _CELL) + 2 * _MARGIN
    grid = np.full((side, side, _LAYERS), -1, np.int32)
    for points, (column, row) in points_in_cells(scene, tile, _IS_TREE, _CELL, _MARGIN):
        grid[column, row, (scene.height[points] / _CELL).clip(0, _LAYERS - 1).astype(np.intp)] = points
    cells = np.argwhere(grid >= 0)
    inside = (cells >= _MARGIN) & (cells < side - _MARGIN)
    return grid[*cells.T], inside[:, 0] & inside[:, 1]


def _grow(xyz: np.ndarray, height: np.ndarray, is_wood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each node's parent, which is -1 for a root, and the number of nodes that it carries."""
    count = len(xyz)
    lengths, neighbours = KDTree(xyz).query(xyz, range(2, 2 + _NEIGHBOURS), distance_upper_bound=_LONGEST)
    nodes, ranks = np.nonzero(neighbours < count)
    others, lengths = neighbours[nodes, ranks], lengths[nodes, ranks]
    # The ground is one more node, with an edge to every other.
    ends = np.append(nodes, np.full(count, count)).astype(np.int32), np.append(others, range(count)).astype(np.int32)
    carried = np.ones(count)
    for _ in range(_ROUNDS):
        cost = np.where(is_wood, _THROUGH_WOOD, 1) * carried**-_ATTRACTION
        costs = np.append(lengths * np.maximum(cost[nodes], cost[others]), _THROUGH_AIR * height.clip(min=0)) + 1e-6
        graph = coo_array((costs, ends), (count + 1, count + 1))
        distance, parent = dijkstra(graph, directed=False, indices=count, return_predecessors=True)
        parent = np.where(parent[:count] == count, -1, parent[:count])
        carried = _descendants(parent, np.argsort(-distance[:count]))
    return parent, carried


@kernel
def _descendants(parent: np.ndarray, tips_first: np.ndarray) -> np.ndarray:
    counts = np.ones(len(parent))
    for node in tips_first:
        if parent[node] >= 0:
            counts[parent[node]] += counts[node]
    return counts


def _smoothed(xyz: np.ndarray, parent: np.ndarray, carried: np.ndarray, is_fixed: np.ndarray) -> np.ndarray:
    """The nodes after Laplacian smoothing, in which the heavier child pulls harder, so that limbs run straight."""
    children = np.flatnonzero(parent >= 0)
    pull = coo_array((carried[children] ** 2, (parent[children], children)), (len(xyz), len(xyz))).tocsr()
    total = pull.sum(axis=1)
    inner = np.flatnonzero((total > 0) & (parent >= 0) & ~is_fixed)
    xyz = xyz.copy()
    for _ in range(_SMOOTHING):
        xyz[inner] = (xyz[inner] + xyz[parent[inner]] + (pull @ xyz)[inner] / total[inner, None]) / 3
    return xyz
