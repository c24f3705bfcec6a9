"""A ResNet-18, through whose features pictures are compared and judged, and on which the detector builds."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from scanpaint.training.pretrained import normalised, weights_file

WIDTHS = (64, 128, 256, 512)


class Backbone(nn.Module):
    """Frozen, with its normalisation folded into the convolutions, whose names are those of the published weights."""

    def __init__(self, depth: int = len(WIDTHS)) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(3, WIDTHS[0], 7, 2, 3)
        for number, (before, width) in enumerate(pairwise((WIDTHS[0], *WIDTHS[:depth])), 1):
            self.add_module(f"layer{number}", nn.Sequential(_Block(before, width), _Block(width, width)))
        self.requires_grad_(False)

    def pretrained(self) -> "Backbone":
        weights = load_file(weights_file("timm/resnet18.tv_in1k"))
        for name, layer in self.named_modules():
            if isinstance(layer, nn.Conv2d):
                norm = name.replace("conv", "bn").replace("downsample.0", "downsample.1")
                mean, variance, scale, shift = (
                    weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
                )
                kernel, bias = fuse_conv_bn_weights(weights[f"{name}.weight"], None, mean, variance, 1e-5, scale, shift)
                layer.load_state_dict({"weight": kernel, "bias": bias})
        return self

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """At a quarter of the size, and halvings of that."""
        stem, *stages = self.children()
        x = normalised(pictures).contiguous(memory_format=torch.channels_last)
        x, features = F.max_pool2d(stem(x), 3, 2, 1).relu(), []
        for stage in stages:
            features.append(x := stage(x))
        return features


class _Block(nn.Module):
    def __init__(self, before: int, width: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = nn.Conv2d(before, width, 3, width // before, 1), nn.Conv2d(width, width, 3, 1, 1)
        self.downsample = nn.Sequential(*([nn.Conv2d(before, width, 1, 2)] if width > before else []))

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2(self.conv1(x).relu_()).add_(self.downsample(x)).relu_()
