"""The season network, which turns a late-summer colour into the month's. It serves points and pixels alike."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.generator.networks.perceptron import perceptron
from scanpaint.runtime.cuda_graphs import constant

BUDDING, FALLING = (3.3, 4.7), (10.2, 11.8)
"""The months between which the average tree's leaves come, and go."""
SPRING_SPREAD, AUTUMN_SPREAD = 0.35, 0.6
"""Months by which the earliest tree is ahead of the average one."""
SNOWLESS = 2.9, 11.4
"""The months between which no snow lies."""
SEASONAL = (
    *(Material.SKY, Material.FOLIAGE, Material.EVERGREEN, Material.GRASS),
    *(Material.ROAD, Material.MARKING, Material.PAVEMENT, Material.SOIL, Material.ROOF),
)
"""The materials that a season changes. All others keep their colour exactly."""
_HARMONICS = 6  # of the Fourier series over the year that gives each weight
_WIDTH = 32


class Conditions(NamedTuple):
    """What decides a sample's season besides its material. Each is a tensor with one value a sample, or a number."""

    timing: Tensor | float = 0.0
    """From -1 for the tree that is first in spring and autumn to 1 for the last."""
    shade: Tensor | float = 0.0
    """From -1 to 1: the tree's own hue."""
    patches: Tensor | float = 0.0
    """Noise from -1 to 1, by which snow and autumn come unevenly."""
    exposure: Tensor | float = 0.5
    """From 0 to 1: how readily snow lies here."""
    fallen: Tensor | float | None = None
    """From 0 for a leaf to 1 for the twig that is left of it. By default, the month's share of fallen leaves."""
    lushness: Tensor | float = 0.0
    """From 0 to 1: how far an edit has raised the foliage."""
    measured: Tensor | float = 0.0
    """1 where the colour is measured, and so may be of any season."""
    told: Tensor | float = 0.0
    """1 where an edit gave the colour."""


_INPUTS = 3 + len(Material) + len(Conditions._fields)


def tree_month(month: Tensor, timing: Tensor | float) -> Tensor:
    """The month, from 0 to 12, in which the average tree looks as this one does now."""
    spread = (AUTUMN_SPREAD + SPRING_SPREAD - (AUTUMN_SPREAD - SPRING_SPREAD) * (month * (torch.pi / 6)).sin()) / 2
    return (month - timing * spread) % 12


def leaf_cover(month: Tensor, timing: Tensor | float) -> Tensor:
    """The share of a broadleaf tree's leaves that are on it."""
    own = tree_month(month, timing)
    come, left = (own - BUDDING[0]) / (BUDDING[1] - BUDDING[0]), (FALLING[1] - own) / (FALLING[1] - FALLING[0])
    return torch.minimum(come, left).clamp(0, 1)


def may_snow(month: float | None) -> bool:
    return month is not None and not SNOWLESS[0] <= month % 12 <= SNOWLESS[1]


class Seasons(nn.Module):
    """An MLP that predicts an affine change of each colour. Its weights are a Fourier series in the month."""

    def __init__(self) -> None:
        super().__init__()
        widths = _INPUTS, _WIDTH, _WIDTH, 7
        terms = 1 + 2 * _HARMONICS
        self.weights = nn.ParameterList(torch.zeros(terms, a, b) for a, b in pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(terms, 1, b) for b in widths[1:])
        for weight in list(self.weights)[:-1]:  # the last stays 0, so that it starts as the identity
            nn.init.kaiming_uniform_(weight.data[0].T)

    def forward(
        self, colours: Tensor, shares: Tensor, month: Tensor | float, conditions: Conditions | None = None
    ) -> Tensor:
        """(..., 3) sRGB, nominally 0..1, from late-summer colours and (..., 18) shares of each material.

        `month` is of the northern hemisphere: one for all, or one for each entry of the first axis.
        """
        planes = colours.movedim(-1, 0)
        return recoloured(planes, self.change(planes, shares.movedim(-1, 0), month, conditions)).movedim(0, -1)

    def change(
        self, colours: Tensor, shares: Tensor, month: Tensor | float, conditions: Conditions | None = None
    ) -> Tensor:
        """The (7, ...) coefficients for `recoloured`. Channels come first here, which is much quicker on a CPU."""
        months = (month if isinstance(month, Tensor) else colours.new_full((1,), month)).float().reshape(-1, 1)
        shape = colours.shape[1:]
        given = conditions or Conditions()
        planes = colours.new_empty(_INPUTS, *shape)
        planes[:3] = colours
        planes[3 : 3 + len(Material)] = shares
        for number, values in enumerate(given, 3 + len(Material)):
            if values is None:  # the fallen leaves
                cover = leaf_cover(months.view(-1, *[1] * (len(shape) - 1)), given.timing)
                values = (1 - cover) * (1 - shares[Material.EVERGREEN])
            planes[number] = values
        x = planes.view(_INPUTS, len(months), -1).transpose(0, 1)
        seasonal = constant((tuple(material in SEASONAL for material in Material),), x) @ x[:, 3 : 3 + len(Material)]
        angles = months * torch.arange(1, _HARMONICS + 1, device=months.device) * (torch.pi / 6)
        series = torch.cat([torch.ones_like(months), angles.sin() / 2, angles.cos() / 2], 1)
        layers = [
            [torch.tensordot(series, terms, 1).transpose(1, 2) for terms in layer]
            for layer in zip(self.weights, self.biases, strict=True)
        ]
        if len(months) == 1:
            x = perceptron(x[0], [(weight[0], bias.flatten()) for weight, bias in layers])[None]
        else:
            for depth, (weight, bias) in enumerate(layers):
                x = torch.baddbmm(bias, weight, x.relu_() if depth else x)
        return (x.float() * seasonal).transpose(0, 1).reshape(-1, *shape)


def recoloured(colours: Tensor, change: Tensor) -> Tensor:
    """(3, ...) colours after an affine change: a gain, a tint in proportion to their brightness, and an offset."""
    gain, tint, offset = change.split([1, 3, 3])
    brightness = (colours[0] + colours[1] + colours[2]) / 3
    return torch.addcmul(offset, tint, brightness).addcmul_(colours, 1 + gain)
