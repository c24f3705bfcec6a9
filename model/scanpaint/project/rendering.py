"""From a project to a folder of pictures, one for each camera."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from scanpaint.camera import Camera, read_poses
from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit, apply_edits
from scanpaint.errors import ScanpaintError
from scanpaint.files import make_folder
from scanpaint.generator import Generator
from scanpaint.pictures import write_png
from scanpaint.progress import Progress, silent
from scanpaint.project.opening import open_project
from scanpaint.project.project import Project
from scanpaint.raster import Raster
from scanpaint.raster.views import rasters_of

Notify = Callable[[str], object]


def render_project(
    project: Project,
    folder: Path,
    generator: Generator,
    *,
    inputs: bool = False,
    notify: Notify,
    progress: Progress = silent,
) -> list[Path]:
    """A project with no clouds takes each camera's own. `inputs` adds the images of `input_images`."""
    written, taken = [], set[str]()
    for raster in _rasters(project, generator.device, notify, progress):
        make_folder(folder)
        path = folder / f"{free_stem(raster.camera.name, taken)}.png"
        _check_is_no_photo(path, raster.camera)
        picture = generator.render(raster, project.month, project.edits)
        write_png(path, picture, generator.provenance(project.month))
        for kind, image in input_images(raster, project.edits).items() if inputs else ():
            write_png(path.with_suffix(f".{kind}.png"), image)
        written.append(path)
    return written


def input_images(raster: Raster, edits: Sequence[Edit] = ()) -> dict[str, np.ndarray]:
    """The plain z-buffer in 16 bits, by name. A distance of 0 is an empty pixel."""
    is_hit, reflectance = raster.index >= 0, raster.reflectance
    if edits:
        reflectance = np.zeros_like(reflectance)
        reflectance[is_hit] = apply_edits(edits, Samples.of_points(raster.cloud, raster.index[is_hit]))
    distance = np.rint(raster.distance.astype(np.float64) * (65535 / MAX_DISTANCE)).clip(is_hit, 65535)
    return {"distance": distance.astype(np.uint16), "reflectance": np.rint(reflectance * 65535).astype(np.uint16)}


def _rasters(project: Project, device: torch.device, notify: Notify, progress: Progress) -> Iterator[Raster]:
    if not (project.poses or project.viewpoints):
        raise ScanpaintError("There are no cameras to render: give --poses, or a project with saved viewpoints")
    if not project.clouds:
        yield from _rasters_of_own_clouds(project, device, notify, progress)
        return
    cloud, cameras = open_project(project, notify, progress)
    yield from rasters_of(cloud, [*cameras, *project.viewpoints], device, notify, progress)


def _rasters_of_own_clouds(
    project: Project, device: torch.device, notify: Notify, progress: Progress
) -> Iterator[Raster]:
    assert project.poses
    by_cloud: dict[Path, list[Camera]] = defaultdict(list)
    for camera in read_poses(project.poses, project.pose_options, notify=notify):
        if camera.cloud_path is None:
            raise ScanpaintError(f"{project.poses}: the view {camera.name} names no cloud_path, so give a cloud")
        by_cloud[camera.cloud_path].append(camera)
    unseen = []
    for path, cameras in by_cloud.items():
        cloud, _ = open_project(replace(project, clouds=(path,), poses=None), notify, progress)
        try:
            yield from rasters_of(cloud, cameras, device, notify, progress)
        except ScanpaintError as error:
            unseen.append(error)
            notify(str(error))
    if unseen and len(unseen) == len(by_cloud):
        raise unseen[0]


def free_stem(name: str, taken: set[str]) -> str:
    """For a view's files; it is added to `taken`. Views that share a name, such as left/1 and right/1, are numbered."""
    safe = re.sub(r'[\x00-\x1f\\/:*?"<>|]|^\.$', "_", name)[:200] or "view"
    stems = (safe if number == 1 else f"{safe}-{number}" for number in count(1))
    stem = next(stem for stem in stems if stem.lower() not in taken)
    taken.add(stem.lower())
    return stem


def _check_is_no_photo(path: Path, camera: Camera) -> None:
    if camera.photo and camera.photo.resolve() == path.resolve():
        with suppress(FileNotFoundError, Image.UnidentifiedImageError), Image.open(path) as photo:
            if "scanpaint" not in photo.info:
                raise ScanpaintError(
                    f"{path}: this is the view's photo, which is never overwritten; give another folder"
                )
