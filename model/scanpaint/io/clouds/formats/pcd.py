"""The Point Cloud Library's PCD: text, binary or compressed."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError, needing_extra, wrap_parse_errors
from scanpaint.io.clouds.formats.counted import check_count, field_batches, filled
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import Columns, Spool, record_batches

with needing_extra("formats"):
    from pypcd4 import Encoding, MetaData, PointCloud

_MAX_FIELDS = 2000
_PADDING = "#$%&~~"
"""How pypcd4 renames a field called _."""


def read(path: Path, options: CloudOptions) -> Scan:
    with path.open("rb") as file:
        header = _header(file)
        with wrap_parse_errors("header"):
            declared = header.build_dtype()
        if header.data == Encoding.ASCII:
            lines = (line.replace(",", " ") for line in io.TextIOWrapper(file, errors="replace"))
            batches = field_batches(filled(lines), header.points, declared)
        else:
            batches = _binary_batches(path, file, header, declared)
        return Spool(_with_colour(columns, declared) for columns in batches).scan()


def _with_colour(stored: Columns, declared: np.dtype) -> Columns:
    """The columns with a packed colour as channels, and without padding."""
    columns = {name: values for name, values in stored.items() if not name.startswith(_PADDING)}
    for name in [name for name in columns if name.lower() in ("rgb", "rgba")]:
        columns |= _unpacked(columns.pop(name), declared[name], has_alpha=name.lower() == "rgba")
    return columns


def _header(file: BinaryIO) -> MetaData:
    lines = [""]
    while not lines[-1].startswith("DATA"):
        if len(lines) > 1000 or not (line := file.readline(100_000)):
            raise FormatError("it has no PCD header, which ends in a line that starts with DATA")
        lines.append(line.decode(errors="replace").strip())
    with wrap_parse_errors("header"):
        header = MetaData.parse_header(lines)
    if sum(header.count) > _MAX_FIELDS:
        raise FormatError(f"its points have more than the limit of {_MAX_FIELDS:,} fields")
    return header


def _binary_batches(path: Path, file: BinaryIO, header: MetaData, declared: np.dtype) -> Iterator[Columns]:
    room = path.stat().st_size - file.tell()
    if header.data != Encoding.BINARY and header.points:
        packed, unpacked = (int.from_bytes(file.read(4), "little") for _ in range(2))
        if packed > room - 8 or unpacked > 100 * packed:  # LZF cannot pack tighter
            raise FormatError("the file is truncated or damaged: its compressed points are cut short")
        room = unpacked
    check_count(header.points, room // max(declared.itemsize, 1))
    if header.data != Encoding.BINARY:  # compressed points are one block, stored column by column
        with wrap_parse_errors("points"):
            file = io.BytesIO(PointCloud.from_path(path).pc_data.tobytes())
    return record_batches(file, declared, header.points)


def _unpacked(packed: np.ndarray, declared: np.dtype, has_alpha: bool) -> dict[str, np.ndarray]:
    """The channels of a packed colour. It can be the bits of a float, which PCL may write as an integer in text."""
    with np.errstate(all="ignore"):
        is_float = packed.dtype.kind == "f" and declared.kind == "f"
        bits = packed.astype(np.float32).view(np.uint32) if is_float else packed.astype(np.int64)
    shifts = {"red": 16, "green": 8, "blue": 0} | ({"alpha": 24} if has_alpha else {})
    return {channel: (bits >> shift & 255).astype(np.uint8) for channel, shift in shifts.items()}
