"""LAS and LAZ out. The source's header, records and fields are copied as bytes, so none can be lost in translation."""

import io
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from scanpaint.ahead import do_in_threads
from scanpaint.cloud.formats import open_scan
from scanpaint.cloud.formats.las import coordinates_of, point_records
from scanpaint.cloud.formats.las_layout import COMPRESSED, EXTRA_BYTES, LASZIP, Layout, Record, header_view, read_layout
from scanpaint.colourize.export.convert import as_las
from scanpaint.colourize.export.paint import TileExport
from scanpaint.colourize.export.record import ColouredRecord
from scanpaint.errors import naming

PROVENANCE = (b"scanpaint", 1)
_COPC = b"copc"
"""Its index describes the source's compressed chunks, which are written anew."""


def write_las(job: TileExport, path: Path) -> int:
    """Returns the number of points written."""
    with _as_las_file(job) as source, path.open("wb") as target:
        with naming(job.tile.path):
            layout = read_layout(source)
            record = ColouredRecord.after(layout, job.has_measured_colour and not layout.find(PROVENANCE))
        compression = _compression_of(record) if path.suffix.lower() == ".laz" else None
        vlrs = _vlrs(layout, record, job.provenance.model_dump_json(), compression)

        header_bytes = bytearray(layout.header_bytes)
        header, totals = header_view(header_bytes), _Totals(layout)
        target.write(b"".join([header_bytes, *(vlr.packed() for vlr in vlrs), layout.padding]))
        header["minor"] = max(header["minor"], 2)  # colour came with 1.2, whose header is the same size
        header["points_start"], header["vlr_count"] = target.tell(), len(vlrs)
        header["point_format"] = record.point_format | (COMPRESSED if compression else 0)
        header["point_size"] = record.dtype.itemsize

        def coloured() -> Iterator[np.ndarray]:
            chunks = (
                (coordinates_of(points), points.array) for points in point_records(source, layout, bool(compression))
            )
            for points, kept, paint in job.through(chunks):
                data = record.fill(points[kept], paint)
                totals.add(points[kept])
                if compression and len(totals.waveform_channels) > 1:
                    raise ValueError("LAZ would corrupt the waveforms of several scanner channels; export to .las")
                yield data

        _write_points(coloured(), target, compression)
        totals.write_to(header)
        _copy_evlrs(layout, source, target, header)
        target.seek(0)
        target.write(header_bytes)
    return totals.count


def _as_las_file(job: TileExport) -> BinaryIO:
    with naming(job.tile.path):
        if job.tile.path.suffix.lower() in (".las", ".laz"):
            return job.tile.path.open("rb")
        return io.BytesIO(as_las(open_scan(job.tile.path, job.cloud.source.options), job.cloud.frame))


def _compression_of(record: ColouredRecord) -> lazrs.LazVlr:
    extra_size = record.dtype.itemsize - laspy.PointFormat(record.point_format).size
    settings = bytes(lazrs.LazVlr.new_for_compression(record.point_format, extra_size).record_data())
    # lazrs calls its coding of wave packets version 2. It is version 1, and LASzip opens it under no other name.
    return lazrs.LazVlr(settings.replace(struct.pack("<3H", 9, 29, 2), struct.pack("<3H", 9, 29, 1)))


def _vlrs(layout: Layout, record: ColouredRecord, provenance: str, compression: lazrs.LazVlr | None) -> list[Record]:
    described = layout.find(EXTRA_BYTES)
    kept = [vlr for vlr in layout.vlrs if vlr.key not in (LASZIP, PROVENANCE) and vlr.key[0] != _COPC]
    vlrs = [replace(vlr, data=record.descriptors) if vlr is described else vlr for vlr in kept]
    if described is None:
        vlrs.append(Record(*EXTRA_BYTES, b"Extra bytes", record.descriptors))
    vlrs.append(Record(*PROVENANCE, b"Synthetic colour", provenance.encode()))
    if compression:
        vlrs.append(Record(*LASZIP, b"lazrs", bytes(compression.record_data())))
    return vlrs


def _write_points(chunks: Iterable[np.ndarray], target: BinaryIO, compression: lazrs.LazVlr | None) -> None:
    if compression is None:
        do_in_threads(target.write, chunks, threads=1)  # while the next chunk is read and coloured
        return
    try:
        compressor = lazrs.ParLasZipCompressor(target, compression)
        for data in chunks:
            compressor.compress_many(data)
        compressor.done()
    except lazrs.LazrsError as error:  # it hides the system's error
        raise OSError(f"writing failed; is the disk full? ({error})") from error
    target.seek(0, io.SEEK_END)


def _copy_evlrs(layout: Layout, source: BinaryIO, target: BinaryIO, header: np.void) -> None:
    evlrs = [evlr for evlr in layout.evlrs if evlr.key[0] != _COPC]
    if header["minor"] >= 4:
        header["evlr_start"], header["evlr_count"] = target.tell() if evlrs else 0, len(evlrs)
    for evlr in evlrs:
        if (waveforms := int(layout.header["waveform_start"])) in evlr.span:
            header["waveform_start"] = target.tell() + waveforms - evlr.span.start
        source.seek(evlr.span.start)
        for start in evlr.span[:: 1 << 24]:
            target.write(source.read(min(1 << 24, evlr.span.stop - start)))


class _Totals:
    """Counted afresh, because a source's can be wrong and a clip box changes them."""

    def __init__(self, layout: Layout) -> None:
        self._format = layout.point_format
        self._extremes: list[list[tuple[int, int]]] = []
        self._by_return = np.zeros(16, np.int64)
        self.count = 0
        self.waveform_channels: set[int] = set()

    def add(self, points: np.ndarray) -> None:
        if not len(points):
            return
        self.count += len(points)
        self._extremes.append([(values.max(), values.min()) for values in (points[axis].copy() for axis in "XYZ")])
        self._by_return += np.bincount(points["bit_fields"] & (15 if self._format >= 6 else 7), minlength=16)
        if self._format >= 9:
            self.waveform_channels |= set(np.unique(points["classification_flags"] >> 4 & 3).tolist())

    def write_to(self, header: np.void) -> None:
        extremes = (
            np.array(self._extremes or np.zeros((1, 3, 2))) * header["scale"][:, None] + header["offset"][:, None]
        )
        header["extent"] = np.stack([extremes.max(axis=(0, 2)), extremes.min(axis=(0, 2))], axis=1)
        has_legacy = self._format < 6 and self.count < 2**32
        header["legacy_count"], header["legacy_by_return"] = self.count * has_legacy, self._by_return[1:6] * has_legacy
        if header["minor"] >= 4:
            header["count"], header["by_return"] = self.count, self._by_return[1:]
