"""Batches of crops for the material network."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scanpaint.sparse.pyramid import build_pyramid
from scanpaint.sparse.unet import Voxels
from scanpaint.training.materials.crops import balanced_choice, cut, distorted, pasted, seen_from_the_air, thinned
from scanpaint.training.materials.scans import ScanPool, StoredScan, simulated_scan
from scanpaint.training.voxel_batches import BatchSource, Packer, levels_of

_ROOM = (20480, 9216, 3584, 1280, 448, 160)
"""The rows at each level for one crop of a batch: about what the mean crop needs."""
_QUERIES = 2560
"""Points that are scored, for one crop of a batch."""
_FEWEST_CROPS = 3
"""A smaller batch has smaller crops, since a step that sees only one scanner is a noisy one."""
_MISFITS = 3
"""A batch is full once this many crops have not fitted."""
_SIMULATED_SHARE = 0.55
_PASTE_CHANCE = 0.3
_TWIN_CHANCE = 0.35


class Batch(NamedTuple):
    """Crops' pyramids, joined and padded, and points in them. Each field has a leading axis of length 1."""

    features: Tensor
    """The levels one after another, as are the next two."""
    neighbours: Tensor
    parents: Tensor
    corners: Tensor
    weights: Tensor
    height: Tensor
    reflectance: Tensor
    label: Tensor
    twin: Tensor
    """The same point in another distortion of its crop; or else the point itself."""

    def levels(self, depth: int) -> list[Voxels]:
        return levels_of(self, _ROOM[:depth])


class BatchMaker(BatchSource):
    """Batches of about `size` crops, from the stored scans and from simulated ones."""

    def __init__(self, stored: Sequence[StoredScan], size: int, depth: int, is_aerial: bool = False) -> None:
        self._scans = ScanPool(stored, partial(simulated_scan, is_aerial=is_aerial), _SIMULATED_SHARE)
        self._size = size
        self._depth = depth
        self._is_aerial = is_aerial

    def batch(self, rng: np.random.Generator) -> Batch:
        packer, misfits = Packer(self._size * np.array(_ROOM[: self._depth]), self._size * _QUERIES), 0
        twin = np.arange(self._size * _QUERIES)
        typical = _ROOM[0] * min(self._size / _FEWEST_CROPS, 1)
        while misfits < _MISFITS or not packer.points:
            free = packer.room[0] - packer.used[0]
            voxels = min(rng.uniform(0.5, 1.8) * typical, 0.8 ** (misfits + 1) * free)
            crop = cut(self._scans.draw(rng), int(voxels), rng)
            while rng.random() < _PASTE_CHANCE:
                crop = pasted(crop, self._scans.draw(rng), rng)
            crop = thinned(seen_from_the_air(crop, rng) if self._is_aerial else crop, rng)
            chosen = balanced_choice(crop, min(int(0.8 * _QUERIES * typical / _ROOM[0]), len(crop) // 3 + 1), rng)
            if not (places := _add(packer, distorted(crop, rng), chosen)):
                misfits += 1
            elif rng.random() < _TWIN_CHANCE and (twins := _add(packer, distorted(crop, rng), chosen)):
                twin[places], twin[twins] = twin[twins].copy(), twin[places].copy()
            if free < 0.2 * typical:
                break
        return Batch(**packer.tensors(), twin=torch.from_numpy(twin)[None])


def _add(packer: Packer, crop: np.ndarray, chosen: np.ndarray) -> slice | None:
    height, reflectance = np.ascontiguousarray(crop["height"]), np.ascontiguousarray(crop["reflectance"])
    pyramid = build_pyramid(np.ascontiguousarray(crop["xyz"].T), height, reflectance, len(packer.room))
    label = crop["label"][chosen].astype(np.int32)
    return packer.add(pyramid, chosen, height=height[chosen], reflectance=reflectance[chosen], label=label)
