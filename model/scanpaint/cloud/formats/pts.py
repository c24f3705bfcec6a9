"""Leica's PTS: for each scan a count, and then that many points."""

from pathlib import Path

from scanpaint.cloud.formats import text
from scanpaint.cloud.formats.columns import given_names, guessed_names, named
from scanpaint.cloud.formats.counted import columns_of, filled, taken
from scanpaint.cloud.formats.scan import Scan, joined, narrowed
from scanpaint.cloud.options import CloudOptions
from scanpaint.tables import open_text

_USUAL_COLUMNS = {3: "x,y,z", 4: "x,y,z,intensity", 7: "x,y,z,intensity,red,green,blue"}


def read(path: Path, options: CloudOptions) -> Scan:
    scans: list[dict] = []
    notices = set()
    with open_text(path) as file:
        lines = filled(file)
        for number, count in enumerate(map(str.strip, lines)):
            if not count.isdecimal():
                if not number:  # other programs give plain text this suffix
                    return text.read(path, options)
                raise ValueError(f"it has more points than its header counts, from {count[:60]!r} on")
            if not int(count):
                continue
            columns = columns_of(taken(lines, int(count)))
            if len(columns) < 3:
                raise ValueError("its points have fewer than three columns")
            given = options.columns or _USUAL_COLUMNS.get(len(columns))
            names = named(given_names(given) if given else guessed_names(columns), len(columns))
            if not given:
                notices.add(f"its columns are taken as {', '.join(names)[:200]} (--columns)")
            scans.append(dict(zip(names, map(narrowed, columns), strict=True)))
    return Scan.of_columns(joined(scans), notices=sorted(notices))
