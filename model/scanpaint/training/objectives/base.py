"""The interface between the trainer and any network's losses."""

from typing import Any

import torch
from torch import Tensor, nn

from scanpaint.training.optimizers import Muon

Losses = dict[str, Tensor]
_GENERATOR_LR = 2e-3
_DISCRIMINATOR_LR = 5e-4
_PIX2PIX_LR = 2e-4


class Objective(nn.Module):
    """A loss module, which owns any discriminators. `forward(network, batch)` gives every weighted loss, by name.

    All are summed for one backward pass, so a generator's loss must go through `call_frozen`, and a discriminator's
    must see detached images. `forward` is captured as a CUDA graph, so it may not read a value back from the device.
    """

    def sample_images(self, network: Any, batch: Any) -> list[Tensor]:
        """The columns of the sample grid, each a batch of (N, 3, H, W) images."""
        raise NotImplementedError

    def suits_muon(self, name: str, parameter: nn.Parameter) -> bool:
        return parameter.ndim == 4 and len(parameter) >= 32

    def optimizers(self, network: nn.Module, precision: torch.dtype) -> list[torch.optim.Optimizer]:
        """Muon for the wide kernels, and Adam for the rest and for the discriminators."""
        named = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
        kernels = [named.pop(name) for name in list(named) if self.suits_muon(name, named[name])]
        discriminators = [parameter for parameter in self.parameters() if parameter.requires_grad]
        return [
            Muon(kernels, _GENERATOR_LR, precision),
            torch.optim.Adam(named.values(), _GENERATOR_LR, (0.8, 0.99), fused=True),
            *([torch.optim.Adam(discriminators, _DISCRIMINATOR_LR, (0.0, 0.99), fused=True)] if discriminators else []),
        ]


class AdamObjective(Objective):
    """An objective with the optimizer of pix2pix and pix2pixHD."""

    def optimizers(self, network: nn.Module, precision: torch.dtype) -> list[torch.optim.Optimizer]:
        return [torch.optim.Adam([*network.parameters(), *self.parameters()], _PIX2PIX_LR, (0.5, 0.999), fused=True)]


def is_point_matrix(name: str, parameter: nn.Parameter) -> bool:
    """Whether it is one of the point networks' wide matrices."""
    return (
        name.startswith(("encoder", "decoder"))
        and parameter.ndim > 1
        and min(len(parameter), parameter.shape[-1]) >= 24
    )


def call_frozen(discriminator: nn.Module, *inputs: Any) -> Any:
    """A discriminator's output, with gradients for its inputs but not for its weights."""
    discriminator.requires_grad_(False)
    output = discriminator(*inputs)
    discriminator.requires_grad_(True)
    return output
