"""Noise that is fixed to the world, so that texture is the same from every view and does not slide in a video."""

import numpy as np
import torch
from torch import Tensor

from scanpaint.generator.inputs.channels import noise_from
from scanpaint.raster.hole_filling import FilledRaster
from scanpaint.runtime.cuda_graphs import graphed_by_size
from scanpaint.runtime.kernels import kernel

_WAVELENGTHS = 0.07, 0.3
"""Metres between the lattice points of the fine and the coarse noise: a leaf, and a spray of them."""
_PATCH = 0.8
"""Metres: the side of the cubes that each carry their own piece of the noise tiles."""
_TILE = 256


@kernel
def _hashed(i: int, j: int, k: int) -> np.float32:
    """A number in -1..1 for each point of a lattice."""
    mixed = i * 0x2545F4914F6CDD1D + j * 0x1B873593CC9E2D51 + k * 0x3C6EF372FE94F82B
    return np.float32(((mixed ^ mixed >> 29) * 0x5851F42D4C957F2D >> 40) / 2**23)


@kernel
def point_noise(points: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """(2, N) value noise in -1..1, fine and coarse, at (3, N) metres from `origin`."""
    noise = np.zeros((2, points.shape[1]), np.float32)
    for octave in range(2):
        frequency = 1 / _WAVELENGTHS[octave]
        for n in range(points.shape[1]):
            x, y, z = origin[0] + points[0, n], origin[1] + points[1, n], origin[2] + points[2, n]
            # The lattice is tilted, so that no floor or wall lies along it.
            a, b, c = (2 * x - y + 2 * z) / 3, (2 * x + 2 * y - z) / 3, (2 * y + 2 * z - x) / 3
            a, b, c = a * frequency, b * frequency, c * frequency
            i, j, k = int(np.floor(a)), int(np.floor(b)), int(np.floor(c))
            total = 0.0
            for corner in range(8):
                p, q, r = i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)
                total += (1 - abs(a - p)) * (1 - abs(b - q)) * (1 - abs(c - r)) * _hashed(p, q, r)
            noise[octave, n] = total
    return noise


def view_noise(filled: FilledRaster) -> Tensor:
    """(len(NOISE), H, W): the noise tiles at their own size in pixels, in pieces that move with the surfaces."""
    eye = filled.rays.new_tensor(filled.scene.frame.to_local(filled.camera.position))
    tiles = noise_from(0, 0, _TILE, _TILE).to(eye.device)
    return _sprites(filled.rays, filled.distance, eye[:, None, None], tiles, focal=filled.camera.lens.fx)[0]


@graphed_by_size
def _sprites(rays: Tensor, distance: Tensor, eye: Tensor, tiles: Tensor, *, focal: float) -> list[Tensor]:
    place = torch.addcmul(eye, rays, distance).div_(_PATCH).add_(0.3711)  # off the faces that floors may lie on
    cube = place.floor()
    x, y, z = offset = place.sub_(cube).sub_(0.5).mul_(_PATCH * focal / distance)
    across = x * rays[1] - y * rays[0]
    down = rays[2] * (offset * rays).sum(0) - z
    i, j, k = cube.int()
    rows = (down.floor_().int() + 37 * i + 101 * j + 59 * k) & (_TILE - 1)
    columns = (across.floor_().int() + 113 * i + 23 * j + 83 * k) & (_TILE - 1)
    return [tiles.flatten(1).index_select(1, (rows * _TILE + columns).flatten()).view(-1, *distance.shape)]
