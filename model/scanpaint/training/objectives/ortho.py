"""The objective of the aerial network, on views from straight above."""

import torch
from torch import Tensor

from scanpaint.datasets.images import cielab
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.generator.inputs.ortho import OrthoInput
from scanpaint.generator.networks.unet import MATERIALS, UNet
from scanpaint.training import losses
from scanpaint.training.data.examples import Example
from scanpaint.training.data.targets import material_shares
from scanpaint.training.data.views import ViewKind
from scanpaint.training.discriminators import PatchDiscriminator
from scanpaint.training.objectives.base import Losses, Objective, call_frozen
from scanpaint.training.objectives.season import month_samples, season_loss

WEIGHTS = {
    "colour": 0.02,
    "contrast": 0.25,
    "chroma noise": 0.5,
    "markings": 0.2,
    "foliage": 0.15,
    "materials": 0.06,
    "adversarial": 0.004,
    "discriminator": 1.0,
    "season": 2.0,
}
_CAST_SHARE = 0.4  # of a crop's mean error, which is put down to its camera and its day
_SUMMER_CHANGE = 0.15  # small, because the clouds' own colours are of summer


class OrthoObjective(Objective):
    """A CIELAB loss and a small PatchGAN, with terms for materials, edits and seasons."""

    sample_images = staticmethod(month_samples)

    def __init__(self) -> None:
        super().__init__()
        self.discriminator = PatchDiscriminator(5, 16)

    def forward(self, network: UNet, batch: Example) -> Losses:
        inputs = batch.inputs
        features, logits = network.encode_with_materials(inputs)
        pred, target = features[0], batch.photo
        scanned = (OrthoInput.channel(batch.geometry, "density") * 4).clamp(max=1)
        judged = slice(max(1, len(pred) // 4))
        fake, real = (torch.cat([inputs[judged, :2], (x * scanned)[judged] * 2 - 1], 1) for x in (pred, target))
        labels = batch.materials.masked_fill(batch.materials >= MATERIALS, UNLABELLED)
        terms = {
            "colour": _cielab_loss(pred, target, scanned, _has_own_hue(batch)),
            "contrast": losses.contrast_loss(pred, target, scanned),
            "chroma noise": losses.chroma_noise_loss(pred),
            "markings": losses.weighted_mean((pred - target).abs(), batch.markings, least=300),
            "foliage": losses.colour_loss(pred, target, batch.brushed),
            "materials": losses.segmentation_loss(logits, labels, scanned[..., ::2, ::2]),
            "adversarial": losses.gan_loss(call_frozen(self.discriminator, fake)[-1:], real=True),
            "discriminator": losses.gan_loss(self.discriminator(real)[-1:], real=True)
            + losses.gan_loss(self.discriminator(fake.detach())[-1:], real=False),
            "season": season_loss(network, features, material_shares(logits), 0 * scanned, _SUMMER_CHANGE),
        }
        return {name: WEIGHTS[name] * term for name, term in terms.items()}


def _has_own_hue(batch: Example) -> Tensor:
    """A mask that leaves out the ground beneath crowns, to which a colourized cloud gives the crown's colour."""
    shade, gaps, height = (OrthoInput.channel(batch.geometry, name) for name in ("shade", "gaps", "height"))
    return 1 - batch.is_kind(ViewKind.COLOURED) * ((shade > 1.5) & (gaps < 0.01) & (height < 0.6))


def _cielab_loss(pred: Tensor, target: Tensor, weight: Tensor, hue_weight: Tensor) -> Tensor:
    error = (cielab(pred) - cielab(target)) * torch.cat([torch.ones_like(hue_weight), hue_weight, hue_weight], 1)
    cast = (error * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1)
    return losses.weighted_mean(((error - _CAST_SHARE * cast).square().sum(1, keepdim=True) + 1).sqrt(), weight)
