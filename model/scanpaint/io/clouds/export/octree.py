"""The octree of a COPC file, built out of core.

Points are sorted in Morton order, which makes each node's cube one span of them. A point goes to the highest node in
whose grid it is the first of its cell, so each level adds points at half the spacing of the one above.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.sorting import CountingSort
from scanpaint.progress import Progress
from scanpaint.runtime import out_of_core
from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.out_of_core import Scratch
from scanpaint.runtime.threads import parallel_each

_KEY_BITS, _GRID_BITS = 21, 7
"""Along each axis: of a Morton key, and of a node's grid."""
_DEEPEST = _KEY_BITS - _GRID_BITS
_LARGEST_LEAF = 50_000
"""Points. A cube with no more is not divided."""
_SAMPLE = 256
"""Keys from each chunk, by which the buckets' bounds are chosen."""
_STEP = "Building the octree of"


class Node(NamedTuple):
    key: tuple[int, int, int, int]
    """Its level, and its x, y and z among that level's cubes."""
    records: np.ndarray
    """It may have none, and still have children."""


class Octree:
    def __init__(self, records: np.ndarray, header: np.void, scratch: Scratch, name: str, progress: Progress) -> None:
        """Sorts LAS records, which are plain bytes. `header` has their scale, offset and extent."""
        high, low = header["extent"].T
        # A step more on each side, so that no reader's rounding finds a point outside.
        step = np.abs(header["scale"]).max()
        self.half_size = float((high - low).max() / 2 + step)
        self.centre = low - step + self.half_size
        self._scratch = scratch
        keys = scratch.zeros(len(records), np.int64)
        cells = 2**_KEY_BITS / (2 * self.half_size)
        scale, offset = header["scale"] * cells, (header["offset"] - low + step) * cells
        for chunk in scratch.chunks(len(records)):
            progress(f"{_STEP} {name}", chunk.start / len(records) / 3)
            stored = np.ndarray((len(records[chunk]), 3), "<i4", records[chunk], strides=(records.itemsize, 4))
            _morton_keys(stored, scale, offset, keys[chunk])
        self._keys, self._records = _sorted(keys, records, scratch, lambda done: progress(f"{_STEP} {name}", done))
        self._levels = scratch.zeros(len(records), np.uint8)
        for chunk in scratch.chunks(len(records)):
            first = max(chunk.start, 1)
            differences = self._keys[first : chunk.stop] ^ self._keys[first - 1 : chunk.stop - 1]
            differing_digits = np.searchsorted(8 ** np.arange(_DEEPEST + 1), differences, "right")
            self._levels[first : chunk.stop] = _DEEPEST + 1 - differing_digits

    @property
    def spacing(self) -> float:
        """The side of a cell of the root's grid."""
        return 2 * self.half_size / 2**_GRID_BITS

    def nodes(self) -> Iterator[Node]:
        """Each node before its children."""
        return self._nodes_in((0, 0, 0, 0), 0, len(self._keys))

    def _nodes_in(self, key: tuple[int, int, int, int], start: int, stop: int) -> Iterator[Node]:
        level, x, y, z = key
        records, levels = self._records[start:stop], self._levels[start:stop]
        if len(records) <= _LARGEST_LEAF or level == _DEEPEST:
            yield Node(key, records[levels >= level])
            return
        own = [records[chunk][levels[chunk] == level] for chunk in self._scratch.chunks(len(records))]
        yield Node(key, np.concatenate(own))
        shift = 3 * (_KEY_BITS - level - 1)
        first_child = int(self._keys[start]) >> shift & ~7
        divides = self._keys[start:stop].searchsorted([first_child + octant << shift for octant in range(1, 8)])
        for octant, span in enumerate(pairwise([start, *(start + divides).tolist(), stop])):
            if span[0] < span[1]:
                child = level + 1, 2 * x + (octant & 1), 2 * y + (octant >> 1 & 1), 2 * z + (octant >> 2)
                yield from self._nodes_in(child, *span)


def _sorted(
    keys: np.ndarray, records: np.ndarray, scratch: Scratch, report: Callable[[float], None]
) -> list[np.ndarray]:
    """Both in the order of the keys: by a counting sort into buckets of about a chunk, and then each by itself."""
    if not len(keys):
        return [keys, records]
    ends = np.unique(np.sort(scratch.strided(keys, out_of_core.CHUNK // _SAMPLE))[_SAMPLE::_SAMPLE])
    counts = np.zeros(len(ends) + 1, np.int64)
    for chunk in scratch.chunks(len(keys)):
        counts += np.bincount(ends.searchsorted(keys[chunk]), minlength=len(counts))
    results = [scratch.zeros(len(keys), values.dtype) for values in (keys, records)]
    counting_sort = CountingSort(counts, scratch)
    for chunk in scratch.chunks(len(keys)):
        report((1 + chunk.start / len(keys)) / 3)
        counting_sort.scatter(ends.searchsorted(keys[chunk]).astype(np.uint16), [keys[chunk], records[chunk]], results)

    def buckets() -> Iterator[slice]:
        for start, stop in pairwise([0, *counts.cumsum().tolist()]):
            report((2 + start / len(keys)) / 3)
            yield slice(start, stop)

    def sort(bucket: slice) -> None:
        order = results[0][bucket].argsort(kind="stable")
        for values in results:
            values[bucket] = values[bucket].take(order)
        scratch.release_pages()

    parallel_each(sort, buckets())
    return results


@kernel
def _interleave_two_zeros(value: int) -> int:
    value = (value | value << 32) & 0x1F00000000FFFF
    value = (value | value << 16) & 0x1F0000FF0000FF
    value = (value | value << 8) & 0x100F00F00F00F00F
    value = (value | value << 4) & 0x10C30C30C30C30C3
    return (value | value << 2) & 0x1249249249249249


@kernel
def _morton_keys(stored: np.ndarray, scale: np.ndarray, offset: np.ndarray, keys: np.ndarray) -> None:
    for n in range(len(keys)):
        for axis in range(3):
            keys[n] |= _interleave_two_zeros(int(stored[n, axis] * scale[axis] + offset[axis])) << axis
