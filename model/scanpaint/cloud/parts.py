"""A large cloud in parts, each with a halo, for work that needs a point's surroundings."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from scanpaint.cloud.blocks import VOXEL, voxel_of
from scanpaint.kernels import kernel
from scanpaint.scratch import gathered, pieces, trim

PART = 3_500_000
"""Points, about. A cloud with no more is one part."""
_LEVEL = 2
SQUARE = VOXEL * 2**_LEVEL
"""Metres a side."""
_SQUARE_COST = 16
"""In points. Working on a sparse cloud takes memory for each place, more than for each point."""
_HALO_DENSITY = 50_000
"""The most points that a halo takes from each square, for a halo that is one square wide."""


@dataclass(frozen=True, eq=False)
class Part:
    own: slice
    halo: np.ndarray
    """Rising indices of the points around it."""
    cloud_points: np.ndarray

    def __len__(self) -> int:
        return self.own.stop - self.own.start

    def take(self, values: np.ndarray) -> np.ndarray:
        """From one of the cloud's arrays: its own entries, and then the halo's. Do not write to them."""
        return np.concatenate([values[self.own], gathered(values, self.halo)]) if len(self.halo) else values[self.own]

    @cached_property
    def points(self) -> np.ndarray:
        """(3, N). Those of a voxel, and of a 2×2×2 group of voxels, are side by side."""
        if len(self) == self.cloud_points.shape[1]:
            return self.cloud_points
        points = np.empty((3, len(self) + len(self.halo)), np.float32)
        for values, axis in zip(points, self.cloud_points, strict=True):
            values[: len(self)], values[len(self) :] = axis[self.own], gathered(axis, self.halo)
        return points


class Squares:
    """The runs of (3, N) sorted points that stand on one square of the plan. Parts are made of whole ones."""

    def __init__(self, points: np.ndarray) -> None:
        self._points, count = points, points.shape[1]
        whole: tuple[np.ndarray, np.ndarray] = np.array([0, count]), np.zeros(1, np.int64)
        self._starts, self._keys = square_runs(points) if count > PART else whole
        self._by_key = self._keys.argsort(kind="stable")

    def parts(self, reach: float) -> Iterator[Part]:
        cost = self._starts + _SQUARE_COST * np.arange(len(self._starts))
        cuts = np.searchsorted(cost, np.linspace(0, cost[-1], math.ceil(cost[-1] / PART) + 1))
        for first, last in pairwise(np.unique(cuts).tolist()):
            own = slice(int(self._starts[first]), int(self._starts[last]))
            yield Part(own, self._halo(first, last, math.ceil(reach / SQUARE - 1e-6)), self._points)
            trim()

    def _halo(self, first: int, last: int, width: int) -> np.ndarray:
        keys, steps = self._keys[first:last], np.arange(-width, width + 1)
        for shift in (0, 32):
            keys = np.sort(keys[:, None] + (steps << shift), axis=None)
            keys = keys[np.append(True, keys[1:] != keys[:-1])]
        squares = self._by_key.take(np.searchsorted(self._keys, keys, sorter=self._by_key), mode="clip")
        squares = np.sort(squares[(self._keys[squares] == keys) & ((squares < first) | (squares >= last))])
        held = self._starts[squares + 1] - self._starts[squares]
        taken = np.minimum(held, _HALO_DENSITY // max(width, 1) ** 2)
        square = np.repeat(np.arange(len(squares)), taken)
        rank = np.arange(len(square)) - (taken.cumsum() - taken)[square]
        return self._starts[squares][square] + rank * held[square] // taken[square]


def square_runs(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each square's run of (3, N) sorted points starts (and the last ends), and the square's key."""
    count = points.shape[1]
    starts, keys = zip(*(_runs(points, piece.start, piece.stop) for piece in pieces(count)), strict=True)
    return np.concatenate([*starts, [count]]), np.concatenate(keys)


@kernel
def _key_at(points: np.ndarray, n: int) -> int:
    return (voxel_of(points[0, n]) >> _LEVEL << 32) + (voxel_of(points[1, n]) >> _LEVEL)


@kernel
def _runs(points: np.ndarray, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
    """Of those that begin between `start` and `stop`: where each does, and its square's key."""
    starts, keys, count = np.empty(stop - start, np.int64), np.empty(stop - start, np.int64), 0
    before = _key_at(points, start - 1) if start else ~_key_at(points, 0)
    for n in range(start, stop):
        key = _key_at(points, n)
        if key != before:
            starts[count], keys[count], before = n, key, key
            count += 1
    return starts[:count].copy(), keys[:count].copy()
