"""Choosing edits in a view, and moving, adding and removing their vertices."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from scanpaint.cloud import Scene, on_ground
from scanpaint.edits import Edit, Pattern, Shape, centre_line, centre_lines, covered_by, to_local
from scanpaint.raster import Plan
from scanpaint_app.tools.aids import Aim
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import Outline, Tool, ToolHost

GRAB_PIXELS = 9  # from a handle within which a press takes it
_CLICK_WIDTH = 0.6  # metres within which even a thin line can be clicked
_WIDEST_CLICKED = 25.0  # metres from a line's centre that are searched for its paint
MOST_HANDLES = 60  # a freehand stroke or a lasso with more vertices shows its outline only
MOST_OUTLINED = 300  # of the selected edits, so that repainting stays quick


class Select(Tool):
    title, icon, key = "Select", "cursor-default-outline", "V"
    hint = (
        "Click an edit, or drag a box round several in the plan; Shift adds and Ctrl takes away. "
        "Drag a vertex, or a segment's middle to add one. Ctrl and a click removes a vertex."
    )
    uses_selection = snaps = True

    _held: tuple[Edit, int, int, bool] | None = None
    """The edit, part and vertex being dragged, and whether that vertex is new."""
    _moved: Edit | None = None
    _aim: Aim | None = None
    _pressed: tuple[Pointer, tuple[int, ...]] | None = None
    """A press beside the handles, and the selection before it."""
    _box: np.ndarray | None = None

    def press(self, at: Pointer) -> None:
        self._held = self._handle_under(at)
        if self._held is None:
            self._pressed = at, self.document.selection
            under = edit_under(at, self.toolbox)
            self._select([] if under is None else [under])
        elif at.ctrl and not self._held[-1]:
            self._remove_vertex(*self._held[:-1])

    def drag(self, at: Pointer) -> None:
        if self._held:
            self._drag_vertex(at, *self._held)
        elif self._pressed and isinstance(at.surface, Plan) and at.pixels_from(self._pressed[0].place) > GRAB_PIXELS:
            (left, bottom), (right, top) = self._pressed[0].place, at.place
            ring = [(left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)] @ at.surface.axes
            self._box = on_ground(self.document.scene, ring)

    def release(self) -> None:
        if self._held and self._moved:
            self.document.swap(self._held[0], self._moved, "Add vertex" if self._held[-1] else "Move vertex")
        elif self._box is not None:
            self._select(self.toolbox.aids.index.within(self._box))
        self.cancel()

    def cancel(self) -> None:
        self._held = self._moved = self._aim = self._pressed = self._box = None
        self.document.end_draft()
        self.document.preview(None)

    def outlines(self) -> Iterator[Outline]:
        if edit := self._moved or self.document.selected_edit:
            yield from outlines_of(edit, self.document.scene)
        elif lines := lines_of(self.document.selected_edits, self.document.scene):
            yield Outline.of_lines(lines)
        if self._aim and self._aim.is_snapped:
            yield Outline.of_snap(self._aim.position)
        if self._box is not None:
            yield Outline(self._box)

    def _select(self, numbers: list[int]) -> None:
        assert self._pressed
        at, before = self._pressed
        chosen = {*before} - {*numbers} if at.ctrl else {*before, *numbers} if at.shift else {*numbers}
        self.document.select_all(number for number in chosen if number < len(self.document.project.edits))

    def _handle_under(self, at: Pointer) -> tuple[Edit, int, int, bool] | None:
        if (edit := self.document.selected_edit) is None:
            return None
        for is_new in (False, True):
            for part, outline in enumerate(outlines_of(edit, self.document.scene)):
                handles = outline.midpoints if is_new else outline.handles
                if handles is not None and (pixels := at.pixels_to(handles)).min(initial=np.inf) < GRAB_PIXELS:
                    return edit, part, int(pixels.argmin()) + is_new, is_new
        return None

    def _drag_vertex(self, at: Pointer, edit: Edit, part: int, vertex: int, is_new: bool) -> None:
        if edit.is_on_ground or not edit.has_heights:
            self._aim = self.toolbox.aids.aim(at, skipped=self.document.selection)
        else:
            self._aim = Aim(pick.position) if (pick := at.pick()) else None
        if self._aim:
            parts = [list(vertices) for vertices in edit.parts]
            place = self.document.scene.frame.to_file(self._aim.position)[: 2 + edit.has_heights]
            parts[part][vertex : vertex + (not is_new)] = [tuple(place)]
            self._moved = edit.changed(parts=parts)
            self.document.begin_draft()
            self.document.preview(self._moved, replacing=edit)

    def _remove_vertex(self, edit: Edit, part: int, vertex: int) -> None:
        self._held = None
        parts = [list(vertices) for vertices in edit.parts]
        del parts[part][vertex]
        if len(parts[part]) < (3 if edit.shape == Shape.AREA else 2):
            self.toolbox.said.emit(f"This {edit.shape} needs all its vertices. Del removes the whole edit.")
        else:
            self.document.swap(edit, edit.changed(parts=parts), "Remove vertex")


def edit_under(at: Pointer, toolbox: ToolHost) -> int | None:
    """The latest edit that covers the pixel, or the ground there: stray points may lie over a marking.

    Thin lines and the gaps between dashes count as wider and whole.
    """
    if not (picks := [pick for pick in (at.pick(), at.pick(ground=True)) if pick]):
        return None
    places = at.surface.samples.only(np.array([pick.sample for pick in picks]))
    position = np.column_stack([pick.position for pick in picks]).astype(np.float32)
    places = replace(places, position=position, height=places.height * [not pick.is_ground for pick in picks])
    edits = toolbox.document.project.edits
    click_width = max(_CLICK_WIDTH, GRAB_PIXELS * at.metres_per_pixel(picks[0].position))
    for number in reversed(toolbox.aids.index.around(picks[0].position, max(_WIDEST_CLICKED, click_width))):
        edit = edits[number]
        generous = edit.model_copy(update={"width": max(edit.width, click_width), "pattern": Pattern.STROKE})
        if any(len(covered_by(one, places)[0]) for one in (generous, edit)):
            return number
    return None


def _on_its_level(places: np.ndarray, edit: Edit, scene: Scene) -> np.ndarray:
    """Positions for the vertices of an edit without z: under a deck, if that is where the line runs."""
    lines, has_heights = centre_lines(edit, scene) if edit.shape == Shape.LINE else ([], False)
    if not has_heights:
        return on_ground(scene, places)
    line = np.concatenate(lines)
    return line[[np.linalg.norm(line[:, :2] - place, axis=1).argmin() for place in places]]


def lines_of(edits: Sequence[Edit], scene: Scene) -> list[np.ndarray]:
    """The outlines' points of the first MOST_OUTLINED edits."""
    return [outline.points for edit in edits[:MOST_OUTLINED] for outline in outlines_of(edit, scene)]


@lru_cache(MOST_OUTLINED)
def outlines_of(edit: Edit, scene: Scene) -> list[Outline]:
    outlines = []
    for part in edit.parts:
        vertices = to_local(part, scene.frame)
        if not edit.has_heights:
            vertices = _on_its_level(vertices[:, :2], edit, scene)
        chords = np.vstack([vertices, vertices[:1]]) if edit.shape == Shape.AREA else vertices
        line = chords if edit.shape == Shape.AREA else centre_line(vertices, edit.curved)
        if len(vertices) > MOST_HANDLES:
            outlines.append(Outline(line))
        else:
            outlines.append(Outline(line, vertices, midpoints=(chords[:-1] + chords[1:]) / 2))
    return outlines
