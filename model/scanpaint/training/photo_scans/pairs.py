"""A folder of photos as a dataset for `scanpaint train`: each photo with its camera and an inferred scan."""

import datetime
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import laspy
import numpy as np
from pydantic import BaseModel, Field

from scanpaint.camera import Camera, Lens
from scanpaint.camera.photos import PHOTO_SUFFIXES, is_photo
from scanpaint.camera.poses.formats.transforms_json import frame_of
from scanpaint.cloud.materials import GROUND, Material
from scanpaint.errors import FormatError, ScanpaintError, parsing
from scanpaint.io.files import atomic_folder, write_json
from scanpaint.io.images import open_image
from scanpaint.progress import Notify, Progress
from scanpaint.training.photo_scans.depth import depth_of
from scanpaint.training.photo_scans.labelled_images import photos_of_scan
from scanpaint.training.photo_scans.labelling import Labels, label_photos
from scanpaint.training.photo_scans.reflectance import surface_of
from scanpaint.training.photo_scans.scanning import InferredScan, scan_of

_LONGEST_SIDE = 640  # pixels; a larger photo is shrunk for labelling
_MAX_DOUBT = 0.15
_MIN_GROUND = 0.03  # of the image; with less, nothing shows where things stand
_MAX_BLACK = 0.35  # of the pixels outside the sky; a photo with more is underexposed
_BLACK = 24


class PhotoScanOptions(BaseModel, frozen=True):
    field_of_view: float = Field(gt=10, lt=140)
    """Horizontal, in degrees."""
    camera_height: float = Field(gt=0.3, le=3)
    """Metres above the road."""
    season: Literal["winter", "spring", "summer", "autumn"] | None = None
    """Of all the photos, in place of the dates in their names."""
    labelled: tuple[tuple[Path, Path], ...] = ()
    """Pose files, each with the labelled scan that its photos show."""
    simulated: int = Field(ge=1)
    points: int = Field(ge=1000, le=1_000_000)
    seed: int = 0


def scan_photos(
    folders: Sequence[Path], output: Path, options: PhotoScanOptions, notify: Notify, progress: Progress
) -> int:
    """Writes the dataset, and returns the number of its frames. All the photos must be from one camera."""
    paths = [path for folder in folders for path in _photos_in(folder)]
    times = [_time_of(path, options.season) for path in paths]
    with atomic_folder(output) as scratch:
        photos = [_read(path) for path in paths]
        real = [image for poses, scan in options.labelled for image in photos_of_scan(poses, scan)]
        labelled = label_photos(photos, real, options.simulated, options.seed, progress)
        frames = []
        for number, (path, time, photo, labels) in enumerate(zip(paths, times, photos, labelled, strict=True)):
            progress("Scanning photos", number / len(paths))
            if fault := _fault(photo, labels):
                notify(f"{path}: left out, because {fault}")
                continue
            camera, scan = _inferred(photo, labels, options, np.random.default_rng([options.seed, number]))
            stem = f"{number:04}-{path.stem}"
            shutil.copyfile(path, scratch / (stem + path.suffix))
            _write_scan(scratch / f"{stem}.laz", scan)
            frames.append(frame_of(camera, f"{stem}.laz") | time | {"file_path": stem + path.suffix, "split": "train"})
        if not frames:
            raise ScanpaintError(f"{folders[0]}: none of the photos could be used")
        write_json(scratch / "transforms.json", {"camera_model": "PINHOLE", "frames": frames})
    return len(frames)


def _photos_in(folder: Path) -> list[Path]:
    with parsing(folder):
        photos = sorted(path for path in folder.iterdir() if path.suffix.lower() in PHOTO_SUFFIXES and is_photo(path))
        if not photos:
            raise FormatError("this folder has no photos")
    return photos


def _time_of(path: Path, season: str | None) -> dict[str, Any]:
    """A frame's season, or else its date, from the photo's name."""
    if season:
        return {"season": season}
    if found := re.search(r"(?<!\d)(19|20)\d\d-\d\d-\d\d(?!\d)", path.stem):
        with parsing(path):
            return {"date": datetime.date.fromisoformat(found[0]).isoformat()}
    raise ScanpaintError(f"{path}: its name has no date, such as 2025-06-23; give --season")


def _read(path: Path) -> np.ndarray:
    with parsing(path), open_image(path) as photo:
        if not 0.3 < photo.height / photo.width < 1.5 or photo.width < 128:
            raise FormatError(f"a photo of {photo.width}×{photo.height} pixels is too small or too narrow")
        photo.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        return np.array(photo.convert("RGB"))


def _fault(photo: np.ndarray, labels: Labels) -> str | None:
    if np.isin(labels.materials[max(int(labels.horizon), 0) :], GROUND).sum() < _MIN_GROUND * labels.materials.size:
        return "it shows too little ground"
    if labels.doubt > _MAX_DOUBT:
        return "its materials are unclear"
    if (photo[labels.materials != Material.SKY].max(1) < _BLACK).mean() > _MAX_BLACK:
        return "it is too dark"
    return None


def _inferred(
    photo: np.ndarray, labels: Labels, options: PhotoScanOptions, rng: np.random.Generator
) -> tuple[Camera, InferredScan]:
    """The camera is taken to be level, with its principal point on the horizon, as in a cropped photo."""
    height, width = labels.materials.shape
    lens = replace(Lens.from_field_of_view(width, height, options.field_of_view), cy=labels.horizon)
    depth = depth_of(photo, labels.materials, lens, options.camera_height)
    surface = surface_of(photo, labels.materials, rng)
    scan = scan_of(depth, labels.materials, surface, lens, options.camera_height, options.points, rng)
    return Camera.from_angles("", (0, 0, options.camera_height), 0, 0, 0, lens), scan


def _write_scan(path: Path, scan: InferredScan) -> None:
    header = laspy.LasHeader(version="1.2", point_format=0)
    header.scales = np.full(3, 0.01)
    header.generating_software = "scanpaint scan-photos"
    header.add_extra_dim(laspy.ExtraBytesParams("material", np.uint8, "model-labelled from a photo"))
    las = laspy.LasData(header)
    las.x, las.y, las.z = scan.xyz.T
    las.intensity = scan.intensity
    las.material = scan.material
    las.write(path)
