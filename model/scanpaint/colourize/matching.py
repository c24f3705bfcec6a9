"""Bringing generated colour into line with the photos around it.

Hue spreads only along the ground or within one wall. Anywhere else, it could be the hue of what hides the point.
"""

import numpy as np
from scipy.spatial import KDTree

from scanpaint.cloud import Cloud
from scanpaint.colourize.cells import cell_starts
from scanpaint.colourize.sheets import GROUND, LOOSE, SHEET, sheets_of
from scanpaint.kernels import THREADS

_NEIGHBOURS, _SPREAD, _FADE = 32, 2.0, 8.0
"""The patches with photos that speak for another; the metres over which they are smoothed, and over which they fade."""
_TINT = 1.15
"""The most that white balance changes a channel by."""
_DARK = np.float32(16)
"""Added to levels before they are divided, so that shadows give no wild ratios."""


def match_to_photos(cloud: Cloud, generated: np.ndarray, photographed: np.ndarray, both: np.ndarray) -> np.ndarray:
    """Scale (N, 3) generated colours by how they compare with photos at points of their kind that have `both`."""
    sheets, starts, matched = sheets_of(cloud), cell_starts(cloud.points.T), generated.copy()
    cell_of = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
    # At the foot of a thing, some of its points pass for ground.
    is_ground = sheets.kind == GROUND
    both = both & (~is_ground | np.minimum.reduceat(is_ground, starts[:-1])[cell_of])
    greenness = (generated[:, 1] + _DARK) / (generated[:, 2] + _DARK)
    groups = sheets.kind * 3 + (greenness > 1.15) + (greenness > 1.4)  # a lawn says nothing of the road beside it
    for group in np.unique(groups[both]):
        kind, members = group // 3, np.flatnonzero(groups == group)
        patch_of = (sheets.slab_of if kind == SHEET else cell_of)[members]
        patches, first, patch_of = np.unique(patch_of, return_index=True, return_inverse=True)
        known, known_patch = members[both[members]], patch_of[both[members]]
        count = np.bincount(known_patch)
        sources = np.flatnonzero(count)
        sums = [np.bincount(known_patch, channel) for rgb in (photographed, generated) for channel in rgb[known].T]
        levels, trust = np.column_stack(sums)[sources] / count[sources, None] + _DARK, np.minimum(count[sources], 20)
        expected = np.tile(_overall(levels, trust), (len(patches), 1))
        if kind != LOOSE:
            slabs = sheets.slabs[patches[sources]] if kind == SHEET else None
            _mix_in_nearby(expected, cloud.points[members[first]], sources, levels, trust, slabs)
        gains = (expected[:, :3] / expected[:, 3:]).astype(np.float32)
        matched[members] = ((generated[members] + _DARK) * gains[patch_of] - _DARK).round().clip(0, 255)
    return matched


def _overall(levels: np.ndarray, trust: np.ndarray) -> np.ndarray:
    """The mean of (M, 6) photographed and generated levels, differing by no more than exposure and white balance."""
    photographed, generated = np.average(levels, axis=0, weights=trust).reshape(2, 3)
    ratio = photographed / generated
    return np.concatenate([generated * ratio.clip(ratio.mean() / _TINT, ratio.mean() * _TINT), generated])


def _mix_in_nearby(
    expected: np.ndarray,
    places: np.ndarray,
    sources: np.ndarray,
    levels: np.ndarray,
    trust: np.ndarray,
    slabs: np.ndarray | None,
) -> None:
    tree = KDTree(places[sources])
    for part in np.array_split(np.arange(len(places)), len(places) // 50_000 + 1):
        gaps, nearest = tree.query(places[part], range(1, min(_NEIGHBOURS, len(sources)) + 1), workers=THREADS)
        if slabs is not None:
            near = slabs[nearest]
            offsets = sum(near[axis] * places[part, n, None] for n, axis in enumerate("xyz"))
            gaps[(offsets < near["low"]) | (offsets > near["high"])] = 1e6
        weights = trust[nearest] / (gaps**2 + _SPREAD**2) ** 2
        local = np.einsum("nk,nkc->nc", weights, levels[nearest]) / weights.sum(axis=1, keepdims=True)
        expected[part] += (local - expected[part]) * np.exp(-((gaps.min(axis=1, keepdims=True) / _FADE) ** 2))
