"""The colours of points: the point decoder gives late summer's, and the season network the month's."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.cloud.samples import Samples
from scanpaint.edits.effect import Channels
from scanpaint.generator.inputs.points import IS_CROWN, Style, Surfaces, has_leaf, leaf_order, material_mask
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.seasons import SEASONAL, Conditions, may_snow, recoloured
from scanpaint.months import DEFAULT

_BATCH = {"cpu": 1 << 14}
"""Samples at once, by type of device: on a CPU, as many as keep their features in its cache."""
_LARGE_BATCH = 1 << 18
_ROWS = 256
"""Batches are padded to a multiple of this. A matrix product rounds a short or ragged batch differently."""
_IS_PLANT = material_mask(Material.FOLIAGE, Material.EVERGREEN, Material.GRASS)
_IS_SEASONAL = material_mask(*set(SEASONAL) - {Material.SKY})


@dataclass(frozen=True)
class PointColours:
    """The networks that colour each sample by itself. Months are northern, and None is "as scanned"."""

    network: NeuralPoints
    device: torch.device
    style: Style

    def in_summer(self, samples: Samples, channels: Channels, chosen: np.ndarray | None = None) -> np.ndarray:
        """(N, 3) uint8 late-summer or measured colours of all the samples, or of the chosen ones."""
        chosen = np.arange(len(samples.reflectance)) if chosen is None else chosen
        return self._in_batches(lambda batch: self._decoded(Surfaces(samples, channels, batch, self.style)), chosen)

    def in_month(self, samples: Samples, channels: Channels, summer: np.ndarray, month: float | None) -> np.ndarray:
        """The samples' colours in a month, from those that `in_summer` gave."""
        material = channels.material_over(samples.material)
        if month is None:
            is_changed = IS_CROWN.take(material) & (channels.painted > 0)
        else:
            is_changed = (_IS_SEASONAL if may_snow(month) and self.style.snow else _IS_PLANT).take(material)
        chosen = np.flatnonzero(is_changed)
        colours = summer.copy()
        colours[chosen] = self._in_batches(
            lambda batch: self._seasoned(Surfaces(samples, channels, batch, self.style), summer.take(batch, 0), month),
            chosen,
        )
        return colours

    def change(self, colours: Tensor, shares: Tensor, month: float | None, conditions: Conditions) -> Tensor:
        """`Seasons.change`. As scanned, nothing changes but the leaves that edits have thinned or raised."""
        if month is not None:
            return self.network.seasons.change(colours, shares, month, conditions)
        edited = torch.as_tensor(conditions.fallen).maximum(torch.as_tensor(conditions.lushness))
        return self.network.seasons.change(colours, shares, DEFAULT, conditions) * edited

    def change_of(self, material: Material, grey: float, month: float | None, fallen: float = 0) -> Tensor:
        """The (7, 1, 1) change of one plain sample."""
        colour = torch.full((3, 1, 1), grey, device=self.device)
        shares = (torch.arange(len(Material), device=self.device) == material)[:, None, None]
        return self.change(colour, shares, month, Conditions(fallen=fallen))

    @torch.inference_mode()
    def _in_batches(self, colours_of: Callable[[np.ndarray], Tensor], chosen: np.ndarray) -> np.ndarray:
        colours = np.empty((len(chosen), 3), np.uint8)
        size = _BATCH.get(self.device.type, _LARGE_BATCH)
        for start in range(0, len(chosen), size):
            batch = chosen[start : start + size]
            made = colours_of(np.pad(batch, (0, -len(batch) % _ROWS), "edge"))
            colours[start : start + size] = as_bytes(made)[: len(batch)].cpu().numpy()
        return colours

    def _decoded(self, surfaces: Surfaces) -> Tensor:
        if surfaces.scene.measured is None:
            return self.network.decoder(surfaces.decoder_inputs(self.device))
        measured = torch.from_numpy(surfaces.measured).to(self.device)[:, :3] / 255
        if surfaces.kept.min() == 1:
            return measured
        kept = torch.from_numpy(surfaces.kept).to(self.device)
        return self.network.decoder(surfaces.decoder_inputs(self.device)).lerp(measured, kept[:, None])

    def _seasoned(self, surfaces: Surfaces, summer: np.ndarray, month: float | None) -> Tensor:
        colours = torch.from_numpy(np.ascontiguousarray(summer.T)).to(self.device) / 255
        material = torch.from_numpy(surfaces.material).to(self.device)
        shares = material == torch.arange(len(Material), dtype=torch.uint8, device=self.device)[:, None]
        cover = surfaces.crowns(self.device).cover(month)
        if cover.frac().any():
            cover = has_leaf(cover, torch.from_numpy(leaf_order(surfaces.scene, surfaces.position)).to(self.device))
        conditions = surfaces.conditions(self.device, may_snow(month))._replace(fallen=1 - cover)
        return recoloured(colours, self.change(colours, shares, month, conditions)).T


def as_bytes(colours: Tensor) -> Tensor:
    """Colours from 0 to 1 as uint8. It overwrites them."""
    return colours.mul_(255).add_(0.5).clamp_(0, 255).byte()
