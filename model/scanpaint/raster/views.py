"""Going through a list of cameras."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.errors import ScanpaintError
from scanpaint.progress import Progress, silent
from scanpaint.raster.raster import Raster, rasterize


def rasters_of(
    cloud: Cloud,
    cameras: Sequence[Camera],
    device: torch.device,
    notify: Callable[[str], object],
    progress: Progress = silent,
) -> Iterator[Raster]:
    """Cameras that see no points are skipped, with a notice. It is an error if all are."""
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
        names = ", ".join(camera.name for camera in blind[:5]) + (", ..." if len(blind) > 5 else "")
        notify(f"Skipped {len(blind)} of {len(cameras)} cameras that see no points: {names}")


def why_blind(cloud: Cloud, camera: Camera) -> str:
    eye = cloud.frame.to_local(camera.position)
    gap = np.linalg.norm(eye - eye.clip(*cloud.bounds))
    if gap > 100:
        return f"{camera.name} is {gap:,.0f} m from the cloud: are the poses in its coordinate system and units?"
    return f"{camera.name} faces away from the points: check the poses' axes and angles."
