"""Ground that a morphological filter takes for an object: embankments, sharp crests and bridge decks.

One can drive or walk onto these, and not onto a roof. So a plane is fitted in each voxel, and the ground is extended
over the planes that join it without a step (region growing).
"""

import numpy as np
from scipy import sparse, spatial

from scanpaint.cloud.voxels import VOXEL
from scanpaint.runtime.kernels import kernel

_VOXEL = np.dtype(
    [("start", "i8"), ("stop", "i8"), ("centre", "f4", 3), ("slope", "f4", 2), ("roughness", "f4"), ("height", "f4")]
)
"""A voxel's run of points: their centroid, their plane's dz/dx and dz/dy and RMS residual, and their mean height."""
_ROUGHEST = 0.07
"""Metres RMS about a plane. Mown grass passes; a car's side or a hedge in the voxel does not."""
_STEEPEST = 0.8
"""Metres per metre. Embankments are built at up to 1 in 1.5."""
_HIGHEST_STEP = 0.12
"""Metres between the planes of two neighbours."""
_NEIGHBOUR = 1.6 * VOXEL
"""Metres between centroids, which takes in the diagonal neighbours."""
_LEAST_NEIGHBOURS = 5
"""Joined neighbours that a voxel needs: as many as at the edge of a wide surface, and more than on a wall's top."""
_LEAST_REGION = 30
"""Voxels, about 20 m², that a region needs on the filter's ground, and above it. A car covers fewer."""
_MOST_RISE = 0.4
"""Metres that a plane is followed up or down from its centroid, so that a bank's does not run on through a car."""
_MISSED = 0.18
"""Metres above the filter's ground from which a plane replaces it. Below this, heights stay as they are."""
_MISSED_BESIDE = 0.06
"""The same within reach of such a plane, where the filter rounds off the bank's edges."""
_REACH = 2.0
"""Metres from a voxel to a plane that counts as under it, since the ground under a car is not scanned."""
_CANDIDATES = 16
"""The nearest planes that are tried: enough for two levels and their neighbours."""
_UNDERSIDE = 0.3
"""Metres under a plane from which a voxel belongs to a lower level."""


def add_raised_ground(points: np.ndarray, voxel_starts: np.ndarray, height: np.ndarray) -> None:
    """Corrects `height` in place for the (3, N) sorted points on raised ground. Those under a deck keep theirs."""
    voxels = _fit_planes(points, height, voxel_starts)
    ground = _grown_ground(voxels[voxels["roughness"] <= _ROUGHEST])
    is_raised = ground["height"] > _MISSED
    if not is_raised.any():
        return
    gap = _plan_index(ground[is_raised]).query(voxels["centre"][:, :2], distance_upper_bound=_REACH)[0]
    voxels = voxels[gap <= _REACH]
    aside, near = _plan_index(ground).query(voxels["centre"][:, :2], _CANDIDATES, distance_upper_bound=_REACH)
    _measure_from_planes(points, voxels, ground, near, aside, height)


def _grown_ground(planes: np.ndarray) -> np.ndarray:
    """The planes in regions that are continuous with the filter's ground."""
    pairs = spatial.KDTree(planes["centre"], balanced_tree=False).query_pairs(_NEIGHBOUR, output_type="ndarray")
    pairs = pairs[_are_joined(planes, pairs)]
    is_inner = np.bincount(pairs.ravel(), minlength=len(planes)) >= _LEAST_NEIGHBOURS
    pairs = pairs[is_inner[pairs[:, 0]] & is_inner[pairs[:, 1]]]
    is_raised = planes["height"] > _MISSED
    is_ground = _count_in_region(pairs, np.abs(planes["height"]) <= _MISSED) >= _LEAST_REGION
    is_wide = _count_in_region(pairs[is_raised[pairs[:, 0]] & is_raised[pairs[:, 1]]], is_raised) >= _LEAST_REGION
    return planes[is_ground & (is_wide | ~is_raised)]


def _count_in_region(pairs: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """For each plane, how many `counted` ones there are in its connected component."""
    graph = sparse.coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(len(counted), len(counted)))
    region = sparse.csgraph.connected_components(graph, directed=False)[1]
    return np.bincount(region, counted)[region]


def _plan_index(planes: np.ndarray) -> spatial.KDTree:
    return spatial.KDTree(planes["centre"][:, :2], balanced_tree=False)


@kernel
def _fit_planes(points: np.ndarray, height: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Least-squares planes. The roughness is infinite where the plane is too steep."""
    voxels = np.empty(len(starts) - 1, _VOXEL)
    for number, voxel in enumerate(voxels):
        start, stop = starts[number], starts[number + 1]
        x0, y0, z0 = points[0, start], points[1, start], points[2, start]
        sx = sy = sz = xx = yy = zz = xy = xz = yz = heights = 0.0
        step = (stop - start) // 64 + 1  # 64 points fix a plane
        for n in range(start, stop, step):
            x, y, z = points[0, n] - x0, points[1, n] - y0, points[2, n] - z0
            sx, sy, sz = sx + x, sy + y, sz + z
            xx, yy, zz, xy, xz, yz = xx + x * x, yy + y * y, zz + z * z, xy + x * y, xz + x * z, yz + y * z
            heights += height[n]
        count = len(range(start, stop, step))
        ridge = 1e-4 * count  # a lone point gets no slope, and a scan line none across itself
        xx, yy, zz = xx - sx * sx / count + ridge, yy - sy * sy / count + ridge, zz - sz * sz / count
        xy, xz, yz = xy - sx * sy / count, xz - sx * sz / count, yz - sy * sz / count
        determinant = xx * yy - xy * xy
        east, north = (xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant
        is_gentle = np.hypot(east, north) <= _STEEPEST
        voxel["start"], voxel["stop"] = start, stop
        centre, slope = voxel["centre"], voxel["slope"]
        centre[0], centre[1], centre[2] = x0 + sx / count, y0 + sy / count, z0 + sz / count
        slope[0], slope[1] = east, north
        voxel["roughness"] = np.sqrt(max(zz - east * xz - north * yz, 0) / count) if is_gentle else np.inf
        voxel["height"] = heights / count
    return voxels


@kernel
def _level(plane: np.void, x: float, y: float) -> float:
    centre, slope = plane["centre"], plane["slope"]
    rise = slope[0] * (x - centre[0]) + slope[1] * (y - centre[1])
    return centre[2] + min(max(rise, -_MOST_RISE), _MOST_RISE)


@kernel
def _are_joined(planes: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Whether each pair's planes meet, halfway between their centroids."""
    joined = np.empty(len(pairs), np.bool_)
    for n in range(len(pairs)):
        one, other = planes[pairs[n, 0]], planes[pairs[n, 1]]
        x, y = (one["centre"][0] + other["centre"][0]) / 2, (one["centre"][1] + other["centre"][1]) / 2
        joined[n] = abs(_level(one, x, y) - _level(other, x, y)) <= _HIGHEST_STEP
    return joined


@kernel
def _measure_from_planes(
    points: np.ndarray, voxels: np.ndarray, ground: np.ndarray, near: np.ndarray, aside: np.ndarray, height: np.ndarray
) -> None:
    """Measures each voxel's points from the nearest plane that it is on or above, if that plane is raised."""
    for number, voxel in enumerate(voxels):
        x, y, z = voxel["centre"]
        under = -1
        least = np.inf
        for candidate, distance in zip(near[number], aside[number]):  # noqa: B905 - numba has no strict
            if distance <= _REACH:
                above = z - _level(ground[candidate], x, y)
                cost = 2 * distance + abs(above)  # on a slope, the plane nearest in the plan wins
                if above > -_UNDERSIDE and cost < least:
                    under, least = candidate, cost
        if under >= 0 and ground[under]["height"] > _MISSED_BESIDE:
            for n in range(voxel["start"], voxel["stop"]):
                height[n] = min(height[n], points[2, n] - _level(ground[under], points[0, n], points[1, n]))
