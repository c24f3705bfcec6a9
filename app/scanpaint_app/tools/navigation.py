"""Tools that move the camera, or turn the plan."""

import math

import numpy as np

from scanpaint.camera import EYE_HEIGHT, FREE_VIEW, Camera, turned
from scanpaint.edits import heading
from scanpaint.raster import Plan
from scanpaint_app.tools.clicked import ClickedTool
from scanpaint_app.tools.measuring import TwoPointTool
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import Tool


class Look(Tool):
    title, icon, key = "Look around", "rotate-orbit", "N"
    hint = "Drag a picture to turn the camera. W, A, S and D move it; R and F raise and lower it."

    _grabbed: tuple[Camera, np.ndarray] | None = None

    def press(self, at: Pointer) -> None:
        self._grabbed = (self.document.camera, at.place) if at.surface.camera else None

    def drag(self, at: Pointer) -> None:
        if self._grabbed:
            camera, place = self._grabbed
            right, down = np.degrees((at.place - place) / camera.lens.fx)
            self.document.begin_draft()
            self.document.set(view=turned(camera, -right, down))

    def release(self) -> None:
        self.cancel()

    def cancel(self) -> None:
        self._grabbed = None
        self.document.end_draft()


class DropCamera(TwoPointTool):
    title, icon, key = "Drop camera", "camera-marker-outline", "K"
    hint = "Click the plan to stand there; drag in the plan to face that way."
    on_ground = True

    def drag(self, at: Pointer) -> None:
        if self.start is None:
            return
        camera = self.document.camera
        yaw = camera.angles[2]
        if isinstance(at.surface, Plan) and at.pixels_to(self.start[None])[0] > 5:
            yaw = math.degrees(math.atan2(*(at.place @ at.surface.axes - self.start[:2])))
        position = self.document.scene.frame.to_file(np.add(self.start, [0, 0, EYE_HEIGHT]))
        self.document.begin_draft()
        self.document.set(view=Camera.from_angles(FREE_VIEW, position, 0, 0, yaw, camera.lens))

    def release(self) -> None:
        self.start = None
        self.document.end_draft()


class TurnPlan(ClickedTool):
    title, icon, key = "Turn the plan", "compass-outline", "Shift+T"
    hint = "Click two places along the road, which then runs from left to right. Typed angles count from there."
    most_vertices = 2

    def complete(self, vertices: list[np.ndarray]) -> None:
        if len(vertices) == self.most_vertices:
            self.aids.turn_to(heading(*vertices))
