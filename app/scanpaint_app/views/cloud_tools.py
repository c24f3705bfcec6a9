"""The tool in hand, used in the 3D view."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from PySide6.QtCore import QObject

from scanpaint.edits import plan_lines
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import Outline
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.views.cloud_surface import CloudSurface, SurfaceRequest, make_surface
from scanpaint_app.views.orbit import Orbit
from scanpaint_app.workers.worker import Worker


class CloudTools(QObject):
    """It turns VisPy's mouse events into a tool's gestures."""

    def __init__(self, toolbox: Toolbox, parent: QObject) -> None:
        super().__init__(parent)
        self._toolbox = toolbox
        self._document = toolbox.document
        self.surface: CloudSurface | None = None
        self.is_working = False
        """Whether the left button is down for the tool."""
        self._worker = Worker(make_surface, self)
        self._worker.done.connect(self._take)
        self._document.opened.connect(self._forget)

    def look_from(self, orbit: Orbit, size: tuple[int, int]) -> None:
        document = self._document
        if document.is_open and not document.is_draft:
            box = self._toolbox.view_box
            self._worker.submit(SurfaceRequest(document.scene, orbit, size, box, document.project.shown_edits))

    def press(self, event: Any, orbit: Orbit) -> None:
        if pointer := self._pointer(event, orbit):
            self.is_working = True
            self._toolbox.current.press(pointer)
            self._toolbox.point_at(pointer)
            if not pointer.surface.valid.any():
                self._toolbox.said.emit("No point is near enough to work on. Zoom in.")

    def move(self, event: Any, orbit: Orbit) -> None:
        if pointer := self._pointer(event, orbit):
            (self._toolbox.current.drag if self.is_working else self._toolbox.current.hover)(pointer)
            self._toolbox.point_at(pointer)

    def release(self) -> None:
        self.is_working = False
        self._toolbox.current.release()
        self._toolbox.pointed.emit()

    def outlines(self) -> Iterator[Outline]:
        """The tool's outlines, and the path of its stroke: the points are recoloured only on release."""
        yield from self._toolbox.current.outlines()
        for edit in self._document.shown_edits[len(self._document.project.edits) :]:
            if edit.has_heights:
                yield Outline.of_lines(plan_lines(edit, self._document.scene.frame))

    def _pointer(self, event: Any, orbit: Orbit) -> Pointer | None:
        if self.surface is None or self.surface.request.orbit is not orbit:
            return None
        _, image, channels = self.surface
        ctrl = "Control" in event.modifiers or "Alt" in event.modifiers
        return Pointer(image, channels, None, np.add(event.pos, 0.5), 1, "Shift" in event.modifiers, ctrl)

    def _take(self, surface: CloudSurface) -> None:
        if surface.request.scene is self._document.scene:
            self.surface = surface

    def _forget(self) -> None:
        self.surface = self._worker.request = None  # they would keep the last cloud in memory
