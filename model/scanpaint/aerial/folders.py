"""The files in a dataset's folders, and which of them are kept out of training."""

import glob
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from scanpaint.errors import ScanpaintError

SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
_TEST_SPLITS = {"val", "valid", "validation", "test", "testing"}


def files_in(folder: Path, suffixes: Sequence[str] = SUFFIXES) -> list[Path]:
    """At any depth and through links, without the hidden ones that systems and archives leave."""
    if not folder.is_dir():
        raise ScanpaintError(f"{folder}: there is no such file or folder")
    found = (folder / name for name in glob.iglob("**", root_dir=folder, recursive=True))  # noqa: PTH207
    return sorted(path for path in found if path.suffix.lower() in suffixes and path.is_file())


def in_folder_named(path: Path, root: Path, names: Sequence[str]) -> int | None:
    """The place, among the parts of the path, of the innermost folder under `root` that fits one of the names."""
    places = range(len(path.parts) - 2, len(root.parts) - 1, -1)
    return next((place for place in places if any(fnmatchcase(path.parts[place].lower(), n) for n in names)), None)


def key_of(path: Path, root: Path, names: Sequence[str]) -> tuple[str, ...]:
    """What a picture and its labels have in common: the path without its suffix, and without that folder."""
    place = in_folder_named(path, root, names)
    return tuple(part.lower() for number, part in enumerate(path.with_suffix("").parts) if number != place)


def is_test_split(name: str) -> bool:
    """Of a folder, or a file that lists pictures, such as instances_val2017."""
    words = set(re.findall("[a-z]+", name.lower()))
    return bool(words & _TEST_SPLITS) and "train" not in words


def is_held_out(path: Path, root: Path, patterns: Sequence[str]) -> bool:
    in_split = root.absolute().name.lower() in _TEST_SPLITS or any(
        map(is_test_split, path.relative_to(root).parts[:-1])
    )
    return in_split or any(_fits(path, root, pattern) for pattern in patterns)


def check_patterns(patterns: Sequence[str], files: Iterable[tuple[Path, Path]]) -> None:
    """A mistyped one would let test files into training. Each file comes with its root."""
    unused = set(patterns)
    for path, root in files:
        unused -= {pattern for pattern in unused if _fits(path, root, pattern)}
    if unused:
        raise ScanpaintError(f"No file is named as --hold-out says: {min(unused)}")


def _fits(path: Path, root: Path, pattern: str) -> bool:
    parts = path.relative_to(root).parts
    names = path.stem, *("/".join(parts[first:]) for first in range(len(parts)))
    return any(fnmatchcase(name.lower(), pattern.lower()) for name in names)
