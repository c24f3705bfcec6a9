"""Drafting geometry: typed measures, and moving, rotating, offsetting and repeating regions.

It is computed in local metres, so a measure is the same in any CRS. Places are local (x, y) or (x, y, z). Angles are
radians, anticlockwise from local x.
"""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import shapely

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.scene import Scene
from scanpaint.edits.coordinates import AnyRegion, to_local
from scanpaint.edits.markings import centre_line
from scanpaint.edits.polygons import even_odd, rings_of
from scanpaint.edits.region import Region, Shape

_OFFSET_STEP = 0.25
"""Metres. GEOS first simplifies a line by 1% of the offset, so a curve is offset in steps to stay parallel."""
_MOST_OFFSET_STEPS = 60
_CLEARANCE = 0.97  # of the offset: what is nearer to the line is no parallel
_TANGENT_REACH = 0.25  # metres to each side of a station over which a path's direction is taken


def heading(start: np.ndarray, end: np.ndarray) -> float:
    return cmath.phase(_complex(end) - _complex(start))


def constrained(
    start: np.ndarray,
    towards: np.ndarray,
    *,
    length: float | None = None,
    angle: float | None = None,
    square_to: float | None = None,
) -> np.ndarray:
    """The end of a segment from `start` that keeps to the measures given, and otherwise follows `towards`.

    Args:
        square_to: A direction that the segment must be parallel or perpendicular to, unless it has an `angle`.
    """
    step = _complex(towards) - _complex(start)
    direction = cmath.phase(step)
    if angle is not None:
        direction = angle
    elif square_to is not None:
        direction = square_to + round((direction - square_to) / (math.pi / 2)) * math.pi / 2
    unit = cmath.rect(1, direction)
    end = _complex(start) + unit * ((step / unit).real if length is None else length)
    return np.array([end.real, end.imag, *towards[2:]])


class RigidTransform(NamedTuple):
    """A rotation about the local origin and then a translation, both in the plan, as complex numbers."""

    rotation: complex = 1
    translation: complex = 0

    @classmethod
    def taking(cls, start: np.ndarray, end: np.ndarray, angle: float = 0) -> Self:
        """The transform that takes one place to another, and rotates about it by `angle`."""
        rotation = cmath.rect(1, angle)
        return cls(rotation, _complex(end) - rotation * _complex(start))

    def __call__(self, positions: np.ndarray) -> np.ndarray:
        """The transformed (N, 3) positions."""
        places = (positions[:, 0] + 1j * positions[:, 1]) * self.rotation + self.translation
        return np.column_stack([places.real, places.imag, positions[:, 2]])


def transformed(region: AnyRegion, transform: RigidTransform, scene: Scene) -> AnyRegion:
    """The region in its new place. Its box, which limits it to a part of the scene, stays."""
    frame = scene.frame
    parts = [to_local(part, frame) for part in region.parts]
    moved = _with_parts(region, [_over_ground(region, transform(part), part, scene) for part in parts], frame)
    if region.seen_from:
        return moved.changed(seen_from=frame.to_file(transform(to_local(region.seen_from, frame)))[0].tolist())
    return moved


def transforms_along(path: np.ndarray, anchor: np.ndarray, spacing: float, most: int) -> list[RigidTransform]:
    """The transforms that repeat what lies at `anchor` along a polyline, both ways, turning with it.

    They are the `most` nearest ones, in the path's order.
    """
    line = shapely.LineString(path[:, :2])
    first = line.project(shapely.Point(anchor[:2]))
    before, after = (min(math.floor(room / spacing + 1e-6), most) for room in (first, line.length - first))
    counts = sorted(sorted(range(-before, after + 1), key=abs)[1 : most + 1])

    def pose(station: float) -> tuple[np.ndarray, float]:
        stations = np.clip(station + _TANGENT_REACH * np.array([-1, 0, 1]), 0, line.length)
        behind, place, ahead = shapely.get_coordinates(line.interpolate(stations))
        return place, heading(behind, ahead)

    start, direction = pose(first)
    poses = (pose(first + count * spacing) for count in counts)
    return [RigidTransform.taking(start, place, angle - direction) for place, angle in poses]


def plan_lines(region: Region, frame: LocalFrame) -> list[np.ndarray]:
    """The (N, 3) local centre lines of a line, or the closed rings of an area."""
    parts = [to_local(part, frame) for part in region.parts]
    if region.shape == Shape.AREA:
        return [np.vstack([ring, ring[:1]]) for ring in parts]
    return [centre_line(part, region.curved) for part in parts]


def nearest_line(region: Region, frame: LocalFrame, place: np.ndarray) -> np.ndarray:
    """Of the region's `plan_lines`, the one nearest to a place."""
    return min(plan_lines(region, frame), key=lambda line: geometry_of(line).distance(shapely.Point(place[:2])))


def signed_distance(region: Region, frame: LocalFrame, place: np.ndarray) -> float:
    """The metres from a region to a place: positive to the left of a line and outside an area, as for `offset`."""
    point = shapely.Point(place[:2])
    line = geometry_of(nearest_line(region, frame, place))
    if region.shape == Shape.AREA:
        return line.distance(point) * (-1 if _polygon(region, frame).contains(point) else 1)
    if not line.length:
        return 0.0
    stations = np.clip(line.project(point) + np.array([-1e-3, 1e-3]), 0, line.length)
    behind, ahead = shapely.get_coordinates(line.interpolate(stations))
    return math.copysign(line.distance(point), math.sin(heading(behind, place) - heading(behind, ahead)))


def offset(region: AnyRegion, metres: float, scene: Scene) -> AnyRegion | None:
    """The parallel line or area, with mitred corners. None if nothing is left, as inside a small area."""
    frame = scene.frame
    lines = plan_lines(region, frame)
    if region.shape == Shape.AREA:
        parts = _offset_area(_polygon(region, frame), metres)
    else:
        parts = [piece for line in lines for piece in _offset_line(line, metres)]
    if not parts:
        return None
    original = np.concatenate(lines)
    vertices = shapely.STRtree(shapely.points(original[:, :2]))
    sources = [original[vertices.nearest(shapely.points(part))] for part in parts]
    raised = [
        _over_ground(region, np.column_stack([part, source[:, 2]]), source, scene)
        for part, source in zip(parts, sources, strict=True)
    ]
    return _with_parts(region, raised, frame).changed(curved=False)


def geometry_of(line: np.ndarray) -> shapely.Geometry:
    """A polyline in the plan; a point if it has one vertex."""
    return shapely.LineString(line[:, :2]) if len(line) > 1 else shapely.Point(line[0, :2])


def _steps(metres: float) -> list[float]:
    count = min(math.ceil(abs(metres) / _OFFSET_STEP), _MOST_OFFSET_STEPS)
    return [metres / count for _ in range(count)]


def _offset_area(area: shapely.Geometry, metres: float) -> list[np.ndarray]:
    for step in _steps(metres):
        area = area.buffer(step, join_style="mitre")
    return rings_of(area)


def _offset_line(line: np.ndarray, metres: float) -> list[np.ndarray]:
    """The pieces of the parallel, which breaks where the line comes back near it."""

    def merged(curves: np.ndarray) -> np.ndarray:
        pieces = shapely.get_parts(curves)
        lines = shapely.MultiLineString([piece for piece in pieces if piece.length])
        return shapely.get_parts(shapely.line_merge(lines, directed=True))

    original = geometry_of(line)
    curves = merged(np.array([original]))
    with np.errstate(all="ignore"):  # GEOS divides by zero where a line doubles back, and copes
        for step in _steps(metres):
            curves = merged(shapely.offset_curve(curves, step, join_style="mitre"))
    curves = merged(shapely.difference(curves, original.buffer(_CLEARANCE * abs(metres))))
    return [shapely.get_coordinates(curve) for curve in curves]


def _polygon(area: Region, frame: LocalFrame) -> shapely.Geometry:
    return even_odd([to_local(ring, frame)[:, :2] for ring in area.parts])


def _over_ground(region: Region, moved: np.ndarray, before: np.ndarray, scene: Scene) -> np.ndarray:
    """The moved vertices of a line with z, as high over the ground as they were, so that it holds on a slope."""
    if region.shape == Shape.LINE and region.has_heights:
        return moved + (on_ground(scene, moved) - on_ground(scene, before)) * [0, 0, 1]
    return moved


def _with_parts(region: AnyRegion, parts: Sequence[np.ndarray], frame: LocalFrame) -> AnyRegion:
    return region.changed(parts=[frame.to_file(part)[:, : 2 + region.has_heights].tolist() for part in parts])


def _complex(place: np.ndarray) -> complex:
    return complex(place[0], place[1])
