"""The street generator: it colours points, and draws a view as a neural rendering of them.

This follows neural point-based graphics (Aliev and others, 2020), but the descriptors are predicted from the scan.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.generator.inputs.channels import CHANNELS
from scanpaint.generator.networks.network import Network
from scanpaint.generator.networks.points import PointDecoder, PointEncoder
from scanpaint.generator.networks.seasons import Seasons
from scanpaint.generator.networks.unet import WIDTHS, SummerUNet, UNet, doubled
from scanpaint.raster.filters import box_blur
from scanpaint.runtime.cuda_graphs import constant

GUIDANCE = 8
"""The channels of `guidance`. They come first in the renderer's input."""

_CODES = {
    Material.UNKNOWN: (0, 0, 0, 0),
    Material.ROAD: (0, 1, 0, 0),
    Material.PAVEMENT: (0, 1, 1, 0),
    Material.GRASS: (1, 1, 0, 0),
    Material.WALL: (0, 0, 1, 0),
    Material.FOLIAGE: (1, -1, 0, 0),
    Material.WOOD: (0, -1, 0, 0),
    Material.VEHICLE: (0, 0, 0, 1),
    Material.FURNITURE: (-1, 0, 0, 0),
    Material.MARKING: (0, 1, 0, 0),
    Material.GLASS: (0, 0, 1, 1),
    Material.ROOF: (0, -1, 1, 0),
    Material.TYRE: (0, 1, 0, 1),
    Material.SIGN: (-1, 0, 1, 0),
    Material.EVERGREEN: (1, 0, -1, 0),
    Material.PERSON: (-1, 0, 0, -1),
    Material.SOIL: (0, 1, -1, 0),
    Material.WATER: (0, 1, 0, -1),
}
"""Each material in four channels, alike for alike ones. One channel for each would slow the first layer threefold."""
_IS_PLANT = 3
"""The channel of `guidance` that is 1 for plants: the first of those four."""
_MID_GREY, _COLOUR_GAIN = 0.45, 4
_BROAD_RADIUS = 7  # half-size pixels
_DARKEST = 0.02  # keeps a ratio of means finite


def guidance(colours: Tensor, material: Tensor, painted: Tensor, valid: Tensor) -> Tensor:
    """(..., GUIDANCE, H, W) from each pixel's nearest point: (..., H, W, 3) colours, and (..., H, W) images."""
    codes = F.embedding(material, constant(tuple(_CODES.values()), colours))
    channels = torch.cat([(colours - _MID_GREY) * _COLOUR_GAIN, codes, painted[..., None]], -1)
    return (channels * valid[..., None]).movedim(-1, -3)


class Renderer(SummerUNet):
    """A U-Net that fills in an image between the points' colours.

    Two gated skip connections carry those colours past it: one their local mean, and one the colours as they are.
    """

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__(widths, GUIDANCE + CHANNELS, len(Material), context=4)
        self.gate = nn.Conv2d(widths[0], 2, 1)
        for parameter in self.gate.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The image in late summer, and the logits of each material at half size."""
        image, materials, features = self.draw(x)
        colours = x[:, :3].to(torch.float32, memory_format=torch.contiguous_format) / _COLOUR_GAIN + _MID_GREY
        sharp, broad = self.gate(features).float().split(1, 1)
        solid = 1 - materials.detach().float().softmax(1)[:, Material.SKY, None]
        halved = solid * torch.cat([F.avg_pool2d(one, 2) for one in (colours, image)], 1)
        plant = F.avg_pool2d(x[:, _IS_PLANT, None].float().relu(), 2)
        # Plants and the rest have a mean each, or a hedge would turn the wall behind it green.
        of_all, of_plants = box_blur(torch.cat([halved, halved * plant], 1), _BROAD_RADIUS).split(6, 1)
        wanted, drawn = ((of_all - of_plants).lerp(of_plants, plant).relu() + _DARKEST).split(3, 1)
        gain = F.interpolate((wanted / drawn - 1) * (broad * solid), scale_factor=2, mode="bilinear")
        return torch.addcmul(image, image, gain).lerp(colours, doubled(sharp)), materials

    @torch.no_grad()
    def start_from(self, unet: UNet) -> None:
        """Takes over a U-Net's weights. Those of the new inputs are zero, so it draws what that one drew."""
        own = self.state_dict()
        for name, values in unet.state_dict().items():
            if name == "down.0.0.weight":
                own[name].zero_()[:, GUIDANCE:] = values
            elif name.startswith("material"):
                own[name].zero_()[: len(values)] = values
            elif name in own:
                own[name].copy_(values)


class NeuralPoints(Network):
    """The networks that colour points, the renderer that previews them, and the seasons of both."""

    def __init__(self, widths: tuple[int, ...] = WIDTHS) -> None:
        super().__init__()
        self.encoder = PointEncoder()
        self.decoder = PointDecoder()
        self.renderer = Renderer(widths)
        self.seasons = Seasons()

    def encode(self, x: Tensor) -> list[Tensor]:
        """The image in late summer, and each material's share of its pixels at half size."""
        image, materials = self.renderer(x)
        return [image, materials.float().softmax(1)]

    def decode(self, features: list[Tensor], month: Tensor) -> Tensor:
        image, shares = features
        return self.seasons(image.movedim(1, -1), doubled(shares).movedim(1, -1), month).movedim(-1, 1)
