"""The drafting aids that all tools share: snapping, typed measures, and the direction that angles count from."""

import math
from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from scanpaint.cloud import Axes, on_ground
from scanpaint.edits import EditIndex, constrained, heading, marking_lines, snapped_to
from scanpaint_app.state.document import Document
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.workers.worker import Worker

FARTHEST_VERTEX = 1000
"""Metres from the cloud beyond which a typed place is taken for a slip."""
_SNAP_PIXELS = 8
_FARTHEST_MARKING = 0.4
"""Metres from which an existing marking attracts the mouse, however far the view is zoomed out."""
_TRACED_SQUARE = 8.0
"""The side in metres of the squares whose markings are traced as the mouse comes to them."""


class Measure(StrEnum):
    """What can be typed. X and Y are in the cloud's units, an angle is in degrees, and the rest are in metres."""

    LENGTH = "Length"
    DISTANCE = "Distance"
    SPACING = "Spacing"
    ANGLE = "Angle"
    X = "X"
    Y = "Y"


class Aim(NamedTuple):
    """Where the mouse points, in local metres."""

    position: np.ndarray
    is_snapped: bool = False
    is_square: bool = False
    """Whether Shift asks for a right angle."""


class DraftingAids(QObject):
    cleared = Signal()
    """Sent when the typed measures have been used or dropped."""
    turned = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.snaps = True
        self.typed: dict[Measure, float] = {}
        self.turn = 0.0
        """The direction that is rightwards in the plan, in radians anticlockwise from east."""
        self._index: EditIndex | None = None
        self._markings: list[np.ndarray] = []
        self._tracer = Worker(lambda request: marking_lines(*request), self)
        self._tracer.done.connect(partial(setattr, self, "_markings"))
        document.opened.connect(self._start_afresh)

    @property
    def index(self) -> EditIndex:
        edits = self._document.project.shown_edits
        frame = self._document.scene.frame
        if self._index is None or self._index.edits is not edits or self._index.frame is not frame:
            self._index = EditIndex(edits, frame)
        return self._index

    @property
    def coordinates(self) -> tuple[Measure, ...]:
        """X and Y, except in an earth-centred cloud, where two coordinates are no place."""
        return () if self._document.scene.frame.axes == Axes.EARTH_CENTRED else (Measure.X, Measure.Y)

    @property
    def typed_angle(self) -> float | None:
        """In radians."""
        return math.radians(self.typed[Measure.ANGLE]) if Measure.ANGLE in self.typed else None

    @property
    def typed_direction(self) -> float | None:
        """The typed angle, counted from east."""
        return None if self.typed_angle is None else self.turn + self.typed_angle

    def clear(self) -> None:
        self.typed = {}
        self.cleared.emit()

    def turn_to(self, direction: float) -> None:
        self.turn = direction
        self.turned.emit()

    def aim(self, at: Pointer, own: Sequence[np.ndarray] = (), skipped: Collection[int] = ()) -> Aim | None:
        """The ground under the mouse, snapped to a vertex of the shape being drawn, an edit, or a scanned marking."""
        if (pick := at.pick(ground=True)) is None:
            return None
        place = pick.position
        snapped = None
        if self.snaps:
            reach = _SNAP_PIXELS * at.metres_per_pixel(place)
            snapped = next((vertex for vertex in own if math.dist(vertex[:2], place[:2]) < reach), None)
            if snapped is None:
                snapped = self.index.snap(place, reach, skipped)
            if snapped is None and at.metres_per_pixel(place) < _FARTHEST_MARKING:
                snapped = self._on_marking(place, min(reach, _FARTHEST_MARKING))
        position = place if snapped is None else np.append(snapped[:2], place[2])
        return Aim(position, snapped is not None, at.shift)

    def next_vertex(self, aim: Aim | None, vertices: Sequence[np.ndarray]) -> np.ndarray | None:
        """The vertex after these that the typed measures give. The mouse decides what they leave open."""
        scene = self._document.scene
        if aim is None:
            if not self.typed:
                return None
            rightwards = math.cos(self.turn), math.sin(self.turn), 0
            aim = Aim(np.add(vertices[-1] if vertices else scene.frame.middle, rightwards))
        if not (self.typed or aim.is_square):
            return aim.position
        position = aim.position
        if self.typed.keys() & {Measure.X, Measure.Y}:
            place = scene.frame.to_file(position)
            for axis, measure in enumerate((Measure.X, Measure.Y)):
                place[axis] = self.typed.get(measure, place[axis])
            position = scene.frame.to_local(place)
        elif vertices:
            last = heading(*vertices[-2:]) if len(vertices) > 1 else self.turn
            position = constrained(
                vertices[-1],
                position,
                length=self.typed.get(Measure.LENGTH),
                angle=self.typed_direction,
                square_to=last if aim.is_square else None,
            )
        is_near = np.abs(position - position.clip(*scene.bounds))[:2].max() < FARTHEST_VERTEX
        return on_ground(scene, position)[0] if is_near else None

    def describe(self, start: np.ndarray, end: np.ndarray) -> str:
        """A segment's length in the plan and its angle, as they would be typed."""
        degrees = math.degrees(math.remainder(heading(start, end) - self.turn, math.tau))
        return f"{math.dist(start[:2], end[:2]):.2f} m   {degrees:z.1f}°"

    def _on_marking(self, place: np.ndarray, reach: float) -> np.ndarray | None:
        """The end or the centre line of a marking, among those that have been traced so far."""
        centre = tuple((place[:2] / _TRACED_SQUARE).round() * _TRACED_SQUARE)
        self._tracer.submit((self._document.scene, centre, _TRACED_SQUARE))
        return snapped_to(self._markings, [line[[0, -1]] for line in self._markings], place, reach)

    def _start_afresh(self) -> None:
        self._markings = []
        self._index = self._tracer.request = None  # they would keep the last cloud in memory
        self.turn_to(0)
