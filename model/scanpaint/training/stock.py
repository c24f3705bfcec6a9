"""Feeding a GPU, which learns from examples much faster than a processor makes them."""

import multiprocessing
import os
import signal
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from threading import Thread

import numpy as np
import psutil
import torch
from torch import Tensor

from scanpaint.errors import ScanpaintError
from scanpaint.kernels import THREADS
from scanpaint.memory import keep_freed_memory
from scanpaint.progress import Progress, silent
from scanpaint.training.examples import Example
from scanpaint.training.feed import Feed, Order
from scanpaint.training.learner import stacked

_MOST_BYTES, _MOST_BATCHES = 8 << 30, 400
_BYTES_A_WORKER = 3 << 30
_feed: Feed | None = None
"""A worker's own."""


def usual_workers() -> int:
    """For each GPU."""
    return min(THREADS - 1, psutil.virtual_memory().available // _BYTES_A_WORKER) // int(os.getenv("WORLD_SIZE", 1))


class Stock:
    """Batches wait on the device, and each is drawn from several times, while worker processes replace the oldest."""

    def __init__(self, order: Order, workers: int, seed: int, device: torch.device) -> None:
        spawn, rank = multiprocessing.get_context("spawn"), int(os.getenv("RANK", 0))
        self._pools = [ProcessPoolExecutor(1, spawn, _start_worker) for _ in range(workers)]
        self._jobs = [partial(_fresh_batch, order, slice(number, None, workers)) for number in range(workers)]
        self._seeds, self._device = np.random.default_rng([seed, rank]), device
        self._coming = [self._ordered(worker) for worker in range(workers)]
        self._held: list[Tensor] = []
        self._received = self._room = 0

    def wait(self, progress: Progress) -> None:
        """For each worker's first batch, and so for any fault in the data."""
        for worker in range(len(self._pools)):
            progress("Reading scans", worker / len(self._pools))
            self._receive(worker)

    def batch(self, rng: np.random.Generator) -> Example:
        """Each example comes from the same place of a random batch, which keeps the order of the sources."""
        for worker in [worker for worker, coming in enumerate(self._coming) if coming.done()]:
            self._receive(worker)
        places = torch.arange(self._held[0].shape[1], device=self._device)
        batches = torch.from_numpy(rng.integers(min(self._received, self._room), size=len(places))).to(self._device)
        drawn = Example._make(_widened(field[batches, places]) for field in self._held)
        return drawn.mirrored() if rng.random() < 0.5 else drawn

    def close(self) -> None:
        for pool in self._pools:
            pool.shutdown(wait=False, cancel_futures=True)

    def _ordered(self, worker: int) -> Future[Example]:
        return self._pools[worker].submit(self._jobs[worker], self._seeds.spawn(1)[0])

    def _receive(self, worker: int) -> None:
        try:
            fresh, self._coming[worker] = self._coming[worker].result(), self._ordered(worker)
        except BrokenProcessPool as error:
            raise ScanpaintError("A process that makes examples was ended. Try again with fewer --workers") from error
        if not self._held:
            free = torch.cuda.mem_get_info(self._device)[0] if self._device.type == "cuda" else _MOST_BYTES
            self._room = int(np.clip(min(free // 4, _MOST_BYTES) // sum(f.nbytes for f in fresh), 1, _MOST_BATCHES))
            self._held = [field.new_empty((self._room, *field.shape), device=self._device) for field in fresh]
        for held, field in zip(self._held, fresh, strict=True):
            held[self._received % self._room] = field
        self._received += 1


def _start_worker() -> None:
    def end_with_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    keep_freed_memory()
    Thread(target=end_with_parent, daemon=True).start()


def _fresh_batch(order: Order, share: slice, rng: np.random.Generator) -> Example:
    global _feed
    _feed = _feed or Feed(order, silent, share)
    batch = stacked(_feed.fresh_examples(rng))
    return Example._make(field.half() if field.is_floating_point() else field.byte() for field in batch)


def _widened(field: Tensor) -> Tensor:
    return field.float() if field.is_floating_point() else field.long()
