"""Adding the edits in files to a project that is not open yet."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from scanpaint.cloud import Cloud
from scanpaint.edits import with_imported
from scanpaint.errors import ScanpaintError
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.io.clouds.read import read_cloud, read_subsample
from scanpaint.io.drawings.read import DRAWING_SUFFIXES, edits_of, read_drawing
from scanpaint.io.drawings.styles import OTHER_LAYERS, read_styles
from scanpaint.progress import Notify, silent
from scanpaint.project.project import Project

_MOST_READ_TWICE = 500_000_000  # bytes


def with_edit_files(
    project: Project, paths: Sequence[Path], styles_path: Path | None = None, notify: Notify = silent
) -> Project:
    """The project with the files' edits after its own. Without a file of styles, drawings get the project's."""
    if styles_path and not paths:
        raise ScanpaintError(f"{styles_path}: styles are for the layers of a drawing, so give one with --edits")
    styles = read_styles(styles_path) if styles_path else {}
    cloud = _sample_of(project) if any(path.suffix.lower() == ".dxf" for path in paths) else None
    drawings = [read_drawing(path, cloud) for path in paths]
    for drawing in drawings:
        for notice in drawing.notices:
            notify(notice)
    layers = {layer.casefold(): layer for drawing in drawings for layer in drawing.layers}
    if unused := [name for name in styles if name != OTHER_LAYERS and name.casefold() not in layers]:
        notify(f"{styles_path}: nothing is drawn on {', '.join(unused)}. The layers are {', '.join(layers.values())}")
    edits = []
    for drawing in drawings:
        is_as_before = not styles_path and drawing.path.suffix.lower() in DRAWING_SUFFIXES
        edits += edits_of(drawing, project.styles if is_as_before else styles)
    return replace(project, edits=with_imported(project.edits, edits))


def _sample_of(project: Project) -> Cloud | None:
    """Enough of the cloud to tell where it lies and its unit, if that can be had quickly."""
    if not project.clouds:
        return None
    if sample := read_subsample(project.clouds, project.cloud_options):
        return sample
    is_small = sum(path.stat().st_size for path in cloud_files(project.clouds)) <= _MOST_READ_TWICE
    return read_cloud(project.clouds, project.cloud_options) if is_small else None
