"""Writing every deliverable that a project lists."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from scanpaint.camera import Camera, tour_through
from scanpaint.cloud.colours import PointColours
from scanpaint.errors import ScanpaintError, needing_extra
from scanpaint.io.clouds.export import check_export, check_target
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.io.files import check_outputs, make_folder
from scanpaint.io.images import (
    FRAMES_A_SECOND,
    captioned,
    is_generated,
    is_own_video,
    open_image,
    write_png,
    write_video,
)
from scanpaint.jobs.deliverable_files import DeliveryFile, delivery_files
from scanpaint.jobs.export import colour_project, write_cloud
from scanpaint.jobs.orthophoto import is_own_orthophoto, write_orthophoto
from scanpaint.jobs.render import render_sequence
from scanpaint.progress import Notices, Notify, Progress, silent
from scanpaint.project import DeliverableKind, Project
from scanpaint.project.opening import OpenProject, Purpose, check_aerial, inputs_of, open_project
from scanpaint.runtime.cluster import execution_context
from scanpaint.runtime.threads import Mapper

_CLOUDS = DeliverableKind.LAZ, DeliverableKind.COPC
_TURNS = {DeliverableKind.PICTURES: 0, DeliverableKind.PLAN: 1, **dict.fromkeys(_CLOUDS, 2), DeliverableKind.VIDEO: 3}
_IS_OWN = {
    DeliverableKind.PICTURES: is_generated,
    DeliverableKind.PLAN: is_own_orthophoto,
    DeliverableKind.VIDEO: is_own_video,
}
_LIBRARIES = {DeliverableKind.PLAN: ("formats", "rasterio"), DeliverableKind.VIDEO: ("video", "av")}
"""The extra and the module that a kind needs."""


def deliver_project(
    project: Project,
    folder: Path | str,
    *,
    device: str | None = None,
    scheduler: str | None = None,
    scratch_folder: Path | None = None,
    on_written: Callable[[Path], object] = silent,
    notify: Notify = silent,
    progress: Progress = silent,
) -> list[Path]:
    """Opens a project, and writes its deliverables into a folder."""
    folder = Path(folder)
    files = check_delivery(project, folder)
    purpose = Purpose.COLOURIZE if any(file.deliverable.kind in _CLOUDS for file in files) else Purpose.RENDER
    notify = Notices(notify)
    with execution_context(scratch_folder or folder, scheduler) as (scratch, mapper):
        opened = open_project(
            project, purpose, device=device, scratch=scratch, mapper=mapper, notify=notify, progress=progress
        )
        return write_deliverables(
            opened, folder, mapper=mapper, on_written=on_written, notify=notify, progress=progress
        )


def check_delivery(project: Project, folder: Path) -> list[DeliveryFile]:
    """The project's files, once it is clear that all of them may be written. It makes the folder."""
    if not (files := delivery_files(project)):
        raise ScanpaintError("The project lists no deliverables. Add them in the window, under File > Deliverables")
    for kind in {file.deliverable.kind for file in files} & _LIBRARIES.keys():
        extra, module = _LIBRARIES[kind]
        with needing_extra(extra):
            import_module(module)
    tiles, inputs = cloud_files(project.clouds), inputs_of(project)
    make_folder(folder)
    for file in files:
        if file.deliverable.kind in _CLOUDS:
            check_target(tiles, folder / (file.stem + file.suffix), file.ending, inputs)
        else:
            check_outputs([folder / file.name], inputs, _IS_OWN[file.deliverable.kind])
    return files


def write_deliverables(
    opened: OpenProject,
    folder: Path,
    *,
    mapper: Mapper | None = None,
    on_written: Callable[[Path], object] = silent,
    notify: Notify = silent,
    progress: Progress = silent,
) -> list[Path]:
    """Writes an open project's deliverables, the quickest kinds first. Each file takes its name when it is whole."""
    files = check_delivery(opened.project, folder)
    for file in files:
        if file.deliverable.kind == DeliverableKind.PLAN:
            check_aerial(opened.generator)
        elif file.deliverable.kind in _CLOUDS:
            check_export(opened.scene, folder / (file.stem + file.suffix), opened.project.export_box, file.ending)
    writer = _Writer(opened, folder, mapper, notify)
    written = []
    for number, file in enumerate(sorted(files, key=_turn_of)):
        for path in writer.write(file, partial(_report, progress, f"{number + 1} of {len(files)}, {file.name}")):
            on_written(path)
            written.append(path)
    return written


def _turn_of(file: DeliveryFile) -> tuple[int, str]:
    """Clouds that look the same follow each other, and so are coloured once."""
    kind = file.deliverable.kind
    return _TURNS[kind], file.ending if kind in _CLOUDS else ""


def _report(progress: Progress, label: str, _: str, done: float) -> None:
    progress(label, done)


class _Writer:
    def __init__(self, opened: OpenProject, folder: Path, mapper: Mapper | None, notify: Notify) -> None:
        self._opened = opened
        self._folder = folder
        self._mapper = mapper
        self._notify = notify
        self._coloured: tuple[Project, PointColours] | None = None

    def write(self, file: DeliveryFile, progress: Progress) -> list[Path]:
        opened, deliverable = replace(self._opened, project=file.project), file.deliverable
        path = self._folder / file.name
        progress("", 0)
        match deliverable.kind:
            case DeliverableKind.PICTURES if file.compared:
                write_png(path, np.hstack([self._captioned(one) for one in file.compared]), opened.provenance())
            case DeliverableKind.PICTURES:
                write_png(path, next(_images(opened, file.viewpoints, progress)), opened.provenance())
            case DeliverableKind.PLAN:
                write_orthophoto(opened, path, progress, deliverable.pixel_size, deliverable.ground_only)
            case DeliverableKind.VIDEO:
                count = round(deliverable.seconds * FRAMES_A_SECOND)
                cameras = tour_through(file.viewpoints, opened.scene.frame, file.viewpoints[0].lens, count)
                write_video(path, _images(opened, cameras, progress), opened.provenance(), FRAMES_A_SECOND)
            case _:
                target = self._folder / (file.stem + file.suffix)
                colours = self._colours(opened, progress)
                return write_cloud(opened, colours, target, ending=file.ending, progress=progress).paths
        return [path]

    def _captioned(self, file: DeliveryFile) -> np.ndarray:
        with open_image(self._folder / file.name) as image:
            return captioned(np.asarray(image), file.version)

    def _colours(self, opened: OpenProject, progress: Progress) -> PointColours:
        look = replace(opened.project, drop_removed=False)
        if self._coloured is None or self._coloured[0] != look:
            self._coloured = None  # so that two sets of colours never take room at once
            self._coloured = look, colour_project(opened, mapper=self._mapper, notify=self._notify, progress=progress)
        return self._coloured[1]


def _images(opened: OpenProject, cameras: Sequence[Camera], progress: Progress) -> Iterator[np.ndarray]:
    return render_sequence(opened, [(camera, opened.project.month) for camera in cameras], progress)
