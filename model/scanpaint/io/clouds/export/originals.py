"""What an export keeps as original_<name>: fields whose names it needs, and colours that may have been measured.

Another program can recolour an export and leave its records in place. So an export records a checksum of its colours,
and only colour that still matches it is known to be generated.
"""

import re
import zlib
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from scanpaint.cloud.colours import ColourSource, as_8_bits
from scanpaint.cloud.options import CloudOptions
from scanpaint.io.clouds.export.added import TO_16_BITS, AddedValues, Fields, added_to
from scanpaint.io.clouds.export.tile import CHECKSUM_KEY, DEPTH_KEY, TileExport
from scanpaint.io.clouds.formats import open_scan
from scanpaint.io.clouds.formats.names import COLOURS
from scanpaint.io.clouds.formats.scan import Chunk
from scanpaint.io.clouds.listing import parsed_provenance

Key = TypeVar("Key")


class Originals(Enum):
    """Which of a source's colours are kept."""

    NONE = auto()
    MEASURED = auto()
    ALL = auto()

    def of(self, channel: np.ndarray, fields: Fields | np.ndarray) -> np.ndarray:
        """What is kept of one of the source's colour channels. Black stands for no colour."""
        if self == Originals.MEASURED:
            return channel * (fields["colour_source"] >= ColourSource.PHOTO)
        return channel


def originals_of(job: TileExport, has_16_bits: bool) -> Originals:
    """The colours that would otherwise be lost, in a format that `has_16_bits` for them or only 8."""
    scan, tile = job.source.scan, job.source.tile
    if not tile.has_colour:
        return Originals.NONE
    if "colour_source" not in added_to(scan):
        return Originals.ALL
    record = parsed_provenance(scan.provenance or "")
    checksum: int | None = 0
    loses_colour = loses_measured = False
    for chunk, added in job.coloured(scan.chunks()):
        checksum = _checksum_after(checksum, chunk, record)
        lost = _is_lost(chunk.fields, added, TO_16_BITS if tile.has_16_bit_colour else 1)
        lost &= ~(added.is_kept & has_16_bits)
        loses_colour |= bool(lost.any())
        loses_measured |= bool((chunk.fields["colour_source"][lost] >= ColourSource.PHOTO).any())
    if checksum is not None and record.get(CHECKSUM_KEY) == f"{checksum:08x}":
        return Originals.MEASURED if loses_measured else Originals.NONE
    return Originals.ALL if loses_colour else Originals.NONE


@lru_cache(4096)
def is_recoloured(export: Path, stamp: tuple[int, int]) -> bool:
    """Whether an export's colours differ from its checksum, if it has one. `stamp` keeps the cache fresh."""
    scan = open_scan(export, CloudOptions())
    record = parsed_provenance(scan.provenance or "")
    if not scan.count or CHECKSUM_KEY not in record:
        return False
    if not {*COLOURS, "colour_source"} <= set(scan.names):
        return True
    checksum: int | None = 0
    for chunk in scan.chunks():
        checksum = _checksum_after(checksum, chunk, record)
    return checksum is None or f"{checksum:08x}" != record[CHECKSUM_KEY]


def _checksum_after(checksum: int | None, chunk: Chunk, record: dict[str, Any]) -> int | None:
    """The checksum with a chunk of an export added. None once it has a colour that scanpaint cannot have written."""
    stored = np.column_stack([chunk.fields[name] for name in COLOURS])
    source = chunk.fields["colour_source"]
    if checksum is None or source.dtype != np.uint8:
        return None
    is_16_bit = stored.dtype != np.uint8 and record.get(DEPTH_KEY) != 8
    rgb = as_8_bits(stored) if is_16_bit else stored.astype(np.uint8)
    is_exact = (stored == rgb * (TO_16_BITS if is_16_bit else 1)).all(axis=1)
    if not (is_exact | ((source == ColourSource.MEASURED) & is_16_bit)).all():
        return None
    return zlib.crc32(np.column_stack([rgb, source]).tobytes(), checksum)


def _is_lost(fields: Fields, added: AddedValues, gain: np.integer | int) -> np.ndarray:
    """A mask of the points whose colour is neither among the originals already, nor measured again just as it was."""
    rgb = np.column_stack([fields[name] for name in COLOURS])
    is_measured = added.values["colour_source"] >= ColourSource.PHOTO
    lost = rgb.any(axis=1) & ~(is_measured & (rgb == added.values["rgb"] * gain).all(axis=1))
    for red in (name for name in fields if name.startswith("original_red")):
        names = [red.replace("red", colour, 1) for colour in COLOURS]
        if set(names) <= set(fields):
            lost &= np.any([fields[name] != channel for name, channel in zip(names, rgb.T, strict=True)], axis=0)
    return lost


def original_names(taken: Iterable[str]) -> list[str]:
    """original_red, original_green and original_blue, numbered if one of them is taken."""
    taken = {name.lower() for name in taken}
    triples = ([f"original_{colour}{end}" for colour in COLOURS] for end in _endings())
    return next(names for names in triples if taken.isdisjoint(names))


def lettered(name: str) -> str:
    """The name, made to start with a letter: PDAL refuses a whole file for one that does not."""
    return name if re.match("[A-Za-z]", name) else f"field_{name}"


def distinct_names(wanted: Mapping[Key, str], reserved: Iterable[str], longest: int = 1000) -> dict[Key, str]:
    """Names of at most `longest` bytes that differ in more than letter case, which PDAL ignores.

    A reserved name becomes original_<name>, and a repeat is numbered. Fields that can keep their names choose first.
    """
    reserved = {name.lower() for name in reserved}
    taken = set(reserved)
    names = {}
    for key, name in sorted(wanted.items(), key=lambda item: (item[1].lower() in reserved, item[0] != item[1])):
        stem = (f"original_{name}" if name.lower() in reserved else name).encode()
        numbered = (stem[: longest - len(end)].decode(errors="ignore") + end for end in _endings())
        names[key] = next(candidate for candidate in numbered if candidate.lower() not in taken)
        taken.add(names[key].lower())
    return {key: names[key] for key in wanted}


def _endings() -> Iterable[str]:
    """Nothing, then _2, _3 and so on."""
    return (f"_{number}" if number > 1 else "" for number in count(1))
