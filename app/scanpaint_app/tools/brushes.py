"""Tools that paint where the mouse is dragged."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from scanpaint.edits import LEAST_REACH, PRESETS, Action, Edit, Target
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import EditTool, Outline, presets_where

_CIRCLE = np.exp(1j * np.linspace(0, 2 * np.pi, 33))
_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j, 1 + 1j])


class Brush(EditTool):
    title, icon, key = "Brush", "brush", "B"
    hint = "Drag to paint reflectance. [ and ] change the width."
    template = Edit(width=0.2)
    fields: ClassVar[tuple[str, ...]] = ("width", "reflectance", "softness", "on", "classes")
    presets = presets_where(lambda preset: preset.action == Action.SET and not preset.colour)

    _first: Pointer | None = None
    _last: Pointer | None = None

    def press(self, at: Pointer) -> None:
        self._first = self._last = at
        self._parts: list[list[np.ndarray]] = []
        self._tip: np.ndarray | None = None
        self.drag(at)

    def drag(self, at: Pointer) -> None:
        if self._last is None:
            return
        for step in at.path_from(self._last, spacing=4):
            self._extend(step)
        self._last = at
        if self._parts:
            self.document.begin_draft()
            self.document.preview(self._stroke())

    def release(self) -> None:
        if self._last and self._parts:
            self.document.add(self._stroke())
        self._last = None

    def cancel(self) -> None:
        self._last = None
        self.document.preview(None)

    def outlines(self) -> Iterator[Outline]:
        """The true footprint: a disc on the ground, and the brush's upright section on anything else."""
        at = self.toolbox.pointer
        if at is None or (pick := at.pick(ground=self.follows_ground)) is None:
            return
        radius = self.template.width / 2
        shape = _CIRCLE
        across, along = np.eye(3)[:2] * radius
        if at.surface.camera and not pick.is_ground:
            shape = _CIRCLE if self.template.softness else _SQUARE
            across, along = at.surface.camera.rotation[:, 0] * radius, np.array([0, 0, max(radius, LEAST_REACH)])
        yield Outline(pick.position + np.outer(shape.real, across) + np.outer(shape.imag, along))

    def _extend(self, at: Pointer) -> None:
        width = self.template.width
        pick = at.pick(ground=self.follows_ground)
        tip, self._tip = self._tip, pick.position if pick else None
        if pick is None:
            return
        # Where the mouse slips off one surface onto another, the stroke breaks, and paints nothing in between.
        if tip is None or np.linalg.norm(pick.position - tip) > width / 2 + self._longest_step(at, pick.position):
            self._parts.append([pick.position])
            return
        part = self._parts[-1]
        if len(part) > 1 and np.linalg.norm(part[-1] - part[-2]) < width / 2:
            part.pop()
        part.append(pick.position)

    def _longest_step(self, at: Pointer, position: np.ndarray) -> float:
        """Metres that one step of the mouse can cover on one surface."""
        if at.surface.camera is None:
            return 8 * at.pixel + 1
        eye = self.document.scene.frame.to_local(at.surface.camera.position)
        return 0.2 * float(np.linalg.norm(position - eye))

    def _stroke(self) -> Edit:
        return self.make(shape="line", parts=[self.stored(part) for part in self._parts])


class ColourBrush(Brush):
    title, icon, key = "Colour brush", "palette-swatch-variant", "H"
    hint = "Drag to give a surface its colour in even daylight."
    template = Edit(width=1, colour=PRESETS["Red lane"]["colour"])
    fields = ("width", "colour", "material", "softness", "on", "classes")
    presets = presets_where(lambda preset: preset.action == Action.KEEP and preset.colour)


class MaterialBrush(Brush):
    title, icon, key = "Material brush", "wall", "U"
    hint = "Drag to say what a surface is made of."
    template = Edit(name="Lawn", width=1, **PRESETS["Lawn"])
    fields = ("width", "material", "on", "classes")
    presets = presets_where(lambda preset: preset.action == Action.KEEP and not preset.colour)


class Eraser(Brush):
    title, icon, key = "Eraser", "eraser", "E"
    hint = "Drag to bring back what was scanned."
    template = Edit(width=0.8, action=Action.RESTORE)
    fields = ("width", "softness", "on", "classes")
    presets: ClassVar = {}


class FoliageBrush(Brush):
    title, icon, key = "Foliage brush", "tree", "G"
    hint = "Drag over crowns. Raising gives more leaves; lowering thins them. Ctrl does the opposite."
    template = Edit(width=3, action=Action.RAISE, reflectance=0.6, softness=0.5, on=Target.VEGETATION)
    fields = ("action", "width", "reflectance", "softness", "on", "classes")
    presets: ClassVar = {}

    def _stroke(self) -> Edit:
        opposite = {Action.RAISE: Action.LOWER, Action.LOWER: Action.RAISE} if self._first and self._first.ctrl else {}
        return super()._stroke().changed(action=opposite.get(self.template.action, self.template.action))
