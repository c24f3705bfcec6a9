"""A sparse voxel pyramid: the occupied voxels of a cloud at several sizes, with their features and neighbours."""

import math
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.shape import eigenvalues
from scanpaint.cloud.voxels import VOXEL, in_voxels
from scanpaint.runtime.kernels import kernel

_SUBDIVISION = 4
FINEST = VOXEL / _SUBDIVISION
"""Metres: the side of the first level's voxels. Each further level doubles it."""
FEATURES = 20
"""The number of a voxel's features. The first is 1, and tells it from the empty voxel."""
EMPTY = 0
"""The row, at every level, that stands for any voxel without points. Its features are 0."""

_BITS = 21  # of a key for each axis, which reaches 200 km from the origin
_MASK = (1 << _BITS) - 1
_MIDDLE = 1 << (_BITS - 1)
# The columns of a voxel's sums. Positions are from its centre, in its own sides.
_COUNT, _POSITION, _PRODUCTS, _HEIGHT, _REFLECTANCE, _SQUARED_REFLECTANCE, _SUMS = 0, 1, 4, 10, 11, 12, 13
_PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
# For each octant and each of its 27 neighbours: which of its parent's neighbours holds that one, and in which octant.
_PLACES = np.array(list(np.ndindex(2, 2, 2)))[:, None] + list(np.ndindex(3, 3, 3)) + 1
_PARENT_STEP = ((_PLACES >> 1) @ (9, 3, 1)).astype(np.uint8)
_OCTANT_THERE = ((_PLACES & 1) @ (4, 2, 1)).astype(np.uint8)


class Level(NamedTuple):
    """The voxels of one size."""

    features: np.ndarray
    """(V, FEATURES) float32, each about ±1."""
    neighbours: np.ndarray
    """(V, 27) int32 rows of the 3×3×3 voxels around each, z varying fastest."""
    parents: np.ndarray
    """int32 rows in the next level."""


class Pyramid(NamedTuple):
    levels: list[Level]
    points: np.ndarray
    """(3, N) float32 metres."""
    voxel_of: np.ndarray
    """Each point's row in the first level."""

    def corners(self, chosen: slice | np.ndarray = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """For these points, the (n, 8) rows of the voxels around each, and trilinear weights over the occupied ones."""
        return _corners(self.points[:, chosen], self.voxel_of[chosen], self.levels[0].neighbours)

    def for_corners(self) -> "Pyramid":
        """The pyramid without the memory that `corners` does not need."""
        finest = self.levels[0]
        return self._replace(levels=[finest._replace(features=finest.features[:0].copy())])

    def local_means(self, values: np.ndarray) -> np.ndarray:
        """A value of each point, smoothed over about a decimetre: splatted to half voxels, and sliced trilinearly."""
        return _local_means(self.points, self.voxel_of, self.levels[0].neighbours, values)


def build_pyramid(points: np.ndarray, height: np.ndarray, reflectance: np.ndarray, depth: int) -> Pyramid:
    """The pyramid of (3, N) float32 points. They may be in any order, but a spatial one is quicker."""
    voxel_of, keys = _distinct(_keys_of(points))
    sums = _sum_points(points, height, reflectance, voxel_of, len(keys))
    ascent = []
    for level in range(depth):
        parents, coarser = _distinct(_halved(keys[1:]))
        parents = np.append(np.int32(EMPTY), parents)
        ascent.append((_features(sums, FINEST * 2**level), keys, parents))
        sums = _sum_children(sums, keys, parents, len(coarser))
        keys = coarser
    levels: list[Level] = []
    for features, own_keys, parents in reversed(ascent):
        above = levels[0].neighbours if levels else _neighbours(keys)
        levels.insert(0, Level(features, _neighbours_below(own_keys, parents, above), parents))
    return Pyramid(levels, points, voxel_of)


def _halved(keys: np.ndarray) -> np.ndarray:
    lowest_bits = 1 | 1 << _BITS | 1 << 2 * _BITS
    return (keys & ~lowest_bits) >> 1


@kernel
def _split(coordinate: float) -> tuple[int, float]:
    """The voxel along one axis, and the offset from its centre."""
    place = in_voxels(coordinate) * _SUBDIVISION
    whole = np.floor(place)
    return int(whole), place - whole - 0.5


@kernel
def _keys_of(points: np.ndarray) -> np.ndarray:
    keys = np.zeros(points.shape[1], np.int64)
    for axis in range(3):
        for n in range(len(keys)):
            keys[n] = keys[n] << _BITS | (_split(points[axis, n])[0] + _MIDDLE) & _MASK
    return keys


@kernel
def _slot(table: np.ndarray, keys: np.ndarray, key: int) -> int:
    """Where a key's row is, or would go, in a hash table with linear probing. Voxels of one stack lie side by side."""
    mask = len(table) - 1
    slot = (((key >> 2) * 0x2545F4914F6CDD1D >> 32) + (key & 3)) & mask
    while table[slot] != EMPTY and keys[table[slot]] != key:
        slot = (slot + 1) & mask
    return slot


@kernel
def _hash_table(keys: np.ndarray, room: int) -> np.ndarray:
    size = 64
    while size < 3 * room:
        size *= 2
    table = np.zeros(size, np.int32)
    for row in range(1, len(keys)):
        table[_slot(table, keys, keys[row])] = row
    return table


@kernel
def _distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each key's row among the distinct ones, and those, in order of appearance after a place for EMPTY."""
    rows, distinct = np.empty(len(keys), np.int32), np.empty(len(keys) + 1, np.int64)
    distinct[EMPTY], count, n = 0, 1, 0
    while n < len(keys):
        room = 2 * count + len(keys) // 16
        table = _hash_table(distinct[:count], room)
        while n < len(keys) and count < room:
            slot = _slot(table, distinct, keys[n])
            if table[slot] == EMPTY:
                table[slot], distinct[count] = count, keys[n]
                count += 1
            rows[n] = table[slot]
            n += 1
    return rows, distinct[:count].copy()


@kernel
def _neighbours(keys: np.ndarray) -> np.ndarray:
    table = _hash_table(keys, len(keys))
    found = np.zeros((len(keys), 27), np.int32)
    for row in range(1, len(keys)):
        found[row, 13] = row
        for n in range(13):  # the other half follows by symmetry
            step = ((n // 9 - 1) << 2 * _BITS) + ((n // 3 % 3 - 1) << _BITS) + n % 3 - 1
            other = found[row, n] = table[_slot(table, keys, keys[row] + step)]
            found[other, 26 - n] = row
    found[EMPTY] = EMPTY
    return found


@kernel
def _octant(key: int) -> int:
    """Which of its parent's eight children a voxel is."""
    return (key >> 2 * _BITS & 1) * 4 + (key >> _BITS & 1) * 2 + (key & 1)


@kernel
def _neighbours_below(keys: np.ndarray, parents: np.ndarray, above: np.ndarray) -> np.ndarray:
    """`_neighbours`, without hashing: a voxel's are among the children of its parent's, which `above` lists."""
    children = np.zeros((len(above), 8), np.int32)
    for row in range(1, len(keys)):
        children[parents[row], _octant(keys[row])] = row
    found = np.empty((len(keys), 27), np.int32)
    found[EMPTY] = EMPTY
    for row in range(1, len(keys)):
        octant, parent = _octant(keys[row]), parents[row]
        for n in range(27):
            found[row, n] = children[np.uint32(above[parent, _PARENT_STEP[octant, n]]), _OCTANT_THERE[octant, n]]
    return found


@kernel
def _sum_points(
    points: np.ndarray, height: np.ndarray, reflectance: np.ndarray, voxel_of: np.ndarray, count: int
) -> np.ndarray:
    sums = np.zeros((count, _SUMS))
    for n in range(len(voxel_of)):
        own = sums[voxel_of[n]]
        x, y, z = _split(points[0, n])[1], _split(points[1, n])[1], _split(points[2, n])[1]
        value = np.float64(reflectance[n])
        terms = (1.0, x, y, z, x * x, y * y, z * z, x * y, x * z, y * z, np.float64(height[n]), value, value * value)
        for column in range(_SUMS):
            own[column] += terms[column]
    return sums


@kernel
def _sum_children(sums: np.ndarray, keys: np.ndarray, parents: np.ndarray, count: int) -> np.ndarray:
    totals = np.zeros((count, _SUMS))
    for row in range(1, len(keys)):
        own, total, key = sums[row], totals[parents[row]], keys[row]
        shift = (key >> 2 * _BITS & 1) - 0.5, (key >> _BITS & 1) - 0.5, (key & 1) - 0.5
        for axis in range(3):
            total[_POSITION + axis] += (own[_POSITION + axis] + shift[axis] * own[_COUNT]) / 2
        for n, (a, b) in enumerate(_PAIRS):
            mixed = shift[a] * own[_POSITION + b] + shift[b] * own[_POSITION + a]
            total[_PRODUCTS + n] += (own[_PRODUCTS + n] + mixed + shift[a] * shift[b] * own[_COUNT]) / 4
        for column in (_COUNT, _HEIGHT, _REFLECTANCE, _SQUARED_REFLECTANCE):
            total[column] += own[column]
    return totals


@kernel
def _features(sums: np.ndarray, side: float) -> np.ndarray:
    """Centroid, covariance, its eigenvalues, density, height at two scales, and reflectance's mean and deviation."""
    features = np.zeros((len(sums), FEATURES), np.float32)
    spread = np.empty(6)
    for row in range(1, len(sums)):
        own, out, share = sums[row], features[row], 1 / sums[row, _COUNT]
        out[0] = 1
        for axis in range(3):
            out[1 + axis] = 3 * own[_POSITION + axis] * share
        for n, (a, b) in enumerate(_PAIRS):
            spread[n] = (own[_PRODUCTS + n] - own[_POSITION + a] * own[_POSITION + b] * share) * share
            out[4 + n] = 12 * spread[n]
        least, middle, most = eigenvalues(spread[0], spread[1], spread[2], spread[3], spread[4], spread[5])
        thickness = math.sqrt(least) * side
        out[10], out[11], out[12] = math.sqrt(24 * least), math.sqrt(12 * middle), math.sqrt(12 * max(most, 0.0))
        out[13] = 3 * thickness / (thickness + 0.015)  # centimetres tell grass from paving
        out[14] = 2 * math.sqrt(share)
        height, level = own[_HEIGHT] * share, own[_REFLECTANCE] * share
        out[15] = 1.5 * height / (abs(height) + 0.15)
        out[16] = 3 * height / (abs(height) + 4)
        out[17] = 4 * level - 1.4
        out[18] = 3 * math.sqrt(max(level, 0.0)) - 1.7
        out[19] = 10 * math.sqrt(max(own[_SQUARED_REFLECTANCE] * share - level * level, 0.0))
    return features


@kernel
def _corners(points: np.ndarray, voxel_of: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, weights = np.empty((len(voxel_of), 8), np.int32), np.empty((len(voxel_of), 8), np.float32)
    for n in range(len(voxel_of)):
        x, y, z = _split(points[0, n])[1], _split(points[1, n])[1], _split(points[2, n])[1]
        total = 0.0
        for corner in range(8):
            i, j, k = corner >> 2, corner >> 1 & 1, corner & 1
            step = i * (9 if x > 0 else -9) + j * (3 if y > 0 else -3) + k * (1 if z > 0 else -1)
            row = rows[n, corner] = neighbours[voxel_of[n], 13 + step]
            weight = abs(1 - i - abs(x)) * abs(1 - j - abs(y)) * abs(1 - k - abs(z)) * (row != EMPTY)
            weights[n, corner] = weight
            total += weight
        for corner in range(8):
            weights[n, corner] *= np.float32(1 / total)
    return rows, weights


@kernel
def _half_voxel(offset: float) -> tuple[int, float]:
    """The lower of the two half voxels around an offset, counted from the voxel before, and the upper's weight."""
    place = 2 * offset + 2.5
    return int(place), place - int(place)


@kernel
def _local_means(points: np.ndarray, voxel_of: np.ndarray, neighbours: np.ndarray, values: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(neighbours), 8, 2), np.float32)
    for n in range(len(values)):
        octant = 0
        for axis in range(3):
            octant = 2 * octant + (_split(points[axis, n])[1] >= 0)
        sums[voxel_of[n], octant, 0] += values[n]
        sums[voxel_of[n], octant, 1] += 1
    means = np.empty(len(values), np.float32)
    for n in range(len(values)):
        a, x = _half_voxel(_split(points[0, n])[1])
        b, y = _half_voxel(_split(points[1, n])[1])
        c, z = _half_voxel(_split(points[2, n])[1])
        total = count = 0.0
        for corner in range(8):
            i, j, k = corner >> 2, corner >> 1 & 1, corner & 1
            row = neighbours[voxel_of[n], ((a + i) >> 1) * 9 + ((b + j) >> 1) * 3 + ((c + k) >> 1)]
            octant = ((a + i) & 1) * 4 + ((b + j) & 1) * 2 + ((c + k) & 1)
            weight = abs(1 - i - x) * abs(1 - j - y) * abs(1 - k - z)
            total += weight * sums[row, octant, 0]
            count += weight * sums[row, octant, 1]
        means[n] = total / count
    return means
