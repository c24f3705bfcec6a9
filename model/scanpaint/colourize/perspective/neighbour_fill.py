"""Nearest-neighbour fill: colour for the points that no view sees, from coloured ones on the same surface."""

from collections import deque

import numpy as np

from scanpaint.cloud.colours import ColourSource, PointColours, grey_of
from scanpaint.cloud.partition import Part
from scanpaint.cloud.planes import GROUND, PLANAR, Planes, distance_to_slab
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import adjacent_cells, cell_starts
from scanpaint.colourize.perspective.back_projection import BeforeAndAfter, is_paint_edge
from scanpaint.progress import Progress
from scanpaint.runtime.kernels import kernel
from scanpaint.runtime.threads import parallel_for

REACH = 0.5
"""Metres from a point to the farthest donor that it takes colour from."""
_FROM_OWN_CELL, _FROM_OTHERS = 96, 16
"""The most donors that are tried from a voxel."""


def fill_from_neighbours(scene: Scene, colours: PointColours, paint: BeforeAndAfter, progress: Progress) -> None:
    """Colours each unseen point, in place: from a neighbour where there is one, and otherwise from its reflectance."""

    def fill(part: Part) -> None:  # on threads, which is safe since donors are seen points, and those do not change
        rgb, source = colours.rgb[part.own], colours.source[part.own]
        is_seen = part.take(colours.source) == ColourSource.GENERATED.value
        donors = nearest_donors(scene, part, is_seen, paint)
        takers = np.flatnonzero(donors >= 0)
        rgb[takers], source[takers] = part.take(colours.rgb).take(donors[takers], axis=0), ColourSource.NEIGHBOUR
        grey = np.flatnonzero(source == ColourSource.GREY.value)
        rgb[grey] = grey_of(paint.after[part.own][grey])

    deque(scene.partition.map(fill, REACH, "Colouring hidden points", progress), maxlen=0)


def nearest_donors(scene: Scene, part: Part, coloured: np.ndarray, paint: BeforeAndAfter) -> np.ndarray:
    """For each of a part's own points that is not coloured, the nearest on its surface that is; otherwise -1.

    `coloured` and the result count as `part.take` does.
    """
    slabs, slab_of, kind = scene.fitted_planes
    planes = Planes(slabs, part.take(slab_of), part.take(kind))
    paint = BeforeAndAfter(*map(part.take, paint))
    points = part.points
    starts = cell_starts(points)
    donors, donor_starts, incomplete = _sample_donors(coloured, starts)
    adjacent = adjacent_cells(points, starts, incomplete[starts[incomplete] < len(part)])
    found = np.full(len(part), -1, np.int32)

    def search(span: slice) -> None:
        _search(points, coloured, starts, adjacent[span], donors, donor_starts, planes, paint, found)

    parallel_for(search, len(adjacent), 100)
    return found


@kernel
def _sample_donors(coloured: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """An even sample of each voxel's coloured points, where each starts, and the voxels with uncoloured points."""
    donors, donor_starts = np.empty(len(coloured), np.int32), np.zeros(len(starts), np.int64)
    is_incomplete = np.empty(len(starts) - 1, np.bool_)
    for cell in range(len(starts) - 1):
        first = donor_starts[cell]
        count = 0
        for n in range(starts[cell], starts[cell + 1]):
            donors[first + count] = n
            count += coloured[n]
        kept = min(count, _FROM_OWN_CELL)
        for n in range(kept if count > kept else 0):
            donors[first + n] = donors[first + n * count // kept]
        donor_starts[cell + 1] = first + kept
        is_incomplete[cell] = count < starts[cell + 1] - starts[cell]
    return donors, donor_starts, np.flatnonzero(is_incomplete)


@kernel
def _search(
    points: np.ndarray,
    coloured: np.ndarray,
    starts: np.ndarray,
    adjacent: np.ndarray,
    donors: np.ndarray,
    donor_starts: np.ndarray,
    planes: Planes,
    paint: BeforeAndAfter,
    found: np.ndarray,
) -> None:
    slabs, slab_of, kind = planes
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
            x, y, z = points[0, taker], points[1, taker], points[2, taker]
            least = np.float32(REACH**2)
            for n in range(count):
                gaps[n] = (xs[n] - x) * (xs[n] - x) + (ys[n] - y) * (ys[n] - y) + (zs[n] - z) * (zs[n] - z)
            for n in range(count):
                if gaps[n] >= least:
                    continue
                donor = near[n]
                if kind[taker] == GROUND or kind[donor] == GROUND:
                    alike = kind[taker] == kind[donor]
                else:  # a plane neither gives nor takes across its faces
                    alike = kind[donor] != PLANAR or distance_to_slab(slabs[slab_of[donor]], x, y, z) <= 0
                    alike &= kind[taker] != PLANAR or distance_to_slab(slabs[slab_of[taker]], xs[n], ys[n], zs[n]) <= 0
                if alike and not is_paint_edge(paint, taker, paint, donor):
                    least, found[taker] = gaps[n], donor
