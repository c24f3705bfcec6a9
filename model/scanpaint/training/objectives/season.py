"""Distilling the hand-designed seasonal colours into the season network."""

from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.errors import ScanpaintError
from scanpaint.generator.model_file import read_model, write_model
from scanpaint.generator.networks.network import Network
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.seasons import SEASONAL, Conditions, Seasons, recoloured
from scanpaint.progress import Progress, silent
from scanpaint.runtime.cuda_graphs import constant
from scanpaint.training.data.examples import Example
from scanpaint.training.data.surface_seasons import surfaces_in_season

_MONTHS, _SAMPLES = 48, 128
"""A batch of `seasons_loss`: the months in it, and the samples in each."""
_DRAWN = (*SEASONAL, *[Material.FOLIAGE] * 5, Material.GRASS, Material.ROAD)
"""The materials of those samples. The ones that change most come up most often."""
_LEARNING_RATE = 6e-3


def month_samples(network: Network, batch: Example) -> list[Tensor]:
    """The reflectance, the photo, and the generated image in January, April, July and October."""
    features = network.encode(batch.inputs)
    images = [network.decode(features, torch.full_like(batch.month, month)) for month in (1, 4, 7, 10)]
    return [batch.reflectance.expand(-1, 3, -1, -1), batch.photo, *images]


def seasons_loss(seasons: Seasons, device: torch.device, is_aerial: bool = False) -> Tensor:
    """L1 loss to the hand-designed colours, on synthetic samples all through the year.

    An aerial model's colours are learned from summer orthophotos, so they change as measured ones do.
    """
    months = (torch.arange(_MONTHS, device=device) + torch.rand(_MONTHS, device=device)) * (12 / _MONTHS)
    colours, shares, conditions = _synthetic_samples(device)
    taken = conditions._replace(measured=1 - conditions.told) if is_aerial else conditions
    target = surfaces_in_season(colours, shares, months[:, None], taken)
    made = recoloured(colours, seasons.change(colours, shares, months, conditions))
    return F.smooth_l1_loss(made, target, beta=0.5 / 255)


def fit_seasons(seasons: Seasons, steps: int = 10_000, progress: Progress = silent, is_aerial: bool = False) -> None:
    """Trains the season network by itself, in place. It needs no data, and about two minutes of one core."""
    optimizer = torch.optim.Adam(seasons.requires_grad_().parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, total_steps=steps, pct_start=0.05)
    for step in range(steps):
        progress("Fitting the seasons", step / steps)
        optimizer.zero_grad()
        seasons_loss(seasons, seasons.weights[0].device, is_aerial).backward()
        optimizer.step()
        schedule.step()


def refit_seasons(model: Path, steps: int = 10_000, progress: Progress = silent) -> None:
    """Fits the season network in a model file to today's designs, and leaves its other networks as they are."""
    network, card = read_model(model)
    if not isinstance(network, NeuralPoints):
        raise ScanpaintError(f"{model}: it has no season network of its own")
    fit_seasons(network.seasons, steps, progress, card.is_aerial)
    write_model(model, network, card)


def _synthetic_samples(device: torch.device) -> tuple[Tensor, Tensor, Conditions]:
    """Random colours, material shares and conditions, with channels first. Most are like those of real scenes."""

    def uniform(*channels: int) -> Tensor:
        return torch.rand(*channels, _MONTHS, _SAMPLES, device=device)

    def sometimes(share: float) -> Tensor:
        """0, but for a share of the samples: of those, most are 1 and the rest lie between."""
        return ((share - uniform()) * (4 / share)).clamp(0, 1)

    def material(codes: tuple[int, ...]) -> Tensor:
        drawn = constant(codes, grey)[(uniform() * len(codes)).long().clamp(max=len(codes) - 1)]
        return (drawn == torch.arange(len(Material), device=device)[:, None, None]).float()

    grey = uniform() * (0.4 + 0.6 * uniform()).sqrt()
    shares = material(_DRAWN).lerp(material(tuple(Material)), sometimes(0.25) * uniform())
    is_plant = shares[Material.FOLIAGE] + shares[Material.EVERGREEN] + shares[Material.GRASS]
    hue = 1 + constant((0.0, 0.25, -0.45), grey)[:, None, None] * is_plant * uniform()
    hue = hue + constant((-0.3, 0.0, 0.4), grey)[:, None, None] * shares[Material.SKY] * uniform()
    grey = grey.lerp(1 - grey / 2, shares[Material.SKY] * sometimes(0.8))
    told = sometimes(0.15)
    measured = sometimes(0.35) * (1 - told)
    colours = (grey * (hue + 0.3 * (uniform(3) - 0.5))).lerp(
        uniform(3), torch.maximum(told, sometimes(0.2)) * uniform()
    )
    bleached = measured * shares[Material.FOLIAGE] * sometimes(0.4)  # by the sky behind the crown
    sky = (0.55 + 0.45 * uniform()) * (1 - constant((0.35, 0.2, 0.0), grey)[:, None, None] * uniform())
    colours = colours.lerp(sky, bleached)
    timing, shade, patches = uniform(3) * 2 - 1
    exposure = (uniform() * 1.5 - 0.3).clamp(0, 1)
    conditions = Conditions(timing, shade, patches, exposure, sometimes(0.35), sometimes(0.15), measured, told)
    return colours.clamp(0, 1), shares, conditions
