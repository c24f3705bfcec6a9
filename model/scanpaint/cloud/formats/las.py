"""LAS, LAZ and COPC."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import numpy as np

from scanpaint.cloud.formats.damage import damage_to
from scanpaint.cloud.formats.las_crs import crs_and_units
from scanpaint.cloud.formats.las_layout import Layout, read_layout, room_for_points
from scanpaint.cloud.formats.laz import checked_backend
from scanpaint.cloud.formats.scan import Chunk, Coordinates, Scan
from scanpaint.cloud.options import CloudOptions

CHUNK_BYTES = 2 << 20
"""Small enough to stay in the processor's cache."""


def read(path: Path, options: CloudOptions) -> Scan:
    with path.open("rb") as file:
        layout = read_layout(file)
        header = _reader(file, layout).header
    described = [entry for record in header.vlrs.get("ExtraBytesVlr")[:1] for entry in record.extra_bytes_structs]
    no_data = {entry.format_name(): entry.no_data for entry in described if 0 < entry.data_type <= 10}
    names = tuple(name for name in header.point_format.dimension_names if name not in ("X", "Y", "Z"))

    def chunks() -> Iterator[Chunk]:
        with path.open("rb") as file:
            for points in point_records(file, layout):
                yield Chunk(coordinates_of(points), _Fields(points, names, no_data))

    notices = []
    if not layout.is_compressed and layout.count < room_for_points(layout):
        notices.append(f"its header counts {layout.count:,} points, though it has room for {room_for_points(layout):,}")
    # Riegl's amplitude is in dB and positive, so its values do not give it away.
    in_decibels = frozenset(
        dimension.name
        for dimension in header.point_format.extra_dimensions
        if "dB" in dimension.description or (dimension.name.lower() == "amplitude" and dimension.is_scaled)
    )
    return Scan(layout.count, names, chunks, *crs_and_units(layout), in_decibels, tuple(notices))


def point_records(file: BinaryIO, layout: Layout, to_compress: bool = False) -> Iterator[laspy.ScaleAwarePointRecord]:
    reader = _reader(file, layout)
    is_shared = layout.is_compressed or to_compress  # lazrs shares a chunk among the cores
    size = CHUNK_BYTES * (16 if is_shared else 1) // reader.header.point_format.size
    for _ in range(0, layout.count, size):
        with damage_to("points"):
            points = reader.read_points(size)
        yield points


def coordinates_of(points: laspy.ScaleAwarePointRecord) -> Coordinates:
    return Coordinates(np.stack([points.array[axis] for axis in "XYZ"]), tuple(points.scales), tuple(points.offsets))


def _reader(file: BinaryIO, layout: Layout) -> laspy.LasReader:
    backend = checked_backend(file, layout) if layout.is_compressed else None
    file.seek(0)
    with damage_to("header"):
        return laspy.LasReader(file, closefd=False, laz_backend=backend, read_evlrs=False)


class _Fields(Mapping[str, np.ndarray]):
    """Unpacked and scaled when asked for. In a scaled field, what is marked as no data is NaN."""

    def __init__(self, points: laspy.ScaleAwarePointRecord, names: tuple[str, ...], no_data: dict[str, Any]) -> None:
        self._points, self._names, self._no_data = points, names, no_data

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._names:
            raise KeyError(name)
        values = np.array(self._points[name])
        if values.dtype.kind == "f" and self._no_data.get(name) is not None:
            values[self._points.array[name] == self._no_data[name]] = np.nan
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
