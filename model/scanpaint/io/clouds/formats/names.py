"""The names of a point's fields: their many spellings, and names for columns that have none."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from scanpaint.errors import FormatError

COLOURS = ("red", "green", "blue")
PLY_CRS = "crs "
PLY_PROVENANCE = "scanpaint "
"""The starts of the PLY comments that hold a CRS, and the mark of an export."""
_NORMAL = ("nx", "ny", "nz")
_SPELLINGS = {  # where a file has several, the earliest wins
    "x": "easting east e lon long longitude",
    "y": "northing north n lat latitude",
    "z": "elevation elev height h altitude alt",
    "intensity": "intens int i remission reflectivity",
    "reflectance": "refl",
    "amplitude": "",
    "red": "r diffusered colorred",
    "green": "g diffusegreen colorgreen",
    "blue": "b diffuseblue colorblue",
    "classification": "class",
    **dict.fromkeys(("withheld", "gps_time", "return_number", "number_of_returns", "point_source_id", "user_data"), ""),
}
_STANDARD = {word: name for name, others in _SPELLINGS.items() for word in (name.replace("_", ""), *others.split())}
_RANK = {word: rank for rank, word in enumerate(_STANDARD)}


def bare(name: str) -> str:
    """A heading's own word, such as intensity for "scalar_Intensity" and x for "X [m]"."""
    return "".join(filter(str.isalnum, re.split(r"[\[(]", name.lower())[0])).removeprefix("scalar")


def is_standard(name: str) -> bool:
    return bare(name) in _STANDARD


def standard_name(name: str) -> str:
    """The name that LAS has for it. Other names stay as they are."""
    return _STANDARD.get(bare(name), name)


def standard_fields(names: Iterable[str]) -> dict[str, str]:
    """For each standard name, the one of `names` that is most plainly it."""
    ranked = sorted(filter(is_standard, names), key=lambda name: (_RANK[bare(name)], name != standard_name(name)))
    return {standard_name(name): name for name in reversed(ranked)}


def given_names(columns: str) -> list[str]:
    """The names in an option such as "x,y,z,-,intensity"."""
    return re.split(r"[\s,;]+", columns.strip(" ,;"))


def named(names: Sequence[str], width: int) -> list[str]:
    """One name for each column, and none twice. A column with no name gets its number."""
    if len(names) > width:
        raise FormatError(f"{len(names)} columns are named, and it has {width}")
    padded = [*names, *[""] * (width - len(names))]
    firsts = {name: number for number, name in reversed(list(enumerate(padded))) if name not in ("", "-")}
    return [name if firsts.get(name) == number else f"column_{number + 1}" for number, name in enumerate(padded)]


def guessed_names(columns: np.ndarray, step: int = 1) -> list[str]:
    """Names for (columns, rows) that start with x, y and z. After those, "" is a column that was not recognised.

    The rows are every `step`th of the file's.
    """
    sample = columns[:, :: columns.shape[1] // 10_000 + 1]
    first = columns[0]
    if len(columns) > 3 and len(first) > 3 and (np.diff(first) == step).all() and (sample[1:3] % 1).any(axis=1).all():
        raise FormatError("its first column counts the points; name the columns, as in --columns id,x,y,z or id,y,x,z")
    names = ["x", "y", "z", *[""] * (len(columns) - 3)]
    for triple, fit in ((_NORMAL, _fit_as_normal), (COLOURS, _fit_as_colour)):
        free = [start for start in range(3, len(columns) - 2) if not any(names[start : start + 3])]
        fits = {start: fit(sample[start : start + 3]) for start in reversed(free)}
        if any(fits.values()):
            start = max(fits, key=fits.__getitem__)
            names[start : start + 3] = triple
    if "" in names:
        names[names.index("")] = "intensity"
    return names


def _fit_as_normal(values: np.ndarray) -> float:
    with np.errstate(all="ignore"):
        return float(np.mean(np.abs(np.linalg.norm(values, axis=0) - 1) < 0.01) > 0.9)


def _fit_as_colour(values: np.ndarray) -> float:
    """How like a colour three columns are, from 0 to 1. Red, green and blue resemble each other."""
    if not ((values >= 0) & (values <= 65535)).all() or (values.max() > 1 and (values % 1).any()):
        return 0
    unlikeness = np.ptp(values, axis=0).mean() / (values.mean() + 1e-9)
    return 1 / (1 + unlikeness) if values.max(axis=1).min() >= values.max() / 4 else 0
