"""Distilling the hand-designed seasonal colours into the season head."""

import torch
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.generator.networks.network import Network
from scanpaint.generator.networks.seasons import Seasons
from scanpaint.generator.networks.unet import UNet
from scanpaint.training.data.examples import Example
from scanpaint.training.data.season_targets import in_season
from scanpaint.training.data.targets import share_of


def season_loss(
    network: UNet, features: list[Tensor], shares: Tensor, against_sky: Tensor, summer_change: float = 1
) -> Tensor:
    """L1 loss, on a third of the batch in random months, to the network's own summer image recoloured by rule.

    Random months keep the network from reading the season off the scan itself, such as from its bare trees.

    Args:
        shares: Each material's share of each pixel.
        against_sky: 1 where a bare crown would show sky.
        summer_change: How much of the recolouring applies from June to September.
    """
    batch_size = len(shares)
    count = min(batch_size, max(2, batch_size // 3))
    chosen = torch.rand(batch_size, device=shares.device).argsort()[:count]
    chosen[:1].fill_(batch_size * 2 // 3)  # a simulated one, for only those scans reach the crowns
    summer, twigs, scene = (feature[chosen] for feature in features)
    summer = summer.detach()
    months = torch.rand(count, device=shares.device) * 12 + 0.5
    target = in_season(summer, shares[chosen], against_sky[chosen], (twigs + 1) / 3, months)
    from_summer = ((months - 7.5).abs() - 1.5).div(1.25).clamp(0, 1)[:, None, None, None]
    target = summer.lerp(target, summer_change + (1 - summer_change) * from_summer)
    error = (network.decode([summer, twigs, scene], months) - target).abs()
    return (error * (1 + 2 * share_of(shares[chosen], Material.FOLIAGE))).mean()


def month_samples(network: Network, batch: Example) -> list[Tensor]:
    """The reflectance, the photo, and the generated image in January, April, July and October."""
    features = network.encode(batch.inputs)
    images = [network.decode(features, torch.full_like(batch.month, month)) for month in (1, 4, 7, 10)]
    return [batch.reflectance.expand(-1, 3, -1, -1), batch.photo, *images]


def seasons_loss(seasons: Seasons, device: torch.device) -> Tensor:
    """L1 loss to the hand-designed colours, on synthetic samples in random months."""
    months = torch.rand(32, device=device) * 12 + 0.5
    colours = torch.rand(32, 3, 1, 256, device=device)
    shares = torch.rand(32, len(Material), 1, 256, device=device).mul(50).softmax(1)
    target = in_season(colours, shares, torch.zeros_like(colours), torch.ones_like(colours), months)
    return (seasons(colours.movedim(1, -1), shares.movedim(1, -1), months) - target.movedim(1, -1)).abs().mean()
