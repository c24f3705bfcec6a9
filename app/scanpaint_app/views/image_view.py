"""An image of the cloud that can be panned, zoomed and worked on with the tool in hand."""

from collections.abc import Callable, Iterator

import numpy as np
import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QWheelEvent

from scanpaint.edits import Channels
from scanpaint.raster import Pickable
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import Outline
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import Legend
from scanpaint_app.ui.theme import CANVAS

Button = Qt.MouseButton
Modifier = Qt.KeyboardModifier
LAZY_REPAINT_MS = 120
"""The delay before a view repaints that the mouse is not in."""
MOST_DRAWN_POSES = 300
"""A longer track is thinned in the plan and the 3D view, so that repainting stays quick."""
ZOOM_PER_NOTCH = 0.8
CLICK_PIXELS = 3
"""The movement up to which a press and release are a click."""
WIDTH_PER_NOTCH = 1.2
_TAG_PADDING = 12  # pixels
_LEGEND_GAP = 3  # pixels
_SHADE = QColor(0, 0, 0, 150)


class ImageView(pyqtgraph.GraphicsView):
    moved = Signal(QRectF)
    """Sent with the part of the image that the user has panned or zoomed to."""

    def __init__(self, toolbox: Toolbox, *, y_down: bool) -> None:
        super().__init__(background=CANVAS)
        self.toolbox = toolbox
        self.document = toolbox.document
        self.box = pyqtgraph.ViewBox(lockAspect=True, invertY=y_down, enableMenu=False, defaultPadding=0)
        self.box.disableAutoRange()
        self.image = pyqtgraph.ImageItem(axisOrder="row-major")
        self.box.addItem(self.image)
        self.setCentralItem(self.box)
        self.setRenderHints(QPainter.RenderHint.SmoothPixmapTransform)
        self.setViewportUpdateMode(self.ViewportUpdateMode.FullViewportUpdate)
        self.setMinimumSize(160, 100)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        self.surface: Pickable | None = None
        self._pixels = np.empty(0)
        self.channels = Channels.unedited(self._pixels)
        self.colours: np.ndarray | None = None
        """The image that the eyedropper takes colour from, if not from the cloud."""
        self.legend: Legend = ()
        self.ceiling = np.inf
        """The metres above the ground up to which it shows points."""
        self._placed = QRectF()
        self.notice = ""
        self._panned_from: QPointF | None = None
        self._has_panned = self._space_is_down = self._is_working = False
        self._repainting = QTimer(self, singleShot=True)
        self._repainting.timeout.connect(self.viewport().update)
        for signal in (toolbox.pointed, toolbox.changed, self.document.shown_changed):
            signal.connect(self._repaint)
        self.document.opened.connect(self._forget)

    def show_image(self, pixels: np.ndarray, extent: QRectF, surface: Pickable, channels: Channels) -> None:
        self.surface = surface
        self.channels = channels
        self.notice = ""
        if pixels is not self._pixels or extent != self._placed:
            self._pixels = pixels
            self._placed = extent
            self.image.setImage(pixels, autoLevels=False, levels=None)
            self.image.setRect(extent)

    def look_at(self, part: QRectF) -> None:
        self.box.setRange(part, padding=0)

    def outlines(self) -> Iterator[Outline]:
        """The tool's outlines. Mid-gesture only the view under the mouse has them, or the picture would be delayed."""
        pointer = self.toolbox.pointer
        is_elsewhere = self.document.is_draft and pointer is not None and not self.underMouse()
        return iter(()) if is_elsewhere and not self.toolbox.current.is_unfinished else self.toolbox.current.outlines()

    def to_widget(self, places: np.ndarray) -> np.ndarray:
        """Convert (N, 2) image coordinates to this widget's."""
        mapping = self.box.childGroup.sceneTransform()
        return places * [mapping.m11(), mapping.m22()] + [mapping.dx(), mapping.dy()]

    def _repaint(self) -> None:
        """Schedule a repaint. Mid-gesture it waits, as new frames repaint the view that matters."""
        if not self._repainting.isActive():
            self._repainting.start(0 if self.underMouse() and not self.document.is_draft else LAZY_REPAINT_MS)

    def paintEvent(self, event: QPaintEvent) -> None:
        self._repainting.stop()
        super().paintEvent(event)

    def _forget(self) -> None:
        self.surface = None
        self.notice = "Drawing…"
        self.image.clear()

    def _pointer(self, event: QMouseEvent) -> Pointer | None:
        if self.surface is None:
            return None
        place = self.box.mapSceneToView(event.position())
        shift = bool(event.modifiers() & Modifier.ShiftModifier)
        ctrl = bool(event.modifiers() & (Modifier.ControlModifier | Modifier.AltModifier))
        pixel = self.box.viewPixelSize()[0]
        return Pointer(
            self.surface, self.channels, self.colours, np.array(place.toTuple()), pixel, shift, ctrl, self.ceiling
        )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.setFocus()
        pointer = self._pointer(event)
        if event.button() != Button.LeftButton or self._space_is_down:
            self._panned_from = event.position()
            self._has_panned = False
        elif pointer:
            self._is_working = True
            self.toolbox.current.press(pointer)
            self.toolbox.point_at(pointer)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._panned_from is not None:
            self._has_panned |= (event.position() - self._panned_from).manhattanLength() > CLICK_PIXELS
            if self._has_panned:
                to_view = self.box.mapSceneToView
                self.box.translateBy(to_view(self._panned_from) - to_view(event.position()))
                self._panned_from = event.position()
                self.moved.emit(self.box.viewRect())
        elif pointer := self._pointer(event):
            (self.toolbox.current.drag if self._is_working else self.toolbox.current.hover)(pointer)
            self.toolbox.point_at(pointer)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Button.LeftButton and self._is_working:
            self._is_working = False
            self.toolbox.current.release()
        elif event.button() == Button.RightButton and not self._has_panned:
            self.toolbox.current.finish()
        self._panned_from = None
        self.toolbox.pointed.emit()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if event.button() == Button.LeftButton and self.toolbox.current.is_unfinished:
            self.toolbox.current.finish()
        else:
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        notches = event.angleDelta().y() / 120
        if event.modifiers() & Modifier.ControlModifier:
            self.toolbox.scale_width(WIDTH_PER_NOTCH**notches)
        else:
            self.box.scaleBy((ZOOM_PER_NOTCH**notches,) * 2, self.box.mapSceneToView(event.position()))
            self.moved.emit(self.box.viewRect())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_down = event.type() == QEvent.Type.KeyPress
        if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self._space_is_down = is_down
            self.viewport().setCursor(Qt.CursorShape.OpenHandCursor if is_down else Qt.CursorShape.CrossCursor)

    keyReleaseEvent = keyPressEvent

    def focusOutEvent(self, event: QEvent) -> None:
        self._space_is_down = False  # its release will go to another widget

    def leaveEvent(self, event: QEvent) -> None:
        self.toolbox.point_at(None)

    def drawForeground(self, painter: QPainter, exposed: QRectF | QRect) -> None:
        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if surface := self.surface:
            for outline in self.outlines():
                _draw_outline(painter, outline, lambda positions: self.to_widget(surface.to_image(positions)))
            _draw_legend(painter, self.legend, self.viewport().rect())
        if self.notice:
            painter.setPen(QColor("#c5cbd6"))
            wrapped = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(self.viewport().rect().adjusted(24, 0, -24, 0), wrapped, self.notice)


def _draw_outline(painter: QPainter, outline: Outline, to_widget: Callable[[np.ndarray], np.ndarray]) -> None:
    points = outline.points
    if len(points) < 50:  # in short steps, so that a line that starts behind the camera still shows
        steps = np.linspace(points[:-1], points[1:], 16, endpoint=False, axis=1)
        steps[:, 0] = points[:-1]  # also before a gap
        points = np.vstack([*steps, points[-1:]])
    line = to_widget(points).clip(-1e5, 1e5)
    path = pyqtgraph.arrayToQPath(*line.T, connect="finite")
    painter.setBrush(Qt.BrushStyle.NoBrush)
    # Pens one pixel wide take Qt's fast path; a wider one costs milliseconds for each hundred vertices.
    for colour, offset in ((_SHADE, 1), (QColor(outline.colour), 0)):
        painter.setPen(QPen(colour, 1))
        painter.drawPath(path.translated(offset, offset))
    painter.setPen(_SHADE)
    painter.setBrush(QColor(outline.colour))
    for positions, radius in ((outline.midpoints, 2.2), (outline.handles, 3.5)):
        if positions is not None:
            handles = to_widget(positions)
            for x, y in handles[(np.abs(handles) < 1e4).all(axis=1)]:
                painter.drawEllipse(QPointF(x, y), radius, radius)
    if outline.label and np.isfinite(line[-1]).all():
        x, y = line[-1]
        leftwards = x > 0.7 * painter.viewport().width() / painter.device().devicePixelRatioF()
        draw_tag(painter, QPointF(x + (-12 if leftwards else 12), max(y - 26, 0)), outline.label, leftwards=leftwards)


def _draw_legend(painter: QPainter, legend: Legend, area: QRect) -> None:
    """Draw swatches and names over the top of a view, in as many rows as they need."""
    corner = QPointF(_LEGEND_GAP, _LEGEND_GAP)
    metrics = painter.fontMetrics()
    for name, colour in legend:
        text = f"     {name}"
        width = metrics.horizontalAdvance(text) + _TAG_PADDING
        if corner.x() + width > area.width():
            corner = QPointF(_LEGEND_GAP, corner.y() + metrics.height() + 2 * _LEGEND_GAP)
        draw_tag(painter, corner, text)
        painter.fillRect(QRectF(corner.x() + 6, corner.y() + metrics.height() / 2 - 3, 10, 10), QColor(*colour))
        corner += QPointF(width + _LEGEND_GAP, 0)


def draw_tag(painter: QPainter, corner: QPointF, text: str, *, leftwards: bool = False) -> None:
    """Draw text on a dark patch, so that it can be read over any image."""
    metrics = painter.fontMetrics()
    width = metrics.horizontalAdvance(text) + _TAG_PADDING
    tag = QRectF(corner.x() - width * leftwards, corner.y(), width, metrics.height() + 4)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_SHADE)
    painter.drawRoundedRect(tag, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)
