"""A file's points, parsed batch by batch into a temporary file.

The narrowest type for a column, the depth of the colours and the count are known only once all of a file is read.
"""

import weakref
from collections.abc import Iterable, Iterator, Mapping
from tempfile import SpooledTemporaryFile, gettempdir
from threading import Lock
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from scanpaint.errors import FormatError, error_context
from scanpaint.io.clouds.formats.names import COLOURS, standard_fields
from scanpaint.io.clouds.formats.scan import Chunk, Scan, Station, StoredXyz

Columns = Mapping[str, np.ndarray]
BATCH = 1 << 17
"""Points that a reader parses at once."""
_MOST_IN_MEMORY = 32 << 20  # bytes


class _Batch(NamedTuple):
    size: int
    station: int
    places: dict[str, tuple[int, np.dtype]]
    """Each column's offset in the file, and its type there."""


class Spool:
    """Batches of named columns. Those of several stations may have different ones."""

    def __init__(self, batches: Iterable[Columns] = ()) -> None:
        self._file = SpooledTemporaryFile(_MOST_IN_MEMORY)  # noqa: SIM115 - it lives as long as the scan
        weakref.finalize(self, self._file.close)
        self._lock = Lock()
        self._batches: list[_Batch] = []
        self._types: dict[str, set[np.dtype]] = {}
        self._fractional: set[str] = set()
        self.ranges: dict[str, tuple[Any, Any]] = {}
        """Each column's lowest and highest value."""
        self.stations: list[Station] = []
        for columns in batches:
            self.add(columns)

    @property
    def count(self) -> int:
        return sum(batch.size for batch in self._batches)

    def add(self, columns: Columns) -> None:
        places = {}
        for name, values in columns.items():
            places[name] = self._file.tell(), values.dtype
            with error_context(f"Temporary files in {gettempdir()}"):
                self._file.write(np.ascontiguousarray(values).data)
            self._types.setdefault(name, set()).add(values.dtype)
            if name not in self._fractional and values.dtype.kind == "f" and not _are_whole(values):
                self._fractional.add(name)
            if len(values):
                ends = *self.ranges.get(name, ()), np.fmin.reduce(values).item(), np.fmax.reduce(values).item()
                numbers = [end for end in ends if end == end] or [0]  # without NaN
                self.ranges[name] = min(numbers), max(numbers)
        self._batches.append(_Batch(len(next(iter(columns.values()), ())), len(self.stations), places))

    def end_station(self, intensity_limits: tuple[float, float] | None = None) -> None:
        """Makes a station of the points that were added since the last one."""
        self.stations.append(Station(self.count - sum(one.count for one in self.stations), intensity_limits))

    def sample(self, step: int) -> np.ndarray:
        """(columns, rows) float64 of every `step`th point."""
        parts, start = [], 0
        for batch in self._batches:
            parts.append([self._read(batch, name)[-start % step :: step].astype(float) for name in self._types])
            start += batch.size
        return np.concatenate(parts, axis=1)

    def scan(self, names: Mapping[str, str] | None = None, **metadata: Any) -> Scan:
        """The scan of these points, with the columns renamed by `names`. Common spellings become LAS's.

        Stations are numbered in point_source_id. A field that one lacks is NaN there, or 0 if it is whole.
        """
        stored = {(names or {}).get(column, column): column for column in self._types}
        renamed = {name: standard for standard, name in standard_fields(stored).items()}
        columns = {renamed.get(name, name): column for name, column in stored.items()}
        if self._types and (missing := [axis for axis in "xyz" if axis not in columns]):
            raise FormatError(f"it has no {missing[0]} coordinate among {', '.join(stored)[:200] or 'its fields'}")
        types = {name: self._type_of(column, name) for name, column in columns.items()}
        gain = None
        if set(COLOURS) <= types.keys():
            kind = np.result_type(*(types[name] for name in COLOURS))
            if kind not in (np.uint8, np.uint16):  # whole numbers stay as they are, and fractions of one become 16 bits
                gain = 65535 if all(self.ranges.get(columns[name], (0, 0))[1] <= 1 for name in COLOURS) else 1
            types |= dict.fromkeys(COLOURS, np.dtype(np.uint16) if gain else kind)
        if len(self.stations) > 1:
            types["point_source_id"] = np.min_scalar_type(len(self.stations))

        def field(batch: _Batch, name: str) -> np.ndarray:
            if name == "point_source_id" and len(self.stations) > 1:
                return np.full(batch.size, batch.station + 1, types[name])
            if columns[name] not in batch.places:
                return np.full(batch.size, np.nan if types[name].kind == "f" else 0, types[name])
            values = self._read(batch, columns[name])
            if gain and name in COLOURS:
                with np.errstate(invalid="ignore"):
                    values = (np.nan_to_num(values.astype(np.float64)).clip(0, 65535) * gain).round()
            return values.astype(types[name], copy=False)

        def chunks() -> Iterator[Chunk]:
            for batch in self._batches:
                fields = {name: field(batch, name) for name in types}
                yield Chunk(StoredXyz(np.stack([fields.pop(axis) for axis in "xyz"])), fields)

        of_fields = {name: kind for name, kind in types.items() if name not in ("x", "y", "z")}
        return Scan(self.count, of_fields, chunks, stations=self.stations, **metadata)

    def _type_of(self, column: str, name: str) -> np.dtype:
        """The type that holds all of a column's batches."""
        kinds = self._types[column]
        if len(kinds) > 1 and column not in self._fractional and self._has_integers(column):
            low, high = map(int, self.ranges.get(column, (0, 0)))
            kinds = {np.min_scalar_type(low), np.min_scalar_type(high if low >= 0 else -high - 1)}
        lacks_intensity = name == "intensity" and any(column not in batch.places for batch in self._batches)
        return np.result_type(*kinds, *[np.float32] * lacks_intensity)

    def _has_integers(self, column: str) -> bool:
        """Whether an integer type suits a column of whole numbers. float64 would round a 64-bit identifier."""
        kinds = self._types[column]
        return all(kind.kind in "iu" for kind in kinds) or any(kind in (np.int64, np.uint64) for kind in kinds)

    def _read(self, batch: _Batch, column: str) -> np.ndarray:
        offset, kind = batch.places[column]
        values = np.empty(batch.size, kind)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(values.data)
        return values


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all() and (np.abs(values) < 2**63).all())


def narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers in the smallest type that holds them. Others stay as they are."""
    if len(values) and np.abs(values).max() < 2**31 and _are_whole(values):
        return values.astype(np.result_type(*(np.min_scalar_type(int(end)) for end in (values.min(), values.max()))))
    return values


def record_batches(file: BinaryIO, record: np.dtype, count: int) -> Iterator[Columns]:
    """The columns of binary records, in this machine's byte order. Even no records give one batch."""
    for start in range(0, max(count, 1), BATCH):
        records = np.frombuffer(file.read(min(BATCH, count - start) * record.itemsize), record)
        yield {name: records[name].astype(record[name].newbyteorder("=")) for name in record.names or ()}
