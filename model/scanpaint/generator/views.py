"""A model's view of a scene, in two steps: encoding, which the month has no part in, and decoding for a month."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from scanpaint.cloud.measured import over_generated
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit
from scanpaint.edits.apply import Replay
from scanpaint.edits.effect import Channels
from scanpaint.generator.inputs.channels import STRIDE, WIDE_DENSITY, GeneratorInput, fixed_noise, network_input
from scanpaint.generator.networks.network import Network
from scanpaint.generator.point_colours import as_bytes
from scanpaint.months import LATE_SUMMER
from scanpaint.raster.hole_filling import validity
from scanpaint.runtime.cuda_graphs import graphed_by_size
from scanpaint.runtime.devices import has_fast_bfloat16
from scanpaint.runtime.threads import cached_property

Crop = tuple[slice, slice]
"""Rows and columns of an image."""
WHOLE: Crop = np.s_[:, :]
Decoder = Callable[[float | None], np.ndarray]
"""An encoded view: a function from a northern month (None is as scanned) to the uint8 RGB image."""


class View(Protocol):
    """One view, of either kind of model."""

    SHOWS_HIDDEN_POINTS: ClassVar[bool] = False
    """Whether an edit can change the image without changing `channels`."""
    inputs: GeneratorInput

    def channels(self, edits: Sequence[Edit]) -> Channels:
        """The edited channels of the input's pixels: the same object as last time, if the edits are the same."""

    def encode(self, edits: Sequence[Edit], crop: Crop = WHOLE) -> Decoder:
        """The view with these edits, or a crop of it that starts on the network's grid."""


class ImageNetwork:
    """A model's 2D network, made ready for inference on a device."""

    def __init__(self, network: Network, device: torch.device) -> None:
        """Takes the network over: its batch normalisation is folded, so it cannot be trained further."""
        _fold_normalisation(network.eval().requires_grad_(False))
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.device = device
        self._dtype = torch.bfloat16 if has_fast_bfloat16(device) else torch.float32
        for layer in network.modules():
            if isinstance(layer, nn.Conv2d):  # once, not by autocast at every call
                layer.to(self._dtype)

    @torch.inference_mode()
    def encode(self, geometry: Tensor, edited: Tensor, noise: Tensor, *guidance: Tensor) -> list[Tensor]:
        """The features of (C, H, W) images, which are padded at the bottom and right to the network's stride."""
        batches = (image[None].to(self.device) for image in (geometry, edited, noise, *guidance))
        return list(_encode(*batches, network=self.network, dtype=self._dtype))

    @torch.inference_mode()
    def decode(self, features: list[Tensor], month: float) -> Tensor:
        with torch.autocast("cpu", torch.bfloat16, enabled=self._dtype == torch.bfloat16):
            return self.network.decode(features, torch.full((1,), float(month), device=self.device))[0]


class ImageView(View):
    """The view of a model that generates images straight from the scan's."""

    def __init__(self, network: ImageNetwork, inputs: GeneratorInput, edited_channels: int) -> None:
        """`edited_channels` is how many of the edits' channels the network reads."""
        self.inputs = inputs
        self._network = network
        self._edited_channels = edited_channels

    @cached_property
    def _replay(self) -> Replay:
        return Replay(self.inputs.samples)

    def channels(self, edits: Sequence[Edit]) -> Channels:
        return self._replay(self.inputs.widen_thin_lines(edits))

    def encode(self, edits: Sequence[Edit], crop: Crop = WHOLE) -> Decoder:
        count = self._edited_channels
        if edits:
            edited = self.inputs.as_images(self.channels(edits)[:count])
        else:  # without leaving the device
            edited = F.pad(self.inputs.reflectance[None], (0, 0, 0, 0, 0, count - 1))
        noise = fixed_noise(self.inputs.noise_origin, edited.shape[1:], self._network.device)[0]
        features = self._network.encode(*(image[:, *crop] for image in (self.inputs.geometry, edited, noise)))
        height, width = edited[0][crop].shape

        def generated(month: float) -> np.ndarray:
            return as_image(self._network.decode(features, month))[:height, :width]

        def decode(month: float | None) -> np.ndarray:
            image = generated(LATE_SUMMER if month is None else month)
            if self.inputs.scene.measured is None:
                return image
            return self._under_measured(image, None if month is None else generated(LATE_SUMMER), edits, crop)

        return decode

    def _under_measured(
        self, image: np.ndarray, in_late_summer: np.ndarray | None, edits: Sequence[Edit], crop: Crop
    ) -> np.ndarray:
        """The image with measured colour composited over it, since such a model takes no hints."""
        geometry = self.inputs.geometry
        pixels = np.arange(geometry[0].numel()).reshape(geometry.shape[1:])[crop].ravel()
        samples = Samples.of_points(self.inputs.scene, np.asarray(self.inputs.samples.points)[pixels])
        unscanned = 1 - validity(geometry[WIDE_DENSITY][crop]).cpu().numpy().ravel()
        weight = np.maximum(self.channels(edits).painted[pixels], unscanned)
        summer = None if in_late_summer is None else in_late_summer.reshape(-1, 3)
        return over_generated(samples, weight, image.reshape(-1, 3), summer).reshape(image.shape)


@torch.inference_mode()
def as_image(colours: Tensor) -> np.ndarray:
    """H×W×3 uint8 from (3, H, W) colours, which it overwrites."""
    pixels = as_bytes(colours).permute(1, 2, 0)
    # A GPU writes to pinned memory five times as fast.
    return torch.empty(pixels.shape, dtype=torch.uint8, pin_memory=pixels.is_cuda).copy_(pixels).numpy()


@graphed_by_size
def _encode(
    geometry: Tensor, edited: Tensor, noise: Tensor, *guidance: Tensor, network: Network, dtype: torch.dtype
) -> list[Tensor]:
    x = network_input(geometry, edited, noise, dtype, guidance)
    padding = (0, -x.shape[3] % STRIDE, 0, -x.shape[2] % STRIDE)
    x = _channels_last(x) if dtype == torch.bfloat16 else x.contiguous(memory_format=torch.channels_last)
    return network.encode(F.pad(x, padding, mode="replicate") if any(padding) else x)


def _channels_last(x: Tensor) -> Tensor:
    """A transposing copy. A product with the identity is exact, and in bfloat16 three times as quick as torch's."""
    _, channels, height, width = x.shape
    pixels = x.reshape(channels, -1).T @ torch.eye(channels, dtype=x.dtype)
    return pixels.view(1, height, width, channels).permute(0, 3, 1, 2)


def _fold_normalisation(network: nn.Module) -> None:
    for block in list(network.modules()):
        if isinstance(block, nn.Sequential) and len(block) > 1 and isinstance(block[1], nn.BatchNorm2d):
            block[0], block[1] = fuse_conv_bn_eval(block[0], block[1]), nn.Identity()  # type: ignore[type-var]
