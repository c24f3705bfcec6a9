"""Vector maths on tuples, which numba keeps in registers, and procedural noise."""

import math

import numpy as np
from numpy.typing import NDArray

from scanpaint.runtime.kernels import kernel

Vector = tuple[float, float, float]
Floats = NDArray[np.float64]


@kernel
def advance(origin: Vector, direction: Vector, distance: float) -> Vector:
    x, y, z = direction
    return origin[0] + distance * x, origin[1] + distance * y, origin[2] + distance * z


@kernel
def scaled(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def normalize(vector: Vector) -> Vector:
    return scaled(vector, 1 / math.sqrt(dot(vector, vector) + 1e-18))


@kernel
def saturate(value: float) -> float:
    return min(1.0, max(0.0, value))


@kernel
def cell_noise(x: float, y: float, z: float) -> float:
    """A number in 0..1 that is constant within each unit cube and unrelated between cubes."""
    n = (math.floor(x) * 73856093) ^ (math.floor(y) * 19349663) ^ (math.floor(z) * 83492791)
    n = (((n ^ (n >> 13)) & 0xFFFFFFFF) * 1274126177) & 0xFFFFFFFF
    return ((n ^ (n >> 16)) & 0xFFFF) / 65536.0


@kernel
def smooth_noise(x: float, y: float, z: float) -> float:
    """A smooth field in -1..1 with features about one unit across."""
    return 0.5 * (
        math.sin(2.1 * x + 1.3 * math.sin(1.7 * y + z)) * math.cos(1.9 * y - 0.8 * x)
        + math.sin(2.3 * z + 1.1 * x + 0.7 * y)
    )


@kernel
def value_noise(u: float, v: float, seed: float) -> float:
    """A field in -1..1 that never repeats, with features about one unit across."""
    s, t = u - math.floor(u), v - math.floor(v)
    s, t = s * s * (3 - 2 * s), t * t * (3 - 2 * t)
    low = cell_noise(u, v, seed) * (1 - s) + cell_noise(u + 1, v, seed) * s
    high = cell_noise(u, v + 1, seed) * (1 - s) + cell_noise(u + 1, v + 1, seed) * s
    return 2 * (low * (1 - t) + high * t) - 1


@kernel
def fractal_noise(u: float, v: float, seed: float) -> float:
    """Three octaves of value noise, turned against each other to hide their grids."""
    middle = value_noise(2.2 * u + 1.5 * v, 2.2 * v - 1.5 * u, seed + 1)
    return 0.6 * value_noise(u, v, seed) + 0.4 * middle + 0.3 * value_noise(6.5 * u - 3 * v, 6.5 * v + 3 * u, seed + 2)
