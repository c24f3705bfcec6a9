"""The street models' input: a camera's view, with its holes filled."""

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from scanpaint.cloud.samples import Samples
from scanpaint.generator.inputs.channels import GeneratorInput
from scanpaint.generator.resolution import within_trained_range
from scanpaint.raster.filters import box_blur
from scanpaint.raster.hole_filling import FilledRaster
from scanpaint.raster.raster import Raster
from scanpaint.runtime.cuda_graphs import graphed_by_size
from scanpaint.runtime.threads import cached_property

SUN = (-0.45, 0.55, 0.70)
"""The direction to the sun. It is fixed in the world, so that all views agree on which walls are lit."""


class PerspectiveInput(GeneratorInput):
    """The input for a perspective or panoramic view."""

    GEOMETRY = (
        *("distance", "hit", "density", "wide_density", "relief", "elevation"),
        *("height", "roughness", "horizontality", "up", "lit"),
    )
    noise_origin = 0, 0

    def __init__(self, filled: FilledRaster, size: tuple[int, int]) -> None:
        """`size` is the width and height that its image is resampled to."""
        self.scene = filled.scene
        self.filled = filled
        self._size = size

    @classmethod
    def of(cls, raster: Raster) -> "PerspectiveInput":
        return cls(within_trained_range(raster).filled, (raster.camera.lens.width, raster.camera.lens.height))

    @cached_property
    def geometry(self) -> Tensor:
        return geometry_channels(self.filled)

    @property
    def samples(self) -> Samples:
        return self.filled.samples

    @property
    def reflectance(self) -> Tensor:
        return self.filled.reflectance

    def postprocess(self, image: np.ndarray) -> np.ndarray:
        if image.shape[1::-1] == self._size:
            return image
        return np.array(Image.fromarray(image).resize(self._size, Image.Resampling.LANCZOS))


def geometry_channels(filled: FilledRaster) -> Tensor:
    """The channels of `PerspectiveInput.GEOMETRY`. The factors bring each to about ±1."""
    masks = filled.hit, filled.density, filled.wide_density, filled.valid
    return _channels(filled.rays, filled.distance, filled.height, filled.roughness, filled.horizontality, *masks)[0]


@graphed_by_size
def _channels(rays: Tensor, *images: Tensor) -> list[Tensor]:
    distance, height, roughness, horizontality, hit, density, wide_density, valid = images
    log_distance = distance.log()
    relief = (log_distance - box_blur(log_distance, 4)).mul_(25).tanh_()
    up, lit = _shading(rays / box_blur(1 / distance, 2), rays)
    channels = {
        "distance": log_distance.sub_(3).mul_(valid),
        "hit": hit,
        "density": density,
        "wide_density": wide_density,
        "relief": relief.mul_(valid),
        "elevation": rays[2] * 3,
        "height": _asinh(height * 3).mul_(0.5).mul_(valid),
        "roughness": roughness * valid,
        "horizontality": horizontality * valid,
        "up": up.mul_(valid),
        "lit": lit.mul_(valid),
    }
    return [torch.stack([channels[name] for name in PerspectiveInput.GEOMETRY])]


def _asinh(x: Tensor) -> Tensor:
    return (x * x).add_(1).sqrt_().add_(x.abs()).log_().copysign_(x)  # torch.asinh is not vectorised on the CPU


def _shading(position: Tensor, rays: Tensor) -> tuple[Tensor, Tensor]:
    """The cosines of each pixel's normal with the zenith and with the sun. It works in place: memory is the cost."""
    padded = F.pad(position, (1, 1, 1, 1), mode="replicate")
    ax, ay, az = padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    bx, by, bz = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2]
    x = (ay * bz).addcmul_(az, by, value=-1)
    y = (az * bx).addcmul_(ax, bz, value=-1)
    z = (ax * by).addcmul_(ay, bx, value=-1)
    away = (x * rays[0]).addcmul_(y, rays[1]).addcmul_(z, rays[2]).sign_()
    scale = (x * x).addcmul_(y, y).addcmul_(z, z).add_(1e-24).rsqrt_().mul_(away).neg_()
    return z * scale, x.mul_(SUN[0]).add_(y, alpha=SUN[1]).add_(z, alpha=SUN[2]).mul_(scale)
