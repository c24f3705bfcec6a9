"""Bringing generated colour into line with the photos around it."""

import numpy as np
from scipy.spatial import KDTree

from scanpaint.cloud import Cloud
from scanpaint.colourize.cells import cell_starts
from scanpaint.colourize.sheets import sheets_of
from scanpaint.kernels import THREADS

_NEIGHBOURS, _SPREAD, _FADE = 32, 2.0, 8.0
"""The voxels with photos that speak for another; the metres over which they are smoothed, and over which they fade."""
_TINT = 1.15
_DARK = 16
"""Added to levels before they are divided, so that shadows give no wild ratios."""


def match_to_photos(cloud: Cloud, generated: np.ndarray, photographed: np.ndarray, both: np.ndarray) -> np.ndarray:
    """Scale (N, 3) generated colours by how they compare with photos at the points that have `both`.

    Like is matched with like, by kind and greenness: nearby where it can be, otherwise over the whole cloud.
    """
    starts, matched = cell_starts(cloud.points.T), generated.copy()
    greenness = (generated[:, 1] + np.float32(_DARK)) / (generated[:, 2] + np.float32(_DARK))
    kinds = sheets_of(cloud).kind * 3 + (greenness > 1.15) + (greenness > 1.4)
    cell_of = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
    places = cloud.points[starts[:-1]]
    for kind in np.unique(kinds[both]):
        members, known = np.flatnonzero(kinds == kind), np.flatnonzero((kinds == kind) & both)
        cells = cell_of[known]
        count = np.bincount(cells, minlength=len(places))
        sources = np.flatnonzero(count)
        sums = [np.bincount(cells, rgb[known, channel]) for rgb in (photographed, generated) for channel in range(3)]
        levels = np.column_stack(sums)[sources] / count[sources, None] + _DARK
        targets = np.flatnonzero(np.bincount(cell_of[members]))
        gains = np.ones((len(places), 3), np.float32)
        gains[targets] = _spread(places[sources], levels, np.minimum(count[sources], 20), places[targets])
        scaled = (generated[members] + np.float32(_DARK)) * gains[cell_of[members]] - _DARK
        matched[members] = scaled.round().clip(0, 255)
    return matched


def _spread(sources: np.ndarray, levels: np.ndarray, trust: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Gains at the targets, from the sources' (M, 6) photographed and generated levels."""
    overall = np.average(levels, axis=0, weights=trust)
    # Far from any photo, only exposure and white balance carry over: a stronger change of hue is a local matter.
    ratio = overall[:3] / overall[3:]
    overall[:3] = overall[3:] * ratio.clip(ratio.mean() / _TINT, ratio.mean() * _TINT)
    tree, gains = KDTree(sources), []
    for part in np.array_split(targets, len(targets) // 50_000 + 1):
        gaps, nearest = tree.query(part, range(1, min(_NEIGHBOURS, len(sources)) + 1), workers=THREADS)
        weights = trust[nearest] / (gaps**2 + _SPREAD**2) ** 2
        local = np.einsum("nk,nkc->nc", weights, levels[nearest]) / weights.sum(axis=1, keepdims=True)
        mixed = overall + (local - overall) * np.exp(-((gaps[:, :1] / _FADE) ** 2))
        gains.append(mixed[:, :3] / mixed[:, 3:])
    return np.concatenate(gains)
