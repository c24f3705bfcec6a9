"""The objective of the street generator: its points' colours and its images learn together from the same photos."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.generator.inputs.channels import WIDE_DENSITY
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.networks.neural_points import NeuralPoints, guidance
from scanpaint.generator.networks.seasons import recoloured
from scanpaint.months import LATE_SUMMER
from scanpaint.raster.hole_filling import validity
from scanpaint.training import losses
from scanpaint.training.data.examples import Example
from scanpaint.training.data.point_examples import point_inputs
from scanpaint.training.data.targets import Targets, material_shares, share_of, street_targets
from scanpaint.training.data.views import ViewKind
from scanpaint.training.objectives.base import Losses, Objective, is_point_matrix
from scanpaint.training.objectives.perceptual import FeatureLosses

WEIGHTS = {
    "resnet": (1.0, 1.0),
    "convnext": (0.0, 2.0),
    "vit": (0.0, 4.0),
    "adversarial": (0.12, 0.06),
    "discriminator": (1.0, 1.0),
    "materials": (0.2, 0.25),
    "simulated": (1.2, 1.2),
    "colour": (1.0, 1.2),
    "detail": (0.6, 0.6),
    "contrast": (1.6, 1.6),
    "chroma noise": (2.0, 2.5),
    "leaves' hue": (6.0, 6.0),
    "backdrop": (0.8, 1.0),
    "markings": (0.46, 0.6),
    "false markings": (6.0, 20.0),
    "edits": (0.8, 1.2),
    "green": (3.0, 6.0),
    "dull ground": (10.0, 15.0),
    "preview": (2.0, 3.0),
}
"""Each loss's weight in a quick run and in a thorough one, for images and points alike. Most rise to balance ConvNeXt
and ViT; the adversarial one falls, because with ConvNeXt's features the discriminator overfits."""
_POINTS = "points' "
_LATE_SUMMER_SPAN = 0.75  # months either side
_MIN_MARKING_COVER = 0.16  # of pixels that have a point; with fewer, scan lines would give dots and not lines
_PLANTS = Material.FOLIAGE, Material.EVERGREEN, Material.GRASS


class _Drawn(NamedTuple):
    """A batch in late summer."""

    images: Tensor
    logits: Tensor
    points: Tensor
    """The decoder's colour for each pixel's nearest point."""
    shown: Tensor
    """The colours that the renderer was given: those, or measured ones."""
    hinted: Tensor

    @classmethod
    def by(cls, network: NeuralPoints, batch: Example) -> "_Drawn":
        given = point_inputs(batch, network.encoder)
        points = network.decoder(given).movedim(-1, 1).contiguous()
        shown = points.lerp(*batch.measured.split([3, 1], 1))
        guides = guidance(
            shown.movedim(1, -1), given.material, given.painted, validity(batch.geometry[:, WIDE_DENSITY])
        )
        images, logits = network.renderer(torch.cat([guides, batch.inputs], 1))
        return cls(images, logits, points, shown, given.hinted[:, None])


class StreetObjective(Objective):
    """Perceptual, adversarial and pixel losses, with terms for materials and edits. The seasons stay as they are."""

    def __init__(self, thorough: bool, precision: torch.dtype) -> None:
        super().__init__()
        self.feature_losses = FeatureLosses(thorough, precision)
        self._thorough = thorough
        self._photos: int | None = None

    def forward(self, network: NeuralPoints, batch: Example) -> Losses:
        if self._photos is None:  # the same in every batch, and a CUDA graph could not read it
            self._photos = int((batch.kind == ViewKind.PHOTOGRAPHED).sum())
        drawn = _Drawn.by(network, batch)
        shares = material_shares(drawn.logits)
        targets = street_targets(batch, shares, drawn.hinted)
        images, points = _in_month(network, (drawn.images, drawn.points), shares, batch.month)
        hit = PerspectiveInput.channel(batch.geometry, "hit")
        cover = PerspectiveInput.channel(batch.geometry, "density").square()
        scanned, on_points = 1 - targets.unscanned, 1 - targets.backdrop
        unhinted = hit * (drawn.hinted == 0)

        terms = self.feature_losses(images, points.lerp(targets.images, targets.backdrop), targets, self._photos)
        terms |= _pixel_losses(images, batch, targets, shares, scanned, scanned)
        # Between sparse points, the mosaic can have neither the photo's detail nor its contrast.
        of_points = _pixel_losses(points, batch, targets, shares, on_points * hit.maximum(cover), on_points * cover)
        terms |= {_POINTS + name: term for name, term in of_points.items()}
        terms |= {
            "materials": losses.segmentation_loss(drawn.logits, targets.labels, scanned.clamp(min=0.3)[..., ::2, ::2]),
            "backdrop": losses.weighted_mean((images - targets.images).abs(), targets.backdrop, least=5000),
            "green": losses.green_loss(
                drawn.points, *(unhinted * losses.is_one_of(batch.told, some) for some in (_PLANTS, losses.BUILT))
            ),
            "leaves' hue": losses.chroma_noise_loss(images, 7, share_of(shares, *_PLANTS[:2])),
            "dull ground": _dull_ground_loss(drawn.points, batch, unhinted),
            "preview": losses.preview_loss(drawn.images, drawn.shown, hit),
        }
        return {name: WEIGHTS[name.removeprefix(_POINTS)][self._thorough] * term for name, term in terms.items()}

    def sample_images(self, network: NeuralPoints, batch: Example) -> list[Tensor]:
        """The reflectance, the photo, the points' colours, and the image in late summer and in January."""
        drawn = _Drawn.by(network, batch)
        (winter,) = _in_month(network, [drawn.images], material_shares(drawn.logits), torch.ones_like(batch.month))
        return [batch.reflectance.expand(-1, 3, -1, -1), batch.photo, drawn.points, drawn.images, winter]

    def suits_muon(self, name: str, parameter: nn.Parameter) -> bool:
        return is_point_matrix(name, parameter) or super().suits_muon(name, parameter)


def _pixel_losses(
    pred: Tensor, batch: Example, targets: Targets, shares: Tensor, weight: Tensor, texture_weight: Tensor
) -> Losses:
    target = targets.images
    error = (pred - target).abs()
    textured = texture_weight * (1 - batch.is_kind(ViewKind.COLOURED))
    simulated = weight * batch.is_kind(ViewKind.SIMULATED) * (1 - 0.6 * losses.is_one_of(batch.materials, _PLANTS[:2]))
    markings = batch.markings * (PerspectiveInput.channel(batch.geometry, "wide_density") > _MIN_MARKING_COVER)
    road = weight * share_of(shares, Material.ROAD, Material.MARKING)
    return {
        "simulated": losses.weighted_mean(error, simulated),
        "colour": losses.colour_loss(pred, target, weight),
        "detail": losses.detail_loss(pred, target, textured),
        "contrast": losses.contrast_loss(pred, target, textured),
        "chroma noise": losses.chroma_noise_loss(pred),
        "markings": losses.weighted_mean(error, markings * weight, least=300),
        "false markings": losses.false_marking_loss(pred, target, road),
        "edits": losses.weighted_mean(error, batch.brushed * weight, least=300),
    }


def _dull_ground_loss(points: Tensor, batch: Example, weight: Tensor) -> Tensor:
    smoothed, _, _, _, _, painted = batch.points[:, :6].split(1, 1)
    kinds = (Material.ROAD, Material.MARKING), (Material.PAVEMENT,)
    masks = (weight * (1 - painted) * losses.is_one_of(batch.told, kind) for kind in kinds)
    return losses.dull_ground_loss(points, (smoothed + 1) / 2, *masks)


def _in_month(network: NeuralPoints, batches: Sequence[Tensor], shares: Tensor, months: Tensor) -> list[Tensor]:
    """Batches of like images in these months. Late summer bypasses the seasons, which ties the rest to that look."""
    with torch.no_grad():
        colours, shares = F.avg_pool2d(batches[0], 4).transpose(0, 1), shares[..., ::4, ::4].transpose(0, 1)
        is_other = ((months - LATE_SUMMER).abs() > _LATE_SUMMER_SPAN)[:, None, None]
        change = F.interpolate(network.seasons.change(colours, shares, months) * is_other, scale_factor=4)
    return [recoloured(images.transpose(0, 1), change).transpose(0, 1).contiguous() for images in batches]
