"""Delimited text: a point on each line."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, compress, islice, pairwise
from pathlib import Path

import numpy as np
from pyproj import CRS

from scanpaint.cloud.options import CloudOptions, Unit
from scanpaint.errors import FormatError
from scanpaint.io.clouds.formats.names import bare, given_names, guessed_names, is_standard, named, standard_fields
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import Columns, Spool, narrowed
from scanpaint.io.tables import Table, open_table, without_axis_letter

_FUSE = "latitude,longitude,z,intensity"
_FLOAT64_INTEGERS = 2**53
_SAMPLE = 10_000  # rows by which unnamed columns are recognised


def read(path: Path, options: CloudOptions) -> Scan:
    given = options.columns or (_FUSE if path.suffix.lower() == ".fuse" else None)
    table = open_table(path, lambda name: not given and is_standard(without_axis_letter(name)))
    headings = given_names(given) if given else [without_axis_letter(name) for name in table.names]
    names = named(headings, table.width)
    is_named = bool(given or table.names)
    standard = standard_fields(names)
    if is_named and (missing := [axis for axis in "xyz" if axis not in standard]):
        raise FormatError(f"it has no {missing[0]} among its columns ({', '.join(names)[:200]}); give --columns")
    # Coordinates are always read, so that a word among them is an error.
    needed = [standard[axis] for axis in "xyz"] if is_named else []
    numeric = [column for column, name in enumerate(names) if table.is_numeric[column] or name in needed]
    if len(numeric) < 3:
        raise FormatError("it has fewer than three columns of numbers")
    notices = []
    if has_summary := table.ends_with_summary():
        notices.append("its last row is a total or an average, and is left out")
    spool = Spool(_batches(table, numeric, has_summary))
    if not is_named:
        step = spool.count // _SAMPLE + 1
        guess = dict(zip(numeric, guessed_names(spool.sample(step), step), strict=True))
        names = named([guess.get(column, "") for column in range(table.width)], table.width)
        notices.append(f"its columns are taken as {', '.join(names)[:200]} (--columns)")
    if left_out := [name for column, name in enumerate(names) if column not in numeric]:
        notices.append(f"columns without numbers are left out: {', '.join(left_out)[:200]}")
    x, y, z = (standard_fields(names)[axis] for axis in "xyz")
    crs = CRS(4326) if bare(x).startswith("lon") and bare(y).startswith("lat") else None
    by_number = {str(column): names[column] for column in numeric}
    return spool.scan(by_number, crs=crs, metres_per_unit=(_metres_in(x), _metres_in(z)), notices=notices)


def _batches(table: Table, numeric: list[int], has_summary: bool) -> Iterator[Columns]:
    """The columns by their numbers, each in the smallest type that holds it."""
    start, rows, rows_read = 0, table.rows(), 0
    for values, following in pairwise(chain(table.number_batches(numeric), [None])):
        assert values is not None
        values = values[:, :-1] if has_summary and following is None else values
        columns = {str(column): narrowed(numbers) for column, numbers in zip(numeric, values, strict=True)}
        stop = start + values.shape[1]
        if (sizes := np.fmax.reduce(np.abs(values), axis=1, initial=0)).max() >= _FLOAT64_INTEGERS:
            cells = [row for _, row in islice(rows, start - rows_read, stop - rows_read)]
            rows_read = stop
            for column in compress(numeric, sizes >= _FLOAT64_INTEGERS):  # identifiers, which float64 has rounded
                with suppress(ValueError, OverflowError):  # they are not all 64-bit integers
                    exact = [int(row[column]) for row in cells]
                    columns[str(column)] = np.array(exact, np.int64 if max(exact) < 2**63 else np.uint64)
        start = stop
        yield columns


def _metres_in(name: str) -> float | None:
    """Metres in the unit of a heading such as "X [ft]"."""
    with suppress(ValueError, IndexError):
        unit = Unit(re.split(r"[\[(]", name, maxsplit=1)[1])
        return None if unit == Unit.DEGREE else unit.metres
    return None
