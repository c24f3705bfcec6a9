"""The bar of commands along the top, with its pose and model controls, and the bar of tools down the side."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMainWindow, QSizePolicy, QToolBar, QToolButton, QWidget

from scanpaint.generator import shipped_models
from scanpaint_app.commands.importing import Importing
from scanpaint_app.state.document import Document
from scanpaint_app.tools.toolbox import BUTTONS
from scanpaint_app.ui.widgets import DropDown, Label, Number, icon_button, row
from scanpaint_app.window.menus import Menus

_ICON_SIZE = QSize(22, 22)
_LONGEST_LICENCE = 44
"""The characters of a licence that fit in the bar. The export dialogs give it in full."""


class Toolbars:
    def __init__(self, window: QMainWindow, menus: Menus, document: Document, importing: Importing) -> None:
        self.poses = PoseStepper(document)
        self.models = ModelPicker(document, importing)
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
        self.buttons: list[ToolButton] = []
        for group in BUTTONS:
            for kinds in group:
                self.buttons.append(ToolButton([menus.tools[kind] for kind in kinds]))
                side.addWidget(self.buttons[-1])
            if group is not BUTTONS[-1]:
                side.addSeparator()


def _bar(window: QMainWindow, name: str, area: Qt.ToolBarArea) -> QToolBar:
    bar = QToolBar(name, movable=False, iconSize=_ICON_SIZE)
    bar.setObjectName(name)
    bar.toggleViewAction().setVisible(False)
    window.addToolBar(area, bar)
    return bar


class ToolButton(QToolButton):
    """A button for one tool, or for several: it shows the last one used, and a click lists them all."""

    def __init__(self, tools: Sequence[QAction]) -> None:
        super().__init__(autoRaise=True)
        self.setIconSize(_ICON_SIZE)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setDefaultAction(tools[0])
        if len(tools) > 1:
            self.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            self.addActions(tools[1:])
            for tool in tools:
                tool.toggled.connect(lambda is_on, tool=tool: self.setDefaultAction(tool) if is_on else None)


class PoseStepper(QWidget):
    """The control that steps through the poses."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.previous = icon_button("chevron-left", "Previous pose (PgUp)", lambda: document.step_pose(-1))
        self.next = icon_button("chevron-right", "Next pose (PgDn)", lambda: document.step_pose(1))
        self.number = Number(1, 1, 1, decimals=0)
        self._name = Label(role="dim")
        self.number.setFixedWidth(96)
        self._name.setFixedWidth(150)
        self.setLayout(row(Label("Pose"), self.previous, self.number, self.next, self._name, margin=2, spacing=3))
        self.number.picked.connect(lambda number: document.go_to_pose(round(number) - 1))
        document.changed.connect(self._show)

    def _show(self) -> None:
        document = self._document
        count = len(self._document.cameras)
        if (suffix := f" of {count}") != self.number.suffix():
            with QSignalBlocker(self.number):
                self.number.setRange(min(count, 1), count)
                self.number.setSuffix(suffix)
        self.number.show_value(document.pose_number + bool(count))
        for widget in (self.previous, self.number, self.next):
            widget.setEnabled(bool(count))
        self._name.setText(document.camera.name if document.is_open else "")


class ModelPicker(QWidget):
    """The choice of model, with its licence."""

    def __init__(self, document: Document, importing: Importing) -> None:
        super().__init__()
        self._document = document
        self._importing = importing
        self.choice = DropDown({}, "The network that generates the pictures")
        self.licence = Label(role="dim")
        self.choice.setSizeAdjustPolicy(DropDown.SizeAdjustPolicy.AdjustToContents)
        self.setLayout(row(Label("Model"), self.choice, self.licence, margin=2))
        self._shown: object = None
        self.choice.picked.connect(self._pick)
        document.changed.connect(self._show)

    def _pick(self, model: str | None) -> None:
        self.choice.show_value(self._document.model_in_use)  # until the new one has loaded
        if model:
            self._importing.model(model)
        else:
            self._importing.choose_model()

    def _show(self) -> None:
        if self._document.is_open and self._document.model is not self._shown:
            self._shown = self._document.model
            models = *shipped_models(), self._document.project.model
            self.choice.offer({Path(name).name: name for name in models if name} | {"From a file…": None})
            self.choice.show_value(self._document.model_in_use)
            self.licence.setText(shorten(self._document.model.card.licence, _LONGEST_LICENCE, placeholder="…"))
