"""The training example, and how one is cut from a street view by random cropping and augmentation."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from scanpaint.camera import Lens
from scanpaint.cloud.materials import Material
from scanpaint.datasets.images import to_tensor
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.generator.inputs.channels import network_input, noise_from
from scanpaint.generator.inputs.perspective import PerspectiveInput, geometry_channels
from scanpaint.generator.resolution import TRAINING_FOCAL
from scanpaint.raster import Raster, rasterize
from scanpaint.raster.filters import pull_push
from scanpaint.raster.hole_filling import FilledRaster
from scanpaint.raster.zbuffer.cpu import EMPTY
from scanpaint.training.data.random_edits import EditCanvas, edit_at_random, find_markings
from scanpaint.training.data.views import TrainingView, ViewKind

CropBox = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the image."""
_NOISE_GAINS = {
    Material.SKY: 0,
    Material.FOLIAGE: 0.15,
    Material.EVERGREEN: 0.13,
    Material.GRASS: 0.06,
    Material.WOOD: 0.06,
}
"""How strongly the leaf noise is multiplied into a simulated photo, whose surfaces are too smooth."""
_NOISE_GAIN = torch.tensor([_NOISE_GAINS.get(code, 0.012) for code in range(256)])  # type: ignore[call-overload]


class Example(NamedTuple):
    """Inputs and targets, as (C, H, W) images and two scalars. A batch is the same with one more axis."""

    geometry: Tensor
    reflectance: Tensor
    noise: Tensor
    photo: Tensor
    materials: Tensor
    markings: Tensor
    """A mask of the road paint that the reflectance shows."""
    brushed: Tensor
    """A mask of the foliage that was painted."""
    month: Tensor
    kind: Tensor

    @property
    def inputs(self) -> Tensor:
        return network_input(self.geometry, self.reflectance, self.noise).contiguous(memory_format=torch.channels_last)

    def is_kind(self, kind: ViewKind) -> Tensor:
        """A batch's (N, 1, 1, 1) mask of the examples of one kind."""
        return (self.kind == kind).float()[:, None, None, None]

    def mirrored(self) -> "Example":
        return Example(*(field.flip(-1) if field.ndim > 2 else field for field in self))


def street_example(view: TrainingView, size: tuple[int, int], rng: np.random.Generator) -> Example:
    """A random crop of `size`, height and width. The cloud is rasterized for each, so no two inputs are the same."""
    box, raster = _random_crop(view, size, rng)
    filled = _thinned(raster, rng).filled
    noise = random_noise(size, rng)
    materials = _materials(view, filled, box)
    photo = _colours(filled) if view.photo is None else _cropped(view.photo, box, size, Image.Resampling.BICUBIC) / 255
    if view.kind == ViewKind.SIMULATED:
        near = (12 / filled.distance).clamp(max=1)
        photo *= 1 + _NOISE_GAIN[materials] * (noise[0] * (1.1 - 0.4 * near) + noise[1] * near)
    canvas = EditCanvas.of(filled, jitter_reflectance(filled.reflectance, rng), photo, materials)
    if view.kind != ViewKind.SIMULATED:
        find_markings(canvas, filled)
    edit_at_random(canvas, rng)
    geometry = geometry_channels(filled)
    PerspectiveInput.channel(geometry, "distance").add_(
        filled.valid, alpha=rng.normal(0, 0.1)
    )  # against overfitting to distances
    return Example._make([*canvas.images(geometry, noise), *map(torch.tensor, (view.month, view.kind))])


def random_noise(size: tuple[int, int], rng: np.random.Generator) -> Tensor:
    row, column = rng.integers(1024, size=2).tolist()
    return noise_from(row, column, *size)


def _random_crop(view: TrainingView, size: tuple[int, int], rng: np.random.Generator) -> tuple[CropBox, Raster]:
    assert view.camera
    height, width = size
    lens = view.camera.lens
    zoom = 1.0 if view.kind == ViewKind.SIMULATED else TRAINING_FOCAL / lens.fx * math.exp(rng.uniform(-0.35, 0.3))
    zoom_x = max(zoom * (1 if view.kind == ViewKind.SIMULATED else rng.uniform(0.85, 1.18)), width / lens.width)
    zoom_y = max(zoom, height / lens.height)
    across, down = width / zoom_x / lens.width, height / zoom_y / lens.height
    for _ in range(4):
        # Clipping gives the picture's edges their share of crops.
        left, top = (np.clip(rng.uniform(-0.1, 1.2), 0, 1) * max(1 - part, 0) for part in (across, down))
        centre = (lens.cx - left * lens.width) * zoom_x, (lens.cy - top * lens.height) * zoom_y
        crop = Lens(width, height, lens.fx * zoom_x, lens.fy * zoom_y, *centre, lens.distortion, lens.panoramic)
        raster = rasterize(view.scene, replace(view.camera, lens=crop), "cpu")
        if _covered_rows(raster) > rng.uniform(0.5, 0.95):  # most rows should have points
            break
    return (left, top, min(left + across, 1), min(top + down, 1)), raster


def _covered_rows(raster: Raster) -> float:
    rows = np.flatnonzero(raster.distance.any(1))
    return (rows[-1] - rows[0]) / len(raster.distance) if len(rows) else 0


def _thinned(raster: Raster, rng: np.random.Generator) -> Raster:
    """The raster with points dropped, as from a sparser scanner, and now and then cut off, as at a scan's edge."""
    density = np.count_nonzero(raster.distance) / raster.distance.size
    share = rng.choice([1, rng.uniform(0.2 if density > 0.15 else 0.65, 1)])
    kept = rng.random(raster.distance.shape, np.float32) < share
    if rng.random() < 0.08:
        kept[:, : rng.integers(kept.shape[1] // 2)] = False
    return replace(raster, zbuffer=raster.zbuffer.masked_fill(torch.from_numpy(~kept), EMPTY))


def jitter_reflectance(reflectance: Tensor, rng: np.random.Generator, spread: float = 1) -> Tensor:
    gamma = rng.uniform(0.85, 1.2) ** spread
    gain = math.exp(rng.normal(0, 0.12 * math.sqrt(spread)))
    return (reflectance.clamp(min=0) ** gamma * gain).clamp(max=1)


def _cropped(image: Image.Image, box: CropBox, size: tuple[int, int], resampling: Image.Resampling) -> Tensor:
    left, top, right, bottom = np.multiply(box, image.size * 2).tolist()
    pixels = np.atleast_3d(np.array(image.resize(size[::-1], resampling, (left, top, right, bottom))))
    return torch.from_numpy(pixels).permute(2, 0, 1).contiguous()


def _colours(filled: FilledRaster) -> Tensor:
    assert filled.scene.rgb is not None
    return pull_push(to_tensor(filled.scene.rgb[filled.index]), filled.hit)


def _materials(view: TrainingView, filled: FilledRaster, box: CropBox) -> Tensor:
    if view.pixel_materials:
        return _cropped(view.pixel_materials, box, filled.index.shape, Image.Resampling.NEAREST)[0].long()
    assert view.point_materials is not None
    return torch.from_numpy(np.where(filled.index >= 0, view.point_materials[filled.index], UNLABELLED)).long()
