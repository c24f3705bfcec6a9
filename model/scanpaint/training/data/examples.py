"""The training example, and how one is cut from a street view by random cropping and augmentation."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from scanpaint.camera import Lens
from scanpaint.cloud.materials import Material
from scanpaint.cloud.reflectance import NEUTRAL
from scanpaint.datasets.images import to_tensor
from scanpaint.datasets.labels import UNLABELLED
from scanpaint.generator.inputs.channels import network_input, noise_from
from scanpaint.generator.inputs.noise import view_noise
from scanpaint.generator.inputs.perspective import PerspectiveInput, geometry_channels
from scanpaint.generator.resolution import TRAINING_FOCAL
from scanpaint.raster import Raster, rasterize
from scanpaint.raster.filters import pull_push
from scanpaint.raster.hole_filling import FilledRaster
from scanpaint.raster.zbuffer.cpu import EMPTY
from scanpaint.training.data.random_edits import EditCanvas, find_markings, paint_foliage, paint_roads
from scanpaint.training.data.views import TrainingView, ViewKind

CropBox = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the image."""
Response = Callable[[Tensor], Tensor]
"""Turns reflectance into what another scanner would have given."""
_NO_INTENSITY_CHANCE = 0.06
_MAX_ENLARGEMENT = 1.15  # of a photo; more would teach blur
_NOISE_GAINS = {
    Material.SKY: 0,
    Material.FOLIAGE: 0.15,
    Material.EVERGREEN: 0.13,
    Material.GRASS: 0.06,
    Material.SOIL: 0.04,
    Material.WOOD: 0.06,
}
"""How strongly the leaf noise is multiplied into a simulated photo, whose surfaces are too smooth."""
_NOISE_GAIN = torch.tensor([_NOISE_GAINS.get(code, 0.012) for code in range(256)])  # type: ignore[call-overload]


_NOTHING = torch.empty(0)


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
    """A mask of what a brush has given another colour."""
    month: Tensor
    kind: Tensor
    # The rest is only for a generator of points' colours. Each pixel has the values of its nearest point.
    points: Tensor = _NOTHING
    """The descriptor's fixed channels, reflectance, `painted`, the hint and `hinted`."""
    told: Tensor = _NOTHING
    """The material that the networks are given."""
    measured: Tensor = _NOTHING
    """A colour that the renderer is shown in place of the decoder's, and a mask of where."""
    corners: Tensor = _NOTHING
    corner_weights: Tensor = _NOTHING
    voxel_features: Tensor = _NOTHING
    voxel_links: Tensor = _NOTHING
    """Each voxel's neighbours, parent and material. Like the features, they are padded to a fixed size and flat."""

    @property
    def inputs(self) -> Tensor:
        return network_input(self.geometry, self.reflectance, self.noise).contiguous(memory_format=torch.channels_last)

    def is_kind(self, kind: ViewKind) -> Tensor:
        """A batch's (N, 1, 1, 1) mask of the examples of one kind."""
        return (self.kind == kind).float()[:, None, None, None]

    def mirrored(self) -> "Example":
        return Example(*(field.flip(-1) if field.ndim > 2 else field for field in self))


class StreetCrop(NamedTuple):
    """A random crop of a street view, ready to be edited."""

    view: TrainingView
    filled: FilledRaster
    canvas: EditCanvas
    noise: Tensor
    density: float
    """The share of the scan's points that it keeps."""
    response: Response

    @classmethod
    def of(
        cls, view: TrainingView, size: tuple[int, int], rng: np.random.Generator, moving_noise: bool
    ) -> "StreetCrop":
        """`size` is height and width. The cloud is rasterized for each crop, so no two inputs are the same."""
        box, raster = _random_crop(view, size, rng)
        is_dense = np.count_nonzero(raster.distance) > 0.15 * raster.distance.size
        density = rng.choice([1, rng.uniform(0.2 if is_dense else 0.65, 1)])
        filled = _thinned(raster, density, rng).filled
        noise = view_noise(filled) if moving_noise else random_noise(size, rng)
        materials = _materials(view, filled, box)
        photo = _cropped(view.photo, box, size, Image.Resampling.BICUBIC) / 255 if view.photo else _colours(filled)
        if view.kind == ViewKind.SIMULATED:
            near = (12 / filled.distance).clamp(max=1)
            photo *= 1 + _NOISE_GAIN[materials] * (noise[0] * (1.1 - 0.4 * near) + noise[1] * near)
        response = without_intensity if rng.random() < _NO_INTENSITY_CHANCE else random_response(rng)
        canvas = EditCanvas.of(filled, response(filled.reflectance), photo, materials)
        if view.kind != ViewKind.SIMULATED:
            find_markings(canvas, filled)
        return cls(view, filled, canvas, noise, density, response)

    def example(self, rng: np.random.Generator) -> Example:
        geometry = geometry_channels(self.filled)
        # Against overfitting to distances.
        PerspectiveInput.channel(geometry, "distance").add_(self.filled.valid, alpha=rng.normal(0, 0.1))
        return Example(*self.canvas.images(geometry, self.noise), *map(torch.tensor, (self.view.month, self.view.kind)))


def street_example(view: TrainingView, size: tuple[int, int], rng: np.random.Generator) -> Example:
    """An example for a generator of images alone."""
    crop = StreetCrop.of(view, size, rng, moving_noise=False)
    paint_roads(crop.canvas, rng)
    paint_foliage(crop.canvas, rng)
    return crop.example(rng)


def random_noise(size: tuple[int, int], rng: np.random.Generator) -> Tensor:
    row, column = rng.integers(1024, size=2).tolist()
    return noise_from(row, column, *size)


def _random_crop(view: TrainingView, size: tuple[int, int], rng: np.random.Generator) -> tuple[CropBox, Raster]:
    assert view.camera
    height, width = size
    lens = view.camera.lens
    usual = min(TRAINING_FOCAL / lens.fx, _MAX_ENLARGEMENT)
    zoom = 1.0 if view.kind == ViewKind.SIMULATED else usual * math.exp(rng.uniform(-0.35, 0.3))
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


def _thinned(raster: Raster, share: float, rng: np.random.Generator) -> Raster:
    """The raster with points dropped, as from a sparser scanner, and now and then cut off, as at a scan's edge."""
    kept = rng.random(raster.distance.shape, np.float32) < share
    if rng.random() < 0.08:
        kept[:, : rng.integers(kept.shape[1] // 2)] = False
    return replace(raster, zbuffer=raster.zbuffer.masked_fill(torch.from_numpy(~kept), EMPTY))


def random_response(rng: np.random.Generator, spread: float = 1) -> Response:
    gamma = rng.uniform(0.85, 1.2) ** spread
    gain = math.exp(rng.normal(0, 0.12 * math.sqrt(spread)))
    return lambda reflectance: (reflectance.clamp(min=0) ** gamma * gain).clamp(max=1)


def without_intensity(reflectance: Tensor) -> Tensor:
    return torch.full_like(reflectance, NEUTRAL)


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
