"""How a cloud's points are spread over the plan, which tells a scan from the air from one on the ground."""

from typing import NamedTuple

import numpy as np

from scanpaint.cloud.parts import SQUARE, square_runs
from scanpaint.scratch import gathered

_LEAST_AREA = 1500
"""Square metres. A smaller scene says too little about its scanner."""
_LEAST_EVENNESS = 0.6
"""Airborne and drone scans come to 0.75 or more, and scans from a street to 0.4 or less."""
_FEW, _ASTRAY = 4, 0.02
"""Squares with fewer points are left out, if together they have less than this share."""


class Spread(NamedTuple):
    area: float
    """Square metres that have points."""
    density: float
    """Their median number in one."""
    evenness: float
    """That median as a share of the mean."""

    @property
    def is_airborne(self) -> bool:
        """A scanner on the ground piles its points up along its track and on walls."""
        return self.area >= _LEAST_AREA and self.evenness >= _LEAST_EVENNESS


def spread_of(points: np.ndarray) -> Spread:
    """Of (N, 3) spatially sorted points."""
    starts, _ = square_runs(points.T)
    counts, side = np.diff(starts), SQUARE
    if counts[counts < _FEW].sum() < _ASTRAY * len(points):
        starts, counts = starts[:-1][counts >= _FEW], counts[counts >= _FEW]
    places, weights = gathered(points, starts[: len(counts)]).astype(np.float64), counts
    while np.median(counts) < _FEW and len(counts) > 20:  # too sparse to count in squares of this size
        side *= 2
        _, square = np.unique(np.floor(places[:, :2] / side) @ [1, 1j], return_inverse=True)
        counts = np.bincount(square, weights)
    median = float(np.median(counts))
    return Spread(len(counts) * side**2, median / side**2, median * len(counts) / len(points))
