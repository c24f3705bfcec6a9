"""Bringing generated colour into line with the photos around it.

Hue spreads only along the ground or within one wall. Anywhere else, it could be the hue of what hides the point.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from scanpaint.cloud import Cloud
from scanpaint.colourize.cells import cell_starts
from scanpaint.colourize.colours import ColourSource, PointColours
from scanpaint.colourize.sheets import GROUND, LOOSE, SHEET, SLAB, sheets_of
from scanpaint.kernels import THREADS

_NEIGHBOURS, _SPREAD, _FADE = 32, 2.0, 8.0
"""The patches with photos that speak for another; the metres over which they are smoothed, and over which they fade."""
_TINT = 1.15
"""The most that white balance changes a channel by."""
_DARK = np.float32(16)
"""Added to levels before they are divided, so that shadows give no wild ratios."""


class _Patches(NamedTuple):
    """A part's points of one group, by cell or by slab."""

    members: np.ndarray
    """Indices into the cloud."""
    patch_of: np.ndarray
    """For each member."""
    places: np.ndarray
    slabs: np.ndarray
    """One for each patch. Only a sheet's means anything."""
    both: np.ndarray
    """For each member, whether it can be trusted to have the same thing's generated and photographed colour."""


class _Comparison:
    """Of generated colour with photos, over the whole scene, in the patches of one group that have both."""

    def __init__(self, kind: int, measured: list[tuple[np.ndarray, ...]]) -> None:
        places, self._slabs, self._levels, self._trust = map(np.concatenate, zip(*measured, strict=True))
        self._kind, self._tree, self._overall = kind, KDTree(places), _overall(self._levels, self._trust)

    def gains_at(self, places: np.ndarray) -> np.ndarray:
        expected = np.tile(self._overall, (len(places), 1))
        for start in range(0, len(places), 50_000) if self._kind != LOOSE else ():
            self._mix_in_nearby(expected[start : start + 50_000], places[start : start + 50_000])
        return (expected[:, :3] / expected[:, 3:]).astype(np.float32)

    def _mix_in_nearby(self, expected: np.ndarray, places: np.ndarray) -> None:
        gaps, nearest = self._tree.query(places, range(1, min(_NEIGHBOURS, self._tree.n) + 1), workers=THREADS)
        if self._kind == SHEET:
            near = self._slabs[nearest]
            offsets = sum(near[axis] * places[:, n, None] for n, axis in enumerate("xyz"))
            gaps[(offsets < near["low"]) | (offsets > near["high"])] = 1e6
        weights = self._trust[nearest] / (gaps**2 + _SPREAD**2) ** 2
        local = np.einsum("nk,nkc->nc", weights, self._levels[nearest]) / weights.sum(axis=1, keepdims=True)
        expected += (local - expected) * np.exp(-((gaps.min(axis=1, keepdims=True) / _FADE) ** 2))


def match_to_photos(cloud: Cloud, generated: PointColours, photos: PointColours) -> None:
    """Scale generated colours, in place, by how they compare with photos at points of their kind that have both."""
    measured = defaultdict(list)
    for group, patches in _patches_of(cloud, generated, photos):
        if patches.both.any():
            measured[group].append(_measure(patches, generated.rgb, photos.rgb))
    comparisons = {group: _Comparison(group // 3, parts) for group, parts in measured.items()}
    for group, (members, patch_of, places, _, _) in _patches_of(cloud, generated, photos):
        if group in comparisons:
            gains = comparisons[group].gains_at(places)[patch_of]
            generated.rgb[members] = ((generated.rgb[members] + _DARK) * gains - _DARK).round().clip(0, 255)


def _patches_of(cloud: Cloud, generated: PointColours, photos: PointColours) -> Iterator[tuple[int, _Patches]]:
    slabs, slab_of, kinds = sheets_of(cloud)
    for part in cloud.parts(0):
        starts, kind, rgb = cell_starts(part.points), kinds[part.own], generated.rgb[part.own]
        cell_of = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
        both = (generated.source[part.own] != ColourSource.GREY) & (photos.source[part.own] != ColourSource.GREY)
        # At the foot of a thing, some of its points pass for ground.
        both &= (kind != GROUND) | np.minimum.reduceat(kind == GROUND, starts[:-1])[cell_of]
        greenness = (rgb[:, 1] + _DARK) / (rgb[:, 2] + _DARK)
        groups = kind * 3 + (greenness > 1.15) + (greenness > 1.4)  # a lawn says nothing of the road beside it
        for group in np.flatnonzero(np.bincount(groups)).tolist():
            members, is_sheet = np.flatnonzero(groups == group), group // 3 == SHEET
            patch_of = (slab_of[part.own] if is_sheet else cell_of)[members]
            patches, first, patch_of = np.unique(patch_of, return_index=True, return_inverse=True)
            places, own = part.points.T[members[first]], slabs[patches] if is_sheet else np.zeros(len(patches), SLAB)
            yield group, _Patches(members + part.own.start, patch_of, places, own, both[members])


def _measure(patches: _Patches, generated: np.ndarray, photographed: np.ndarray) -> tuple[np.ndarray, ...]:
    """Of the patches that have both: places, slabs, (M, 6) photographed and generated levels, and trust."""
    known, known_patch = patches.members[patches.both], patches.patch_of[patches.both]
    count = np.bincount(known_patch)
    sources = np.flatnonzero(count)
    sums = [np.bincount(known_patch, channel) for rgb in (photographed, generated) for channel in rgb[known].T]
    levels = np.column_stack(sums)[sources] / count[sources, None] + _DARK
    return patches.places[sources], patches.slabs[sources], levels, np.minimum(count[sources], 20)


def _overall(levels: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The mean of (M, 6) photographed and generated levels, differing by no more than exposure and white balance."""
    photographed, generated = np.average(levels, axis=0, weights=trust).reshape(2, 3)
    ratio = photographed / generated
    return np.concatenate([generated * ratio.clip(ratio.mean() / _TINT, ratio.mean() * _TINT), generated])
