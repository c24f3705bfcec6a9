"""Lines of numbers whose count a header gives, as in PTS, PTX and the text kinds of PLY and PCD."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from scanpaint.errors import FormatError
from scanpaint.io.clouds.formats.spool import BATCH, Columns, narrowed


def filled(lines: Iterable[str]) -> Iterator[str]:
    return filter(str.strip, lines)


def check_count(claimed: int, held: int) -> None:
    if held < claimed:
        raise FormatError(f"the file is truncated: its header claims {claimed:,} points and it holds {held:,}")


def taken(lines: Iterator[str], count: int) -> Iterator[str]:
    held = 0
    for line in islice(lines, min(count, 1 << 62)):
        held += 1
        yield line
    check_count(count, held)


def columns_of(lines: Iterable[str]) -> np.ndarray:
    """(columns, rows) float64."""
    with warnings.catch_warnings(action="ignore"):  # about no lines at all
        try:
            return np.loadtxt(lines, comments=None, ndmin=2).T
        except ValueError as error:
            raise FormatError(str(error).split("; use")[0][:200]) from error


def column_batches(lines: Iterator[str]) -> Iterator[np.ndarray]:
    """`columns_of` each batch of lines."""
    widths = set()
    while batch := list(islice(lines, BATCH)):
        columns = columns_of(batch)
        widths.add(len(columns))
        if len(widths) > 1:
            raise FormatError(f"the number of columns changes between {min(widths)} and {max(widths)}")
        yield columns


def field_batches(lines: Iterator[str], count: int, declared: np.dtype) -> Iterator[Columns]:
    """The columns of `count` lines, in batches. Even no lines give one."""
    rows = taken(lines, count)
    for _ in range(0, max(count, 1), BATCH):
        yield _fields_of(list(islice(rows, BATCH)), declared)
    next(rows, None)  # which checks the count


def _fields_of(rows: list[str], declared: np.dtype) -> dict[str, np.ndarray]:
    """The columns by name, with all the digits that were written, even where the header declares float32."""
    names = declared.names or ()
    wide = [name for name in names if declared[name].kind in "iu" and declared[name].itemsize == 8]
    count = len(rows)
    columns = columns_of(rows)
    if count and len(columns) != len(names):
        raise FormatError(f"its header names {len(names)} fields, and its points have {len(columns)}")
    fields = dict(zip(names, map(narrowed, columns.reshape(len(names), count)), strict=True))
    for name in wide:
        if fields[name].dtype.kind == "f" and count:  # which holds only 53 bits
            with suppress(ValueError):  # they are not whole numbers after all
                fields[name] = np.loadtxt(rows, declared[name], comments=None, usecols=names.index(name), ndmin=1)
    return fields
