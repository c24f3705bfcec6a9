"""A small U-Net for a view in late summer, and a generator that adds a FiLM-conditioned head for the month."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.generator.inputs.channels import CHANNELS, NOISE
from scanpaint.generator.networks.network import Network

MATERIALS = 16
"""The materials that `UNet` tells apart: those up to Material.PERSON."""
WIDTHS = (32, 48, 80, 112, 128)
DROPOUT = 0.03
"""The channel dropout rate at the coarser levels: a few hundred photos are soon overfitted."""
_HARMONICS = 4  # of the month's Fourier encoding
_SEASON_WIDTH = 32


def _convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.first = _convolution(width, inner)
        self.second = _convolution(inner, width)[:2]
        nn.init.zeros_(self.second.get_parameter("1.weight"))  # it starts as the identity

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x))


class _SeasonHead(nn.Module):
    """The head that predicts, for each 2×2 block of the image, an affine change of its colours and a share of twigs."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.read = nn.Conv2d(MATERIALS + channels, _SEASON_WIDTH, 1)
        self.modulation = nn.Sequential(nn.Linear(2 * _HARMONICS, 64), nn.SiLU(), nn.Linear(64, 2 * _SEASON_WIDTH))
        self.change = nn.Conv2d(_SEASON_WIDTH, 8, 1)
        nn.init.zeros_(self.change.weight)
        nn.init.zeros_(self.change.get_parameter("bias"))

    def features_of(self, shares: Tensor, inputs: Tensor) -> Tensor:
        """`read` applied to the material probabilities and every other input pixel, apart: joining them is slow."""
        of_shares, of_inputs = self.read.weight.split([MATERIALS, inputs.shape[1]], 1)
        return F.conv2d(shares, 4 * of_shares, self.read.bias).add_(F.conv2d(inputs, of_inputs, stride=2))

    def forward(self, image: Tensor, twigs: Tensor, hidden: Tensor, month: Tensor) -> Tensor:
        angle = month[:, None] * torch.arange(1, _HARMONICS + 1, device=month.device) * (torch.pi / 6)
        code = torch.cat([angle.sin(), angle.cos()], 1).to(hidden.dtype)
        scale, shift = self.modulation(code)[..., None, None].chunk(2, 1)
        change = self.change(torch.addcmul(shift, hidden, 1 + scale).relu_())
        kept, bare, tint, offset = doubled(change).split([1, 1, 3, 3], 1)
        shared = torch.addcmul(offset, tint, image.mean(1, keepdim=True))
        return torch.addcmul(shared, image, 1 + kept).addcmul_(bare, twigs)


def doubled(x: Tensor) -> Tensor:
    """An upsampled float32 copy, with each channel contiguous: arithmetic on a few interleaved channels is slow."""
    return F.interpolate(x.to(torch.float32, memory_format=torch.contiguous_format), scale_factor=2)


class SummerUNet(nn.Module):
    """A U-Net of up to five levels, which draws a view in late summer and segments it."""

    def __init__(self, widths: tuple[int, ...], channels: int, materials: int, context: int) -> None:
        """`context` is the number of residual blocks at the coarsest level."""
        super().__init__()
        self.down = nn.ModuleList([_convolution(channels, widths[0], 2, 4)])
        self.down += [nn.Sequential(_convolution(a, b, 2), _convolution(b, b)) for a, b in pairwise(widths)]
        self.context = nn.Sequential(*(_Residual(widths[-1], widths[-1]) for _ in range(context)))
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        # Depth is added where pixels are few, and so costs little.
        self.refine = nn.ModuleList([nn.Identity(), nn.Identity(), *map(_Residual, widths[2:-1], (48, 96))])
        self.mix = nn.Conv2d(widths[1], widths[1], 1)
        self.fine = nn.Conv2d(widths[0], widths[0], 1)
        self.out = nn.Conv2d(widths[0], 3 * 4 + 2, 3, padding=1)
        self.material = nn.Conv2d(widths[1], materials, 1)
        self.material_edges = nn.Conv2d(widths[0], materials, 1)

    def draw(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The image and, at half size, the logits of each material and the last features."""
        x = inputs
        skips = list[Tensor]()
        for layer in self.down:
            x = layer(F.dropout2d(x, DROPOUT, self.training) if len(skips) > 1 else x)
            skips.append(x)
        x = self.context(x)
        for level in reversed(range(1, len(self.up))):
            x = self.refine[level](self.up[level](F.interpolate(self.narrow[level](x), scale_factor=2) + skips[level]))
        coarse_materials = F.interpolate(self.material(x), scale_factor=2, mode="bilinear")
        x = self.narrow[0](x + F.relu(self.mix(x)))
        x = F.leaky_relu(self.fine(self.up[0](F.interpolate(x, scale_factor=2, mode="bilinear") + skips[0])), 0.2, True)
        materials = coarse_materials + self.material_edges(x)

        colour, leafiness = self.out(x).to(torch.float32, memory_format=torch.contiguous_format).split([12, 2], 1)
        leaves = inputs[:, -len(NOISE) : -1].to(torch.float32, memory_format=torch.contiguous_format)
        texture = (doubled(leafiness) * leaves).sum(1, keepdim=True)
        return (F.pixel_shuffle(colour, 2) * 0.25 + 0.5) * (1 + 0.25 * texture), materials, x


class UNet(SummerUNet, Network):
    """A generator of images alone. The month enters only its head, so it cannot move objects."""

    def __init__(self, widths: tuple[int, ...] = WIDTHS, channels: int = CHANNELS) -> None:
        super().__init__(widths, channels, MATERIALS, context=2)
        self.season = _SeasonHead(channels)

    def encode(self, x: Tensor) -> list[Tensor]:
        """The image in late summer, the twig noise, and the season head's features."""
        image, materials, _ = self.draw(x)
        twigs = x[:, -1:].to(torch.float32, memory_format=torch.contiguous_format)

        shares = materials.permute(0, 2, 3, 1).softmax(3).permute(0, 3, 1, 2).to(materials.dtype)
        hidden = self.season.features_of(shares, x)
        return [image, twigs, hidden]

    def decode(self, features: list[Tensor], month: Tensor) -> Tensor:
        return self.season(*features, month)
