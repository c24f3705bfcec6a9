"""Choosing an edit in a view, and moving its vertices."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from scanpaint.cloud import Scene, on_ground
from scanpaint.edits import Edit, Pattern, Shape, centre_line, centre_lines, covered_by, to_local
from scanpaint_app.tools.tool import Outline, Pointer, Tool

GRAB_PIXELS = 9  # from a handle within which a press takes it
_CLICK_WIDTH = 0.6  # metres within which even a thin line can be clicked
MOST_HANDLES = 60  # a freehand stroke or a lasso with more vertices shows its outline only


class Select(Tool):
    title, icon, key = "Select", "cursor-default-outline", "V"
    hint = "Click an edit to select it, and drag its vertices. Delete removes it."

    _held: tuple[Edit, int, int] | None = None
    """The edit, part and vertex being dragged."""
    _moved: Edit | None = None

    def press(self, at: Pointer) -> None:
        edit = self.document.selected_edit
        for part, outline in enumerate(self.outlines()):
            if edit and outline.handles is not None:
                pixels = np.nan_to_num(at.pixels_from(at.surface.to_image(outline.handles)), nan=np.inf)
                if pixels.min() < GRAB_PIXELS:
                    self._held = edit, part, int(pixels.argmin())
                    return
        self.document.select(self._edit_under(at))

    def drag(self, at: Pointer) -> None:
        if self._held is None:
            return
        edit, part, vertex = self._held
        if pick := at.pick(ground=edit.is_on_ground or not edit.has_heights):
            parts = [list(vertices) for vertices in edit.parts]
            parts[part][vertex] = tuple(self.document.scene.frame.to_file(pick.position)[: 2 + edit.has_heights])
            self._moved = edit.changed(parts=parts)
            self.document.begin_draft()
            self.document.preview(self._moved, replacing=edit)

    def release(self) -> None:
        if self._held and self._moved:
            self.document.swap(self._held[0], self._moved, "Move vertex")
        self.cancel()

    def cancel(self) -> None:
        self._held = self._moved = None
        self.document.end_draft()
        self.document.preview(None)

    def outlines(self) -> Iterator[Outline]:
        edit = self._moved or self.document.selected_edit
        return iter(outlines_of(edit, self.document.scene) if edit else ())

    def _edit_under(self, at: Pointer) -> int | None:
        """The latest edit that covers the pixel. Thin lines and the gaps between dashes count as wider and whole."""
        if (pick := at.pick()) is None:
            return None
        pixel = at.surface.samples.only(np.array([pick.sample]))
        for number, edit in reversed(list(enumerate(self.document.project.edits))):
            generous = edit.model_copy(update={"width": max(edit.width, _CLICK_WIDTH), "pattern": Pattern.STROKE})
            if edit.parts and not edit.hidden and len(covered_by(generous, pixel)[0]):
                return number
        return None


def _on_its_level(places: np.ndarray, edit: Edit, scene: Scene) -> np.ndarray:
    """Positions for the vertices of an edit without z: under a deck, if that is where the line runs."""
    lines, has_heights = centre_lines(edit, scene) if edit.shape == Shape.LINE else ([], False)
    if not has_heights:
        return on_ground(scene, places)
    line = np.concatenate(lines)
    return line[[np.linalg.norm(line[:, :2] - place, axis=1).argmin() for place in places]]


@lru_cache(1)
def outlines_of(edit: Edit, scene: Scene) -> list[Outline]:
    outlines = []
    for part in edit.parts:
        vertices = to_local(part, scene.frame)
        if not edit.has_heights:
            vertices = _on_its_level(vertices[:, :2], edit, scene)
        line = np.vstack([vertices, vertices[:1]]) if edit.shape == Shape.AREA else centre_line(vertices, edit.curved)
        outlines.append(Outline(line, vertices if len(vertices) <= MOST_HANDLES else None))
    return outlines
