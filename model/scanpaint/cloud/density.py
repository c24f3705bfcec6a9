"""Point density statistics, which tell an airborne scan from one made on the ground."""

from typing import NamedTuple

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.partition import COLUMN, column_starts
from scanpaint.cloud.voxels import voxel_of
from scanpaint.runtime.kernels import kernel

_LEAST_AREA = 1500
"""Square metres. A smaller scene says too little about its scanner."""
_LEAST_EVENNESS = 0.6
"""Airborne and drone scans come to 0.7 or more. Scans from a street come to 0.4 or less, until cropped or thinned."""
_MOST_FACADES = 0.08
"""Airborne and drone scans come to 0.06 or less. Scans from the ground come to 0.2 or more, or 0.1 kerb to kerb."""
_FEW, _STRAY_SHARE = 4, 0.02
"""Columns with fewer points are left out, if together they have less than this share."""
_OPEN_GROUND, _FACADE_TOP = 1.0, 3.2
"""Metres above a column's lowest point: the top of open ground, and of what a scanner in the street sees best."""
_SAMPLE = 2_000_000
"""Points, about, that façades are looked for in."""


class DensityStatistics(NamedTuple):
    """How a cloud's points are spread over the plan."""

    area: float
    """Square metres that have points."""
    median: float
    """Points in a square metre."""
    evenness: float
    """The median as a share of the mean."""
    facades: float
    """The share of the places where something stands that hold over twice the points of the open ground beside them.

    From the air, a place gets as many pulses whatever stands on it. From the ground, a wall or a trunk adds its own.
    """

    @property
    def is_airborne(self) -> bool:
        """Whether the points lie evenly over a wide area, and pile up neither along a track nor on façades."""
        return self.area >= _LEAST_AREA and self.evenness >= _LEAST_EVENNESS and self.facades <= _MOST_FACADES


def density_statistics(cloud: Cloud) -> DensityStatistics:
    points = cloud.points
    starts, _ = column_starts(points.T, cloud.scratch)
    facades = _facade_share(points.T, starts, len(points) // _SAMPLE + 1)
    counts = np.diff(starts)
    if counts[counts < _FEW].sum() < _STRAY_SHARE * len(points):
        starts, counts = starts[:-1][counts >= _FEW], counts[counts >= _FEW]
    places = cloud.scratch.take(points, starts[: len(counts)]).astype(np.float64)
    weights = counts
    side = COLUMN
    while np.median(counts) < _FEW and len(counts) > 20:  # too sparse to count in squares of this size
        side *= 2
        _, square = np.unique(np.floor(places[:, :2] / side) @ [1, 1j], return_inverse=True)
        counts = np.bincount(square, weights)
    median = float(np.median(counts))
    return DensityStatistics(len(counts) * side**2, median / side**2, median * len(counts) / len(points), facades)


@kernel
def _facade_share(points: np.ndarray, starts: np.ndarray, step: int) -> float:
    """`DensityStatistics.facades`, from the 4×4 stacks of voxels in every `step`th column."""
    standing = piled = 0
    usual = 0.0
    for column in range(0, len(starts) - 1, step):
        floor = np.inf
        for n in range(starts[column], starts[column + 1]):  # numpy's reductions take seconds to compile
            floor = min(floor, points[2, n])
        counts = np.zeros((16, 3))  # of each stack: on the ground, on a façade, and higher
        for n in range(starts[column], starts[column + 1]):
            stack = (voxel_of(points[0, n]) & 3) * 4 + (voxel_of(points[1, n]) & 3)
            counts[stack, (points[2, n] - floor >= _OPEN_GROUND) + (points[2, n] - floor >= _FACADE_TOP)] += 1
        open_stacks = total = squares = stacks = 0.0
        for ground, facade, higher in counts:
            stacks += ground + facade + higher > 0
            if ground and not facade + higher:
                open_stacks += 1
                total += ground
                squares += ground * ground
        if open_stacks >= 3:
            usual = squares / total  # weighted by count, so that stacks in a scanner's shadow count for little
        # A wall along a column's edge has its open ground in another column, and nothing behind it.
        if open_stacks >= 3 or (usual and stacks <= 4):
            for ground, facade, _ in counts:
                standing += facade > 0
                piled += facade > 0 and ground + facade > 2 * usual + 2 * np.sqrt(usual)  # beyond Poisson noise
    return piled / (standing + 50)  # a few places prove nothing
