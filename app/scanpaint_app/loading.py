"""What a project's files hold, once loaded."""

from dataclasses import dataclass

import numpy as np

from scanpaint.camera import Camera
from scanpaint.camera.read import load_cameras
from scanpaint.cloud import Cloud, read_cloud
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.samples import Samples
from scanpaint.colourize.viewpoints import opening_view
from scanpaint.edits import Edit, Shape, apply_edits
from scanpaint.errors import ScanpaintError
from scanpaint.generator import Generator, load_generator
from scanpaint.progress import Progress
from scanpaint.project import Project


@dataclass(frozen=True, eq=False)
class Loaded:
    project: Project
    cloud: Cloud
    generator: Generator
    cameras: tuple[Camera, ...]
    poses_error: ScanpaintError | None
    """The cloud opens all the same: it may have taken minutes to read."""
    first_view: Camera
    notices: tuple[str, ...]


def load(project: Project, progress: Progress) -> Loaded:
    generator = load_generator(project.model)
    cloud = read_cloud(project.clouds, project.cloud_options, progress=progress)
    # Worked out here, off the window's thread, where the user can still cancel.
    for done, derived in enumerate(("classes", "block_bounds", "height", "scatter")):
        progress("Finding the ground and surfaces", done / 4)
        getattr(cloud, derived)
    _warm_up(cloud)
    cameras, poses_error, notices = [], None, list(cloud.notices)
    if project.poses:
        try:
            cameras = load_cameras(project.poses, cloud, project.pose_options, notify=notices.append)
        except ScanpaintError as error:
            poses_error = error
    view = project.view or (cameras[0] if cameras else opening_view(cloud))
    return Loaded(project, cloud, generator, tuple(cameras), poses_error, view, tuple(notices))


def _warm_up(cloud: Cloud) -> None:
    """The tools call these kernels on the window's thread, which must not wait for them to load or compile."""
    corners = cloud.frame.to_file(on_ground(cloud, [[0, 0], [1, 0], [0, 1]])).tolist()
    edits = [Edit(shape=shape, parts=[corners], curved=True) for shape in (Shape.LINE, Shape.AREA)]
    apply_edits(edits, Samples.of_points(cloud, np.zeros(2, int)))
