"""Detecting road paint: a morphological top-hat of the paved ground's reflectance."""

import weakref
from functools import lru_cache

import numpy as np

from scanpaint.cloud.materials import PLANTS, Material
from scanpaint.cloud.plan_grid import PlanGrid
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene

CELL = 0.04  # metres
_MARGIN = 40  # cells
_WIDEST = 1.0
"""Metres. What is bright and wider than this is concrete or gravel."""
_CONTRAST = 0.33
"""The least by which paint's reflectance exceeds that of the road beside it."""
_FINE, _COARSE = 0.5, 2.0
"""Cells: the blur that keeps an edge sharp, and the one that stands in where the scan is sparse."""
_SPARSEST = 50  # points in a square metre; with fewer, one stray return would be a marking
_DULLEST_SPECKLE = 0.65
_LARGEST_SPECKLE = 0.05  # square metres
_SPECKLE_BLUR = 4.0  # cells
_FEWEST_SPECKLES, _LEAST_SHARE = 8, 0.02  # in a square metre, and of all the points there
_CLEAR = 0.12  # the least share of its blurred outline that a clear line fills
_WORN = 9  # cells of a gap across which faint paint belongs to a clear marking
_HIGHEST = 0.06  # metres above the ground: lower than a kerb's face or a tyre's rim
_NOT_PAVED = (Material.GRASS, Material.SOIL, Material.WATER, *PLANTS)
_CACHED = 1024  # tiles


def grids_over(boxes: np.ndarray) -> list[PlanGrid]:
    return PlanGrid.over(boxes, CELL, _MARGIN)


def paved(samples: Samples) -> Samples:
    is_flat = (samples.above_ground < _HIGHEST) | np.isin(samples.material, (Material.ROAD, Material.MARKING))
    is_paved = samples.is_ground & is_flat & ~np.isin(samples.material, _NOT_PAVED)
    return samples.only(np.flatnonzero(is_paved))


def paint_in(scene: Scene, grids: list[PlanGrid]) -> np.ndarray:
    """The (N, 2) local centres of the painted cells in some tiles."""
    return np.concatenate([np.zeros((0, 2)), *(_paint(weakref.ref(scene.scanned), grid) for grid in grids)])


@lru_cache(_CACHED)
def _paint(reference: weakref.ref[Scene], grid: PlanGrid) -> np.ndarray:
    from scipy import ndimage  # a third of a second, which most commands can spare

    scene = reference()
    assert scene is not None
    ground = paved(grid.samples(scene))
    if not len(ground.reflectance):
        return np.zeros((0, 2))
    sums = np.stack([grid.sums(ground, ground.reflectance), grid.sums(ground)])
    fine, coarse = (ndimage.gaussian_filter(sums, blur, axes=(1, 2), truncate=2.5) for blur in (_FINE, _COARSE))
    is_scanned = coarse[1] > 0
    image, smooth = (total / np.maximum(count, 1e-9) for total, count in (fine + coarse / 20, coarse))
    side = round(_WIDEST / CELL)
    # The scan's gaps count as bright, so that ground which is seen only in strips does not stand out from them.
    road = ndimage.grey_opening(np.where(is_scanned, smooth, 1), side)
    peak = ndimage.maximum_filter(image, 5)
    is_paint = (image - road > np.maximum(peak - road, _CONTRAST) / 2) & (peak - road > _CONTRAST)
    # Noise has peaks too, but they do not outlast a blur. This is Canny's hysteresis.
    labels, _ = ndimage.label(ndimage.maximum_filter(is_paint, _WORN))
    is_sure = is_paint & (smooth - road > _CONTRAST) & (coarse[1] > _SPARSEST * CELL**2)
    is_paint &= np.isin(labels, labels[is_sure])
    brightest_road = ndimage.maximum_filter(road, _WORN)  # or the blurred edge of concrete would be a speckle
    least = np.maximum(brightest_road[grid.cells_of(ground)] + _CONTRAST, _DULLEST_SPECKLE)
    is_bright = (ground.material == Material.MARKING) | (ground.reflectance > least)
    is_paint |= _speckled(grid.sums(ground, is_bright), sums[1], is_paint)
    return grid.corners_of(np.array(np.nonzero(is_paint & grid.is_own)) + 0.5).T


def _speckled(bright: np.ndarray, counts: np.ndarray, is_paint: np.ndarray) -> np.ndarray:
    """A mask of the markings that are only a scatter of bright points: worn, or badly registered."""
    from scipy import ndimage

    speckles, points = ndimage.gaussian_filter(np.stack([bright, counts]), _SPECKLE_BLUR, axes=(1, 2), truncate=2.5)
    labels, _ = ndimage.label(speckles > np.maximum(_FEWEST_SPECKLES * CELL**2, _LEAST_SHARE * points))
    pieces, _ = ndimage.label(is_paint, np.ones((3, 3)))
    is_whole = is_paint & (np.bincount(pieces.ravel()) * CELL**2 > _LARGEST_SPECKLE)[pieces]
    total, painted, cells = (np.bincount(labels.ravel(), image) for image in (bright.ravel(), is_whole.ravel(), None))
    return (labels > 0) & ((total >= _FEWEST_SPECKLES) & (painted < _CLEAR * cells))[labels]
