"""The dialog that lists a project's deliverables, and starts their writing."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QDialog, QLayout, QLineEdit, QListWidget, QScrollArea, QWidget

from scanpaint.colourize import colourizer_for
from scanpaint.errors import ScanpaintError
from scanpaint.jobs import check_delivery, delivery_files
from scanpaint.months import month_in_name
from scanpaint.project import Deliverable, DeliverableKind
from scanpaint_app.dialogs.deliverable_form import CheckBoxes, DeliverableForm
from scanpaint_app.dialogs.prompts import choose_folder
from scanpaint_app.state.document import Document
from scanpaint_app.ui.option_labels import without_flags
from scanpaint_app.ui.widgets import STRETCH, Label, button, column, form, row

_KINDS = {
    DeliverableKind.PICTURES: ("Pictures", "A PNG from each saved viewpoint, and before and after side by side"),
    DeliverableKind.PLAN: ("Plan", "A GeoTIFF from straight above, for GIS and CAD"),
    DeliverableKind.VIDEO: ("Video", "An MP4 along the saved viewpoints"),
    DeliverableKind.LAZ: ("LAZ", "The coloured cloud, with every point in its place"),
    DeliverableKind.COPC: ("COPC", "The coloured cloud, for web viewers"),
}
_MOST_NAMED = 3
"""Files, in the line that sums them up."""


class DeliverablesDialog(QDialog):
    """The project takes each change at once, and all of them are one undo step. It is accepted to deliver."""

    def __init__(self, parent: QWidget, document: Document, folder: Path) -> None:
        super().__init__(parent)
        self.setWindowTitle("Deliverables")
        self.resize(860, 600)
        self._document = document
        self._suggested = folder
        self._merge_key = object()
        project = document.project
        self.list = QListWidget()
        self.list.setWordWrap(True)
        self.list.setSpacing(3)
        self.add = {kind: button(label, tip, partial(self._add, kind)) for kind, (label, tip) in _KINDS.items()}
        self.remove = button("Remove", "Take it off the list", self._remove)
        self.form = DeliverableForm(document)
        self.corrections = CheckBoxes({name: name for name in project.groups}, 4)
        self.corrections.setToolTip("Groups that correct the scan, such as removed ghost trails, and are no proposal")
        self.corrections.show_value(project.corrections)
        self.clipped = QCheckBox("Plans and clouds show only the clip box")
        self.clipped.setChecked(project.clips_export)
        self.file = QLineEdit(str(folder))
        self.files = Label(role="dim", wrap=True)
        self.complaint = Label(role="complaint", wrap=True)
        self.go = button("Deliver", "Write every file", self._deliver)
        self.go.setDefault(True)
        self._lay_out(self._offer_kinds())

        self.list.currentRowChanged.connect(self._show)
        self.form.picked.connect(self._change)
        self.corrections.picked.connect(lambda names: self._commit(corrections=names))
        self.clipped.clicked.connect(lambda is_clipped: self._commit(clips_export=is_clipped))
        self._list(0)

    @property
    def folder(self) -> Path:
        return self._suggested.parent / Path(self.file.text().strip() or self._suggested).expanduser()

    def _offer_kinds(self) -> str:
        """Disables the kinds that the project cannot give, and says why."""
        document = self._document
        viewpoints = len(document.project.viewpoints)
        looks_down = colourizer_for(document.generator).MAKES_ORTHOPHOTOS
        self.add[DeliverableKind.PICTURES].setEnabled(viewpoints > 0)
        self.add[DeliverableKind.VIDEO].setEnabled(viewpoints > 1)
        self.add[DeliverableKind.PLAN].setEnabled(looks_down)
        reasons = ["Pictures need a saved viewpoint, and a video two: Camera > Save viewpoint."] * (viewpoints < 2)
        return " ".join(reasons + ["This model cannot look from above, for a plan."] * (not looks_down))

    def _lay_out(self, reasons: str) -> None:
        project, card = self._document.project, self._document.generator.card
        fields = QScrollArea(widgetResizable=True)
        fields.setWidget(self.form)
        middle = row(self.list, fields)
        middle.setStretch(0, 2)
        middle.setStretch(1, 3)
        browse = button("Browse…", "Choose the folder", self._browse)
        shared: dict[str, QWidget | QLayout] = {
            **({"Before keeps": self.corrections} if project.groups else {}),
            **({"Area": self.clipped} if project.clip_box else {}),
            "Folder": row(self.file, browse),
            "Files": self.files,
            "Model licence": Label(f"{card.name}: {card.licence}", wrap=True),
        }
        top = row(Label("Add"), *self.add.values(), STRETCH, self.remove)
        hints = [Label(reasons, role="dim", wrap=True)] if reasons else []
        footer = row(self.complaint, button("Close", "The list stays in the project", self.reject), self.go)
        footer.setStretch(0, 1)
        self.setLayout(column(top, *hints, middle, form(shared), footer, margin=14, spacing=8))

    def _browse(self) -> None:
        choose_folder(self, "Deliver to", lambda paths: self.file.setText(str(paths[0])))

    def _commit(self, **fields: Any) -> None:
        self._document.commit("Change the deliverables", self._merge_key, **fields)

    def _add(self, kind: DeliverableKind) -> None:
        """A new one takes its months and options from the last, since a job wants the same of each."""
        listed = self._document.project.deliverables
        alike = {field: getattr(one, field) for one in listed[-1:] for field in ("months", "after", "options")}
        is_pictures, is_copc = kind == DeliverableKind.PICTURES, kind == DeliverableKind.COPC
        self._commit(deliverables=(*listed, Deliverable(kind=kind, before=is_pictures, drop_removed=is_copc, **alike)))
        self._list(len(listed))

    def _remove(self) -> None:
        listed, number = self._document.project.deliverables, self.list.currentRow()
        self._commit(deliverables=listed[:number] + listed[number + 1 :])
        self._list(number)

    def _change(self, fields: dict[str, Any]) -> None:
        listed, number = list(self._document.project.deliverables), self.list.currentRow()
        listed[number] = listed[number].changed(**fields)
        self._commit(deliverables=tuple(listed))
        self._list(number)

    def _list(self, current: int) -> None:
        listed = self._document.project.deliverables
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems(list(map(_summary, listed)))
            self.list.setCurrentRow(min(current, len(listed) - 1))
        self._show()

    def _show(self) -> None:
        project = self._document.project
        self.form.setVisible(bool(project.deliverables))
        self.remove.setEnabled(bool(project.deliverables))
        if project.deliverables:
            self.form.show_value(project.deliverables[self.list.currentRow()])
        try:
            names, complaint = [file.name for file in delivery_files(project)], ""
        except ScanpaintError as error:
            names, complaint = [], str(error)
        more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
        self.files.setText(", ".join(names[:_MOST_NAMED]) + more or "None")
        self.complaint.setText(complaint)
        self.go.setEnabled(bool(names))

    def _deliver(self) -> None:
        try:
            check_delivery(self._document.project, self.folder)
        except ScanpaintError as error:
            self.complaint.setText(without_flags(str(error)))
        else:
            self.accept()


def _summary(deliverable: Deliverable) -> str:
    title = f"{_KINDS[deliverable.kind][0]} {deliverable.name}".strip()
    versions = [*["before"] * deliverable.before, *["after"] * deliverable.after, *deliverable.options]
    months = [month_in_name(month).capitalize() for month in deliverable.months]
    return f"{title}\n{'; '.join(', '.join(words) for words in (versions, months) if words)}"
