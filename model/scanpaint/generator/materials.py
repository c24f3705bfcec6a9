"""The material network, which gives each point of a scene a material from the scan around it."""

import math
from collections.abc import Container, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.frame import ANCHOR
from scanpaint.cloud.ground import IS_GROUND_CLASS, has_classified_terrain
from scanpaint.cloud.materials import IS_GROUND, Material
from scanpaint.cloud.partition import Part
from scanpaint.cloud.scene import Scene
from scanpaint.progress import Progress, silent
from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.threads import Mapper, parallel_for
from scanpaint.sparse.kernels import linear, padded
from scanpaint.sparse.operations import interpolate
from scanpaint.sparse.pyramid import build_pyramid
from scanpaint.sparse.simd import LANES, add_scaled, filled, load, relu, store
from scanpaint.sparse.unet import SparseUNet, Voxels

Values = TypeVar("Values", np.ndarray, Tensor)

MATERIALS = tuple(material for material in Material if material != Material.UNKNOWN)
"""In the order of the network's outputs."""
FAMILIES = (
    (Material.ROAD, Material.PAVEMENT, Material.MARKING),
    (Material.GRASS,),
    (Material.WALL, Material.GLASS, Material.ROOF),
    (Material.FOLIAGE, Material.EVERGREEN),
    (Material.VEHICLE, Material.TYRE),
    (Material.FURNITURE, Material.SIGN),
    (Material.WOOD,),
    (Material.PERSON,),
    (Material.SOIL,),
    (Material.WATER,),
)
"""Materials that pool their probability, so that doubt between road and pavement does not make a point grass."""
_PLANTS = Material.FOLIAGE, Material.EVERGREEN, Material.WOOD
ASPRS_MATERIALS = {
    3: (Material.GRASS, Material.FOLIAGE, Material.EVERGREEN),
    4: _PLANTS,
    5: _PLANTS,
    6: (Material.WALL, Material.GLASS, Material.ROOF),
    9: (Material.WATER,),
    11: (Material.ROAD, Material.MARKING),
    17: (Material.ROAD, Material.PAVEMENT, Material.MARKING),
}
"""The classes that tell something of the material, and what each leaves open."""
_LOW_VEGETATION, _GROUND_NOISE = 3, 0.3  # an ASPRS class, and metres of height
_VEGETATION_CLASSES, _VEGETATION_ODDS = slice(3, 6), 10
"""These only favour plants, by those odds: many surveys give them by height, to cars and unclassed roofs too."""
_GROUND, _BUILDING, _WATER = 2, 6, 9  # ASPRS classes
_ROOF_HEIGHT = 2.5
"""Metres over a classified terrain from which what looks like ground is a flat roof, with its edges out of reach."""
_EVERGREEN_ODDS = 9
"""How many times as likely as broadleaf a crown must be to stay green all year."""
_HALO = 12.8
"""Metres. What lies farther from a point has next to no say in its material."""
_TURN = np.array([[0.6, 0.8, 0], [0.8, -0.6, 0], [0, 0, 1]])
_SHIFT = 2.1
"""Metres. It puts the second pass's voxels well off the first's, at every level."""
_OWN_FEATURES = 3
_POINTS_AT_ONCE = 4096
"""As many as keep their features in a CPU's cache."""


class MaterialNetwork(nn.Module):
    """A sparse U-Net, whose features are interpolated to each point and joined by the point's own."""

    def __init__(
        self,
        widths: Sequence[int] = (32, 48, 64, 96, 128, 128),
        gathered: Sequence[int] = (8, 16, 24, 32, 32, 32),
        depths: Sequence[int] = (1, 1, 1, 2, 2, 1),
        hidden: int = 32,
    ) -> None:
        super().__init__()
        self.settings = {"widths": widths, "gathered": gathered, "depths": depths, "hidden": hidden}
        self.unet = SparseUNet(hidden, widths, gathered, depths)
        self.own = nn.Linear(_OWN_FEATURES, hidden, bias=False)
        self.out = nn.Linear(hidden, len(MATERIALS))

    def logits(self, features: Tensor, corners: Tensor, weights: Tensor, height: Tensor, reflectance: Tensor) -> Tensor:
        """(N, MATERIALS), from the U-Net's features and the points' `Pyramid.corners`."""
        own = torch.stack(_own_features(height, reflectance), 1)
        return self.out(F.relu(interpolate(features, corners, weights) + self.own(own))).float()


def label_materials(
    scene: Scene,
    network: MaterialNetwork,
    device: torch.device,
    progress: Progress = silent,
    mapper: Mapper | None = None,
) -> np.ndarray:
    """Each point's uint8 `Material`. Where its ASPRS class tells, that is the network's prior."""
    materials = scene.scratch.zeros(len(scene), np.uint8)
    work = partial(_label_part, scene, network.to(device).eval(), device)
    scene.partition.fill(materials, work, _HALO, "Finding materials", progress, mapper)
    return materials


@torch.inference_mode()
def _label_part(scene: Scene, network: MaterialNetwork, device: torch.device, part: Part) -> np.ndarray:
    """The materials by the mean logits of two passes, which depend far less on how the voxels happen to fall."""
    height, reflectance = part.take(scene.height), part.take(scene.reflectance)
    passes = []
    for points in (part.points, _turned(part.points, scene.frame.anchor_metres)):
        scene.scratch.release_pages()  # the part has its own copies
        pyramid = build_pyramid(points, height, reflectance, network.unet.depth)
        features = padded(network.unet([Voxels.of(level, device) for level in pyramid.levels]))
        passes.append((pyramid.for_corners(), features))
    own_matrix, *out = map(padded, (network.own.weight.T, network.out.weight.T / len(passes), network.out.bias))
    classes = scene.classification[part.own]
    if scene.density.is_airborne:  # where a rule gives that class to all the noise just over the lowest ground
        classes = classes * ((classes != _LOW_VEGETATION) | (height[: len(part)] > _GROUND_NOISE))
    found, log_prior = np.empty(len(part), np.uint8), _log_prior(scene.classes)

    def label(span: slice) -> None:
        for start in range(span.start, span.stop, _POINTS_AT_ONCE):
            chosen = slice(start, min(start + _POINTS_AT_ONCE, span.stop))
            own = np.array(_own_features(height[chosen], reflectance[chosen]))
            one, other = (_hidden_layer(rows, *pyramid.corners(chosen), own, own_matrix) for pyramid, rows in passes)
            found[chosen] = _decide(linear(np.add(one, other, out=one), *out), classes[chosen], log_prior)

    parallel_for(label, len(part), _POINTS_AT_ONCE)
    if has_classified_terrain(scene, scene.density.is_airborne):
        is_unclassed = ~IS_GROUND_CLASS[classes] & ~np.isin(classes, list(ASPRS_MATERIALS))
        found[IS_GROUND[found] & is_unclassed & (height[: len(part)] > _ROOF_HEIGHT)] = Material.ROOF
    return found


def _log_prior(classes_in_file: Container[int]) -> np.ndarray:
    """(256, MATERIALS): what each ASPRS class adds to the logits."""
    prior = np.zeros((256, len(MATERIALS)), np.float32)
    for code, materials in ASPRS_MATERIALS.items():
        prior[code, ~np.isin(MATERIALS, materials)] = -np.inf
    prior[_VEGETATION_CLASSES] = prior[_VEGETATION_CLASSES].clip(-math.log(_VEGETATION_ODDS))
    if _WATER in classes_in_file:
        prior[_GROUND, MATERIALS.index(Material.WATER)] = -np.inf
    if _BUILDING in classes_in_file:
        prior[_VEGETATION_CLASSES, np.isin(MATERIALS, ASPRS_MATERIALS[_BUILDING])] = -np.inf
    return prior


def _turned(points: np.ndarray, anchor: np.ndarray) -> np.ndarray:
    """(3, N) points for test-time augmentation. They are turned about the file's origin, so that tiles agree."""
    turned = _TURN.astype(np.float32) @ points
    turned += ((_TURN @ anchor + _SHIFT) % ANCHOR).astype(np.float32)[:, None]
    return turned


def _own_features(height: Values, reflectance: Values) -> list[Values]:
    return [4 * reflectance - 1.4, 3 * reflectance**0.5 - 1.7, 2 * height / (abs(height) + 0.15)]


@kernel
def _hidden_layer(
    features: np.ndarray, corners: np.ndarray, weights: np.ndarray, own: np.ndarray, own_matrix: np.ndarray
) -> np.ndarray:
    """The hidden layer of `MaterialNetwork.logits`, in one pass."""
    hidden = np.empty((len(corners), features.shape[1]), np.float32)
    for n in range(len(corners)):
        for column in range(0, features.shape[1], LANES):
            total = filled(0)
            for corner in range(8):
                total = add_scaled(total, weights[n, corner], load(features, corners[n, corner], column))
            for k in range(_OWN_FEATURES):
                total = add_scaled(total, own[k, n], load(own_matrix, k, column))
            store(hidden, n, column, relu(total))
    return hidden


_COUNT, _FAMILY_COUNT = len(MATERIALS), len(FAMILIES)
_FAMILY_OF = np.array([next(n for n, family in enumerate(FAMILIES) if one in family) for one in MATERIALS])
_HANDICAP = np.log([_EVERGREEN_ODDS if one == Material.EVERGREEN else 1 for one in MATERIALS])
_NEGLIGIBLE = 3.0
"""A material whose logit is this far under the greatest adds next to nothing to its family."""


@kernel
def _decide(logits: np.ndarray, classes: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """For each point, the likeliest material of the likeliest family, given its class."""
    found = np.empty(len(classes), np.uint8)
    pooled = np.empty(_FAMILY_COUNT, np.float32)
    for n in range(len(classes)):
        best, most, second = 0, np.float32(-np.inf), np.float32(-np.inf)
        for m in range(_COUNT):
            logits[n, m] += log_prior[classes[n], m]
            best = m if logits[n, m] > most else best
            second = max(second, min(most, logits[n, m]))
            most = max(most, logits[n, m])
        found[n] = 1 + (best if most - second > _NEGLIGIBLE else _decide_by_family(logits[n], most, pooled))
    return found


@kernel
def _decide_by_family(logits: np.ndarray, greatest: float, pooled: np.ndarray) -> int:
    pooled[:] = 0
    for m in range(_COUNT):
        if logits[m] >= greatest - _NEGLIGIBLE:
            pooled[_FAMILY_OF[m]] += math.exp(logits[m] - greatest)
    family, best, most = 0, 0, -np.inf
    for other in range(_FAMILY_COUNT):
        family = other if pooled[other] > pooled[family] else family
    for m in range(_COUNT):
        if _FAMILY_OF[m] == family and logits[m] - _HANDICAP[m] > most:
            best, most = m, logits[m] - _HANDICAP[m]
    return best
