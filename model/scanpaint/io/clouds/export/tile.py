"""One tile's export: its source, opened again, and the passes that a writer makes over it."""

import json
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from scanpaint.cloud.cloud import Cloud, Tile
from scanpaint.cloud.colours import ColourSource, as_8_bits
from scanpaint.cloud.frame import LocalBox
from scanpaint.edits import Box
from scanpaint.errors import FormatError, error_context
from scanpaint.io.clouds.export.added import ADDED, ADDED_KEY, SAMPLE_SIZE, TO_16_BITS, AddedValues
from scanpaint.io.clouds.formats import format_of, open_scan
from scanpaint.io.clouds.formats.names import COLOURS
from scanpaint.io.clouds.formats.scan import Chunk, Scan
from scanpaint.io.clouds.listing import SOURCE_KEY, CloudHeader
from scanpaint.progress import Progress
from scanpaint.provenance import PARTLY_MEASURED_CLOUD, SYNTHETIC, Provenance

if TYPE_CHECKING:
    from scanpaint.io.clouds.formats.ply import PlyFile

AnySized = TypeVar("AnySized", bound=Sized)
AnyChunk = TypeVar("AnyChunk", bound=Chunk)
CHECKSUM_KEY = "colour_crc32"
DEPTH_KEY = "colour_bits"
LAS_WHITE = 65535
_BRIGHTEST = 1e6
"""As a multiple of the highest intensity that was measured: beyond any paint."""


class SourceTile:
    """One of a cloud's files, which must still be as it was read, and the box that clips it."""

    def __init__(self, cloud: Cloud, box: Box | None, index: int) -> None:
        self.cloud = cloud
        self.box = box
        self.tile = cloud.source.tiles[index]
        self.is_las = format_of(self.tile.path) == "las"
        start = sum(tile.count for tile in cloud.source.tiles[:index])
        self.place = slice(start, start + self.tile.count)
        self.check_unchanged()
        self.origin = CloudHeader(self.tile.path).origin

    def check_unchanged(self) -> None:
        with error_context(self.tile.path):
            if Tile.stamp_of(self.tile.path) != self.tile.stamp:
                raise FormatError("the file has changed since it was opened; open it again before exporting")

    @cached_property
    def scan(self) -> Scan:
        return open_scan(self.tile.path, self.cloud.source.options)

    @cached_property
    def ply(self) -> "PlyFile | None":
        """The source, if it is a PLY."""
        if format_of(self.tile.path) != "ply":
            return None
        from scanpaint.io.clouds.formats.ply import PlyFile

        return PlyFile(self.tile.path)

    def inside_box(self, chunk: Chunk) -> slice | np.ndarray:
        if not self.box:
            return slice(None)
        local = chunk.xyz.upright(self.cloud.source.options.up).in_frame(self.cloud.frame)
        return LocalBox.of(self.box, self.cloud.frame).contains(local.T)


@dataclass
class TileExport:
    """What a writer needs to colour one tile, and an account of the points that it has been given."""

    source: SourceTile
    added: AddedValues
    provenance: Provenance
    name: str
    progress: Progress
    drop_removed: bool
    tally: Counter[int] = field(default_factory=Counter)
    """The number of points with each colour_source."""
    checksum: int = 0
    """The CRC-32 of each point's 8-bit red, green, blue and colour_source."""

    @cached_property
    def _sources(self) -> set[int]:
        """The values of colour_source among the tile's points."""
        sources = self.added.values["colour_source"]
        chunks = self.source.cloud.scratch.chunks(len(sources))
        found = {int(value) for chunk in chunks for value in np.flatnonzero(np.bincount(sources[chunk]))}
        return found if self.source.tile.has_colour else found - {ColourSource.MEASURED}

    @property
    def drops_points(self) -> bool:
        return self.drop_removed and self.added.has_removed

    @property
    def is_partly_measured(self) -> bool:
        return not self._sources.isdisjoint({ColourSource.PHOTO, ColourSource.MEASURED})

    @property
    def notice(self) -> str:
        return PARTLY_MEASURED_CLOUD if self.is_partly_measured else SYNTHETIC

    @property
    def las_gain(self) -> np.uint16:
        """The factor from 8 bits to LAS's colour. A LAS file that stores 8 bits, and keeps some, gets no more."""
        is_shallow = self.source.is_las and not self.source.tile.has_16_bit_colour
        return np.uint16(1) if is_shallow and ColourSource.MEASURED in self._sources else TO_16_BITS

    def provenance_json(self, bits: int) -> str:
        """The record that marks an export with colour of this depth. Its length does not depend on the checksum."""
        entries = {"notice": self.notice, SOURCE_KEY: self.source.origin, ADDED_KEY: list(ADDED), DEPTH_KEY: bits}
        record = self.provenance.model_dump() | entries | {CHECKSUM_KEY: f"{self.checksum:08x}"}
        return json.dumps(record, separators=(",", ":"))

    def paired(self, chunks: Iterable[AnySized], step: str = "Checking") -> Iterator[tuple[AnySized, AddedValues]]:
        """Each of the tile's chunks, with its points' new values."""
        start = 0
        for chunk in chunks:
            self.progress(f"{step} {self.name}", start / max(self.source.tile.count, 1))
            yield chunk, self.added[start : (start := start + len(chunk))]
            self.source.cloud.scratch.release_pages()
        self.progress(f"{step} {self.name}", 1)

    def coloured(self, chunks: Iterable[AnyChunk], step: str = "Checking") -> Iterator[tuple[AnyChunk, AddedValues]]:
        """`paired`, with the colour that each point keeps."""
        for chunk, added in self.paired(chunks, step):
            yield chunk, added.with_stored_colour(chunk.fields, self.source.scan, self.source.tile.has_16_bit_colour)

    def to_write(self, chunks: Iterable[AnyChunk]) -> Iterator[tuple[AnyChunk, slice | np.ndarray, AddedValues]]:
        """Each chunk, which of its points to write, and their new values. They enter the tally and the checksum."""
        for chunk, added in self.coloured(chunks, "Writing"):
            inside = self.source.inside_box(chunk)
            if self.drops_points:
                inside = ~added.values["is_removed"] & (True if isinstance(inside, slice) else inside)
            added = added[inside]
            self.tally.update(dict(enumerate(np.bincount(added.values["colour_source"]).tolist())))
            self.checksum = zlib.crc32(added.values.getfield(np.uint32).tobytes(), self.checksum)
            yield chunk, inside, added

    def add_to_checksum(self, records: np.ndarray) -> None:
        """For a writer that reorders the points, and so starts the checksum again from its LAS records."""
        stored = np.column_stack([records[name] for name in COLOURS])
        rgb = stored.astype(np.uint8) if self.las_gain == 1 else as_8_bits(stored)
        self.checksum = zlib.crc32(np.column_stack([rgb, records["colour_source"]]).tobytes(), self.checksum)

    def intensity_response(self, intensities: Iterable[np.ndarray]) -> Callable[[AddedValues], np.ndarray] | None:
        """The intensity that a tile with these chunks of it gives to painted points. None if none is replaced.

        It is found by histogram matching, so it holds whichever dimension the scene's intensity came from.
        """
        if not len(self.added.intensities):
            return None
        step = self.source.tile.count // SAMPLE_SIZE + 1
        samples = [np.stack([one.intensities[::step, 0], values[::step]]) for values, one in self.paired(intensities)]
        pairs = np.concatenate(samples, axis=1)
        linear, stored = np.sort(pairs[:, np.isfinite(pairs).all(axis=0)], axis=1)
        if not (linear.any() and stored.any()):
            return lambda added: added.values["painted_reflectance"] * np.float64(LAS_WHITE)
        linear, first = np.unique(linear, return_index=True)
        # Paint can be darker or brighter than anything that was measured.
        black = min(stored[0], 0)
        white = black + (stored[first[-1]] - black) * _BRIGHTEST
        curve = np.r_[0, linear, linear[-1] * _BRIGHTEST], np.r_[black, stored[first], white]
        return lambda added: np.interp(added.intensities[:, 1], *curve)
