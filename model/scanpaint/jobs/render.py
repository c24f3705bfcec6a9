"""Generated images: a folder with one for each camera, or a series for a video or a sheet."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from scanpaint.camera import Camera, read_poses
from scanpaint.camera.misplacement import why_blind
from scanpaint.datasets.pairs import input_images
from scanpaint.errors import ScanpaintError
from scanpaint.generator import Generator
from scanpaint.generator.incremental import IncrementalRenderer
from scanpaint.generator.resolution import needs_tiles
from scanpaint.generator.temporal import TemporalFilter
from scanpaint.io.files import check_outputs, free_stem, make_folder
from scanpaint.io.images import is_generated, write_png
from scanpaint.months import month_endings
from scanpaint.progress import Notify, Progress, silent
from scanpaint.project import Project
from scanpaint.project.opening import OpenProject, inputs_of, load_model, open_project
from scanpaint.raster import Raster, rasterize
from scanpaint.raster.views import map_views
from scanpaint.runtime.out_of_core import Scratch

RenderRequest = tuple[Camera, float | None]
"""A camera and a month."""
_INPUT_SUFFIXES = (".distance.png", ".reflectance.png")


def render_project(
    project: Project,
    folder: Path,
    months: Sequence[float | None],
    *,
    inputs: bool,
    device: str | None,
    scratch_folder: Path | None = None,
    notify: Notify,
    progress: Progress,
) -> list[Path]:
    """Opens a project and writes its images. With no clouds, each camera takes its own. `inputs` adds the z-buffer."""
    if not (project.poses or project.viewpoints):
        raise ScanpaintError("There are no cameras to render: give --poses, or a project with saved viewpoints")
    images = {month: f"{ending}.png" for month, ending in month_endings(months).items()}
    endings = [*images.values(), *(_INPUT_SUFFIXES if inputs else ())]

    def checked(cameras: Sequence[Camera]) -> list[Camera]:
        cameras = named_for_files(cameras, endings, project.poses)
        if folder.is_dir():
            outputs = (folder / (camera.name + ending) for camera in cameras for ending in endings)
            check_outputs(outputs, inputs_of(project, cameras), is_generated)
        return cameras

    if project.clouds:
        beside = next(one for one in (folder, *folder.absolute().parents) if os.path.isdir(one))  # noqa: PTH112
        scratch = Scratch(scratch_folder or beside)
        opened = open_project(project, device=device, scratch=scratch, notify=notify, progress=progress)
        views = rasters_of(opened, checked([*opened.cameras, *project.viewpoints]), notify, progress)
    else:
        assert project.poses
        generator = load_model(project.model, device, notify)
        cameras = checked(read_poses(project.poses, project.pose_options, notify=notify))
        views = _rasters_of_own_clouds(project, cameras, generator, notify, progress)
    written = []
    for opened, raster in views:
        make_folder(folder)
        generator = opened.generator
        for month, ending in images.items():
            path = folder / (raster.camera.name + ending)
            write_png(
                path,
                generator.render(raster, month, opened.project.shown_edits),
                opened.changed(month=month).provenance(),
            )
            written.append(path)
        for kind, image in input_images(raster, opened.project.shown_edits).items() if inputs else ():
            write_png(folder / f"{raster.camera.name}.{kind}.png", image)
    return written


def rasters_of(
    opened: OpenProject, cameras: Sequence[Camera], notify: Notify, progress: Progress
) -> Iterator[tuple[OpenProject, Raster]]:
    """The raster of each camera that sees points, beside the project that it shows."""
    scene = opened.shown_scene
    return map_views(lambda raster: (opened, raster), scene, cameras, opened.generator.device, notify, progress)


def named_for_files(cameras: Sequence[Camera], endings: Sequence[str], poses: Path | None) -> list[Camera]:
    """The cameras, each named by the stem of its files. Those that share a name, like left/1 and right/1, differ."""
    for camera in cameras:
        if camera.photo and "\0" in str(camera.photo):
            raise ScanpaintError(f"{poses}: the view {camera.name!r} has a NUL character in its name, as no file can")
    taken = set[str]()
    return [replace(camera, name=free_stem(camera.name, taken, endings)) for camera in cameras]


def _rasters_of_own_clouds(
    project: Project, cameras: Sequence[Camera], generator: Generator, notify: Notify, progress: Progress
) -> Iterator[tuple[OpenProject, Raster]]:
    """Each camera's raster of its `cloud_path`. A cloud that fails is an error only after the others are done."""
    by_cloud: dict[Path, list[Camera]] = defaultdict(list)
    for camera in cameras:
        if camera.cloud_path is None:
            raise ScanpaintError(f"{project.poses}: the view {camera.name} names no cloud_path, so give a cloud")
        by_cloud[camera.cloud_path].append(camera)
    failed = []
    for path, own in by_cloud.items():
        try:
            alone = replace(project, clouds=(path,), poses=None)
            opened = open_project(alone, generator=generator, notify=notify, progress=progress)
            yield from rasters_of(opened, own, notify, progress)
        except ScanpaintError as error:
            if len(by_cloud) == 1:
                raise
            failed.append(path)
            notify(str(error))
    if failed:
        raise ScanpaintError(f"{len(failed)} of {len(by_cloud)} clouds gave no pictures, the first being {failed[0]}")


def render_sequence(
    opened: OpenProject, requests: Sequence[RenderRequest], progress: Progress = silent
) -> Iterator[np.ndarray]:
    """An image for each request. While the camera stays the same, only the month's layers are rerun.

    Where it moves a little, as in a video, each image is steadied by the one before it.
    """
    scene, generator, edits = opened.shown_scene, opened.generator, opened.project.shown_edits
    steadied = TemporalFilter()
    raster = view = None
    for number, (camera, month) in enumerate(requests):
        progress("Generating pictures", number / len(requests))
        if raster is None or raster.camera is not camera:
            raster = rasterize(scene, camera, generator.device)
            if raster.is_empty:
                raise ScanpaintError(
                    f'The view "{camera.name}" sees no point of {scene.name}. {why_blind(scene, camera)}'
                )
            view = None if needs_tiles(camera.lens) else IncrementalRenderer(generator, raster)
        yield steadied(raster, view.render(month, edits)) if view else generator.render(raster, month, edits)
