"""Tools that read the scene or mark part of it out, and make no edit."""

from collections.abc import Iterator

import numpy as np

from scanpaint.raster import plan_axes
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import Outline, Tool
from scanpaint_app.ui.shading import measured_colours


class Eyedropper(Tool):
    title, icon, key = "Eyedropper", "eyedropper", "I"
    hint = "Click to take a reflectance, colour or material for the tool that you were painting with."

    def press(self, at: Pointer) -> None:
        if (pick := at.pick()) is None:
            return
        if at.colours is not None:
            rgb = at.colours[np.unravel_index(pick.sample, at.surface.valid.shape)][:3]
        else:
            has_colour = at.surface.scene.scanned.rgb is not None
            rgb = measured_colours(at.surface.samples.only(np.array([pick.sample])))[0] if has_colour else None
        reflectance = round(float(at.channels.reflectance[pick.sample].clip(0, 1)), 2)
        self.toolbox.take(reflectance, at.material_of(pick) or None, None if rgb is None else f"#{bytes(rgb).hex()}")


class TwoPointTool(Tool):
    """A drag from one place in the scene to another."""

    on_ground = False
    start: np.ndarray | None = None
    end: np.ndarray

    def press(self, at: Pointer) -> None:
        self.start = self.place_at(at)
        self.drag(at)

    def drag(self, at: Pointer) -> None:
        if (place := self.place_at(at)) is not None:
            self.end = place

    def place_at(self, at: Pointer) -> np.ndarray | None:
        pick = at.pick(ground=self.on_ground)
        aim = self.toolbox.aids.aim(at) if self.snaps and pick and pick.is_ground else pick
        return aim.position if aim else None

    def cancel(self) -> None:
        self.start = None


class Ruler(TwoPointTool):
    title, icon, key = "Ruler", "ruler", "M"
    hint = "Drag from one point to another."
    snaps = True

    def outlines(self) -> Iterator[Outline]:
        if self.start is not None:
            ends = np.array([self.start, self.end])
            step = self.end - self.start
            yield Outline(ends, ends, f"{np.linalg.norm(step):.2f} m   Δz {step[2]:+.2f} m")


class ClipBox(TwoPointTool):
    title, icon, key = "Clip box", "crop", "C"
    hint = "Drag from corner to corner, best in the plan."
    on_ground = True

    def release(self) -> None:
        if self.start is not None and np.ptp(self._corners(), axis=0)[:2].min() > 0.05:
            scene = self.document.scene
            corners = self._corners()
            corners[:, 2] = np.add(scene.bounds[:, 2], [-0.1, 0.1])
            low, high = scene.frame.to_file(corners).tolist()
            self.document.commit("Clip box", clip_box=(tuple(low), tuple(high)))
        self.start = None

    def outlines(self) -> Iterator[Outline]:
        if self.start is not None:
            width, depth, _ = np.ptp(self._corners(), axis=0)
            yield Outline(rectangle(*self._corners()), label=f"{width:.1f} × {depth:.1f} m")

    def _corners(self) -> np.ndarray:
        """The lowest and highest corner. The sides run along x and y, so it encloses a drag on a turned plan."""
        axes = plan_axes(self.toolbox.aids.turn)
        ends = np.array([self.start, self.end])
        ends[:, :2] = ends[:, :2] @ axes.T
        dragged = rectangle(*ends)
        dragged[:, :2] = dragged[:, :2] @ axes
        return np.array([dragged.min(axis=0), dragged.max(axis=0)])


def rectangle(corner: np.ndarray, opposite: np.ndarray) -> np.ndarray:
    """A closed ring with its sides along x and y."""
    return np.where([[0, 0, 0], [1, 0, 0], [1, 1, 1], [0, 1, 1], [0, 0, 0]], opposite, corner)
