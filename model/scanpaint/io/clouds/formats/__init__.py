"""One reader for each kind of cloud file. All give a `Scan`."""

import math
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError, parsing
from scanpaint.io.clouds.crs import parsed_crs, same_grid
from scanpaint.io.clouds.formats.scan import Chunk, Scan
from scanpaint.io.tables import open_text

_READERS = {
    "las": (".las", ".laz"),
    "e57": (".e57",),
    "ply": (".ply",),
    "pcd": (".pcd",),
    "pts": (".pts",),
    "ptx": (".ptx",),
    "kitti": (".bin",),
    "text": (".xyz", ".txt", ".csv", ".tsv", ".asc", ".xyzi", ".xyzrgb", ".fuse"),
}
"""Each reader's module and suffixes. A new format takes a module with `read(path, options) -> Scan`, and a line here.

The module is imported when it is first needed. It raises FormatError, and `open_scan` adds the file's name.
"""
_READER_OF = {suffix: module for module, suffixes in _READERS.items() for suffix in suffixes}
CLOUD_SUFFIXES = tuple(_READER_OF)
_MAX_PRJ = 100_000
"""Characters. The longest WKT has a few thousand."""


def format_of(path: Path) -> str | None:
    """The name of the reader for this suffix."""
    return _READER_OF.get(path.suffix.lower())


def open_scan(path: Path, options: CloudOptions) -> Scan:
    """The opened file. Damage is reported under its name, whether it is met now or while the chunks are read."""
    with parsing(path):
        if not path.stat().st_size:
            raise FormatError("the file is empty")
        if not format_of(path):
            raise FormatError(f"not a kind of cloud that scanpaint reads ({' '.join(CLOUD_SUFFIXES)})")
        scan = import_module(f"{__name__}.{format_of(path)}").read(path, options)

    def chunks() -> Iterator[Chunk]:
        with parsing(path):
            yield from scan.chunks()

    return replace(scan if options.crs else _with_prj(scan, path), chunks=chunks)


def prj_files(path: Path) -> tuple[Path, ...]:
    """The files beside a cloud that would give its CRS."""
    return path.with_suffix(".prj"), path.with_suffix(".PRJ"), path.with_name(f"{path.name}.prj")


def _with_prj(scan: Scan, path: Path) -> Scan:
    """The scan with the CRS of the .prj file beside it, unless it states one of its own."""
    if (prj := next(filter(Path.is_file, prj_files(path)), None)) is None:
        return scan
    with parsing(prj), open_text(prj) as file:
        crs = parsed_crs(file.read(_MAX_PRJ).strip())
    if scan.crs:
        if crs is None or same_grid(scan.crs, crs):
            return scan
        notice = f"{prj.name} gives another CRS ({crs.name}) than the file's own, and is ignored (--crs)"
    elif crs is None:
        notice = f"{prj.name} holds no CRS that can be read, and is ignored (--crs)"
    else:
        across = scan.metres_per_unit[0]
        if across and crs.axis_info and not math.isclose(across, crs.axis_info[0].unit_conversion_factor):
            scan = replace(scan, metres_per_unit=(None, None))
        return replace(scan, crs=crs)
    return replace(scan, notices=(*scan.notices, notice))
