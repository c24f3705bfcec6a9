"""The tools, and which one is in hand."""

from typing import Any, TypeVar

from PySide6.QtCore import QObject, Signal

from scanpaint.cloud import Material
from scanpaint.edits import Action, Box, Edit
from scanpaint_app.state.document import Document
from scanpaint_app.tools.aids import DraftingAids
from scanpaint_app.tools.brushes import Brush, ColourBrush, Eraser, FoliageBrush, MaterialBrush
from scanpaint_app.tools.measuring import ClipBox, Eyedropper, Ruler
from scanpaint_app.tools.modify import Copy, Modify, Move, Offset, Repeat, Rotate
from scanpaint_app.tools.navigation import DropCamera, Look, TurnPlan
from scanpaint_app.tools.objects import ObjectFill, RemoveObject, RemovePoints, Tree
from scanpaint_app.tools.old_markings import MarkingRemover, MarkingsRemover
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.searches import Searches
from scanpaint_app.tools.select import Select, outlines_of
from scanpaint_app.tools.shapes import Lasso, Marking, Polygon, RoadSymbol, ThresholdRegion
from scanpaint_app.tools.tool import EditTool, Tool

SomeTool = TypeVar("SomeTool", bound=Tool)

BUTTONS: tuple[tuple[tuple[type[Tool], ...], ...], ...] = (
    ((Select,), (Move, Copy, Rotate, Offset, Repeat)),
    ((Brush,), (ColourBrush,), (MaterialBrush,), (FoliageBrush,), (Eraser,)),
    ((Marking,), (RoadSymbol,), (Polygon, Lasso), (ObjectFill, Tree)),
    ((MarkingRemover, MarkingsRemover), (RemoveObject, RemovePoints)),
    ((Eyedropper,), (Ruler,), (ClipBox, ThresholdRegion), (Look, DropCamera, TurnPlan)),
)
"""The toolbar's groups of buttons. Tools that share a button are in its menu."""
GROUPS = tuple(tuple(kind for button in group for kind in button) for group in BUTTONS)
_DIPPED = Brush, ColourBrush, MaterialBrush, Marking, Polygon, Lasso, ObjectFill
"""The tools that the eyedropper loads."""
LEAST_WIDTH, MOST_WIDTH = 0.02, 50.0  # metres


class Toolbox(QObject):
    changed = Signal()
    """Sent when the tool in hand or a setting has changed."""
    pointed = Signal()
    """Sent when the mouse has moved, or a tool's outlines may have."""
    region_drawn = Signal(object)
    said = Signal(str)
    """Sent with a tool's message for the status bar."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.aids = DraftingAids(document)
        self.searches = Searches(document, self.said.emit)
        self._tools: dict[type, Any] = {kind: kind(self) for group in GROUPS for kind in group}
        self.current: Tool = self[Brush]
        self._painter: EditTool = self[Brush]
        self.pointer: Pointer | None = None
        self.clips_view, self.clips_edits = True, False
        document.opened.connect(self._start_afresh)
        document.changed.connect(self._put_down_if_idle)

    def __getitem__(self, kind: type[SomeTool]) -> SomeTool:
        return self._tools[kind]

    @property
    def edit_box(self) -> Box | None:
        return self.document.project.clip_box if self.clips_edits else None

    @property
    def view_box(self) -> Box | None:
        return self.document.project.clip_box if self.clips_view else None

    def choose(self, kind: type[Tool]) -> None:
        if self.current is not self[kind]:
            before, self.current = self.current, self[kind]
            before.cancel()
            self.aids.clear()
            if kind in _DIPPED:
                self._painter = self._tools[kind]
            if not kind.uses_selection:  # or Del would remove an edit that no view shows as selected
                self.document.select(None)
        self.changed.emit()

    def cancel(self) -> None:
        """Drop the gesture. If there is none, a tool that modifies edits lets go of them, as in CAD."""
        if isinstance(self.current, Modify) and not self.current.is_unfinished:
            self.document.select(None)
        self._drop_gesture()

    def _drop_gesture(self) -> None:
        self.current.cancel()
        self.pointed.emit()

    def undo(self) -> None:
        """Undoes the last change, or while a shape is being drawn, its last vertex."""
        if self.current.is_unfinished:
            self.current.drop_vertex()
        else:
            self._drop_gesture()
            self.document.undo_stack.undo()

    def redo(self) -> None:
        self._drop_gesture()
        self.document.undo_stack.redo()

    def set_clipping(self, view: bool, edits: bool) -> None:
        self.clips_view, self.clips_edits = view, edits
        self.changed.emit()

    def point_at(self, pointer: Pointer | None) -> None:
        self.pointer = pointer
        self.pointed.emit()

    def set_template(self, template: Edit) -> None:
        if isinstance(self.current, EditTool):
            self.current.template = template
            self.changed.emit()

    def scale_width(self, factor: float) -> None:
        if isinstance(tool := self.current, EditTool) and "width" in tool.fields:
            width = min(max(tool.template.width * factor, LEAST_WIDTH), MOST_WIDTH)
            self.set_template(tool.template.changed(width=round(width, 3)))

    def take(self, reflectance: float, material: Material | None, colour: str | None) -> None:
        """Go back to the last painting tool, loaded with a place's colour, material or reflectance: what it paints."""
        tool = self._painter
        if tool.template.colour or isinstance(tool, ColourBrush):
            if colour is None:
                self.said.emit("This cloud has no measured colour. Take one from the generated picture.")
                return
            tool.template = tool.template.changed(name="", colour=colour)
        elif tool.template.action == Action.KEEP:
            tool.template = tool.template.changed(name="", material=material or tool.template.material)
        else:
            for one in {tool, self[Brush], self[Polygon], self[Lasso]}:
                if one.template.action != Action.KEEP:
                    one.template = one.template.changed(name="", action=Action.SET, reflectance=reflectance)
        self.choose(type(tool))

    def _put_down_if_idle(self) -> None:
        if self.document.is_open and not self.current.is_available:
            self.choose(Select)

    def _start_afresh(self) -> None:
        """Forgets the last cloud, and limits to its classes, which could silently paint nothing in another."""
        self.pointer = None
        outlines_of.cache_clear()
        self.current.cancel()
        for tool in self._tools.values():
            if isinstance(tool, EditTool):
                tool.template = tool.template.changed(classes=())
        self.changed.emit()
