"""Random colour hints and told materials, applied to an example's input and target alike."""

import colorsys
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.raster.filters import box_blur
from scanpaint.training.data.random_edits import EditCanvas, offsets_from_random, random_strip

TYPICAL = {
    Material.ROAD: ((0.46, 0.455, 0.455), 0.03),
    Material.PAVEMENT: ((0.58, 0.56, 0.53), 0.04),
    Material.GRASS: ((0.36, 0.46, 0.22), 0.25),
    Material.SOIL: ((0.45, 0.37, 0.28), 0.15),
    Material.WATER: ((0.27, 0.36, 0.41), 0.06),
    Material.WALL: ((0.64, 0.6, 0.54), 0.04),
    Material.FOLIAGE: ((0.29, 0.38, 0.19), 0.5),
    Material.EVERGREEN: ((0.21, 0.31, 0.2), 0.45),
    Material.WOOD: ((0.33, 0.28, 0.23), 0.2),
    Material.ROOF: ((0.45, 0.33, 0.29), 0.1),
    Material.GLASS: ((0.17, 0.2, 0.24), 0.02),
    Material.VEHICLE: ((0.42, 0.44, 0.47), 0.02),
    Material.FURNITURE: ((0.45, 0.46, 0.47), 0.04),
    Material.TYRE: ((0.13, 0.13, 0.14), 0.02),
    Material.SIGN: ((0.8, 0.8, 0.8), 0.02),
    Material.PERSON: ((0.3, 0.28, 0.31), 0.1),
}
"""For each material, a hand-picked sRGB colour in even daylight, and the gain of the noise on it."""
_GROUND = list(TYPICAL)[:5]
_STANDING = [*list(TYPICAL)[5:], *[Material.WALL, Material.FOLIAGE, Material.EVERGREEN] * 2]
_GRAIN = 0.1  # the gain of the noise on a painted colour
_MEASURED_CHANCE = 0.12
_MEAN_REGIONS = 1.3
_MATERIAL_CHANCE, _OWN_COLOUR_CHANCE = 0.27, 0.3  # for a region; the others get a random colour
_LANE_CHANCE = 0.5  # that a region on the road is a strip
_COLOURED_LINE_CHANCE = 0.4
_RELIEF = 0.75  # the exponent on a surface's light and shade under a new colour
_HINT_RADIUS = 24  # pixels that measured colour is averaged over, to make hints


@dataclass
class Hints:
    """What a generator is told of each pixel's nearest point: (H, W) tensors, and colours with three such planes."""

    material: Tensor
    noise: Tensor
    """The point's own, which the targets get as their grain."""

    def __post_init__(self) -> None:
        self.colour = torch.zeros(3, *self.material.shape)
        self.strength = torch.zeros(self.material.shape)
        self.measured = torch.zeros(4, *self.material.shape)


def hint_at_random(canvas: EditCanvas, hints: Hints, nearest: Tensor, rng: np.random.Generator) -> None:
    """`nearest` is, for each pixel, the flat index of the pixel that its nearest point falls on."""
    shown = canvas.materials.where(canvas.materials != UNLABELLED, hints.material)
    if rng.random() < _MEASURED_CHANCE:
        _measure_colour(canvas, hints, shown, nearest, rng)
    for _ in range(rng.poisson(_MEAN_REGIONS)):
        _steer_region(canvas, hints, shown, rng)
    if (line := canvas.painted & canvas.markings).any() and rng.random() < _COLOURED_LINE_CHANCE:
        _give_colour(canvas, hints, line, line, random_colour(rng), 1.0)
    hints.measured[3] *= ~canvas.painted & (canvas.brushed == 0)


def random_colour(rng: np.random.Generator) -> Tensor:
    hue = rng.choice([rng.random(), rng.uniform(0, 0.15)])  # bricks, tiles, lanes and lines are mostly warm
    return torch.tensor(
        colorsys.hsv_to_rgb(hue, rng.choice([0.25, 0.9]) * rng.random(), rng.uniform(0.12, 0.95))
    ).float()


def random_material(found: int, rng: np.random.Generator) -> Material:
    """One that an edit might tell in its place."""
    return Material(rng.choice(_GROUND if found in (*_GROUND, Material.MARKING) else _STANDING))


def _steer_region(canvas: EditCanvas, hints: Hints, shown: Tensor, rng: np.random.Generator) -> None:
    """Gives a part of one material its own broad colour as a hint, another colour, or another material."""
    is_free = (canvas.valid > 0.5) & (shown == hints.material) & (hints.strength == 0) & (canvas.brushed == 0)
    counts = torch.bincount(hints.material[is_free]).double().sqrt().numpy()
    if not counts.any():
        return
    material = int(rng.choice(len(counts), p=counts / counts.sum()))
    members = (Material.ROAD, Material.MARKING) if material in (Material.ROAD, Material.MARKING) else (material,) * 2
    if material == Material.ROAD and rng.random() < _LANE_CHANCE:
        region = random_strip(canvas, rng.uniform(0.8, 3), rng)
    else:
        offsets = offsets_from_random(canvas, is_free & (hints.material == material), rng)
        assert offsets is not None
        region = offsets.square().sum(0) < rng.uniform(1.5, 12) ** 2
    region &= (canvas.valid > 0.3) & (hints.strength == 0) & (canvas.brushed == 0)
    in_photo, told = (region & ((one == members[0]) | (one == members[1])) for one in (shown, hints.material))
    if not in_photo.any():
        return

    choice = rng.random()
    strength = rng.choice([1, 1, rng.uniform(0.3, 1)])
    if choice < _MATERIAL_CHANCE:
        other = random_material(members[0], rng)
        in_photo, told = in_photo & ~canvas.painted, told & ~canvas.painted
        colour, grain = TYPICAL[other]
        _recolour(canvas, in_photo, torch.tensor(colour), 1 + grain * hints.noise, 1.0)
        hints.material[told] = other
        canvas.materials[in_photo & (canvas.materials != UNLABELLED)] = other
    elif choice < _MATERIAL_CHANCE + _OWN_COLOUR_CHANCE:
        hints.colour[:, told] = canvas.photo[:, in_photo].mean(1, keepdim=True)
        hints.strength[told] = strength
    else:
        _give_colour(canvas, hints, in_photo, told, random_colour(rng), strength)


def _give_colour(
    canvas: EditCanvas, hints: Hints, in_photo: Tensor, told: Tensor, colour: Tensor, strength: float
) -> None:
    _recolour(canvas, in_photo, colour, 1 + _GRAIN * hints.noise, strength)
    hints.colour[:, told] = colour[:, None]
    hints.strength[told] = strength


def _recolour(canvas: EditCanvas, where: Tensor, colour: Tensor, grain: Tensor, strength: float) -> None:
    """Moves the photo towards a colour, and keeps most of its light and shade."""
    before = canvas.photo[:, where]
    grey = before.mean(0).clamp(min=0) + 0.03
    light = ((grey / grey.median()) ** _RELIEF).clamp(max=1.5) * grain[where]
    canvas.photo[:, where] = before.lerp((colour[:, None] * light).clamp(0, 1), strength)
    canvas.brushed[where] = strength


def _measure_colour(canvas: EditCanvas, hints: Hints, shown: Tensor, nearest: Tensor, rng: np.random.Generator) -> None:
    """Treats the photo as the scan's own colour: sampled at the points, misregistered, noisy, and missing in places."""
    for material in hints.material.unique():
        mask = (shown == material).float()
        sums = box_blur(torch.cat([canvas.photo * mask, mask[None]]), _HINT_RADIUS)
        told = (hints.material == material) & (sums[3] > 0.02) & ~canvas.painted
        hints.colour[:, told] = sums[:3, told] / sums[3, told]
        hints.strength[told] = 1
    misregistered = canvas.photo.roll(rng.normal(0, 0.7, 2).round().astype(int).tolist(), (1, 2))
    noise = torch.from_numpy(rng.standard_normal(canvas.photo.shape, np.float32)) * rng.uniform(0, 0.02)
    hints.measured[:3] = (misregistered + noise).flatten(1)[:, nearest]
    gap = offsets_from_random(canvas, canvas.valid > 0.5, rng)
    hints.measured[3] = 1 if gap is None else gap.square().sum(0) > rng.uniform(0, 3) ** 2
