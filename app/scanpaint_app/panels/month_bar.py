"""The month slider, under the views."""

from PySide6.QtCore import QElapsedTimer, QRectF, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QColor, QLinearGradient, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractSlider, QToolButton, QWidget

from scanpaint.months import AS_SCANNED, DEFAULT, FIRST, LAST, NAMES, describe_month, wrap
from scanpaint_app.state.document import TAPPED_MS, Document
from scanpaint_app.ui.theme import ACCENT
from scanpaint_app.ui.widgets import Label, icon_button, row

STEPS = 100
"""The slider's steps in one month."""
MONTHS_A_SECOND = 1.0
_TICK_MS = 33
_MARGIN = 10
"""Pixels at each end of the slider, which leave room for its handle."""
_SEASONS = {0: "#a9c3de", 0.17: "#a9c3de", 0.3: "#a6d46b", 0.54: "#3f9a52", 0.79: "#dd9333", 0.93: "#a9c3de"}
"""The slider's colours, by their share of a northern year."""


class MonthSlider(QAbstractSlider):
    """A slider painted with the seasons. A press jumps to the month under the mouse, unlike a stock slider."""

    is_southern = False
    has_month = True
    """False while the scan's own season is shown, when there is no handle."""

    def __init__(self) -> None:
        super().__init__(orientation=Qt.Orientation.Horizontal)
        self.setAccessibleName("Month")
        self.setToolTip("Month (Left, Right)")
        self.setRange(round(FIRST * STEPS), round(LAST * STEPS))
        self.setSingleStep(STEPS // 10)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setMinimumSize(360, 38)

    def x_of(self, month: float) -> float:
        return _MARGIN + (month - FIRST) / 12 * (self.width() - 2 * _MARGIN)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton:
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            self.setValue(round(STEPS * (FIRST + 12 * (event.position().x() - _MARGIN) / (self.width() - 2 * _MARGIN))))
            if not self.has_month:  # the hidden handle may be just here, so that the value has not changed
                self.valueChanged.emit(self.value())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def paintEvent(self, event: QPaintEvent) -> None:
        month = self.value() / STEPS
        left = self.x_of(FIRST)
        right = self.x_of(LAST)
        shift = self.is_southern * (right - left) / 2
        year = QLinearGradient(left + shift, 0, right + shift, 0)
        year.setSpread(QLinearGradient.Spread.RepeatSpread)
        year.setStops([(place, QColor(colour)) for place, colour in _SEASONS.items()])
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setOpacity(1 if self.isEnabled() else 0.4)
            for number, name in enumerate(NAMES, 1):
                cell = QRectF(self.x_of(number - 0.5), 8, (right - left) / 12, 6)
                painter.fillRect(cell.adjusted(0.5, 0, -0.5, 0), year)
                is_current = self.has_month and abs(month - number) <= 0.5
                painter.setPen((self.palette().text() if is_current else self.palette().placeholderText()).color())
                painter.drawText(cell.adjusted(0, 12, 0, 24), Qt.AlignmentFlag.AlignCenter, name[:3])
            if self.has_month:
                painter.setPen(QPen(QColor(ACCENT), 3))
                painter.setBrush(QColor("white"))
                painter.drawEllipse(QRectF(self.x_of(month) - 7, 4, 14, 14))


class MonthBar(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.slider = MonthSlider()
        self._name = Label(role="title")
        self.play = icon_button("play", "Play the year (Y)")
        self.as_scanned = QToolButton()
        self.as_scanned.setText(AS_SCANNED.capitalize())
        self.as_scanned.setToolTip("The measured colour, with no change of season (Home)")
        self.as_scanned.setCheckable(True)
        self.as_scanned.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.as_scanned.hide()
        self.as_scanned.clicked.connect(self.toggle_as_scanned)
        self._name.setFixedWidth(self.fontMetrics().horizontalAdvance("early September") + 24)
        self.setLayout(row(self.play, self._name, self.as_scanned, self.slider, margin=4))
        self._timer = QTimer(self, interval=_TICK_MS)
        self._clock = QElapsedTimer()
        self._timer.timeout.connect(lambda: self.step(self._clock.restart() / 1000 * MONTHS_A_SECOND))
        self.play.toggled.connect(self._play)
        self.slider.valueChanged.connect(lambda value: self._go_to(value / STEPS))
        self.slider.sliderPressed.connect(lambda: self.play.setChecked(False))
        self.slider.sliderReleased.connect(document.end_draft)
        document.opened.connect(self._start_afresh)
        document.changed.connect(self._show)

    def step(self, months: float) -> None:
        self._go_to(round(wrap((self.document.month or self.slider.value() / STEPS) + months), 2))

    def toggle_as_scanned(self) -> None:
        """Go to the scan's own season, or from there back to the last month."""
        self.play.setChecked(False)
        if self.document.has_measured_colour:
            self.document.set(month=None if self.document.month else self.slider.value() / STEPS)

    def _start_afresh(self) -> None:
        self.play.setChecked(False)
        self.slider.is_southern = self.document.scene.frame.is_southern
        with QSignalBlocker(self.slider):
            self.slider.setValue(round(DEFAULT * STEPS))
        self.slider.update()

    def _go_to(self, month: float) -> None:
        self.document.begin_draft(TAPPED_MS)
        self.document.set(month=month)

    def _play(self, is_playing: bool) -> None:
        self._clock.start()
        (self._timer.start if is_playing else self._timer.stop)()

    def _show(self) -> None:
        month = self.document.month
        self._name.setText(describe_month(month))
        self.as_scanned.setVisible(self.document.has_measured_colour)
        self.as_scanned.setChecked(month is None)
        if self.slider.has_month != (month is not None):
            self.slider.has_month = month is not None
            self.slider.update()
        if month is not None:
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(month * STEPS))
