"""The region of a whole object, such as a house, a tree or a car.

It is an outline with a height range and a material, not the object's id, so that the edit holds in a GIS, for another
model and on a new scan of the place.
"""

from typing import Any

import numpy as np
import shapely

from scanpaint.cloud.frame import Axes
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene
from scanpaint.edits.polygons import outline_of_cells, rings_of
from scanpaint.edits.region import Region, Shape, Target

_CROWN = Material.FOLIAGE, Material.EVERGREEN
_FINEST_CELL = 0.1  # metres: how closely the outline follows the points, and so how far it spills onto a neighbour
_MOST_CELLS = 600  # along the object, so that a whole terrace is outlined as quickly as a house
_WIDEST_GAP = 2.0  # metres without points that are still inside, as in a sparse scan or behind a parked car
_MARGIN = 0.1  # metres above and below the points


def object_region(
    scene: Scene, object_id: int, material: Material | None = None, told: Material = Material.UNKNOWN
) -> Region:
    """The region around an object's points of one material, which it must have. A tree's wood stands for its crown.

    With no material, it is all that stands on the ground there. `told` is the material that an earlier edit gave those
    points, which a filter sees in place of the scan's.
    """
    objects = scene.objects
    assert objects is not None and scene.material is not None
    members = np.concatenate([np.flatnonzero(objects[chunk] == object_id) + chunk.start for chunk in scene.chunks()])
    if material is None:
        return region_around(scene, members, Target.ABOVE_GROUND)
    materials = scene.material[members]
    is_leaf = np.isin(materials, _CROWN)
    is_crown = material in (*_CROWN, Material.WOOD) and is_leaf.any()
    on = Target.VEGETATION if is_crown and (not told or told in _CROWN) else told or material
    return region_around(scene, members[is_leaf if is_crown else materials == material], on)


def region_around(scene: Scene, members: np.ndarray, on: Target | Material) -> Region:
    """An outline of some of the scene's points, with their range of heights."""
    points = scene.points[members].astype(np.float64)
    outline = _outline(points[:, :2])
    bottom = points[:, 2].min() - _MARGIN
    top = points[:, 2].max() + _MARGIN
    frame = scene.frame
    parts = in_file_coordinates(rings_of(outline), scene, bottom)
    # The box is there for its heights. It is wider than the outline, so that vertices can be dragged outwards.
    west, south, east, north = outline.envelope.buffer(outline.envelope.length / 4).bounds
    box = frame.to_file([[west, south, bottom], [east, north, top]]).tolist()
    return Region(shape=Shape.AREA, parts=parts, box=box, on=on)


def in_file_coordinates(parts: list[np.ndarray], scene: Scene, z: float | None = None) -> Any:
    """A region's parts, from (N, 2) local places. Two earth-centred coordinates are no place, so those get a z."""
    if scene.frame.axes != Axes.EARTH_CENTRED:
        return [scene.frame.to_file(np.pad(part, ((0, 0), (0, 1))))[:, :2].tolist() for part in parts]
    raised = (on_ground(scene, part) if z is None else np.insert(part, 2, z, axis=1) for part in parts)
    return [scene.frame.to_file(part).tolist() for part in raised]


def _outline(xy: np.ndarray) -> shapely.Geometry:
    """Polygons that hold all the points: a morphological closing of the cells that they lie in."""
    from scipy import ndimage  # a third of a second, which most commands can spare

    cell = max(_FINEST_CELL, np.ptp(xy, axis=0).max() / _MOST_CELLS)
    reach = int(np.ceil(_WIDEST_GAP / 2 / cell))
    corner = xy.min(axis=0) - (reach + 2.5) * cell
    cells = ((xy - corner) / cell).astype(int)
    occupied = np.zeros(cells.max(axis=0) + reach + 3, np.int8)
    occupied[*cells.T] = 1
    # It is eroded by a cell less than it is dilated, which leaves room to simplify the outline.
    closed = ndimage.minimum_filter(ndimage.maximum_filter(occupied, 2 * reach + 1), 2 * reach - 1)
    return outline_of_cells(corner + (np.argwhere(closed) + 0.5) * cell, cell).simplify(0.95 * cell)
