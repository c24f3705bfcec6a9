"""Where in the plan regions can touch a point, so that each costs only the points near it."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Generic

import numpy as np
import shapely

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.scene import Scene
from scanpaint.edits.coordinates import CACHED_EDITS, AnyRegion, converted_once, to_local
from scanpaint.edits.markings import ARROWHEAD_WIDTH, centre_line
from scanpaint.edits.polygons import even_odd
from scanpaint.edits.region import Pattern, Region, Shape
from scanpaint.edits.symbols import painted_rings

_SLACK = 0.3
"""Metres that cover rounding, and a line's reach up and down on a slope."""


def footprint(region: Region, frame: LocalFrame) -> tuple[shapely.Geometry, float]:
    """A shape in the local plan, and the metres from it within which the region can touch a point."""
    parts, reach = _outline(region, frame)
    if region.shape == Shape.LINE and not region.is_symbol:
        shapes = [shapely.LineString(line) if len(line) > 1 else shapely.Point(line[0]) for line in parts]
        return shapely.GeometryCollection(shapes), reach
    return shapely.multipoints(np.concatenate(parts)).convex_hull, reach


def plan_bounds(regions: Sequence[Region], frame: LocalFrame) -> np.ndarray:
    """(N, 2, 2): the lowest and highest local x and y at which each region can touch a point."""
    return np.array([_plan_bounds(region, frame) for region in regions]).reshape(-1, 2, 2)


def overlapping(bounds: np.ndarray, others: np.ndarray) -> np.ndarray:
    """A mask of the (N, 2, 2 or 3) boxes that overlap, in the plan, the one box around all the others."""
    low, high = others[:, 0, :2].min(axis=0, initial=np.inf), others[:, 1, :2].max(axis=0, initial=-np.inf)
    return ((bounds[:, 0, :2] <= high) & (bounds[:, 1, :2] >= low)).all(axis=1)


class FootprintIndex(Generic[AnyRegion]):
    """An R-tree of regions' bounds, so that a part of a scene is given only the regions that can touch it."""

    def __init__(self, regions: Sequence[AnyRegion], frame: LocalFrame) -> None:
        self._regions = regions
        self.bounds = plan_bounds(regions, frame)
        self._tree = shapely.STRtree(_boxes(self.bounds))

    def numbers_over(self, bounds: np.ndarray) -> list[int]:
        """The places in the list, in order, of the regions that overlap any of some (N, 2, 2 or 3) boxes."""
        return np.unique(self._tree.query(_boxes(bounds))[1]).tolist() if self._regions else []

    def over(self, bounds: np.ndarray) -> list[AnyRegion]:
        return [self._regions[number] for number in self.numbers_over(bounds)]


def _boxes(bounds: np.ndarray) -> np.ndarray:
    return shapely.box(*np.nan_to_num(bounds[:, :, :2]).reshape(-1, 4).T)


def blocks_under(scene: Scene, bounds: np.ndarray) -> np.ndarray:
    """The sorted indices of the blocks that overlap any of some (N, 2, 2) boxes in the plan."""
    blocks = np.flatnonzero(overlapping(scene.block_bounds, bounds))
    return blocks[np.unique(shapely.STRtree(_boxes(bounds)).query(_boxes(scene.block_bounds[blocks]))[0])]


def area_in_plan(region: Region | None, frame: LocalFrame) -> shapely.Geometry | None:
    """An area's local polygons. None stands for everywhere."""
    if region is None or region.shape != Shape.AREA:
        return None
    return even_odd([to_local(ring, frame)[:, :2] for ring in converted_once(region, frame).parts])


def boxes_under(scene: Scene, area: shapely.Geometry | None, reach: float = 0) -> np.ndarray:
    """(N, 2, 2): the bounds of the scene's blocks, cut to those of an area and `reach` metres more."""
    if area is None:
        return scene.block_bounds[:, :, :2]
    low, high = bounds = np.reshape(area.bounds, (2, 2)) + np.array([[-reach], [reach]])
    return scene.block_bounds[overlapping(scene.block_bounds, bounds[None]), :, :2].clip(low, high)


@lru_cache(CACHED_EDITS)
def _plan_bounds(region: Region, frame: LocalFrame) -> np.ndarray:
    parts, reach = _outline(region, frame)
    xy = np.concatenate(parts)[:, :2]
    return np.array([xy.min(axis=0) - reach, xy.max(axis=0) + reach])


def _outline(region: Region, frame: LocalFrame) -> tuple[list[np.ndarray], float]:
    """Local polylines, and the region's reach from them: or for an area or a symbol, from their convex hull."""
    region = converted_once(region, frame)
    if region.shape == Shape.EVERYWHERE:
        return [np.zeros((1, 3))], np.inf
    if region.seen_from:
        return [to_local(region.seen_from, frame)], region.depth[1] + _SLACK if region.depth else np.inf
    parts = [to_local(part, frame) for part in region.parts]
    if region.shape == Shape.AREA or region.is_symbol:
        return painted_rings(region, frame) or parts, 0.01
    reach = region.width * (0.5 if region.pattern == Pattern.STROKE else ARROWHEAD_WIDTH) + _SLACK
    return [centre_line(part, region.curved) for part in parts], reach
