"""Leica's PTX: for each scan a grid of pulses in the scanner's own frame, and the pose that registers it."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError
from scanpaint.io.clouds.formats.counted import column_batches, columns_of, filled, taken
from scanpaint.io.clouds.formats.names import COLOURS, named
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import Columns, Spool, narrowed
from scanpaint.io.tables import open_text

_NO_RETURN = re.compile(r"\s*(-?0(\.0*)?(\s+|$)){3}")
"""A pulse with no return. Its line can be shorter than the others."""


def read(path: Path, options: CloudOptions) -> Scan:
    spool = Spool()
    with open_text(path) as file:
        lines = filled(file)
        for header in iter(lambda: list(islice(lines, 10)), []):
            before = spool.count
            for columns in _station_after(header, lines):
                spool.add(columns)
            if spool.count > before:
                spool.end_station()
    return spool.scan()


def _station_after(header: list[str], lines: Iterator[str]) -> Iterator[Columns]:
    shape = [len(line.split()) for line in header]
    if shape != [1, 1, 3, 3, 3, 3, 4, 4, 4, 4] or not all(line.strip().isdecimal() for line in header[:2]):
        raise FormatError(f"the file is truncated or damaged: no scan's ten header lines start at {header[0][:40]!r}")
    scan_to_world = columns_of(header[6:])
    pulses = taken(lines, int(header[0]) * int(header[1]))
    for columns in column_batches(line for line in pulses if not _NO_RETURN.match(line)):
        if len(columns) < 3:
            raise FormatError("its points have fewer than three columns")
        with np.errstate(all="ignore"):
            columns[:3] = scan_to_world[:3, :3] @ columns[:3] + scan_to_world[:3, 3:]
        names = ["x", "y", "z", "intensity", *COLOURS][: len(columns)]
        yield dict(zip(named(names, len(columns)), map(narrowed, columns), strict=True))
