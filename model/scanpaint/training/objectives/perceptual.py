"""The street losses that share pretrained features: perceptual, and projected GAN."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.pretrained.backbones import ConvNeXt, ResNet, VisionTransformer
from scanpaint.raster.filters import box_blur
from scanpaint.runtime.cuda_graphs import constant
from scanpaint.training.data.targets import Targets
from scanpaint.training.discriminators import ProjectedDiscriminator
from scanpaint.training.losses import gan_loss, perceptual_losses
from scanpaint.training.objectives.base import Losses, call_frozen

_RESNET_STAGE_WEIGHTS = (0.15, 0.35, 0.4, 0.1)
_FINE_STAGES = 3  # of the ResNet, which the discriminator reads; the last is too coarse
_HUE_GRADIENT = 0.2
_MAX_SHIFT = 8  # pixels; a random shift hides the backbones' strides, which the generator would draw as a grid


class FeatureLosses(nn.Module):
    def __init__(self, thorough: bool, precision: torch.dtype) -> None:
        super().__init__()
        self.resnet = ResNet().pretrained()
        self.convnext = ConvNeXt().pretrained(precision) if thorough else None
        self.vit = VisionTransformer().pretrained(precision) if thorough else None
        widths = ResNet.widths[:_FINE_STAGES] + (ConvNeXt.widths[1:] if thorough else ())
        self.discriminator = ProjectedDiscriminator(widths)

    def forward(self, images: Tensor, points: Tensor, targets: Targets, photos: int) -> Losses:
        """The unweighted losses of the renderer's images, and of the points' own colours drawn in their pixels.

        The batch begins with `photos` photographed examples.
        """
        paired = photos or max(1, len(images) // 2)  # how many are compared with their targets
        judged = min(paired + -(-photos // 4), len(images))  # a few simulated scans must look like photos too
        shift = torch.randint(-_MAX_SHIFT, _MAX_SHIFT, (2,), device=images.device)
        weight = _shifted((1 - 2 * box_blur(targets.unscanned[:judged], 3)).relu(), shift)
        fake_images = _shifted(_with_gradient_for_detail(torch.cat([points[:paired], images[:judged]])), shift)
        real_images = _shifted(targets.images[:paired], shift)
        terms = {}

        def compare(
            name: str, fake: list[Tensor], real: list[Tensor], stages: tuple[float, ...], standardise: bool
        ) -> None:
            for prefix, first in (("points' ", 0), ("", paired)):
                distances = perceptual_losses([level[first:] for level in fake], real, weight, standardise)
                terms[prefix + name] = (distances * constant(stages, images)).sum()

        fake, real = self.resnet(fake_images), self.resnet(real_images)
        compare("resnet", fake, real, _RESNET_STAGE_WEIGHTS, False)
        fake, real = ([3 * level for level in levels[:_FINE_STAGES]] for levels in (fake, real))
        if self.convnext and self.vit:
            fake += self.convnext(fake_images)[1:]
            real += self.convnext(real_images)[1:]
            compare("convnext", fake[_FINE_STAGES:], real[_FINE_STAGES:], (1 / 2,) * 2, True)
            # The ViT sees the whole photo, so that the foot of a tree is not learned as a hedge.
            unscanned = _shifted(targets.unscanned[:paired], shift).repeat(2, 1, 1, 1)
            scanned = fake_images[: 2 * paired].lerp(fake_images[: 2 * paired].detach(), unscanned)
            compare("vit", self.vit(scanned), self.vit(_shifted(targets.uncut[:paired], shift)), (1 / 3,) * 3, True)

        fake = [level[paired:] for level in fake]  # a mosaic of points could never pass for a photo
        terms["adversarial"] = gan_loss(call_frozen(self.discriminator, fake), True, weight)
        of_fake = gan_loss(self.discriminator([level.detach() for level in fake]), False, weight)
        terms["discriminator"] = of_fake + gan_loss(self.discriminator(real), True, weight[:paired])
        return terms


def _shifted(images: Tensor, shift: Tensor) -> Tensor:
    """The images moved down and to the right, with their edges repeated."""
    for axis, pixels in zip((2, 3), shift, strict=True):
        size = images.shape[axis]
        images = images.index_select(axis, (torch.arange(size, device=images.device) - pixels).clamp(0, size - 1))
    return images


def _with_gradient_for_detail(images: Tensor) -> Tensor:
    """The images, with no gradient for broad colour and little for hue.

    A perceptual loss would pull the first to the dark blue of shadows, and draw leaves as rainbow stripes.
    """
    detail = images - F.interpolate(F.avg_pool2d(images, 16), scale_factor=16)
    detail = detail.mean(1, keepdim=True).lerp(detail, _HUE_GRADIENT)
    return images.detach() + (detail - detail.detach())
