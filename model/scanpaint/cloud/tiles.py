"""The files of a scene, and what is kept of each until the whole scene's origin and intensity are known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scanpaint.cloud import intensity
from scanpaint.cloud.cloud import Tile
from scanpaint.cloud.formats import CLOUD_SUFFIXES, TEXT_SUFFIXES, open_scan
from scanpaint.cloud.formats.scan import COLOURS, FARTHEST, Chunk, Coordinates, Scan
from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import ScanpaintError, naming
from scanpaint.progress import Progress

MAX_POINTS = 2**31 - 1
_NOISE_CLASSES = (7, 18)


def cloud_files(source: Path | str | Sequence[Path | str]) -> list[Path]:
    """Each file once, with folders opened."""
    given = [Path(source)] if isinstance(source, Path | str) else [Path(path) for path in source]
    if not given:
        raise ScanpaintError("No cloud was given")
    files = []
    for path in given:
        with naming(path):
            path.stat()
            files += _tiles_in(path) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())


def _tiles_in(folder: Path) -> list[Path]:
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    clouds = [path for path in files if path.suffix.lower() in CLOUD_SUFFIXES]
    if not clouds:
        raise ValueError("this folder holds no cloud")
    # Beside real clouds, text and .bin files are notes, poses or indexes.
    return [path for path in clouds if path.suffix.lower() not in (*TEXT_SUFFIXES, ".bin")] or clouds


@dataclass(frozen=True, eq=False)
class Piece:
    """Of one chunk."""

    xyz: Coordinates
    drawn: np.ndarray
    classes: np.ndarray
    strengths: dict[str, np.ndarray]
    """Each dimension that might give reflectance."""


@dataclass(frozen=True, eq=False)
class TilePoints:
    tile: Tile
    scan: Scan
    pieces: list[Piece]
    candidates: dict[str, str]
    """From the names of the pieces' strengths to the file's own."""
    rgb: np.ndarray | None


def read_tile(path: Path, options: CloudOptions, progress: Progress) -> TilePoints:
    progress(f"Reading {path.name}", 0)
    with naming(path):
        stamp, scan = Tile.stamp_of(path), open_scan(path, options)
        if scan.count > MAX_POINTS:
            raise ValueError(f"it has more than the limit of {MAX_POINTS:,} points")
        candidates = intensity.candidates(scan.names, options) if scan.count else {}
        pieces, colours, done = [], [], 0
        for chunk in scan.chunks() if scan.count else ():
            pieces.append(_piece_of(chunk, candidates))
            if set(COLOURS) <= set(scan.names):
                colours.append(np.stack([chunk.fields[name] for name in COLOURS], axis=1))
            done += len(chunk.xyz)
            progress(f"Reading {path.name}", done / scan.count)
        with np.errstate(over="ignore"):
            corners = np.concatenate([np.empty((0, 3)), *(piece.xyz.corners() for piece in pieces)])
        if not (np.abs(corners) < 100 * FARTHEST).all():
            raise ValueError("the header is damaged: its scale or offset puts points beyond any coordinate system")
    bounds, rgb = np.sort(corners, axis=0)[[0, -1]] if len(corners) else corners, _in_eight_bits(colours)
    return TilePoints(Tile(path, scan.count, stamp, scan.names, bounds, rgb is not None), scan, pieces, candidates, rgb)


def _piece_of(chunk: Chunk, candidates: dict[str, str]) -> Piece:
    classes = np.zeros(len(chunk.xyz), np.uint8)
    if (stated := chunk.fields.get("classification")) is not None:
        classes = stated if stated.dtype == np.uint8 else np.where((stated >= 0) & (stated < 256), stated, 0)
    drawn = chunk.xyz.is_valid & (classes != _NOISE_CLASSES[0]) & (classes != _NOISE_CLASSES[1])
    if (withheld := chunk.fields.get("withheld")) is not None:
        drawn &= withheld == 0
    strengths = {shared: chunk.fields[name] for shared, name in candidates.items()}
    return Piece(chunk.xyz, drawn, classes.astype(np.uint8, copy=False), strengths)


def _in_eight_bits(colours: list[np.ndarray]) -> np.ndarray | None:
    """The depth is decided once for a whole file. All zeros mean that it has no colour."""
    if not (highest := max((part.max() for part in colours), default=0)):
        return None
    return np.concatenate([(part >> 8 if highest > 255 else part).astype(np.uint8) for part in colours])
