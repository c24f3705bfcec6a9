"""Small widgets and layouts that the panels and views share."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QRect, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QColor, QImage, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QBoxLayout,
    QColorDialog,
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QSizePolicy,
    QSlider,
    QToolButton,
    QWidget,
)

from scanpaint_app.ui.theme import give_icon

STRETCH = None
"""The item of a `row` or `column` that takes up the spare room."""
_SLIDER_STEPS = 1000


class Label(QLabel):
    """A plain-text label: file and edit names are the user's, and must not be taken for markup."""

    def __init__(self, text: str = "", *, role: str = "", wrap: bool = False) -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
        self.setObjectName(role)


class Placard(Label):
    """What stands in for a view: a message, or else an image that is scaled to fit."""

    def __init__(self, text: str = "") -> None:
        super().__init__(text, role="notice", wrap=True)
        self.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.image = QImage()

    def show_image(self, pixels: np.ndarray | None) -> None:
        self.image = QImage() if pixels is None else qimage_of(pixels)
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.image.isNull():
            super().paintEvent(event)
            return
        place = QRect(self.rect().topLeft(), self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
        place.moveCenter(self.rect().center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(place, self.image)


class DropDown(QComboBox):
    """A choice among values. It takes no keyboard focus, so the arrow keys and tool keys keep their meaning."""

    picked = Signal(object)
    """Sent with the value that the user chose. Every input here has it, and `show_value`, which does not send it."""

    def __init__(self, options: Mapping[str, Any], tip: str = "") -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.offer(options)
        self.activated.connect(lambda: self.picked.emit(self.value))

    def offer(self, options: Mapping[str, Any]) -> None:
        self._values = list(options.values())
        with QSignalBlocker(self):
            self.clear()
            self.addItems(list(options))
            self.setCurrentIndex(0)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()]

    def show_value(self, value: Any) -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(self._values.index(value) if value in self._values else -1)


def _typed_into(field: QWidget, event: QEvent, handle: Callable[[QEvent], bool]) -> bool:
    """Handle a field's event. Enter is kept from the window's shortcut, and hands the keyboard back to the tools."""
    is_enter = isinstance(event, QKeyEvent) and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
    if is_enter and event.type() == QEvent.Type.ShortcutOverride:
        event.accept()
        return True
    handled = handle(event)
    if is_enter and event.type() == QEvent.Type.KeyPress:
        field.clearFocus()
    return handled


class Number(QDoubleSpinBox):
    """A number field without arrows, which reports when typing is finished."""

    picked = Signal(object)

    def __init__(self, low: float, high: float, step: float, suffix: str = "", decimals: int = 2) -> None:
        super().__init__(decimals=decimals, singleStep=step, suffix=suffix)
        self.setKeyboardTracking(False)
        self.setRange(low, high)
        self.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)
        self.valueChanged.connect(self.picked.emit)

    def sizeHint(self) -> QSize:
        """A narrow size. Qt's own would make room for the longest number in the range."""
        return QSize(48, super().sizeHint().height())

    minimumSizeHint = sizeHint

    def event(self, event: QEvent) -> bool:
        return _typed_into(self, event, super().event)

    def show_value(self, value: float) -> None:
        if round(value, self.decimals()) != self.value():  # or what is being typed would be lost
            with QSignalBlocker(self):
                self.setValue(value)


class SliderNumber(QWidget):
    """A slider beside its number."""

    picked = Signal(object)

    def __init__(self, number: Number, *, power: float = 1, top: float | None = None) -> None:
        """A `power` above 1 gives more of the slider to small values. `top` ends it short of the number's range."""
        super().__init__()
        self.number = number
        self._power = power
        self._top = top or number.maximum()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setMaximum(_SLIDER_STEPS)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        number.setFixedWidth(68)
        number.picked.connect(self.picked)
        self.setLayout(row(self.slider, number))
        self.slider.valueChanged.connect(lambda place: number.setValue(self._top * (place / _SLIDER_STEPS) ** power))

    def show_value(self, value: float) -> None:
        self.number.show_value(value)
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(_SLIDER_STEPS * (value / self._top) ** (1 / self._power)))


class Text(QLineEdit):
    def event(self, event: QEvent) -> bool:
        return _typed_into(self, event, super().event)


class ColourField(QWidget):
    """A colour as #rrggbb, or None: a swatch that opens the colour picker, beside the colour in writing."""

    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.value: str | None = None
        self.swatch = button("", "Choose a colour", self._open_picker)
        self.swatch.setFixedWidth(44)
        self.text = Text(placeholderText="Unchanged", clearButtonEnabled=True)
        self.text.setToolTip("Such as #b03a2e or firebrick. Empty leaves the colour to the model.")
        self.text.editingFinished.connect(self._read)
        self.text.textEdited.connect(lambda text: None if text else self._pick(None))
        self.setLayout(row(self.swatch, self.text))

    def show_value(self, colour: str | None) -> None:
        if colour != self.value:  # or what is being typed would be lost
            self.value = colour
            self.text.setText(colour or "")
            self.swatch.setStyleSheet(f"QPushButton {{ background: {colour}; }}" if colour else "")

    def _read(self) -> None:
        """Take what was typed, with or without its #. What is no colour gives way to the last one."""
        text = self.text.text().strip()
        self.text.setText(self.value or "")
        if name := next(filter(QColor.isValidColorName, (text, f"#{text}")), None):
            self._pick(QColor(name).name())

    def _pick(self, colour: str | None) -> None:
        if colour != self.value:
            self.picked.emit(colour)

    def _open_picker(self) -> None:
        picker = QColorDialog(QColor(self.value or "grey"), self.window())
        picker.colorSelected.connect(lambda colour: self._pick(colour.name()))
        picker.finished.connect(picker.deleteLater)
        picker.open()


def qimage_of(pixels: np.ndarray) -> QImage:
    """A copy of H×W×3 uint8 for Qt."""
    height, width, _ = pixels.shape
    return QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def icon_button(icon: str, tip: str, clicked: Callable[[], object] | None = None) -> QToolButton:
    """A button with only an icon. Without `clicked`, it is a toggle."""
    widget = QToolButton(autoRaise=True)
    widget.setToolTip(tip)
    widget.setCheckable(clicked is None)
    widget.setAccessibleName(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    give_icon(widget, icon)
    if clicked:
        widget.clicked.connect(lambda: clicked())
    return widget


def button(text: str, tip: str, clicked: Callable[[], object]) -> QPushButton:
    widget = QPushButton(text, autoDefault=False)
    widget.setToolTip(tip)
    widget.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    widget.clicked.connect(lambda: clicked())
    return widget


def form(rows: Mapping[str, QWidget | QLayout]) -> QFormLayout:
    layout = QFormLayout(verticalSpacing=5, fieldGrowthPolicy=QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    layout.setContentsMargins(0, 0, 0, 0)
    for label, field in rows.items():
        layout.addRow(label, field)
    return layout


def _box(
    direction: QBoxLayout.Direction, *items: QWidget | QLayout | None, margin: int = 0, spacing: int = 6
) -> QBoxLayout:
    layout = QBoxLayout(direction)
    layout.setSpacing(spacing)
    layout.setContentsMargins(margin, margin, margin, margin)
    for item in items:
        if item is STRETCH:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item)
    return layout


row = partial(_box, QBoxLayout.Direction.LeftToRight)
column = partial(_box, QBoxLayout.Direction.TopToBottom)


class Pane(QWidget):
    """A view under a header with its title and controls."""

    def __init__(self, title: str, view: QWidget, *controls: QWidget) -> None:
        super().__init__()
        self.maximise = icon_button("arrow-expand", "Show this view alone")
        header = row(Label(title, role="title"), STRETCH, *controls, self.maximise, spacing=3)
        header.setContentsMargins(8, 2, 2, 2)
        view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(column(header, view, spacing=0))
