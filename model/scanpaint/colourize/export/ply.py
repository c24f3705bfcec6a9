"""Binary PLY out: float64 coordinates, 8-bit colour, and every other field of the source."""

import re
from pathlib import Path

import numpy as np

from scanpaint.cloud.formats import open_scan
from scanpaint.cloud.formats.scan import COLOURS, Chunk
from scanpaint.colourize.export.paint import Paint, TileExport

_TYPES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint", "f4": "float"}


def write_ply(job: TileExport, path: Path) -> int:
    """Returns the number of points written."""
    scan, count = open_scan(job.tile.path, job.cloud.source.options), 0
    vertex = np.dtype([(axis, "<f8") for axis in "xyz"])
    with path.open("wb") as target:
        for chunk, kept, paint in job.through((chunk.xyz, chunk) for chunk in scan.chunks()):
            columns = _columns(chunk, kept, paint, job.has_measured_colour)
            if not target.tell():
                vertex = np.dtype([(name, "<" + _code(values.dtype)) for name, values in columns.items()])
                target.write(_header(job, vertex, 0))
            target.write(np.rec.fromarrays(list(columns.values()), dtype=vertex).tobytes())
            count += len(paint.values)
        target.seek(0)
        target.write(_header(job, vertex, count))
    return count


def _columns(chunk: Chunk, kept: slice | np.ndarray, paint: Paint, keeps_original: bool) -> dict[str, np.ndarray]:
    columns = dict(zip("xyz", chunk.xyz[kept].T, strict=True)) | dict(zip(COLOURS, paint.values["rgb"].T, strict=True))
    for name, values in chunk.fields.items():
        if name in COLOURS and not keeps_original:
            continue
        word = f"original_{name}" if name in columns else re.sub(r"[^!-~]", "_", name)
        if values.ndim == 1:
            columns[word] = values[kept]
        else:
            columns |= {f"{word}_{number}": part for number, part in enumerate(values[kept].T)}
    if paint.intensity is not None:
        columns["intensity"] = paint.intensity_over(columns.get("intensity", np.zeros(len(paint.values), np.uint16)))
    return columns | {name: paint.values[name] for name in ("colour_source", "painted_reflectance")}


def _code(dtype: np.dtype) -> str:
    """PLY has no 64-bit integers."""
    code = "u1" if dtype.kind == "b" else dtype.str[1:]
    return code if code in _TYPES else "f8"


def _header(job: TileExport, vertex: np.dtype, count: int) -> bytes:
    crs = job.cloud.frame.crs
    # Padded, so that the header is as long whatever the count turns out to be.
    lines = ["ply", "format binary_little_endian 1.0", f"comment {job.provenance.notice}{' ' * (20 - len(str(count)))}"]
    lines += [f"comment scanpaint {job.provenance.model_dump_json()}"]
    lines += [f"comment crs {' '.join(crs.to_wkt().split())}"] if crs else []
    lines += [f"element vertex {count}"]
    lines += [f"property {_TYPES.get(vertex[name].str[1:], 'double')} {name}" for name in vertex.names or ()]
    return "\n".join([*lines, "end_header", ""]).encode("ascii", "backslashreplace")
