"""The panels beside the views, and where the user left them."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QSplitter, QTabWidget, QWidget

from scanpaint_app.panels.camera import CameraPanel
from scanpaint_app.panels.clip import ClipPanel
from scanpaint_app.panels.edit_list import EditList
from scanpaint_app.panels.options import OptionsPanel
from scanpaint_app.panels.threshold import ThresholdPanel
from scanpaint_app.places import settings
from scanpaint_app.preview import Preview
from scanpaint_app.tools.measuring import ClipBox
from scanpaint_app.tools.shapes import Region
from scanpaint_app.tools.toolbox import Toolbox

WIDTH = 290
_SIDE = Qt.DockWidgetArea.RightDockWidgetArea


class Docks:
    def __init__(self, window: QMainWindow, toolbox: Toolbox, preview: Preview) -> None:
        self._window, self._toolbox = window, toolbox
        self.options, self.edits = OptionsPanel(toolbox), EditList(toolbox)
        self.threshold, self.camera, self.clip = (
            ThresholdPanel(toolbox),
            CameraPanel(toolbox.document),
            ClipPanel(toolbox),
        )
        titles = "Tool", "Edits", "Threshold", "Camera", "Clip"
        panels = self.options, self.edits, self.threshold, self.camera, self.clip
        self.docks = {panel: _dock(title, panel) for title, panel in zip(titles, panels, strict=True)}
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.docks[self.threshold].visibilityChanged.connect(self.threshold.set_in_sight)
        self.threshold.mask_changed.connect(lambda mask: preview.set(mask=mask))
        self._tool = toolbox.current
        toolbox.changed.connect(self._follow_tool)

    def setEnabled(self, is_enabled: bool) -> None:
        for panel in self.docks:
            panel.setEnabled(is_enabled)

    def reset(self) -> None:
        top, first, *others = self.docks.values()
        for dock in self.docks.values():
            dock.setFloating(False)
            self._window.addDockWidget(_SIDE, dock)
            dock.show()
        for dock in others:
            self._window.tabifyDockWidget(first, dock)
        first.raise_()
        self._window.layout().activate()  # type: ignore[union-attr]
        self._window.resizeDocks([top], [WIDTH], Qt.Orientation.Horizontal)
        self._window.resizeDocks([top, first], [280, max(self._window.height() - 380, 280)], Qt.Orientation.Vertical)

    def restore(self) -> None:
        self.reset()
        stored, self._holders = settings(), self._with_state()
        for name, holder in self._holders.items():
            if state := stored.value(f"layout/{name}"):
                holder.restoreState(state)

    def remember(self) -> None:
        stored = settings()
        for name, holder in self._holders.items():
            stored.setValue(f"layout/{name}", holder.saveState())

    def bring_forward(self, panel: QWidget) -> None:
        self.docks[panel].show()
        self.docks[panel].raise_()

    def _with_state(self) -> dict[str, QMainWindow | QSplitter]:
        splitters = enumerate(self._window.findChildren(QSplitter))
        return {"docks": self._window} | {f"splitter{number}": splitter for number, splitter in splitters}

    def _follow_tool(self) -> None:
        before, self._tool = self._tool, self._toolbox.current
        if self._tool is not before and isinstance(self._tool, Region | ClipBox):
            self.bring_forward(self.threshold if isinstance(self._tool, Region) else self.clip)


def _dock(title: str, panel: QWidget) -> QDockWidget:
    scroller = QScrollArea(widgetResizable=True)
    scroller.setFrameShape(QFrame.Shape.NoFrame)
    scroller.setMinimumWidth(WIDTH - 20)
    scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroller.setWidget(panel)
    dock = QDockWidget(title)
    dock.setObjectName(title)
    dock.setWidget(scroller)
    return dock
