"""Bare float32 records, as KITTI writes them: x, y, z and reflectance. Other data sets add more to each."""

from pathlib import Path

import numpy as np

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import FormatError
from scanpaint.io.clouds.formats.names import given_names, named
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import Spool, record_batches

_NAMES = ("x", "y", "z", "intensity")
_WIDTHS = (4, 5, 3, 6, 7)
"""Values in a record, the commonest first."""


def read(path: Path, options: CloudOptions) -> Scan:
    names = given_names(options.columns) if options.columns else None
    width = len(names) if names else _width_of(np.fromfile(path, "<f4", 100_000))
    if path.stat().st_size % (4 * width):
        raise FormatError(f"the file is truncated, or its points do not have {width} float32 values each (--columns)")
    columns = named(names or _NAMES[:width], width)
    notices = [] if names or width == 4 else [f"its values are taken as {', '.join(columns)} (--columns)"]
    with path.open("rb") as file:
        record = np.dtype([(name, "<f4") for name in columns])
        spool = Spool(record_batches(file, record, path.stat().st_size // record.itemsize))
    return spool.scan(metres_per_unit=(1, 1), notices=notices)


def _width_of(values: np.ndarray) -> int:
    """The number of values in a record: the stride at which values differ least."""
    with np.errstate(invalid="ignore"):
        values = np.nan_to_num(values.astype(np.float64))
    size = np.abs(values)
    if len(values) and np.mean((size > 1e8) | ((size > 0) & (size < 1e-20))) > 0.1:
        raise FormatError("it is not a KITTI scan: its bytes are not float32 coordinates (--columns)")
    if len(values) < 200:  # too few to tell
        return _WIDTHS[0]
    values = values.clip(-1e8, 1e8)
    differences = {width: np.abs(values[width:] - values[:-width]).mean() for width in _WIDTHS}
    slack = 1 + 3 / np.sqrt(len(values))
    return next(width for width in _WIDTHS if differences[width] <= slack * min(differences.values()))
