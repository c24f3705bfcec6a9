"""Writing a coloured cloud. Each source file is read again, and only colour is added to it."""

import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from scanpaint.cloud import Cloud
from scanpaint.cloud.cloud import Tile
from scanpaint.colourize.colours import PointColours
from scanpaint.colourize.export_las import write_las
from scanpaint.colourize.export_paint import Paint, TileExport
from scanpaint.colourize.export_ply import write_ply
from scanpaint.edits import Box, Edit
from scanpaint.errors import Cancelled, ScanpaintError, naming
from scanpaint.files import atomic_path, make_folder
from scanpaint.progress import Progress, silent
from scanpaint.provenance import Provenance

EXPORT_SUFFIXES = (".laz", ".las", ".ply")


def export_cloud(
    cloud: Cloud,
    colours: PointColours,
    target: Path | str,
    *,
    edits: Sequence[Edit] = (),
    provenance: Provenance,
    box: Box | None = None,
    replace_intensity: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """One file for each tile. None takes its name until all are whole. `box` limits the points, in file coordinates."""
    outputs = check_target(cloud.paths, Path(target))
    paint, start, written = Paint.of(cloud, colours, edits, replace_intensity), 0, 0
    with ExitStack() as finished:
        for tile, output in zip(cloud.source.tiles, outputs, strict=True):
            _check_unchanged(tile)
            scratch = finished.enter_context(atomic_path(output))
            job = TileExport(tile, cloud, paint[start : start + tile.count], provenance, box, output.name, progress)
            is_ply = output.suffix.lower() == ".ply"
            written += (write_ply if is_ply else write_las)(job, scratch)
            _check_unchanged(tile)
            start += tile.count
            # Points find their waveforms in a file of the same name.
            waves, copy = tile.path.with_suffix(".wdp"), output.with_suffix(".wdp")
            if not is_ply and waves.is_file() and waves.resolve() != copy.resolve():
                shutil.copyfile(waves, finished.enter_context(atomic_path(copy)))
        if not written:
            raise ScanpaintError(f"{target}: no point lies inside the clip box")
    return outputs


def check_target(sources: Sequence[Path], target: Path) -> list[Path]:
    """The file that each source would be written to. Call it before colouring: it refuses what cannot be written."""
    if not sources:
        raise ScanpaintError("This cloud came from no file, so there is none to add colour to")
    with naming(target):
        outputs = _output_names(sources, target)
        inputs = {_identity(source) for source in sources if source.exists()}
        for output in outputs:
            if output.exists() and _identity(output) in inputs:
                raise ScanpaintError(f"{output}: this is the input, which is never overwritten; give another name")
    if outputs[0].parent == target:
        make_folder(target)
    for output in outputs:
        with suppress(Cancelled), atomic_path(output):
            raise Cancelled
    return outputs


def _output_names(sources: Sequence[Path], target: Path) -> list[Path]:
    stems = [source.stem.removesuffix(".copc") for source in sources]
    repeats = Counter(stem.lower() for stem in stems)
    stems = [stem if repeats[stem.lower()] == 1 else f"{stem}-{number}" for number, stem in enumerate(stems, 1)]
    if target.name.lower().endswith(".copc.laz"):
        raise ValueError("scanpaint writes plain LAZ, not COPC; leave .copc out of the name")
    if target.suffix.lower() in EXPORT_SUFFIXES:
        return [target] if len(sources) == 1 else [target.with_stem(f"{target.stem}-{stem}") for stem in stems]
    if target.suffix and not target.is_dir():
        raise ValueError(f"give a name that ends in {', '.join(EXPORT_SUFFIXES)}, or a folder")
    suffixes = [source.suffix.lower() if source.suffix.lower() in EXPORT_SUFFIXES else ".laz" for source in sources]
    return [target / (stem + suffix) for stem, suffix in zip(stems, suffixes, strict=True)]


def _identity(path: Path) -> tuple[int, int]:
    """The same through any link."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _check_unchanged(tile: Tile) -> None:
    with naming(tile.path):
        if Tile.stamp_of(tile.path) != tile.stamp:
            raise ValueError("the file has changed since it was opened; open it again before exporting")
