"""The generator of points' colours: a sparse encoder gives each point a descriptor, and an MLP decodes it.

Only the decoder sees edits and hints. It works on each point by itself, so an edit changes nothing around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.generator.networks.perceptron import perceptron
from scanpaint.sparse.unet import SparseUNet, Voxels

LEARNED = 12
"""A descriptor's first channels, which are the encoder's. Then come smoothed reflectance, height and two of noise."""
DESCRIPTOR = LEARNED + 4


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
    """(materials, N). Markings are finer than a voxel, so they count as road, and reflectance alone shows them."""
    is_material = material == torch.arange(len(Material), dtype=material.dtype, device=material.device)[:, None]
    is_material[Material.ROAD] |= is_material[Material.MARKING]
    is_material[Material.MARKING].zero_()
    return is_material.float()


class PointEncoder(nn.Module):
    """A sparse U-Net that reads a scan's shape, reflectance and materials within about six metres."""

    def __init__(self) -> None:
        super().__init__()
        self.unet = SparseUNet(LEARNED, widths=(32, 48, 64, 96), gathered=(8, 16, 32, 48), depths=(1, 1, 1, 1))
        self.material = nn.Linear(len(Material), 32, bias=False)

    def forward(self, levels: Sequence[Voxels], material: Tensor) -> Tensor:
        """(V, LEARNED) in -1..1, given the material of each of the finest voxels."""
        return self.unet(levels, 3 * self.material(_one_hot(material).T)).tanh()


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
        shape = points.material.shape
        descriptors, hint = (x.movedim(-1, 0).flatten(1) for x in (points.descriptors, points.hint))
        learned, smoothed, rest = descriptors.split([LEARNED, 1, DESCRIPTOR - LEARNED - 1])
        material, reflectance, painted, hinted = (
            x.reshape(1, -1) for x in (points.material, 2 * points.reflectance - 1, points.painted, points.hinted)
        )
        levels = 2 * smoothed.lerp(reflectance, painted) + 0.6, 2 * reflectance + 0.6
        x = torch.cat([2 * learned, rest, *levels, painted, (4 * hint - 2) * hinted, hinted, 2 * _one_hot(material[0])])
        layers = [(layer.weight, layer.bias) for layer in self.layers if isinstance(layer, nn.Linear)]
        own, gain = perceptron(x, layers).chunk(2)
        return (0.45 + 0.25 * own).lerp(hint * (1 + 0.4 * gain), hinted).view(3, *shape).movedim(0, -1)
