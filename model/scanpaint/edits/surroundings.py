"""The reflectance beside a stroke, for painting a marking out."""

import numpy as np

from scanpaint.cloud.samples import Samples
from scanpaint.edits.apply import touched_by
from scanpaint.edits.edit import Edit

MARGIN = 0.4
"""Metres to each side."""


def reflectance_beside(stroke: Edit, samples: Samples, reflectance: np.ndarray) -> float | None:
    """The median, which a marking that crosses the margin does not move. None if nothing lies there."""
    beside = np.zeros(len(reflectance), bool)
    beside[touched_by(stroke.changed(width=stroke.width + 2 * MARGIN), samples, reflectance)[0]] = True
    beside[touched_by(stroke, samples, reflectance)[0]] = False
    return float(np.median(reflectance[beside]).clip(0, 1)) if beside.any() else None
