"""The network's input channels."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.raster.filters import box_blur
from scanpaint.raster.surface import Surface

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
CHANNELS = len(GEOMETRY) + 4
SUN = (-0.45, 0.55, 0.70)
"""Fixed in the world, so that all views agree on which walls are lit."""


def geometry_channels(surface: Surface) -> Tensor:
    """(len(GEOMETRY), H, W): everything that no edit can change."""
    known, rays = surface.known, surface.rays
    log_distance = surface.distance.log()
    relief = torch.tanh((log_distance - box_blur(log_distance, 4)) * 25)
    normal = _normals(rays / box_blur(1 / surface.distance, 2), rays)
    channels = {
        "distance": (log_distance - 3) * known,
        "seen": surface.seen,
        "cover": surface.cover,
        "wide_cover": surface.wide_cover,
        "relief": relief * known,
        "elevation": rays[2] * 3,
        "height": _asinh(surface.height * 3) / 2 * known,
        "scatter": surface.scatter * known,
        "flatness": surface.flatness * known,
        "up": normal[2] * known,
        "lit": (normal[0] * SUN[0] + normal[1] * SUN[1] + normal[2] * SUN[2]) * known,
    }
    return torch.stack([channels[name] for name in GEOMETRY])


def network_input(geometry: Tensor, reflectance: Tensor, noise: Tensor) -> Tensor:
    """(N, CHANNELS, H, W) from batches of geometry, one channel of reflectance and two of noise."""
    known = (geometry[:, GEOMETRY.index("wide_cover"), None] * 8).clamp(max=1)
    level = (reflectance - 0.35) * 3 * known
    contrast = (reflectance - box_blur(reflectance, 7)) * 4 * known
    return torch.cat([geometry[:, :1], level, geometry[:, 1:], contrast, noise], 1)


def make_noise(count: int, height: int, width: int, random: torch.Generator | None = None) -> Tensor:
    """Two band-limited fields that the network turns into leaves, twigs and grain."""
    fields = (torch.randn(count, 1, int(height / s) + 1, int(width / s) + 1, generator=random) for s in (1.6, 4.5))
    return torch.cat([F.interpolate(field, (height, width), mode="bicubic") for field in fields], 1)


@lru_cache(4)
def fixed_noise(height: int, width: int, device: torch.device) -> Tensor:
    """The same input must always give the same picture."""
    return make_noise(1, height, width, torch.Generator().manual_seed(0)).to(device)


def _asinh(x: Tensor) -> Tensor:
    return (x.abs() + (x * x + 1).sqrt()).log().copysign(x)  # torch.asinh is not vectorised on the CPU


def _normals(position: Tensor, rays: Tensor) -> Tensor:
    """(3, H, W) unit normals that face the camera."""
    padded = F.pad(position, (1, 1, 1, 1), mode="replicate")
    (ax, ay, az), (bx, by, bz) = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1], padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    normal = torch.stack([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])
    return normal * (-(normal * rays).sum(0).sign() * (normal.square().sum(0) + 1e-24).rsqrt())
