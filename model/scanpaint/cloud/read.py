"""Opening a cloud."""

from collections.abc import Sequence
from pathlib import Path

import laspy
import numpy as np
from pydantic import BaseModel

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import LocalFrame
from scanpaint.errors import naming
from scanpaint.progress import Progress, silent

CLOUD_SUFFIXES = (".las", ".laz")


class CloudOptions(BaseModel, frozen=True):
    """What the user says about a cloud that its file does not."""


def read_cloud(
    source: Path | str | Sequence[Path], options: CloudOptions | None = None, *, progress: Progress = silent
) -> Cloud:
    path = Path(source if isinstance(source, Path | str) else source[0])
    progress(f"Reading {path.name}", 0)
    with naming(path):
        las = laspy.read(path)
        frame = LocalFrame(crs=las.header.parse_crs())
    intensity, classes = np.asarray(las.intensity), np.asarray(las.classification)
    return Cloud.from_points(las.xyz, intensity, classes, frame=frame, paths=(path,))
