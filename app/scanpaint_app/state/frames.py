"""What the preview is asked for, and what it gives."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from scanpaint.camera import Camera
from scanpaint.cloud import Scene
from scanpaint.edits import Channels, Edit, Region
from scanpaint.generator import Generator
from scanpaint.raster import PerspectiveImage, Raster
from scanpaint_app.ui.shading import ColourBy, Legend


class ComparisonMode(Enum):
    """What the wipe compares the picture with."""

    MONTH = "Another month"
    UNEDITED = "Before edits"
    PHOTO = "Real photo"


@dataclass(frozen=True)
class ViewOptions:
    """The choices above the two camera views, which are no part of the project."""

    scan_by: ColourBy = ColourBy.REFLECTANCE
    mask: Region | None = None
    """The region that is tinted in the scan view."""
    comparison: ComparisonMode | None = None
    comparison_month: float = 12.0


@dataclass(frozen=True)
class PreviewRequest:
    """Everything that decides a frame."""

    scene: Scene
    generator: Generator
    camera: Camera
    edits: tuple[Edit, ...]
    committed: tuple[Edit, ...]
    """The edits without the gesture in progress. They alone take points out, which is too slow to follow a drag."""
    month: float | None
    is_draft: bool
    options: ViewOptions


@dataclass(frozen=True, eq=False)
class PreviewFrame:
    """The images of the two camera views, and what picking in them needs."""

    request: PreviewRequest
    raster: Raster
    surface: PerspectiveImage
    channels: Channels
    """The edited channels of the surface's samples."""
    scan: np.ndarray
    legend: Legend
    picture: np.ndarray
    comparison_picture: np.ndarray | None
    notice: str
