"""The panels beside the views, and where the user left them."""

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtWidgets import QDockWidget, QFrame, QMainWindow, QScrollArea, QSplitter, QTabWidget, QToolBar, QWidget

from scanpaint_app.panels.edit_list import EditList
from scanpaint_app.panels.options import OptionsPanel
from scanpaint_app.panels.placement import CameraPanel, ClipPanel
from scanpaint_app.panels.threshold import ThresholdPanel
from scanpaint_app.settings import settings
from scanpaint_app.state.preview import LivePreview
from scanpaint_app.tools.measuring import ClipBox
from scanpaint_app.tools.shapes import ThresholdRegion
from scanpaint_app.tools.toolbox import Toolbox

WIDTH = 290
"""The panels' width in pixels, which leaves room for the views on a 1366×768 screen."""
_TOOL_PANEL_HEIGHT = 326
_BARS_HEIGHT = 100
"""The pixels that the menu bar, the toolbar and the status bar take from the panels."""
_SIDE = Qt.DockWidgetArea.RightDockWidgetArea


class Docks:
    def __init__(self, window: QMainWindow, toolbox: Toolbox, preview: LivePreview) -> None:
        self._window = window
        self._toolbox = toolbox
        self.options = OptionsPanel(toolbox)
        self.edits = EditList(toolbox)
        self.threshold = ThresholdPanel(toolbox)
        self.camera = CameraPanel(toolbox.document)
        self.clip = ClipPanel(toolbox)
        titles = "Tool", "Edits", "Threshold", "Camera", "Clip"
        panels = self.options, self.edits, self.threshold, self.camera, self.clip
        self.docks = {panel: _dock(title, panel) for title, panel in zip(titles, panels, strict=True)}
        for dock in self.docks.values():
            window.addDockWidget(_SIDE, dock)
            dock.hide()  # until its place is known
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self.docks[self.threshold].visibilityChanged.connect(self.threshold.set_in_sight)
        self.threshold.mask_changed.connect(lambda mask: preview.set(mask=mask))
        self._tool = toolbox.current
        toolbox.changed.connect(self._follow_tool)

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
        below = max(self._window.height() - _BARS_HEIGHT - _TOOL_PANEL_HEIGHT, _TOOL_PANEL_HEIGHT)
        self._window.resizeDocks([top, first], [_TOOL_PANEL_HEIGHT, below], Qt.Orientation.Vertical)

    def restore(self) -> None:
        """Restore the last layout. Call it once the bars and views are in place, so that the sizes fit."""
        window = self._window
        stored = settings()
        self._splitters = {f"splitter{n}": splitter for n, splitter in enumerate(window.findChildren(QSplitter))}
        for part in (window.centralWidget(), window.menuBar(), window.statusBar(), *window.findChildren(QToolBar)):
            part.show()  # type: ignore[union-attr]
        window.layout().activate()  # type: ignore[union-attr]
        if not window.restoreState(stored.value("layout/docks", QByteArray())):  # type: ignore[arg-type]
            self.reset()
        for name, splitter in self._splitters.items():
            splitter.restoreState(stored.value(f"layout/{name}", QByteArray()))  # type: ignore[arg-type]

    def remember(self) -> None:
        stored = settings()
        stored.setValue("layout/docks", self._window.saveState())
        for name, splitter in self._splitters.items():
            stored.setValue(f"layout/{name}", splitter.saveState())

    def _follow_tool(self) -> None:
        """Bring forward the panel that belongs to a tool that was just chosen."""
        before = self._tool
        self._tool = self._toolbox.current
        if self._tool is not before and isinstance(self._tool, ThresholdRegion | ClipBox):
            dock = self.docks[self.threshold if isinstance(self._tool, ThresholdRegion) else self.clip]
            dock.show()
            dock.raise_()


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
