"""A region's coordinates, converted to those of a cloud."""

from contextlib import suppress
from functools import lru_cache
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pyproj import CRS

from scanpaint.cloud.frame import Axes, LocalFrame
from scanpaint.cloud.reprojection import converted, metres_up
from scanpaint.edits.markings import stations_of
from scanpaint.edits.region import Pattern, Region, Shape, Target
from scanpaint.errors import FormatError, error_context

AnyRegion = TypeVar("AnyRegion", bound=Region)

MAX_DASHES = 100_000
MAX_REPEATS = 10_000
CACHED_EDITS = 32_768
"""Edits whose geometry is kept between views. They are applied in order, so a longer list would miss every time."""
_LONGITUDE_LATITUDE = "OGC:CRS84"
"""The CRS of GeoJSON that names none, by RFC 7946."""
_NEARBY = 100_000
"""Metres from the cloud within which numbers that could be longitude and latitude are taken for them."""


def to_local(vertices: ArrayLike, frame: LocalFrame) -> np.ndarray:
    """(N, 3) local metres, from the cloud file's coordinates. Vertices without z get 0."""
    given = np.array(vertices, np.float64, ndmin=2)
    local = frame.to_local(_with_z(given))
    local[:, 2] *= given.shape[1] == 3
    return local


def in_cloud_coordinates(region: AnyRegion, frame: LocalFrame) -> AnyRegion:
    """The region in the cloud file's coordinates. Beside a cloud that has no CRS, it keeps its own."""
    with error_context(region.origin.text or region.name or "An edit"):
        # An area's z means nothing, and earth-centred coordinates would lose track of a z of 0.
        if (region.shape == Shape.AREA or frame.axes == Axes.EARTH_CENTRED) and set(region.flat_parts) == {True}:
            region = region.without_heights()
        if frame.crs and (crs := region.crs or _implied_crs(region, frame)):
            region = _reprojected(region, crs, frame)
        _check_repeats(region, frame)
    return region


def _check_repeats(region: Region, frame: LocalFrame) -> None:
    if region.pattern in (Pattern.DASHED, Pattern.ZEBRA):
        pitch, most, what = region.dash + region.gap, MAX_DASHES, "dashes"
    elif region.pattern in (Pattern.TEETH, Pattern.BAYS, Pattern.HATCHED):
        pitch = sum(getattr(region, name) for name in ("width", "dash", "gap") if name in region.pattern.fields)
        most, what = MAX_REPEATS, "teeth, bays or stripes"
    else:
        return
    if sum(stations_of(to_local(part, frame))[-1] for part in region.parts) > most * pitch:
        raise FormatError(f"the {region.shape} would have more than the limit of {most} {what}")


converted_once = lru_cache(CACHED_EDITS)(in_cloud_coordinates)


def _implied_crs(region: Region, frame: LocalFrame) -> str | None:
    """Longitude and latitude, if the region lies by the cloud when read so, and nearer than when read as it is."""
    if not region.parts or frame.axes == Axes.DEGREES:
        return None
    first = region.parts[0][0][:2]
    if abs(first[0]) <= 180 and abs(first[1]) <= 90:
        with suppress(ValueError):  # the place is outside the cloud's projection
            as_degrees = frame.to_local(_transformed([first], _LONGITUDE_LATITUDE, frame))
            as_given = np.inf if frame.axes == Axes.EARTH_CENTRED else np.linalg.norm(to_local(first, frame))
            if np.linalg.norm(as_degrees[0, :2]) < min(as_given, _NEARBY):
                return _LONGITUDE_LATITUDE
    return None


def _reprojected(region: AnyRegion, crs: str, frame: LocalFrame) -> AnyRegion:
    if _source(crs, frame) is None:
        return region.changed(crs=None)
    parts = [_transformed(part, crs, frame) for part in region.parts]
    on = region.on
    if not region.has_heights and frame.axes == Axes.EARTH_CENTRED:
        # Two earth-centred coordinates are no place, so the vertices get the height of the cloud's middle.
        parts = [frame.to_file(frame.to_local(part) * [1, 1, 0] + [0, 0, frame.middle[2]]) for part in parts]
        on = Target.GROUND if region.shape == Shape.LINE and on == Target.ANYTHING else on
    elif not region.has_heights:
        parts = [part[:, :2] for part in parts]
    return region.changed(
        crs=None,
        on=on,
        parts=[part.tolist() for part in parts],
        seen_from=region.seen_from and _transformed(region.seen_from, crs, frame)[0].tolist(),
        box=region.box and _transformed(region.box, crs, frame).tolist(),
    )


def _transformed(vertices: ArrayLike, crs: str, frame: LocalFrame) -> np.ndarray:
    xyz = _with_z(vertices)
    if (source := _source(crs, frame)) is None:
        return xyz
    assert frame.crs
    xyz = converted(xyz, source, frame.crs)
    xyz[:, 2] *= metres_up(frame.crs) / frame.metres_per_unit[2]  # the user may have corrected the unit of height
    return xyz


@lru_cache(8)
def _source(crs: str, frame: LocalFrame) -> CRS | None:
    """The CRS to convert from. None if it is the cloud's, or the horizontal part of that, which is all a GIS names."""
    assert frame.crs
    source = CRS(crs)
    is_own = any(source.equals(own, ignore_axis_order=True) for own in (frame.crs, frame.crs.to_2d()))
    return None if is_own else source


def _with_z(vertices: ArrayLike) -> np.ndarray:
    given = np.array(vertices, np.float64, ndmin=2)
    return given if given.shape[1] == 3 else np.concatenate([given, np.zeros((len(given), 1))], axis=1)
