"""A spatial index of edits in the plan, for snapping and selecting."""

from collections.abc import Collection, Sequence

import numpy as np
import shapely

from scanpaint.cloud.frame import LocalFrame
from scanpaint.edits.coordinates import to_local
from scanpaint.edits.drafting import geometry_of, plan_lines
from scanpaint.edits.edit import Edit


class EditIndex:
    """The centre lines and rings of the edits that show. Results are places in `edits`, or local (x, y)."""

    def __init__(self, edits: Sequence[Edit], frame: LocalFrame) -> None:
        self.edits = edits
        self.frame = frame
        shown = ((number, edit) for number, edit in enumerate(edits) if not edit.hidden)
        lines = [(number, geometry_of(line)) for number, edit in shown for line in plan_lines(edit, frame)]
        self._numbers = np.array([number for number, _ in lines], int)
        self._tree = shapely.STRtree([line for _, line in lines])

    def around(self, place: np.ndarray, reach: float) -> list[int]:
        """The edits that have a part whose bounding box is within reach of a place, in order."""
        found = self._tree.query(shapely.box(*(place[:2] - reach), *(place[:2] + reach)))
        return np.unique(self._numbers[found]).tolist()

    def within(self, ring: np.ndarray) -> list[int]:
        """The edits that lie wholly inside a ring, in order."""
        inside = self._tree.query(shapely.Polygon(ring[:, :2]), "contains")
        return np.setdiff1d(self._numbers[inside], np.delete(self._numbers, inside)).tolist()

    def snap(self, place: np.ndarray, reach: float, skipped: Collection[int] = ()) -> np.ndarray | None:
        """The place `snapped_to` the edits, but for those that were drawn in a picture."""
        found = self._tree.query(shapely.Point(place[:2]), "dwithin", reach)
        found = [one for one in found if self._numbers[one] not in skipped and not self._edit(one).seen_from]
        vertices = [to_local(part, self.frame) for one in found for part in self._edit(one).parts]
        return snapped_to(
            [shapely.get_coordinates(line) for line in self._tree.geometries[found]], vertices, place, reach
        )

    def _edit(self, line: int) -> Edit:
        return self.edits[self._numbers[line]]


def snapped_to(
    lines: Sequence[np.ndarray], vertices: Sequence[np.ndarray], place: np.ndarray, reach: float
) -> np.ndarray | None:
    """The (x, y) of the nearest vertex within reach; failing that a crossing of two lines, or a place on one."""
    point = shapely.Point(place[:2])
    near = sorted((line for line in map(geometry_of, lines) if line.dwithin(point, reach)), key=point.distance)
    if not near:
        return None
    crossings = shapely.get_coordinates(shapely.intersection(near[0], near[1:]))
    for candidates in (np.concatenate(vertices)[:, :2], crossings):
        gaps = np.linalg.norm(candidates - place[:2], axis=1)
        if (gaps <= reach).any():
            return candidates[gaps.argmin()]
    return shapely.get_coordinates(shapely.shortest_line(near[0], point))[0]
