"""Measured colour in a coloured cloud: which points keep it, and how it joins that of a model which takes no hints."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.measured import OWN, over_generated, with_measured_colour
from scanpaint.cloud.scene import Scene
from scanpaint.colourize.measurements import measured_alone
from scanpaint.edits import Edit
from scanpaint.edits.apply import edited_spans
from scanpaint.generator.generator import northern_month
from scanpaint.months import LATE_SUMMER, wrap
from scanpaint.progress import Progress

_UNCHANGED = 3
"""Levels. A month that changes a colour by no more, which no eye can see, leaves it as it was measured."""
_TRUSTED = 100
"""The trust from which generated colour takes on all of the broad colour that was measured around it."""


def keep_measured(rgb: np.ndarray, source: np.ndarray, measured: np.ndarray, edited: np.ndarray) -> None:
    """Gives their own colour back, in place, to the points that no edit touched and the month has hardly changed."""
    red, green, blue = np.abs(rgb.astype(np.int16) - measured[:, :3]).T
    is_kept = (measured[:, 3] == OWN) & (edited == 0) & (np.maximum(np.maximum(red, green), blue) <= _UNCHANGED)
    np.copyto(rgb, measured[:, :3], where=is_kept[:, None])
    source[is_kept] = ColourSource.MEASURED


def composited(
    scene: Scene,
    generate: Callable[[Scene, float | None], PointColours],
    month: float | None,
    edits: Sequence[Edit],
    progress: Progress,
) -> PointColours:
    """The scene's measured colour, over what `generate` gives for a scene without any.

    In gaps, generated colour keeps its detail, and takes the broad colour that was measured around it.
    """
    assert scene.measured is not None
    own = measured_alone(scene)
    has_gaps = not all(own.source[chunk].all() for chunk in scene.chunks())
    if month is None and not edits and not has_gaps:
        return own
    unmeasured = replace(scene, measured=None)
    colours = summer = generate(unmeasured, month)
    if month is not None and month != (late_summer := wrap(northern_month(scene, LATE_SUMMER))):
        summer = generate(unmeasured, late_summer)
    broad = with_measured_colour(scene, summer.rgb, own.source, progress).measured if has_gaps else None
    for chunk, samples, channels in edited_spans(scene, edits):
        painted, measured = channels.painted, scene.measured[chunk]
        rgb = over_generated(samples, painted, colours.rgb[chunk], None if summer is colours else summer.rgb[chunk])
        if broad is not None:
            gaps = np.flatnonzero(measured[:, 3] != OWN)
            shift = measured[gaps, :3] - broad[chunk][gaps, :3].astype(np.float32)
            shift *= np.minimum(measured[gaps, 3:] / _TRUSTED, 1)
            rgb[gaps] = (rgb[gaps] + shift).round().clip(0, 255)
        keep_measured(rgb, colours.source[chunk], measured, painted)
        colours.rgb[chunk] = rgb
    return colours
