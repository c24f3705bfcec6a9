"""Opening a file, several tiles or a folder as one scene."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from scanpaint.cloud.cloud import Cloud, CloudSource
from scanpaint.cloud.colours import as_8_bits
from scanpaint.cloud.frame import Axes, LocalFrame
from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError, ScanpaintError, error_context
from scanpaint.io.clouds.calibration import scene_intensity
from scanpaint.io.clouds.formats import format_of, las, open_scan
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.frame import scene_frame
from scanpaint.io.clouds.listing import Files, cloud_files
from scanpaint.io.clouds.tiles import KeptTile, Opener, read_tile
from scanpaint.progress import Notify, Progress, silent
from scanpaint.runtime.out_of_core import IN_MEMORY, Arena, Scratch

SUBSAMPLE = 2_000_000
"""Points in the subsample that is shown while a large scene is read."""
_LARGEST_SHARE = 1 / 3
"""A subsample of more of the scene saves too little time."""
_GROUND, _OVERLAP, _DECK = 2, 12, 17  # ASPRS classes
_MOST_DECKS = 0.1


def read_cloud(
    source: Files, options: CloudOptions | None = None, *, scratch: Scratch = IN_MEMORY, progress: Progress = silent
) -> Cloud:
    """Read files and folders as one scene.

    What had to be assumed is in the cloud's `notices`. A scene that is too large for memory goes to `scratch`.
    """
    left_out: list[str] = []
    cloud = _read(cloud_files(source, left_out.append), open_scan, options or CloudOptions(), scratch, progress)
    return replace(cloud, notices=(*left_out, *cloud.notices))


def read_tile_in_context(paths: list[Path], index: int, reach: float, options: CloudOptions, scratch: Scratch) -> Cloud:
    """A scene of some tiles, in which only the points within `reach` metres of the one at `index` are drawn."""
    return _read(paths, open_scan, options, scratch, silent, (index, reach))


def read_subsample(source: Files, options: CloudOptions | None = None) -> Cloud | None:
    """A subsample of about SUBSAMPLE points of a large LAS or LAZ scene, or None for any other scene.

    It has an origin of its own, and cannot be exported. What is wrong with a file is left for `read_cloud` to say.
    """
    options = options or CloudOptions()

    def subsample(path: Path, options: CloudOptions) -> Scan:
        return las.subsampled(open_scan(path, options), path, share)

    with suppress(ScanpaintError):
        paths = cloud_files(source)
        if all(format_of(path) == "las" for path in paths):
            share = SUBSAMPLE / max(sum(open_scan(path, options).count for path in paths), 1)
            if share < _LARGEST_SHARE:
                return replace(_read(paths, subsample, options, IN_MEMORY, silent), source=CloudSource())
    return None


def _read(
    paths: list[Path],
    opener: Opener,
    options: CloudOptions,
    scratch: Scratch,
    progress: Progress,
    near: tuple[int, float] | None = None,
) -> Cloud:
    arena = Arena(scratch)
    tiles = [read_tile(path, opener, options, arena, progress) for path in paths]
    files = tuple(kept.tile for kept in tiles)
    scratch = arena.scratch
    notices = [f"{kept.tile.path.name}: {notice}" for kept in tiles for notice in kept.scan.notices]
    scene = paths[0].name if len(paths) == 1 else f"{paths[0].name} and its neighbours"

    def notify(notice: str) -> None:
        if (line := f"{scene}: {notice}") not in notices:
            notices.append(line)

    progress("Sorting points", 0)
    tiles = [kept for kept in tiles if kept.tile.count]
    with error_context(paths[0]):
        if not tiles:
            raise FormatError("it holds no points")
        _make_sure_of_drawn(tiles, notify)
        _note_copies(tiles, notify)
        frame = scene_frame(tiles, options, notify)
        dimension, intensity, calibrations = scene_intensity(tiles, frame, options, scratch, notify)
    local, classes, rgb, drawn = _joined(tiles, frame, scratch, notify)
    del tiles, arena
    if near and len(corners := files[near[0]].bounds):
        low, high = frame.plan_box(corners)[:, :, None] + np.array([-near[1], near[1]])[:, None, None]
        for chunk in scratch.chunks(len(drawn)):
            drawn[chunk] &= ((local[:2, chunk] >= low) & (local[:2, chunk] <= high)).all(axis=0)
    progress("Sorting points", 0.4)
    source = CloudSource(files, options, dimension, calibrations=calibrations)
    return Cloud.from_local(frame, local, intensity, classes, rgb, drawn, source, tuple(notices), scratch)


def _make_sure_of_drawn(tiles: list[KeptTile], notify: Notify) -> None:
    if any(chunk.drawn.any() for chunk in chain(*tiles)):
        return
    notify("all its points are marked as withheld or noise, so they are drawn anyway")
    for chunk in chain(*tiles):
        chunk.drawn[:] = chunk.xyz.is_valid
    if not any(chunk.drawn.any() for chunk in chain(*tiles)):
        raise FormatError("none of its points has valid coordinates")


def _note_copies(tiles: list[KeptTile], notify: Notify) -> None:
    firsts: dict[tuple[int, bytes], Path] = {}
    for tile in (kept.tile for kept in tiles):
        first = firsts.setdefault((tile.count, tile.bounds.round(7).tobytes()), tile.path)
        if first != tile.path:
            notify(f"{first.name} and {tile.path.name} seem to hold the same points, and both are read")


def _has_old_overlap(kept: KeptTile) -> bool:
    """Whether class 17 marks the overlap of flight strips. It means a bridge deck only from LAS's point format 6 on.

    Many older files have decks in it too, but not a tenth of their points, beside classified ground.
    """
    if "scan_angle_rank" not in kept.tile.dimensions:
        return False
    decks = sum(int(np.count_nonzero(chunk.classes == _DECK)) for chunk in kept)
    return decks > _MOST_DECKS * kept.tile.count and any((chunk.classes == _GROUND).any() for chunk in kept)


def _joined(
    tiles: list[KeptTile], frame: LocalFrame, scratch: Scratch, notify: Notify
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray]:
    """The scene's (3, N) local metres, classes, 8-bit colour and mask of drawn points, in the files' order."""
    count = undrawn = sum(kept.tile.count for kept in tiles)
    local = scratch.zeros((3, count), np.float32)
    classes = scratch.zeros(count, np.uint8)
    rgb = scratch.zeros((count, 3), np.uint8) if any(kept.tile.has_colour for kept in tiles) else None
    drawn = scratch.zeros(count, bool)
    for kept in tiles:
        if has_old_overlap := _has_old_overlap(kept):
            notify(f"class {_DECK} is taken for overlap, as in older US surveys, and read as {_OVERLAP}")
        for chunk in kept:
            chunk.xyz.in_frame(frame, local[:, chunk.place])
            classes[chunk.place] = (
                np.where(chunk.classes == _DECK, _OVERLAP, chunk.classes) if has_old_overlap else chunk.classes
            )
            if rgb is not None and chunk.colours is not None:
                rgb[chunk.place] = as_8_bits(chunk.colours) if kept.tile.has_16_bit_colour else chunk.colours
            drawn[chunk.place] = chunk.drawn
            if frame.axes != Axes.PLANAR:
                drawn[chunk.place] &= np.isfinite(local[:, chunk.place]).all(axis=0)  # such as a latitude of 999
            undrawn -= int(np.count_nonzero(drawn[chunk.place]))
    if undrawn:
        notify(f"{undrawn:,} withheld, noise or invalid points are not drawn; they are still exported")
    return local, classes, rgb, drawn
