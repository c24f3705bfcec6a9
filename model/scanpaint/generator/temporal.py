"""Temporal anti-aliasing, which steadies the fine texture of a moving camera's images."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.camera.camera import Camera
from scanpaint.camera.projection import project
from scanpaint.generator.views import as_image
from scanpaint.raster.raster import Raster

_HISTORY = 0.85
"""The weight of the earlier images."""
_LONGEST_STEP = 1.5
"""Metres between two cameras beyond which their images have too little in common."""
_CLAMP_RADIUS = 2  # pixels


class TemporalFilter:
    """A moving average of images, each reprojected to the next camera by the scan's distances.

    The history is clamped to the colours around each new pixel, so that nothing leaves a trail where it is uncovered.
    """

    def __init__(self) -> None:
        self._last: tuple[Camera, Tensor] | None = None

    @torch.inference_mode()
    def __call__(self, raster: Raster, image: np.ndarray) -> np.ndarray:
        """The raster's H×W×3 uint8 image, steadied."""
        colours = torch.tensor(image, device=raster.zbuffer.device).permute(2, 0, 1)[None] / 255
        if self._last and _follows(raster, self._last[0]):
            history, is_known = _reprojected(*self._last, raster)
            low, high = (
                sign * F.max_pool2d(sign * colours, 2 * _CLAMP_RADIUS + 1, 1, _CLAMP_RADIUS) for sign in (-1, 1)
            )
            colours = colours.lerp(history.clamp(low, high), _HISTORY * is_known)
            image = as_image(colours[0].clone())
        self._last = raster.camera, colours
        return image


def _follows(raster: Raster, earlier: Camera) -> bool:
    camera, frame = raster.camera, raster.scene.frame
    step = np.linalg.norm(frame.to_local(camera.position) - frame.to_local(earlier.position))
    return camera is not earlier and camera.lens == earlier.lens and bool(step < _LONGEST_STEP)


def _reprojected(camera: Camera, colours: Tensor, raster: Raster) -> tuple[Tensor, Tensor]:
    """An earlier camera's image as the raster's camera sees it, and a mask of the pixels that it has."""
    x, y, z = torch.from_numpy(raster.filled.samples.position).to(colours.device).view(3, *colours.shape[2:])
    u, v, _, is_inside = project(x, y, z, camera.projection(raster.scene.frame), True)
    grid = torch.stack([u / camera.lens.width, v / camera.lens.height], -1).nan_to_num_() * 2 - 1
    return F.grid_sample(colours, grid[None], "bicubic", "border", align_corners=False), is_inside
