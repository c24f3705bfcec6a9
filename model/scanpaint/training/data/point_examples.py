"""Examples for the generator of points' colours: a street crop, with the voxels around the points that it shows.

A CUDA graph needs fixed shapes, so each level of voxels is cut or padded to a size that follows from the crop's.
"""

import math

import numpy as np
import torch
from torch import Tensor

from scanpaint.cloud.partition import COLUMN
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, points_of
from scanpaint.generator.descriptors import EncoderInput
from scanpaint.generator.networks.points import DESCRIPTOR, LEARNED, PointEncoder, PointInputs
from scanpaint.sparse.operations import interpolate
from scanpaint.sparse.pyramid import EMPTY, FEATURES
from scanpaint.sparse.unet import Voxels
from scanpaint.training.data.examples import Example, StreetCrop
from scanpaint.training.data.random_edits import paint_roads
from scanpaint.training.data.random_hints import Hints, hint_at_random
from scanpaint.training.data.views import TrainingView

_VOXELS_PER_PIXEL = 0.44, 0.2, 0.07, 0.025
"""The room at each level. It is enough for the visible points of nearly any crop, so only hidden ones are cut."""
_HIDDEN_PER_PIXEL = 1.5
"""The most points that are taken as context."""
_PARENT, _MATERIAL, _LINKS = 27, 28, 29
"""Columns of a voxel's links, after its neighbours."""


def point_example(view: TrainingView, size: tuple[int, int], rng: np.random.Generator) -> Example:
    assert view.point_materials is not None
    crop = StreetCrop.of(view, size, rng, moving_noise=True)
    scene, canvas = view.scene, crop.canvas
    visible, nearest = np.unique(crop.filled.nearest_index.clip(0), return_inverse=True)
    chosen = np.concatenate([visible, _context(scene, visible, crop, rng)])
    reflectance = crop.response(torch.from_numpy(scene.reflectance[chosen])).numpy()
    material = view.point_materials[chosen]
    points = _turned(scene.points.T.take(chosen, axis=1), rng)
    cloud = EncoderInput.of(points, scene.height[chosen], reflectance, material, len(_VOXELS_PER_PIXEL))

    def image(values: np.ndarray) -> Tensor:
        return torch.from_numpy(values.take(nearest.reshape(size), axis=0)).movedim((0, 1), (-2, -1))

    shown = slice(len(visible))
    fixed = image(cloud.fixed_channels(shown, np.zeros(3)))
    hints = Hints(image(material).long(), fixed[-2] + fixed[-1])
    pixel_of = np.zeros(len(visible), np.int64)
    hit = np.flatnonzero(crop.filled.index >= 0)
    pixel_of[nearest.ravel()[hit]] = hit
    paint_roads(canvas, rng)
    hint_at_random(canvas, hints, image(pixel_of), rng)

    capacities = _capacities(size)
    corners, weights = cloud.pyramid.corners(shown)
    features, links = _padded(cloud, capacities)
    edited = torch.stack([canvas.reflectance.where(canvas.painted, image(reflectance)), canvas.painted.float()])
    return crop.example(rng)._replace(
        points=torch.cat([fixed, edited, hints.colour, hints.strength[None]]),
        told=hints.material[None],
        measured=hints.measured,
        corners=image(_within(corners, capacities[0]).astype(links.dtype)),
        corner_weights=image(weights * (corners < capacities[0])),
        voxel_features=torch.from_numpy(features).flatten(),
        voxel_links=torch.from_numpy(links).flatten(),
    )


def point_inputs(batch: Example, encoder: PointEncoder) -> PointInputs:
    """The decoder's (N, H, W) inputs for a batch, whose examples go through the encoder as one cloud."""
    count = len(batch.points)
    capacities = _capacities(batch.points.shape[2:])
    features = batch.voxel_features.view(count, -1, FEATURES).split(capacities, 1)
    links = batch.voxel_links.view(count, -1, _LINKS).split(capacities, 1)
    examples = torch.arange(count, device=batch.points.device)[:, None, None]
    levels = []
    for n, (own, above) in enumerate(zip(capacities, [*capacities[1:], 0], strict=True)):
        neighbours = links[n][..., :_PARENT] + own * examples
        parents = links[n][..., _PARENT, None] + above * examples
        levels.append(Voxels(features[n].flatten(0, 1), neighbours.flatten(0, 1), parents.flatten()))
    learned = encoder(levels, links[0][..., _MATERIAL].flatten().long())

    corners = (batch.corners + capacities[0] * examples[..., None]).movedim(1, -1).flatten(0, 2)
    at_pixels = interpolate(learned, corners, batch.corner_weights.movedim(1, -1).flatten(0, 2))
    fixed, reflectance, painted, hint, hinted = batch.points.movedim(1, -1).split(
        [DESCRIPTOR - LEARNED, 1, 1, 3, 1], -1
    )
    descriptors = torch.cat([at_pixels.view(*fixed.shape[:3], LEARNED), fixed], -1)
    return PointInputs(descriptors, batch.told[:, 0], reflectance[..., 0], painted[..., 0], hint, hinted[..., 0])


def _capacities(size: tuple[int, ...]) -> list[int]:
    return [math.ceil(share * math.prod(size)) for share in _VOXELS_PER_PIXEL]


def _context(scene: Scene, visible: np.ndarray, crop: StreetCrop, rng: np.random.Generator) -> np.ndarray:
    """The hidden points in the columns of the visible ones, as densely as those, and the nearest first."""
    seen = np.unique(visible // BLOCK)
    columns = np.floor(scene.block_bounds[..., :2] / COLUMN).astype(np.int64) @ [1 << 32, 1]
    blocks = np.flatnonzero(np.isin(columns, columns[seen]).any(axis=1))
    points = points_of(blocks, len(scene))
    share = min(crop.density, _HIDDEN_PER_PIXEL * crop.filled.index.size / len(points))
    points = points[rng.random(len(points), np.float32) < share]
    points = points[~np.isin(points, visible, kind="table")]
    distance = np.linalg.norm(scene.block_bounds[:, 0] - scene.frame.to_local(crop.filled.camera.position), axis=1)
    return points[distance.astype(np.int16)[points // BLOCK].argsort(kind="stable")]


def _turned(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(3, N) points turned about the vertical, perhaps mirrored, and moved against the voxels."""
    angle, mirror = rng.uniform(0, math.tau), rng.choice([-1, 1])
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin, 0], [mirror * sin, mirror * cos, 0], [0, 0, 1]], np.float32)
    return turn @ points + rng.uniform(0, COLUMN, (3, 1)).astype(np.float32)


def _within(rows: np.ndarray, capacity: int) -> np.ndarray:
    return np.where(rows < capacity, rows, EMPTY)


def _padded(cloud: EncoderInput, capacities: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The features and links of all levels. Voxels are in the order of their points, so the last are the hidden."""
    features = np.zeros((sum(capacities), FEATURES), np.float32)
    links = np.full((len(features), _LINKS), EMPTY, np.min_scalar_type(-capacities[0]))
    start = 0
    for level, own, above in zip(cloud.pyramid.levels, capacities, [*capacities[1:], 0], strict=True):
        rows = slice(start, start + min(own, len(level.features)))
        features[rows] = level.features[:own]
        links[rows, :_PARENT] = _within(level.neighbours[:own], own)
        links[rows, _PARENT] = _within(level.parents[:own], above)
        start += own
    material = cloud.voxel_material[: capacities[0]]
    links[: len(material), _MATERIAL] = material
    return features, links
