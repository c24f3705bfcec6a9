"""Going through a list of cameras."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.cloud.ground_level import on_ground
from scanpaint.errors import ScanpaintError
from scanpaint.progress import Progress, silent
from scanpaint.raster.raster import Raster, rasterize

MAX_RENDERED = 36_000_000
"""Pixels. Generating a picture takes a few hundred bytes for each."""


def rasters_of(
    cloud: Cloud,
    cameras: Sequence[Camera],
    device: torch.device,
    notify: Callable[[str], object],
    progress: Progress = silent,
) -> Iterator[Raster]:
    """Cameras that see no points are skipped, with a notice. It is an error if all are."""
    for camera in cameras:
        if camera.lens.width * camera.lens.height > MAX_RENDERED:
            raise ScanpaintError(
                f"{camera.name}: a picture of {camera.lens.width}×{camera.lens.height} pixels is over the limit of "
                f"{MAX_RENDERED // 1_000_000} megapixels for rendering. Give a smaller --picture-width"
            )
    blind = []
    for number, camera in enumerate(cameras):
        progress("Generating views", number / len(cameras))
        raster = rasterize(cloud, camera, device)
        if raster.is_empty:
            blind.append(camera)
        else:
            yield raster
    if blind and len(blind) == len(cameras):
        raise ScanpaintError(f"No camera sees any point of {cloud.name}. {why_blind(cloud, blind[0])}")
    if blind:
        notify(f"Skipped {len(blind)} of {len(cameras)} cameras that see no points: {names_of(blind)}")


def names_of(cameras: Sequence[Camera]) -> str:
    return ", ".join(camera.name for camera in cameras[:5]) + (", ..." if len(cameras) > 5 else "")


def why_blind(cloud: Cloud, camera: Camera) -> str:
    eye = cloud.frame.to_local(camera.position)
    gap = np.linalg.norm(eye - eye.clip(*cloud.bounds))
    if gap > 100:
        return f"{camera.name} is {gap:,.0f} m from the cloud: are the poses in its coordinate system and units?"
    if (depth := on_ground(cloud, eye)[0, 2] - eye[2]) > 0.5:
        return f"{camera.name} is {depth:,.1f} m under the ground: do the poses need a height offset?"
    return f"{camera.name} faces away from the points: check the poses' axes and angles."
