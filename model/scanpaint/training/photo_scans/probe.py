"""A probe on frozen ImageNet features that gives each pixel of a photo a material."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.datasets.images import cielab, to_tensor
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.pretrained.backbones import ConvNeXt
from scanpaint.raster.filters import box_blur

Features = list[Tensor]
"""An image's (1, C, H, W) feature maps, from fine to coarse."""

_CLASSES = len(Material)
_FEATURE_WIDTH = 576  # pixels; small photos are enlarged, so that a car or a trunk covers several features
_HIDDEN = 128
_BATCH = 512
_PIXELS_PER_IMAGE = 1000
_COLOUR_BIN = (6, 5, 5)  # in CIELAB units
_EDGE_CONTRAST = 7.0  # CIELAB units, across which labels hardly spread
_MERGED = {Material.EVERGREEN: Material.FOLIAGE, Material.SIGN: Material.FURNITURE, Material.WATER: Material.ROAD}
"""Materials that the probe cannot tell from another in real photos."""


class Samples(NamedTuple):
    features: Tensor
    """(N, C) hypercolumns: the features of every level at one pixel."""
    labels: Tensor

    @classmethod
    def joined(cls, parts: Sequence["Samples"]) -> "Samples":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


@torch.no_grad()
def features_of(backbone: ConvNeXt, image: np.ndarray) -> Features:
    height = round(image.shape[0] * _FEATURE_WIDTH / image.shape[1] / 16) * 16
    resized = F.interpolate(to_tensor(image)[None], (height, _FEATURE_WIDTH), mode="bicubic", antialias=True)
    return [level.half() for level in backbone(resized.clamp(0, 1))]


def sample(features: Features, materials: np.ndarray, rng: np.random.Generator, times: int = 1) -> Samples:
    """Random labelled pixels. A material's share of them is the square root of its share of the image."""
    rows, columns = np.nonzero(materials != UNLABELLED)
    labels = materials[rows, columns]
    for material, merged in _MERGED.items():
        labels[labels == material] = merged
    chance = np.bincount(labels)[labels] ** -0.5
    chosen = rng.choice(len(labels), times * _PIXELS_PER_IMAGE, p=chance / chance.sum()) if len(labels) else rows
    places = (np.stack([columns[chosen], rows[chosen]], 1) + 0.5) / materials.shape[::-1]
    grid = torch.tensor(2 * places - 1, dtype=torch.float32)[None, None]
    levels = [F.grid_sample(level.float(), grid, padding_mode="border", align_corners=False) for level in features]
    return Samples(torch.cat(levels, 1)[0, :, 0].T.half(), torch.tensor(labels[chosen]).long())


class Probe(nn.Module):
    """A perceptron with one hidden layer, on a pixel's hypercolumn."""

    def __init__(self) -> None:
        super().__init__()
        self.hidden = nn.Linear(sum(ConvNeXt.widths), _HIDDEN)
        self.output = nn.Linear(_HIDDEN, _CLASSES)

    def fit(self, samples: Samples, steps: int, rng: np.random.Generator) -> None:
        optimizer = torch.optim.AdamW(self.parameters(), weight_decay=0.3)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, total_steps=steps, pct_start=0.1)
        # Heavy dropout spreads the evidence over many features, of which more survive the change to real photos.
        masks = torch.tensor(rng.random((8 * _BATCH, self.hidden.in_features)) < 0.5) * 2.0
        for _ in range(steps):
            batch = torch.tensor(rng.integers(len(samples.labels), size=_BATCH))
            dropped = samples.features[batch] * masks[rng.integers(7 * _BATCH) :][:_BATCH]
            loss = F.cross_entropy(self.output(self.hidden(dropped).relu()), samples.labels[batch])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()

    @torch.no_grad()
    def forward(self, features: Features) -> Tensor:
        """(materials, H, W) probabilities. The first layer is linear, so it runs before upsampling."""
        hidden = self.hidden.bias[:, None, None]
        for level, weight in zip(features, self.hidden.weight.split(ConvNeXt.widths, 1), strict=True):
            part = F.conv2d(level.float(), weight[..., None, None])
            hidden = hidden + F.interpolate(part, features[0].shape[2:], mode="bilinear")
        return self.output(hidden[0].relu().permute(1, 2, 0)).softmax(2).permute(2, 0, 1)


def refined(probabilities: Tensor, photo: np.ndarray) -> Tensor:
    """The probabilities at the photo's size, fitted to its edges and to the colours that each material has in it."""
    lab = cielab(to_tensor(photo)[None])[0]
    coarse = F.interpolate(probabilities[None], lab.shape[1:], mode="bilinear")[0].contiguous()
    present = torch.nonzero(coarse.amax((1, 2)) > 0.3)[:, 0]
    prior = coarse[present]
    prior = prior + 0.15 * box_blur(prior, 6)  # lets in the sky between leaves, and the twigs before it
    posterior = F.normalize(prior * _colour_likelihood(coarse[present], lab) ** 0.6, p=1, dim=0)
    return torch.zeros_like(coarse).index_copy_(0, present, _spread_within_edges(posterior, lab))


def _colour_likelihood(probabilities: Tensor, lab: Tensor) -> Tensor:
    """How common each pixel's colour is in each material, as a share of how common it is in all."""
    bins = (lab / torch.tensor(_COLOUR_BIN)[:, None, None]).floor().long().flatten(1) + 32
    _, colour = ((bins[0] * 64 + bins[1]) * 64 + bins[2]).unique(return_inverse=True)
    weights = probabilities.flatten(1) ** 2
    histogram = weights.new_zeros(len(weights), int(colour.max()) + 1).index_add_(1, colour, weights)
    density = histogram / (histogram.sum(1, keepdim=True) + 20)
    return (F.normalize(density, p=1, dim=0) + 0.003)[:, colour].view_as(probabilities)


def _spread_within_edges(probabilities: Tensor, lab: Tensor) -> Tensor:
    """A joint bilateral filter, as à-trous passes along each axis (Dammertz and others, 2010)."""
    for step in (1, 2, 4, 8):
        for axis in (1, 2):
            length = lab.shape[axis] - step
            difference = lab.narrow(axis, step, length) - lab.narrow(axis, 0, length)
            affinity = torch.exp(-difference.square().sum(0) / _EDGE_CONTRAST**2)
            flow = affinity / 3 * (probabilities.narrow(axis, step, length) - probabilities.narrow(axis, 0, length))
            probabilities.narrow(axis, 0, length).add_(flow)
            probabilities.narrow(axis, step, length).sub_(flow)
    return probabilities
