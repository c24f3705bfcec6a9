"""PLY. The vertices' numbers are the cloud; faces and lists are only carried over to an export."""

import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError, needing_extra, parsing, wrap_parse_errors
from scanpaint.io.clouds.crs import parsed_crs
from scanpaint.io.clouds.formats.counted import check_count, field_batches, filled
from scanpaint.io.clouds.formats.names import PLY_CRS, PLY_PROVENANCE
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import Columns, Spool, record_batches

with needing_extra("formats"):
    from plyfile import PlyData, PlyElement, PlyListProperty

_WIDE_INTEGER = re.compile(r"^property (u?int64) +(\S+)", re.MULTILINE)
"""A 64-bit integer property, which the standard lacks. plyfile is given a double, which has the same size."""


def read(path: Path, options: CloudOptions) -> Scan:
    ply = PlyFile(path)
    crs = parsed_crs(ply.comment(PLY_CRS) or "")
    unread = ", ".join(ply.unread)[:200]
    notices = [f"only its vertices are used; a .ply export keeps {unread}"] if unread else []
    return Spool(ply.vertex_batches()).scan(crs=crs, notices=notices, provenance=ply.comment(PLY_PROVENANCE))


class PlyFile:
    """A PLY file whose header has been read. `PlyData.read` would allocate whatever that claims."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with parsing(path), path.open("rb") as file:
            text = _header_text(file)
            self._start = file.tell()
            self._room = file.seek(0, io.SEEK_END) - self._start
            self._header_bytes = _WIDE_INTEGER.sub(r"property double \2", text).encode()
            with wrap_parse_errors("header"):
                self.header = PlyData._parse_header(io.BytesIO(self._header_bytes))
            if "vertex" not in self.header:
                raise FormatError("it holds no points: it has no vertex element")
            if any(not 0 <= element.count <= self._room for element in self.header):
                raise FormatError("the file is truncated or damaged: its header claims more than it holds")
        properties = text.partition("element vertex ")[2].partition("\nelement ")[0]
        self._wide = {name: kind for kind, name in _WIDE_INTEGER.findall(properties)}
        self.lists = {one.name: one for one in self.header["vertex"].properties if isinstance(one, PlyListProperty)}
        """The vertices' list properties."""
        self.unread = [*(one.name for one in self.header if one.name != "vertex" and one.count), *self.lists]
        """The names of what no chunk gives: other elements, such as "face", and those lists."""

    def comment(self, start: str) -> str | None:
        """The rest of the first comment with this start."""
        return next((text.removeprefix(start) for text in self.header.comments if text.startswith(start)), None)

    def _read_whole(self, what: str) -> PlyData:
        """All the elements. `what` names those that are wanted, for an error."""
        with parsing(self._path), wrap_parse_errors(what), self._path.open("rb") as file:
            file.seek(self._start)
            return PlyData.read(io.BytesIO(self._header_bytes + file.read()), mmap=False)

    def vertex_batches(self) -> Iterator[Columns]:
        vertex = self.header["vertex"]
        wide = {} if self.header.text else self._wide
        with self._path.open("rb") as file:
            file.seek(self._start)
            if self.lists or self.header.elements[0] is not vertex:
                records = self._read_whole("points")["vertex"].data
                kinds = {one.name: one.dtype("=") for one in vertex.properties if one.name not in self.lists}
                batches: Iterable[Columns] = [{name: records[name].astype(kind) for name, kind in kinds.items()}]
            elif self.header.text:  # which plyfile parses forty times slower
                declared = np.dtype([(one.name, self._wide.get(one.name, one.dtype())) for one in vertex.properties])
                batches = field_batches(filled(io.TextIOWrapper(file, errors="replace")), vertex.count, declared)
            else:
                check_count(vertex.count, self._room // max(vertex.dtype().itemsize, 1))
                batches = record_batches(file, vertex.dtype(self.header.byte_order), vertex.count)
            for columns in batches:
                yield {name: values.view(wide.get(name, values.dtype)) for name, values in columns.items()}

    def check_clipping(self) -> None:
        """Refuses lists and elements that go by the vertices' numbers, since dropping points changes those."""
        for element in self.header:
            for field in element.properties if element.count else ():
                refers_to_vertices = element.name != "vertex" and field.name.startswith("vertex")
                if refers_to_vertices or isinstance(field, PlyListProperty):
                    broken = f"{field.name} of its {element.name}s"
                    raise FormatError(f"dropping points or a clip box would break {broken}; export all of it")

    def add_unread(self, export: Path) -> None:
        """Rewrites a PLY export with the list properties and other elements."""
        written = PlyData.read(export, mmap=False)
        vertices = written["vertex"].data
        written.elements = self._elements({name: vertices[name] for name in vertices.dtype.names})
        written.write(export)

    def unread_as_ply(self) -> bytes:
        """The list properties and other elements, as a PLY file of their own."""
        file = io.BytesIO()
        PlyData(self._elements({}), byte_order="<").write(file)
        return file.getvalue()

    def _elements(self, columns: dict[str, np.ndarray]) -> list[PlyElement]:
        """All the elements, with `columns` in place of the vertices' numbers."""
        ply = self._read_whole("faces or other elements")
        others = [element for element in ply if element.name != "vertex"]
        columns = columns | {name: ply["vertex"][name] for name in self.lists}
        if not columns:
            return others
        data = np.rec.fromarrays(list(columns.values()), [(name, values.dtype) for name, values in columns.items()])
        len_types = {name: field.len_dtype for name, field in self.lists.items()}
        val_types = {name: field.val_dtype for name, field in self.lists.items()}
        return [PlyElement.describe(data.view(np.ndarray), "vertex", len_types, val_types), *others]


def _header_text(file: BinaryIO) -> str:
    """The header in ASCII, without the trailing spaces and the type bool, which plyfile refuses."""
    lines = [file.readline(100).strip()]
    if lines != [b"ply"]:
        raise FormatError("not a PLY file: it does not start with ply")
    while lines[-1] != b"end_header":
        if len(lines) > 10_000 or not (line := file.readline(100_000)):
            raise FormatError("the file is truncated or damaged: its header has no end")
        lines.append(line.strip().replace(b"property bool ", b"property uchar "))
    return b"\n".join([*lines, b""]).decode(errors="replace").encode("ascii", "replace").decode()
