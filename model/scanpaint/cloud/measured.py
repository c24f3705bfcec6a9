"""Measured colour: each point's own, and colour that is interpolated from measured points of the same material nearby.

The interpolation is pull-push on sparse grids. They are anchored to the file's coordinates, and reach under 10 m.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from scanpaint.cloud.materials import GROUND, PLANTS, Material
from scanpaint.cloud.partition import Part
from scanpaint.cloud.samples import Samples, blocks_within
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, cell_starts
from scanpaint.progress import Progress, silent
from scanpaint.runtime.kernels import INLINED, kernel

OWN = 255
"""The trust in a point's own measured colour."""
_FINEST = 0.2
"""Metres a side of the cells that share one interpolated colour."""
_IN_GAPS = {0.2: 0.99, 0.4: 0.97, 0.8: 0.93, 1.6: 0.85, 3.2: 0.7, 6.4: 0.5}
"""Each grid's side in metres, and the trust in a colour that comes from it."""
_UNDER_EDITS = {1.6: 0.9, 3.2: 0.7}
"""Only broad grids, or what an edit removes would show through."""
_REACH = 1.5
"""Cells from a place to the farthest point that trilinear interpolation draws on."""
_ENOUGH = 1 / 3
"""The share of the trilinear weight that makes a grid suffice. A surface fills about half of the cells around it."""
_PAINT = 0.7
"""The reflectance from which paving is road paint, whose colour says nothing of the road's."""
_SEASONAL = Material.GRASS, *PLANTS
_SNOW = 25, 50
"""Levels of brightening over which a month's change to anything but plants goes from mere light to snow."""


class _Places(NamedTuple):
    xyz: np.ndarray
    """(3, N) local metres."""
    group: np.ndarray
    """int64. Colour spreads only within a group."""

    def take(self, index: np.ndarray) -> "_Places":
        return _Places(self.xyz.take(index, axis=1), self.group[index])


def with_measured_colour(scene: Scene, rgb: np.ndarray, has_colour: np.ndarray, progress: Progress = silent) -> Scene:
    """The scene with `measured`, from (N, 3) uint8 colours and a mask of the points that have one."""
    measured = scene.scratch.zeros((len(scene), 4), np.uint8)

    def fill(part: Part) -> None:
        own = measured[part.own]
        is_known = part.take(has_colour) > 0
        own[:, :3] = rgb[part.own]
        own[:, 3] = OWN
        if len(gaps := np.flatnonzero(~is_known[: len(part)])):
            material = np.zeros(len(is_known), np.uint8) if scene.material is None else part.take(scene.material)
            objects = None if scene.objects is None else part.take(scene.objects)
            places = _Places(part.points, _groups(material, part.take(scene.reflectance), objects))
            known = np.flatnonzero(is_known & ~_is_at_a_foot(part.points, material))
            own[gaps] = _interpolated(places.take(known), part.take(rgb).take(known, 0), places.take(gaps), _IN_GAPS)

    for _ in scene.partition.map(fill, _REACH * max(_IN_GAPS), "Spreading measured colour", progress):
        pass
    return replace(scene, measured=measured)


def colour_around(samples: Samples, index: np.ndarray, material: np.ndarray, reflectance: np.ndarray) -> np.ndarray:
    """The hints for the samples at `index`, which edits have given this material and reflectance.

    They are (len(index), 4), as `Scene.measured` is: the broad measured colour of such surfaces nearby.
    """
    scene = samples.scene.whole
    if scene.measured is None or not len(index):
        return np.zeros((len(index), 4), np.uint8)
    xyz = samples.position.take(index, axis=1)
    near = _points_near(scene, xyz, max(_UNDER_EDITS))
    colours = scene.scratch.take(scene.measured, near)
    is_own = colours[:, 3] == OWN
    donors = Samples.of_points(scene, near[is_own])
    known = _Places(donors.position, _groups(donors.material, donors.reflectance))
    return _interpolated(known, colours[is_own, :3], _Places(xyz, _groups(material, reflectance)), _UNDER_EDITS)


def over_generated(
    samples: Samples, painted: np.ndarray, generated: np.ndarray, in_late_summer: np.ndarray | None
) -> np.ndarray:
    """(N, 3) uint8: the samples' own colour, composited over that of a model which takes no hints.

    Generated colour shows in gaps, and as far as a sample is `painted`. With `in_late_summer`, which is generated too,
    measured plants change as generated ones do between the two, and so does whatever snow covers.
    """
    assert samples.scene.measured is not None
    measured = samples.scene.measured[samples.points]
    own = measured[:, :3].astype(np.float32)
    if in_late_summer is not None:
        change = generated.astype(np.float32) - in_late_summer
        share = np.where(np.isin(samples.material, _SEASONAL), 1, np.interp(change.min(axis=1), _SNOW, (0, 1)))
        own += change * share[:, None]
    weight = np.maximum(painted, measured[:, 3] != OWN)[:, None]
    return (own + (generated - own) * weight).round().clip(0, 255).astype(np.uint8)


def _groups(material: np.ndarray, reflectance: np.ndarray, objects: np.ndarray | None = None) -> np.ndarray:
    """A group for each material, but one for road paint, and one for each vehicle."""
    is_paint = ((material == Material.ROAD.value) | (material == Material.PAVEMENT.value)) & (reflectance > _PAINT)
    group = np.where(is_paint, np.int64(Material.MARKING), material)
    if objects is not None:
        vehicles = np.flatnonzero(material == Material.VEHICLE.value)
        group[vehicles] += objects[vehicles].astype(np.int64) << 8
    return group


def _is_at_a_foot(points: np.ndarray, material: np.ndarray) -> np.ndarray:
    """A mask of the ground in voxels where something stands on it. Photos often spill that colour onto it."""
    starts = cell_starts(points)
    is_ground = np.isin(np.arange(256), GROUND).take(material)
    return is_ground & np.repeat(~np.minimum.reduceat(is_ground, starts[:-1]), np.diff(starts))


def _points_near(scene: Scene, xyz: np.ndarray, side: float) -> np.ndarray:
    """Sorted indices of the points that a grid's interpolation at these places draws on, about one a finest cell."""
    _, firsts, _, _ = _bin(xyz, np.zeros(xyz.shape[1], np.int64), side)
    lows = (np.floor(xyz[:, firsts].T / side) - 1) * side
    blocks = blocks_within(scene.block_bounds, lows.min(axis=0), lows.max(axis=0) + 3 * side)
    bounds = scene.block_bounds[blocks]
    chosen = np.unique(np.concatenate([blocks_within(bounds, low, low + 3 * side) for low in lows]))
    extent = np.ptp(bounds[chosen], axis=1).max(axis=1, initial=0)
    counts = ((extent / _FINEST) ** 2).clip(1, BLOCK).astype(int)
    block = np.repeat(np.arange(len(chosen)), counts)
    rank = np.arange(len(block)) - (counts.cumsum() - counts)[block]
    points = blocks[chosen][block] * BLOCK + rank * BLOCK // counts[block]
    return points[points < len(scene)]


def _interpolated(known: _Places, rgb: np.ndarray, wanted: _Places, grids: dict[float, float]) -> np.ndarray:
    """(N, 4) uint8 colour and trust at the wanted places. A coarser grid supplies what the finer ones could not."""
    cell_of, firsts, _, _ = _bin(*known, _FINEST)
    cells = known.take(firsts)
    colours = _means(cell_of, rgb)  # from here each cell counts once, however densely it was scanned
    wanted_cell, firsts, _, _ = _bin(*wanted, _FINEST)
    places, groups = wanted.take(firsts)
    centres = (np.floor(places / np.float64(_FINEST)) + 0.5) * _FINEST
    sums = np.zeros((len(firsts), 5), np.float32)  # weighted red, green, blue and trust, and the weight
    for side, trust in grids.items():
        cell_of, _, keys, table = _bin(*cells, side)
        fullness = np.minimum(np.bincount(cell_of) * _FINEST / side, 1)
        _push(centres, groups, side, keys, table, _means(cell_of, colours), fullness, trust, sums)
    hints = np.column_stack([sums[:, :3] / np.maximum(sums[:, 4:], 1e-6), sums[:, 3] * (OWN - 1)])
    return hints.round().astype(np.uint8).take(wanted_cell, axis=0)


def _means(cell_of: np.ndarray, rgb: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(cell_of, channel) for channel in rgb.T]) / np.bincount(cell_of)[:, None]


@register_jitable(**INLINED)
def _key(i: int, j: int, k: int, group: int) -> int:
    """A 64-bit hash of a cell, which stands for it."""
    return i * 0x2545F4914F6CDD1D + j * 0x5851F42D4C957F2D + k * 0x369DEA0F31A53F85 + group * 0x14057B7EF767814F


@register_jitable(**INLINED)
def _slot(key: int, keys: np.ndarray, table: np.ndarray) -> int:
    """The key's place in a hash table with linear probing: where it is, or else where it belongs."""
    slot = (key >> 32) & (len(table) - 1)
    while table[slot] >= 0 and keys[table[slot]] != key:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def _bin(xyz: np.ndarray, group: np.ndarray, side: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each place's cell; each cell's first place and key; and a hash table of the cells."""
    size = 2
    while size < 2 * len(group):
        size *= 2
    table = np.full(size, -1, np.int32)
    cell_of, firsts = np.empty(len(group), np.int32), np.empty(len(group), np.int32)
    keys = np.empty(len(group), np.int64)
    count = 0
    for n in range(len(group)):
        i, j, k = int(np.floor(xyz[0, n] / side)), int(np.floor(xyz[1, n] / side)), int(np.floor(xyz[2, n] / side))
        key = _key(i, j, k, group[n])
        slot = _slot(key, keys, table)
        if table[slot] < 0:
            table[slot], firsts[count], keys[count] = count, n, key
            count += 1
        cell_of[n] = table[slot]
    return cell_of, firsts[:count], keys[:count], table


@kernel
def _push(
    xyz: np.ndarray,
    group: np.ndarray,
    side: float,
    keys: np.ndarray,
    table: np.ndarray,
    colours: np.ndarray,
    fullness: np.ndarray,
    trust: float,
    sums: np.ndarray,
) -> None:
    """Adds one grid's trilinear interpolation to the sums of the places whose weight is still under 1."""
    found = np.empty(3)
    for n in range(len(group)):
        if sums[n, 4] > 0.999:
            continue
        x, y, z = xyz[0, n] / side - 0.5, xyz[1, n] / side - 0.5, xyz[2, n] / side - 0.5
        found[:] = 0
        total = 0.0
        for corner in range(8):
            i, j, k = int(np.floor(x)) + corner % 2, int(np.floor(y)) + corner // 2 % 2, int(np.floor(z)) + corner // 4
            cell = table[_slot(_key(i, j, k, group[n]), keys, table)]
            if cell >= 0:
                weight = (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k)) * fullness[cell]
                total += weight
                for channel in range(3):
                    found[channel] += weight * colours[cell, channel]
        if total > 0:
            share = (1 - sums[n, 4]) * min(total / _ENOUGH, 1)
            for channel in range(3):
                sums[n, channel] += share * found[channel] / total
            sums[n, 3] += share * trust
            sums[n, 4] += share
