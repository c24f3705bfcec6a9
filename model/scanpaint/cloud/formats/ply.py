"""PLY. Only the vertices are used."""

import io
from pathlib import Path

import numpy as np

from scanpaint.cloud.formats.counted import check_count, fields_of, filled
from scanpaint.cloud.formats.damage import damage_to
from scanpaint.cloud.formats.las_crs import parsed_crs
from scanpaint.cloud.formats.scan import Scan
from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import needing_extra

with needing_extra("formats"):
    from plyfile import PlyData, PlyListProperty

CRS_COMMENT = "crs "
_MAX_HEADER = 1 << 20


def read(path: Path, options: CloudOptions) -> Scan:
    with path.open("rb") as file:
        start = io.BytesIO(file.read(_MAX_HEADER))
        with damage_to("header"):
            # `read` alone would allocate whatever the header claims, and parse text forty times slower.
            header = PlyData._parse_header(start)
        if "vertex" not in header:
            raise ValueError("it holds no points: it has no vertex element")
        vertex, room = header["vertex"], path.stat().st_size - file.seek(start.tell())
        if any(not 0 <= element.count <= room for element in header):
            raise ValueError("the file is truncated or damaged: its header claims more than it holds")
        is_plain = header.elements[0] is vertex and not any(isinstance(p, PlyListProperty) for p in vertex.properties)
        if is_plain and header.text:
            columns = fields_of(filled(io.TextIOWrapper(file, errors="replace")), vertex.count, vertex.dtype())
        elif is_plain:
            check_count(vertex.count, room // max(vertex.dtype().itemsize, 1))
            columns = _columns(np.fromfile(file, vertex.dtype(header.byte_order), vertex.count))
        else:
            with damage_to("points"):
                columns = _columns(PlyData.read(path, mmap=False)["vertex"].data)
    stated = [comment.removeprefix(CRS_COMMENT) for comment in header.comments if comment.startswith(CRS_COMMENT)]
    return Scan.of_columns(columns, parsed_crs(stated[0]) if stated else None)


def _columns(records: np.ndarray) -> dict[str, np.ndarray]:
    kinds = {name: records.dtype[name] for name in records.dtype.names or ()}
    return {name: records[name].astype(kind.newbyteorder("=")) for name, kind in kinds.items() if not kind.hasobject}
