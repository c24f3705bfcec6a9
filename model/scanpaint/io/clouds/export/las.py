"""The LAS, LAZ and COPC writer. It copies the source's header, records and fields as bytes, so that none is lost."""

import io
import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import laspy
import lazrs
import numpy as np

from scanpaint.errors import FormatError, error_context
from scanpaint.io.clouds.crs import crs_of
from scanpaint.io.clouds.export.added import added_to
from scanpaint.io.clouds.export.convert import Conversion, Limits
from scanpaint.io.clouds.export.copc import COPC, CopcPoints, check_copc, copc_layout, extended_records
from scanpaint.io.clouds.export.las_record import ColouredRecord
from scanpaint.io.clouds.export.originals import originals_of
from scanpaint.io.clouds.export.targets import is_copc
from scanpaint.io.clouds.export.tile import SourceTile, TileExport
from scanpaint.io.clouds.formats import las_layout
from scanpaint.io.clouds.formats.las import LasChunk, las_chunks
from scanpaint.io.clouds.formats.las_crs import crs_and_units, with_crs
from scanpaint.io.clouds.formats.las_layout import EXTRA_BYTES, LASZIP, PROVENANCE, LasLayout, Vlr, read_layout
from scanpaint.runtime.threads import parallel_each

_COPY_BYTES = 16 << 20
_MOST_FIELDS = 341
"""Descriptors that fit in a VLR."""


def check_las(source: SourceTile, output: Path) -> None:
    """Refuses what LAS or LAZ cannot hold. Only point formats 9 and 10, on their way to LAZ, have to be read for it."""
    names = source.tile.dimensions
    if not source.is_las and len(names) > _MOST_FIELDS:
        raise FormatError(f"LAS has no room for its {len(names)} fields; export to .ply")
    if source.is_las and is_copc(output.name):
        check_copc(source)
    if source.is_las and output.suffix.lower() == ".laz" and {"wavepacket_index", "scanner_channel"} <= set(names):
        channels = set[int]()
        for chunk in source.scan.chunks():
            channels.update(np.unique(chunk.fields["scanner_channel"][source.inside_box(chunk)]).tolist())
            if len(channels) > 1:
                raise FormatError("LAZ would corrupt the waveforms of several scanner channels; export to .las")


def write_las(job: TileExport, path: Path, intensity_limits: Limits | None) -> None:
    source = job.source
    is_compressed = path.suffix.lower() == ".laz"
    to_copc = is_copc(job.name)
    conversion = None if source.is_las else Conversion(source, intensity_limits)
    with error_context(source.tile.path):
        file = conversion.as_file() if conversion else source.tile.path.open("rb")
        stored = read_layout(file)

    def chunks() -> Iterator[LasChunk]:
        return conversion.chunks() if conversion else las_chunks(source.tile.path, stored, is_compressed)

    with file, path.open("w+b") as target:
        layout = _output_layout(source, stored)
        layout = copc_layout(layout) if to_copc else layout
        keeps_ranges = source.is_las and not (source.box or job.drops_points)
        with error_context(source.tile.path):
            record = ColouredRecord(layout, originals_of(job, has_16_bits=True), added_to(source.scan), keeps_ranges)
        response = job.intensity_response(chunk.records["intensity"] for chunk in chunks())
        compression = _compression_of(record, to_copc) if is_compressed else None
        is_legacy = layout.point_format < 6
        extremes: list[np.ndarray] = []
        by_return = np.zeros(16, np.int64)

        def coloured() -> Iterator[np.ndarray]:
            for chunk, inside, added in job.to_write(chunks()):
                points = chunk.records[inside]
                points = extended_records(points, stored.point_format) if to_copc else points
                records = record.fill(points, added, job.las_gain, source.tile.has_16_bit_colour)
                if response:
                    records["intensity"] = added.painted_intensity(points["intensity"], response)
                if len(points):
                    xyz = chunk.xyz.stored[:, inside] if source.is_las else np.stack([points[axis] for axis in "XYZ"])
                    extremes.extend([xyz.max(axis=1), xyz.min(axis=1)])
                by_return[:] += np.bincount(points["bit_fields"] & (7 if is_legacy else 15), minlength=16)
                yield records.view(np.uint8)

        header_bytes = bytearray(layout.header_bytes)
        vlrs = _packed_vlrs(job, layout, record, compression)
        target.write(b"".join([header_bytes, *vlrs, layout.padding]))
        header = las_layout.header_view(header_bytes)
        header["minor"] = max(header["minor"], 2)  # colour came with 1.2, whose header is the same size
        header["points_start"] = target.tell()
        header["vlr_count"] = len(vlrs)
        header["point_format"] = record.point_format | (las_layout.COMPRESSED if compression else 0)
        header["point_size"] = record.dtype.itemsize
        hierarchy = b""
        if to_copc:
            copc = CopcPoints(job, record, coloured(), path.parent)
            _set_totals(header, extremes, by_return, is_legacy)
            _write_points(copc.batches(header), target, compression)
            info, hierarchy = copc.index(target, int(header["points_start"]), compression)
            layout = replace(layout, vlrs=(info, *layout.vlrs[1:]))
        else:
            _write_points(coloured(), target, compression)
            _set_totals(header, extremes, by_return, is_legacy)
        _write_evlrs(hierarchy, layout, file, source.tile.path, target, header)
        target.seek(0)
        target.write(b"".join([header_bytes, *_packed_vlrs(job, layout, record, compression)]))  # with the checksum


def _output_layout(source: SourceTile, layout: LasLayout) -> LasLayout:
    """The source's layout, with the CRS that it was read in, and with its extra dimensions described in a VLR."""
    # The source's COPC records describe its compressed chunks, which are written anew.
    vlrs, evlrs = (tuple(one for one in records if one.key[0] != COPC) for records in (layout.vlrs, layout.evlrs))
    layout = replace(layout, vlrs=vlrs, evlrs=evlrs)
    # A LAS file keeps its own CRS, or its lack of one, unless an option or a .prj gave another.
    is_given = source.cloud.source.options.crs or (source.scan.crs and not crs_and_units(layout)[0])
    if (is_given or not source.is_las) and (crs := crs_of(source.cloud.frame)):
        layout = with_crs(layout, crs)
    # Most readers look for the descriptors only among the VLRs, and a second record confuses them.
    for evlr in (evlr for evlr in layout.evlrs if evlr.key == EXTRA_BYTES):
        earlier = next((vlr for vlr in reversed(layout.vlrs) if vlr.key == EXTRA_BYTES), replace(evlr, data=b""))
        data = evlr.data if evlr.data.startswith(earlier.data) else earlier.data + evlr.data
        vlrs = (*(vlr for vlr in layout.vlrs if vlr is not earlier), replace(earlier, data=data))
        layout = replace(layout, vlrs=vlrs, evlrs=tuple(other for other in layout.evlrs if other is not evlr))
    return layout


def _compression_of(record: ColouredRecord, varies_chunks: bool) -> lazrs.LazVlr:
    extra_size = record.dtype.itemsize - laspy.PointFormat(record.point_format).size
    settings = bytes(lazrs.LazVlr.new_for_compression(record.point_format, extra_size, varies_chunks).record_data())
    # lazrs calls its coding of wave packets version 2. It is version 1, and LASzip opens it under no other name.
    return lazrs.LazVlr(settings.replace(struct.pack("<3H", 9, 29, 2), struct.pack("<3H", 9, 29, 1)))


def _packed_vlrs(job: TileExport, layout: LasLayout, record: ColouredRecord, laz: lazrs.LazVlr | None) -> list[bytes]:
    described = layout.find(EXTRA_BYTES)
    kept = [vlr for vlr in layout.vlrs if vlr.key not in (LASZIP, PROVENANCE)]
    vlrs = [replace(vlr, data=record.descriptors) if vlr is described else vlr for vlr in kept]
    if described is None:
        vlrs.append(Vlr(*EXTRA_BYTES, b"Extra bytes", record.descriptors))
    description = b"Partly synthetic colour" if job.is_partly_measured else b"Synthetic colour"
    vlrs.append(Vlr(*PROVENANCE, description, job.provenance_json(8 if job.las_gain == 1 else 16).encode()))
    if laz:
        vlrs.append(Vlr(*LASZIP, b"lazrs", bytes(laz.record_data())))
    return [vlr.packed() for vlr in vlrs]


def _write_points(chunks: Iterable[Any], target: BinaryIO, compression: lazrs.LazVlr | None) -> None:
    """Writes on another thread, while the next chunk is read and coloured. For COPC, each is a list of nodes.

    That also keeps Ctrl+C, which Python raises on the main thread, away from lazrs: it turns whatever is raised while
    it writes into an error of its own.
    """
    if compression is None:
        parallel_each(target.write, chunks, threads=1)
        return
    try:
        compressor = lazrs.ParLasZipCompressor(target, compression)
        compress = compressor.compress_chunks if compression.uses_variable_size_chunks() else compressor.compress_many
        steps = chain((partial(compress, data) for data in chunks), [compressor.done])
        parallel_each(lambda step: step(), steps, threads=1)
    except lazrs.LazrsError as error:
        raise OSError(f"writing failed ({error})") from error
    target.seek(0, io.SEEK_END)


def _write_evlrs(
    first: bytes, layout: LasLayout, source: BinaryIO, name: Path, target: BinaryIO, header: np.void
) -> None:
    """Writes a new one, if `first` holds any, and copies the source's."""
    if header["minor"] >= 4:
        header["evlr_count"] = bool(first) + len(layout.evlrs)
        header["evlr_start"] = target.tell() if header["evlr_count"] else 0
    target.write(first)
    for evlr in layout.evlrs:
        if (waveforms := int(layout.header["waveform_start"])) in evlr.span:
            header["waveform_start"] = target.tell() + waveforms - evlr.span.start
        for start in evlr.span[::_COPY_BYTES]:
            with error_context(name):
                source.seek(start)
                data = source.read(min(_COPY_BYTES, evlr.span.stop - start))
            target.write(data)


def _set_totals(header: np.void, extremes: list[np.ndarray], by_return: np.ndarray, is_legacy: bool) -> None:
    """Sets the bounds, from stored coordinates, and the counts. A source's can be wrong, or clipped."""
    xyz = np.array(extremes or [np.zeros(3)]) * header["scale"] + header["offset"]
    header["extent"] = np.stack([xyz.max(axis=0), xyz.min(axis=0)], axis=1)
    header["legacy_count"] = by_return.sum() * is_legacy
    header["legacy_by_return"] = by_return[1:6] * is_legacy
    if header["minor"] >= 4:
        header["count"] = by_return.sum()
        header["by_return"] = by_return[1:]
