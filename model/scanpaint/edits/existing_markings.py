"""Edits from the markings that a scan shows: those that paint them out, and those that trace them."""

import weakref
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from numpy.typing import ArrayLike

from scanpaint.cloud.materials import Material
from scanpaint.cloud.plan_grid import TILE, PlanGrid, clusters
from scanpaint.cloud.scene import Scene
from scanpaint.edits.edit import PRESETS, Edit
from scanpaint.edits.footprints import area_in_plan, boxes_under
from scanpaint.edits.objects import in_file_coordinates
from scanpaint.edits.paint_detection import CELL, grids_over, paint_in, paved
from scanpaint.edits.polygons import as_xy, outline_of_cells, rings_of
from scanpaint.edits.region import Pattern, Region, Shape
from scanpaint.edits.tracing import SHORTEST, Trace, traces_of, with_dashes_joined
from scanpaint.progress import Progress, silent

_LINK = 0.2  # metres of a gap in one marking, where it is worn or the scan is sparse
_SMALLEST = 0.03  # square metres
_CLICK = 0.4  # metres from a click to its marking
_FARTHEST = 100.0  # metres from a click that a line is followed
_FRINGE, _BESIDE = 0.15, 0.4
"""Metres around a marking that are painted out with it, and beyond those, that show what the road is like."""


def marking_at(scene: Scene, place: ArrayLike) -> Edit | None:
    """The edit that paints out the marking at a local place, with all that is joined to it. None if there is none."""
    xy = np.asarray(place, float)[:2]
    marking, searched = xy[None], set[PlanGrid]()
    while (
        grids := set(grids_over(marking[abs(marking - xy).max(axis=1) < _FARTHEST, None] + [[-_CLICK], [_CLICK]]))
        - searched
    ):
        searched |= grids
        markings = _markings(paint_in(scene, sorted(searched, key=lambda grid: grid.tile)))
        gaps = [np.hypot(*(one - xy).T).min() for one in markings]
        if min(gaps, default=np.inf) > _CLICK:
            return None
        marking = markings[np.argmin(gaps)]
    return _painted_out(scene, outline_of_cells(marking, CELL).buffer(_FRINGE, quad_segs=2), "Remove marking")


def markings_in(scene: Scene, region: Region) -> Edit | None:
    """The edit that paints out the markings in an area. None if there are none."""
    if not len(paint := _paint_in_region(scene, region, silent)):
        return None
    outline = outline_of_cells(paint, CELL).buffer(_FRINGE, quad_segs=2)
    area = area_in_plan(region, scene.frame)
    return _painted_out(scene, outline if area is None else outline & area, "Remove markings")


def traced_markings(scene: Scene, region: Region | None = None, progress: Progress = silent) -> list[Edit]:
    """Edits that paint the markings anew, everywhere or in an area: lines, and areas for figures such as arrows."""
    traces, figures = _vectorized(_paint_in_region(scene, region, progress))

    def edit(name: str, shape: Shape, parts: list[np.ndarray], **fields: Any) -> Edit:
        return Edit(name=name, shape=shape, parts=in_file_coordinates(parts, scene), **PRESETS["Lane paint"], **fields)

    edits = []
    for line, width, dashes in traces:
        pattern: dict[str, Any] = {"pattern": Pattern.DASHED if dashes else Pattern.SOLID, "width": round(width, 2)}
        pattern |= {"dash": round(dashes[0], 3), "gap": round(dashes[1], 3)} if dashes else {}
        edits.append(edit("Traced dashes" if dashes else "Traced line", Shape.LINE, [as_xy(line)], **pattern))
    outlines = (outline_of_cells(figure, CELL).buffer(CELL).buffer(-CELL).simplify(CELL * 0.7) for figure in figures)
    return edits + [edit("Traced figure", Shape.AREA, rings) for rings in map(rings_of, outlines) if rings]


def marking_lines(scene: Scene, place: ArrayLike, radius: float) -> list[np.ndarray]:
    """The (N, 2) local centre lines of the markings in the tiles near a local place."""
    grids = grids_over(np.asarray(place, float)[None, None, :2] + [[-radius], [radius]])
    return [line for grid in grids for line in _lines_of_tile(weakref.ref(scene.scanned), grid)]


@lru_cache(64)
def _lines_of_tile(reference: weakref.ref[Scene], grid: PlanGrid) -> list[np.ndarray]:
    scene = reference()
    assert scene is not None
    corners = (np.array(grid.tile) + np.array([[0], [1]])) * TILE
    reach = corners + np.array([[-1], [1]])
    paint = paint_in(scene, grids_over(reach[None]))  # so that a line has no false end at the tile's edge
    traces, _ = _vectorized(paint[(abs(paint - corners.mean(axis=0)) < TILE).all(axis=1)])
    lines = shapely.clip_by_rect([shapely.LineString(as_xy(trace.line)) for trace in traces], *reach.ravel())
    return [shapely.get_coordinates(line) for line in shapely.get_parts(lines) if line.length]


def _paint_in_region(scene: Scene, region: Region | None, progress: Progress) -> np.ndarray:
    area = area_in_plan(region, scene.frame)
    grids = grids_over(boxes_under(scene, area))
    tiles = [np.zeros((0, 2))]
    for number, grid in enumerate(grids):
        progress("Finding markings", number / len(grids))
        tiles.append(paint_in(scene, [grid]))
    paint = np.concatenate(tiles)
    return paint if area is None else paint[shapely.contains_xy(area, paint)]


def _markings(paint: np.ndarray) -> list[np.ndarray]:
    """The cells of each connected marking that is more than a speck."""
    markings = (paint[members] for members in clusters(paint, _LINK))
    return [one for one in markings if len(one) * CELL**2 >= _SMALLEST and np.hypot(*np.ptp(one, axis=0)) >= SHORTEST]


def _vectorized(paint: np.ndarray) -> tuple[list[Trace], list[np.ndarray]]:
    """The lines, and the cells of each marking that is not made of lines."""
    markings = _markings(paint)
    traced = [traces_of(marking @ [1, 1j]) for marking in markings]
    figures = [marking for marking, traces in zip(markings, traced, strict=True) if traces is None]
    return with_dashes_joined([trace for traces in traced for trace in traces or ()]), figures


def _painted_out(scene: Scene, outline: shapely.Geometry, name: str) -> Edit | None:
    """An area with the reflectance and the material of the ground beside it."""
    if not (rings := rings_of(outline.simplify(CELL / 2))):
        return None
    beside = outline.buffer(_BESIDE, quad_segs=1) - outline
    reflectance, material = np.hstack([np.zeros((2, 0)), *_ground_in(scene, beside)])
    is_pavement = np.count_nonzero(material == Material.PAVEMENT) > len(material) / 2
    surface: dict[str, Any] = PRESETS["Asphalt"] | {"material": Material.PAVEMENT if is_pavement else Material.ROAD}
    surface |= {"reflectance": round(float(np.median(reflectance)), 3)} if len(reflectance) else {}
    return Edit(name=name, shape=Shape.AREA, parts=in_file_coordinates(rings, scene), **surface)


def _ground_in(scene: Scene, area: shapely.Geometry) -> Iterator[np.ndarray]:
    """The (2, N) reflectance and material of the paved ground in an area, tile by tile."""
    shapely.prepare(area)
    for grid in PlanGrid.over(boxes_under(scene, area), CELL, 0):
        ground = paved(grid.samples(scene.scanned))
        ground = ground.only(np.arange(0, len(ground.reflectance), 5))
        yield np.stack([ground.reflectance, ground.material])[:, shapely.contains_xy(area, *ground.position[:2])]
