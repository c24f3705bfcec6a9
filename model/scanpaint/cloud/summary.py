"""A cloud's facts, as plain values that go into JSON."""

import math
from typing import Any

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import Axes
from scanpaint.cloud.options import Unit


def summary_of(cloud: Cloud) -> dict[str, Any]:
    """The facts of a cloud that was read from files. Bounds are in file coordinates."""
    tiles = cloud.source.tiles
    frame = cloud.frame
    dimension = cloud.source.dimension
    corners = np.concatenate([tile.bounds for tile in tiles])
    code = frame.crs and frame.crs.to_authority(min_confidence=100)
    extremes = np.array([[cloud.intensity[chunk].min(), cloud.intensity[chunk].max()] for chunk in cloud.chunks()])
    low, high = extremes.min().item(), extremes.max().item()
    classes = np.sum([np.bincount(cloud.classification[chunk], minlength=256) for chunk in cloud.chunks()], axis=0)
    return {
        "files": [str(path) for path in cloud.paths],
        "points": cloud.source_count,
        "drawn_points": len(cloud),
        "bounds": {"min": corners.min(axis=0).tolist(), "max": corners.max(axis=0).tolist()},
        "crs": frame.crs and frame.crs.name + (" ({}:{})".format(*code) if code else ""),
        "units": Unit.DEGREE if frame.axes == Axes.DEGREES else _unit_name(frame.metres_per_unit[0]),
        "vertical_units": _unit_name(frame.metres_per_unit[2]),
        "intensity": dimension and {"dimension": dimension, "min": low, "max": high},
        "has_colour": cloud.rgb is not None,
        "classes": {number: count for number, count in enumerate(classes.tolist()) if count},
        "dimensions": list(dict.fromkeys(name for tile in tiles for name in tile.dimensions)),
    }


def _unit_name(metres: float) -> str:
    return next((unit for unit in Unit if math.isclose(unit.metres, metres, rel_tol=1e-7)), f"× {metres:.6g} m")
