"""The tools that remove the markings that were scanned."""

from typing import ClassVar

from scanpaint.edits import Edit, Target, marking_at, markings_in, reflectance_beside
from scanpaint_app.tools.brushes import Brush
from scanpaint_app.tools.clicked import FINISH
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.shapes import Polygon

_CLICK_PIXELS = 3
_NONE_FOUND = "No marking was found there. Drag over one with Remove marking (X)."


class MarkingRemover(Brush):
    title, icon, key = "Remove marking", "road-variant", "X"
    hint = "Click an old marking to remove all of it, or drag along a part. It becomes like the road beside it."
    template = Edit(width=0.6, on=Target.GROUND, reflectance=0.25)
    fields = ("width", "classes")
    presets: ClassVar = {}

    _is_dragged = False

    def press(self, at: Pointer) -> None:
        self._is_dragged = False
        super().press(at)

    def drag(self, at: Pointer) -> None:
        self._is_dragged |= bool(self._first and at.pixels_from(self._first.place) > _CLICK_PIXELS)
        super().drag(at)

    def release(self) -> None:
        if self._is_dragged or not (self._last and self._parts):
            super().release()
            return
        scene, place, dab = self.document.scene, self._parts[0][0], self._stroke()
        self.cancel()

        def search() -> Edit:
            """The whole marking; or where none is found, as of a worn one, a dab of the brush."""
            marking = marking_at(scene, place)
            return marking.changed(box=dab.box, classes=dab.classes) if marking else dab

        self.toolbox.searches.add(search, under_drawn=True)

    def _stroke(self) -> Edit:
        assert self._first
        stroke = super()._stroke()
        asphalt = reflectance_beside(stroke, self._first.surface.samples, self._first.channels.reflectance)
        return stroke if asphalt is None else stroke.changed(reflectance=asphalt)


class MarkingsRemover(Polygon):
    title, icon, key = "Remove markings in an area", "vector-square-remove", "Shift+X"
    hint = f"Click round the old markings to remove. The road between them stays as it was scanned. {FINISH}"
    template = Edit(on=Target.GROUND)
    fields = ()
    has_preview = False
    presets: ClassVar = {}

    def deliver(self, area: Edit) -> None:
        scene = self.document.scene

        def search() -> Edit | None:
            markings = markings_in(scene, area)
            return markings and markings.changed(box=area.box)

        self.toolbox.searches.add(search, _NONE_FOUND, under_drawn=True)
