"""Loading the files that a project names."""

from collections.abc import Callable

from scanpaint.camera import Camera
from scanpaint.camera.read import load_cameras
from scanpaint.cloud import Cloud, read_cloud
from scanpaint.progress import Progress, silent
from scanpaint.project.project import Project
from scanpaint.scratch import IN_MEMORY, Scratch

AERIAL_MODEL = "aerial"


def open_project(
    project: Project, notify: Callable[[str], object], progress: Progress = silent, scratch: Scratch = IN_MEMORY
) -> tuple[Cloud, list[Camera]]:
    cloud = cloud_of(project, notify, progress, scratch)
    return cloud, cameras_of(project, cloud, notify)


def cloud_of(project: Project, notify: Callable[[str], object], progress: Progress, scratch: Scratch) -> Cloud:
    cloud = read_cloud(project.clouds, project.cloud_options, scratch=scratch, progress=progress)
    for notice in cloud.notices:
        notify(notice)
    return cloud


def cameras_of(project: Project, cloud: Cloud, notify: Callable[[str], object]) -> list[Camera]:
    """Those of its poses, if it has any."""
    return load_cameras(project.poses, cloud, project.pose_options, notify=notify) if project.poses else []


def model_of(project: Project, cloud: Cloud, notify: Callable[[str], object]) -> str | None:
    """For `load_generator`. Poses mean that the cloud is to be seen from them, as a street is."""
    if project.model or project.poses or not cloud.spread.is_airborne:
        return project.model
    notify(f"{cloud.name}: it looks scanned from the air, so it is coloured from above with the model {AERIAL_MODEL}")
    return AERIAL_MODEL
