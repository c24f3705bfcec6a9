"""A series of pictures, for a video or a sheet."""

from collections.abc import Iterator, Sequence

import numpy as np

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.edits import Edit
from scanpaint.errors import ScanpaintError
from scanpaint.generator.generator import Generator
from scanpaint.generator.live import LiveView
from scanpaint.progress import Progress, silent
from scanpaint.raster import rasterize
from scanpaint.raster.views import why_blind

Shot = tuple[Camera, float]
"""With its month."""


def render_shots(
    cloud: Cloud, generator: Generator, shots: Sequence[Shot], edits: Sequence[Edit] = (), progress: Progress = silent
) -> Iterator[np.ndarray]:
    """While the camera stays the same, only the month's layers are rerun."""
    view = None
    for number, (camera, month) in enumerate(shots):
        progress("Generating pictures", number / len(shots))
        if view is None or view.raster.camera is not camera:
            raster = rasterize(cloud, camera, generator.device)
            if raster.is_empty:
                raise ScanpaintError(f"A camera sees no point of {cloud.name}. {why_blind(cloud, camera)}")
            view = LiveView(generator, raster)
        yield view.picture(month, edits)
