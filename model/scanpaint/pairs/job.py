"""From a project to a folder of pairs. A run that is repeated makes only the views that are missing or out of date."""

import filecmp
import hashlib
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

from scanpaint.camera import Camera
from scanpaint.camera.photos import has_photo
from scanpaint.camera.transforms_json import frame_of
from scanpaint.cloud import Cloud
from scanpaint.cluster import workplace
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import atomic_path, check_writable, make_folder, read_json, write_json
from scanpaint.pairs.dataset import POINTS, is_made_from, pair_files
from scanpaint.progress import Progress, silent
from scanpaint.project import Project
from scanpaint.project.opening import open_project
from scanpaint.project.rendering import free_stem
from scanpaint.raster import Raster
from scanpaint.raster.views import from_each_view, names_of

INDEX = "transforms.json"
_MARK = {"generator": "scanpaint pairs"}


@dataclass(frozen=True)
class Pairs:
    made: int
    kept: int
    """From an earlier run."""


def write_pairs(
    project: Project,
    folder: Path,
    *,
    scheduler: str | None = None,
    scratch_folder: Path | None = None,
    notify: Callable[[str], object],
    progress: Progress = silent,
) -> Pairs:
    """Pairs show what was measured, so a project's edits are left out."""
    if not project.poses:
        raise ScanpaintError("There are no cameras to make pairs for: give --poses")
    _prepare(folder)
    with workplace(scratch_folder or folder, scheduler) as (scratch, mapper):
        cloud, cameras = open_project(project, notify, progress, scratch)
        taken, scene = set[str](), _fingerprint(cloud)
        cameras = [replace(camera, name=free_stem(camera.name, taken)) for camera in cameras]
        kept = {camera.name for camera in cameras if is_made_from(folder / camera.name, _made_from(scene, camera))}
        missing, made = [camera for camera in cameras if camera.name not in kept], set()
        make, device = partial(_files_of, scene), torch.device("cpu")
        for name, files in from_each_view(make, cloud, missing, device, notify, progress, mapper, len(kept)):
            _write_view(folder, name, files)
            made.add(name)
    whole = kept | made
    _write_index(folder, [camera for camera in cameras if camera.name in whole], notify, progress)
    return Pairs(len(made), len(kept))


def _prepare(folder: Path) -> None:
    make_folder(folder)
    check_writable(index := folder / INDEX)
    if index.exists() and not (isinstance(content := read_json(index), dict) and _MARK.items() <= content.items()):
        raise ScanpaintError(f"{index}: these poses would be overwritten; give another folder")
    for suffix in (".png", ".safetensors", ".json"):  # of a run that was killed
        for partial_file in folder.glob(f".partial-????????{suffix}"):
            partial_file.unlink(missing_ok=True)


def _fingerprint(cloud: Cloud) -> str:
    tiles = [(tile.path.name, tile.stamp) for tile in cloud.source.tiles]
    return _digest(version("scanpaint"), tiles, cloud.source.options.model_dump_json())


def _made_from(scene: str, camera: Camera) -> str:
    return _digest(scene, camera.camera_to_world.tolist(), camera.lens)


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _files_of(scene: str, raster: Raster) -> tuple[str, dict[str, bytes]]:
    return raster.camera.name, pair_files(raster, _made_from(scene, raster.camera))


def _write_view(folder: Path, name: str, files: dict[str, bytes]) -> None:
    """The points file vouches for the images, so it goes first and comes last."""
    with naming(folder / (name + POINTS)):
        (folder / (name + POINTS)).unlink(missing_ok=True)
    for suffix, content in files.items():
        with atomic_path(folder / (name + suffix)) as scratch:
            scratch.write_bytes(content)


def _write_index(folder: Path, cameras: Sequence[Camera], notify: Callable[[str], object], progress: Progress) -> None:
    frames, originals = [], {camera.photo.resolve() for camera in cameras if camera.photo}
    for number, camera in enumerate(cameras):
        progress("Copying photos", number / len(cameras))
        photo = f"photos/{camera.name}{(camera.photo and camera.photo.suffix) or '.png'}"
        if camera.photo and has_photo(camera):
            _copy(camera.photo, folder / photo, originals)
        details = {"date": camera.date and camera.date.isoformat(), "split": camera.split}
        frames.append(frame_of(camera, camera.name + POINTS) | {"file_path": photo} | details)
    write_json(folder / INDEX, _MARK | {"camera_model": "PINHOLE", "frames": frames})
    if without := [camera for camera in cameras if not has_photo(camera)]:
        notify(f"{len(without)} of {len(cameras)} views have no photo, which `train` needs: {names_of(without)}")


def _copy(photo: Path, target: Path, originals: set[Path]) -> None:
    make_folder(target.parent)
    with naming(photo):
        if target.is_file() and filecmp.cmp(photo, target):
            return
    if target.resolve() in originals:
        raise ScanpaintError(f"{target}: this is another view's photo, which is never overwritten; give another folder")
    with atomic_path(target) as scratch:
        shutil.copyfile(photo, scratch)
