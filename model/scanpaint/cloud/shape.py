"""The shape of each point's surroundings, which tells road, wall and crown apart on any scanner."""

import math

import numpy as np

from scanpaint.cloud.blocks import VOXEL, voxel_of
from scanpaint.kernels import kernel


def local_shape(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scatter (0 on a surface, about 1 in foliage) and flatness (1 level, 0 upright) of spatially sorted points."""
    scatter, flatness = np.empty((2, points.shape[1]), np.float32)
    _blend_two_scales(points, scatter, flatness)
    return scatter, flatness


@kernel
def _blend_two_scales(points: np.ndarray, scatter: np.ndarray, flatness: np.ndarray) -> None:
    """A voxel speaks for itself where it has enough points; its group of eight makes up the rest."""
    start = 0
    while start < points.shape[1]:
        group_end = _run_end(points, start, 1)
        group_scatter, group_flatness, group_trust = _measure(points, start, group_end, 2 * VOXEL)
        while start < group_end:
            end = _run_end(points, start, 0)
            own_scatter, own_flatness, own_trust = _measure(points, start, end, VOXEL)
            own = (0.75 * own_trust + 1e-3) / (0.75 * own_trust + 0.25 * group_trust + 2e-3)
            scatter[start:end] = own * own_scatter + (1 - own) * group_scatter
            flatness[start:end] = own * own_flatness + (1 - own) * group_flatness
            start = end


@kernel
def _run_end(points: np.ndarray, start: int, level: int) -> int:
    i, j, k = voxel_of(points[0, start]), voxel_of(points[1, start]), voxel_of(points[2, start])
    for n in range(start + 1, points.shape[1]):
        if (voxel_of(points[0, n]) ^ i | voxel_of(points[1, n]) ^ j | voxel_of(points[2, n]) ^ k) >> level:
            return n
    return points.shape[1]


@kernel
def _measure(points: np.ndarray, start: int, end: int, size: float) -> tuple[float, float, float]:
    """Scatter, flatness and how far to trust them, from the covariance of a run of points."""
    count = end - start
    sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
    for n in range(start, end):
        x = (points[0, n] - points[0, start]) / size
        y = (points[1, n] - points[1, start]) / size
        z = (points[2, n] - points[2, start]) / size
        sx, sy, sz = sx + x, sy + y, sz + z
        xx, yy, zz, xy, xz, yz = xx + x * x, yy + y * y, zz + z * z, xy + x * y, xz + x * z, yz + y * z
    xx, yy, zz = xx - sx * sx / count, yy - sy * sy / count, zz - sz * sz / count
    xy, xz, yz = xy - sx * sy / count, xz - sx * sz / count, yz - sy * sz / count
    least, middle, most = eigenvalues(xx, yy, zz, xy, xz, yz)
    # The eigenvector-eigenvalue identity gives the normal's squared z without the vector.
    upward = ((xx - least) * (yy - least) - xy * xy) / ((middle - least) * (most - least) + 1e-12)
    trust = min(1.0, math.sqrt(middle / count) / 0.06) if count >= 6 else 0.0
    return math.sqrt(least / count) / 0.15, math.sqrt(min(max(upward, 0.0), 1.0)), trust


@kernel
def eigenvalues(xx: float, yy: float, zz: float, xy: float, xz: float, yz: float) -> tuple[float, float, float]:
    """Of a 3×3 covariance matrix, in rising order, by the trigonometric solution of its cubic."""
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6) + 1e-30
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = math.acos(min(max(determinant / (2 * spread**3), -1.0), 1.0)) / 3
    most = mean + 2 * spread * math.cos(angle)
    least = max(0.0, mean + 2 * spread * math.cos(angle + 2 * math.pi / 3))
    return least, max(least, 3 * mean - most - least), most
