"""From a project to coloured files. The window and `scanpaint colourize` both export through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.cloud.read import cloud_files
from scanpaint.colourize import PointColours, colourize_cloud
from scanpaint.colourize.export import check_target, export_cloud
from scanpaint.generator import Generator, load_generator
from scanpaint.progress import Progress, silent
from scanpaint.project.opening import open_project
from scanpaint.project.project import Project


@dataclass(frozen=True, eq=False)
class Exported:
    paths: list[Path]
    colours: PointColours
    notices: tuple[str, ...]
    """What was assumed or skipped on the way."""


def export_project(
    project: Project, target: Path | str, *, device: str | None = None, progress: Progress = silent
) -> Exported:
    check_target(cloud_files(project.clouds), Path(target))
    generator, notices = load_generator(project.model, device), list[str]()
    cloud, cameras = open_project(project, notices.append, progress)
    colours = colour_project(project, cloud, cameras, generator, progress)
    paths = write_project_cloud(project, cloud, colours, generator, target, progress)
    return Exported(paths, colours, (*notices, *colours.notices))


def colour_project(
    project: Project, cloud: Cloud, cameras: Sequence[Camera], generator: Generator, progress: Progress = silent
) -> PointColours:
    return colourize_cloud(
        cloud,
        cameras,
        generator,
        project.month,
        project.edits,
        from_photos=project.from_photos,
        add_viewpoints=project.add_viewpoints,
        progress=progress,
    )


def write_project_cloud(
    project: Project,
    cloud: Cloud,
    colours: PointColours,
    generator: Generator,
    target: Path | str,
    progress: Progress = silent,
) -> list[Path]:
    return export_cloud(
        cloud,
        colours,
        target,
        edits=project.edits,
        provenance=generator.provenance(project.month),
        box=project.export_box,
        replace_intensity=project.replace_intensity,
        progress=progress,
    )
