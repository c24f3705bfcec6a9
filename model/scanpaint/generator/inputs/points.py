"""What the point decoder and the season network are told of some samples, be they points or pixels."""

from typing import NamedTuple

import numpy as np
import torch
from PIL import ImageColor

from scanpaint.cloud.materials import Material
from scanpaint.cloud.measured import OWN, colour_around
from scanpaint.cloud.objects import SECTION
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.edits.effect import Channels
from scanpaint.generator.descriptors import LEVELS
from scanpaint.generator.inputs.noise import point_noise
from scanpaint.generator.inputs.wheel_tracks import snow_on_road
from scanpaint.generator.networks.points import PointInputs
from scanpaint.generator.networks.seasons import Conditions, leaf_cover

_PALETTES = {
    Material.WALL: "#d8d2c4 #d8d2c4 #cfcdc8 #cfcdc8 #c9b99c #d2bf94 #b5aa98 #a5a39f #8e8c8a #c4a48c #a06a52 #8c5646",
    Material.ROOF: "#9a5c48 #9a5c48 #84503f #a86e52 #6a554b #5a5b60 #5a5b60 #47484d #47484d #77777a #77777a #929190",
    Material.VEHICLE: "#d9dadc #d9dadc #a8abb0 #a8abb0 #75787d #54575c #26272b #26272b #26272b #2c3a58 #48628c #8a2a28",
}
"""The colours that objects draw from. A commoner one is listed more often. None is green, which would read as moss."""
_PALETTE_SIZE = 12
_SEEDED = 0.6
"""The strength of an object's drawn colour. The rest is the network's own guess."""
_PAINT = 0.88
"""The grey level of a marking that is told without a colour."""
_LUSHEST = 0.5
"""The rise in reflectance that makes foliage as lush as it gets."""
_DRIFTS = 0.2
"""The frequency of patches of snow and autumn colour, relative to that of `point_noise`."""
_LEAF_EDGE = 0.25
"""The range of leaf cover over which one leaf fades, so that the year has no steps."""
_TIMING, _SHADE, _COLOUR = range(3)  # what an object draws a random number for


def material_mask(*materials: Material) -> np.ndarray:
    """A lookup table by material code, which is true for these."""
    return np.isin(np.arange(256), materials)


IS_CROWN = material_mask(Material.FOLIAGE, Material.EVERGREEN)
_IS_SOFT_GROUND = material_mask(Material.GRASS, Material.SOIL)
_IS_ROAD = material_mask(Material.ROAD, Material.MARKING)
_HAS_PALETTE = material_mask(*_PALETTES)
_COLOURS = np.zeros((len(Material), _PALETTE_SIZE, 3), np.float32)
_COLOURS[list(_PALETTES)] = [[ImageColor.getrgb(name) for name in names.split()] for names in _PALETTES.values()]
_COLOURS = np.ascontiguousarray(_COLOURS.reshape(-1, 3).T / 255)


class Style(NamedTuple):
    """A project's choices of how a model's colours look."""

    seed: int = 0
    snow: bool = True


class Surfaces:
    """Some samples of a labelled scene, with their edits. Every value depends on its own sample alone."""

    def __init__(self, samples: Samples, channels: Channels, chosen: np.ndarray, style: Style) -> None:
        self.scene: Scene = samples.scene
        self.style = style
        self._samples = samples
        self._chosen = chosen
        self.points = _indices(samples, chosen)
        self.position = samples.position.take(chosen, axis=1)
        self.channels = Channels(*(channel[chosen] for channel in channels))
        self._horizontality = samples.horizontality[chosen]
        self._unedited = samples.reflectance[chosen]
        found = self._of_points(self.scene.material)
        self.material = self.channels.material_over(found)
        self._is_retold = self.material != found
        # In a crown, reflectance stands for the amount of leaves, and not for paint.
        self.painted = self.channels.painted * ~IS_CROWN.take(self.material)
        measured = self.scene.measured
        self.measured = np.zeros((len(self.points), 4), np.uint8) if measured is None else self._of_points(measured)
        replaced = self.channels._replace(painted=self.painted).weight_over(found)
        self.kept = (self.measured[:, 3] == OWN) * (1 - replaced)
        """From 0 to 1: how far the sample has its own measured colour, as it is."""

    def decoder_inputs(self, device: torch.device) -> PointInputs:
        scanned = self._of_points(self.scene.reflectance)
        # A pixel's reflectance is interpolated, but the decoder is trained on that of points.
        edited = self.channels.reflectance + (scanned - self._unedited) * (1 - self.painted)
        reflectance = np.where(self.painted > 0, edited, scanned)
        hint, hinted = self._hint(reflectance)
        arrays = (
            self._of_points(self.scene.descriptors).T.copy(),
            self.material,
            reflectance,
            self.painted,
            hint,
            hinted,
        )
        descriptors, material, *rest = (torch.from_numpy(array).to(device) for array in arrays)
        return PointInputs((descriptors / LEVELS).T, material, *rest)._replace(hint=rest[2].T)

    def _hint(self, reflectance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(3, N) colours and their strength: edits over measured colour, and that over the object's drawn colour."""
        drawn = (self._drawn(_COLOUR) * _PALETTE_SIZE).astype(np.intp) + _PALETTE_SIZE * self.material.astype(np.intp)
        objects = self._of_points(self.scene.objects)
        is_wide_roof = (self.material == Material.ROOF) & (objects >= SECTION)  # it would be a patchwork
        has_palette = _HAS_PALETTE.take(self.material) & (objects > 0) & ~is_wide_roof
        hint = _COLOURS.take(drawn, axis=1) * (0.75 + 0.5 * np.minimum(reflectance, 0.7))
        hinted = np.float32(_SEEDED) * has_palette * (1 - self.painted)
        if self.scene.measured is not None:
            measured = self.measured.copy()
            edited = np.flatnonzero((self.painted > 0) | self._is_retold)
            around = self._samples, self._chosen[edited], self.material[edited], self.channels.reflectance[edited]
            measured[edited] = colour_around(*around)
            red_green_blue, trust = np.split(measured.T / np.float32(OWN), [3])
            hint, hinted = _over(red_green_blue, np.sqrt(trust[0]), hint, hinted)
        told = self.channels
        if told.material.any():
            hint, hinted = _over(_PAINT, (told.material == Material.MARKING).astype(np.float32), hint, hinted)
        if told.hinted.any():
            hint, hinted = _over(np.stack([told.red, told.green, told.blue]), told.hinted, hint, hinted)
        return hint, hinted

    def conditions(self, device: torch.device, may_snow: bool) -> Conditions:
        """Their conditions but for `fallen`, which depends on the month. Exposure to snow is costly, and optional."""
        is_crown = IS_CROWN.take(self.material)
        fine, coarse = world_noise(self.scene, self.position, _DRIFTS)
        grain = self._of_points(self.scene.descriptors)[:, -2] / np.float32(LEVELS)
        arrays = {
            "timing": self.timing,
            "shade": (2 * self._drawn(_SHADE) - 1) * is_crown,
            "patches": (0.8 * fine + 0.9 * coarse + 0.5 * grain).clip(-1, 1),
            "exposure": self._exposure() if may_snow and self.style.snow else np.zeros_like(grain),
            "lushness": lushness(self.material, self.channels.reflectance, self._unedited),
            "measured": (self.measured[:, 3] > 0) * ~self._is_retold * (1 - self.channels.hinted) * (1 - self.painted),
            "told": self.channels.hinted,
        }
        return Conditions(**{name: torch.from_numpy(values).to(device) for name, values in arrays.items()})

    @property
    def timing(self) -> np.ndarray:
        return (2 * self._drawn(_TIMING) - 1) * (self.material == Material.FOLIAGE)

    def crowns(self, device: torch.device) -> "Crowns":
        arrays = self.timing, self.material != Material.EVERGREEN, 1 - self.channels.thinning * IS_CROWN[self.material]
        return Crowns(*(torch.from_numpy(array).to(device) for array in arrays))

    def _exposure(self) -> np.ndarray:
        level = ((self._horizontality - 0.35) / 0.35).clip(0, 1)
        exposure = np.maximum(level, _IS_SOFT_GROUND.take(self.material)) * (1 - self.painted)
        road = np.flatnonzero(_IS_ROAD.take(self.material))
        exposure[road] *= snow_on_road(self.scene.whole, self.position[:2, road])
        return exposure

    def _drawn(self, purpose: int) -> np.ndarray:
        """A random number from 0 to 1 for each sample's object, by MurmurHash3's finalizer."""
        mixed = self._of_points(self.scene.objects) ^ np.uint32((3 * self.style.seed + purpose) * 0x9E3779B1 % 2**32)
        for factor in (0x85EBCA6B, 0xC2B2AE35):
            mixed = (mixed ^ mixed >> 15) * np.uint32(factor)
        return (mixed >> 8).astype(np.float32) / 2**24

    def _of_points(self, values: np.ndarray | None) -> np.ndarray:
        assert values is not None, "the scene is not prepared for this model"
        return values.take(self.points, axis=0)


class Crowns(NamedTuple):
    """What decides how many leaves there are at each sample."""

    timing: torch.Tensor
    is_broadleaf: torch.Tensor
    unthinned: torch.Tensor

    def cover(self, month: float | None) -> torch.Tensor:
        """The share of leaves that the month and the edits leave. As scanned, the month leaves all."""
        if month is None:
            return self.unthinned
        return self.unthinned * leaf_cover(self.timing.new_full((), month), self.timing).where(self.is_broadleaf, 1)


def lushness(material: np.ndarray, edited: np.ndarray, unedited: np.ndarray) -> np.ndarray:
    """From 0 to 1: how far edits have raised the reflectance of crowns."""
    return ((edited - unedited) / _LUSHEST).clip(0, 1) * IS_CROWN.take(material)


def leaf_order(scene: Scene, position: np.ndarray) -> np.ndarray:
    """For (3, N) places, the leaf cover at which a leaf appears there: noise that is about uniform from 0 to 1."""
    fine, coarse = world_noise(scene, position)
    spread = 1.6 * fine + 1.9 * coarse
    return (0.5 + 0.68 * spread / np.sqrt(1 + spread * spread)).clip(0, 1)


def has_leaf(cover: torch.Tensor, order: torch.Tensor) -> torch.Tensor:
    """From 0 to 1: whether there is a leaf at each place."""
    return (cover * (1 + _LEAF_EDGE)).sub_(order).div_(_LEAF_EDGE).clamp_(0, 1)


def world_noise(scene: Scene, position: np.ndarray, frequency: float = 1) -> np.ndarray:
    origin = scene.frame.anchor_metres
    return point_noise(position * np.float32(frequency), origin * frequency)


def _indices(samples: Samples, chosen: np.ndarray) -> np.ndarray:
    """The chosen samples' points in the scene."""
    if not isinstance(samples.points, slice):
        return samples.points[chosen]
    points = range(len(samples.scene))[samples.points]
    return points.start + points.step * chosen


def _over(
    colour: np.ndarray | float, alpha: np.ndarray, under: np.ndarray, under_alpha: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Porter and Duff's "over". Where alpha is 0 it changes nothing, to the last bit."""
    total = under_alpha + alpha * (1 - under_alpha)
    return under + (colour - under) * (alpha / np.maximum(total, 1e-6)), total
