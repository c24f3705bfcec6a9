"""Batches for sparse networks: several crops' voxel pyramids, joined and padded to one shape for a CUDA graph."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

import numpy as np
import torch
from psutil import virtual_memory
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset

from scanpaint.runtime.process import configure_process
from scanpaint.runtime.threads import THREADS
from scanpaint.sparse.pyramid import EMPTY, Pyramid
from scanpaint.sparse.unet import Voxels
from scanpaint.training.loop import Batches

_KEPT_BATCHES = 300


class Packer:
    """A batch that is being filled."""

    def __init__(self, room: np.ndarray, points: int) -> None:
        """`room` is the number of rows at each level."""
        self.room = room
        self.used = np.full(len(room), EMPTY + 1)
        self.points = 0
        self._most_points = points
        self._arrays: dict[str, np.ndarray] = {}

    def add(self, pyramid: Pyramid, chosen: np.ndarray, **of_points: np.ndarray) -> slice | None:
        """Adds a crop with its chosen points and their values, and gives their places. None if it does not fit."""
        counts = np.array([len(level.features) for level in pyramid.levels])
        places = slice(self.points, self.points + len(chosen))
        if (self.used + counts > self.room).any() or places.stop > self._most_points:
            return None
        starts = self.room.cumsum() - self.room + self.used
        for level, start, own, above in zip(pyramid.levels, starts, self.used, [*self.used[1:], 0], strict=True):
            links = {"neighbours": level.neighbours + np.int32(own), "parents": level.parents + np.int32(above)}
            self._put(start, self.room.sum(), features=level.features.astype(np.float16), **links)
        corners, weights = pyramid.corners(chosen)
        corners += np.int32(self.used[0])
        self._put(self.points, self._most_points, corners=corners, weights=weights, **of_points)
        self.used += counts
        self.points = places.stop
        return places

    def label_voxels(self, **of_voxels: np.ndarray) -> None:
        """Gives values to the finest voxels of the crop that was added last."""
        for name, values in of_voxels.items():
            self._put(self.used[0] - len(values), self.room[0], **{name: values})

    def tensors(self) -> dict[str, Tensor]:
        """The fields, each with a leading axis of length 1."""
        return {name: torch.from_numpy(array)[None] for name, array in self._arrays.items()}

    def _put(self, start: int, length: int, **fields: np.ndarray) -> None:
        for name, values in fields.items():
            if name not in self._arrays:
                self._arrays[name] = np.zeros((length, *values.shape[1:]), values.dtype)
            self._arrays[name][start : start + len(values)] = values


def levels_of(batch: Any, shares: Sequence[int]) -> list[Voxels]:
    """The levels in a packed batch, whose numbers of rows are in these proportions."""
    rows = [share * batch.parents.shape[1] // sum(shares) for share in shares]
    fields = batch.features[0].float(), batch.neighbours[0], batch.parents[0]
    return [Voxels(*level) for level in zip(*(field.split(rows) for field in fields), strict=True)]


class BatchSource(IterableDataset[Any]):
    """A maker of batches, which can be sent to worker processes."""

    def batch(self, rng: np.random.Generator) -> Any:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Any]:
        configure_process()
        rng = np.random.default_rng()
        while True:
            yield self.batch(rng)

    def batches(self, workers: int | None, device: torch.device, cleanup: ExitStack) -> Batches:
        """Its batches, made here or by `workers` processes. By default, only a GPU has workers."""
        workers = THREADS - 1 if workers is None and device.type == "cuda" else workers
        return cleanup.enter_context(closing(BatchReplay(self, workers, device))).batch if workers else self.batch


class BatchReplay:
    """The latest batches of worker processes, kept on the device and drawn at random, so that no step waits."""

    def __init__(self, maker: BatchSource, workers: int, device: torch.device) -> None:
        self._device = device
        self._held: list[Any] = []
        self._capacity = _KEPT_BATCHES
        options: dict[str, Any] = {"prefetch_factor": 1, "in_order": False, "pin_memory": device.type == "cuda"}
        self._fresh = iter(DataLoader(maker, None, num_workers=workers, multiprocessing_context="spawn", **options))
        self._receiver = ThreadPoolExecutor(1)  # a DataLoader cannot be polled
        self._next = self._receiver.submit(next, self._fresh)

    def batch(self, rng: np.random.Generator) -> Any:
        if self._held and not self._next.done():
            return self._held[rng.integers(len(self._held))]
        made = self._next.result()
        fresh = made._make(field.to(self._device, non_blocking=True, copy=True) for field in made)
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
