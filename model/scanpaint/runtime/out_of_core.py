"""Arrays larger than memory: ordinary numpy arrays, memory-mapped from scratch files.

Code goes through them with the methods of the `Scratch` that holds them. Those touch one chunk at a time, and release
that scratch's mapped pages in between. The same code serves arrays that are in memory.
"""

from __future__ import annotations

import math
import mmap
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from numpy.typing import DTypeLike

from scanpaint.errors import error_context
from scanpaint.runtime.process import trim_heap

CHUNK = 1 << 21
"""Points that are worked on at once."""
_ARENA_BYTES = 32 << 20


class MemoryLimits(NamedTuple):
    """When a scene goes out of core, and how much of it then stays in memory."""

    points: int
    """A larger scene goes to scratch files."""
    resident_bytes: int
    """The size of the process past which the scene's mapped pages are released."""
    copies_views: bool
    """Whether a raster copies out the points that it shows, so that the rest can be released. It costs time."""


BATCH_LIMITS = MemoryLimits(points=11_000_000, resident_bytes=1_100_000_000, copies_views=True)
INTERACTIVE_LIMITS = MemoryLimits(points=45_000_000, resident_bytes=3_000_000_000, copies_views=False)
"""For the window. Coloured, that many points take about 4.5 GB."""


class MappedFile(mmap.mmap):
    """A mapping that knows its owner and its file, so that another process can map it too."""

    scratch: Scratch
    path: str | None
    owns_file = False

    def __del__(self) -> None:
        if self.owns_file and self.path:
            self.close()
            _remove(self.path)


def _remove(path: str) -> None:
    with suppress(OSError):  # Windows keeps a file while it is mapped; closing the mapping tries again
        Path(path).unlink()


class Scratch(ExitStack):
    """The allocator of a scene's arrays: in memory, or in files in `folder` that last no longer than the arrays."""

    def __init__(self, folder: Path | None = None, limits: MemoryLimits | None = None, is_shared: bool = False) -> None:
        """Shared files have names, for other processes to map them by, until this context ends."""
        super().__init__()
        self.folder = folder
        self.limits = limits or BATCH_LIMITS
        self.is_shared = is_shared
        self._mappings = weakref.WeakValueDictionary[int, MappedFile]()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder, self.limits)

    @property
    def is_on_disk(self) -> bool:
        return self.folder is not None

    def for_points(self, count: int) -> Scratch:
        """The allocator for a scene of this size."""
        return self if self.is_shared or count > self.limits.points else IN_MEMORY

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
        if self.folder is None or not size:
            return np.zeros(shape, dtype)
        # Without a name, a file is gone even after a hard kill. One with a name is closed before a worker opens it,
        # which Windows requires.
        create = partial(tempfile.NamedTemporaryFile, delete=False) if self.is_shared else tempfile.TemporaryFile
        with (
            error_context(f"Scratch files in {self.folder} (--scratch)"),
            create(prefix=".scratch-", dir=self.folder.absolute()) as file,
        ):
            if self.is_shared:
                self.callback(_remove, file.name)
            if hasattr(os, "posix_fallocate"):  # a disk that fills up under a mapping kills the process
                os.posix_fallocate(file.fileno(), 0, size)
            file.truncate(size)
            mapping = self.map(file.fileno(), file.name if self.is_shared else None)
            mapping.owns_file = self.is_shared
        return np.ndarray(shape, dtype, mapping)

    def map(self, descriptor: int, path: str | None, access: int = mmap.ACCESS_DEFAULT) -> MappedFile:
        mapping = MappedFile(descriptor, 0, access=access)
        mapping.scratch, mapping.path = self, path
        self._mappings[id(mapping)] = mapping
        return mapping

    def read(self, path: Path, dtype: DTypeLike) -> np.ndarray:
        """The values in a file that is not to be changed: mapped, if this allocator is on disk."""
        if not self.is_on_disk or not path.stat().st_size:
            return np.fromfile(path, dtype)
        with path.open("rb") as file:
            return np.frombuffer(self.map(file.fileno(), None, mmap.ACCESS_COPY), dtype)

    def flush(self) -> None:
        """Writes the mappings back, so that other machines see them."""
        for mapping in self._live_mappings():
            mapping.flush()

    def release_pages(self, needed: int = 0) -> None:
        """Releases the mapped pages, unless the limit leaves room for `needed` more bytes. No value is lost."""
        can_release = self._mappings and hasattr(mmap, "MADV_DONTNEED")
        if can_release and psutil.Process().memory_info().rss + needed > self.limits.resident_bytes:
            for mapping in self._live_mappings():
                mapping.madvise(mmap.MADV_DONTNEED)
            if psutil.Process().memory_info().rss + needed > self.limits.resident_bytes:
                trim_heap()

    def _live_mappings(self) -> list[MappedFile]:
        return [mapping for reference in self._mappings.valuerefs() if (mapping := reference()) is not None]

    def chunks(self, count: int) -> Iterator[slice]:
        """range(count), a chunk at a time."""
        for start in range(0, count, CHUNK):
            yield slice(start, min(start + CHUNK, count))
            self.release_pages()

    def index_batches(self, sorted_indices: np.ndarray, unit: int = 1) -> Iterator[np.ndarray]:
        """Indices, of points or of blocks of `unit` points, in batches that each lie within one chunk."""
        span = CHUNK // unit
        while len(sorted_indices):
            # A bound of another type would make numpy convert the whole array.
            bound = sorted_indices.dtype.type((int(sorted_indices[0]) // span + 1) * span)
            batch, sorted_indices = np.split(sorted_indices, [sorted_indices.searchsorted(bound)])
            yield batch
            self.release_pages()

    def take(self, values: np.ndarray, sorted_indices: np.ndarray) -> np.ndarray:
        """`values[sorted_indices]`."""
        return np.concatenate([values[:0], *(values[batch] for batch in self.index_batches(sorted_indices))])

    def strided(self, values: np.ndarray, step: int) -> np.ndarray:
        """A copy of `values[::step]`."""
        return np.concatenate([values[chunk][-chunk.start % step :: step].copy() for chunk in self.chunks(len(values))])


IN_MEMORY = Scratch()


class Arena:
    """An arena allocator: it copies many small arrays into a few large ones, which go back to the system whole."""

    def __init__(self, scratch: Scratch) -> None:
        self.points = 0
        """The total point count of the tiles opened so far, which decides whether arrays go to files."""
        self._scratch = scratch
        self._free = np.empty(0, np.uint8)
        self._size = 0

    @property
    def scratch(self) -> Scratch:
        return self._scratch.for_points(self.points)

    def keep(self, values: np.ndarray) -> np.ndarray:
        if not self.scratch.is_on_disk and values.nbytes > _ARENA_BYTES:
            return values
        if values.nbytes > len(self._free):
            size = max(values.nbytes, min(self._size, _ARENA_BYTES), self._size // 16)
            self._free = self.scratch.zeros(size, np.uint8)
            self._size += size
        kept = np.ndarray(values.shape, values.dtype, self._free)
        kept[...] = values
        self._free = self._free[-(-values.nbytes // 8) * 8 :]
        return kept
