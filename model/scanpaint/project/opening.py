"""Opening a project: loading the files that it names. The command line and the window share this."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any, Self

from scanpaint.camera import Camera
from scanpaint.camera.photos import has_photo
from scanpaint.camera.poses.read import load_cameras
from scanpaint.cloud import Cloud
from scanpaint.cloud.density import density_statistics
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene, prepare_scene
from scanpaint.edits import place_edits
from scanpaint.errors import ScanpaintError
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.io.clouds.measured import with_file_colour
from scanpaint.io.clouds.read import read_cloud
from scanpaint.months import DEFAULT
from scanpaint.progress import Notices, Notify, Progress, silent
from scanpaint.project.first_start import compiling_networks
from scanpaint.project.project import Project
from scanpaint.project.scene_cache import FOLDER_VARIABLE, CacheEntry
from scanpaint.provenance import PARTLY_MEASURED_IMAGE, SYNTHETIC, Provenance
from scanpaint.runtime.out_of_core import IN_MEMORY, Scratch
from scanpaint.runtime.threads import Mapper

if TYPE_CHECKING:
    from scanpaint.generator import Generator

STREET_MODEL = "street"
AERIAL_MODEL = "aerial"


class Purpose(Enum):
    """What a project is opened for, which decides how much is loaded."""

    SCAN_ONLY = auto()
    """No model, and so no torch, unless an edit is on a material."""
    RENDER = auto()
    ORTHOPHOTO = auto()
    """A model that can be shown the cloud from above."""
    COLOURIZE = auto()
    """Planes too, if the model or the photos need them."""
    EDIT = auto()
    """The window's: planes always, and what can be mended there is no reason to refuse the project."""


@dataclass(frozen=True)
class OpenProject:
    """A project with what its files hold: everything that a job needs."""

    project: Project
    """Its edits are in the scene's coordinates, and it names its model."""
    scene: Scene
    cameras: tuple[Camera, ...]
    model: Generator | None
    notices: tuple[str, ...] = field(default=(), compare=False)
    errors: dict[str, ScanpaintError] = field(default_factory=dict, compare=False)
    """With `Purpose.EDIT`, why its "model", "poses" or "edits" did not load. The project keeps them."""

    @property
    def generator(self) -> Generator:
        """The model, with the project's seed and snow."""
        assert self.model, "this project was opened without its model"
        return self.model.styled(seed=self.project.seed, snow=self.project.snow)

    @property
    def shown_scene(self) -> Scene:
        """The scene for images: without the points that edits remove, and with ground where those hid it."""
        from scanpaint.raster import shown_scene

        return shown_scene(self.scene, self.project.shown_edits)

    @property
    def has_measured_colour(self) -> bool:
        """Whether the scene shows colour from its files."""
        return self.scene.measured is not None

    def provenance(self, is_partly_measured: bool | None = None) -> Provenance:
        """What an output says of itself. By default, it is partly measured if the scene is."""
        project = self.project
        is_measured = self.has_measured_colour if is_partly_measured is None else is_partly_measured
        month = DEFAULT if project.month is None and not is_measured else project.month
        notice = PARTLY_MEASURED_IMAGE if is_measured else SYNTHETIC
        look = {"notice": notice, "seed": project.seed, "snow": project.snow}
        return self.generator.provenance(month).model_copy(update=look)

    def prepared(self, progress: Progress = silent, mapper: Mapper | None = None) -> Self:
        """A copy whose scene has this model's materials, and has measured colour unless the project replaces it."""
        scene = self.model.prepare(self.scene, progress, mapper) if self.model else self.scene
        if scene.material is not self.scene.material or self.has_measured_colour == self.project.replace_colour:
            scene = with_file_colour(scene, self.project.replace_colour, progress)
        return replace(self, scene=scene)

    def changed(self, **fields: Any) -> Self:
        """A copy with other values in fields of the project that need no file, such as the month."""
        return replace(self, project=replace(self.project, **fields))


def open_project(
    project: Project,
    purpose: Purpose = Purpose.RENDER,
    *,
    device: str | None = None,
    scratch: Scratch = IN_MEMORY,
    mapper: Mapper | None = None,
    cloud: Cloud | None = None,
    generator: Generator | None = None,
    notify: Notify = silent,
    progress: Progress = silent,
) -> OpenProject:
    """Reads the cloud, loads the model, prepares the scene, and places the cameras and the edits in it.

    Args:
        scratch: The allocator whose `MemoryLimits` say when the scene goes to files.
        mapper: The `map` that runs the model over the scene, such as a cluster's.
        cloud: One to use in place of reading the project's, such as a subsample.
        generator: The project's model, if that is loaded already.
    """
    notices = Notices(notify)
    errors: dict[str, ScanpaintError] = {}

    @contextmanager
    def recoverable(part: str) -> Iterator[None]:
        try:
            yield
        except ScanpaintError as error:
            if purpose is not Purpose.EDIT:
                raise
            errors[part] = error

    if purpose is Purpose.SCAN_ONLY and any(isinstance(edit.on, Material) for edit in project.edits):
        purpose = Purpose.RENDER
    # Materials change what edits do, so a scene from the cache would not suit a job without a model.
    uses_cache = not cloud and purpose is not Purpose.SCAN_ONLY and not scratch.is_shared
    entry = CacheEntry(project.clouds, project.cloud_options) if uses_cache else None
    with nullcontext() if purpose is Purpose.SCAN_ONLY else compiling_networks(progress):
        with ThreadPoolExecutor(1) as pool:  # torch takes seconds to import, which pass while the cloud is read
            loading = pool.submit(lambda: generator or _load_early(project, purpose, device, notices))

            def reading(step: str, done: float) -> None:
                if loading.done():  # a wrong model or device need not wait for a large cloud
                    with recoverable("model"):
                        loading.result()
                progress(step, done)

            cloud = cloud or (entry.load(scratch) if entry else None)
            cloud = cloud or read_cloud(project.clouds, project.cloud_options, scratch=scratch, progress=reading)
            for notice in cloud.notices:
                notices(notice)
        with recoverable("model"):  # before scipy is used, which may look into a half imported torch
            generator = loading.result()
        if not generator and purpose is not Purpose.SCAN_ONLY:
            name = default_model(project, cloud, notices)
            generator = load_model(name, device, notices)
            project = replace(project, model=project.model or name)
        scene = prepare_scene(cloud, progress, fit_planes=_needs_planes(project, purpose, generator))
    if generator:
        scene = OpenProject(project, scene, (), generator).prepared(progress, mapper).scene
        _note_unrendered(project, generator, notices)
    if entry and scene is not cloud:
        _keep(entry, scene, purpose)
    is_measured = scene.measured is not None or project.from_photos or project.from_orthophoto
    if purpose is Purpose.EDIT and project.month is None and not is_measured:
        project = replace(project, month=DEFAULT)

    cameras = []
    with recoverable("poses"):
        cameras = load_cameras(project.poses, scene, project.pose_options, notify=notices) if project.poses else []
    with recoverable("edits"):
        project = replace(project, edits=place_edits(project.edits, scene, notices))
    return OpenProject(project, scene, tuple(cameras), generator, tuple(notices), errors)


def _needs_planes(project: Project, purpose: Purpose, generator: Generator | None) -> bool:
    if generator and purpose is Purpose.COLOURIZE:
        from scanpaint.colourize.pipeline import colourizer_for

        return colourizer_for(generator).NEEDS_PLANES or project.from_photos
    return purpose is Purpose.EDIT


def _keep(entry: CacheEntry, scene: Scene, purpose: Purpose) -> None:
    """Caches the window's scene in the background. A command seldom opens a cloud twice, so it caches on request."""
    if purpose is Purpose.EDIT:
        Thread(target=entry.store, args=(scene,), daemon=True).start()
    elif os.environ.get(FOLDER_VARIABLE):
        entry.store(scene)


def _note_unrendered(project: Project, generator: Generator, notify: Notify) -> None:
    if not generator.colours_points and any(
        (edit.colour or edit.material) and not edit.hidden for edit in project.shown_edits
    ):
        notify(f"The model {generator.card.name} shows only the reflectance of edits, not their colour or material")


def _load_early(project: Project, purpose: Purpose, device: str | None, notify: Notify) -> Generator | None:
    """The model, if the project names one. Otherwise this only imports torch and checks the device."""
    if purpose is Purpose.SCAN_ONLY:
        return None
    from scanpaint.runtime.devices import choose_device

    choose_device(device)
    generator = load_model(project.model, device, notify) if project.model else None
    if generator and purpose is Purpose.ORTHOPHOTO:
        check_aerial(generator)
    return generator


def default_model(project: Project, cloud: Cloud, notify: Notify = silent) -> str:
    """The shipped model that suits a cloud. Poses mean that it is to be seen from them, as a street is."""
    if project.poses or not (cloud.density if isinstance(cloud, Scene) else density_statistics(cloud)).is_airborne:
        return STREET_MODEL
    notify(f"{cloud.name}: it looks scanned from the air, so it is coloured from above with the model {AERIAL_MODEL}")
    return AERIAL_MODEL


def load_model(name: str | None, device: str | None, notify: Notify) -> Generator:
    """`load_generator`, with a notice if a GPU is passed over."""
    from scanpaint.generator import load_generator
    from scanpaint.runtime.devices import device_notices

    for notice in device_notices(device):
        notify(notice)
    return load_generator(name, device)


def check_aerial(generator: Generator) -> None:
    from scanpaint.colourize.pipeline import colourizer_for

    if not colourizer_for(generator).MAKES_ORTHOPHOTOS:
        raise ScanpaintError(
            f"{generator.card.name} is a model of streets with no point decoder. An orthophoto needs one such as aerial"
        )


def inputs_of(project: Project, cameras: Sequence[Camera] = ()) -> list[Path]:
    """The files that a job reads, for `check_outputs`."""
    times = project.pose_options.photo_times
    files = [
        *(cloud_files(project.clouds) if project.clouds else ()),
        project.poses,
        project.poses.parent / times if project.poses and times else None,
        project.from_orthophoto,
        Path(project.model) if project.model else None,
        *(camera.photo for camera in cameras if has_photo(camera)),
    ]
    return [file for file in files if file]
