"""Opening a cloud."""

from pathlib import Path

import laspy
import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import LocalFrame
from scanpaint.errors import naming
from scanpaint.progress import Progress, silent


def read_cloud(path: Path | str, *, progress: Progress = silent) -> Cloud:
    path = Path(path)
    progress(f"Reading {path.name}", 0)
    with naming(path):
        las = laspy.read(path)
        frame = LocalFrame(crs=las.header.parse_crs())
    return Cloud.from_points(
        las.xyz, np.asarray(las.intensity), np.asarray(las.classification), frame=frame, paths=(path,)
    )
