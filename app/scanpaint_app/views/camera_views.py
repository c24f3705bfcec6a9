"""The two views through the camera: what the network is given, and what it makes of it."""

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPen

from scanpaint.months import describe_month
from scanpaint_app.state.frames import ComparisonMode, PreviewFrame
from scanpaint_app.state.preview import photo_of
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.option_labels import without_flags
from scanpaint_app.views.image_view import ImageView, draw_tag

_GRAB_PIXELS = 8
"""How near a press must be to the wipe's line to drag it."""


class ScanView(ImageView):
    _extent = QRectF()

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(toolbox, y_down=True)
        self.frame: PreviewFrame | None = None

    def show_frame(self, frame: PreviewFrame) -> None:
        lens = frame.request.camera.lens
        extent = QRectF(0, 0, lens.width, lens.height)
        self._show_pixels(frame, extent)
        self.frame = frame
        self.notice = without_flags(frame.notice)
        if extent != self._extent:
            self._extent = extent
            self.fit()

    def fit(self) -> None:
        if self._extent.isValid():
            self.look_at(self._extent)

    def _show_pixels(self, frame: PreviewFrame, extent: QRectF) -> None:
        self.legend = frame.legend
        self.colours = frame.picture if frame.request.scene.rgb is None else None
        self.show_image(frame.scan, extent, frame.surface, frame.channels)


class PictureView(ScanView):
    """The generated picture. A comparison picture shows left of a line that can be dragged."""

    wipe = 0.5
    _is_wiping = False

    def _show_pixels(self, frame: PreviewFrame, extent: QRectF) -> None:
        pixels = frame.picture
        if frame.comparison_picture is not None:
            split = round(self.wipe * pixels.shape[1])
            pixels = np.hstack([frame.comparison_picture[:, :split], pixels[:, split:]])
        self.colours = pixels
        self.show_image(pixels, extent, frame.surface, frame.channels)

    def wipe_x(self) -> float | None:
        if self.frame is None or self.frame.comparison_picture is None:
            return None
        return float(self.to_widget(np.array([[self.wipe * self._extent.width(), 0]]))[0, 0])

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x = self.wipe_x()
        self._is_wiping = x is not None and abs(event.position().x() - x) < _GRAB_PIXELS
        if not self._is_wiping:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_wiping and self.frame:
            self.wipe = min(max(self.box.mapSceneToView(event.position()).x() / self._extent.width(), 0.02), 0.98)
            self.show_frame(self.frame)
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_wiping = False
        super().mouseReleaseEvent(event)

    def drawForeground(self, painter: QPainter, exposed: QRectF | QRect) -> None:
        super().drawForeground(painter, exposed)
        if self.frame is None or (options := self.frame.request.options).comparison is None:
            return
        if (x := self.wipe_x()) is None:
            draw_tag(painter, QPointF(8, 8), photo_of(self.frame.raster.camera)[1])
            return
        left, right = {
            ComparisonMode.MONTH: (describe_month(options.comparison_month), describe_month(self.frame.request.month)),
            ComparisonMode.UNEDITED: ("before", "after"),
            ComparisonMode.PHOTO: ("photo", "generated"),
        }[options.comparison]
        painter.setPen(QPen(QColor("white"), 1.5))
        painter.setBrush(QColor("white"))
        painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))
        painter.drawEllipse(QPointF(x, self.height() / 2), 6, 6)
        draw_tag(painter, QPointF(x - 6, 8), left, leftwards=True)
        draw_tag(painter, QPointF(x + 6, 8), right)
