"""Sharing views among Dask's workers. A cloud does not travel: they map the same scratch files."""

import io
import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from scanpaint.errors import ScanpaintError, error_context, needing_extra, parsing
from scanpaint.runtime.out_of_core import MappedFile, Scratch
from scanpaint.runtime.threads import Mapper, prefetch

_TIMEOUT = 30
"""The seconds allowed for the scheduler to answer and for a first worker to join it."""
_BATCH = 4
"""The most views in one task. More would save little overhead, and be lost together with a worker."""
_TASKS_A_THREAD = 8
"""The fewest that are worth batching for, or the last would keep the other threads waiting."""


@contextmanager
def execution_context(scratch_folder: Path, scheduler: str | None) -> Iterator[tuple[Scratch, Mapper | None]]:
    """The allocator of a job's arrays, and the cluster's mapper if there is one."""
    if not scratch_folder.is_dir():
        raise ScanpaintError(f"{scratch_folder}: there is no such folder for scratch files")
    with Scratch(scratch_folder, is_shared=scheduler is not None) as scratch:
        if scheduler is None:
            yield scratch, None
            return
        with needing_extra("cluster"):
            from distributed import Client, KilledWorker
            from distributed.comm import get_address_host_port

        logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it logs a traceback beside each error it raises
        with parsing(f"The scheduler {scheduler}"):
            get_address_host_port(scheduler)  # a client takes a minute to get over a malformed one
            client = Client(scheduler, timeout=_TIMEOUT, set_as_default=False)
        with client:
            try:
                client.wait_for_workers(1, _TIMEOUT)
            except TimeoutError as error:
                raise ScanpaintError(f"The scheduler {scheduler} has no workers; start `dask worker`") from error
            try:
                yield scratch, partial(_map_on, client, scratch)
            except KilledWorker as error:
                raise ScanpaintError(f"{scheduler}: workers keep dying on one view; is memory short?") from error
            except CancelledError as error:
                raise ScanpaintError(f"The scheduler {scheduler} was lost, or dropped the job") from error


def _map_on(client: Any, scratch: Scratch, work: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    """A `Mapper` on a cluster. Tasks only read, so the scheduler can simply rerun those of a worker that dies."""
    pickled = np.frombuffer(_by_reference(work), np.uint8)
    stored = scratch.zeros(len(pickled), np.uint8)
    stored[:] = pickled
    scratch.flush()
    reference = _by_reference(stored)
    threads = max(sum(client.nthreads().values()), 1)
    size = min(_BATCH, len(items) // (_TASKS_A_THREAD * threads)) or 1
    batches = (items[start : start + size] for start in range(0, len(items), size))
    for results in prefetch((client.submit(_run, reference, batch, pure=False) for batch in batches), 2 * threads):
        yield from results


def _run(reference: bytes, items: Sequence[Any]) -> list[Any]:
    work = pickle.loads(pickle.loads(reference).data)  # from this job's own scratch file, which only its user can open
    return [work(item) for item in items]


def _by_reference(value: Any) -> bytes:
    written = io.BytesIO()
    _Pickler(written).dump(value)
    return written.getvalue()


class _Pickler(pickle.Pickler):
    """A pickler that writes, for an array in a scratch file, only where to find it."""

    def reducer_override(self, value: Any) -> Any:
        holder = value
        while isinstance(holder, np.ndarray):
            holder = holder.base
        if not isinstance(holder, MappedFile) or holder is value or not value.size:
            return NotImplemented
        offset = value.ctypes.data - np.frombuffer(holder, np.uint8).ctypes.data
        return _mapped, (holder.scratch, holder.path, value.shape, value.dtype, offset, value.strides)


def _mapped(
    scratch: Scratch, path: str, shape: tuple[int, ...], dtype: np.dtype, offset: int, strides: tuple[int, ...]
) -> np.ndarray:
    with (
        error_context(f"{Path(path).parent}, which the workers must share (--scratch)"),
        Path(path).open("r+b") as file,
    ):
        return np.ndarray(shape, dtype, scratch.map(file.fileno(), path), offset, strides)
