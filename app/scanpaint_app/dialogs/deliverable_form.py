"""The fields of one deliverable."""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLayout, QLineEdit, QWidget

from scanpaint.camera import MAX_SIDE
from scanpaint.months import NAMES, describe_month
from scanpaint.project import Deliverable, DeliverableKind
from scanpaint_app.state.document import Document
from scanpaint_app.ui.widgets import STRETCH, Label, Number, column, form, row

_OWN_ROWS = {
    "Viewpoints": (DeliverableKind.PICTURES, DeliverableKind.VIDEO),
    "Width": (DeliverableKind.PICTURES, DeliverableKind.VIDEO),
    "Length": (DeliverableKind.VIDEO,),
    "Pixel size": (DeliverableKind.PLAN,),
    "Looks at": (DeliverableKind.PLAN,),
    "Points": (DeliverableKind.LAZ, DeliverableKind.COPC),
}
"""The rows that only some kinds have."""


class CheckBoxes(QWidget):
    """A choice of several values."""

    picked = Signal(object)

    def __init__(self, labels: Mapping[Any, str], columns: int) -> None:
        super().__init__()
        self.boxes = {value: QCheckBox(label.replace("&", "&&")) for value, label in labels.items()}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(16)
        grid.setVerticalSpacing(4)
        grid.setColumnStretch(columns, 1)
        for number, box in enumerate(self.boxes.values()):
            grid.addWidget(box, *divmod(number, columns))
            box.clicked.connect(lambda: self.picked.emit(self.value))

    @property
    def value(self) -> tuple[Any, ...]:
        return tuple(value for value, box in self.boxes.items() if box.isChecked())

    def show_value(self, values: Collection[Any]) -> None:
        for value, box in self.boxes.items():
            box.setChecked(value in values)


def _with_missing(present: Collection[str], named: Collection[str]) -> dict[str, str]:
    """Labels for names. One that only a deliverable still has is offered too, so that it can be unticked."""
    return {name: name for name in present} | {name: f"{name} (deleted)" for name in named if name not in present}


class DeliverableForm(QWidget):
    picked = Signal(object)
    """Sent with the fields that the user changed."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        project = document.project
        listed = project.deliverables
        months: dict[float | None, str] = {float(number): name[:3] for number, name in enumerate(NAMES, 1)}
        others = [*[None] * document.has_measured_colour, *(month for one in listed for month in one.months)]
        months |= {month: describe_month(month).capitalize() for month in others if month not in months}
        self._saved_viewpoints = tuple(camera.name for camera in project.viewpoints)

        self.name = QLineEdit(placeholderText="What its files' names start with")
        self.months = CheckBoxes(months, 6)
        self.before = QCheckBox("Before: without the edits")
        self.after = QCheckBox("After: with the groups that are switched on")
        self.options = CheckBoxes(_with_missing(project.groups, [name for one in listed for name in one.options]), 2)
        self.options.setToolTip("Each group that is ticked gets files of its own, with the other options switched off")
        named = [name for one in listed for name in one.viewpoints]
        self.viewpoints = CheckBoxes(_with_missing(self._saved_viewpoints, named), 2)
        self.columns = Number(16, MAX_SIDE, 100, " px", 0)
        self.seconds = Number(0.2, 3600, 1, " s", 1)
        self.pixel_size = Number(0.005, 10, 0.01, " m", 3)
        self.ground_only = QCheckBox("The ground alone, under crowns and vehicles")
        self.drop_removed = QCheckBox("Leave out removed points")
        self.drop_removed.setToolTip("Otherwise they are flagged as withheld, which many viewers ignore")
        self._inputs: dict[str, CheckBoxes | Number] = {"months": self.months, "options": self.options}
        self._inputs |= {"width": self.columns, "seconds": self.seconds, "pixel_size": self.pixel_size}
        self._boxes = {"before": self.before, "after": self.after}
        self._boxes |= {"ground_only": self.ground_only, "drop_removed": self.drop_removed}

        month_hint = Label(f"With none, the slider's: {describe_month(document.month)}", role="dim")
        self._rows: dict[str, QWidget | QLayout] = {
            "Name": self.name,
            "Months": column(self.months, month_hint),
            "Shows": column(self.before, self.after, spacing=4),
            **({"Options": self.options} if self.options.boxes else {}),
            "Viewpoints": self.viewpoints,
            "Width": row(self.columns, STRETCH),
            "Length": row(self.seconds, STRETCH),
            "Pixel size": row(self.pixel_size, STRETCH),
            "Looks at": self.ground_only,
            "Points": self.drop_removed,
        }
        self._form = form(self._rows)
        self._form.setVerticalSpacing(10)
        self.setLayout(column(self._form, STRETCH, margin=8))
        for number in self.columns, self.seconds, self.pixel_size:
            number.setMinimumWidth(90)
        for field, widget in self._inputs.items():
            widget.picked.connect(partial(self._pick, field))
        for field, box in self._boxes.items():
            box.toggled.connect(partial(self._pick, field))
        self.name.textEdited.connect(partial(self._pick, "name"))
        self.viewpoints.picked.connect(self._pick_viewpoints)

    def show_value(self, deliverable: Deliverable) -> None:
        with QSignalBlocker(self):
            if self.name.text() != deliverable.name:
                self.name.setText(deliverable.name)
            for field, widget in self._inputs.items():
                widget.show_value(getattr(deliverable, field))
            for field, box in self._boxes.items():
                box.setChecked(getattr(deliverable, field))
            self.viewpoints.show_value(deliverable.viewpoints or self._saved_viewpoints)
        for label, kinds in _OWN_ROWS.items():
            self._form.setRowVisible(list(self._rows).index(label), deliverable.kind in kinds)

    def _pick(self, field: str, value: Any) -> None:
        self.picked.emit({field: value})

    def _pick_viewpoints(self, names: tuple[str, ...]) -> None:
        """All of them is stored as none, so that one which is saved later is delivered too."""
        self._pick("viewpoints", () if names == self._saved_viewpoints else names)
