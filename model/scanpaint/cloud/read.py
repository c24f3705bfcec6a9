"""Opening a file, several tiles or a folder as one scene."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from scanpaint.cloud import intensity
from scanpaint.cloud.cloud import Cloud, Source
from scanpaint.cloud.formats import CLOUD_SUFFIXES
from scanpaint.cloud.frame import Axes, LocalFrame, middle_of
from scanpaint.cloud.options import CloudOptions, IntensityScale
from scanpaint.cloud.tiles import MAX_POINTS, Piece, TilePoints, cloud_files, read_tile
from scanpaint.cloud.units import frame_for
from scanpaint.errors import naming
from scanpaint.progress import Progress, silent

__all__ = ["CLOUD_SUFFIXES", "CloudOptions", "cloud_files", "read_cloud"]

Notify = Callable[[str], object]


def read_cloud(
    source: Path | str | Sequence[Path | str], options: CloudOptions | None = None, *, progress: Progress = silent
) -> Cloud:
    """What had to be assumed is in the cloud's `notices`."""
    options, paths = options or CloudOptions(), cloud_files(source)
    parts = [read_tile(path, options, progress) for path in paths]
    tiles = tuple(part.tile for part in parts)
    notices = [f"{part.tile.path.name}: {notice}" for part in parts for notice in part.scan.notices]
    scene = paths[0].name if len(paths) == 1 else f"{paths[0].name} and its neighbours"

    def notify(notice: str) -> None:
        notices.append(f"{scene}: {notice}")

    progress("Sorting points", 0)
    parts = [part for part in parts if part.tile.count]
    with naming(paths[0]):
        if not parts:
            raise ValueError("it holds no points")
        pieces = [piece for part in parts for piece in part.pieces]
        drawn = _drawn_of(pieces, notify)
        if len(drawn) > MAX_POINTS:
            raise ValueError(f"the scene has more than the limit of {MAX_POINTS:,} points")
        frame = _frame_of(parts, options, notify)
        dimension, strength = _intensity_of(parts, drawn, options, notify)
        local = _local_points(pieces, frame, drawn)
    if left_out := len(drawn) - np.count_nonzero(drawn):
        notify(f"{left_out:,} withheld, noise or invalid points are not drawn; they are still exported")
    rgb = None
    if any(tile.has_colour for tile in tiles):
        rgb = np.concatenate([np.zeros((p.tile.count, 3), np.uint8) if p.rgb is None else p.rgb for p in parts])
    classes = np.concatenate([piece.classes for piece in pieces])
    del parts, pieces
    origin = Source(tiles, options, dimension, strength[~drawn])
    return Cloud.from_local(frame, local, strength, classes, rgb, drawn, origin, tuple(notices))


def _drawn_of(pieces: list[Piece], notify: Notify) -> np.ndarray:
    if not any(piece.drawn.any() for piece in pieces):
        notify("all its points are marked as withheld or noise, so they are drawn anyway")
        for piece in pieces:
            piece.drawn[:] = piece.xyz.is_valid
    drawn = np.concatenate([piece.drawn for piece in pieces])
    if not drawn.any():
        raise ValueError("none of its points has valid coordinates")
    return drawn


def _frame_of(parts: list[TilePoints], options: CloudOptions, notify: Notify) -> LocalFrame:
    origin, sample = _origin_and_sample([piece for part in parts for piece in part.pieces])
    stating = [part for part in parts if part.scan.crs] or [part for part in parts if any(part.scan.metres_per_unit)]
    first, *others = stating or parts[:1]

    def frame_by(part: TilePoints, notify: Notify) -> LocalFrame:
        return frame_for(origin, sample, part.scan.crs, part.scan.metres_per_unit, options, notify)

    frame = frame_by(first, notify)
    for part in others:
        other = frame_by(part, lambda _: None)
        same_crs = not (frame.crs and other.crs) or frame.crs.to_2d().equals(other.crs.to_2d(), ignore_axis_order=True)
        if not (same_crs and np.allclose(frame.metres_per_unit, other.metres_per_unit, rtol=1e-7)):
            raise ValueError(
                f"the coordinate systems or units of {first.tile.path.name} and {part.tile.path.name} differ. "
                "Reproject one, or give --crs if they are really the same"
            )
    return frame


def _origin_and_sample(pieces: list[Piece]) -> tuple[tuple[float, float, float], np.ndarray]:
    """Of the drawn points, in file coordinates."""
    ends = np.cumsum([np.count_nonzero(piece.drawn) for piece in pieces])
    values, origin, sample = np.empty(ends[-1]), [], []
    for axis in range(3):
        for piece, part in zip(pieces, np.split(values, ends[:-1]), strict=True):
            stored = piece.xyz.stored[axis]
            part[:] = stored if len(part) == len(stored) else stored[piece.drawn]
            part *= piece.xyz.scale[axis]
            part += piece.xyz.offset[axis]
        sample.append(values[:: len(values) // 10_000 + 1].copy())
        origin.append(middle_of(values))
    x, y, z = origin
    return (x, y, z), np.column_stack(sample)


def _local_points(pieces: list[Piece], frame: LocalFrame, drawn: np.ndarray) -> np.ndarray:
    local, start = np.empty((3, len(drawn)), np.float32), 0
    for xyz in (piece.xyz for piece in pieces):
        xyz.in_frame(frame, local[:, start : start + len(xyz)])
        start += len(xyz)
    if frame.axes != Axes.PLANAR:
        drawn &= np.isfinite(local).all(axis=0)  # such as a latitude of 999
    return local


def _intensity_of(
    parts: list[TilePoints], drawn: np.ndarray, options: CloudOptions, notify: Notify
) -> tuple[str | None, np.ndarray]:
    """The dimension chosen for the whole scene, and its linear values."""
    pieces = [piece for part in parts for piece in part.pieces]
    shared = list(dict.fromkeys(name for part in parts for name in part.candidates))
    for name in sorted(shared, key=lambda name: sum(name not in part.candidates for part in parts)):
        missing = np.float32("nan")
        values = np.concatenate([p.strengths.get(name, np.broadcast_to(missing, len(p.xyz))) for p in pieces])
        if not intensity.varies(values if drawn.all() else values[drawn]):
            continue
        if absent := [part.tile.path.name for part in parts if name not in part.candidates]:
            notify(f"{', '.join(absent[:5])} has no {name}, and is given the median of the others")
        if name != "intensity" and options.intensity is None:
            notify(f"reflectance is taken from its dimension {name} (--intensity)")
        in_decibels = any(part.candidates.get(name) in part.scan.in_decibels for part in parts)
        scale = options.intensity_scale or (IntensityScale.DECIBELS if in_decibels else None)
        return name, intensity.linear(values, name, scale, notify)
    notify(f"it has no {options.intensity or 'intensity'} that varies, so colour comes from shape alone (--intensity)")
    return None, np.zeros(len(drawn), np.uint8)
