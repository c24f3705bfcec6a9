"""Points that show through the gaps between the points of a nearer surface."""

import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.raster.filters import double, halve_by_maximum

WIDEST_GAP = 0.25
"""Metres. Points of a surface may be about twice this far apart and still close it."""
LEVELS = 6


def shows_through(nearness: Tensor, focal: float) -> Tensor:
    """Where a point has clearly nearer ones to its upper left, upper right, lower left and lower right.

    `nearness` is 1 / distance, and 0 in empty pixels. A slanted surface never hides itself, since it falls away on
    one side; nor does an edge hide what lies beside it.
    """
    cover = _covering_nearness(nearness, focal, 0)
    return nearness * (1.06 + 0.3 * cover) < cover  # farther than 1.06 times the cover's distance, plus 0.3 m


def _covering_nearness(nearness: Tensor, focal: float, level: int) -> Tensor:
    """Of the nearest surface that surrounds each cell, among cells of this size and larger."""
    height, width = nearness.shape
    padded = F.pad(nearness[None], (2, 2, 2, 2), mode="replicate")[0]
    pairs = torch.maximum(padded[:-1], padded[1:])
    squares = torch.maximum(pairs[:, :-1], pairs[:, 1:])
    above_and_below = torch.minimum(squares[:height], squares[3:])
    cover = torch.minimum(above_and_below[:, :width], above_and_below[:, 3:])
    if level > 1:  # a few pixels always count as closed; beyond that, the gap must be narrow in metres
        cover = cover * (cover > 2**level / (focal * WIDEST_GAP))
    if level + 1 < LEVELS:
        cover = torch.maximum(cover, double(_covering_nearness(halve_by_maximum(nearness), focal, level + 1), cover))
    return cover
