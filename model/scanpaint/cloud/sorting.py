"""Spatial order: along a Z-shaped curve over the ground, column by column.

Points are first dealt into stretches of the curve, and each stretch is then sorted by itself. Both steps go through
memory in order, so they suit a cloud on disk, however its file is shuffled.
"""

from collections.abc import Sequence
from itertools import pairwise, starmap

import numpy as np

from scanpaint.ahead import do_in_threads, map_in_threads
from scanpaint.cloud.blocks import voxel_of
from scanpaint.kernels import kernel
from scanpaint.scratch import Scratch, pieces, trim

_KEY_BITS = 41
_SAMPLE = 256
"""From each piece."""


def sort_spatially(
    local: np.ndarray, drawn: np.ndarray, fields: Sequence[np.ndarray], scratch: Scratch
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The drawn among (3, N) points, their places in the source, and the fields. The last two end with the undrawn."""
    groups, counts = _stretches(local, drawn, scratch)
    points, order = scratch.zeros((3, counts[:-1].sum()), np.float32), scratch.zeros(len(drawn), np.uint32)
    results = [scratch.zeros(values.shape, values.dtype) for values in fields]
    dealer = Dealer(counts)
    for piece in pieces(len(drawn)):
        numbers = np.arange(piece.start, piece.stop, dtype=np.uint32)
        dealer.deal(groups[piece], [*local[:, piece], numbers, *(f[piece] for f in fields)], [*points, order, *results])

    def sort_stretch(stretch: slice) -> None:
        within = _order_within(points, stretch.start, stretch.stop)
        for values in (*points, order, *results):
            values[stretch] = values[stretch].take(within, axis=0)
        trim()

    do_in_threads(sort_stretch, starmap(slice, pairwise([0, *counts[:-1].cumsum().tolist()])))
    return points, order, results


class Dealer:
    """Deals values, a piece at a time, into groups of known sizes that lie one after another. Each keeps its order."""

    def __init__(self, counts: np.ndarray) -> None:
        self._next = counts.cumsum() - counts

    def deal(self, groups: np.ndarray, arrays: Sequence[np.ndarray], targets: Sequence[np.ndarray]) -> None:
        """A target may stop short of the last groups."""
        places = _next_places(groups, self._next)
        last = places.max()

        def put(pair: tuple[np.ndarray, np.ndarray]) -> None:
            values, target = pair
            kept = slice(None) if last < len(target) else places < len(target)
            target[places[kept]] = values[kept]
            trim()

        do_in_threads(put, zip(arrays, targets, strict=True))


def _stretches(local: np.ndarray, drawn: np.ndarray, scratch: Scratch) -> tuple[np.ndarray, np.ndarray]:
    """The one that each point falls in, and their sizes, of about a piece. The last holds the undrawn points."""
    keys = []
    for piece in pieces(len(drawn)):
        chosen = np.arange(piece.start, piece.stop, (piece.stop - piece.start) // _SAMPLE + 1)
        sample = np.ascontiguousarray(local[:, chosen[drawn[chosen]]])
        keys.append(np.empty(sample.shape[1], np.uint64))
        _pack_keys(sample, 0, 0, keys[-1])
    ends = np.unique(np.sort(np.concatenate(keys))[_SAMPLE::_SAMPLE]).astype(np.int64)
    groups = scratch.zeros(len(drawn), np.uint16)
    counts = map_in_threads(
        lambda at: _find_stretches(local, drawn, at.start, at.stop, ends, groups), pieces(len(drawn))
    )
    return groups, np.sum(list(counts), axis=0)


def _order_within(points: np.ndarray, start: int, stop: int) -> np.ndarray:
    # Bits that do not fit wrap round. Places kilometres apart may then share a block, which only costs time.
    keys, index_bits = np.empty(stop - start, np.uint64), max((stop - start).bit_length(), 64 - _KEY_BITS)
    _pack_keys(points, start, index_bits, keys)
    keys.sort()  # several times quicker than an argsort
    keys &= np.uint64((1 << index_bits) - 1)
    return keys.view(np.int64)


@kernel
def _spread_bits(value: int) -> int:
    value &= 0xFFFF
    value = (value | value << 8) & 0x00FF00FF
    value = (value | value << 4) & 0x0F0F0F0F
    value = (value | value << 2) & 0x33333333
    return (value | value << 1) & 0x55555555


@kernel
def _key_of(x: float, y: float, z: float) -> int:
    i, j, k = voxel_of(x), voxel_of(y), voxel_of(z)
    column = _spread_bits(i >> 1) | _spread_bits(j >> 1) << 1
    return column << 9 | (k >> 1 & 63) << 3 | (k & 1) << 2 | (j & 1) << 1 | i & 1


@kernel
def _pack_keys(points: np.ndarray, start: int, index_bits: int, keys: np.ndarray) -> None:
    """Of the points from `start` on, each above its index as counted from there."""
    xs, ys, zs = points[0, start:], points[1, start:], points[2, start:]
    for n in range(len(keys)):
        keys[n] = _key_of(xs[n], ys[n], zs[n]) << index_bits | n & ((1 << index_bits) - 1)


@kernel
def _find_stretches(
    local: np.ndarray, drawn: np.ndarray, start: int, stop: int, ends: np.ndarray, groups: np.ndarray
) -> np.ndarray:
    counts = np.zeros(len(ends) + 2, np.int64)
    for n in range(start, stop):
        key, group, size = _key_of(local[0, n], local[1, n], local[2, n]), 0, len(ends) + 1
        while size > 1:  # a binary search with no branch to guess
            group += size // 2 * (ends[group + size // 2 - 1] <= key)
            size -= size // 2
        groups[n] = group if drawn[n] else len(counts) - 1
        counts[groups[n]] += 1
    return counts


@kernel
def _next_places(groups: np.ndarray, next_free: np.ndarray) -> np.ndarray:
    places = np.empty(len(groups), np.int64)
    for n in range(len(groups)):
        places[n] = next_free[groups[n]]
        next_free[groups[n]] += 1
    return places
