"""Reading pictures, masks and maps of metres."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from scanpaint.errors import naming

MAX_PIXELS = 80_000_000
_NO_DATA_TAG = 42113
_LOWEST, _HIGHEST = -500, 9000
"""Metres. Other values stand for "no data"."""


def size_of(path: Path) -> tuple[int, int]:
    """Width and height, as it is shown."""
    with _opened(path) as image:
        is_on_its_side = Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1) > 4  # PNG's own would decode it
        return (image.height, image.width) if is_on_its_side else image.size


def read_picture(path: Path) -> np.ndarray:
    """H×W×3 uint8."""
    with _opened(path) as image:
        if image.mode[0] in "IF" or np.max(image.getexif().get(ExifTags.Base.BitsPerSample, 8)) > 8:
            raise ValueError("it has more than 8 bits a channel; save it as an ordinary colour picture")
        return np.array(ImageOps.exif_transpose(image).convert("RGB"))


def read_indices(path: Path) -> np.ndarray:
    """A mask of numbers, as H×W×3 greys."""
    with _opened(path) as image:
        if len(image.getbands()) == 1:
            return np.array(image).clip(0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)
    return read_picture(path)


def read_metres(path: Path) -> np.ndarray:
    """float32, with NaN where it has no data."""
    with _opened(path) as image:
        if image.mode != "F":
            raise ValueError("a height or elevation map is a TIFF with one band of 32-bit floats, in metres")
        metres, no_data = np.array(image), np.float32(image.getexif().get(_NO_DATA_TAG, "nan"))
    return np.where((metres > _LOWEST) & (metres < _HIGHEST) & (metres != no_data), metres, np.nan)


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = ValueError(f"it is over the limit of {MAX_PIXELS // 1_000_000} megapixels; cut it into tiles")
    with naming(path):
        try:
            with Image.open(path) as image:
                if image.width * image.height > MAX_PIXELS:
                    raise too_large
                yield image
        except Image.DecompressionBombError as error:
            raise too_large from error
        except Image.UnidentifiedImageError as error:
            raise ValueError("not a picture that can be read: give 8-bit RGB or grey") from error
