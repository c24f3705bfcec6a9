"""The unit of a DXF. The one that it states is often only its template's."""

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import Axes

DRAWING_UNITS = {"metres": 1.0, "millimetres": 0.001, "centimetres": 0.01, "feet": 0.3048, "inches": 0.0254}
"""The metres in each, the commonest first."""
INSUNITS = {1: "inches", 2: "feet", 4: "millimetres", 5: "centimetres", 6: "metres", 21: "feet"}
_NEARBY = 50.0  # metres from the cloud
_SMALLEST = 0.5  # metres across a whole drawing


def likeliest_unit(stated: str | None, places: np.ndarray, cloud: Cloud | None) -> str:
    """The stated unit, unless only another lays these (N, 2) places of the drawing on the cloud."""
    is_in_feet = cloud is not None and np.isclose(cloud.frame.metres_per_unit[0], DRAWING_UNITS["feet"], rtol=1e-4)
    own = "feet" if is_in_feet else "metres"
    if cloud is not None and cloud.frame.axes == Axes.PLANAR and len(places):
        low, high = cloud.bounds[:, :2] + [[-_NEARBY], [_NEARBY]]
        for unit in (stated or own, own, *DRAWING_UNITS):
            local = cloud.frame.to_local(np.pad(places * scale_to(cloud, unit), ((0, 0), (0, 1))))[:, :2]
            near = local[((local >= low) & (local <= high)).all(axis=1)]
            if len(near) and np.ptp(near, axis=0).max() >= _SMALLEST:
                return unit
    return stated or own


def scale_to(cloud: Cloud | None, unit: str) -> float:
    """The factor from a drawing's coordinates to the cloud's. With no cloud, those are metres, or else feet."""
    usual = DRAWING_UNITS["feet" if unit in ("feet", "inches") else "metres"]
    own = usual if cloud is None else cloud.frame.metres_per_unit[0]
    if unit in ("feet", "inches") and np.isclose(own, usual, rtol=1e-4):
        own = usual  # a survey foot is two millionths longer, which is metres at a state plane's coordinates
    return DRAWING_UNITS[unit] / own
