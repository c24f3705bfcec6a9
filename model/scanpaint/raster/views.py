"""Going through a list of cameras."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import torch

from scanpaint.ahead import Mapper, map_in_threads
from scanpaint.camera import Camera
from scanpaint.camera.motion import height_above_ground
from scanpaint.cloud import Cloud
from scanpaint.errors import ScanpaintError
from scanpaint.kernels import THREADS
from scanpaint.progress import Progress, silent
from scanpaint.raster.extract import raster_within_memory
from scanpaint.raster.raster import Raster

Made = TypeVar("Made")

MAX_RENDERED = 36_000_000
"""Pixels. Generating a picture takes a few hundred bytes for each."""
_PIXELS_AT_ONCE = 1_000_000
"""In all the views that this process works on ahead of their use."""


def rasters_of(
    cloud: Cloud,
    cameras: Sequence[Camera],
    device: torch.device,
    notify: Callable[[str], object],
    progress: Progress = silent,
) -> Iterator[Raster]:
    return from_each_view(lambda raster: raster, cloud, cameras, device, notify, progress)


def from_each_view(
    make: Callable[[Raster], Made],
    cloud: Cloud,
    cameras: Sequence[Camera],
    device: torch.device,
    notify: Callable[[str], object],
    progress: Progress = silent,
    mapper: Mapper | None = None,
    made_before: int = 0,
) -> Iterator[Made]:
    """Cameras that see no points are skipped, with a notice. It is an error if all are, and none was `made_before`."""
    for camera in cameras:
        if camera.lens.width * camera.lens.height > MAX_RENDERED:
            raise ScanpaintError(
                f"{camera.name}: a picture of {camera.lens.width}×{camera.lens.height} pixels is over the limit of "
                f"{MAX_RENDERED // 1_000_000} megapixels for rendering. Give a smaller --picture-width"
            )
    if not cameras:
        return
    cloud.work_out(progress)
    largest = max(camera.lens.width * camera.lens.height for camera in cameras)
    threads = min(THREADS, _PIXELS_AT_ONCE // largest)
    mapper = mapper or (partial(map_in_threads, threads=threads) if threads else map)
    blind, results = [], mapper(partial(_from_view, make, cloud, device), cameras)
    for number, camera in enumerate(cameras, made_before):
        progress("Generating views", number / (made_before + len(cameras)))
        if (made := next(results)) is None:
            blind.append(camera)
        else:
            yield made
    if blind and len(blind) == made_before + len(cameras):
        raise ScanpaintError(f"No camera sees any point of {cloud.name}. {why_blind(cloud, blind[0])}")
    if blind:
        notify(f"Skipped {len(blind)} of {made_before + len(cameras)} cameras that see no points: {names_of(blind)}")


def _from_view(make: Callable[[Raster], Made], cloud: Cloud, device: torch.device, camera: Camera) -> Made | None:
    raster = raster_within_memory(cloud, camera, device)
    return None if raster.is_empty else make(raster)


def names_of(cameras: Sequence[Camera]) -> str:
    return ", ".join(camera.name for camera in cameras[:5]) + (", ..." if len(cameras) > 5 else "")


def why_blind(cloud: Cloud, camera: Camera) -> str:
    eye = cloud.frame.to_local(camera.position)
    gap = np.linalg.norm(eye - eye.clip(*cloud.bounds))
    if gap > 100:
        return f"{camera.name} is {gap:,.0f} m from the cloud: are the poses in its coordinate system and units?"
    if (depth := -height_above_ground(camera, cloud)) > 0.5:
        return f"{camera.name} is {depth:,.1f} m under the ground: do the poses need a height offset?"
    return f"{camera.name} faces away from the points: check the poses' axes and angles."
