"""Objects: trees, vehicles and buildings, found by clustering within a material.

Each kind's points are gathered into cells of the plan, and cells near each other are linked. A connected component
that is small enough is one object. A larger one is split among seeds, which are found by non-maximum suppression: each
cell goes to the seed with the cheapest path to it. An object's id is a hash of its seed's place in file coordinates.
"""

import heapq
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from scipy import sparse, spatial

from scanpaint.cloud.frame import ANCHOR
from scanpaint.cloud.materials import PLANTS, Material
from scanpaint.cloud.partition import Part, Partition
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import VOXEL, in_voxels
from scanpaint.progress import Progress, silent
from scanpaint.runtime.kernels import kernel


class _Kind(IntEnum):
    NONE = 0
    TREE = 1
    BUILDING = 2
    VEHICLE = 3
    GLASS = 4  # until it is given to a vehicle or a building


class _Rules(NamedTuple):
    """How one kind is clustered. Lengths are in metres; a pair is a length, and what each metre of height adds."""

    link: float
    """The farthest that linked cells' centroids lie apart."""
    whole: tuple[float, float]
    """The widest component that is never split."""
    spacing: tuple[float, float]
    """The least cost of a path between two seeds."""
    fewest_cells: int
    """Fewer are a fragment, which joins the nearest object."""


_RULES = {
    _Kind.TREE: _Rules(link=1.7, whole=(3, 0.3), spacing=(2.2, 0.2), fewest_cells=2),
    _Kind.BUILDING: _Rules(link=2.0, whole=(18, 0), spacing=(11, 0), fewest_cells=7),
    _Kind.VEHICLE: _Rules(link=0.75, whole=(0.5, 4), spacing=(0.5, 2), fewest_cells=6),
}
_MATERIALS = {
    _Kind.TREE: PLANTS,
    _Kind.BUILDING: (Material.WALL, Material.ROOF),
    _Kind.VEHICLE: (Material.VEHICLE, Material.TYRE),
    _Kind.GLASS: (Material.GLASS,),
}
_KIND_OF = np.select([np.isin(np.arange(256), one) for one in _MATERIALS.values()], list(_MATERIALS))
_HALO = 32.0  # metres: a building's whole width, and the spacing of its seeds
_CELLS_AT_ONCE = 300_000
_FRAGMENT_REACH = 4.0  # metres
_WINDSCREEN = 1.0
"""Metres from a vehicle's cell, in the plan and in height, within which glass is that vehicle's."""
_CLIMB = 2.0
"""The cost of each metre that a path from a seed climbs, which moves a boundary into the valley between two tops."""
_DESCENT = 0.6
"""The cost of each metre that a path to a higher top descends: a valley between two tops keeps both as seeds."""
_ROOF_STEP, _ROOF_SLOPE = 1.2, 0.7
"""Metres, and metres for each metre between them, by which two cells' tops differ at a break between buildings."""
_FINISH_STEP = 0.2
"""The same for the mean reflectance of their walls or roofs."""
_BREAK = 30.0
"""The cost of crossing a break. It exceeds any path within a house, so each side keeps its own seed."""
_WIDEST_WHOLE, _WIDEST_SPACING = 18.0, 12.0
"""Metres. They keep what decides a tall object's id nearby."""
_UNBROKEN = 28.0
"""Metres, corner to corner, of the largest building that is one object because it has no break."""
SECTION = np.uint32(1 << 31)
"""The bit of a building's id that is set if it is one section of a larger unbroken building."""

_CELL = np.dtype(
    [("kind", "u1"), ("hash", "u4"), ("count", "u4"), ("x", "f8"), ("y", "f8"), ("top", "f4"), ("reflectance", "f4")]
)
"""One kind's points over one square of the plan: their centroid, greatest height and mean reflectance."""


def find_objects(scene: Scene, progress: Progress = silent) -> np.ndarray:
    """Each point's object id, as uint32, or 0 for none. The scene must have materials."""
    objects = scene.scratch.zeros(len(scene), np.uint32)
    cells = _cells_of(scene, objects, progress)
    if not len(cells):
        return objects
    places = np.zeros((3, len(cells)), np.float32)
    places[:2] = cells["x"], cells["y"]
    ids = np.zeros(len(cells) + 1, np.uint32)
    partition = Partition(places, scene.scratch, _CELLS_AT_ONCE)
    for part, found in partition.map(lambda part: _cluster(part.take(cells)), _HALO, "Finding objects", progress):
        ids[1:][part.own] = found[: len(part)]
    for chunk in scene.chunks():
        objects[chunk] = ids.take(objects[chunk])
    return objects


def _cells_of(scene: Scene, numbers: np.ndarray, progress: Progress) -> np.ndarray:
    """The scene's cells, in spatial order. Each point's cell is written to `numbers`, counted from 1."""
    assert scene.material is not None
    attributes = scene.material, scene.height, scene.reflectance
    origin = scene.frame.anchor[:2] * round(ANCHOR / VOXEL)

    def gather(part: Part) -> np.ndarray:
        return _gather(part.points, *map(part.take, attributes), origin, numbers[part.own])

    cells: list[np.ndarray] = []
    for part, found in scene.partition.map(gather, 0, "Gathering objects' points", progress):
        if before := sum(map(len, cells)):
            numbers[part.own] += (numbers[part.own] > 0) * np.uint32(before)
        cells.append(found)
    return np.concatenate(cells)


def _cluster(cells: np.ndarray) -> np.ndarray:
    """Each cell's object id."""
    kinds = cells["kind"].copy()
    is_glass = kinds == _Kind.GLASS
    places = np.column_stack([cells["x"], cells["y"], cells["top"]])
    to_vehicle, _ = spatial.KDTree(places[kinds == _Kind.VEHICLE]).query(
        places[is_glass], distance_upper_bound=_WINDSCREEN
    )
    kinds[is_glass] = np.where(np.isfinite(to_vehicle), _Kind.VEHICLE, _Kind.BUILDING)
    ids = np.zeros(len(cells), np.uint32)
    for kind in _RULES:
        if (chosen := kinds == kind).any():
            ids[chosen] = _cluster_kind(cells[chosen], kind)
    return ids


def _cluster_kind(cells: np.ndarray, kind: _Kind) -> np.ndarray:
    rules = _RULES[kind]
    places = np.column_stack([cells["x"], cells["y"]])
    pairs = spatial.KDTree(places, balanced_tree=False).query_pairs(rules.link, output_type="ndarray")
    start, end = np.concatenate([pairs, pairs[:, ::-1]]).T
    length = np.hypot(cells["x"][end] - cells["x"][start], cells["y"][end] - cells["y"][start]) + 1e-6
    priority = cells["hash"] / 2**32
    if kind == _Kind.BUILDING:
        cost = length = length + _BREAK * _are_breaks(cells, start, end, length)
    else:
        links = np.bincount(start, minlength=len(cells))
        smoothed = (cells["top"] + np.bincount(start, cells["top"][end], len(cells))) / (1 + links)
        priority = smoothed + 0.01 * priority
        rise = smoothed[end] - smoothed[start]
        cost = length + _CLIMB * rise.clip(min=0)
        length += _DESCENT * (-rise).clip(min=0)

    def graph(weights: np.ndarray, kept: slice | np.ndarray = slice(None)) -> sparse.csr_array:
        return sparse.csr_array((weights[kept], (start[kept], end[kept])), shape=(len(cells), len(cells)))

    is_seed = _are_seeds(cells, graph(length), priority, rules)
    hashes = cells["hash"]
    if kind == _Kind.BUILDING:
        unbroken = _Components(graph(length, length < _BREAK))
        is_section = np.hypot(*unbroken.extents(cells)) > _UNBROKEN
        is_seed &= is_section | (priority == unbroken.greatest(priority))
        hashes = np.where(is_section, hashes | SECTION, np.maximum(hashes & ~SECTION, 1))
    seeds = np.flatnonzero(is_seed)
    if not len(seeds):
        return np.zeros(len(cells), np.uint32)
    _, _, seed_of = sparse.csgraph.dijkstra(graph(cost), indices=seeds, min_only=True, return_predecessors=True)
    ids = np.append(hashes[seed_of[seed_of >= 0]], np.uint32(0))
    nearest = (seed_of >= 0).cumsum() - 1
    reached = spatial.KDTree(places[seed_of >= 0], balanced_tree=False)
    _, nearest[seed_of < 0] = reached.query(places[seed_of < 0], distance_upper_bound=_FRAGMENT_REACH)
    return ids[nearest]


def _are_breaks(cells: np.ndarray, start: np.ndarray, end: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Whether one building may end and another begin along each link."""
    step, change = (np.abs(cells[name][end] - cells[name][start]) for name in ("top", "reflectance"))
    is_opaque = cells["kind"] != _Kind.GLASS
    return (step > _ROOF_STEP + _ROOF_SLOPE * length) | ((change > _FINISH_STEP) & is_opaque[start] & is_opaque[end])


class _Components:
    """The connected components of a graph of cells. Each result is given for every cell."""

    def __init__(self, graph: sparse.csr_array) -> None:
        self._count, self._labels = sparse.csgraph.connected_components(graph, directed=False)

    def greatest(self, values: np.ndarray) -> np.ndarray:
        found = np.full(self._count, -np.inf)
        np.maximum.at(found, self._labels, values.astype(np.float64))
        return found[self._labels]

    def extents(self, cells: np.ndarray) -> list[np.ndarray]:
        return [self.greatest(cells[axis]) + self.greatest(-cells[axis]) for axis in "xy"]


def _are_seeds(cells: np.ndarray, graph: sparse.csr_array, priority: np.ndarray, rules: _Rules) -> np.ndarray:
    """A mask of the cells that outrank all others within their spacing, or in their component if that is small."""
    components = _Components(graph)
    whole, spacing = (base + rise * cells["top"].clip(min=0) for base, rise in (rules.whole, rules.spacing))
    is_whole = np.maximum(*components.extents(cells)) <= np.minimum(components.greatest(whole), _WIDEST_WHOLE)
    reach = np.where(is_whole, np.inf, np.minimum(spacing, _WIDEST_SPACING))
    return (
        _cells_outranked(graph.indptr, graph.indices.astype(np.int64), graph.data, priority, reach)
        >= rules.fewest_cells
    )


@kernel
def _cells_outranked(
    starts: np.ndarray, linked: np.ndarray, costs: np.ndarray, priority: np.ndarray, reach: np.ndarray
) -> np.ndarray:
    """For each cell, how many lie within its reach, or 0 if one outranks it. That ends most searches at once."""
    counts = np.zeros(len(priority), np.int64)
    visited_by = np.full(len(priority), -1)
    for cell in range(len(priority)):
        queue = [(0.0, cell)]
        while queue:
            cost, at = heapq.heappop(queue)
            if visited_by[at] == cell:
                continue
            visited_by[at] = cell
            counts[cell] += 1
            for link in range(starts[at], starts[at + 1]):
                other = int(linked[link])
                if visited_by[other] != cell and cost + costs[link] <= reach[cell]:
                    if priority[other] > priority[cell]:
                        counts[cell] = 0
                        queue.clear()
                        break
                    heapq.heappush(queue, (cost + costs[link], other))
    return counts


@kernel
def _gather(
    points: np.ndarray,
    material: np.ndarray,
    height: np.ndarray,
    reflectance: np.ndarray,
    origin: np.ndarray,
    numbers: np.ndarray,
) -> np.ndarray:
    """The cells of (3, N) points. `origin` is the local origin's place among the file's voxels."""
    cells = np.zeros(len(numbers), _CELL)
    number_of = {0: 0}
    key_before = number = 0
    for n in range(len(numbers)):
        kind = _KIND_OF[material[n]]
        if kind == _Kind.NONE:
            continue
        per_voxel = 2 if kind >= _Kind.VEHICLE else 1  # parked cars stand less than a voxel apart
        i = int(np.floor(in_voxels(points[0, n]) * per_voxel)) + origin[0] * per_voxel
        j = int(np.floor(in_voxels(points[1, n]) * per_voxel)) + origin[1] * per_voxel
        key = ((i << 30) + j << 3) + kind
        if key != key_before:
            key_before = key
            number = number_of.setdefault(key, len(number_of))
        numbers[n] = number
        cell = cells[number - 1]
        if not cell["count"]:
            cell["kind"], cell["hash"], cell["top"] = kind, _hashed(key), height[n]
        cell["count"] += 1
        cell["x"] += points[0, n]
        cell["y"] += points[1, n]
        cell["top"] = max(cell["top"], height[n])
        cell["reflectance"] += reflectance[n]
    cells = cells[: len(number_of) - 1].copy()
    for cell in cells:
        cell["x"] /= cell["count"]
        cell["y"] /= cell["count"]
        cell["reflectance"] /= cell["count"]
    return cells


@kernel
def _hashed(key: int) -> int:
    """32 well-mixed bits that are never all 0."""
    for _ in range(3):
        key = (key ^ (key >> 31 & 0x1FFFFFFFF)) * 0x2545F4914F6CDD1D
    return max(key >> 32 & 0xFFFFFFFF, 1)
