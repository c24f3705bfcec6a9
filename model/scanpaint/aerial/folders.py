"""The pictures in a dataset's folders, and which of them are kept out of training."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
from PIL import Image

from scanpaint.errors import ScanpaintError, naming

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
MAX_PIXELS = 80_000_000
_TEST_SPLIT = re.compile(r"(?<![a-z])(val|valid|validation|test|testing)(?![a-z])")


def files_in(folder: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """At any depth, without the hidden ones that systems and archives leave."""
    if not folder.is_dir():
        raise ScanpaintError(f"{folder}: there is no such folder")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in suffixes and path.is_file())
    return sorted(path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts))


def in_folder_named(path: Path, root: Path, names: Iterable[str]) -> int | None:
    """The place, among the parts of the path, of the innermost folder under `root` that has one of the names."""
    places = range(len(path.parts) - 2, len(root.parts) - 1, -1)
    return next((place for place in places if path.parts[place].lower() in names), None)


def key_of(path: Path, root: Path, names: Iterable[str]) -> tuple[str, ...]:
    """What a picture and its labels have in common: the path without its suffix, and without that folder."""
    place = in_folder_named(path, root, names)
    return tuple(part.lower() for number, part in enumerate(path.with_suffix("").parts) if number != place)


def is_test_split(name: str) -> bool:
    return bool(_TEST_SPLIT.search(name.lower()))


def is_held_out(path: Path, root: Path, patterns: Sequence[str]) -> bool:
    """In a folder named val or test, or with a name or relative path that a pattern matches."""
    relative = path.relative_to(root) if path.is_relative_to(root) else Path(path.name)
    names = (relative.as_posix(), relative.name, relative.stem)
    is_matched = any(fnmatchcase(name.lower(), pattern.lower()) for name in names for pattern in patterns)
    return is_matched or any(map(is_test_split, relative.parts[:-1]))


def open_image(path: Path) -> Image.Image:
    """Its pixels are read on use. Call it within `naming`."""
    try:
        image = Image.open(path)
    except Image.DecompressionBombError:
        image = None
    except Image.UnidentifiedImageError as error:
        raise ValueError("not a picture that can be read") from error
    if image is None or image.width * image.height > MAX_PIXELS:
        raise ValueError(f"it is over the limit of {MAX_PIXELS // 1_000_000} megapixels; cut it into tiles")
    return image


def read_picture(path: Path) -> np.ndarray:
    """H×W×3 uint8."""
    with naming(path), open_image(path) as image:
        if image.mode[0] in "IF":
            raise ValueError("it has more than 8 bits a pixel, so it is neither a colour picture nor a mask")
        return np.array(image.convert("RGB"))
