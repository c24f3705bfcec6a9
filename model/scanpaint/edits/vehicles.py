"""Finding the vehicles on a road, and the ghost trails that moving ones leave in a scan.

A vehicle is known by its material. A trail may look like anything, but it is low, and the scan shows road all round it.
"""

import numpy as np
import shapely

from scanpaint.cloud.materials import GROUND, Material
from scanpaint.cloud.plan_grid import PlanGrid, clusters
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.edits.apply import KERB
from scanpaint.edits.edit import Edit
from scanpaint.edits.effect import Action
from scanpaint.edits.footprints import area_in_plan, boxes_under
from scanpaint.edits.objects import region_around
from scanpaint.edits.region import Region, Target
from scanpaint.progress import Progress, silent

_CELL = 0.2  # metres
_MARGIN = 32  # cells
_VEHICLE = (Material.VEHICLE, Material.TYRE)
_ROAD = (Material.ROAD, Material.MARKING)
_FIXED = (Material.FURNITURE, Material.SIGN)
_CAR, _LORRY = 2.3, 4.5  # metres high
_FROM_ROAD = 2.0  # metres within which a vehicle is on the road, although it hides that
_LEAST_ROAD = 0.8  # of the ground around a trail
_LINK = 0.7  # metres between the parts of what is removed by one edit


def vehicles_on_road(scene: Scene, region: Region | None = None, progress: Progress = silent) -> list[Edit]:
    """Edits that remove each vehicle and ghost trail, everywhere or in an area. The scene must have materials."""
    scene = scene.scanned
    area = area_in_plan(region, scene.frame)
    grids = PlanGrid.over(boxes_under(scene, area, _MARGIN * _CELL), _CELL, _MARGIN)
    tiles = [np.zeros(0, np.int64)]
    for number, grid in enumerate(grids):
        progress("Finding vehicles", number / len(grids))
        tiles.append(_in_tile(grid, grid.samples(scene)))
    found = Samples.of_points(scene, np.concatenate(tiles))
    _, firsts, cell_of = np.unique([1, 1j] @ (found.position[:2] // _CELL), return_index=True, return_inverse=True)
    edits = []
    for cells in clusters(found.position[:2, firsts].T, _LINK):
        one = found.only(np.flatnonzero(np.isin(cell_of, cells)))
        if area is not None:
            is_inside = shapely.contains_xy(area, *one.position[:2])
            is_whole = np.ptp(one.position[:2], axis=1).max() < _MARGIN * _CELL  # half a car is worse than none
            one = one.only(np.flatnonzero(np.full_like(is_inside, is_inside.mean() > 0.5) if is_whole else is_inside))
        if len(one.height):
            outline = region_around(scene, np.asarray(one.points), Target.ABOVE_GROUND)
            name = "Vehicle" if np.isin(one.material, _VEHICLE).mean() > 0.5 else "Ghost trail"
            edits.append(Edit(**dict(outline.changed(name=name)), action=Action.REMOVE))
    return edits


def _in_tile(grid: PlanGrid, samples: Samples) -> np.ndarray:
    """The scene's indices of the points to remove."""
    from scipy import ndimage  # a third of a second, which most commands can spare

    def image(mask: np.ndarray) -> np.ndarray:
        return grid.sums(samples, mask)

    height, cells = samples.above_ground, grid.cells_of(samples)
    is_ground = (height <= KERB) & np.isin(samples.material, GROUND)
    votes = np.sign(2 * image(is_ground & np.isin(samples.material, _ROAD)) - image(is_ground))
    if not (votes > 0).any():
        return np.zeros(0, np.int64)
    nearest = ndimage.distance_transform_edt(votes == 0, return_distances=False, return_indices=True)
    is_road = ndimage.uniform_filter(votes[*nearest], 5) > 0
    is_by_road = ndimage.distance_transform_edt(~(is_road & (votes > 0)), _CELL) < _FROM_ROAD

    is_vehicle = np.isin(samples.material, _VEHICLE) & (height < _LORRY)
    is_low = (height > KERB) & (height < _CAR)
    low, of_vehicles = image(is_low), image(is_vehicle & is_low)
    is_tall = image((height >= _CAR) & (height < _CAR + 0.7) & ~is_vehicle) > 0
    is_candidate = (low > 0) & ((is_road & is_by_road) | (2 * of_vehicles > low))
    grown = ndimage.binary_dilation(is_candidate, np.ones((3, 3)))
    labels, count = ndimage.label(grown)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels.ravel(), values.ravel(), count + 1)

    points = total(low * is_candidate)
    is_parked = (2 * total(of_vehicles * is_candidate) > points) & (total(is_by_road) > 0)
    is_trail = (total(is_road & (votes > 0)) > _LEAST_ROAD * total(votes != 0)) & (total(is_tall & is_candidate) == 0)
    is_trail &= 2 * total(image(is_low & np.isin(samples.material, _FIXED)) * is_candidate) < points
    is_removed = (is_parked | is_trail)[labels] & is_candidate & grid.is_own
    return np.asarray(samples.points)[is_removed[cells] & (is_low | is_vehicle)]
