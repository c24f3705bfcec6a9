"""Opening a pose file."""

from collections.abc import Sequence
from pathlib import Path

from scanpaint.camera.camera import Camera
from scanpaint.camera.transforms_json import read_transforms
from scanpaint.cloud import Cloud


def read_poses(path: Path | str) -> list[Camera]:
    return read_transforms(Path(path))


def cameras_of(cloud: Cloud, cameras: Sequence[Camera]) -> list[Camera]:
    """Where some cameras name this cloud as theirs, only those belong to it."""
    paths = {path.resolve() for path in cloud.paths}
    own = [camera for camera in cameras if camera.cloud_path and camera.cloud_path.resolve() in paths]
    return own or list(cameras)
