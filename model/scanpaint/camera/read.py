"""Opening a pose file."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from scanpaint.camera.camera import Camera
from scanpaint.camera.formats import colmap, metashape, sbet, table
from scanpaint.camera.options import AmbiguousPoses, PoseOptions
from scanpaint.camera.placing import place
from scanpaint.camera.poses import Poses, Reading
from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.camera.transforms_json import read_transforms
from scanpaint.cloud import Cloud
from scanpaint.cloud.ground_level import on_ground
from scanpaint.errors import naming

__all__ = ["POSE_SUFFIXES", "AmbiguousPoses", "PoseOptions", "cameras_of", "load_cameras", "read_poses"]

_READERS = {".json": read_transforms, ".xml": metashape.read, ".out": sbet.read, ".sbet": sbet.read}
POSE_SUFFIXES = (*_READERS, ".csv", ".tsv", ".txt", ".tum", ".bin")


def read_poses(
    path: Path | str, options: PoseOptions | None = None, *, notify: Callable[[str], object] = warnings.warn
) -> list[Camera]:
    """Cameras in the file's own coordinates. `notify` is told of whatever had to be assumed."""
    reading = Reading(Path(path), options or PoseOptions(), notify)
    with naming(path):
        return place(_read(reading), None, reading)


def load_cameras(
    path: Path | str,
    cloud: Cloud,
    options: PoseOptions | None = None,
    *,
    notify: Callable[[str], object] = warnings.warn,
) -> list[Camera]:
    """The cameras that belong to `cloud`, in its coordinates."""
    reading = Reading(Path(path), options or PoseOptions(), notify)
    with naming(path):
        cameras = cameras_of(cloud, place(_read(reading), cloud.frame, reading))
    if reading.path.suffix.lower() != ".json":  # the native format leaves nothing open
        _check_against(cloud, cameras, reading)
    return cameras


def cameras_of(cloud: Cloud, cameras: Sequence[Camera]) -> list[Camera]:
    """Where some cameras name this cloud as theirs, only those belong to it."""
    paths = {path.resolve() for path in cloud.paths}
    named = {path for path in {camera.cloud_path for camera in cameras} if path and path.resolve() in paths}
    return [camera for camera in cameras if camera.cloud_path in named] or list(cameras)


def _read(reading: Reading) -> Poses:
    path, suffix = reading.path, reading.path.suffix.lower()
    if model := colmap.model_at(path):
        return colmap.read(*model, reading)
    if path.is_dir():
        raise ValueError("this folder holds no COLMAP model; give a pose file")
    if not path.stat().st_size:
        raise ValueError("the file is empty")
    if suffix == ".bin" or (path.name == "cameras.txt" and _is_colmap_list(path)):
        raise ValueError(f"a COLMAP model needs both cameras{suffix} and images{suffix}, in one folder")
    if suffix == ".iml":
        raise ValueError("TerraPhoto's image lists are not read; export a table of omega, phi and kappa")
    return _READERS.get(suffix, table.read)(reading)


def _is_colmap_list(path: Path) -> bool:
    with path.open("rb") as file:
        return b"CAMERA_ID" in file.read(200)


def _check_against(cloud: Cloud, cameras: Sequence[Camera], reading: Reading) -> None:
    """A wrong CRS puts cameras far away, and a wrong height datum puts them under the ground or high above it."""
    eyes = cloud.frame.to_local([camera.position for camera in cameras])
    gaps = np.linalg.norm((eyes - eyes.clip(*cloud.bounds))[:, :2], axis=1)
    if gaps.min() > MAX_DISTANCE:
        raise reading.ask(
            f"its nearest camera is {gaps.min():,.0f} m from {cloud.name}, and sees no point of it; "
            "are the poses in another coordinate system (--pose-crs)?"
        )
    nearest = np.flatnonzero(gaps <= gaps.min() + 10)
    nearest = nearest[:: len(nearest) // 25 + 1]
    height = float(np.median(eyes[nearest, 2] - on_ground(cloud, eyes[nearest])[:, 2]))
    is_level = all(abs(cameras[n].angles[1]) < 15 for n in nearest.tolist())
    if height < -0.3 or (height > 15 and is_level):
        where = "under" if height < 0 else "above"
        reading.say(
            f"its cameras are {abs(height):,.1f} m {where} the ground; are heights ellipsoidal (--height-offset)?"
        )
