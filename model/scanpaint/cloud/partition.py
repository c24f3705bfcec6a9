"""A cloud's partition into parts, each with a halo, for work that needs a point's surroundings in bounded memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TypeVar

import numpy as np

from scanpaint.cloud.voxels import VOXEL, voxel_of
from scanpaint.progress import Progress, silent
from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.out_of_core import Scratch
from scanpaint.runtime.threads import Mapper, cached_property, parallel_map

Result = TypeVar("Result")

PART = 2_500_000
"""Points, about. A cloud with no more is one part."""
_LEVEL = 2
COLUMN = VOXEL * 2**_LEVEL
"""Metres a side. A column is all that stands on one square of the plan, and a part is made of whole ones."""
_COLUMN_COST = 16
"""In points. Working on a sparse cloud takes memory for each place, more than for each point."""
_HALO_POINTS = 2_000_000
"""The most that a halo holds. Past that, its densest columns are thinned."""
_CONTEXT_POINTS = 600
"""The most that are taken from each column of the context, beyond the halo."""


@dataclass(frozen=True, eq=False)
class Part:
    """A span of a cloud's points, and a halo of those around them."""

    own: slice
    halo: np.ndarray
    """Sorted indices."""
    partition: "Partition"

    def __len__(self) -> int:
        return self.own.stop - self.own.start

    def take(self, values: np.ndarray) -> np.ndarray:
        """Its own entries of one of the cloud's arrays, and then the halo's. Do not write to them."""
        if not len(self.halo):
            return values[self.own]
        return np.concatenate([values[self.own], self.partition.scratch.take(values, self.halo)])

    @cached_property
    def points(self) -> np.ndarray:
        """(3, N), with the points of each cell side by side."""
        whole = self.partition.points
        if len(self) == whole.shape[1]:
            return whole
        points = np.empty((3, len(self) + len(self.halo)), np.float32)
        for values, axis in zip(points, whole, strict=True):
            values[: len(self)], values[len(self) :] = axis[self.own], self.partition.scratch.take(axis, self.halo)
        return points


class Partition:
    """The parts of (3, N) sorted points. They are the same wherever the arrays are kept."""

    def __init__(self, points: np.ndarray, scratch: Scratch, size: int | None = None) -> None:
        """`size` is that of a part, if not PART."""
        self.points, self.scratch = points, scratch
        self._size = size or PART
        self.count = points.shape[1]

    @cached_property
    def _columns(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each column starts, its key, and the order of the keys. A scene from the cache may never need them."""
        whole: tuple[np.ndarray, np.ndarray] = np.array([0, self.count]), np.zeros(1, np.int64)
        starts, keys = column_starts(self.points, self.scratch) if self.count > self._size else whole
        return starts, keys, keys.argsort(kind="stable")

    def parts(self, halo: float, context: float = 0) -> Iterator[Part]:
        """Each part, with the points within `halo` metres of it, and a sample of those within `context` metres."""
        for columns in self._columns_of_parts():
            yield self._part(columns, halo, context)
            self.scratch.release_pages()

    def map(
        self,
        work: Callable[[Part], Result],
        halo: float,
        step: str = "",
        progress: Progress = silent,
        context: float = 0,
    ) -> Iterator[tuple[Part, Result]]:
        """Each part with the result of `work` on it, in order, from a few threads. `step` names it in `progress`."""
        progress(step, 0)
        for part, result in parallel_map(lambda part: (part, work(part)), self.parts(halo, context)):
            yield part, result
            progress(step, part.own.stop / self.count)

    def fill(
        self,
        values: np.ndarray,
        work: Callable[[Part], np.ndarray],
        halo: float,
        step: str,
        progress: Progress,
        mapper: Mapper | None = None,
    ) -> None:
        """Gives each point the value that `work` finds for it. With a cluster's `mapper`, parts go to its workers."""
        progress(step, 0)
        for own, found in (mapper or parallel_map)(partial(self._work_on, work, halo), self._columns_of_parts()):
            values[own] = found
            self.scratch.release_pages()
            progress(step, own.stop / self.count)

    def _work_on(
        self, work: Callable[[Part], np.ndarray], halo: float, columns: tuple[int, int]
    ) -> tuple[slice, np.ndarray]:
        part = self._part(columns, halo, 0)
        return part.own, work(part)

    def _columns_of_parts(self) -> list[tuple[int, int]]:
        starts, _, _ = self._columns
        cost = starts + _COLUMN_COST * np.arange(len(starts))
        cuts = np.searchsorted(cost, np.linspace(0, cost[-1], math.ceil(cost[-1] / self._size) + 1))
        return list(pairwise(np.unique(cuts).tolist()))

    def _part(self, columns: tuple[int, int], halo: float, context: float) -> Part:
        return Part(slice(*self._columns[0][list(columns)].tolist()), self._halo(*columns, halo, context), self)

    def _halo(self, first: int, last: int, halo: float, context: float) -> np.ndarray:
        columns = self._columns_around(first, last, max(halo, context))
        is_near = np.isin(columns, self._columns_around(first, last, halo))
        starts, _, _ = self._columns
        held = starts[columns + 1] - starts[columns]
        taken = np.minimum(held, np.where(is_near, _fair_share(held[is_near], _HALO_POINTS), _CONTEXT_POINTS))
        column = np.repeat(np.arange(len(columns)), taken)
        rank = np.arange(len(column)) - (taken.cumsum() - taken)[column]
        return starts[columns][column] + rank * held[column] // taken[column]

    def _columns_around(self, first: int, last: int, metres: float) -> np.ndarray:
        width = math.ceil(metres / COLUMN - 1e-6)
        _, all_keys, by_key = self._columns
        keys = all_keys[first:last]
        for shift in (0, 32):  # dilated along y, and then along x
            keys = np.sort(keys[:, None] + (np.arange(-width, width + 1) << shift), axis=None)
            keys = keys[np.append(True, keys[1:] != keys[:-1])]
        columns = by_key.take(np.searchsorted(all_keys, keys, sorter=by_key), mode="clip")
        return np.sort(columns[(all_keys[columns] == keys) & ((columns < first) | (columns >= last))])


def _fair_share(counts: np.ndarray, budget: int) -> int:
    """The highest cap on each count that keeps their sum within the budget."""
    counts = np.sort(counts)
    return int(np.max((budget - (counts.cumsum() - counts)) // np.arange(len(counts), 0, -1), initial=1))


def column_starts(points: np.ndarray, scratch: Scratch) -> tuple[np.ndarray, np.ndarray]:
    """Where each column starts among (3, N) sorted points (and where the last ends), and each column's key."""
    count = points.shape[1]
    starts, keys = zip(*(_starts(points, chunk.start, chunk.stop) for chunk in scratch.chunks(count)), strict=True)
    return np.concatenate([*starts, [count]]), np.concatenate(keys)


@kernel
def _key_at(points: np.ndarray, n: int) -> int:
    return (voxel_of(points[0, n]) >> _LEVEL << 32) + (voxel_of(points[1, n]) >> _LEVEL)


@kernel
def _starts(points: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """`column_starts`, of the columns that begin between `start` and `stop`."""
    starts, keys = np.empty(stop - start, np.int64), np.empty(stop - start, np.int64)
    count = 0
    before = _key_at(points, start - 1) if start else ~_key_at(points, 0)
    for n in range(start, stop):
        key = _key_at(points, n)
        if key != before:
            starts[count], keys[count] = n, key
            before = key
            count += 1
    return starts[:count].copy(), keys[:count].copy()
