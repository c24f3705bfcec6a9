"""The simulated street that the window opens when it is given no file."""

from scanpaint.progress import Progress
from scanpaint.project import Project
from scanpaint_app.places import demo_folder


def demo_project(progress: Progress) -> Project:
    """Its files are written the first time."""
    from scanpaint.simulator.demo_files import CLOUD_NAME, POSES_NAME, write_demo

    cloud, poses = (demo_folder().resolve() / name for name in (CLOUD_NAME, POSES_NAME))
    if not (cloud.exists() and poses.exists()):
        progress("Simulating a street (only the first time)", 0)
        write_demo(demo_folder())
    return Project((cloud,), poses)
