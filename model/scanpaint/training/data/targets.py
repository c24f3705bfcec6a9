"""The target images and labels of the street objective, made from a batch's photos on the training device."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.raster.filters import box_blur
from scanpaint.runtime.cuda_graphs import constant
from scanpaint.simulator.rendering import GAMMA, HORIZON, ZENITH
from scanpaint.training.data.examples import Example
from scanpaint.training.data.random_hints import TYPICAL
from scanpaint.training.data.views import ViewKind

_DAYLIGHT = {
    Material.FOLIAGE: 0.7,
    Material.EVERGREEN: 0.7,
    Material.GRASS: 0.65,
    Material.WALL: 0.5,
    Material.ROAD: 0.65,
    Material.PAVEMENT: 0.55,
}
"""How far a material is moved towards its TYPICAL colour in photos from April to November, where it has no hint."""
_PLAIN_GROUND = 0.45  # the grey of ground that was not scanned


class Targets(NamedTuple):
    images: Tensor
    labels: Tensor
    unscanned: Tensor
    """A mask of pixels far from any point. Nothing is invented there: the target is clear sky or plain ground."""
    backdrop: Tensor
    """That mask, with the sky that shows between points."""
    uncut: Tensor
    """The images before the unscanned parts are replaced."""


def material_shares(logits: Tensor) -> Tensor:
    """Each material's share of each pixel, from the network's half-size logits: sharpened."""
    logits = logits.detach().to(torch.float32, memory_format=torch.contiguous_format)
    return F.interpolate((logits * 2.5).softmax(1), scale_factor=2)


def share_of(shares: Tensor, *materials: Material) -> Tensor:
    """The (N, 1, H, W) share of some materials together."""
    return torch.stack([shares[:, material] for material in materials], 1).sum(1, keepdim=True)


def street_targets(batch: Example, shares: Tensor, hinted: Tensor) -> Targets:
    elevation = PerspectiveInput.channel(batch.geometry, "elevation") / 3
    photographed = batch.is_kind(ViewKind.PHOTOGRAPHED)
    in_leaf = ((batch.month - 7.5).abs() < 3.5)[:, None, None, None]
    is_own = (1 - batch.brushed.ceil()) * (1 - hinted) * (1 - batch.measured[:, 3:]) * (1 - batch.markings)
    daylit = batch.photo * _daylight_gain(batch.photo, shares[..., ::4, ::4], is_own[..., ::4, ::4])
    images = batch.photo.lerp(daylit.clamp(max=1), photographed * in_leaf * is_own)

    unscanned = _unscanned(batch)
    replaced = unscanned.maximum(_sky_in_photo(batch) * photographed)
    backdrop = _clear_sky(elevation).lerp(constant(_PLAIN_GROUND, images), (-40 * elevation).clamp(0, 1))
    labels = batch.materials.masked_fill(unscanned > 0.5, UNLABELLED)
    labels = labels.masked_fill((replaced > 0.5) & (elevation > 0), Material.SKY)
    labels = labels.masked_fill((unscanned > 0.5) & (elevation < -0.02), Material.ROAD)
    return Targets(
        images.lerp(backdrop, replaced), labels, unscanned, unscanned.maximum(labels == Material.SKY), images
    )


def _daylight_gain(photos: Tensor, shares: Tensor, counted: Tensor) -> Tensor:
    """The factor that moves photos towards typical colours. It is smooth within a material, so texture is kept."""
    small = F.avg_pool2d(photos, 4) + 0.03
    log_gain = torch.zeros_like(small)
    for material, strength in _DAYLIGHT.items():
        share = shares[:, material, None]
        total = box_blur(torch.cat([small, torch.ones_like(share)], 1) * (share * counted), 4) + 1e-4
        wanted = constant(TYPICAL[material][0], small)[:, None, None] + 0.03
        log_gain += share * strength * (wanted * total[:, 3:] / total[:, :3]).log()
    return F.interpolate(log_gain.exp(), scale_factor=4, mode="bilinear")


def _unscanned(batch: Example) -> Tensor:
    elevation, cover, wide = (
        PerspectiveInput.channel(batch.geometry, name) for name in ("elevation", "density", "wide_density")
    )
    densest = F.interpolate(F.max_pool2d(wide[..., ::4, ::4], 7, 1, 3), scale_factor=4, mode="bilinear")
    is_past_edge = (cover < 0.05) & (wide < 0.5 * densest) & (elevation > 0)
    # Below the horizon a gap in a real scan is mostly a dark car, unless the scan ends there.
    is_gap = (elevation < 0) & (wide.amax(2, keepdim=True) > 0.1) & (batch.is_kind(ViewKind.PHOTOGRAPHED) > 0)
    return box_blur(((wide < 0.09) | is_past_edge).float() * ~is_gap, 1)


def _clear_sky(sine_of_elevation: Tensor) -> Tensor:
    zenith, horizon = (constant(tuple(colour), sine_of_elevation)[:, None, None] for colour in (ZENITH, HORIZON))
    return zenith.lerp(horizon, (-4 * sine_of_elevation.clamp(min=0)).exp()) ** (1 / GAMMA)


def _sky_in_photo(batch: Example) -> Tensor:
    """A mask of what is bright, blue or white, above the horizon and far from any point."""
    red, _, blue = batch.photo.split(1, 1)
    is_open = (PerspectiveInput.channel(batch.geometry, "elevation") > 0) & (
        PerspectiveInput.channel(batch.geometry, "density") < 0.1
    )
    return ((blue - 0.55) * 6).clamp(0, 1) * ((blue - red + 0.04) * 25).clamp(0, 1) * is_open
