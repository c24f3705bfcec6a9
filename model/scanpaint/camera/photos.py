"""The photo that a camera took."""

from pathlib import Path

import numpy as np
from PIL import Image

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import MAX_PIXELS
from scanpaint.errors import naming


def has_photo(camera: Camera) -> bool:
    return camera.photo is not None and camera.photo.is_file()


def read_photo(camera: Camera, pixels: int = MAX_PIXELS) -> np.ndarray:
    """H×W×3 uint8, of at most about this many pixels. Calibrations ignore EXIF rotation, and so does this."""
    lens = camera.lens
    path = camera.photo or Path(camera.name)
    with naming(path), open_photo(path) as photo:
        if abs(photo.height - lens.height * photo.width / lens.width) > 1 + 0.002 * photo.height:
            raise ValueError(
                f"the photo is {photo.width}×{photo.height} pixels, but its camera's picture has another shape, "
                f"{lens.width}×{lens.height}"
            )
        if photo.mode.startswith(("I", "F")):
            raise ValueError("this is a 16- or 32-bit grey image, not a colour photo")
        smaller = lens.resized(photo.width).within(pixels)
        photo.thumbnail((smaller.width, photo.height))
        return np.asarray(photo.convert("RGB"))


def open_photo(path: Path) -> Image.Image:
    """Reads only the header. Use it within `naming`."""
    try:
        return Image.open(path, formats=("JPEG", "PNG", "TIFF", "WEBP", "BMP", "PPM"))
    except Image.UnidentifiedImageError as error:
        raise ValueError("not a JPEG, PNG, TIFF, WebP, BMP or PPM picture") from error
    except Image.DecompressionBombError as error:
        raise ValueError(f"larger than the limit of {MAX_PIXELS // 1_000_000} megapixels") from error
