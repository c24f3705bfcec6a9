"""Random edits, applied to an example's input and target alike. They train the brushes and the threshold."""

import math
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy import ndimage
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.cloud.reflectance import NEUTRAL
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.raster.filters import box_blur, pull_push
from scanpaint.raster.hole_filling import FilledRaster

PAINT_BRIGHTNESS = 0.93
_PAINTED_FOLIAGE_GAIN = torch.tensor([0.46, 0.58, 0.5])  # on sRGB: more chlorophyll, so darker leaves
_THRESHOLD_CHANCE = 0.1
_ERASE_CHANCE = 0.12
_LINE_CHANCE = 0.22
_LINE_CHANCE_AFTER_THRESHOLD = 0.5
_FOLIAGE_CHANCE = 0.3
_WIDEST_MARKING = 35  # pixels
_PLANTS = torch.tensor([Material.FOLIAGE, Material.EVERGREEN])
_PAVED = torch.tensor([Material.ROAD, Material.PAVEMENT, Material.MARKING, UNLABELLED])


@dataclass
class EditCanvas:
    """An example being edited in place: (H, W) tensors, and the (3, H, W) photo."""

    offsets: Tensor
    """(3, H, W) metres from the camera."""
    ground: Tensor
    valid: Tensor
    roughness: Tensor
    reflectance: Tensor
    photo: Tensor
    materials: Tensor

    def __post_init__(self) -> None:
        self.markings = self.materials == Material.MARKING
        self.stripes = self.markings.clone()
        """Whatever looks like road paint in the photo, whether or not the reflectance shows it."""
        self.brushed = torch.zeros_like(self.reflectance)
        self.painted = torch.zeros_like(self.ground)
        """A mask of where an edit has set the reflectance."""

    @classmethod
    def of(cls, filled: FilledRaster, reflectance: Tensor, photo: Tensor, materials: Tensor) -> "EditCanvas":
        ground = (filled.height < 0.2) & (filled.valid > 0.8) & (filled.rays[2] < 0)
        offsets = filled.rays * filled.distance
        return cls(offsets, ground, filled.valid, filled.roughness, reflectance, photo, materials)

    def images(self, geometry: Tensor, noise: Tensor) -> list[Tensor]:
        """The image fields of an Example."""
        planes = self.reflectance, self.materials, self.markings.float(), self.brushed
        reflectance, materials, markings, brushed = (plane[None] for plane in planes)
        return [geometry, reflectance, noise, self.photo, materials, markings, brushed]


def paint_roads(canvas: EditCanvas, rng: np.random.Generator) -> None:
    """Now and then, wipes out the markings and paints new ones."""
    is_flat = bool(canvas.reflectance.std() < 1e-3)
    if is_flat or rng.random() < _THRESHOLD_CHANCE:
        _set_reflectance(canvas, torch.ones_like(canvas.ground), NEUTRAL)
        canvas.painted &= not is_flat
        is_flat = True
    elif rng.random() < _ERASE_CHANCE and (offsets := offsets_from_random(canvas, canvas.markings, rng)) is not None:
        patch = canvas.ground & (offsets.square().sum(0) < rng.uniform(1, 8) ** 2)
        _set_reflectance(canvas, patch, float(canvas.reflectance[patch].median().nan_to_num()) * rng.uniform(0.6, 1.1))
    if rng.random() < (_LINE_CHANCE_AFTER_THRESHOLD if is_flat else _LINE_CHANCE):
        for _ in range(rng.integers(1, 3)):
            line = random_strip(canvas, rng.uniform(0.08, rng.choice([0.2, 0.5])), rng)
            canvas.reflectance[line] = rng.choice([1, rng.uniform(0.8, 1)])
            canvas.markings |= line
            canvas.painted |= line
    canvas.photo.lerp_(torch.tensor(PAINT_BRIGHTNESS), canvas.markings * 0.85)
    canvas.materials[canvas.markings] = Material.MARKING


def _without_ridges(image: Tensor) -> Tensor:
    return torch.from_numpy(ndimage.grey_opening(image.numpy(), _WIDEST_MARKING, axes=(-1,)))


def _grown(mask: Tensor, radius: int) -> Tensor:
    return box_blur(mask.float(), radius) > 1e-4


def find_markings(canvas: EditCanvas, filled: FilledRaster) -> None:
    """Marks the ground that is a narrow bright ridge in both photo and reflectance. Sunlight is only the first."""
    grey = canvas.photo.mean(0)
    road = canvas.ground & (filled.height < 0.1) & (filled.horizontality > 0.8) & torch.isin(canvas.materials, _PAVED)
    is_ridge = (grey - _without_ridges(grey) > 0.17) & (canvas.photo[2] > 0.7 * canvas.photo[1]) & road

    def reflectance_of(mask: Tensor, radius: int) -> Tensor:
        weight = mask * (filled.hit + 0.05)
        total, count = box_blur(torch.stack([canvas.reflectance * weight, weight]), radius)
        return total / (count + 1e-6)

    reflects = reflectance_of(is_ridge, 5) > 1.14 * reflectance_of(road & ~is_ridge, 12) + 0.03
    is_mottled = box_blur(((grey - box_blur(grey, 1)).abs() * ~_grown(is_ridge, 1)), 8) > 0.013
    canvas.stripes = is_ridge & ~is_mottled
    canvas.markings = canvas.stripes & reflects
    canvas.materials[canvas.materials == Material.MARKING] = Material.ROAD


def _set_reflectance(canvas: EditCanvas, where: Tensor, value: float) -> None:
    canvas.reflectance[where] = value
    canvas.painted |= where
    erased = _grown(canvas.stripes, 3) & canvas.ground & where
    canvas.photo = pull_push(canvas.photo, 1 - erased.float())
    canvas.materials[canvas.markings & where] = Material.ROAD
    canvas.markings &= ~where


def offsets_from_random(canvas: EditCanvas, among: Tensor, rng: np.random.Generator) -> Tensor | None:
    """Each pixel's (3, H, W) offset from a random pixel of the mask `among`."""
    places = canvas.offsets[:, among]
    return canvas.offsets - places[:, rng.integers(places.shape[1]), None, None] if places.numel() else None


def random_strip(canvas: EditCanvas, width: float, rng: np.random.Generator) -> Tensor:
    """A mask of a straight strip of the ground, `width` metres wide, that mostly leads away from the camera."""
    paved = canvas.ground & torch.isin(canvas.materials, _PAVED)
    if (offsets := offsets_from_random(canvas, paved & (canvas.offsets.square().sum(0) < 30**2), rng)) is None:
        return torch.zeros_like(paved)
    ahead = canvas.offsets[:2].flatten(1).median(1).values
    angle = math.atan2(ahead[1], ahead[0]) + rng.normal(0, rng.choice([0.3, 1.2]))
    across = (offsets[0] * math.sin(angle) - offsets[1] * math.cos(angle)).abs()
    return (across < width / 2) & (offsets[0].hypot(offsets[1]) < rng.uniform(1, 12)) & canvas.ground


def paint_foliage(canvas: EditCanvas, rng: np.random.Generator) -> None:
    """Now and then, paints balls around random plants, and whatever else stands within them."""
    if rng.random() > _FOLIAGE_CHANCE:
        return
    is_plant = torch.isin(canvas.materials, _PLANTS) & (canvas.valid > 0.8)
    _, green, blue = soft = F.avg_pool2d(canvas.photo, 5, 1, 2, count_include_pad=False)
    looks_leafy = (green > 1.15 * blue) & (green > soft[0]) & (canvas.roughness > 0.5)
    is_plant |= looks_leafy & (canvas.materials == UNLABELLED) & ~canvas.ground & (canvas.valid > 0.8)
    softness = rng.choice([0.02, 0.5])
    for _ in range(rng.integers(1, 5)):
        if (offsets := offsets_from_random(canvas, is_plant, rng)) is not None:
            ball = ((1 - offsets.square().sum(0).sqrt() / rng.uniform(0.6, 2.5)) / softness).clamp(0, 1)
            canvas.brushed = canvas.brushed.maximum(ball * ~canvas.ground * (canvas.valid > 0.3))
    canvas.reflectance.lerp_(torch.tensor(rng.choice([1, rng.uniform(0.85, 1)]), dtype=torch.float32), canvas.brushed)
    canvas.brushed *= torch.isin(canvas.materials, _PLANTS) | (canvas.materials == UNLABELLED)
    canvas.photo *= 1 + canvas.brushed * (_PAINTED_FOLIAGE_GAIN[:, None, None] - 1)
