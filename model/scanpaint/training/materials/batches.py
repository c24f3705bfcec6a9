"""Batches of crops. All have one shape, so that a training step can be a CUDA graph."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from psutil import virtual_memory
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from scanpaint.runtime.process import configure_process
from scanpaint.sparse.pyramid import EMPTY, FEATURES, build_pyramid
from scanpaint.sparse.unet import Voxels
from scanpaint.training.materials.crops import balanced_choice, cut, distorted, pasted, thinned
from scanpaint.training.materials.scans import StoredScan, simulated_scan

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
_CROPS_PER_SCAN = 25
"""Once enough are kept. Simulating a scan costs as much as learning from ten crops on a CPU."""
_KEPT_SCANS = 60
_KEPT_BATCHES = 300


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
        rows = [room * self.label.shape[1] // _QUERIES for room in _ROOM[:depth]]
        fields = self.features[0].float(), self.neighbours[0], self.parents[0]
        return [Voxels(*level) for level in zip(*(field.split(rows) for field in fields), strict=True)]


class _Packer:
    """A batch that is being filled."""

    def __init__(self, size: int, depth: int) -> None:
        self.room = size * np.array(_ROOM[:depth])
        self.used = np.full(depth, EMPTY + 1)
        self.queries = 0
        rows, points = self.room.sum(), size * _QUERIES
        self.arrays = {
            "features": np.zeros((rows, FEATURES), np.float16),
            "neighbours": np.zeros((rows, 27), np.int32),
            "parents": np.zeros(rows, np.int32),
            "corners": np.zeros((points, 8), np.int32),
            "weights": np.zeros((points, 8), np.float32),
            "height": np.zeros(points, np.float32),
            "reflectance": np.zeros(points, np.float32),
            "label": np.zeros(points, np.int32),
            "twin": np.arange(points),
        }

    def add(self, crop: np.ndarray, chosen: np.ndarray) -> slice | None:
        """Adds a crop with its chosen points, and gives their places. None if it does not fit."""
        height, reflectance = np.ascontiguousarray(crop["height"]), np.ascontiguousarray(crop["reflectance"])
        pyramid = build_pyramid(np.ascontiguousarray(crop["xyz"].T), height, reflectance, len(self.room))
        counts = np.array([len(level.features) for level in pyramid.levels])
        places = slice(self.queries, self.queries + len(chosen))
        if (self.used + counts > self.room).any() or places.stop > len(self.arrays["label"]):
            return None
        starts = self.room.cumsum() - self.room + self.used
        for level, start, own, above in zip(pyramid.levels, starts, self.used, [*self.used[1:], 0], strict=True):
            rows = slice(start, start + len(level.features))
            self._put(rows, features=level.features, neighbours=level.neighbours + own, parents=level.parents + above)
        corners, weights = pyramid.corners(chosen)
        self._put(places, corners=corners + self.used[0], weights=weights)
        self._put(places, height=height[chosen], reflectance=reflectance[chosen], label=crop["label"][chosen])
        self.used += counts
        self.queries = places.stop
        return places

    def pair(self, one: slice, other: slice) -> None:
        twin = self.arrays["twin"]
        twin[one], twin[other] = twin[other].copy(), twin[one].copy()

    def batch(self) -> Batch:
        return Batch(**{name: torch.from_numpy(array)[None] for name, array in self.arrays.items()})

    def _put(self, places: slice, **fields: np.ndarray) -> None:
        for name, values in fields.items():
            self.arrays[name][places] = values


class BatchMaker(IterableDataset[Batch]):
    """Batches of about `size` crops, from the stored scans and from simulated ones."""

    def __init__(self, stored: Sequence[StoredScan], size: int, depth: int) -> None:
        self._stored = stored
        self._size = size
        self._depth = depth
        self._simulated: deque[np.ndarray] = deque(maxlen=_KEPT_SCANS)
        self._uses_left = 0

    def __iter__(self) -> Iterator[Batch]:
        """The batches of a worker process."""
        configure_process()
        rng = np.random.default_rng()
        while True:
            yield self.batch(rng)

    def batch(self, rng: np.random.Generator) -> Batch:
        packer, misfits = _Packer(self._size, self._depth), 0
        typical = _ROOM[0] * min(self._size / _FEWEST_CROPS, 1)
        while misfits < _MISFITS or not packer.queries:
            free = packer.room[0] - packer.used[0]
            voxels = min(rng.uniform(0.5, 1.8) * typical, 0.8 ** (misfits + 1) * free)
            crop = cut(self._scan(rng), int(voxels), rng)
            while rng.random() < _PASTE_CHANCE:
                crop = pasted(crop, self._scan(rng), rng)
            crop = thinned(crop, rng)
            chosen = balanced_choice(crop, min(int(0.8 * _QUERIES * typical / _ROOM[0]), len(crop) // 3 + 1), rng)
            if not (places := packer.add(distorted(crop, rng), chosen)):
                misfits += 1
            elif rng.random() < _TWIN_CHANCE and (twins := packer.add(distorted(crop, rng), chosen)):
                packer.pair(places, twins)
            if free < 0.2 * typical:
                break
        return packer.batch()

    def _scan(self, rng: np.random.Generator) -> np.ndarray:
        if self._stored and rng.random() > _SIMULATED_SHARE:
            weights = np.array([scan.weight for scan in self._stored])
            return np.load(self._stored[rng.choice(len(weights), p=weights / weights.sum())].path, mmap_mode="r")
        if not self._uses_left:
            self._simulated.append(simulated_scan(rng))
            self._uses_left = min(_CROPS_PER_SCAN, 5 + len(self._simulated))
        self._uses_left -= 1
        return self._simulated[rng.integers(len(self._simulated))]


class BatchReplay:
    """The latest batches of worker processes, kept on the device and drawn at random, so that no step waits."""

    def __init__(self, maker: BatchMaker, workers: int, device: torch.device) -> None:
        self._device = device
        self._held: list[Batch] = []
        self._capacity = _KEPT_BATCHES
        options: dict[str, Any] = {"prefetch_factor": 1, "in_order": False, "pin_memory": device.type == "cuda"}
        self._fresh = iter(DataLoader(maker, None, num_workers=workers, multiprocessing_context="spawn", **options))
        self._receiver = ThreadPoolExecutor(1)  # a DataLoader cannot be polled
        self._next = self._receiver.submit(next, self._fresh)

    def batch(self, rng: np.random.Generator) -> Batch:
        if self._held and not self._next.done():
            return self._held[rng.integers(len(self._held))]
        fresh = Batch._make(field.to(self._device, non_blocking=True, copy=True) for field in self._next.result())
        self._next = self._receiver.submit(next, self._fresh)
        if not self._held:
            free = (
                torch.cuda.mem_get_info(self._device)[0] if self._device.type == "cuda" else virtual_memory().available
            )
            self._capacity = min(_KEPT_BATCHES, free // 3 // sum(field.nbytes for field in fresh))
        self._held = [fresh, *self._held[: self._capacity]]
        return fresh

    def close(self) -> None:
        self._receiver.shutdown()
        del self._fresh  # which ends its workers
