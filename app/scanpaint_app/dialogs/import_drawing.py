"""The dialog that gives a drawing's layers their styles. It is not modal, so the plan can be moved to check them."""

from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QWidget

from scanpaint.edits import Edit, place_edits, with_imported
from scanpaint.errors import ScanpaintError
from scanpaint.io import DRAWING_UNITS, Drawing, Styles, check_outputs, edits_of, read_drawing, read_styles, write_json
from scanpaint_app.dialogs.layer_styles import LayerStyles
from scanpaint_app.dialogs.prompts import choose_files, choose_target, file_kind, tell
from scanpaint_app.state.document import Document
from scanpaint_app.ui.option_labels import without_flags
from scanpaint_app.ui.widgets import STRETCH, DropDown, Label, button, column, form, row
from scanpaint_app.workers.worker import Worker

_STYLES_FILE = file_kind("Styles", [".json"])


class _Choices(NamedTuple):
    unit: str | None
    styles: Styles
    group: str


class ImportDrawingDialog(QDialog):
    """The import dialog. Once accepted, `edits` are the drawing's, in the cloud's coordinates."""

    previewed = Signal(object)
    """Sent with the edits as they would be imported."""

    def __init__(self, drawing: Drawing, document: Document, parent: QWidget) -> None:
        super().__init__(parent)
        path, project = drawing.path, document.project
        self.setWindowTitle(f"Import drawing: {path.name}")
        self.edits: tuple[Edit, ...] = ()
        self.notices: list[str] = []
        self._drawing = drawing
        self._document = document
        self._scene = document.scene
        self._read_in = lru_cache(1)(partial(read_drawing, path, self._scene))
        self._accepting = False
        self.layer_styles = LayerStyles(drawing)
        self.layer_styles.show_styles(project.styles)
        self.group = QComboBox(editable=True)
        self.group.addItems(project.groups)
        self.group.setCurrentText(next((edit.group for edit in project.edits if edit.drawing == path.name), path.stem))
        self.group.setToolTip("Choose the group of an earlier drawing to replace that")
        self.unit = DropDown({name.capitalize(): name for name in DRAWING_UNITS}, "The unit that it is drawn in")
        self.unit.show_value(drawing.unit)
        self.status = Label(wrap=True)
        self.buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Cancel, self)
        self.go = self.buttons.addButton("Import", QDialogButtonBox.ButtonRole.AcceptRole)
        self._lay_out(parent)

        self.worker = Worker(self._place, self)
        self.worker.done.connect(self._show)
        self.worker.failed.connect(lambda message: self._show(((), [message])))
        self.finished.connect(lambda: self.worker.stop())
        for signal in (self.layer_styles.changed, self.group.currentTextChanged, self.unit.picked):
            signal.connect(self._refresh)
        self.buttons.accepted.connect(self._accept_when_placed)
        self.buttons.rejected.connect(self.reject)
        document.opened.connect(self.reject)
        self._refresh()

    def _lay_out(self, parent: QWidget) -> None:
        fields = form({"Group": self.group, "Drawn in": self.unit})
        fields.setRowVisible(1, self._drawing.unit is not None)
        self.load = button("Load styles…", "From a JSON file that gives each layer a style", self._choose_styles)
        self.save = button("Save styles…", "For another project, or for the command line", self._choose_target)
        last = row(self.load, self.save, STRETCH, self.buttons)
        self.setLayout(column(self.layer_styles, fields, self.status, last, margin=12, spacing=8))
        self.resize(480, 560)
        self.move(parent.geometry().right() - self.width() - 12, parent.geometry().top() + 60)  # clear of the plan

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter tries what was typed; it does not close the dialog."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)

    def _refresh(self) -> None:
        unit = self._drawing.unit and self.unit.value
        self.worker.submit(_Choices(unit, self.layer_styles.styles, self.group.currentText().strip()))

    def _place(self, choices: _Choices) -> tuple[tuple[Edit, ...], list[str]]:
        """The worker's half of the dialog."""
        drawing = self._drawing if choices.unit == self._drawing.unit else self._read_in(choices.unit)
        notices = [*drawing.notices]
        return place_edits(edits_of(drawing, choices.styles, choices.group), self._scene, notices.append), notices

    def _show(self, result: tuple[tuple[Edit, ...], list[str]]) -> None:
        self.edits, self.notices = result
        before = self._document.project.edits
        replaced = len(before) + len(self.edits) - len(with_imported(before, self.edits))
        summary = (
            f"Edits to import: {len(self.edits):,}."
            + f" They replace {replaced:,} of an earlier drawing." * bool(replaced)
        )
        path = self._drawing.path
        self.status.setText(without_flags("\n".join([summary, *self.notices]).replace(str(path), path.name)))
        self.go.setEnabled(bool(self.edits))
        self.previewed.emit(self.edits)
        if self._accepting:
            self._accept_when_placed()

    def _accept_when_placed(self) -> None:
        """Accept once the worker has followed the last change to the fields."""
        self._accepting = not self.worker.is_idle
        if self.edits and self.worker.is_idle:
            self.accept()

    def _choose_styles(self) -> None:
        def load(paths: list[Path]) -> None:
            try:
                self.layer_styles.show_styles(read_styles(paths[0]))
            except ScanpaintError as error:
                tell(self, "The styles were not loaded", str(error))

        choose_files(self, "Load styles", [_STYLES_FILE], load)

    def _choose_target(self) -> None:
        def save(path: Path) -> None:
            try:
                check_outputs([path], [*self._document.inputs, self._drawing.path])
                write_json(path, self.layer_styles.styles)
            except ScanpaintError as error:
                tell(self, "The styles were not saved", str(error))

        path = self._drawing.path
        choose_target(self, "Save styles", _STYLES_FILE, path.with_name(f"{path.stem}-styles.json"), save)
