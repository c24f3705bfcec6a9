"""Points that show through the gaps between the points of a nearer surface."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.raster.filters import double, halve_by_maximum

SMOOTH_CELL, ROUGH_CELL = 0.25, 0.05
"""Metres: the largest cells that are searched. Points about twice as far apart still close a surface.

Rough things get less, or the mist of points that a passing car leaves behind would hide the road.
"""
SMOOTH_SCATTER = 0.2
LEVELS = 6


def shows_through(nearness: Tensor, scatter: Tensor, focal: float) -> Tensor:
    """Where a point has clearly nearer ones to its upper left, upper right, lower left and lower right.

    `nearness` is 1 / distance, and 0 in empty pixels. A slanted surface never hides itself, since it falls away on
    one side; nor does an edge hide what lies beside it.
    """
    smooth = halve_by_maximum(nearness * (scatter < SMOOTH_SCATTER))
    coarse = torch.maximum(
        _cover(halve_by_maximum(nearness), focal * ROUGH_CELL, 1), _cover(smooth, focal * SMOOTH_CELL, 1)
    )
    cover = torch.maximum(_surrounding(nearness), double(coarse, nearness))
    return nearness * (1.06 + 0.3 * cover) < cover  # farther than 1.06 times the cover's distance, plus 0.3 m


def _cover(nearness: Tensor, pixels_at_one_metre: float, level: int) -> Tensor:
    """The nearness of what surrounds each cell, among cells of this level and coarser."""
    cover = _surrounding(nearness)
    if level > 1:  # a few pixels always count as closed; beyond that, the gap must be narrow in metres
        cover = cover * (cover > 2**level / pixels_at_one_metre)
    if level + 1 == LEVELS:
        return cover
    return torch.maximum(cover, double(_cover(halve_by_maximum(nearness), pixels_at_one_metre, level + 1), cover))


def _surrounding(nearness: Tensor) -> Tensor:
    """Each diagonal neighbour is a square of four cells. This is the farthest of their nearest points."""
    height, width = nearness.shape
    padded = F.pad(nearness[None], (2, 2, 2, 2), mode="replicate")[0]
    pairs = torch.maximum(padded[:-1], padded[1:])
    squares = torch.maximum(pairs[:, :-1], pairs[:, 1:])
    above_and_below = torch.minimum(squares[:height], squares[3:])
    return torch.minimum(above_and_below[:, :width], above_and_below[:, 3:])
