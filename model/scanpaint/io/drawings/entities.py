"""The geometry of DXF entities, as lines and areas in the drawing's own coordinates."""

import math
from typing import Any, NamedTuple

import numpy as np
import shapely
from ezdxf import path as paths
from ezdxf.math import Vec3
from ezdxf.render import hatching

from scanpaint.edits.coordinates import MAX_REPEATS
from scanpaint.edits.lettering import LINE_SPACING, text_outline
from scanpaint.edits.markings import leftwards, stations_of
from scanpaint.edits.polygons import rings_of
from scanpaint.edits.region import LARGEST, MAX_LEGEND, Pattern, Shape
from scanpaint.errors import FormatError
from scanpaint.io.drawings.blocks import Placed

_TOLERANCE = 0.002
"""Metres between a curve and the polyline that stands for it."""
_FINEST = 1e-6
"""The least tolerance, as a share of a curve's size, so that a huge one has few vertices."""
_ARC_SEGMENTS = 12  # ezdxf makes Bézier curves of an arc, and too few are centimetres off at a road's radius
_NARROWEST_PITCH = 0.3
"""Metres. Closer stripes are a draughtsman's shading, not paint."""
_CURVES = {"LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE"}


class Geometry(NamedTuple):
    shape: Shape
    parts: list[np.ndarray]
    """(N, 3) vertices."""
    fields: dict[str, Any]
    """The properties that it implies, in metres."""
    boundary: list[np.ndarray] | None = None


def geometry_of(placed: Placed, metres: float) -> Geometry | None:
    """None for an entity that is no paint, such as a dimension. `metres` is the length of the drawing's unit."""
    linear, shift = placed.matrix[:3, :3], placed.matrix[3, :3]
    if not (own := _in_block(placed.entity, metres * math.sqrt(abs(np.linalg.det(linear[:2, :2])) or 1))):
        return None
    boundary = own.boundary and [ring @ linear + shift for ring in own.boundary]
    return own._replace(parts=[part @ linear + shift for part in own.parts], boundary=boundary)


def _in_block(entity: Any, metres: float) -> Geometry | None:
    kind = entity.dxftype()
    if kind in ("TEXT", "ATTRIB", "MTEXT"):
        return _text(entity, metres)
    if kind in ("HATCH", "MPOLYGON"):
        return _hatch(entity, metres)
    if kind in ("SOLID", "TRACE"):
        return Geometry(Shape.AREA, _rings([paths.make_path(entity)], metres), {})
    if kind not in _CURVES or (kind == "POLYLINE" and (entity.is_polygon_mesh or entity.is_poly_face_mesh)):
        return None
    line = _line(entity, metres)
    widths = _widths_of(entity)
    if len(np.unique(widths)) > 1:  # as arrowheads are drawn
        segments = (_line(segment, metres) for segment in entity.virtual_entities())
        faces = [_tapered(segment, *ends) for segment, ends in zip(segments, widths, strict=False) if len(segment) > 1]
        return Geometry(Shape.AREA, rings_of(shapely.force_3d(shapely.union_all(faces))), {})
    return Geometry(Shape.LINE, [line] if len(line) else [], {"width": widths[0][0] * metres} if np.any(widths) else {})


def _line(entity: Any, metres: float) -> np.ndarray:
    return _flattened(paths.make_path(entity, segments=_ARC_SEGMENTS, level=8), metres)


def _tapered(line: np.ndarray, start: float, end: float) -> shapely.Geometry:
    stations = stations_of(line)
    aside = leftwards(line) * np.interp(stations, [0, stations[-1]], [start, end])[:, None] / 2
    return shapely.Polygon(np.vstack([line + aside, (line - aside)[::-1]])).buffer(0)


def _widths_of(entity: Any) -> list[tuple[float, float]]:
    """The widths at the ends of a polyline's segments."""
    if entity.dxftype() == "LWPOLYLINE":
        usual, ends = (entity.dxf.const_width,) * 2, entity.get_points("se")
    elif entity.dxftype() == "POLYLINE" and entity.is_2d_polyline:
        usual = entity.dxf.default_start_width, entity.dxf.default_end_width
        ends = [(vertex.dxf.start_width, vertex.dxf.end_width) for vertex in entity.vertices]
    else:
        return []
    return [own if any(own) else usual for own in ends[: None if entity.is_closed else -1]]


def _flattened(path: paths.Path, metres: float) -> np.ndarray:
    controls = np.array([vertex.xyz for vertex in path.control_vertices()]).reshape(-1, 3)
    if not (np.abs(controls) <= LARGEST).all():
        raise FormatError(f"a coordinate is not a number, or is over the limit of {LARGEST:g}")
    if not path.has_curves:
        return controls
    tolerance = max(_TOLERANCE / metres, _FINEST * np.ptp(controls, axis=0).max())
    line = np.array([vertex.xyz for vertex in path.flattening(tolerance, segments=2)])
    if path.is_closed:
        line[-1] = line[0]
    return line


def _rings(outlines: Any, metres: float) -> list[np.ndarray]:
    lines = [_flattened(part, metres) for outline in outlines for part in outline.sub_paths()]
    rings = [line[:-1] if np.array_equal(line[0], line[-1]) else line for line in lines if len(line)]
    return [ring for ring in rings if len(ring) > 2]


def _hatch(hatch: Any, metres: float) -> Geometry:
    """The stripes of a pattern of plain lines, and otherwise the whole area."""
    rings = _rings(paths.from_hatch(hatch), metres)
    families = hatch.pattern.lines if hatch.has_pattern_fill and hatch.pattern and rings else []
    pitches = [abs(line.offset.rotate_deg(-line.angle).y) for line in families if not line.dash_length_items]
    if families and len(pitches) == len(families) <= 2:
        size = np.ptp(np.concatenate(rings), axis=0).max()
        if min(pitches) >= max(_NARROWEST_PITCH / metres, size / MAX_REPEATS):
            stripes = [np.array([start.xyz, end.xyz]) for start, end in hatching.hatch_entity(hatch)]
            return Geometry(Shape.LINE, stripes, {"pattern": Pattern.SOLID}, rings)
    return Geometry(Shape.AREA, rings, {})


def _text(entity: Any, metres: float) -> Geometry:
    """A line from the foot of the text to its top, with the text as its legend."""
    legend = "\n".join(line.strip() for line in entity.plain_text().strip().splitlines())
    if len(legend) > MAX_LEGEND:
        raise FormatError(f"the text has more than the limit of {MAX_LEGEND:,} characters")
    if (outline := text_outline(legend)).is_empty:
        return Geometry(Shape.LINE, [], {})
    left, _, right, _ = outline.bounds
    if entity.dxftype() == "MTEXT":
        anchor, along = entity.dxf.insert, entity.get_text_direction()
        height = entity.dxf.char_height * (1 + LINE_SPACING * legend.count("\n"))
        width = entity.dxf.char_height * (right - left)
        row, column = divmod(entity.dxf.attachment_point - 1, 3)
        sideways, downwards = column / 2, 1 - row / 2
    else:
        alignment, anchor, end = entity.get_placement()
        name, height = alignment.name, entity.dxf.height
        along = end - anchor if end is not None else Vec3.from_deg_angle(entity.dxf.rotation)
        width = along.magnitude if end is not None else height * entity.dxf.width * (right - left)
        anchor, along = entity.ocs().points_to_wcs([anchor, along])
        sideways = 1 if "RIGHT" in name else 0.5 if "CENTER" in name or name == "MIDDLE" else 0
        downwards = 1 if "TOP" in name else 0.5 if "MIDDLE" in name else 0
    along = Vec3.from_angle(math.atan2(along.y, along.x))
    up = along.orthogonal(ccw=entity.dxf.extrusion.z >= 0) * height
    foot = anchor + along * width * (0.5 - sideways) - up * downwards
    fields = {"pattern": Pattern.TEXT, "legend": legend, "across": width * metres}
    return Geometry(Shape.LINE, [np.array([foot.xyz, (foot + up).xyz])], fields)
