"""What every format of labels comes down to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scanpaint.aerial.folders import check_patterns
from scanpaint.errors import ScanpaintError

_OVERHANG = 0.1
"""Of an upright box's side. Labelling tools let a box reach a little past the picture."""


class Layout(NamedTuple):
    classes: np.ndarray
    corners: np.ndarray
    """(N, 4, 2) pixels, in order around each box."""

    @classmethod
    def of(cls, boxes: Sequence[tuple[int, np.ndarray]]) -> "Layout":
        return cls(np.array([kind for kind, _ in boxes], int), np.array([box for _, box in boxes]).reshape(-1, 4, 2))

    @property
    def bounds(self) -> np.ndarray:
        """(N, 4): left, top, right and bottom."""
        return np.hstack([self.corners.min(1), self.corners.max(1)])


@dataclass(frozen=True, eq=False)
class Boxed:
    image: Path
    size: tuple[int, int]
    """Width and height."""
    layout: Layout
    labels: Path
    """The file that holds them."""
    is_held_out: bool


class Twin(NamedTuple):
    """A new picture beside a real one, and of its size."""

    real: Boxed
    image: Path
    new: Layout
    keeps_real: bool
    """Whether it also shows the real one's boxes."""


@dataclass(frozen=True, eq=False)
class BoxSet:
    root: Path
    names: tuple[str, ...]
    pictures: list[Boxed]
    add: Callable[[Sequence[Twin]], None]
    """Writes the labels of new pictures into the set's files."""

    def for_training(self) -> list[Boxed]:
        """Those that have boxes."""
        if not (found := [one for one in self.pictures if len(one.layout.classes) and not one.is_held_out]):
            raise ScanpaintError(f"{self.root}: no picture outside the test split has a box")
        return found

    def checked(self, held_out: Sequence[str]) -> "BoxSet":
        check_patterns(held_out, ((picture.image, self.root) for picture in self.pictures))
        return self

    def numbers_among(self, known: tuple[str, ...], model: str) -> np.ndarray:
        """For each of its classes, the one of that name in a model."""
        used = {self.names[kind] for picture in self.pictures for kind in picture.layout.classes}
        if unknown := used - set(known):
            raise ScanpaintError(f"{self.root}: the model {model} does not know the class {min(unknown)}")
        return np.array([known.index(name) if name in used else 0 for name in self.names])


def upright(left: float, top: float, width: float, height: float) -> np.ndarray:
    if not (width > 0 and height > 0):
        raise ValueError("a box has no width or no height")
    return np.array([left, top]) + np.array([[0, 0], [width, 0], [width, height], [0, height]], float)


def within(corners: np.ndarray, size: tuple[int, int], is_oriented: bool = False) -> np.ndarray:
    """The same corners. An oriented box often overhangs the picture by far, so only its middle must be inside."""
    low, high = corners.min(0), corners.max(0)
    slack = (high - low) * (0.5 if is_oriented else _OVERHANG) + 1
    if not (np.isfinite(corners).all() and (low >= -slack).all() and (high <= np.add(size, slack)).all()):
        box = f"from ({low[0]:.0f}, {low[1]:.0f}) to ({high[0]:.0f}, {high[1]:.0f})"
        raise ValueError(f"the box {box} lies outside its picture of {size[0]}×{size[1]} pixels")
    return corners
