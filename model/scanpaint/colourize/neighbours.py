"""Colour for points that no view sees, from coloured points close by on the same surface."""

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.parts import Part
from scanpaint.colourize.cells import adjacent_cells, cell_starts
from scanpaint.colourize.paint import Reflectances, is_paint_edge
from scanpaint.colourize.sheets import GROUND, SHEET, Sheets, outside, sheets_of
from scanpaint.kernels import in_parallel, kernel

REACH = 0.5
"""Metres."""
_FROM_OWN_CELL, _FROM_OTHERS = 96, 16
"""The most donors that are tried from a voxel."""


def nearest_donors(cloud: Cloud, part: Part, coloured: np.ndarray, paint: Reflectances) -> np.ndarray:
    """For each of a part's own points that is not coloured, one that is and that it may borrow from; otherwise -1.

    `coloured` and the result count as `part.take` does.
    """
    slabs, slab_of, kind = sheets_of(cloud)
    sheets, paint = Sheets(slabs, part.take(slab_of), part.take(kind)), Reflectances(*map(part.take, paint))
    points, starts = part.points, cell_starts(part.points)
    donors, donor_starts, needy = _draw_donors(coloured, starts)
    needy = needy[starts[needy] < len(part)]
    adjacent, found = adjacent_cells(points, starts, needy), np.full(len(part), -1, np.int32)
    in_parallel(
        lambda part: _match(points, coloured, starts, adjacent[part], donors, donor_starts, sheets, *paint, found),
        len(needy),
        100,
    )
    return found


@kernel
def _draw_donors(coloured: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An even draw from each voxel's coloured points, where each voxel's draw starts, and the voxels with others."""
    donors, donor_starts = np.empty(len(coloured), np.int32), np.zeros(len(starts), np.int64)
    is_needy = np.empty(len(starts) - 1, np.bool_)
    for cell in range(len(starts) - 1):
        first, count = donor_starts[cell], 0
        for n in range(starts[cell], starts[cell + 1]):
            donors[first + count] = n
            count += coloured[n]
        kept = min(count, _FROM_OWN_CELL)
        for n in range(kept if count > kept else 0):
            donors[first + n] = donors[first + n * count // kept]
        donor_starts[cell + 1], is_needy[cell] = first + kept, count < starts[cell + 1] - starts[cell]
    return donors, donor_starts, np.flatnonzero(is_needy)


@kernel
def _match(
    points: np.ndarray,
    coloured: np.ndarray,
    starts: np.ndarray,
    adjacent: np.ndarray,
    donors: np.ndarray,
    donor_starts: np.ndarray,
    sheets: Sheets,
    measured: np.ndarray,
    painted: np.ndarray,
    found: np.ndarray,
) -> None:
    slabs, slab_of, kind = sheets
    most = _FROM_OWN_CELL + 26 * _FROM_OTHERS
    near, place, gaps = np.empty(most, np.int32), np.empty((3, most), np.float32), np.empty(most, np.float32)
    for cells in adjacent:
        count = 0
        for cell in cells:
            held = donor_starts[cell + 1] - donor_starts[cell] if cell >= 0 else 0
            taken = held if cell == cells[0] else min(held, _FROM_OTHERS)
            for n in range(taken):
                donor = near[count] = donors[donor_starts[cell] + n * held // taken]
                place[0, count], place[1, count], place[2, count] = points[0, donor], points[1, donor], points[2, donor]
                count += 1
        xs, ys, zs = place[0, :count], place[1, :count], place[2, :count]
        for taker in range(starts[cells[0]], starts[cells[0] + 1] if count else 0):
            if coloured[taker]:
                continue
            x, y, z, least = points[0, taker], points[1, taker], points[2, taker], np.float32(REACH**2)
            for n in range(count):
                gaps[n] = (xs[n] - x) * (xs[n] - x) + (ys[n] - y) * (ys[n] - y) + (zs[n] - z) * (zs[n] - z)
            for n in range(count):
                if gaps[n] >= least:
                    continue
                donor = near[n]
                if kind[taker] == GROUND or kind[donor] == GROUND:
                    alike = kind[taker] == kind[donor]
                else:  # a sheet neither gives nor takes across its faces
                    alike = kind[donor] != SHEET or outside(slabs[slab_of[donor]], x, y, z) <= 0
                    alike &= kind[taker] != SHEET or outside(slabs[slab_of[taker]], xs[n], ys[n], zs[n]) <= 0
                if alike and not is_paint_edge(measured[taker] - measured[donor], painted[taker] - painted[donor]):
                    least, found[taker] = gaps[n], donor
