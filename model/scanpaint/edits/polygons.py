"""Between an area's rings, which enclose by the even-odd rule, and shapely's polygons."""

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
import shapely


def rings_of(polygons: shapely.Geometry | Sequence[shapely.Geometry]) -> list[np.ndarray]:
    """Each shell followed by its holes, without the vertices that close them."""
    return [np.array(ring.coords)[:-1] for ring in shapely.get_rings(polygons_in(polygons))]


def polygons_in(geometry: shapely.Geometry | Sequence[shapely.Geometry]) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return [part for part in parts if isinstance(part, shapely.Polygon) and not part.is_empty]


def even_odd(rings: Sequence[Any]) -> shapely.MultiPolygon:
    """The valid shape that the rings enclose. Rings that already form one are kept as they are."""
    filled = [shapely.Polygon([*ring, ring[0]]) for ring in rings]
    nested = [[filled[0]]]
    for polygon in filled[1:]:
        if shapely.contains_xy(nested[-1][0], shapely.get_coordinates(polygon)).any():
            nested[-1].append(polygon)
        else:
            nested.append([polygon])
    whole = shapely.MultiPolygon([(shell.exterior, [hole.exterior for hole in holes]) for shell, *holes in nested])
    if whole.is_valid:
        return whole
    areas = [shapely.MultiPolygon(polygons_in(shapely.make_valid(polygon))) for polygon in filled]
    return shapely.MultiPolygon(polygons_in(reduce(shapely.symmetric_difference, areas)))


def outline_of_cells(centres: np.ndarray, side: float) -> shapely.Geometry:
    """The union of some cells of a grid, from their (N, 2) centres."""
    x, y = as_xy(np.unique(np.rint((centres - centres[0]) / side) @ [1, 1j])).T
    starts = np.flatnonzero(np.append(True, (np.diff(x) != 0) | (np.diff(y) != 1)))
    ends = np.append(starts[1:], len(x)) - 1
    runs = shapely.box(x[starts] - 0.5, y[starts] - 0.5, x[ends] + 0.5, y[ends] + 0.5)
    return shapely.transform(shapely.union_all(runs), lambda places: centres[0] + places * side)


def as_xy(places: np.ndarray) -> np.ndarray:
    """(..., 2) coordinates, from complex numbers."""
    return np.stack([places.real, places.imag], axis=-1)
