"""From a project to coloured files. The window and `scanpaint colourize` both export through here."""

from dataclasses import dataclass
from pathlib import Path

from scanpaint.camera.read import load_cameras
from scanpaint.cloud import Cloud, read_cloud
from scanpaint.cloud.read import cloud_files
from scanpaint.colourize import PointColours, colourize_cloud
from scanpaint.colourize.export import check_target, export_cloud
from scanpaint.generator import Generator, load_generator
from scanpaint.progress import Progress, silent
from scanpaint.project.project import Project


@dataclass(frozen=True, eq=False)
class Exported:
    paths: list[Path]
    colours: PointColours
    notices: tuple[str, ...]
    """What was assumed or skipped on the way."""


def export_project(
    project: Project,
    target: Path | str,
    *,
    cloud: Cloud | None = None,
    generator: Generator | None = None,
    progress: Progress = silent,
) -> Exported:
    """Give the project's `cloud` and `generator` if they are loaded already."""
    check_target(cloud_files(project.clouds) if cloud is None else cloud.paths, Path(target))
    generator = generator or load_generator(project.model)
    if cloud is None:
        cloud = read_cloud(project.clouds, project.cloud_options, progress=progress)
    notices = list(cloud.notices)
    cameras = load_cameras(project.poses, cloud, project.pose_options) if project.poses else []
    colours = colourize_cloud(
        cloud,
        cameras,
        generator,
        project.month,
        project.edits,
        from_photos=project.from_photos,
        add_viewpoints=project.add_viewpoints,
        progress=progress,
    )
    paths = export_cloud(
        cloud,
        colours,
        target,
        edits=project.edits,
        provenance=generator.provenance(project.month),
        box=project.export_box,
        replace_intensity=project.replace_intensity,
        progress=progress,
    )
    return Exported(paths, colours, (*notices, *colours.notices))
