"""YOLO and DOTA: a text file for each picture, with a line for each box."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from scanpaint.aerial.folders import files_in, in_folder_named, is_held_out, key_of
from scanpaint.aerial.images import size_of
from scanpaint.aerial.labels.boxes import Boxed, BoxSet, Layout, Twin, upright, within
from scanpaint.aerial.labels.manifest import FOLDERS, MOST_CLASSES, Manifest, lines_of, write_lines
from scanpaint.errors import ScanpaintError, naming

_DOTA_HEADER = ("imagesource", "gsd")
Spell = Callable[[int, np.ndarray, tuple[int, int]], str]


def read_lines(root: Path, held_out: Sequence[str]) -> BoxSet:
    """A picture without a file of labels has no boxes."""
    manifest, images = Manifest.in_folder(root), {key_of(path, root, FOLDERS): path for path in files_in(root)}
    files = {}
    for path in files_in(root, [".txt"]):
        if (key := key_of(path, root, FOLDERS)) in images:
            files[images[key]] = path
        elif in_folder_named(path, root, FOLDERS[1:]) is not None and not _is_an_aside(path):
            raise ScanpaintError(f"{path}: there is no picture of this name for these labels")
    rows = {image: list(_rows(path)) for image, path in files.items()}
    first = next((words for own in rows.values() for _, words in own), None)
    if first is None:
        raise ScanpaintError(f"{root}: it holds no boxes in COCO, YOLO or DOTA form")
    is_dota = len(first) >= 9 and first[8][0].isalpha()
    names, pictures = list(manifest.names), []
    for image in images.values():
        size, boxes = size_of(image), []
        for number, words in rows.get(image, ()):
            with naming(f"{files[image]}, line {number}"):
                name, corners = (_dota if is_dota else _yolo)(words, size)
                boxes.append((_class_of(name, names, manifest), corners))
        is_test = is_held_out(image, root, held_out) or manifest.holds_out(image)
        pictures.append(Boxed(image, size, Layout.of(boxes), files.get(image, image), is_test))
    spell = partial(_as_dota, names) if is_dota else partial(_as_yolo, len(first) > 5)
    return BoxSet(root, tuple(names), pictures, partial(_add, spell, manifest))


def _is_an_aside(path: Path) -> bool:
    """Ultralytics keeps the labels that it converted in a folder such as train_original."""
    return path.name.lower() == "classes.txt" or path.parent.name.endswith("_original")


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(lines_of(path), 1):
        if (words := line.replace(",", " ").split()) and not words[0].lower().startswith((*_DOTA_HEADER, "#")):
            yield number, words


def _numbers(words: Sequence[str]) -> np.ndarray:
    try:
        return np.array(words, float)
    except ValueError as error:
        raise ValueError(f"a box needs numbers, not: {' '.join(words)[:80]}") from error


def _dota(words: list[str], size: tuple[int, int]) -> tuple[str, np.ndarray]:
    if len(words) not in (9, 10):
        raise ValueError("a DOTA box is four corners, a class and a difficulty")
    return words[8], within(_numbers(words[:8]).reshape(4, 2), size, is_oriented=True)


def _yolo(words: list[str], size: tuple[int, int]) -> tuple[int, np.ndarray]:
    if len(words) < 5 or len(words) % 2 == 0:
        raise ValueError("a YOLO box is a class, and its middle and size or its corners, from 0 to 1")
    kind, *shares = _numbers(words)
    if not (kind.is_integer() and 0 <= kind < MOST_CLASSES):
        raise ValueError(f"{words[0]} is not the number of a class")
    pixels = np.reshape(shares, (-1, 2)) * size
    if len(pixels) == 2:
        corners = upright(*pixels[0] - pixels[1] / 2, *pixels[1])
    else:
        corners = pixels if len(pixels) == 4 else upright(*pixels.min(0), *np.ptp(pixels, axis=0))
    return int(kind), within(corners, size, is_oriented=len(pixels) == 4)


def _class_of(given: int | str, names: list[str], manifest: Manifest) -> int:
    """Where the set lists no classes, `names` grows."""
    lowered = [name.lower() for name in names]
    number = given if isinstance(given, int) else [*lowered, given.lower()].index(given.lower())
    if number >= len(names):
        if manifest.names:
            raise ValueError(f"the class {given} is not among the {len(names)} of {manifest.names_file}")
        names += [given] if isinstance(given, str) else map(str, range(len(names), number + 1))
    return number


def _as_dota(names: list[str], kind: int, corners: np.ndarray, size: tuple[int, int]) -> str:
    return " ".join([*(f"{value:.1f}" for value in corners.ravel()), names[kind], "0"])


def _as_yolo(is_oriented: bool, kind: int, corners: np.ndarray, size: tuple[int, int]) -> str:
    values = corners if is_oriented else np.array([corners.mean(0), np.ptp(corners, axis=0)])
    return " ".join([str(kind), *(f"{value:.6f}" for value in (values / size).ravel())])


def _add(spell: Spell, manifest: Manifest, twins: Sequence[Twin]) -> None:
    for real, image, new, keeps_real in twins:
        old = [line for line in lines_of(real.labels) if (line and keeps_real) or line.lower().startswith(_DOTA_HEADER)]
        old = ["imagesource:scanpaint" if line.lower().startswith("imagesource") else line for line in old]
        lines = [*old, *(spell(kind, corners, real.size) for kind, corners in zip(*new, strict=True))]
        write_lines(real.labels.with_stem(image.stem), lines)
    manifest.add({twin.real.image: twin.image for twin in twins})
