"""Loading the files that a project names."""

from collections.abc import Callable

from scanpaint.camera import Camera
from scanpaint.camera.read import load_cameras
from scanpaint.cloud import Cloud, read_cloud
from scanpaint.progress import Progress, silent
from scanpaint.project.project import Project


def open_project(
    project: Project, notify: Callable[[str], object], progress: Progress = silent
) -> tuple[Cloud, list[Camera]]:
    """The cameras are those of its poses, if it has any."""
    cloud = read_cloud(project.clouds, project.cloud_options, progress=progress)
    for notice in cloud.notices:
        notify(notice)
    return cloud, load_cameras(project.poses, cloud, project.pose_options, notify=notify) if project.poses else []
