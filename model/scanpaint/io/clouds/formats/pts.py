"""Leica's PTS: for each scan a count, and then its points."""

from itertools import groupby
from pathlib import Path

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError
from scanpaint.io.clouds.formats import text
from scanpaint.io.clouds.formats.counted import check_count, column_batches, filled
from scanpaint.io.clouds.formats.names import given_names, guessed_names, named
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import Spool, narrowed
from scanpaint.io.tables import open_text

_USUAL_COLUMNS = {3: "x,y,z", 4: "x,y,z,intensity", 7: "x,y,z,intensity,red,green,blue"}


def read(path: Path, options: CloudOptions) -> Scan:
    spool = Spool()
    notices = []
    claimed = None
    with open_text(path) as file:
        for are_counts, lines in groupby(map(str.strip, filled(file)), str.isdecimal):
            if are_counts:
                claimed = (claimed or 0) + sum(map(int, lines))
                continue
            if claimed is None:  # other programs give plain text this suffix
                return text.read(path, options)
            names: list[str] = []
            for columns in column_batches(lines):
                if len(columns) < 3:
                    raise FormatError("its points have fewer than three columns")
                given = options.columns or _USUAL_COLUMNS.get(len(columns))
                names = names or named(given_names(given) if given else guessed_names(columns), len(columns))
                if not given:
                    notices = [f"its columns are taken as {', '.join(names)[:200]} (--columns)"]
                spool.add(dict(zip(names, map(narrowed, columns), strict=True)))
            spool.end_station()
    held = spool.count
    check_count(claimed or 0, held)
    if held != claimed:
        notices.append(f"its header counts {claimed or 0:,} points; all {held:,} that it holds are read")
    return spool.scan(notices=notices)
