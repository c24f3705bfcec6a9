"""The live generator: a small U-Net whose last layers are modulated by the month."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.generator.inputs import CHANNELS

MATERIALS = 14
STRIDE = 32
"""Inputs are padded to a multiple of this."""


def _convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class LiveNetwork(nn.Module):
    """`encode` does not know the month, so the month cannot move objects, and a new month reruns only `decode`."""

    def __init__(self, widths: tuple[int, ...] = (32, 48, 80, 112, 128)) -> None:
        super().__init__()
        self.down = nn.ModuleList([_convolution(CHANNELS, widths[0], 2, 4)])
        self.down += [nn.Sequential(_convolution(a, b, 2), _convolution(b, b)) for a, b in pairwise(widths)]
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        self.material = nn.Conv2d(widths[1], MATERIALS, 1)
        self.modulated = [widths[1]] * 2 + [widths[0]] * 4
        self.season = nn.Sequential(nn.Linear(6, 64), nn.SiLU(), nn.Linear(64, sum(self.modulated)))
        self.mix = nn.Conv2d(widths[1], widths[1], 1)
        self.fine = nn.Conv2d(widths[0], widths[0], 1)
        self.out = nn.Conv2d(widths[0], 12, 3, padding=1)

    def encode(self, x: Tensor) -> list[Tensor]:
        """Features at a half and a quarter of the size of `x`, whose sides are multiples of STRIDE."""
        skips = []
        for layer in self.down:
            skips.append(x := layer(x))
        for level in reversed(range(1, len(self.up))):
            x = self.up[level](F.interpolate(self.narrow[level](x), scale_factor=2) + skips[level])
        return [skips[0], x]

    def decode(self, features: list[Tensor], month: Tensor) -> Tensor:
        """(N, 3, H, W) RGB, nominally 0..1."""
        angle = month[:, None] * month.new_tensor([1, 2, 3]) * (torch.pi / 6)
        film = self.season(torch.cat([angle.sin(), angle.cos()], 1))[..., None, None].split(self.modulated, 1)
        skip, x = features
        x = x + F.relu(self.mix(x) * (1 + film[0]) + film[1])
        x = self.up[0](F.interpolate(self.narrow[0](x), scale_factor=2, mode="bilinear") + skip)
        x = F.leaky_relu(self.fine(torch.addcmul(film[3], x, 1 + film[2])), 0.2)
        return F.pixel_shuffle(self.out(torch.addcmul(film[5], x, 1 + film[4])), 2).float() * 0.25 + 0.5
