"""COPC 1.0: LAZ 1.4 whose chunks are the nodes of an octree, so that a viewer fetches only what it shows."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import laspy
import lazrs
import numpy as np

from scanpaint.errors import FormatError
from scanpaint.io.clouds.export.las_record import ColouredRecord
from scanpaint.io.clouds.export.octree import Octree
from scanpaint.io.clouds.export.tile import SourceTile, TileExport
from scanpaint.io.clouds.formats.las_crs import with_wkt
from scanpaint.io.clouds.formats.las_layout import EVLR, LAS_14_HEADER_SIZE, LasLayout, Vlr, header_view, read_layout
from scanpaint.runtime.out_of_core import Scratch

COPC = b"copc"
"""The user id of its records."""
_INFO_ID, _HIERARCHY_ID = 1, 1000
_INFO = struct.Struct("<3d2d2Q2d88x")
"""The centre, half the size, the spacing, the hierarchy's offset and size, and the first and last GPS time."""
_ENTRY = struct.Struct("<4iQ2i")
"""A node's key, and its chunk's offset, bytes and points."""
_EXTENDED = {0: 6, 1: 6, 2: 7, 3: 7}
"""For each legacy point format without waveforms, the one of LAS 1.4 that has all its fields."""
_SCAN_ANGLE_UNIT = 0.006
"""Degrees."""
_BATCH = 500_000
"""Points that the cores compress together."""


def check_copc(source: SourceTile) -> None:
    """Refuses a LAS file with fields that COPC's point formats would lose."""
    names = set(source.tile.dimensions)
    if "wavepacket_index" in names:
        raise FormatError("COPC has no place for its waveforms; export to .laz or .las")
    with source.tile.path.open("rb") as file:
        before, after = _point_formats(read_layout(file))
    if taken := names & {*after.dimension_names} - {*before.dimension_names}:
        raise FormatError(f"COPC has a field of its own called {min(taken)}; export to .laz or .las")


def copc_layout(layout: LasLayout) -> LasLayout:
    """The layout as COPC requires it: LAS 1.4's own header, point formats and WKT, and room for the info VLR first."""
    layout = with_wkt(layout)
    header_bytes = bytearray(layout.header_bytes[:LAS_14_HEADER_SIZE])
    header = header_view(header_bytes)
    before, after = _point_formats(layout)
    header["minor"], header["header_size"] = 4, LAS_14_HEADER_SIZE
    header["point_format"], header["point_size"] = after.id, layout.point_size + after.size - before.size
    vlrs = Vlr(COPC, _INFO_ID, b"COPC info", bytes(_INFO.size)), *layout.vlrs
    return replace(layout, header_bytes=bytes(header_bytes), vlrs=vlrs)


def _point_formats(layout: LasLayout) -> tuple[laspy.PointFormat, laspy.PointFormat]:
    """Its own, and the one that it has in COPC."""
    own = layout.point_format
    return laspy.PointFormat(own), laspy.PointFormat(_EXTENDED.get(own, own))


def extended_records(records: np.ndarray, point_format: int) -> np.ndarray:
    """Records of this point format in that of `copc_layout`."""
    if point_format not in _EXTENDED:
        return records
    before, after = (laspy.PointFormat(n).dtype() for n in (point_format, _EXTENDED[point_format]))
    extra = (records.dtype.names or ())[len(before) :]
    fields = [(name, after[name]) for name in after.names] + [(name, records.dtype[name]) for name in extra]
    extended = np.zeros(len(records), fields)
    for name in *(set(before.names) & set(after.names)), *extra:
        extended[name] = records[name]
    returns, classes = records["bit_fields"], records["raw_classification"]
    extended["bit_fields"] = returns & 0b111 | (returns & 0b111000) << 1
    extended["classification_flags"] = classes >> 5 | returns & 0b11000000
    extended["classification"] = classes & 0b11111
    extended["scan_angle"] = (records["scan_angle_rank"] / _SCAN_ANGLE_UNIT).round()
    return extended


class CopcPoints:
    """A tile's coloured records, which are all gathered before any is written."""

    def __init__(self, job: TileExport, record: ColouredRecord, chunks: Iterable[np.ndarray], folder: Path) -> None:
        self._job = job
        self._record = record
        tile, scratch = job.source.tile, job.source.cloud.scratch
        self._scratch = scratch if scratch.is_on_disk else Scratch(folder).for_points(tile.count)
        records = self._scratch.zeros(tile.count, f"V{record.dtype.itemsize}")
        count = 0
        for chunk in chunks:
            added = chunk.view(records.dtype)
            records[count : (count := count + len(added))] = added
            self._scratch.release_pages()
        self._records = records[:count]
        self._nodes: list[tuple[tuple[int, ...], int]] = []
        self._times: list[float] = []

    def batches(self, header: np.void) -> Iterator[list[np.ndarray]]:
        """The bytes of each node that has points, several at a time. The header has their extent."""
        job, total = self._job, len(self._records)
        self._octree = Octree(self._records, header, self._scratch, job.name, job.progress)
        self._records = self._records[:0].copy()
        job.checksum = 0
        batch: list[np.ndarray] = []
        done = batched = 0
        for key, records in self._octree.nodes():
            self._nodes.append((key, len(records)))
            if len(records):
                batch.append(self._in_time_order(records).view(np.uint8))
                job.add_to_checksum(batch[-1].view(self._record.dtype))
                done += len(records)
            if done - batched >= _BATCH or (batch and done == total):
                job.progress(f"Compressing {job.name}", done / total)
                yield batch
                batch, batched = [], done
                self._scratch.release_pages()

    def _in_time_order(self, records: np.ndarray) -> np.ndarray:
        """LAZ predicts each point from the one before, so the order of scanning compresses best."""
        times = records.view(self._record.dtype)["gps_time"]
        if len(known := times[np.isfinite(times)]):
            self._times += [known.min(), known.max()]
        return records.take(times.argsort(kind="stable"))

    def index(self, file: BinaryIO, points_start: int, compression: lazrs.LazVlr) -> tuple[Vlr, bytes]:
        """The info VLR, and the hierarchy's EVLR for the end of the file, once the batches are compressed into it."""
        end = file.tell()
        file.seek(points_start)
        sizes = (size for _, size in lazrs.read_chunk_table(file, compression))
        file.seek(end)
        offset = points_start + 8  # past the place of the chunk table
        entries = []
        for key, count in self._nodes:
            size = next(sizes) if count else 0
            entries.append(_ENTRY.pack(*key, offset if count else 0, size, count))
            offset += size
        page, octree = b"".join(entries), self._octree
        times = min(self._times, default=0), max(self._times, default=0)
        info = _INFO.pack(*octree.centre, octree.half_size, octree.spacing, end + EVLR.size, len(page), *times)
        return Vlr(COPC, _INFO_ID, b"COPC info", info), EVLR.pack(
            0, COPC, _HIERARCHY_ID, len(page), b"EPT hierarchy"
        ) + page
