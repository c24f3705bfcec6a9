"""The PLY writer: binary, with float64 coordinates, 8-bit colour, and every other field of the source."""

import re
from pathlib import Path

import numpy as np

from scanpaint.errors import FormatError
from scanpaint.io.clouds.crs import crs_of
from scanpaint.io.clouds.export.added import ADDED, AddedValues, added_to
from scanpaint.io.clouds.export.originals import Originals, distinct_names, lettered, original_names, originals_of
from scanpaint.io.clouds.export.tile import SourceTile, TileExport
from scanpaint.io.clouds.formats.names import COLOURS, PLY_CRS, PLY_PROVENANCE
from scanpaint.io.clouds.formats.scan import Chunk
from scanpaint.provenance import PARTLY_MEASURED_CLOUD, SYNTHETIC

_TYPES = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint", "f4": "float"}
_LARGEST_EXACT = 2**53
"""PLY has no 64-bit integers, and its double holds whole numbers up to this."""
_COUNT_WIDTH = 20


def check_ply(source: SourceTile) -> None:
    """Refuses whole numbers that a PLY would round."""
    wide = [name for name, kind in source.scan.types.items() if kind.kind in "iu" and kind.itemsize == 8]
    for chunk in source.scan.chunks() if wide else ():
        for name in wide:
            values = chunk.fields[name][source.inside_box(chunk)]
            if max(int(values.max(initial=0)), -int(values.min(initial=0))) > _LARGEST_EXACT:
                raise FormatError(
                    f"PLY has no 64-bit integers, and would round its field {name}; export to .laz or .las"
                )


def write_ply(job: TileExport, path: Path) -> None:
    source = job.source
    originals = originals_of(job, has_16_bits=False)
    response = job.intensity_response(map(_intensity, source.scan.chunks()))
    vertex = np.dtype([(axis, "<f8") for axis in "xyz"])
    with path.open("wb") as target:
        for chunk, inside, added in job.to_write(source.scan.chunks()):
            fields = {name: values[inside] for name, values in chunk.fields.items()}
            if response:
                fields["intensity"] = added.painted_intensity(_intensity(chunk)[inside], response)
            if added.has_removed and not job.drop_removed:
                fields["withheld"] = (fields.get("withheld", 0) != 0) | added.values["is_removed"]
            columns = _columns(source, chunk.xyz[inside], fields, added, originals)
            if not target.tell():
                vertex = np.dtype([(name, "<" + _code(values.dtype)) for name, values in columns.items()])
                target.write(_header(job, vertex))
            target.write(np.rec.fromarrays(list(columns.values()), dtype=vertex).tobytes())
        target.seek(0)
        target.write(_header(job, vertex))  # with the count and the checksum
    if source.ply and source.ply.unread:
        source.ply.add_unread(path)


def _intensity(chunk: Chunk) -> np.ndarray:
    return chunk.fields.get("intensity", np.zeros(len(chunk), np.uint16))


def _columns(
    source: SourceTile, xyz: np.ndarray, fields: dict[str, np.ndarray], added: AddedValues, originals: Originals
) -> dict[str, np.ndarray]:
    """The properties of some vertices, by name. A field that is an array gives one for each member."""
    replaced = [*(COLOURS if set(COLOURS) <= fields.keys() else ()), *added_to(source.scan)]
    own: dict[str | tuple[str, int], tuple[str, np.ndarray]] = {}
    for name in (name for name in fields if name not in replaced):
        if fields[name].ndim == 1:
            own[name] = name, fields[name]
        else:
            own |= {(name, number): (f"{name}_{number}", member) for number, member in enumerate(fields[name].T)}
    words = {key: name if source.ply else _word(name) for key, (name, _) in own.items()}
    columns = dict(zip(("x", "y", "z", *COLOURS), (*xyz.T, *added.values["rgb"].T), strict=True))
    columns |= {name: own[key][1] for key, name in distinct_names(words, [*columns, *ADDED]).items()}
    if originals != Originals.NONE:
        kept = (originals.of(fields[colour], fields) for colour in COLOURS)
        columns |= zip(original_names(columns), kept, strict=True)
    return columns | {name: added.values[name] for name in ADDED}


def _word(name: str) -> str:
    """A name of ASCII letters, digits and underscores, the only ones that PDAL takes. Other letters become codes."""
    return re.sub(r"\W", "_", lettered(name).encode("ascii", "backslashreplace").decode())


def _code(dtype: np.dtype) -> str:
    code = "u1" if dtype.kind == "b" else dtype.str[1:]
    return code if code in _TYPES else "f8"


def _header(job: TileExport, vertex: np.dtype) -> bytes:
    count = job.tally.total()
    # The notice is padded, so that the header is as long whatever the count turns out to be.
    comments = [job.notice + " " * (_COUNT_WIDTH - len(str(count))), PLY_PROVENANCE + job.provenance_json(8)]
    if crs := crs_of(job.source.cloud.frame):
        comments.append(PLY_CRS + " ".join(crs.to_wkt().split()))
    if ply := job.source.ply:  # whose own comments can name a texture
        replaced = (SYNTHETIC, PARTLY_MEASURED_CLOUD, PLY_PROVENANCE, *([PLY_CRS] if crs else []))
        comments += [text for text in ply.header.comments if not text.startswith(replaced)]
    lines = [
        "ply",
        "format binary_little_endian 1.0",
        *(f"comment {text}" for text in comments),
        *(f"obj_info {text}" for text in (ply.header.obj_info if ply else ())),
        f"element vertex {count}",
        *(f"property {_TYPES.get(vertex[name].str[1:], 'double')} {name}" for name in vertex.names or ()),
        "end_header\n",
    ]
    return "\n".join(lines).encode("ascii", "backslashreplace")
