"""The street losses that share pretrained features: perceptual, projected GAN, and pseudo-labelling."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.generator.inputs.channels import GEOMETRY_CHANNELS
from scanpaint.generator.networks.unet import MATERIALS
from scanpaint.pretrained.backbones import ConvNeXt, ResNet, VisionTransformer
from scanpaint.runtime.cuda_graphs import constant
from scanpaint.training.data.examples import Example
from scanpaint.training.data.targets import Targets
from scanpaint.training.data.views import ViewKind
from scanpaint.training.discriminators import ProjectedDiscriminator
from scanpaint.training.losses import gan_loss, perceptual_losses, segmentation_loss
from scanpaint.training.objectives.base import Losses, call_frozen

_RESNET_STAGE_WEIGHTS = (0.15, 0.35, 0.4, 0.1)
_FINE_STAGES = 3  # of the ResNet, which the discriminator and the labeller read; the last is too coarse
_MAX_SHIFT = 8  # pixels; a random shift hides the backbones' strides, which the generator would draw as a grid


class FeatureLosses(nn.Module):
    def __init__(self, thorough: bool, precision: torch.dtype) -> None:
        super().__init__()
        self.resnet = ResNet().pretrained()
        self.convnext = ConvNeXt().pretrained(precision) if thorough else None
        self.vit = VisionTransformer().pretrained(precision) if thorough else None
        widths = ResNet.widths[:_FINE_STAGES] + (ConvNeXt.widths[1:] if thorough else ())
        self.discriminator = ProjectedDiscriminator(widths)
        self.labeller = PseudoLabeller(widths)
        self._photos: int | None = None

    def forward(self, pred: Tensor, targets: Targets, batch: Example, weight: Tensor) -> tuple[Losses, Tensor]:
        """The unweighted losses, and material logits for the photographed examples, which come first in a batch."""
        if self._photos is None:  # the same in every batch, and a CUDA graph could not read it
            self._photos = int((batch.kind == ViewKind.PHOTOGRAPHED).sum())
        paired = self._photos or max(1, len(pred) // 2)  # how many are compared with their targets
        judged = min(paired + -(-self._photos // 4), len(pred))  # a few simulated scans must look like photos too
        shift = torch.randint(-_MAX_SHIFT, _MAX_SHIFT, (2,), device=pred.device)

        def shifted(images: Tensor, count: int = paired) -> Tensor:
            return _shifted(images[:count], shift)

        pred = _stop_low_frequency_gradient(pred)
        fake_images, real_images = shifted(pred, judged), shifted(targets.images)
        weight = shifted(weight, judged)
        fake, real = self.resnet(fake_images), self.resnet(real_images)
        terms = {"resnet": (perceptual_losses(fake, real, weight) * constant(_RESNET_STAGE_WEIGHTS, pred)).sum()}
        fake, real = ([3 * level for level in levels[:_FINE_STAGES]] for levels in (fake, real))
        if self.convnext and self.vit:
            fake += self.convnext(fake_images)[1:]
            real += self.convnext(real_images)[1:]
            terms["convnext"] = perceptual_losses(fake[_FINE_STAGES:], real[_FINE_STAGES:], weight, True).mean()
            # The ViT sees the whole photo, so that the foot of a tree is not learned as a hedge.
            scanned = shifted(pred.lerp(pred.detach(), targets.unscanned))
            terms["vit"] = perceptual_losses(self.vit(scanned), self.vit(shifted(targets.uncut)), weight, True).mean()

        terms["adversarial"] = gan_loss(call_frozen(self.discriminator, fake), True, weight)
        of_fake = gan_loss(self.discriminator([level.detach() for level in fake]), False, weight)
        terms["discriminator"] = of_fake + gan_loss(self.discriminator(real), True, weight[:paired])
        logits = _shifted(self.labeller(real, shifted(batch.photo), shifted(batch.geometry)), (2 - shift) // 4)
        terms["labeller"] = segmentation_loss(logits, targets.labels[:paired], torch.ones_like(logits[:, :1]))
        return terms, _doubt_leaves_unless_green(logits.detach(), batch.photo[:paired])[: self._photos]


class PseudoLabeller(nn.Module):
    """A segmentation head that sees the photo. It learns from the few labelled scans, and labels all the others."""

    def __init__(self, widths: tuple[int, ...], width: int = 48) -> None:
        super().__init__()
        self.levels = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in (*widths, GEOMETRY_CHANNELS + 3))
        self.out = nn.Conv2d(width, MATERIALS, 1)

    def forward(self, features: list[Tensor], photo: Tensor, geometry: Tensor) -> Tensor:
        """Material logits, at a quarter of the photo's size."""
        plain = F.avg_pool2d(torch.cat([photo * 4 - 2, geometry], 1), 4).contiguous(memory_format=torch.channels_last)
        levels = (layer(level) for layer, level in zip(self.levels, [*features, plain], strict=True))
        hidden = sum(F.interpolate(level, plain.shape[2:], mode="bilinear") for level in levels)
        return self.out(F.relu(hidden)).float()  # type: ignore[arg-type]


def _doubt_leaves_unless_green(logits: Tensor, photos: Tensor) -> Tensor:
    red, green, blue = F.avg_pool2d(photos, 4).unbind(1)
    is_green = (green > 1.12 * blue) & (green > 0.9 * red)
    logits = logits.clone()
    logits[:, Material.FOLIAGE] -= ~is_green * (1.5 + 2 * (green > 0.3))  # less in shade, where hue is unsure
    return logits


def _shifted(images: Tensor, shift: Tensor) -> Tensor:
    """The images moved down and to the right, with their edges repeated."""
    for axis, pixels in zip((2, 3), shift, strict=True):
        size = images.shape[axis]
        images = images.index_select(axis, (torch.arange(size, device=images.device) - pixels).clamp(0, size - 1))
    return images


def _stop_low_frequency_gradient(images: Tensor) -> Tensor:
    """The images, with no gradient for broad colour, which a perceptual loss pulls to the dark blue of shadows."""
    broad = F.interpolate(F.avg_pool2d(images, 16), scale_factor=16)
    return images - (broad - broad.detach())
