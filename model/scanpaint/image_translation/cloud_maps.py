"""Images with maps of height, drawn from colourized clouds and from simulated districts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
from scipy import ndimage

from scanpaint.cloud import Cloud
from scanpaint.cloud.materials import PLANTS, Material
from scanpaint.cloud.overhead import tiles_of
from scanpaint.cloud.scene import Scene, prepare_scene
from scanpaint.datasets.images import cielab, to_image, to_tensor
from scanpaint.generator.inputs.ortho import OrthoInput
from scanpaint.generator.materials import label_materials
from scanpaint.generator.model_file import read_material_network
from scanpaint.image_translation.encodings import above_lowest
from scanpaint.image_translation.translator import Modality
from scanpaint.project.opening import AERIAL_MODEL
from scanpaint.raster.filters import box_blur, hit_density, pull_push
from scanpaint.simulator.rendering import gamma_encode
from scanpaint.simulator.surveys import random_scan

_MIN_TILE_SIDE = 32  # pixels; a cloud's narrower tiles are skipped
_STANDING = 2.0  # metres of height from which something is a building or a tree
_CHANGE_WIDTH = 5  # pixels across the smallest change. Anything narrower may be misregistration or shade
_CLEARLY = 0.6  # a ratio of distances in colour


class Cover(IntEnum):
    """What the scan shows at a pixel."""

    PAVING = 0
    GREEN = 1
    BUILDINGS = 2
    TREES = 3


_COVER_OF = np.zeros(len(Material), np.uint8)
_COVER_OF[[Material.GRASS, Material.SOIL, *PLANTS]] = Cover.GREEN
_COVER_OF[[Material.ROOF, Material.WALL, Material.GLASS]] = Cover.BUILDINGS
_TELLING_CHANGES = {Cover.GREEN: Cover.TREES, Cover.TREES: Cover.PAVING, Cover.BUILDINGS: Cover.GREEN}
"""For a cover, the one whose colour there means that trees have grown or been felled, or a building has gone."""


class MapImage(NamedTuple):
    place: str
    image: np.ndarray
    values: np.ndarray  # labels or metres
    cover: np.ndarray | None = None
    has_changed: np.ndarray | None = None
    """A mask of where the image shows something else than the scan, which is often years older or newer."""

    def unchanged(self) -> "MapImage":
        """The same with no value where it has changed."""
        if self.has_changed is None:
            return self
        return self._replace(values=np.where(self.has_changed, np.nan, self.values), has_changed=None)


def maps_of_cloud(scene: Scene, place: str, modality: Modality, pixel: float) -> Iterator[MapImage]:
    """A real cloud's tiles, with what covers each pixel and where that has changed."""
    material = label_materials(scene, read_material_network(AERIAL_MODEL), torch.device("cpu"))
    for overhead in _overhead_views(replace(scene, material=material), pixel):
        image, height = to_image(_colours(overhead)), _metres(overhead, Modality.HEIGHT)
        cover = overhead.image(_COVER_OF[overhead.samples.material]).numpy()
        cover[(height > _STANDING) & (cover != Cover.BUILDINGS)] = Cover.TREES
        layers = image, _metres(overhead, modality), cover, _changes(image, cover, np.isfinite(height))
        yield MapImage(place, *(layer[::-1].copy() for layer in layers))


def simulated_maps(rng: np.random.Generator, modality: Modality, pixel: float) -> Iterator[MapImage]:
    """A random district in sunlight. Unlike a real one, its image and heights agree everywhere."""
    scan = random_scan(rng, "airborne", 200_000)
    cloud = Cloud.from_points(scan.xyz, scan.intensity, rgb=gamma_encode(scan.albedo))
    for overhead in _overhead_views(prepare_scene(cloud, fit_planes=False), pixel):
        shade, sunward = (OrthoInput.channel(overhead.geometry, name)[0] for name in ("shade", "sunward"))
        light = rng.uniform(1, 1.3) * (1 - rng.uniform(0.15, 0.3) * shade) * (1 + 0.12 * sunward)
        yield MapImage("simulated", to_image(_colours(overhead) * light), _metres(overhead, modality))


def _overhead_views(scene: Scene, pixel: float) -> Iterator[OrthoInput]:
    for tile in tiles_of(scene, pixel, start=scene.bounds[0, :2]):
        if (tile.last - tile.first).min() >= _MIN_TILE_SIDE:
            yield OrthoInput(scene, pixel, tile.first, tile.last + 1)


def _colours(overhead: OrthoInput) -> torch.Tensor:
    assert overhead.scene.rgb is not None
    return pull_push(to_tensor(overhead.scene.rgb[overhead.plan.index]), overhead.hit)


def _metres(overhead: OrthoInput, modality: Modality) -> np.ndarray:
    """Heights or elevations, NaN away from the points. Gaps in crowns are closed, since an image does not show them."""
    z = overhead.samples.height.clip(0) if modality == Modality.HEIGHT else overhead.samples.position[2]
    is_valid = hit_density(overhead.hit, 1).numpy() > 0.3
    metres = np.where(is_valid, ndimage.grey_closing(overhead.image(z).numpy(), 3), np.nan)
    return metres if modality == Modality.HEIGHT else above_lowest(metres)


def _changes(image: np.ndarray, cover: np.ndarray, is_valid: np.ndarray) -> np.ndarray:
    """Change detection by nearest class mean: broad areas whose colour is clearly that of another cover."""
    colour = box_blur(cielab(to_tensor(image)[None])[0], _CHANGE_WIDTH // 2).numpy()
    distance = np.full((len(Cover), *cover.shape), math.inf)
    for kind in Cover:
        if (members := is_valid & (cover == kind)).any():
            distance[kind] = np.linalg.norm(colour - np.median(colour[:, members], axis=1)[:, None, None], axis=0)
    differs = [(cover == was) & (distance[now] < _CLEARLY * distance[was]) for was, now in _TELLING_CHANGES.items()]
    return ndimage.binary_opening(np.any(differs, axis=0), np.ones((_CHANGE_WIDTH, _CHANGE_WIDTH)))
