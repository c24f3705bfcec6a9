"""The small bars of controls that lie over the plan, so that showing one shifts nothing."""

from contextlib import suppress
from functools import partial

from PySide6.QtCore import QRegularExpression, Qt, Signal
from PySide6.QtGui import QKeySequence, QRegularExpressionValidator, QShortcut
from PySide6.QtWidgets import QFrame, QSizePolicy, QWidget

from scanpaint_app.tools.aids import Measure
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.widgets import Label, Number, SliderNumber, Text, icon_button, row

_NUMBER = r"-?\d{0,9}([.,]\d{0,9})?"
_FIELDS = {
    Measure.LENGTH: (62, "Metres from the last point"),
    Measure.DISTANCE: (72, "Metres to the parallel"),
    Measure.SPACING: (72, "Metres from one copy to the next"),
    Measure.ANGLE: (54, "Degrees anticlockwise. A direction counts from the plan's right."),
    Measure.X: (88, "In the cloud's coordinates"),
    Measure.Y: (88, "In the cloud's coordinates"),
}
"""The width of each measure's field in pixels, and its tooltip."""


class _Overlay(QFrame):
    def __init__(self, *widgets: QWidget) -> None:
        super().__init__()
        self.setAutoFillBackground(True)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setLayout(row(*widgets, margin=3, spacing=3))
        self.hide()


class MeasureBar(_Overlay):
    """Snapping, and the measures that the tool in hand takes. Typing a number in any view starts in the first."""

    def __init__(self, toolbox: Toolbox) -> None:
        self.snap = icon_button("magnet", "Snap to vertices, edits and existing markings")
        self.fields = {measure: Text(placeholderText=measure.value) for measure in _FIELDS}
        self._caption = Label()
        super().__init__(self._caption, *self.fields.values(), self.snap)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
        self._toolbox = toolbox
        self._aids = toolbox.aids
        self._shown: tuple[Measure, ...] | None = None
        for measure, (width, tip) in _FIELDS.items():
            field = self.fields[measure]
            field.setFixedWidth(width)
            field.setToolTip(f"{tip}\nTab goes to the next field, and Enter takes them.")
            field.setValidator(QRegularExpressionValidator(QRegularExpression(_NUMBER), field))
            field.textEdited.connect(self._read)
            field.returnPressed.connect(self._enter)
        for key in "0123456789-.":
            QShortcut(QKeySequence(key), self).activated.connect(partial(self._begin_typing, key))
        self.snap.setChecked(self._aids.snaps)
        self.snap.toggled.connect(partial(setattr, self._aids, "snaps"))
        self._aids.cleared.connect(self._clear)
        for signal in (toolbox.changed, toolbox.pointed, toolbox.document.changed):
            signal.connect(self._show_fields)

    def _show_fields(self) -> None:
        tool = self._toolbox.current
        measures = tool.measures if tool.document.is_open else ()
        self.setVisible(tool.snaps)
        if measures != self._shown:
            self._shown = measures
            self._aids.clear()
            self._caption.setText(f" {measures[0]}" if measures else "")
            self._caption.setVisible(len(measures) == 1)  # beside several fields there is no room
            for measure, field in self.fields.items():
                field.setVisible(measure in measures)

    def _begin_typing(self, key: str) -> None:
        if self._shown:
            field = self.fields[self._shown[0]]
            field.setFocus()
            field.setText(key)
            self._read()

    def _read(self) -> None:
        self._aids.typed = {}
        for measure, field in self.fields.items():
            with suppress(ValueError):  # empty, or only a sign so far
                self._aids.typed[measure] = float(field.text().replace(",", "."))
        self._toolbox.current.follow_measures()
        self._toolbox.pointed.emit()

    def _enter(self) -> None:
        if self._aids.typed:
            self._toolbox.current.enter()
            self._toolbox.pointed.emit()

    def _clear(self) -> None:
        for field in self.fields.values():
            field.clear()
            field.clearFocus()


class LimitsBar(_Overlay):
    """The values at the two ends of a colour scale."""

    changed = Signal()

    def __init__(self, limits: tuple[float, float], most: float, suffix: str = "", power: float = 1) -> None:
        self.low, self.high = (SliderNumber(Number(0, most, 0.05, suffix), power=power) for _ in limits)
        super().__init__(Label("From"), self.low, Label("to"), self.high)
        for end, value in zip((self.low, self.high), limits, strict=True):
            end.show_value(value)
            end.picked.connect(end.show_value)
            end.picked.connect(self.changed)

    @property
    def limits(self) -> tuple[float, float]:
        return self.low.number.value(), self.high.number.value()
