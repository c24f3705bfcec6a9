"""What every reader gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from pyproj import CRS

from scanpaint.cloud.frame import LocalFrame

COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Coordinates:
    """As the file stores them, which for LAS takes half the memory of float64."""

    stored: np.ndarray
    """(3, N)."""
    scale: tuple[float, ...] = (1.0, 1.0, 1.0)
    offset: tuple[float, ...] = (0.0, 0.0, 0.0)

    def __len__(self) -> int:
        return self.stored.shape[1]

    def __getitem__(self, chosen: slice | np.ndarray) -> np.ndarray:
        """(N, 3) float64 file coordinates."""
        return self.stored[:, chosen].T * np.array(self.scale) + self.offset

    def in_frame(self, frame: LocalFrame) -> np.ndarray:
        """(3, N) float32 local metres."""
        local = np.empty(self.stored.shape, np.float32)
        for start in range(0, len(self), 1 << 15):  # in pieces that stay in the cache
            piece = slice(start, start + (1 << 15))
            local[:, piece] = frame.to_local(self[piece]).T
        return local


@dataclass(frozen=True)
class Chunk:
    xyz: Coordinates
    fields: Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Scan:
    """An opened cloud file. Its points come in the file's order."""

    count: int
    names: tuple[str, ...]
    """Of each chunk's fields."""
    chunks: Callable[[], Iterable[Chunk]]
    crs: CRS | None = None
    metres_per_unit: tuple[float | None, float | None] = (None, None)
    """Across and up, where the file says so apart from its CRS."""
    colour_top: float | None = None
    """The value of full brightness, where the file says."""
    in_decibels: frozenset[str] = frozenset()
    notices: tuple[str, ...] = ()

    @classmethod
    def of_columns(
        cls,
        columns: Mapping[str, np.ndarray],
        *,
        crs: CRS | None = None,
        in_metres: bool = False,
        colour_top: float | None = None,
        notices: tuple[str, ...] = (),
    ) -> Scan:
        """From a file that was read whole. Common spellings of the standard fields become LAS's."""
        fields: dict[str, np.ndarray] = {}
        for name, values in columns.items():
            standard = standard_name(name)
            fields[name if standard in fields or standard in columns else standard] = values
        if missing := [axis for axis in "xyz" if axis not in fields]:
            raise ValueError(f"it has no {missing[0]} coordinate among {', '.join(columns)[:200] or 'its fields'}")
        xyz = Coordinates(np.stack([fields.pop(axis) for axis in "xyz"]))
        units = (1.0, 1.0) if in_metres else (None, None)
        return cls(len(xyz), tuple(fields), lambda: [Chunk(xyz, fields)], crs, units, colour_top, notices=notices)


_SPELLINGS = {
    "x": "easting east lon long longitude",
    "y": "northing north lat latitude",
    "z": "height elevation elev altitude alt",
    "intensity": "i int intens remission reflectivity",
    "reflectance": "refl",
    "amplitude": "",
    "red": "r diffusered colorred",
    "green": "g diffusegreen colorgreen",
    "blue": "b diffuseblue colorblue",
    "classification": "class",
    "gps_time": "gpstime",
    "return_number": "returnnumber",
    "number_of_returns": "numberofreturns",
    "point_source_id": "pointsourceid",
    "user_data": "userdata",
}
_STANDARD = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others.split())}


def standard_name(name: str) -> str:
    """Such as intensity for "scalar_Intensity" and x for "X [m]". Other names stay as they are."""
    word = "".join(filter(str.isalnum, name.lower().split("[")[0].split("(")[0]))
    return _STANDARD.get(word.removeprefix("scalar"), name)
