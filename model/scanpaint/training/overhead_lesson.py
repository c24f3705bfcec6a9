"""What the aerial network is asked for in one step."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.generator.inputs import plane
from scanpaint.generator.network import LiveNetwork
from scanpaint.generator.overhead import PLANES
from scanpaint.training import losses
from scanpaint.training.critics import PatchCritic
from scanpaint.training.examples import Example, month_sheet
from scanpaint.training.lesson import Lesson, Terms, frozen
from scanpaint.training.month_lesson import MonthLesson, material_shares
from scanpaint.training.shots import Kind
from scanpaint.training.targets import of_kind

WEIGHTS = {
    "colour": 0.02,
    "contrast": 0.25,
    "fringes": 0.5,
    "markings": 0.2,
    "foliage": 0.15,
    "materials": 0.06,
    "adversarial": 0.004,
}
_OWN_CAST = 0.4
"""The share of a crop's mean error that is put down to its camera and its day."""


class OverheadLesson(Lesson):
    sheet = staticmethod(month_sheet)

    def __init__(self) -> None:
        super().__init__()
        self.critic, self.months = (
            PatchCritic(5, 16),
            MonthLesson(summer_change=0.15),
        )  # the clouds' own colours are of summer

    def forward(self, network: LiveNetwork, batch: Example) -> Terms:
        inputs = batch.inputs
        features, logits = network.encode_with_materials(inputs)
        pictures, targets = features[0], batch.photo
        scanned = (plane(batch.geometry, "cover") * 4).clamp(max=1)
        terms = {
            "colour": _colour_error(pictures, targets, scanned, _has_own_hue(batch)),
            "contrast": losses.detail_errors(pictures, targets, scanned)[1],
            "fringes": losses.fringes(pictures),
            "markings": losses.weighted_mean((pictures - targets).abs(), batch.markings, 300),
            "foliage": losses.colour_error(pictures, targets, batch.brushed),
            "materials": losses.label_error(logits, batch.materials, scanned[..., ::2, ::2]),
        }
        judged = slice(max(1, len(pictures) // 4))
        made, real = (torch.cat([inputs[judged, :2], (x * scanned)[judged] * 2 - 1], 1) for x in (pictures, targets))
        terms["adversarial"] = F.softplus(-frozen(self.critic, made)[-1]).mean()
        critic = F.softplus(-self.critic(real)[-1]).mean() + F.softplus(self.critic(made.detach())[-1]).mean()
        months = self.months(network, features, material_shares(logits), 0 * scanned, targets, batch.month)
        return {name: WEIGHTS[name] * term for name, term in terms.items()} | months | {"critic": critic}


def _has_own_hue(batch: Example) -> Tensor:
    """A colourized cloud gives the ground beneath a crown the crown's colour, which is right only in being dark."""
    shade, gaps, height = (batch.geometry[:, PLANES.index(name), None] for name in ("shade", "gaps", "height"))
    return 1 - of_kind(batch, Kind.COLOURED) * ((shade > 1.5) & (gaps < 0.01) & (height < 0.6))


def _colour_error(pictures: Tensor, targets: Tensor, weight: Tensor, of_hue: Tensor) -> Tensor:
    """CIELAB distance."""
    error = (losses.cielab(pictures) - losses.cielab(targets)) * torch.cat([torch.ones_like(of_hue), of_hue, of_hue], 1)
    cast = (error * weight).sum((2, 3), keepdim=True) / (weight.sum((2, 3), keepdim=True) + 1)
    return losses.weighted_mean(((error - _OWN_CAST * cast).square().sum(1, keepdim=True) + 1).sqrt(), weight)
