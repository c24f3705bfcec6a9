"""Opening a pose file."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from scanpaint.camera.camera import Camera
from scanpaint.camera.transforms_json import read_transforms
from scanpaint.cloud import Cloud
from scanpaint.errors import ScanpaintError

POSE_SUFFIXES = (".json",)


class PoseOptions(BaseModel, frozen=True):
    """What the user says about poses that their file does not."""


class AmbiguousPoses(ScanpaintError):
    """The file can be read in more than one way, and the options do not say which."""


def read_poses(path: Path | str, options: PoseOptions | None = None) -> list[Camera]:
    return read_transforms(Path(path))


def load_cameras(
    path: Path, cloud: Cloud, options: PoseOptions | None = None, *, notify: object = None
) -> list[Camera]:
    """The cameras that belong to `cloud`, in its coordinates."""
    return cameras_of(cloud, read_poses(path, options))


def cameras_of(cloud: Cloud, cameras: Sequence[Camera]) -> list[Camera]:
    """Where some cameras name this cloud as theirs, only those belong to it."""
    paths = {path.resolve() for path in cloud.paths}
    own = [camera for camera in cameras if camera.cloud_path and camera.cloud_path.resolve() in paths]
    return own or list(cameras)
