"""Tools that modify the selected edits, as in CAD. If none is selected, the first click selects one."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from scanpaint.edits import (
    Edit,
    RigidTransform,
    Shape,
    heading,
    nearest_line,
    offset,
    plan_lines,
    signed_distance,
    transformed,
    transforms_along,
)
from scanpaint_app.state.document import describe_edits
from scanpaint_app.tools.aids import FARTHEST_VERTEX, Aim, Measure
from scanpaint_app.tools.clicked import ClickedTool
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.select import MOST_OUTLINED, edit_under, lines_of
from scanpaint_app.tools.tool import Outline

MOST_COPIES = 1000
"""The edits that one repeat can add."""
_LEAST_SPACING = 0.05  # metres


class Modify(ClickedTool):
    uses_selection = True

    @property
    def is_available(self) -> bool:
        return any(edit.parts and not edit.hidden for edit in self.document.project.shown_edits)

    @property
    def edits(self) -> list[Edit]:
        """The selected edits that have a place."""
        return [edit for edit in self.document.selected_edits if edit.parts]

    @property
    def measures(self) -> tuple[Measure, ...]:
        return self.measures_of_step() if self.edits else ()

    def measures_of_step(self) -> tuple[Measure, ...]:
        return super().measures

    def transforms(self, vertices: list[np.ndarray]) -> list[RigidTransform]:
        """Where these vertices would put the edits."""
        return []

    def press(self, at: Pointer) -> None:
        if self.edits or self.select_under(at):
            super().press(at)

    def select_under(self, at: Pointer) -> bool:
        self.cancel()
        self.document.select(edit_under(at, self.toolbox))
        if not self.edits:
            self.toolbox.said.emit("Click an edit first, or select several with the Select tool (V).")
        return bool(self.edits)

    def complete(self, vertices: list[np.ndarray]) -> None:
        if (edits := self.edits) and (transforms := self.transforms(vertices)):
            self.document.swap_all(edits, self.placed(transforms), self.undo_text)
            self.document.select(None)

    @property
    def undo_text(self) -> str:
        return f"{self.title} {describe_edits(self.edits)}"

    def placed(self, transforms: Sequence[RigidTransform]) -> list[Edit]:
        edits = self.edits
        return [transformed(edit, transform, self.document.scene) for transform in transforms for edit in edits]

    def add_copies(self, copies: Sequence[Edit], *, select: bool = False) -> None:
        """Add copies as the analyst's own, which a revision of the drawing that they came from leaves alone."""
        self.document.add(*(copy.changed(drawing="") for copy in copies), text=self.undo_text, select=select)

    def outlines(self) -> Iterator[Outline]:
        if lines := lines_of(self.edits, self.document.scene):
            selected = Outline.of_lines(lines)
            transforms = self.transforms(self.path)[: MOST_OUTLINED // len(lines) + 1]
            yield Outline.of_lines([selected.points, *(transform(selected.points) for transform in transforms)])
        yield from super().outlines()


class Move(Modify):
    title, icon, key = "Move", "cursor-move", "Shift+M"
    hint = "Click a base point, then where it goes; or type a length and an angle."
    most_vertices = 2

    def transforms(self, vertices: list[np.ndarray]) -> list[RigidTransform]:
        return [RigidTransform.taking(vertices[0], vertices[1])] if len(vertices) == 2 else []


class Copy(Move):
    title, icon, key = "Copy", "content-copy", "Shift+C"
    hint = "Click a base point, then where each copy goes; or type a length and an angle. Enter finishes."

    def finish(self) -> None:
        if self.edits and (transforms := self.transforms(self.vertices)):
            self.add_copies(self.placed(transforms))
            self.vertices.pop()  # the next copy is measured from the same base point
        else:
            self.document.select(None)
            super().finish()


class Rotate(Modify):
    title, icon, key = "Rotate", "rotate-left", "Shift+R"
    hint = "Click the centre. Then type an angle, anticlockwise; or click a direction, and where it turns to."
    most_vertices = 3

    _is_square = False

    def measures_of_step(self) -> tuple[Measure, ...]:
        return (Measure.ANGLE,) if self.vertices else self.aids.coordinates

    def aim_at(self, at: Pointer) -> Aim | None:
        self._is_square = at.shift
        aim = super().aim_at(at)
        return aim and aim._replace(is_square=False)

    def enter(self) -> None:
        if self.aids.typed_angle is None:
            super().enter()
        else:
            self.finish()

    def transforms(self, vertices: list[np.ndarray]) -> list[RigidTransform]:
        angle = self._angle(vertices)
        return [] if angle is None or not vertices else [RigidTransform.taking(vertices[0], vertices[0], angle)]

    def label(self) -> str:
        angle = self._angle(self.path)
        return "" if angle is None else f"{math.degrees(angle):z.1f}°"

    def _angle(self, vertices: list[np.ndarray]) -> float | None:
        if self.aids.typed_angle is not None or len(vertices) < 3:
            return self.aids.typed_angle
        centre, start, end = vertices
        angle = math.remainder(heading(centre, end) - heading(centre, start), math.tau)
        return angle - math.remainder(angle, math.pi / 2) * self._is_square


class Offset(Modify):
    title, icon, key = "Offset", "arrow-expand-vertical", "Shift+O"
    hint = "Click a line or an area. Type the distance, and click on the side for the parallel. Esc lets go."

    _parallel: Outline | None = None

    def measures_of_step(self) -> tuple[Measure, ...]:
        return (Measure.DISTANCE,)

    def press(self, at: Pointer) -> None:
        """Until a distance is typed, a click on a line chooses that line."""
        under = None if self.aids.typed else edit_under(at, self.toolbox)
        if self.edits and (under is None or self.document.project.edits[under].shape != Shape.LINE):
            super().press(at)
        elif under not in self.document.selection:
            self.select_under(at)

    def aim_at(self, at: Pointer) -> Aim | None:
        return self.aids.aim(at, skipped=self.document.selection)

    def follow_measures(self) -> None:
        self._parallel = None
        if self.aim and (parallels := self._parallels(self.edits[:MOST_OUTLINED])):
            frame, place = self.document.scene.frame, self.aim.position
            lines = [line * [1, 1, 0] + place * [0, 0, 1] for edit in parallels for line in plan_lines(edit, frame)]
            self._parallel = Outline.of_lines([*lines, place[None]], f"{abs(self._distance(self.edits[0])):.2f} m")

    def enter(self) -> None:
        if parallels := self._parallels(self.edits):
            self.add_copies(parallels, select=True)
        elif self.edits:
            self.toolbox.said.emit("Nothing is parallel to it at that distance, on that side.")
        self.cancel()

    def cancel(self) -> None:
        self._parallel = None
        super().cancel()

    def outlines(self) -> Iterator[Outline]:
        yield from super().outlines()
        if self._parallel and self.edits:
            yield self._parallel

    def _distance(self, edit: Edit) -> float:
        """To the mouse, or as typed: on the mouse's side, and on the other if it is negative."""
        to_mouse = signed_distance(edit, self.document.scene.frame, self.aim.position) if self.aim else 0.0
        return self.aids.typed.get(Measure.DISTANCE, abs(to_mouse)) * math.copysign(1, to_mouse)

    def _parallels(self, edits: list[Edit]) -> list[Edit]:
        distances = ((edit, self._distance(edit)) for edit in edits)
        scene = self.document.scene
        parallels = (offset(edit, metres, scene) for edit, metres in distances if 1e-3 < abs(metres) < FARTHEST_VERTEX)
        return [parallel for parallel in parallels if parallel]


class Repeat(Modify):
    title, icon, key = "Repeat", "dots-horizontal", "Shift+A"
    hint = "Click an edit and type the spacing. Then click a line to repeat it along, or draw a path and press Enter."

    spacing = 10.0
    """The metres between copies that were last typed."""
    _line: list[np.ndarray] | None = None
    """The line under the mouse, until a path is begun."""

    def measures_of_step(self) -> tuple[Measure, ...]:
        return (Measure.SPACING,)

    def hover(self, at: Pointer) -> None:
        super().hover(at)
        self._line = None
        if self.edits and not self.vertices and (line := self._line_under(at)) is not None:
            self._line = list(line)

    def follow_measures(self) -> None:
        super().follow_measures()
        self.spacing = max(self.aids.typed.get(Measure.SPACING, self.spacing), _LEAST_SPACING)

    def press(self, at: Pointer) -> None:
        if not self.edits:
            self.select_under(at)
            return
        self.hover(at)
        self.aids.clear()
        if self._line:
            self.finish()
        else:
            super().enter()

    def enter(self) -> None:
        self.aids.clear()

    def cancel(self) -> None:
        self._line = None
        super().cancel()

    def complete(self, vertices: list[np.ndarray]) -> None:
        if not (self.edits and (self._line or vertices)):
            return
        if transforms := self.transforms(vertices):
            if (len(transforms) + 1) * len(self.edits) > MOST_COPIES:
                self.toolbox.said.emit(f"One repeat adds at most {MOST_COPIES:,} edits.")
            self.add_copies(self.placed(transforms))
            self.document.select(None)
        else:
            self.toolbox.said.emit(f"There is no room for a copy {self.spacing:g} m along that line.")

    def transforms(self, vertices: list[np.ndarray]) -> list[RigidTransform]:
        path = self._line or vertices
        if len(path) < 2:
            return []
        points = np.concatenate(lines_of(self.edits, self.document.scene))
        anchor = (points.min(axis=0) + points.max(axis=0)) / 2
        return transforms_along(np.array(path), anchor, self.spacing, MOST_COPIES // len(self.edits))

    def label(self) -> str:
        return f"every {self.spacing:g} m"

    def _line_under(self, at: Pointer) -> np.ndarray | None:
        """The part nearest to the mouse of a line that is not among those to repeat."""
        number = edit_under(at, self.toolbox)
        if number is None or number in self.document.selection or self.aim is None:
            return None
        edit = self.document.project.edits[number]
        if edit.shape != Shape.LINE:
            return None
        return nearest_line(edit, self.document.scene.frame, self.aim.position)
