"""The size at which a view is generated. The street networks were trained at one scale, and degrade far from it.

Colouring a cloud, and its preview, start from `at_working_size`. `render` starts from the camera's own size. Either is
then brought into the network's range by `within_trained_range`, and its image resampled.
"""

import math
from dataclasses import replace

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import Lens
from scanpaint.raster.raster import Raster, rasterize

# Focal lengths and widths are in pixels.
TRAINING_FOCAL = 540.0
"""The middle of the range that training crops are scaled to."""
_WORKING_FOCAL = 640
"""The longest in the training photos. A finer image would only show the gaps in a scan."""
_NARROWEST_WORKING_IMAGE, _MOST_WORKING_PIXELS = 512, 2_000_000
_TOLERATED_FOCALS, _TRAINED_FOCALS = (130, 900), (270, 720)
"""A view outside the first range is brought back to the second."""
_MOST_ENLARGED_PIXELS = 400_000
_MOST_UNTILED_PIXELS = 2_200_000


def at_working_size(camera: Camera) -> Camera:
    """The camera with the image size that a cloud's colours are generated at. It is never enlarged."""
    lens = camera.lens
    width = min(max(round(lens.width * _WORKING_FOCAL / lens.fx), _NARROWEST_WORKING_IMAGE), lens.width)
    return replace(camera, lens=lens.resized(width).within(_MOST_WORKING_PIXELS))


def within_trained_range(raster: Raster) -> Raster:
    """The same view, rasterized again if its focal length is too far from those of training."""
    if (lens := trained_lens(raster.camera.lens)) is raster.camera.lens:
        return raster
    return rasterize(raster.scene.whole, replace(raster.camera, lens=lens), raster.zbuffer.device)


def trained_lens(lens: Lens) -> Lens:
    """The lens at the size that its image is generated at."""
    focal = min(max(lens.fx, _TRAINED_FOCALS[0]), _TRAINED_FOCALS[1])
    factor = min(focal / lens.fx, max(1, math.sqrt(_MOST_ENLARGED_PIXELS / (lens.width * lens.height))))
    return lens if _TOLERATED_FOCALS[0] <= lens.fx <= _TOLERATED_FOCALS[1] or factor == 1 else _scaled(lens, factor)


def needs_tiles(lens: Lens) -> bool:
    """Whether its image would take too much memory to be generated in one piece."""
    generated = trained_lens(lens)
    return generated.width * generated.height > _MOST_UNTILED_PIXELS


def _scaled(lens: Lens, factor: float) -> Lens:
    """The lens at another size, with its edges exactly where they were."""
    width, height = (max(1, round(side * factor)) for side in (lens.width, lens.height))
    x, y = width / lens.width, height / lens.height
    return replace(lens, width=width, height=height, fx=lens.fx * x, fy=lens.fy * y, cx=lens.cx * x, cy=lens.cy * y)
