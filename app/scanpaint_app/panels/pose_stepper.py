"""Stepping through the poses."""

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QWidget

from scanpaint_app.document import Document
from scanpaint_app.widgets import Label, Number, icon_button, row


class PoseStepper(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self.previous = icon_button("chevron-left", "Previous pose (PgUp)", lambda: document.step_pose(-1))
        self.next = icon_button("chevron-right", "Next pose (PgDn)", lambda: document.step_pose(1))
        self.number, self._name = Number(1, 1, 1, decimals=0), Label(role="dim")
        self.number.setFixedWidth(96)
        self._name.setFixedWidth(150)
        self.setLayout(row(Label("Pose"), self.previous, self.number, self.next, self._name, margin=2, spacing=3))
        self.number.picked.connect(lambda number: document.go_to_pose(round(number) - 1))
        document.changed.connect(self._show)

    def _show(self) -> None:
        document, count = self._document, len(self._document.cameras)
        if (suffix := f" of {count}") != self.number.suffix():
            with QSignalBlocker(self.number):
                self.number.setRange(min(count, 1), count)
                self.number.setSuffix(suffix)
        self.number.show_value(document.pose_number + bool(count))
        for widget in (self.previous, self.number, self.next):
            widget.setEnabled(bool(count))
        self._name.setText(document.camera.name if document.is_open else "")
