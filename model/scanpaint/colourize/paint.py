"""No colour crosses the edge of what is painted, so a thin line stays bright and crisp."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.edits import Edit, apply_edits
from scanpaint.kernels import INLINED
from scanpaint.scratch import pieces

_STEP = 0.35


class Reflectances(NamedTuple):
    """Of some points or pixels."""

    measured: np.ndarray
    painted: np.ndarray

    @classmethod
    def of(cls, samples: Samples, edits: Sequence[Edit]) -> "Reflectances":
        return cls(samples.reflectance, apply_edits(edits, samples) if edits else samples.reflectance)

    @classmethod
    def of_points(cls, cloud: Cloud, edits: Sequence[Edit]) -> "Reflectances":
        painted = cloud.scratch.zeros(len(cloud), np.float32) if edits else cloud.reflectance
        for piece in pieces(len(cloud)) if edits else ():
            painted[piece] = apply_edits(edits, Samples.of_points(cloud, piece))
        return cls(cloud.reflectance, painted)


NO_PAINT = Reflectances(np.empty(0, np.float32), np.empty(0, np.float32))


@register_jitable(**INLINED)
def is_paint_edge(measured_step: float, painted_step: float) -> bool:
    """Between two places: they differ, and it is the paint that makes them."""
    return (abs(painted_step) > _STEP) & (abs(painted_step - measured_step) > _STEP)
