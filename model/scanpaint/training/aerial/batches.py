"""Batches of airborne crops. The points that are scored come in patches, so that a loss can see their contrast."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from scanpaint.cloud.materials import Material
from scanpaint.generator.descriptors import EncoderInput
from scanpaint.sparse.unet import Voxels
from scanpaint.training.aerial.targets import Patches
from scanpaint.training.materials.crops import balanced_choice, cut, distorted
from scanpaint.training.materials.scans import ScanPool, StoredScan, simulated_scan
from scanpaint.training.voxel_batches import BatchSource, Packer, levels_of

PATCH = 32
"""Points."""
PATCHES = 64
"""In each crop."""
_SPAN = 3 * PATCH
"""A patch is drawn from this many consecutive points, which lie together since scans are in Morton order."""
_ROOM = (6144, 4608, 2304, 768)
"""The rows at each level for one crop of a batch. From the air, most points have a voxel of their own."""
_SIMULATED_SHARE = 0.25
_THINNED_CHANCE = 0.25


class Batch(NamedTuple):
    """Crops' pyramids, and their patches' points with `PointInputs`. Each field has a leading axis of length 1."""

    features: Tensor
    neighbours: Tensor
    parents: Tensor
    voxel_material: Tensor
    corners: Tensor
    weights: Tensor
    fixed: Tensor
    """The channels of the descriptors that are not learned."""
    material: Tensor
    reflectance: Tensor
    painted: Tensor
    hint: Tensor
    hinted: Tensor
    target: Tensor
    is_measured: Tensor
    """Whether the target is the cloud's own colour, with the cast of its camera and its day."""

    def levels(self) -> list[Voxels]:
        return levels_of(self, _ROOM)


class BatchMaker(BatchSource):
    """Batches of `size` crops, from the stored scans and from simulated ones."""

    def __init__(self, stored: Sequence[StoredScan], size: int) -> None:
        self._scans = ScanPool(stored, partial(simulated_scan, is_aerial=True), _SIMULATED_SHARE)
        self._size = size

    def batch(self, rng: np.random.Generator) -> Batch:
        packer = Packer(self._size * np.array(_ROOM), self._size * PATCHES * PATCH)
        for left in range(self._size, 0, -1):
            scan, voxels = self._scans.draw(rng), _ROOM[0]
            while not _add(packer, cut(scan, voxels, rng), (packer.room - packer.used) // left, rng):
                voxels = voxels * 2 // 3
        return Batch(**packer.tensors())


def _add(packer: Packer, crop: np.ndarray, room: np.ndarray, rng: np.random.Generator) -> bool:
    """Adds a crop, as another scanner might have seen it, unless it needs more than its `room`."""
    if rng.random() < _THINNED_CHANCE and len(crop) > 10 * _SPAN:
        crop = crop.compress(rng.random(len(crop)) < rng.uniform(0.15, 1))
    seen = distorted(crop, rng)
    material = np.log2(np.maximum(crop["label"], 1 << Material.UNKNOWN)).astype(np.uint8)
    height, reflectance = np.ascontiguousarray(seen["height"]), np.ascontiguousarray(seen["reflectance"])
    cloud = EncoderInput.of(np.ascontiguousarray(seen["xyz"].T), height, reflectance, material, len(_ROOM))
    if any(len(level.features) > rows for level, rows in zip(cloud.pyramid.levels, room, strict=True)):
        return False
    offsets = rng.random((PATCHES, _SPAN)).argsort(axis=1)[:, :PATCH] - _SPAN // 2
    chosen = (balanced_choice(crop, PATCHES, rng, 0.3)[:, None] + offsets) % len(crop)
    fixed = cloud.fixed_channels(chosen.ravel(), np.zeros(3))
    patches = Patches(crop[chosen], material[chosen], reflectance[chosen], fixed[:, -2].reshape(chosen.shape))
    patches.edit_at_random(rng)
    packer.add(cloud.pyramid, chosen.ravel(), fixed=fixed, **patches.fields())
    packer.label_voxels(voxel_material=cloud.voxel_material)
    return True
