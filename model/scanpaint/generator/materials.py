"""The material network, which gives each point of a scene a material from the scan around it."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.cloud.materials import Material
from scanpaint.cloud.partition import Part
from scanpaint.cloud.scene import Scene
from scanpaint.progress import Progress, silent
from scanpaint.runtime.kernels import kernel
from scanpaint.sparse.operations import interpolate
from scanpaint.sparse.pyramid import build_pyramid
from scanpaint.sparse.unet import SparseUNet, Voxels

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
_EVERGREEN_ODDS = 9
"""How many times as likely as broadleaf a crown must be to stay green all year."""
_HALO = 12.8
"""Metres. What lies farther from a point has next to no say in its material."""
_POINTS_AT_ONCE = 16384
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
        self.own = nn.Linear(3, hidden, bias=False)
        self.out = nn.Linear(hidden, len(MATERIALS))

    def logits(self, features: Tensor, corners: Tensor, weights: Tensor, height: Tensor, reflectance: Tensor) -> Tensor:
        """(N, MATERIALS), from the U-Net's features and the points' `Pyramid.corners`."""
        own = torch.stack([4 * reflectance - 1.4, 3 * reflectance.sqrt() - 1.7, 2 * height / (height.abs() + 0.15)], 1)
        return self.out(F.relu(interpolate(features, corners, weights) + self.own(own))).float()


def label_materials(
    scene: Scene, network: MaterialNetwork, device: torch.device, progress: Progress = silent
) -> np.ndarray:
    """Each point's uint8 `Material`. Where its ASPRS class tells, the network only chooses among what that allows."""
    materials = scene.scratch.zeros(len(scene), np.uint8)
    work = partial(_label_part, scene, network.to(device).eval(), device)
    for part, found in scene.partition.map(work, _HALO, "Finding materials", progress):
        materials[part.own] = found
    return materials


@torch.inference_mode()
def _label_part(scene: Scene, network: MaterialNetwork, device: torch.device, part: Part) -> np.ndarray:
    height, reflectance = part.take(scene.height), part.take(scene.reflectance)
    pyramid = build_pyramid(part.points, height, reflectance, network.unet.depth)
    features = network.unet([Voxels.of(level, device) for level in pyramid.levels])
    classes = scene.classification[part.own]
    found = np.empty(len(part), np.uint8)
    for start in range(0, len(part), _POINTS_AT_ONCE):
        chosen = slice(start, min(start + _POINTS_AT_ONCE, len(part)))
        arrays = *pyramid.corners(chosen), height[chosen], reflectance[chosen]
        logits = network.logits(features, *(torch.tensor(array, device=device) for array in arrays))
        found[chosen] = _decide(logits.softmax(1).cpu().numpy(), classes[chosen], _ALLOWED, _FAMILY_OF)
    return found


_FAMILY_OF = np.array([next(n for n, family in enumerate(FAMILIES) if one in family) for one in MATERIALS])
_ALLOWED = np.array([[one in ASPRS_MATERIALS.get(code, MATERIALS) for one in MATERIALS] for code in range(256)])


@kernel
def _decide(probabilities: np.ndarray, classes: np.ndarray, allowed: np.ndarray, family_of: np.ndarray) -> np.ndarray:
    """For each point, the likeliest material of the likeliest family."""
    found = np.empty(len(classes), np.uint8)
    pooled = np.empty(family_of.max() + 1, np.float32)
    for n in range(len(classes)):
        own, is_allowed = probabilities[n], allowed[classes[n]]
        pooled[:] = 0
        for m in range(len(own)):
            pooled[family_of[m]] += (own[m] + np.float32(1e-30)) * is_allowed[m]
        family, most = pooled.argmax(), -1.0
        for m in range(len(own)):
            odds = own[m] / _EVERGREEN_ODDS if m + 1 == Material.EVERGREEN else own[m]
            if family_of[m] == family and is_allowed[m] and odds > most:
                found[n], most = m + 1, odds
    return found
