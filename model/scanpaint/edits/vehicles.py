"""Finding the vehicles on a road, and the ghost trails that moving ones leave in a scan.

A vehicle is known by its material. A trail may look like anything, but it is low, and the scan shows road all
round it, or the ground right through it.
"""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import shapely

from scanpaint.cloud.materials import GROUND, Material
from scanpaint.cloud.plan_grid import PlanGrid, clusters
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.edits.apply import KERB
from scanpaint.edits.edit import PRESETS, Edit
from scanpaint.edits.effect import Action
from scanpaint.edits.footprints import area_in_plan, boxes_under
from scanpaint.edits.objects import in_file_coordinates, region_around
from scanpaint.edits.polygons import outline_of_cells, rings_of
from scanpaint.edits.region import Region, Shape, Target
from scanpaint.progress import Progress, silent

_CELL = 0.2  # metres
_MARGIN = 32  # cells
_VEHICLE = (Material.VEHICLE, Material.TYRE)
_ROAD = (Material.ROAD, Material.MARKING)
_FIXED = (Material.FURNITURE, Material.SIGN)
_CLEAR, _CAR, _LORRY = 0.35, 2.3, 4.5
"""Metres high. The first is over grass, and over a second sheet of ground from a pass that is badly registered."""
_FROM_ROAD = 2.0  # metres within which a vehicle is on the road, although it hides that
_TYRES = 1.5  # the most square metres that a vehicle's tyres stand on
_LEAST_ROAD = 0.8  # of the ground around a trail
_SHEER = 1.5  # the most points of a trail for each one of the ground under it
_ATTACHED = 0.1  # the share of solid or tall cells at which it is the fringe of something else
_SOME = 0.05  # of its points that are a vehicle's, if it is not over road
_BONNET, _LEAST_AREA = 0.6, 0.4  # metres high, and the square metres of a trail that are higher
_LINK = 0.7  # metres between the parts of what is removed by one edit


def vehicles_on_road(scene: Scene, region: Region | None = None, progress: Progress = silent) -> list[Edit]:
    """Edits that remove each vehicle and ghost trail, everywhere or in an area. The scene must have materials."""
    scene = scene.scanned
    area = area_in_plan(region, scene.frame)
    grids = PlanGrid.over(boxes_under(scene, area, _MARGIN * _CELL), _CELL, _MARGIN)
    tiles = [np.zeros(0, np.int64)]
    for number, grid in enumerate(grids):
        progress("Finding vehicles", number / len(grids))
        tiles.append(_Tile(grid, grid.samples(scene)).found())
    found = Samples.of_points(scene, np.concatenate(tiles))
    _, firsts, cell_of = np.unique([1, 1j] @ (found.position[:2] // _CELL), return_index=True, return_inverse=True)
    by_cell = np.split(cell_of.argsort(), np.bincount(cell_of).cumsum())
    edits, feet = [], []
    for cells in clusters(found.position[:2, firsts].T, _LINK):
        one = found.only(np.concatenate([by_cell[cell] for cell in cells]))
        if area is not None:
            is_inside = shapely.contains_xy(area, *one.position[:2])
            is_whole = np.ptp(one.position[:2], axis=1).max() < _MARGIN * _CELL  # half a car is worse than none
            one = one.only(np.flatnonzero(np.full_like(is_inside, is_inside.mean() > 0.5) if is_whole else is_inside))
        if (one.above_ground > _CLEAR).any():
            outline = region_around(scene, np.asarray(one.points), Target.ABOVE_GROUND)
            name = "Vehicle" if np.isin(one.material, _VEHICLE).mean() > 0.5 else "Ghost trail"
            edits.append(Edit(**dict(outline.changed(name=name)), action=Action.REMOVE))
            feet.append(one.only(np.flatnonzero(one.above_ground <= KERB)))
    return edits + _for_feet(scene, feet)


def _for_feet(scene: Scene, feet: list[Samples]) -> list[Edit]:
    """Edits for what has a vehicle's material but is not above the ground: tyres, or else road that is mistaken."""
    edits = []
    cells = [np.unique(one.position[:2].T // _CELL, axis=0) for one in feet]
    for material, is_road in product(_VEHICLE, (False, True)):
        pairs = zip(feet, cells, strict=True)
        chosen = [own for one, own in pairs if material in one.material and (len(own) * _CELL**2 > _TYRES) == is_road]
        if chosen:
            outline = outline_of_cells((np.concatenate(chosen) + 0.5) * _CELL, _CELL).buffer(_CELL, join_style="mitre")
            area = Edit(shape=Shape.AREA, parts=in_file_coordinates(rings_of(outline), scene))
            effect = (
                PRESETS["Asphalt"] | {"name": "Road under trails"}
                if is_road
                else {"name": "Tyres", "action": Action.REMOVE}
            )
            edits.append(area.changed(**effect | {"on": material}))
    return edits


class _Tile:
    """Images of the points in a tile: each counts those of one kind in each cell."""

    def __init__(self, grid: PlanGrid, samples: Samples) -> None:
        height, material = samples.above_ground, samples.material
        is_vehicle, is_low = np.isin(material, _VEHICLE), (height > _CLEAR) & (height < _CAR)
        count = partial(grid.sums, samples)
        self._grid = grid
        self._samples = samples
        self._ground = count(height <= _CLEAR)
        self._road = count((height <= KERB) & np.isin(material, _ROAD))
        self._verge = count((height <= KERB) & np.isin(material, GROUND)) - self._road
        self._low = count(is_low)
        self._vehicle = count(is_low & is_vehicle)
        self._fixed = count(is_low & np.isin(material, _FIXED))
        self._over_bonnet = count(is_low & (height > _BONNET))
        self._tall = count((height >= _CAR) & (height < _CAR + _LINK) & ~is_vehicle)

    def found(self) -> np.ndarray:
        """The scene's indices of the points of vehicles and trails."""
        from scipy import ndimage  # a third of a second, which most commands can spare

        votes = np.sign(self._road - self._verge)
        if not (votes > 0).any():
            return np.zeros(0, np.int64)
        nearest = ndimage.distance_transform_edt(votes == 0, return_distances=False, return_indices=True)
        is_road = ndimage.uniform_filter(votes[*nearest], 5) > 0
        is_by_road = ndimage.distance_transform_edt(~(is_road & (votes > 0)), _CELL) < _FROM_ROAD
        is_found = self._on_road(votes, is_road, is_by_road)
        is_sheer = ndimage.uniform_filter(self._low - _SHEER * self._ground, 3) < 0
        is_found |= self._fleeting(is_sheer & (self._low > 0), is_road, is_found)

        samples, cells = self._samples, self._grid.cells_of(self._samples)
        height = samples.above_ground
        is_in = is_found[cells] & (height > KERB) & (height < _CAR)
        is_part = ndimage.maximum_filter(is_found, 5)[cells] & np.isin(samples.material, _VEHICLE) & (height < _LORRY)
        return np.asarray(samples.points)[(is_in | is_part) & self._grid.is_own[cells]]

    def _on_road(self, votes: np.ndarray, is_road: np.ndarray, is_by_road: np.ndarray) -> np.ndarray:
        """A mask of the vehicles by the road, and of anything else low that has road all round it."""
        mask = (self._low > 0) & ((is_road & is_by_road) | (2 * self._vehicle > self._low))
        labels, total = _components(mask)
        half = total(self._low * mask) / 2
        is_vehicle = (total(self._vehicle * mask) > half) & (total(is_by_road) > 0)
        is_surrounded = total(is_road & (votes > 0)) > _LEAST_ROAD * total(votes != 0)
        is_trail = is_surrounded & (total(self._tall * mask) == 0) & (total(self._fixed * mask) < half)
        return (is_vehicle | is_trail)[labels] & mask

    def _fleeting(self, is_sheer: np.ndarray, is_road: np.ndarray, is_found: np.ndarray) -> np.ndarray:
        """A mask of what has few points and hides no ground, as it was there for only a moment."""
        labels, total = _components(is_sheer)
        is_solid = (self._low > 0) & ~is_sheer & ~is_found
        is_trail = total(is_solid | (self._tall > 0)) < _ATTACHED * total(is_sheer)
        is_trail &= total(self._over_bonnet > 0) * _CELL**2 > _LEAST_AREA
        is_trail &= (total(self._vehicle) > _SOME * total(self._low)) | (total(is_road) > total(~is_road))
        is_trail &= 2 * total(self._fixed) < total(self._low)
        return is_trail[labels] & (self._low > 0)


def _components(mask: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """The labels of a mask's components with a cell around each, and a function that sums an image over each."""
    from scipy import ndimage

    labels, count = ndimage.label(ndimage.maximum_filter(mask, 3))
    return labels, lambda image: np.bincount(labels.ravel(), image.ravel() * (labels.ravel() > 0), count + 1)
