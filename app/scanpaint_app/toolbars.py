"""The bar of commands along the top, and the bar of tools down the side."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QMainWindow, QSizePolicy, QToolBar, QToolButton, QWidget

from scanpaint_app.commands.importing import Importing
from scanpaint_app.document import Document
from scanpaint_app.menus import Menus
from scanpaint_app.panels.model_picker import ModelPicker
from scanpaint_app.panels.pose_stepper import PoseStepper
from scanpaint_app.tools.toolbox import GROUPS


class Toolbars:
    def __init__(self, window: QMainWindow, menus: Menus, document: Document, importing: Importing) -> None:
        self.poses, self.models = PoseStepper(document), ModelPicker(document, importing)
        self.commands = top = _bar(window, "Commands", Qt.ToolBarArea.TopToolBarArea)
        for names in (("Open", "Open poses", "Save project"), ("Undo", "Redo")):
            top.addActions([menus.actions[name] for name in names])
            top.addSeparator()
        for part in (self.poses, self.models):
            part.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Preferred)
            top.addWidget(part)
        gap = QWidget()
        gap.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        top.addWidget(gap)
        for name in ("Twelve months", "Colourize all", "Export cloud"):
            button = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            button.setDefaultAction(menus.actions[name])
            button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            top.addWidget(button)
        button.setObjectName("primary")
        self.tools = side = _bar(window, "Tools", Qt.ToolBarArea.LeftToolBarArea)
        for group in GROUPS:
            side.addActions([menus.tools[kind] for kind in group])
            if group is not GROUPS[-1]:
                side.addSeparator()

    def setEnabled(self, is_open: bool) -> None:
        self.poses.setEnabled(is_open)
        self.models.setEnabled(is_open)


def _bar(window: QMainWindow, name: str, area: Qt.ToolBarArea) -> QToolBar:
    bar = QToolBar(name, movable=False, iconSize=QSize(22, 22))
    bar.setObjectName(name)
    bar.toggleViewAction().setVisible(False)
    window.addToolBar(area, bar)
    return bar
