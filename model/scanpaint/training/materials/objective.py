"""The material network's losses, for labels that are sets of materials."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.generator.materials import FAMILIES, MATERIALS, MaterialNetwork
from scanpaint.runtime.cuda_graphs import constant
from scanpaint.training.materials.batches import Batch
from scanpaint.training.objectives.base import Losses, Objective
from scanpaint.training.optimizers import Muon

_LEARNING_RATE = 4e-3
_SELDOM_MEANT = {
    Material.SOIL: 0.4,
    Material.EVERGREEN: 0.6,
    Material.WOOD: 0.6,
    Material.GLASS: 0.7,
    Material.MARKING: 0.6,
    Material.TYRE: 0.8,
}
"""The credit for these where a coarse label merely allows them. With full credit, nothing would keep them rare."""
_CREDIT = tuple(_SELDOM_MEANT.get(material, 1.0) for material in MATERIALS)
_MEMBERS = tuple(tuple(float(material in family) for family in FAMILIES) for material in MATERIALS)
_DICE_WEIGHTS = (1.0, 2.0, 1.0, 1.0, 1.0, 0.5, 0.3, 0.3, 0.3, 0.3)
"""For each of FAMILIES. Grass is the hardest to find, and the plainest to see when it is wrong."""
_CONSISTENCY_WEIGHT = 1.0
_CELL = 12
"""Pixels a side, of a cell of the confusion matrix."""


class MaterialObjective(Objective):
    """Cross-entropy of each label's summed probability, Dice on families, and agreement between a crop's twins."""

    def forward(self, network: MaterialNetwork, batch: Batch) -> Losses:
        logits = _logits(network, batch)
        with torch.autocast(logits.device.type, enabled=False):
            probability, allowed = logits.softmax(1), _allowed(batch)
            is_labelled = allowed.amax(1)
            likelihood = (logits.log_softmax(1) + (allowed * constant(_CREDIT, logits) + 1e-12).log()).logsumexp(1)

            members = constant(_MEMBERS, logits)
            found, open_to = probability @ members, (allowed @ members).clamp(max=1)
            wanted = open_to * (open_to.sum(1, keepdim=True) == 1)
            is_decided = is_labelled[:, None] * (1 - open_to) + wanted
            dice = (2 * (found * wanted).sum(0) + 20) / ((found * is_decided + wanted).sum(0) + 20)

            twin = batch.twin[0]
            is_twinned = twin != torch.arange(len(twin), device=twin.device)
            disagreement = (found - found.detach()[twin]).square().sum(1)
            return {
                "cross-entropy": -(likelihood * is_labelled).sum() / is_labelled.sum().clamp(min=1),
                "dice": ((1 - dice) * constant(_DICE_WEIGHTS, logits)).sum() / sum(_DICE_WEIGHTS),
                "consistency": _CONSISTENCY_WEIGHT * disagreement.sum() / is_twinned.sum().clamp(min=1000),
            }

    def sample_images(self, network: MaterialNetwork, batch: Batch) -> list[Tensor]:
        """The confusion matrix, with a row for each true material, of the points whose label is one material."""
        allowed = _allowed(batch)
        counts = (allowed * (allowed.sum(1, keepdim=True) == 1)).T @ _logits(network, batch).softmax(1)
        return [F.interpolate(F.normalize(counts, 1).expand(1, 3, -1, -1), scale_factor=_CELL)]

    def optimizers(self, network: nn.Module, precision: torch.dtype) -> list[torch.optim.Optimizer]:
        named = dict(network.named_parameters())
        kernels = [named.pop(name) for name in list(named) if name.endswith(("kernel", "mix.weight"))]
        rest = torch.optim.Adam(named.values(), _LEARNING_RATE / 2, (0.9, 0.99), fused=True)
        return [Muon(kernels, _LEARNING_RATE, precision), rest]


def _logits(network: MaterialNetwork, batch: Batch) -> Tensor:
    features = network.unet(batch.levels(network.unet.depth))
    return network.logits(features, batch.corners[0], batch.weights[0], batch.height[0], batch.reflectance[0])


def _allowed(batch: Batch) -> Tensor:
    """(points, MATERIALS): 1 where the label allows the material."""
    label = batch.label[0]
    return (label[:, None] >> torch.arange(1, len(MATERIALS) + 1, device=label.device) & 1).float()
