"""What a project's files hold, once loaded."""

from dataclasses import dataclass

import numpy as np

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud, read_cloud
from scanpaint.colourize.viewpoints import opening_view
from scanpaint.progress import Progress
from scanpaint.project import Project


@dataclass(frozen=True, eq=False)
class Scene:
    cloud: Cloud
    classes: tuple[int, ...]
    """Those that occur in the cloud."""
    opening_view: Camera
    """For when there are no poses."""


def load_scene(project: Project, progress: Progress) -> Scene:
    cloud = read_cloud(project.clouds, project.cloud_options, progress=progress)
    # Worked out here, off the window's thread, where the user can still cancel.
    for done, derived in enumerate(("block_bounds", "height", "scatter")):
        progress("Finding the ground and surfaces", done / 3)
        getattr(cloud, derived)
    present = np.zeros(256, bool)
    present[cloud.classification] = True
    return Scene(cloud, tuple(np.flatnonzero(present).tolist()), opening_view(cloud))
