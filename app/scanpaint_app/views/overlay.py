"""Lines and text drawn over an image, readable on any background."""

from collections.abc import Callable

import numpy as np
import pyqtgraph
from PySide6.QtCore import QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from scanpaint_app.tools.tool import Outline

_SHADE = QColor(0, 0, 0, 150)


def draw_outline(painter: QPainter, outline: Outline, to_widget: Callable[[np.ndarray], np.ndarray]) -> None:
    points = outline.points
    if len(points) < 20:  # in short steps, so that a line that starts behind the camera still shows
        steps = np.linspace(0, len(points) - 1, 16 * len(points) - 15)
        points = np.column_stack([np.interp(steps, np.arange(len(points)), axis) for axis in points.T])
    line = to_widget(points).clip(-1e5, 1e5)
    path = pyqtgraph.arrayToQPath(*line.T, connect="finite")
    painter.setBrush(Qt.BrushStyle.NoBrush)
    # Pens one pixel wide take Qt's fast path; a wider one costs milliseconds for each hundred vertices.
    for colour, offset in ((_SHADE, 1), (QColor(outline.colour), 0)):
        painter.setPen(QPen(colour, 1))
        painter.drawPath(path.translated(offset, offset))
    if outline.handles is not None:
        painter.setPen(_SHADE)
        painter.setBrush(QColor(outline.colour))
        handles = to_widget(outline.handles)
        for x, y in handles[(np.abs(handles) < 1e4).all(axis=1)]:
            painter.drawEllipse(QPointF(x, y), 3.5, 3.5)
    if outline.label and np.isfinite(line[-1]).all():
        draw_tag(painter, QPointF(*line[-1]) + QPointF(12, -26), outline.label)


def draw_tag(painter: QPainter, corner: QPointF, text: str, *, leftwards: bool = False) -> None:
    metrics = painter.fontMetrics()
    width = metrics.horizontalAdvance(text) + 12
    tag = QRectF(corner.x() - width * leftwards, corner.y(), width, metrics.height() + 4)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(_SHADE)
    painter.drawRoundedRect(tag, 4, 4)
    painter.setPen(QColor("white"))
    painter.drawText(tag, Qt.AlignmentFlag.AlignCenter, text)


def draw_notice(painter: QPainter, area: QRect, text: str) -> None:
    painter.setPen(QColor("#c5cbd6"))
    painter.drawText(area.adjusted(24, 0, -24, 0), Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap, text)
