"""A dialog of labelled fields that stays open until they are valid."""

from collections.abc import Mapping

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QLayout, QWidget

from scanpaint.errors import ScanpaintError
from scanpaint_app.widgets import STRETCH, Label, column, form


class FormDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, verb: str, rows: Mapping[str, QWidget | QLayout]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setMinimumWidth(520)
        self.form, self.complaint = form(rows), Label(role="complaint", wrap=True)
        self.form.setVerticalSpacing(8)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, self)
        self.go = buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        self.go.setDefault(True)
        buttons.accepted.connect(self._try)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(self.form, self.complaint, STRETCH, buttons, margin=14))

    def submit(self) -> None:
        """Accepts the dialog, or raises ScanpaintError."""
        raise NotImplementedError

    def _try(self) -> None:
        try:
            self.submit()
        except ScanpaintError as error:
            self.complaint.setText(str(error))
