"""Writing a coloured cloud. Each source file is read again, and only colour is added to it."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

from scanpaint.cloud import Cloud
from scanpaint.cloud.cloud import Tile
from scanpaint.cloud.colours import PointColours
from scanpaint.cloud.scene import as_scene
from scanpaint.edits import Box, Edit
from scanpaint.errors import ScanpaintError, error_context
from scanpaint.io.clouds.export.added import AddedValues
from scanpaint.io.clouds.export.convert import las_intensity_limits
from scanpaint.io.clouds.export.las import check_las, write_las
from scanpaint.io.clouds.export.originals import is_recoloured
from scanpaint.io.clouds.export.ply import check_ply, write_ply
from scanpaint.io.clouds.export.targets import EXPORT_SUFFIXES, check_target, waveform_copies
from scanpaint.io.clouds.export.tile import SourceTile, TileExport
from scanpaint.io.clouds.formats import format_of
from scanpaint.io.files import atomic_path
from scanpaint.progress import Progress, silent
from scanpaint.provenance import Provenance

__all__ = ["EXPORT_SUFFIXES", "check_export", "check_target", "export_cloud"]


def check_export(
    cloud: Cloud, target: Path | str, box: Box | None = None, ending: str = "", only: int | None = None
) -> None:
    """Refuses, before the colouring, what `export_cloud` would refuse after it."""
    for index, output in _checked_outputs(cloud, Path(target), ending, only).items():
        _check(SourceTile(cloud, box, index), output)


def export_cloud(
    cloud: Cloud,
    colours: PointColours,
    target: Path | str,
    *,
    edits: Sequence[Edit] = (),
    provenance: Provenance,
    box: Box | None = None,
    replace_intensity: bool = False,
    drop_removed: bool = False,
    ending: str = "",
    only: int | None = None,
    tally: Counter[int] | None = None,
    progress: Progress = silent,
) -> list[Path]:
    """One file for each tile. None takes its name until all are whole.

    `box` limits the points, in file coordinates. Points that edits remove are flagged as withheld, or else dropped.
    `ending` is added to each file's stem. `only` is the index of the one tile to write. The points that are written
    are counted into `tally`, by their colour's source.
    """
    outputs = _checked_outputs(cloud, Path(target), ending, only)
    sources = [cloud.paths[index] for index in outputs]
    added = AddedValues.of(as_scene(cloud), colours, edits, replace_intensity)
    source_at = lru_cache(1)(partial(SourceTile, cloud, box))  # so that a scene of one tile is read only once
    conversions = {(format_of(cloud.paths[index]), format_of(output)) for index, output in outputs.items()}
    is_converted = any(before != "las" and after == "las" for before, after in conversions)
    limits = las_intensity_limits(map(source_at, range(len(cloud.paths)))) if is_converted else None
    written = Counter[int]()
    with ExitStack() as finished:
        for source, output in zip(map(source_at, outputs), outputs.values(), strict=True):
            job = TileExport(source, added[source.place], provenance, output.name, progress, drop_removed)
            _check(source, output, job.drops_points)
            scratch = finished.enter_context(atomic_path(output))
            if format_of(output) == "ply":
                write_ply(job, scratch)
            else:
                write_las(job, scratch, limits)
            source.check_unchanged()
            written.update(job.tally)
        for _, waves, copy in waveform_copies(sources, list(outputs.values())):
            shutil.copyfile(waves, finished.enter_context(atomic_path(copy)))
        if not written.total():
            raise ScanpaintError(
                f"{target}: {'no point lies inside the clip box' if box else 'the edits remove every point'}"
            )
    if tally is not None:
        tally.update(written)
    return list(outputs.values())


def _checked_outputs(cloud: Cloud, target: Path, ending: str, only: int | None) -> dict[int, Path]:
    """`check_target` by each tile's index, with the check that has to read the earlier exports."""
    outputs = check_target(cloud.paths, target, ending, only=only)
    for output in outputs:
        if output != target and output.exists() and is_recoloured(output, Tile.stamp_of(output)):
            raise ScanpaintError(f"{output}: it would be overwritten, and was edited since; give another folder")
    return dict(enumerate(outputs, only or 0))


def _check(source: SourceTile, output: Path, drops_points: bool = False) -> None:
    """Refuses what the output's format, or leaving points out, would lose of a tile."""
    with error_context(source.tile.path):
        if (source.box or drops_points) and source.ply:
            source.ply.check_clipping()
        if format_of(output) == "ply":
            check_ply(source)
        else:
            check_las(source, output)
