"""The generator of points' colours: a sparse encoder gives each point a descriptor, and an MLP decodes it.

Only the decoder sees edits and hints. It works on each point by itself, so an edit changes nothing around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.runtime.cuda_graphs import constant
from scanpaint.sparse.unet import SparseUNet, Voxels

LEARNED = 12
"""A descriptor's first channels, which are the encoder's. Then come smoothed reflectance, height and two of noise."""
DESCRIPTOR = LEARNED + 4

# Markings are finer than a voxel, so reflectance alone says where they are.
_ONE_HOT = tuple(
    tuple(float(code == (Material.ROAD if material == Material.MARKING else material)) for code in Material)
    for material in Material
)


class PointInputs(NamedTuple):
    """What the decoder is told of some points, in any shape, with channels last."""

    descriptors: Tensor
    """(..., DESCRIPTOR) in -1..1."""
    material: Tensor
    reflectance: Tensor
    """After the edits."""
    painted: Tensor
    """0..1: how far an edit has replaced the reflectance that the descriptor was made from."""
    hint: Tensor
    """(..., 3) sRGB in 0..1: the surface's broad colour."""
    hinted: Tensor
    """0..1: the hint's strength."""


def _one_hot(material: Tensor) -> Tensor:
    return nn.functional.embedding(material, constant(_ONE_HOT, material))


class PointEncoder(nn.Module):
    """A sparse U-Net that reads a scan's shape, reflectance and materials within about six metres."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = SparseUNet(LEARNED, widths=(32, 48, 64, 96), gathered=(8, 16, 32, 48), depths=(1, 1, 1, 1))
        self.material = nn.Linear(len(Material), 32, bias=False)

    def forward(self, levels: Sequence[Voxels], material: Tensor) -> Tensor:
        """(V, LEARNED) in -1..1, given the material of each of the finest voxels."""
        return self.unet(levels, 3 * self.material(_one_hot(material))).tanh()


class PointDecoder(nn.Module):
    """An MLP that predicts a point's colour, and the light and grain that a hinted colour would have there."""

    def __init__(self, widths: tuple[int, int] = (48, 32)) -> None:
        super().__init__()
        first, second = widths
        self.layers = nn.Sequential(
            nn.Linear(DESCRIPTOR + len(Material) + 6, first),
            nn.ReLU(),
            nn.Linear(first, second),
            nn.ReLU(),
            nn.Linear(second, 6),
        )

    def forward(self, points: PointInputs) -> Tensor:
        """(..., 3) sRGB in late summer, nominally 0..1."""
        learned, smoothed, rest = points.descriptors.split([LEARNED, 1, DESCRIPTOR - LEARNED - 1], -1)
        reflectance, painted, hinted = (
            x[..., None] for x in (2 * points.reflectance - 1, points.painted, points.hinted)
        )
        levels = 2 * smoothed.lerp(reflectance, painted) + 0.6, 2 * reflectance + 0.6
        hint = (4 * points.hint - 2) * hinted
        x = torch.cat([2 * learned, rest, *levels, painted, hint, hinted, 2 * _one_hot(points.material)], -1)
        own, gain = self.layers(x).float().chunk(2, -1)
        return (0.45 + 0.25 * own).lerp(points.hint * (1 + 0.4 * gain), hinted)
