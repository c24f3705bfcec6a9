"""Road symbols: the patterns that are painted as polygons. Vertices define them, so they are edited as lines are."""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import shapely
from shapely import affinity

from scanpaint.cloud.frame import LocalFrame
from scanpaint.edits.coordinates import CACHED_EDITS, converted_once, to_local
from scanpaint.edits.edit import PRESETS
from scanpaint.edits.lettering import text_outline
from scanpaint.edits.markings import centre_line
from scanpaint.edits.polygons import as_xy, even_odd, rings_of
from scanpaint.edits.region import Pattern, Region, Shape

_ELONGATION = 2.5
"""How much longer letters are than in print, so that a driver sees them in proportion."""
_TOOTH, _BAY = 0.6, 2.0  # metres across the line


class Symbol(NamedTuple):
    """A symbol in a common European size."""

    template: dict[str, Any]
    """The fields to give `Edit.changed`."""
    shape: Shape
    length: float | None
    """Metres from tail to head. None for one that follows a polyline, or fills a polygon."""


def _symbol(pattern: Pattern, length: float | None = None, **fields: Any) -> Symbol:
    template = PRESETS["Lane paint"] | {"pattern": pattern, "across": None, "slant": None, "legend": ""} | fields
    return Symbol(template, Shape.AREA if pattern == Pattern.HATCHED else Shape.LINE, length)


SYMBOLS = {
    "Arrow ahead": _symbol(Pattern.AHEAD, 5),
    "Arrow left": _symbol(Pattern.LEFT, 5),
    "Arrow right": _symbol(Pattern.RIGHT, 5),
    "Arrow ahead and left": _symbol(Pattern.AHEAD_LEFT, 5),
    "Arrow ahead and right": _symbol(Pattern.AHEAD_RIGHT, 5),
    "Cycle": _symbol(Pattern.CYCLE, 1.7),
    "Text": _symbol(Pattern.TEXT, 1.6, legend="BUS"),
    "Give-way teeth": _symbol(Pattern.TEETH, dash=0.5, gap=0.25, across=_TOOTH),
    "Parallel parking bays": _symbol(Pattern.BAYS, width=0.1, dash=6.0, across=_BAY),
    "Perpendicular parking bays": _symbol(Pattern.BAYS, width=0.1, dash=2.5, across=5.0),
    "Hatched area": _symbol(Pattern.HATCHED, width=0.15, gap=0.85, slant=45.0),
}


@lru_cache(CACHED_EDITS)
def painted_rings(region: Region, frame: LocalFrame) -> list[np.ndarray]:
    """The (N, 2) local rings of a symbol's paint. A region that is no symbol has none."""
    if not region.is_symbol:
        return []
    parts = [to_local(part, frame) * [1, 1, 0] for part in converted_once(region, frame).parts]
    if region.shape == Shape.AREA:
        return rings_of(_hatching([part[:, :2] for part in parts], region))
    lines = [centre_line(part, region.curved)[:, :2] for part in parts]
    paint = {Pattern.TEETH: _teeth, Pattern.BAYS: _bays}.get(region.pattern, _from_tail_to_head)
    return rings_of(shapely.union_all([paint(line, region) for line in lines if len(line) > 1]))


def _from_tail_to_head(line: np.ndarray, region: Region) -> shapely.Geometry:
    """A figure, scaled to reach from the line's first vertex to its last."""
    figure = _legend(region.legend) if region.pattern == Pattern.TEXT else _FIGURES[region.pattern]()
    (x, y), length = line[-1] - line[0], math.dist(line[0], line[-1])
    if figure.is_empty or not length:
        return shapely.Polygon()
    _, right, _, left = figure.bounds
    stretch = region.across / (length * (left - right)) if region.across else 1
    return affinity.affine_transform(figure, [x, -y * stretch, y, x * stretch, *line[0]])


def _legend(text: str) -> shapely.Geometry:
    outline = text_outline(text)
    if outline.is_empty:
        return outline
    left, _, right, _ = outline.bounds
    height = text_outline("H\n" * len(text.splitlines())).bounds[3]
    narrow = 1 / (height * _ELONGATION)
    return affinity.affine_transform(outline, [0, 1 / height, -narrow, 0, 0, narrow * (left + right) / 2])


@cache
def _arrow(ahead: bool, side: int) -> shapely.Geometry:
    """An arrow from (0, 0) to x = 1, that turns left if `side` is 1. It is drawn 5 m long, foreshortened by 3."""
    length = 5 / 3
    parts = []
    if ahead:
        parts += [_stroke([(0, 0), (1.2, 0)], 0.15), shapely.Polygon([(1.15, -0.25), (length, 0), (1.15, 0.25)])]
    if side:
        middle = 0.72 if ahead else length - 0.35
        shaft = _stroke([(0, 0), (middle - 0.25, 0), (middle, 0.25 * side), (middle, 0.45 * side)], 0.15)
        parts += [
            shaft,
            shapely.Polygon([(middle - 0.35, 0.4 * side), (middle, 0.8 * side), (middle + 0.35, 0.4 * side)]),
        ]
    return affinity.scale(shapely.union_all(parts), 1 / length, 1 / 5, origin=(0, 0))


@cache
def _cycle() -> shapely.Geometry:
    """A bicycle from the side, that stands on (0, 0) and reaches x = 1. It is drawn upright, facing left."""
    front, rear, pedals, seat, head = (-0.55, 0.33), (0.55, 0.33), (0.08, 0.33), (0.25, 0.8), (-0.37, 0.8)
    tubes = [
        [front, (-0.31, 1.0), (-0.13, 1.0)],
        [head, seat, rear, pedals, head],
        [pedals, (0.3, 0.94)],
        [(0.17, 0.95), (0.45, 0.95)],
    ]
    wheels = [shapely.Point(hub).buffer(0.33).exterior for hub in (front, rear)]
    upright = shapely.GeometryCollection([shapely.MultiLineString(tubes), *wheels]).buffer(0.05, quad_segs=2)
    _, bottom, _, top = upright.bounds
    return affinity.affine_transform(upright, [0, 1 / (top - bottom), -0.38, 0, -bottom / (top - bottom), 0])


_FIGURES: dict[Pattern, Callable[[], shapely.Geometry]] = {
    Pattern.AHEAD: partial(_arrow, True, 0),
    Pattern.LEFT: partial(_arrow, False, 1),
    Pattern.RIGHT: partial(_arrow, False, -1),
    Pattern.AHEAD_LEFT: partial(_arrow, True, 1),
    Pattern.AHEAD_RIGHT: partial(_arrow, True, -1),
    Pattern.CYCLE: _cycle,
}


def _teeth(line: np.ndarray, region: Region) -> shapely.Geometry:
    """Triangles that stand on the line and point to its left, centred along it."""
    path = shapely.LineString(line)
    pitch = region.dash + region.gap
    count, spare = divmod(path.length + region.gap + 1e-3, pitch)
    starts = spare / 2 + pitch * np.arange(count)
    first, second = _places(path, starts), _places(path, starts + region.dash)
    tips = (first + second) / 2 + 1j * np.exp(1j * np.angle(second - first)) * (region.across or _TOOTH)
    return shapely.union_all(shapely.polygons(as_xy(np.column_stack([first, second, tips]))))


def _bays(line: np.ndarray, region: Region) -> shapely.Geometry:
    """The line, with a divider on its left at each end of every whole bay."""
    path = shapely.LineString(line)
    stations = region.dash * np.arange((path.length + 0.01) // region.dash + 1)
    feet = _places(path, stations)
    heading = np.angle(_places(path, stations + 0.1) - _places(path, np.maximum(stations - 0.1, 0)))
    ends = feet + np.exp(1j * (heading + math.radians(90 if region.slant is None else region.slant))) * (
        region.across or _BAY
    )
    dividers = shapely.linestrings(as_xy(np.column_stack([feet, ends])))
    return shapely.union_all(
        shapely.buffer([path, *dividers], region.width / 2, cap_style="square", join_style="mitre")
    )


def _hatching(rings: list[np.ndarray], region: Region) -> shapely.Geometry:
    """An area's outline, and stripes inside it at a slant to its first edge."""
    area = even_odd(rings)
    start, second = rings[0][:2] @ [1, 1j]
    turn = np.exp(1j * (np.angle(second - start) + math.radians(45 if region.slant is None else region.slant)))
    turned = (np.concatenate(rings) @ [1, 1j] - start) / turn
    pitch = region.width + region.gap
    middles = pitch * np.arange(turned.imag.min() // pitch, turned.imag.max() / pitch + 1)
    stripes = shapely.box(turned.real.min(), middles - region.width / 2, turned.real.max(), middles + region.width / 2)
    stripes = shapely.transform(shapely.multipolygons(stripes), lambda xy: as_xy(start + turn * (xy @ [1, 1j])))
    outline = area.boundary.buffer(region.width / 2, join_style="mitre", mitre_limit=2)
    return shapely.union_all([*shapely.get_parts(stripes & area), outline])


def _stroke(vertices: list[tuple[float, float]], width: float) -> shapely.Geometry:
    return shapely.LineString(vertices).buffer(width / 2, cap_style="flat", join_style="mitre")


def _places(path: shapely.LineString, stations: np.ndarray) -> np.ndarray:
    """The places so far along a path, as complex numbers."""
    return shapely.get_coordinates(shapely.line_interpolate_point(path, stations)) @ [1, 1j]
