"""What the window adds to opening a project. This runs on a job's thread."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from scanpaint.camera import Camera
from scanpaint.cloud import Samples, Scene, on_ground
from scanpaint.edits import Edit, Shape, apply_edits
from scanpaint.errors import ScanpaintError
from scanpaint.generator import at_working_size
from scanpaint.io import read_subsample
from scanpaint.progress import Progress
from scanpaint.project import CacheEntry, OpenProject, Project, Purpose, default_model, open_project
from scanpaint.raster import rasterize
from scanpaint.runtime import INTERACTIVE_LIMITS, Scratch
from scanpaint_app.settings import demo_folder, scratch_folder


@dataclass(frozen=True, kw_only=True)
class LoadedProject(OpenProject):
    """An open project, ready to be shown."""

    first_view: Camera
    model_in_use: str
    """The project's model, or the shipped one that stands in for it."""


def load(project: Project, progress: Progress) -> LoadedProject:
    scratch = Scratch(scratch_folder(), INTERACTIVE_LIMITS)
    opened = open_project(project, Purpose.EDIT, scratch=scratch, progress=progress)
    _warm_up(opened.scene)
    model = ("model" not in opened.errors and opened.project.model) or default_model(project, opened.scene)
    errors = dict(opened.errors)
    if error := errors.get("model"):
        errors["model"] = ScanpaintError(f"{error}. The model {model} stands in for it, also in exports.")
    notices = [
        f"{error}. The project is open without its poses." if part == "poses" else str(error)
        for part, error in errors.items()
    ]
    opened = replace(opened, notices=(*opened.notices, *notices), errors=errors)
    return LoadedProject(**vars(opened), first_view=_first_view(opened), model_in_use=model)


def render_subsample(project: Project) -> np.ndarray | None:
    """An image from a subsample of a large cloud, to show while it is read. `load` says what is wrong with a file."""
    with suppress(ScanpaintError):
        is_cached = CacheEntry(project.clouds, project.cloud_options).exists
        if not is_cached and (sample := read_subsample(project.clouds, project.cloud_options)):
            opened = open_project(replace(project, edits=()), cloud=sample)
            raster = rasterize(opened.scene, at_working_size(_first_view(opened)))
            return None if raster.is_empty else opened.generator.render(raster, project.month, project.shown_edits)
    return None


def _first_view(opened: OpenProject) -> Camera:
    if view := opened.project.view or next(iter(opened.cameras), None):
        return view
    return opened.generator.first_view(opened.scene)


def _warm_up(scene: Scene) -> None:
    """Load or compile the kernels that the tools call on the window's thread, which must not wait for that."""
    corners = scene.frame.to_file(on_ground(scene, [[0, 0], [1, 0], [0, 1]])).tolist()
    edits = [Edit(shape=shape, parts=(corners,), curved=True) for shape in (Shape.LINE, Shape.AREA)]
    apply_edits(edits, Samples.of_points(scene, np.zeros(2, int)))


def demo_project(progress: Progress) -> Project:
    """The simulated street that opens when no file is given. Its files are written the first time."""
    from scanpaint.simulator import CLOUD_NAME, POSES_NAME, write_demo

    cloud, poses = (demo_folder().resolve() / name for name in (CLOUD_NAME, POSES_NAME))
    if not (cloud.exists() and poses.exists()):
        progress("Simulating a street (only the first time)", 0)
        for remnant in (cloud, poses):
            remnant.unlink(missing_ok=True)
        write_demo(demo_folder())
    return Project((cloud,), poses)
