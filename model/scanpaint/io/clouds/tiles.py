"""What is kept of each file until the whole scene's origin and intensity are known."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from scanpaint.cloud.cloud import Tile
from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError, error_context
from scanpaint.io.clouds.formats.names import COLOURS, standard_fields, standard_name
from scanpaint.io.clouds.formats.scan import FARTHEST, Chunk, Scan, StoredXyz
from scanpaint.progress import Progress
from scanpaint.runtime.out_of_core import Arena, Scratch

Opener = Callable[[Path, CloudOptions], Scan]
_MAX_POINTS = 2**31 - 1
_LOW_NOISE, _HIGH_NOISE = 7, 18
"""ASPRS classes."""
_USUAL_INTENSITIES = ("reflectance", "intensity", "amplitude")
"""Best first: reflectance is free of range effects."""


@dataclass(frozen=True, eq=False)
class KeptChunk:
    """What is kept of one chunk of a file. All its points are of one station."""

    place: slice
    """Its points' places in the scene."""
    station: int
    xyz: StoredXyz
    drawn: np.ndarray
    classes: np.ndarray
    intensities: dict[str, np.ndarray]
    """Each dimension that might give reflectance."""
    colours: np.ndarray | None
    """(N, 3) RGB, in the file's bit depth."""

    def of_drawn(self, values: np.ndarray) -> np.ndarray:
        return values if self.drawn.all() else values[self.drawn]


@dataclass(frozen=True, eq=False)
class KeptTile:
    """One file's points, as they were stored. Iterating gives its chunks, and releases mapped pages between them."""

    tile: Tile
    scan: Scan
    """The file's metadata, without its chunks."""
    chunks: list[KeptChunk]
    candidates: dict[str, str]
    """The file's own name for each of the chunks' intensities."""
    scratch: Scratch

    def __iter__(self) -> Iterator[KeptChunk]:
        for chunk in self.chunks:
            yield chunk
            self.scratch.release_pages()


def read_tile(path: Path, opener: Opener, options: CloudOptions, arena: Arena, progress: Progress) -> KeptTile:
    progress(f"Reading {path.name}", 0)
    with error_context(path):
        stamp = Tile.stamp_of(path)
        scan = opener(path, options)
        first = start = arena.points
        arena.points += scan.count
        if arena.points > _MAX_POINTS:
            raise FormatError(f"it takes the scene past the limit of {_MAX_POINTS:,} points")
        candidates = _candidates(scan.names, options.intensity) if scan.count else {}
        chunks = []
        extremes = [np.empty((0, 3))]
        brightest = 0
        for station, chunk in _cut_at_stations(scan):
            place = slice(start, start := start + len(chunk))
            chunk = Chunk(chunk.xyz.upright(options.up), chunk.fields)
            chunks.append(kept := _kept(chunk, place, station, candidates, arena))
            brightest = max(brightest, 0 if kept.colours is None else int(kept.colours.max()))
            with np.errstate(over="ignore"):
                extremes.append(chunk.xyz.corners())
            progress(f"Reading {path.name}", (start - first) / scan.count)
            arena.scratch.release_pages()
        corners = np.concatenate(extremes)
        if not (np.abs(corners) < 100 * FARTHEST).all():
            raise FormatError("the header is damaged: its scale or offset puts points beyond any coordinate system")
    bounds = np.sort(corners, axis=0)[[0, -1]] if len(corners) else corners
    tile = Tile(
        path, scan.count, stamp, scan.names, bounds, has_colour=brightest > 0, has_16_bit_colour=brightest > 255
    )
    return KeptTile(tile, replace(scan, chunks=list), chunks, candidates, arena.scratch)


def _candidates(names: Sequence[str], wanted: str | None) -> dict[str, str]:
    """The fields that might give intensity, best first, each under a name that all of a scene's tiles share."""
    if wanted is None:
        found = standard_fields(names)
        return {usual: found[usual] for usual in _USUAL_INTENSITIES if usual in found}
    matches = [name for name in names if standard_name(name).lower() == standard_name(wanted).lower()]
    if not matches:
        raise FormatError(f"it has no dimension {wanted!r}; it has {', '.join(names)[:400] or 'only coordinates'}")
    return {wanted: wanted if wanted in matches else matches[0]}


def _cut_at_stations(scan: Scan) -> Iterator[tuple[int, Chunk]]:
    """The scan's chunks, cut where a station ends, each with its station's index. None is empty."""
    edges = np.cumsum([0, *([station.count for station in scan.stations] or [scan.count])])
    for chunk in scan.chunks():
        for station, (start, stop) in enumerate(pairwise(edges.clip(0, len(chunk)))):
            if 0 < stop - start < len(chunk):
                fields = {name: values[start:stop] for name, values in chunk.fields.items()}
                yield station, Chunk(replace(chunk.xyz, stored=chunk.xyz.stored[:, start:stop]), fields)
            elif start < stop:
                yield station, chunk
        edges -= len(chunk)


def _kept(chunk: Chunk, place: slice, station: int, candidates: dict[str, str], arena: Arena) -> KeptChunk:
    classes = chunk.fields.get("classification", np.zeros(len(chunk), np.uint8))
    if classes.dtype != np.uint8:
        classes = np.where((classes >= 0) & (classes < 256), classes, 0)
    drawn = chunk.xyz.is_valid & (classes != _LOW_NOISE) & (classes != _HIGH_NOISE)
    if (withheld := chunk.fields.get("withheld")) is not None:
        drawn &= withheld == 0
    colours = None
    if set(COLOURS) <= set(chunk.fields):
        colours = arena.keep(np.stack([chunk.fields[name] for name in COLOURS], axis=1))
    intensities = {shared: arena.keep(chunk.fields[name]) for shared, name in candidates.items()}
    xyz = replace(chunk.xyz, stored=arena.keep(chunk.xyz.stored))
    classes = arena.keep(classes.astype(np.uint8, copy=False))
    return KeptChunk(place, station, xyz, arena.keep(drawn), classes, intensities, colours)
