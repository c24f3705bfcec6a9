"""The network's input channels."""

from functools import cache, lru_cache

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

import scanpaint_assets
from scanpaint.raster.filters import box_blur
from scanpaint.raster.surface import Surface
from scanpaint.recording import recorded_by_size

GEOMETRY = (
    "distance",
    "seen",
    "cover",
    "wide_cover",
    "relief",
    "elevation",
    "height",
    "scatter",
    "flatness",
    "up",
    "lit",
)
GRAIN = ("small_leaves", "large_leaves", "twigs")
"""Patterns that the network weaves into its picture where it wants texture that no scan resolves."""
GRAIN_LEVELS = 40
"""Of the tile image, for one unit."""
CHANNELS = len(GEOMETRY) + 2 + len(GRAIN)
USUAL_FOCAL = 540.0
"""Pixels. The network learns at about this scale."""
SUN = (-0.45, 0.55, 0.70)
"""Fixed in the world, so that all views agree on which walls are lit."""


def geometry_channels(surface: Surface) -> Tensor:
    """(len(GEOMETRY), H, W): everything that no edit can change."""
    covers = surface.seen, surface.cover, surface.wide_cover, surface.known
    return _channels(surface.rays, surface.distance, surface.height, surface.scatter, surface.flatness, *covers)[0]


@recorded_by_size
def _channels(rays: Tensor, *images: Tensor) -> list[Tensor]:
    distance, height, scatter, flatness, seen, cover, wide_cover, known = images
    log_distance = distance.log()
    relief = (log_distance - box_blur(log_distance, 4)).mul_(25).tanh_()
    up, lit = _facing(rays / box_blur(1 / distance, 2), rays)
    channels = {
        "distance": log_distance.sub_(3).mul_(known),
        "seen": seen,
        "cover": cover,
        "wide_cover": wide_cover,
        "relief": relief.mul_(known),
        "elevation": rays[2] * 3,
        "height": _asinh(height * 3).mul_(0.5).mul_(known),
        "scatter": scatter * known,
        "flatness": flatness * known,
        "up": up.mul_(known),
        "lit": lit.mul_(known),
    }
    return [torch.stack([channels[name] for name in GEOMETRY])]


def plane(geometry: Tensor, name: str) -> Tensor:
    """One of the GEOMETRY channels of an image or a batch, with its channel axis kept."""
    return geometry.narrow(-3, GEOMETRY.index(name), 1)


def network_input(geometry: Tensor, reflectance: Tensor, grain: Tensor, dtype: torch.dtype = torch.float32) -> Tensor:
    """(N, CHANNELS, H, W) from batches of geometry, one channel of reflectance, and grain."""
    known = (plane(geometry, "wide_cover") * 8).clamp(max=1)
    level = (reflectance - 0.35) * 3 * known
    contrast = (reflectance - box_blur(reflectance, 7)) * 4 * known
    return torch.cat([part.to(dtype) for part in (geometry[:, :1], level, geometry[:, 1:], contrast, grain)], 1)


def grain_from(row: int, column: int, height: int, width: int) -> Tensor:
    """(len(GRAIN), H, W) of the endlessly repeated tiles, from a place in them."""
    tiles = _grain_tiles().roll((-row, -column), (1, 2))
    return tiles.repeat(1, -(-height // tiles.shape[1]), -(-width // tiles.shape[2]))[:, :height, :width]


@lru_cache(4)
def fixed_noise(corner: tuple[int, int], size: tuple[int, int], device: torch.device) -> Tensor:
    """A batch of one. The same input must always give the same picture."""
    return grain_from(*corner, *size)[None].to(device)


@cache
def _grain_tiles() -> Tensor:
    with Image.open(scanpaint_assets.FOLDER / "grain.png") as image:
        return (torch.from_numpy(np.array(image)).permute(2, 0, 1).float() - 128) / GRAIN_LEVELS


def _asinh(x: Tensor) -> Tensor:
    return (x * x).add_(1).sqrt_().add_(x.abs()).log_().copysign_(x)  # torch.asinh is not vectorised on the CPU


def _facing(position: Tensor, rays: Tensor) -> tuple[Tensor, Tensor]:
    """How much the side of each pixel that the camera sees faces up, and the sun. In place: memory is the cost."""
    padded = F.pad(position, (1, 1, 1, 1), mode="replicate")
    (ax, ay, az), (bx, by, bz) = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1], padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    x, y, z = (
        (ay * bz).addcmul_(az, by, value=-1),
        (az * bx).addcmul_(ax, bz, value=-1),
        (ax * by).addcmul_(ay, bx, value=-1),
    )
    away = (x * rays[0]).addcmul_(y, rays[1]).addcmul_(z, rays[2]).sign_()
    scale = (x * x).addcmul_(y, y).addcmul_(z, z).add_(1e-24).rsqrt_().mul_(away).neg_()
    return z * scale, x.mul_(SUN[0]).add_(y, alpha=SUN[1]).add_(z, alpha=SUN[2]).mul_(scale)
