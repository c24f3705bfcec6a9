"""The export of a project's cloud with colour."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scanpaint import colourize
from scanpaint.cloud.colours import PointColours, describe_tally
from scanpaint.colourize.measurements import NOTHING_GENERATED, measurements
from scanpaint.edits import removed_points
from scanpaint.errors import ScanpaintError
from scanpaint.io.clouds.export import check_export, check_target, export_cloud
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.months import month_endings, parse_season
from scanpaint.progress import Notices, Notify, Progress, silent
from scanpaint.project import Project
from scanpaint.project.opening import OpenProject, Purpose, inputs_of, open_project
from scanpaint.provenance import Provenance
from scanpaint.runtime.cluster import execution_context
from scanpaint.runtime.threads import Mapper


@dataclass(frozen=True, eq=False)
class Exported:
    """The result of one month's export."""

    paths: list[Path]
    colours: PointColours
    notices: tuple[str, ...]
    """What was assumed or skipped on the way."""
    tally: Counter[int]
    """The number of points that were written, by their colour's source."""
    withholds: bool
    """Whether points that edits remove are among those, with the flag `withheld`."""

    def summary(self) -> str:
        return describe_tally(self.tally) + "; removed ones are flagged as withheld" * self.withholds


def export_project(
    project: Project,
    target: Path | str,
    *,
    months: Sequence[float | str | None] = (),
    only: Path | str | None = None,
    device: str | None = None,
    scheduler: str | None = None,
    scratch_folder: Path | None = None,
    on_written: Callable[[Exported], object] = silent,
    notify: Notify = silent,
    progress: Progress = silent,
) -> Exported:
    """Opens a project, colours its cloud and writes it.

    Args:
        months: In place of the project's month. Each gets an export, which goes to `on_written`; the last is returned.
        only: The one tile to write, by its path or name. The others are its surroundings.
        scratch_folder: For a scene that is too large for memory. The default is beside the target.
    """
    endings = month_endings([parse_season(month) for month in months or [project.month]])
    tile = None if only is None else _index_of(Path(only), cloud_files(project.clouds))
    folder = _checked_folder(project, Path(target), endings.values(), tile)
    notify = Notices(notify)
    with execution_context(scratch_folder or folder, scheduler) as (scratch, mapper):
        opened = open_to_export(
            project, device=device, scratch=scratch, mapper=mapper, notify=notify, progress=progress
        )
        for ending in endings.values():
            check_export(opened.scene, target, project.export_box, ending, tile)
        for month, ending in endings.items():
            opened = opened.changed(month=month)
            colours = colour_project(opened, only=tile, mapper=mapper, notify=notify, progress=progress)
            exported = write_cloud(opened, colours, target, ending=ending, only=tile, progress=progress)
            on_written(exported)
    return exported


def open_to_export(project: Project, **options: Any) -> OpenProject:
    """`open_project`, with a model only if the export needs one."""
    if project.exports_without_model:
        return open_project(project, Purpose.SCAN_ONLY, **options).prepared(options.get("progress", silent))
    return open_project(project, Purpose.COLOURIZE, **options)


def _index_of(tile: Path, files: Sequence[Path]) -> int:
    matches = [index for index, file in enumerate(files) if tile.is_file() and file.is_file() and file.samefile(tile)]
    matches = matches or [index for index, file in enumerate(files) if str(tile) in (file.name, file.stem)]
    if len(matches) != 1:
        raise ScanpaintError(f"{tile}: --only needs {'the path of ' * bool(matches)}one of the cloud's tiles")
    return matches[0]


def _checked_folder(project: Project, target: Path, endings: Iterable[str], only: int | None) -> Path:
    """The folder of the outputs, once it is clear that all of them may be written."""
    for ending in endings:
        outputs = check_target(cloud_files(project.clouds), target, ending, inputs_of(project), only)
    return outputs[0].parent


def colour_project(
    opened: OpenProject,
    *,
    only: int | None = None,
    mapper: Mapper | None = None,
    notify: Notify = silent,
    progress: Progress = silent,
) -> PointColours:
    project = opened.project
    if project.exports_without_model:
        notices = notify if isinstance(notify, Notices) else Notices(notify)
        if project.month is not None:
            notices(NOTHING_GENERATED)
        return measurements(opened.scene, None, project.from_orthophoto, None, notices, progress)
    return colourize.colourize_scene(
        opened.scene,
        opened.cameras,
        opened.generator,
        project.month,
        project.shown_edits,
        from_photos=project.from_photos,
        from_orthophoto=project.from_orthophoto,
        measured_only=project.measured_only,
        only=only,
        add_viewpoints=project.add_viewpoints,
        mapper=mapper,
        notify=notify,
        progress=progress,
    )


def write_cloud(
    opened: OpenProject,
    colours: PointColours,
    target: Path | str,
    *,
    ending: str = "",
    only: int | None = None,
    progress: Progress = silent,
) -> Exported:
    project = opened.project
    is_measured = bool(opened.has_measured_colour or project.from_photos or project.from_orthophoto)
    if project.exports_without_model:  # the same file, whether or not the window has a model open
        scene, provenance = replace(opened.scene, material=None), Provenance(model="none", licence="")
    else:
        scene = opened.scene
        provenance = (opened.changed(month=None) if project.measured_only else opened).provenance(is_measured)
    tally = Counter[int]()
    paths = export_cloud(
        scene,
        colours,
        target,
        edits=project.shown_edits,
        provenance=provenance,
        box=project.export_box,
        replace_intensity=project.replace_intensity,
        drop_removed=project.drop_removed,
        ending=ending,
        only=only,
        tally=tally,
        progress=progress,
    )
    withholds = not project.drop_removed and len(removed_points(opened.scene, project.shown_edits)) > 0
    return Exported(paths, colours, tuple(dict.fromkeys(opened.notices + colours.notices)), tally, withholds)
