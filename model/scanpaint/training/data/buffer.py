"""A replay buffer for GPUs, which learn from examples much faster than CPUs make them."""

import multiprocessing
import os
import shutil
import signal
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Thread

import numpy as np
import psutil
import torch
from torch import Tensor

from scanpaint.datasets.index import DatasetIndex
from scanpaint.errors import ScanpaintError
from scanpaint.progress import Progress, silent
from scanpaint.runtime.process import configure_process
from scanpaint.runtime.threads import THREADS
from scanpaint.training.data.examples import Example
from scanpaint.training.data.sampler import BatchSampler, BatchSpec
from scanpaint.training.trainer import collate

_PACKED = {torch.float32: torch.float16, torch.float64: torch.float16, torch.int64: torch.uint8}
_UNPACKED = {torch.float16: torch.float32, torch.uint8: torch.int64}
_MAX_BYTES = 32 << 30
_MAX_BATCHES = 400
_BYTES_PER_WORKER = 4 << 30
_SHARED_BYTES_PER_WORKER = 768 << 20
_COMPRESSION_RATIO = 10  # a cloud's size in memory over that of its LAZ file
_SHARED_MEMORY = Path("/dev/shm")  # batches pass through it, and in a container it can be tiny


def default_workers(dataset: DatasetIndex) -> int:
    """The number of workers for each GPU that this machine has the cores and the memory for."""
    clouds = {frame.cloud for frame in dataset.training_frames} | set(dataset.unposed_clouds)
    largest = max((sum(path.stat().st_size for path in files.paths if path.exists()) for files in clouds), default=0)
    each = _BYTES_PER_WORKER + _COMPRESSION_RATIO * largest
    limits = [os.cpu_count() or 1, psutil.virtual_memory().available // each]
    if _SHARED_MEMORY.is_dir():
        limits.append(shutil.disk_usage(_SHARED_MEMORY).free // _SHARED_BYTES_PER_WORKER)
    return min(THREADS - 1, min(limits) // int(os.getenv("LOCAL_WORLD_SIZE", 1)))


class ReplayBuffer:
    """A ring of batches on the device, sampled at random while worker processes replace the oldest.

    A DataLoader would not do: it cannot be polled, so each step would wait for a worker.
    """

    def __init__(self, spec: BatchSpec, workers: int, device: torch.device) -> None:
        self._device = device
        self._stream = torch.cuda.Stream(device, priority=-1) if device.type == "cuda" else None
        spawn = multiprocessing.get_context("spawn")
        lifeline, self._lifeline = spawn.Pipe(duplex=False)
        self._pools = [
            ProcessPoolExecutor(1, spawn, _start_worker, (lifeline, spec, slice(number, None, workers)))
            for number in range(workers)
        ]
        self._uploaders = ThreadPoolExecutor(workers)
        self._pending = [self._uploaders.submit(self._uploaded_batch, pool) for pool in self._pools]
        self._held: list[Tensor] = []
        self._received = self._capacity = 0

    def wait(self, progress: Progress) -> None:
        """Blocks until each worker has made a batch, and raises any fault that one finds in the data."""
        for worker in range(len(self._pools)):
            progress("Reading scans", worker / len(self._pools))
            self._receive(worker)

    def batch(self, rng: np.random.Generator) -> Example:
        """A batch whose examples each come from the same position of a random one, which keeps the sources' order."""
        for worker in [worker for worker, future in enumerate(self._pending) if future.done()]:
            self._receive(worker)
        places = torch.arange(self._held[0].shape[1], device=self._device)
        batches = torch.from_numpy(rng.integers(min(self._received, self._capacity), size=len(places))).to(self._device)
        drawn = Example._make(_widened(field[batches, places]) for field in self._held)
        return drawn.mirrored() if rng.random() < 0.5 else drawn

    def close(self) -> None:
        self._lifeline.close()
        for pool in self._pools:
            pool.shutdown()
        self._uploaders.shutdown()

    def _uploaded_batch(self, pool: ProcessPoolExecutor) -> list[Tensor]:
        """A worker's next batch. It travels on a stream of its own, since that takes longer than a step."""
        fresh = pool.submit(_fresh_batch).result()
        with torch.cuda.stream(self._stream):
            return [field.to(self._device) for field in fresh]

    def _receive(self, worker: int) -> None:
        try:
            fresh = self._pending[worker].result()
            self._pending[worker] = self._uploaders.submit(self._uploaded_batch, self._pools[worker])
        except BrokenProcessPool as error:
            raise ScanpaintError("A process that makes examples was ended. Try again with fewer --workers") from error
        if not self._held:
            free = torch.cuda.mem_get_info(self._device)[0] if self._device.type == "cuda" else _MAX_BYTES // 8
            self._capacity = max(1, min(min(free // 2, _MAX_BYTES) // sum(f.nbytes for f in fresh), _MAX_BATCHES))
            self._held = [field.new_empty((self._capacity, *field.shape), device=self._device) for field in fresh]
        for held, field in zip(self._held, fresh, strict=True):
            held[self._received % self._capacity] = field
            if self._stream:
                field.record_stream(torch.cuda.current_stream(self._device))
        self._received += 1


_sampler: Callable[[], BatchSampler]
"""A worker's sampler. It is built for the first batch, so that a fault in the data reaches that batch's future."""


def _start_worker(lifeline: Connection, spec: BatchSpec, shard: slice) -> None:
    """Sets up a worker, which exits as soon as the lifeline closes. That also happens when the run is killed."""

    def end_with_the_run() -> None:
        wait([lifeline])
        os._exit(0)

    global _sampler
    _sampler = cache(partial(BatchSampler, spec, silent, shard))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    torch.set_num_threads(1)
    configure_process()
    Thread(target=end_with_the_run, daemon=True).start()


def _fresh_batch() -> Example:
    batch = collate(_sampler().fresh_examples(np.random.default_rng()))
    return Example._make(field.to(_PACKED.get(field.dtype, field.dtype)) for field in batch)


def _widened(field: Tensor) -> Tensor:
    return field.to(_UNPACKED.get(field.dtype, field.dtype))
