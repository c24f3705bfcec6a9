"""The interface of a cloud reader: an opened file, and its chunks of points."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.options import UpAxis

FARTHEST = 1e10
"""A coordinate beyond this is a marker for "no point"."""
_CACHED_POINTS = 1 << 15
"""Points whose float64 coordinates stay in the CPU cache."""


@dataclass(frozen=True)
class StoredXyz:
    """Coordinates as the file stores them, which for LAS takes half the memory of float64."""

    stored: np.ndarray
    """(3, N)."""
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)

    def __len__(self) -> int:
        return self.stored.shape[1]

    def __getitem__(self, chosen: slice | np.ndarray) -> np.ndarray:
        """(N, 3) float64 file coordinates."""
        return self.stored[:, chosen].T * np.array(self.scale) + self.offset

    @property
    def is_valid(self) -> np.ndarray:
        if self.stored.dtype.kind != "f":
            return np.ones(len(self), bool)
        return (np.abs(self.stored) < FARTHEST).all(axis=0)

    def corners(self) -> np.ndarray:
        """The valid points' extremes, in file coordinates: (2, 3), or (0, 3) if there are none."""
        valid = self.is_valid
        stored = self.stored if valid.all() else self.stored[:, valid]
        if not stored.size:
            return np.empty((0, 3))
        return np.stack([stored.min(axis=1), stored.max(axis=1)]) * np.array(self.scale) + self.offset

    def upright(self, up: UpAxis | None) -> StoredXyz:
        """The coordinates turned so that z is up. A scene's frame, cameras, edits and clip box are in these."""
        if up in (None, UpAxis.Z):
            return self
        rotation = np.array(up.rotation)
        scale, offset = (tuple((rotation @ values).tolist()) for values in (self.scale, self.offset))
        return StoredXyz(self.stored[np.abs(rotation).argmax(axis=1)], scale, offset)

    def in_frame(self, frame: LocalFrame, local: np.ndarray | None = None) -> np.ndarray:
        """(3, N) float32 local metres, written into `local` if that is given."""
        local = np.empty(self.stored.shape, np.float32) if local is None else local
        with np.errstate(all="ignore"):  # of points that are not valid
            for start in range(0, len(self), _CACHED_POINTS):
                rows = slice(start, start + _CACHED_POINTS)
                local[:, rows] = frame.to_local(self[rows]).T
        return local


@dataclass(frozen=True)
class Chunk:
    """Consecutive points of a file."""

    xyz: StoredXyz
    fields: Mapping[str, np.ndarray]
    """A value for each point, under LAS's names where it has one. Only LAS's extra bytes may be arrays."""

    def __len__(self) -> int:
        return len(self.xyz)


@dataclass(frozen=True)
class Station:
    """The consecutive points of one scanner set-up, which E57, PTX and PTS call a scan."""

    count: int
    intensity_limits: tuple[float, float] | None = None
    """The scanner's range, where the file gives it."""


@dataclass(frozen=True)
class Scan:
    """An opened cloud file."""

    count: int
    types: Mapping[str, np.dtype]
    """Each field's type, which is the same in all the chunks."""
    chunks: Callable[[], Iterable[Chunk]]
    """Reads the points in the file's order, in chunks of any size. It can be called again."""
    crs: CRS | None = None
    metres_per_unit: tuple[float | None, float | None] = (None, None)
    """The units across and up, where the file says so apart from its CRS."""
    in_decibels: frozenset[str] = frozenset()
    notices: Sequence[str] = ()
    stations: Sequence[Station] = ()
    provenance: str | None = None
    """The JSON that marks the file as scanpaint's export."""

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.types)
