"""The index of a dataset: the clouds, poses and photos in the files and folders that a user names."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from PIL import Image
from pydantic import BaseModel

from scanpaint.camera import Camera
from scanpaint.camera.photos import has_photo, read_photo
from scanpaint.camera.poses.read import PoseOptions, load_cameras, read_poses
from scanpaint.cloud import Cloud
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.scene import Scene, prepare_scene
from scanpaint.datasets.pairs import is_pair, read_pair
from scanpaint.errors import ScanpaintError
from scanpaint.generator.generator import northern_month
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.io.clouds.read import read_cloud
from scanpaint.months import LATE_SUMMER, month_of, wrap
from scanpaint.progress import Notify, Progress
from scanpaint.raster import Raster, rasterize

HELD_OUT = ("val", "test")
_SEASONS = {"winter": 1.0, "spring": 4.0, "summer": 7.0, "autumn": 10.0, "fall": 10.0}


class DatasetSpec(BaseModel, frozen=True):
    """The data that a user names: transforms.json files, folders with some at any depth, clouds, or their folders."""

    paths: tuple[Path, ...] = ()
    poses: Path | None = None
    """A pose file in any format. The paths are then the tiles of its cloud."""
    cloud_options: CloudOptions = CloudOptions()
    pose_options: PoseOptions = PoseOptions()

    @classmethod
    def given(
        cls, paths: Sequence[Path], poses: Path | None, of_cloud: dict[str, Any], of_poses: dict[str, Any]
    ) -> Self:
        """A spec from the command line. Paths are made absolute, so that a run can resume from anywhere."""
        return cls(
            paths=tuple(path.absolute() for path in paths),
            poses=poses.absolute() if poses else None,
            cloud_options=CloudOptions().changed(**of_cloud),
            pose_options=PoseOptions().changed(**of_poses),
        )


@dataclass(frozen=True)
class CloudFiles:
    """A cloud that has not been read yet."""

    paths: tuple[Path, ...]
    options: CloudOptions

    def read(self) -> Scene:
        if is_pair(self.paths[0]):
            return read_pair(self.paths[0])
        return prepare_scene(read_cloud(self.paths, self.options), fit_planes=False)

    def read_coloured(self) -> Scene:
        if (cloud := self.read()).rgb is None:
            raise ScanpaintError(f"{self.paths[0]}: it has no colour to learn from or to compare with")
        return cloud


@dataclass(frozen=True, eq=False)
class PhotoFrame:
    """A photo with its camera and scan."""

    campaign: Path
    """The pose file that lists it."""
    camera: Camera
    cloud: CloudFiles

    @property
    def is_held_out(self) -> bool:
        return (self.camera.split or "").lower() in HELD_OUT

    @property
    def is_dated(self) -> bool:
        return bool(self.camera.date) or str(self.camera.season).lower() in _SEASONS

    def northern_month(self, cloud: Cloud) -> float:
        """The month that the network knows this photo's season by. Only a date depends on the cloud's hemisphere."""
        if self.camera.date:
            return wrap(northern_month(cloud, month_of(self.camera.date)))
        return _SEASONS.get(str(self.camera.season).lower(), LATE_SUMMER)

    def local_month(self, cloud: Cloud) -> float:
        """The photo's month where the cloud is, as a user would ask for it."""
        return wrap(northern_month(cloud, self.northern_month(cloud)))  # half a year's shift undoes itself


@dataclass(frozen=True)
class DatasetIndex:
    frames: list[PhotoFrame]
    unposed_clouds: list[CloudFiles]

    @property
    def training_frames(self) -> list[PhotoFrame]:
        return [frame for frame in self.frames if not frame.is_held_out]


def index_dataset(data: DatasetSpec, notify: Notify) -> DatasetIndex:
    if data.poses:
        files = CloudFiles(tuple(cloud_files(data.paths)), data.cloud_options)
        cameras = load_cameras(data.poses, files.read(), data.pose_options, notify=notify)
        return DatasetIndex(_photographed(data.poses, cameras, lambda _: files), [])
    pose_files: list[Path] = []
    unposed_clouds: list[Path] = []
    for path in data.paths:
        if not path.exists():
            raise ScanpaintError(f"{path}: no such file or folder")
        found = [path] if path.suffix.lower() == ".json" else sorted(path.rglob("transforms.json"))
        pose_files += found
        unposed_clouds += [] if found else cloud_files(path)
    frames = [frame for path in dict.fromkeys(pose_files) for frame in _frames_in(path, data, notify)]
    return DatasetIndex(frames, [CloudFiles((path,), data.cloud_options) for path in unposed_clouds])


def by_cloud(frames: Iterable[PhotoFrame]) -> dict[CloudFiles, list[PhotoFrame]]:
    """The frames grouped by their cloud, so that each cloud is read once."""
    groups = defaultdict(list)
    for frame in frames:
        groups[frame.cloud].append(frame)
    return groups


class PhotoView(NamedTuple):
    frame: PhotoFrame
    raster: Raster
    photo: np.ndarray
    """H×W×3 uint8, at the camera's size."""


def views_of(
    frames: Sequence[PhotoFrame],
    device: torch.device,
    step: str,
    progress: Progress,
    read: Callable[[CloudFiles], Scene] = CloudFiles.read,
) -> Iterator[PhotoView]:
    """Each frame's raster and photo. Frames that see no points are left out."""
    done = 0
    for files, group in by_cloud(frames).items():
        cloud = read(files)
        for frame in group:
            progress(step, done / len(frames))
            done += 1
            if not (raster := rasterize(cloud, frame.camera, device)).is_empty:
                photo = Image.fromarray(read_photo(frame.camera)).resize(raster.distance.shape[::-1])
                yield PhotoView(frame, raster, np.array(photo))


def _frames_in(transforms: Path, data: DatasetSpec, notify: Notify) -> list[PhotoFrame]:
    """The frames of a transforms.json. One that names no cloud has those beside the file."""
    cameras = read_poses(transforms, data.pose_options, notify=notify)
    beside = () if all(camera.cloud_path for camera in cameras) else tuple(cloud_files(transforms.parent))

    def cloud_of(camera: Camera) -> CloudFiles:
        return CloudFiles((camera.cloud_path,) if camera.cloud_path else beside, data.cloud_options)

    clouds = list(dict.fromkeys(map(cloud_of, cameras)))
    if data.pose_options != PoseOptions() and not is_pair(clouds[0].paths[0]):  # options need a cloud's CRS and unit
        cameras = [
            camera
            for files in clouds
            for camera in load_cameras(transforms, files.read(), data.pose_options, notify=notify)
            if cloud_of(camera) == files
        ]
    return _photographed(transforms, cameras, cloud_of)


def _photographed(poses: Path, cameras: list[Camera], cloud_of: Callable[[Camera], CloudFiles]) -> list[PhotoFrame]:
    if frames := [PhotoFrame(poses, camera, cloud_of(camera)) for camera in cameras if has_photo(camera)]:
        return frames
    raise ScanpaintError(f"{poses}: none of the photos that it names exists, or all are scanpaint's own pictures")
