"""Opening a file, several tiles or a folder as one scene."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from scanpaint.cloud import intensity
from scanpaint.cloud.cloud import Cloud, Source, Tile
from scanpaint.cloud.formats import CLOUD_SUFFIXES, TEXT_SUFFIXES, open_scan
from scanpaint.cloud.formats.scan import COLOURS, Chunk, Coordinates, Scan
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.options import CloudOptions, IntensityScale
from scanpaint.cloud.units import frame_for
from scanpaint.errors import ScanpaintError, naming
from scanpaint.progress import Progress, silent

__all__ = ["CLOUD_SUFFIXES", "CloudOptions", "cloud_files", "read_cloud"]

MAX_POINTS = 2**31 - 1
_NOISE_CLASSES = (7, 18)
_FARTHEST = 1e10
"""A coordinate beyond this is a marker for "no point"."""


@dataclass
class _Part:
    """What is kept of one file until the whole scene's origin and intensity are known."""

    tile: Tile
    scan: Scan
    candidates: dict[str, str]
    xyz: list[Coordinates] = field(default_factory=list)
    drawn: list[np.ndarray] = field(default_factory=list)
    classes: list[np.ndarray] = field(default_factory=list)
    colours: list[np.ndarray] = field(default_factory=list)
    strengths: dict[str, list[np.ndarray]] = field(default_factory=dict)

    def add(self, chunk: Chunk) -> None:
        classes = np.zeros(len(chunk.xyz), np.uint8)
        if "classification" in self.scan.names:
            classes = np.nan_to_num(chunk.fields["classification"]).astype(np.uint8)
        drawn = (classes != _NOISE_CLASSES[0]) & (classes != _NOISE_CLASSES[1])
        if "withheld" in self.scan.names:
            drawn &= chunk.fields["withheld"] == 0
        if chunk.xyz.stored.dtype.kind == "f":
            drawn &= (np.abs(chunk.xyz.stored) < _FARTHEST).all(axis=0)
        self.xyz.append(chunk.xyz)
        self.drawn.append(drawn)
        self.classes.append(classes)
        if set(COLOURS) <= set(self.scan.names):
            self.colours.append(np.stack([chunk.fields[name] for name in COLOURS], axis=1))
        for shared, name in self.candidates.items():
            self.strengths.setdefault(shared, []).append(chunk.fields[name])


def read_cloud(
    source: Path | str | Sequence[Path | str], options: CloudOptions | None = None, *, progress: Progress = silent
) -> Cloud:
    options, paths = options or CloudOptions(), cloud_files(source)
    parts = [_read_part(path, options, progress) for path in paths]
    notices = [f"{part.tile.path.name}: {notice}" for part in parts for notice in part.scan.notices]
    scene = paths[0].name if len(paths) == 1 else f"{paths[0].name} and its neighbours"

    def notify(notice: str) -> None:
        notices.append(f"{scene}: {notice}")

    progress("Sorting points", 0)
    with naming(paths[0]):
        if not any(part.scan.count for part in parts):
            raise ValueError("it holds no points")
        drawn = np.concatenate([drawn for part in parts for drawn in part.drawn])
        if not drawn.any():
            raise ValueError("there are no points to draw: all are withheld, noise or without coordinates")
        if len(drawn) > MAX_POINTS:
            raise ValueError(f"the scene has more than the limit of {MAX_POINTS:,} points")
        frame = _frame_of(parts, options, notify)
        dimension, strength = _intensity_of(parts, options, notify)
        local = _local_points(parts, frame)
    if left_out := len(drawn) - np.count_nonzero(drawn):
        notify(f"{left_out:,} withheld, noise or invalid points are not drawn; they are still exported")
    colours = [_colours_of(part) for part in parts]
    tiles = tuple(
        replace(part.tile, has_colour=rgb is not None) for part, rgb in zip(parts, colours, strict=True)
    )
    rgb = None
    if any(tile.has_colour for tile in tiles):
        filled = [np.zeros((t.count, 3), np.uint8) if c is None else c for t, c in zip(tiles, colours, strict=True)]
        rgb = np.concatenate(filled)
    classes = np.concatenate([classes for part in parts for classes in part.classes])
    del parts, colours
    origin = Source(tiles, options, dimension, strength[~drawn])
    return Cloud.from_local(frame, local, strength, classes, rgb, drawn, origin, tuple(notices))


def cloud_files(source: Path | str | Sequence[Path | str]) -> list[Path]:
    """Each file once, with folders opened."""
    given = [Path(source)] if isinstance(source, Path | str) else [Path(path) for path in source]
    if not given:
        raise ScanpaintError("No cloud was given")
    files = [file for path in given for file in (_tiles_in(path) if path.is_dir() else [path])]
    return list({file.resolve(): file for file in files}.values())


def _tiles_in(folder: Path) -> list[Path]:
    with naming(folder):
        files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
        clouds = [path for path in files if path.suffix.lower() in CLOUD_SUFFIXES]
        if not clouds:
            raise ValueError("this folder holds no cloud")
    # Beside real clouds, text and .bin files are notes, poses or indexes.
    return [path for path in clouds if path.suffix.lower() not in (*TEXT_SUFFIXES, ".bin")] or clouds


def _read_part(path: Path, options: CloudOptions, progress: Progress) -> _Part:
    progress(f"Reading {path.name}", 0)
    with naming(path):
        stamp = Tile.stamp_of(path)
        scan = open_scan(path, options)
        part = _Part(Tile(path, scan.count, stamp), scan, intensity.candidates(scan.names, options))
    for chunk in scan.chunks() if scan.count else ():
        part.add(chunk)
        progress(f"Reading {path.name}", sum(map(len, part.xyz)) / scan.count)
    return part


def _frame_of(parts: list[_Part], options: CloudOptions, notify: Callable[[str], object]) -> LocalFrame:
    step = sum(part.scan.count for part in parts) // 10_000 + 1
    pieces = [piece for part in parts for piece in zip(part.xyz, part.drawn, strict=True)]
    sample = np.concatenate([xyz[np.flatnonzero(drawn)[::step]] for xyz, drawn in pieces])
    if not (np.abs(sample) < _FARTHEST).all():
        raise ValueError("the header is damaged: its scale or offset puts points beyond any coordinate system")
    stating = [part for part in parts if part.scan.crs] or [part for part in parts if any(part.scan.metres_per_unit)]
    first, *others = stating or parts[:1]

    def frame_by(part: _Part, notify: Callable[[str], object]) -> LocalFrame:
        return frame_for(sample, part.scan.crs, part.scan.metres_per_unit, options, notify)

    frame = frame_by(first, notify)
    for part in others:
        other = frame_by(part, lambda _: None)
        same_crs = not (frame.crs and other.crs) or frame.crs.to_2d().equals(other.crs.to_2d(), ignore_axis_order=True)
        if not (same_crs and np.allclose(frame.metres_per_unit, other.metres_per_unit, rtol=1e-7)):
            raise ValueError(
                f"its coordinate system or units differ from those of {part.tile.path.name}. "
                "Reproject one, or give --crs if they are really the same"
            )
    return frame


def _local_points(parts: list[_Part], frame: LocalFrame) -> np.ndarray:
    local, start = np.empty((3, sum(part.scan.count for part in parts)), np.float32), 0
    with np.errstate(all="ignore"):  # of points that are not drawn
        for xyz in (xyz for part in parts for xyz in part.xyz):
            local[:, start : start + len(xyz)] = xyz.in_frame(frame)
            start += len(xyz)
    return local


def _intensity_of(
    parts: list[_Part], options: CloudOptions, notify: Callable[[str], object]
) -> tuple[str | None, np.ndarray]:
    """The dimension chosen for the whole scene, and its linear values."""
    parts = [part for part in parts if part.scan.count]
    shared = list(dict.fromkeys(name for part in parts for name in part.candidates))
    for name in sorted(shared, key=lambda name: sum(name not in part.candidates for part in parts)):
        absent = [part.tile.path.name for part in parts if name not in part.candidates]
        pieces = [p.strengths.get(name) or [np.full(p.scan.count, np.nan, np.float32)] for p in parts]
        values = np.concatenate([piece for of_part in pieces for piece in of_part])
        if not intensity.varies(values):
            continue
        if absent:
            notify(f"{', '.join(absent[:5])} has no {name}, and is given the median of the others")
        if name != "intensity" and options.intensity is None:
            notify(f"reflectance is taken from its dimension {name} (--intensity)")
        in_decibels = any(part.candidates.get(name) in part.scan.in_decibels for part in parts)
        scale = options.intensity_scale or (IntensityScale.DECIBELS if in_decibels else None)
        return name, intensity.linear(values, name, scale, notify)
    notify(f"it has no {options.intensity or 'intensity'} that varies, so colour comes from shape alone (--intensity)")
    return None, np.zeros(sum(part.scan.count for part in parts), np.uint8)


def _colours_of(part: _Part) -> np.ndarray | None:
    """(N, 3) uint8. The depth is decided once for a file, and all zeros mean no colour."""
    highest = max((float(np.fmax.reduce(chunk, axis=None)) for chunk in part.colours), default=0)
    if not highest > 0:
        return None
    rgb = np.concatenate(part.colours)
    top = part.scan.colour_top or (1 if highest <= 1 and rgb.dtype.kind == "f" else 255 if highest <= 255 else 65535)
    if rgb.dtype.kind == "u" and top in (255, 65535):
        return (rgb if top == 255 else rgb >> 8).astype(np.uint8)
    return (np.nan_to_num(rgb.astype(np.float32) * (255 / top)) + 0.5).clip(0, 255).astype(np.uint8)
