"""The objective of the live network on street views."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.networks.unet import UNet
from scanpaint.months import LATE_SUMMER
from scanpaint.raster.filters import box_blur
from scanpaint.training import losses
from scanpaint.training.data.examples import Example
from scanpaint.training.data.targets import material_shares, share_of, street_targets
from scanpaint.training.data.views import ViewKind
from scanpaint.training.objectives.base import Losses, Objective
from scanpaint.training.objectives.perceptual import FeatureLosses
from scanpaint.training.objectives.season import month_samples, season_loss

WEIGHTS = {
    "resnet": (1.0, 1.0),
    "convnext": (0.0, 2.0),
    "vit": (0.0, 4.0),
    "adversarial": (0.12, 0.06),
    "discriminator": (1.0, 1.0),
    "labeller": (1.0, 1.0),
    "materials": (0.2, 0.35),
    "simulated": (1.2, 1.2),
    "colour": (1.0, 1.2),
    "detail": (0.6, 0.6),
    "contrast": (1.6, 1.6),
    "chroma noise": (2.0, 2.5),
    "backdrop": (0.8, 1.0),
    "markings": (0.46, 0.5),
    "false markings": (6.0, 20.0),
    "foliage": (0.4, 0.5),
    "season": (2.0, 10.0),
}
"""Each loss's weight in a quick run and in a thorough one. Most rise to balance ConvNeXt and ViT; the adversarial one
falls, because with ConvNeXt's features the discriminator overfits."""
_LATE_SUMMER_SPAN = 0.75  # months either side
_MIN_MARKING_COVER = 0.16  # of pixels that have a point; with fewer, scan lines would give dots and not lines


class StreetObjective(Objective):
    """Perceptual, adversarial and pixel losses, with terms for materials, edits and seasons."""

    sample_images = staticmethod(month_samples)

    def __init__(self, thorough: bool, precision: torch.dtype) -> None:
        super().__init__()
        self.feature_losses = FeatureLosses(thorough, precision)
        self._thorough = thorough

    def forward(self, network: UNet, batch: Example) -> Losses:
        features, logits = network.encode_with_materials(batch.inputs)
        pred = _in_own_month(network, features, batch.month)
        shares = material_shares(logits)
        targets = street_targets(batch, shares)
        target = targets.images
        error = (pred - target).abs()

        scanned = 1 - targets.unscanned
        simulated = scanned * batch.is_kind(ViewKind.SIMULATED)
        textured = scanned * (1 - batch.is_kind(ViewKind.COLOURED))
        backdrop = targets.unscanned.maximum(targets.labels == Material.SKY)
        markings = batch.markings * (PerspectiveInput.channel(batch.geometry, "wide_density") > _MIN_MARKING_COVER)
        road = scanned * share_of(shares, Material.ROAD, Material.MARKING)
        is_leaf = (batch.materials == Material.FOLIAGE) | (batch.materials == Material.EVERGREEN)

        terms, pseudo_labels = self.feature_losses(
            pred, targets, batch, (1 - 2 * box_blur(targets.unscanned, 3)).relu()
        )
        terms |= {
            "materials": _material_loss(logits, targets.labels, pseudo_labels, scanned),
            "simulated": losses.weighted_mean(error, simulated * (1 - 0.6 * is_leaf)),
            "colour": losses.colour_loss(pred, target, scanned),
            "detail": losses.detail_loss(pred, target, textured),
            "contrast": losses.contrast_loss(pred, target, textured),
            "chroma noise": losses.chroma_noise_loss(pred),
            "backdrop": losses.weighted_mean(error, backdrop, least=5000),
            "markings": losses.weighted_mean(error, markings, least=300),
            "false markings": losses.false_marking_loss(pred, target, road),
            "foliage": losses.colour_loss(pred, target, batch.brushed),
            "season": season_loss(network, features, shares, _against_sky(batch.geometry)),
        }
        return {name: WEIGHTS[name][self._thorough] * term for name, term in terms.items()}


def _in_own_month(network: UNet, features: list[Tensor], months: Tensor) -> Tensor:
    """Each image in its photo's month. Late summer bypasses the season head, which ties the U-Net to that look."""
    is_other = (months - LATE_SUMMER).abs() > _LATE_SUMMER_SPAN
    return torch.where(is_other[:, None, None, None], network.decode(features, months), features[0])


def _against_sky(geometry: Tensor) -> Tensor:
    """A mask of what is above the horizon and high above the ground."""
    elevation, height = (PerspectiveInput.channel(geometry, name) for name in ("elevation", "height"))
    return (elevation * 3).clamp(0, 0.95) * (1 - (height > 0.1) * (1.35 - height).mul(4).clamp(0, 1))


def _material_loss(logits: Tensor, labels: Tensor, pseudo_labels: Tensor, weight: Tensor) -> Tensor:
    """Cross-entropy to the true labels, and to the sharpened pseudo-labels of the photographed examples."""
    loss = losses.segmentation_loss(logits, labels, weight.clamp(min=0.3)[..., ::2, ::2])
    if not (count := len(pseudo_labels)):
        return loss
    soft = F.cross_entropy(F.avg_pool2d(logits[:count], 2).float(), (1.5 * pseudo_labels).softmax(1), reduction="none")
    return loss + losses.weighted_mean(soft[:, None], weight[:count, :, ::4, ::4])
