"""The classes of a semantic map, and their colours."""

from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from PIL import ImageColor
from pydantic import BeforeValidator, Field, RootModel, model_validator

from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import read_json

UNLABELLED = 255
LEGEND_FILE = "classes.json"


def _colours(given: Any) -> list[tuple[int, ...]]:
    """One or several of "#3c1098", "blue", [60, 16, 152], or a grey level such as a mask of indices has."""
    if isinstance(given, str):
        return [ImageColor.getrgb(given.strip())[:3]]
    if isinstance(given, int):
        return [(given,) * 3]
    if not isinstance(given, list | tuple):
        raise ValueError('give a colour, such as "#3c1098"')
    is_one = len(given) == 3 and all(isinstance(part, int) for part in given)
    return [tuple(given)] if is_one else [colour for part in given for colour in _colours(part)]


_Level = Annotated[int, Field(ge=0, le=255)]
_Colours = Annotated[list[tuple[_Level, _Level, _Level]], BeforeValidator(_colours), Field(min_length=1)]


class Legend(RootModel[dict[str, _Colours]]):
    """The pixels of a class named "unlabelled" are neither learned nor scored."""

    @model_validator(mode="after")
    def _is_clear(self) -> Self:
        colours = [colour for own in self.root.values() for colour in own]
        if len(set(colours)) < len(colours):
            raise ValueError("two classes have the same colour")
        if not 2 <= len(self.names) < UNLABELLED:
            raise ValueError(f"give 2 to {UNLABELLED - 1} classes")
        return self

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.root if name.lower() not in ("unlabelled", "unlabeled"))

    @property
    def palette(self) -> np.ndarray:
        """(classes, 3) uint8."""
        return np.array([self.root[name][0] for name in self.names], np.uint8)

    def labels_of(self, mask: np.ndarray) -> np.ndarray:
        """H×W indices into `names`, of an H×W×3 mask."""
        labels, is_known = np.full(mask.shape[:2], UNLABELLED, np.uint8), np.zeros(mask.shape[:2], bool)
        packed = mask @ _PACKED
        for name, colours in self.root.items():
            own = np.isin(packed, np.array(colours) @ _PACKED)
            is_known |= own
            labels[own] = self.names.index(name) if name in self.names else UNLABELLED
        if not is_known.all():
            row, column = np.argwhere(~is_known)[0]
            raise ValueError(
                f"the colour #{bytes(mask[row, column]).hex()} at x={column}, y={row} belongs to no class "
                f"({', '.join(self.root)}). Name the classes with --classes"
            )
        return labels


_PACKED = np.array([1 << 16, 1 << 8, 1], np.int32)
_KNOWN: dict[str, Any] = {
    "isprs": {
        "impervious": "#ffffff",
        "building": "#0000ff",
        "low vegetation": "#00ffff",
        "tree": "#00ff00",
        "car": "#ffff00",
        "clutter": "#ff0000",
        "unlabelled": "#000000",
    },
    "dubai": {
        "building": "#3c1098",
        "land": "#8429f6",
        "road": "#6ec1e4",
        "vegetation": "#fedd3a",
        "water": "#e2a929",
        "unlabelled": ["#9b9b9b", "#000000"],
    },
}


def find_legend(given: str | None, folder: Path) -> Legend:
    """A known one by name, a JSON file, or the one that lies in the data's folder."""
    if given and given.lower() in _KNOWN:
        return Legend(_KNOWN[given.lower()])
    path = Path(given) if given else folder / LEGEND_FILE
    if not (given or path.exists()):
        raise ScanpaintError(f"{folder}: it has no {LEGEND_FILE}. Give --classes: a file, or {' or '.join(_KNOWN)}")
    with naming(path):
        return Legend(read_json(path))
