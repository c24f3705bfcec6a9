"""From a project to coloured files. The window and `scanpaint colourize` both export through here."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from scanpaint import colourize
from scanpaint.ahead import Mapper
from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.cloud.read import cloud_files
from scanpaint.cluster import workplace
from scanpaint.colourize import PointColours
from scanpaint.colourize.export import check_target, export_cloud
from scanpaint.progress import Progress, silent
from scanpaint.project.opening import cameras_of, cloud_of, model_of
from scanpaint.project.project import Project

if TYPE_CHECKING:
    from scanpaint.generator import Generator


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
    device: str | None = None,
    scheduler: str | None = None,
    scratch_folder: Path | None = None,
    progress: Progress = silent,
) -> Exported:
    """A scene that is too large for memory goes through scratch files, by default beside the target."""
    outputs = check_target(cloud_files(project.clouds), Path(target))
    with workplace(scratch_folder or outputs[0].parent, scheduler) as (scratch, mapper), ThreadPoolExecutor(1) as pool:
        loading, notices = pool.submit(_load_generator, project.model, device), list[str]()

        def reading(step: str, done: float) -> None:
            if loading.done():
                loading.result()  # a wrong model or device need not wait for a large cloud
            progress(step, done)

        cloud = cloud_of(project, notices.append, reading, scratch)
        generator = loading.result()  # before scipy is used, which may look into a half imported torch
        if (model := model_of(project, cloud, notices.append)) != project.model:
            generator = _load_generator(model, device)
        cloud.work_out(progress)
        cameras = cameras_of(project, cloud, notices.append)
        colours = colour_project(project, cloud, cameras, generator, progress, mapper)
        paths = write_project_cloud(project, cloud, colours, generator, target, progress)
    return Exported(paths, colours, (*notices, *colours.notices))


def _load_generator(model: str | None, device: str | None) -> Generator:
    """torch takes seconds to import, which pass while the cloud is read."""
    from scanpaint.generator import load_generator

    return load_generator(model, device)


def colour_project(
    project: Project,
    cloud: Cloud,
    cameras: Sequence[Camera],
    generator: Generator,
    progress: Progress = silent,
    mapper: Mapper | None = None,
) -> PointColours:
    return colourize.colourize_cloud(
        cloud,
        cameras,
        generator,
        project.month,
        project.edits,
        from_photos=project.from_photos,
        add_viewpoints=project.add_viewpoints,
        mapper=mapper,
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
