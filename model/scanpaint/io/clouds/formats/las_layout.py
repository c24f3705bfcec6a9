"""A LAS file's header and records as the bytes that they are.

laspy rebuilds the records that it knows, and loses parts of them. It also trusts the header's counts.
"""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np

from scanpaint.errors import FormatError
from scanpaint.io.clouds.formats.counted import check_count

_FIELDS = {  # name: (type, offset), from the LAS 1.4 specification
    "global_encoding": ("<u2", 6),
    "major": ("u1", 24),
    "minor": ("u1", 25),
    "header_size": ("<u2", 94),
    "points_start": ("<u4", 96),
    "vlr_count": ("<u4", 100),
    "point_format": ("u1", 104),
    "point_size": ("<u2", 105),
    "legacy_count": ("<u4", 107),
    "legacy_by_return": ("5<u4", 111),
    "scale": ("3<f8", 131),
    "offset": ("3<f8", 155),
    "extent": ("(3,2)<f8", 179),  # the maximum, then the minimum, of each axis
    "waveform_start": ("<u8", 227),
    "evlr_start": ("<u8", 235),
    "evlr_count": ("<u4", 243),
    "count": ("<u8", 247),
    "by_return": ("15<u8", 255),
}
COMPRESSED = 0x80
"""A flag in `point_format`."""
LASZIP = (b"laszip encoded", 22204)
EXTRA_BYTES = (b"LASF_Spec", 4)
PROJECTION = b"LASF_Projection"
PROVENANCE = (b"scanpaint", 1)
"""The record that marks an export."""
LAS_14_HEADER_SIZE = 375
_VLR = struct.Struct("<H16sHH32s")
EVLR = struct.Struct("<H16sHQ32s")


@dataclass(frozen=True)
class Vlr:
    """A VLR, or the place of an EVLR: those can be gigabytes of waveforms."""

    user_id: bytes
    record_id: int
    description: bytes
    data: bytes = b""
    reserved: int = 0
    span: range = range(0)
    """The record's bytes in its file, with its header."""

    @property
    def key(self) -> tuple[bytes, int]:
        return self.user_id.split(b"\0")[0], self.record_id

    def packed(self) -> bytes:
        if len(self.data) > 0xFFFF:
            raise FormatError("there are too many extra dimensions for LAS")
        return _VLR.pack(self.reserved, self.user_id, self.record_id, len(self.data), self.description) + self.data


@dataclass(frozen=True)
class LasLayout:
    """Everything in a LAS file but its points."""

    header_bytes: bytes
    vlrs: tuple[Vlr, ...]
    padding: bytes
    """The bytes between the VLRs and the points."""
    evlrs: tuple[Vlr, ...]
    points_end: int

    @property
    def header(self) -> np.void:
        return header_view(bytearray(self.header_bytes))

    @cached_property
    def count(self) -> int:
        """The number of points. Some writers of LAS 1.4 fill in only the legacy count."""
        return int((self.header["minor"] >= 4 and self.header["count"]) or self.header["legacy_count"])

    @property
    def is_compressed(self) -> bool:
        return bool(self.header["point_format"] & COMPRESSED)

    @property
    def point_format(self) -> int:
        return int(self.header["point_format"] & 0x3F)

    @property
    def point_size(self) -> int:
        return int(self.header["point_size"])

    @property
    def room(self) -> int:
        """The number of points that an uncompressed file has room for."""
        return max(0, self.points_end - int(self.header["points_start"])) // max(1, self.point_size)

    def find(self, key: tuple[bytes, int]) -> Vlr | None:
        """The first VLR with this key, or else the first EVLR."""
        return next((record for record in (*self.vlrs, *self.evlrs) if record.key == key), None)


def header_view(header: bytearray) -> np.void:
    """The fields that this header's version has. Writing to them changes `header`."""
    size = _header_size(header[_FIELDS["minor"][1]])
    fields: Any = {name: (np.dtype(kind), at) for name, (kind, at) in _FIELDS.items() if at < size}
    return np.frombuffer(header, np.dtype(fields), 1)[0]


def read_layout(file: BinaryIO) -> LasLayout:
    """Read the header and records. A file that is shorter than its header says is refused."""
    size = file.seek(0, 2)
    file.seek(0)
    start = file.read(LAS_14_HEADER_SIZE)
    if not start.startswith(b"LASF"):
        raise FormatError("not a LAS or LAZ file: it does not start with LASF")
    header = header_view(bytearray(start.ljust(LAS_14_HEADER_SIZE, b"\0")))
    header_size = int(header["header_size"])
    points_start = int(header["points_start"])
    if size < max(227, points_start):
        raise FormatError("the file is truncated: it ends inside its header")
    if header["major"] != 1 or header["minor"] > 5:
        raise FormatError(f"LAS version {header['major']}.{header['minor']} is not known")
    if not _header_size(header["minor"]) <= header_size <= points_start:
        raise FormatError("the header is damaged: its size and the start of the points do not fit together")
    if not (np.isfinite([header["scale"], header["offset"]]).all() and header["scale"].all()):
        raise FormatError("the header is damaged: a scale is zero, or a scale or offset is not a number")
    file.seek(0)
    header_bytes = file.read(header_size)
    vlrs = _read_records(file, int(header["vlr_count"]), points_start, extended=False)
    padding = file.read(points_start - file.tell())
    evlrs: tuple[Vlr, ...] = ()
    if header["minor"] >= 4 and header["evlr_count"]:
        file.seek(min(int(header["evlr_start"]), size))
        evlrs = _read_records(file, int(header["evlr_count"]), size, extended=True)
    elif header["minor"] == 3 and points_start < header["waveform_start"] < size:
        evlrs = (Vlr(b"LASF_Spec", 65535, b"", span=range(int(header["waveform_start"]), size)),)
    layout = LasLayout(header_bytes, vlrs, padding, evlrs, evlrs[0].span.start if evlrs else size)
    if not layout.is_compressed:
        check_count(layout.count, layout.room)
    return layout


def _header_size(minor: int) -> int:
    return 227 if minor < 3 else 235 if minor == 3 else LAS_14_HEADER_SIZE


def _read_records(file: BinaryIO, count: int, end: int, extended: bool) -> tuple[Vlr, ...]:
    head = EVLR if extended else _VLR
    records = []
    damage = FormatError(
        "the file is truncated or damaged: its last records (EVLRs) are cut short"
        if extended
        else "the header is damaged: its records (VLRs) run into the points"
    )
    if count * head.size > end - file.tell():
        raise damage
    for _ in range(count):
        start = file.tell()
        reserved, user_id, record_id, length, description = head.unpack(file.read(head.size).ljust(head.size, b"\0"))
        span = range(start, start + head.size + length)
        if span.stop > end:
            raise damage
        key = user_id.split(b"\0")[0], record_id
        data = file.read(length) if not extended or key == EXTRA_BYTES or key[0] == PROJECTION else b""
        records.append(Vlr(user_id, record_id, description, data, reserved, span))
        file.seek(span.stop)
    return tuple(records)
