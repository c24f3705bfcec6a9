"""Inference: a raster, edits and a month in; an image out."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene, as_scene
from scanpaint.edits import Edit
from scanpaint.edits.effect import Channels
from scanpaint.generator.inputs.channels import STRIDE, GeneratorInput, fixed_noise, network_input
from scanpaint.generator.model_file import DEFAULT_MODEL, INPUTS, ModelCard, read_model
from scanpaint.generator.networks.network import Network
from scanpaint.months import DEFAULT, parse_month
from scanpaint.progress import Progress, silent
from scanpaint.provenance import Provenance
from scanpaint.raster.raster import Raster
from scanpaint.runtime.cuda_graphs import graphed_by_size
from scanpaint.runtime.devices import choose_device, has_fast_bfloat16

Crop = tuple[slice, slice]
"""Rows and columns of an image."""


class Generator:
    """A model, ready for inference. `render` is the whole job; the preview calls its steps one by one."""

    def __init__(self, network: Network, card: ModelCard, device: torch.device) -> None:
        """Takes the network over: its batch normalisation is folded, so it cannot be trained further."""
        _fold_normalisation(network.eval().requires_grad_(False))
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.card = card
        self.device = device
        self.seed = 0
        self.snow = True
        self._dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d):  # once, not by autocast at every call
                layer.to(self._dtype)

    @property
    def colours_points(self) -> bool:
        """Whether it has `point_colours`. Other models colour a cloud through images of it."""
        return False

    def prepare(self, cloud: Cloud, progress: Progress = silent) -> Scene:
        """The cloud's scene with this model's materials, objects and descriptors. The work is done once."""
        return as_scene(cloud, progress)

    def styled(self, *, seed: int = 0, snow: bool = True) -> "Generator":
        """The same model with another set of objects' colours, or with a winter without snow."""
        styled = copy(self)
        styled.seed = seed
        styled.snow = snow
        return styled

    def point_colours(self, samples: Samples, channels: Channels, month: float | str | None) -> np.ndarray:
        """(N, 3) uint8 colours of a prepared scene's samples, given their edited channels."""
        raise TypeError(f"{self.card.name} colours images, not points")

    def render(self, raster: Raster, month: float | str | None = None, edits: Sequence[Edit] = ()) -> np.ndarray:
        """The camera's image: H×W×3 uint8."""
        inputs = self.inputs_of(raster)
        return self.generate(inputs, inputs.edited(edits), month)

    def inputs_of(self, raster: Raster) -> GeneratorInput:
        return INPUTS[self.card.projection].of(raster)

    def generate(self, inputs: GeneratorInput, edited: Tensor, month: float | str | None) -> np.ndarray:
        _, height, width = edited.shape
        image = self.decode(self.encode(inputs, edited), northern_month(inputs.scene, month))
        return inputs.postprocess(image[:height, :width])

    def provenance(self, month: float | None) -> Provenance:
        return Provenance(model=self.card.name, licence=self.card.licence, month=month)

    @torch.inference_mode()
    def encode(self, inputs: GeneratorInput, edited: Tensor, crop: Crop = np.s_[:, :]) -> list[Tensor]:
        rows, columns = crop
        noise = fixed_noise(inputs.noise_origin, edited.shape[1:], self.device)
        batches = inputs.geometry[None], edited[None, : len(self.card.edited_inputs)], noise
        cropped = (batch[..., rows, columns].to(self.device) for batch in batches)
        return list(_encode(*cropped, network=self.network, dtype=self._dtype))

    @torch.inference_mode()
    def decode(self, features: list[Tensor], month: float) -> np.ndarray:
        """uint8 RGB for a northern month, with the padding that `encode` added at the bottom and right."""
        with torch.autocast("cpu", torch.bfloat16, enabled=self._dtype == torch.bfloat16):
            image = self.network.decode(features, torch.full((1,), float(month), device=self.device))[0]
        pixels = image.mul_(255).add_(0.5).clamp_(0, 255).byte().permute(1, 2, 0)
        # A GPU writes to pinned memory five times as fast.
        return torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=pixels.is_cuda).copy_(pixels).numpy()


@graphed_by_size
def _encode(geometry: Tensor, edited: Tensor, noise: Tensor, *, network: Network, dtype: torch.dtype) -> list[Tensor]:
    x = network_input(geometry, edited, noise, dtype)
    padding = (0, -x.shape[3] % STRIDE, 0, -x.shape[2] % STRIDE)
    x = _channels_last(x) if dtype == torch.bfloat16 else x.contiguous(memory_format=torch.channels_last)
    return network.encode(F.pad(x, padding, mode="replicate") if any(padding) else x)


def load_generator(model: str | Path | None = None, device: str | torch.device | None = None) -> Generator:
    """A shipped model by name, or a model file. The default is `street`."""
    return Generator(*read_model(model or DEFAULT_MODEL), choose_device(device))


def northern_month(cloud: Cloud, month: float | str | None) -> float:
    """The month of the northern hemisphere that has this month's season, which is what networks are trained on."""
    return parse_month(DEFAULT if month is None else month) + 6 * cloud.frame.is_southern


def _channels_last(x: Tensor) -> Tensor:
    """A transposing copy. A product with the identity is exact, and in bfloat16 three times as quick as torch's."""
    _, channels, height, width = x.shape
    pixels = x.reshape(channels, -1).T @ torch.eye(channels, dtype=x.dtype)
    return pixels.view(1, height, width, channels).permute(0, 3, 1, 2)


def _fold_normalisation(network: nn.Module) -> None:
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and len(block) > 1 and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var]
