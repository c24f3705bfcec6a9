"""A frozen ResNet-18, through whose features pictures are compared and judged."""

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from scanpaint.training.pretrained import normalised, weights_file

WIDTHS = (64, 128, 256)
"""Of the first three stages. The fourth is too coarse for the critics."""


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        weights = load_file(weights_file("timm/resnet18.tv_in1k"))

        def layer(convolution: str, norm: str, stride: int) -> nn.Conv2d:
            kernel = weights[f"{convolution}.weight"]
            mean, variance = weights[f"{norm}.running_mean"], weights[f"{norm}.running_var"]
            folded = nn.Conv2d(kernel.shape[1], len(kernel), kernel.shape[2], stride, kernel.shape[2] // 2)
            folded.weight, folded.bias = fuse_conv_bn_weights(
                kernel, None, mean, variance, 1e-5, weights[f"{norm}.weight"], weights[f"{norm}.bias"]
            )
            return folded

        def block(name: str) -> _Block:
            stride = 2 if f"{name}.downsample.0.weight" in weights else 1
            skip = layer(f"{name}.downsample.0", f"{name}.downsample.1", 2) if stride == 2 else nn.Identity()
            return _Block(layer(f"{name}.conv1", f"{name}.bn1", stride), layer(f"{name}.conv2", f"{name}.bn2", 1), skip)

        self.stem = layer("conv1", "bn1", 2)
        self.stages = nn.ModuleList(nn.Sequential(block(f"layer{n}.0"), block(f"layer{n}.1")) for n in (1, 2, 3, 4))
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """At a quarter of the size, and three halvings of that."""
        x = normalised(pictures).to(self.stem.weight.dtype, memory_format=torch.channels_last)
        x, features = F.max_pool2d(self.stem(x), 3, 2, 1).relu(), []
        for stage in self.stages:
            features.append(x := stage(x))
        return features


class _Block(nn.Module):
    def __init__(self, first: nn.Module, second: nn.Module, skip: nn.Module) -> None:
        super().__init__()
        self.first, self.second, self.skip = first, second, skip

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x).relu_()).add_(self.skip(x)).relu_()
