"""The top-down view."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent

from scanpaint.camera import Camera, height_above_ground
from scanpaint.cloud import LocalBox, on_ground
from scanpaint.edits import Edit, Region, plan_lines, with_imported
from scanpaint.raster import plan_axes
from scanpaint_app.tools.measuring import rectangle
from scanpaint_app.tools.tool import Outline
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import ColourBy
from scanpaint_app.ui.theme import ACCENT, CLIP_BOX
from scanpaint_app.views.image_view import MOST_DRAWN_POSES, ImageView, draw_tag
from scanpaint_app.views.plan_image import PlanArea, PlanFrame, PlanRequest, PlanStyle, render_plan
from scanpaint_app.workers.worker import Worker

MOST_PIXELS = 900_000
"""The largest plan that is rasterized, whatever the screen, so that panning stays quick."""
OPENING_WIDTH = 70.0
"""The metres across the plan when a cloud opens."""
_CAMERA_PIXELS = 45
_SCALE_BAR_PIXELS = 110


class PlanView(ImageView):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(toolbox, y_down=False)
        self._axes = plan_axes(0)
        self._previewed: tuple[Edit, ...] = ()
        self._previewed_outline: Outline | None = None
        self._mask: Region | None = None
        self._style = PlanStyle()
        self.worker = Worker(render_plan, self)
        self.worker.done.connect(self._show_plan)
        self.box.setLimits(minXRange=0.5, maxXRange=1e6)
        self._camera: Camera | None = None
        self.document.opened.connect(self.centre_on_camera)
        self.document.changed.connect(self._keep_camera_in_sight)
        toolbox.aids.turned.connect(self._follow_turn)
        for signal in (self.box.sigRangeChanged, self.box.sigResized, self.document.shown_changed, toolbox.changed):
            signal.connect(self.refresh)

    def fit(self) -> None:
        if self.document.is_open:
            self._fit(self.document.scene.block_bounds.reshape(-1, 3))

    def preview(self, edits: Sequence[Edit]) -> None:
        """Show edits that are not in the project, such as a drawing's, and at first go to them. None ends it."""
        is_new = not self._previewed
        self._previewed = tuple(edits)
        lines = [line for edit in edits for line in plan_lines(edit, self.document.scene.frame)]
        self._previewed_outline = Outline.of_lines(lines) if lines else None
        if lines and is_new:
            self._fit(np.concatenate(lines))
        self.refresh()
        self.viewport().update()

    def _fit(self, positions: np.ndarray) -> None:
        places = positions[:, :2] @ self._axes.T
        (left, bottom), (right, top) = (places.min(axis=0) - 1).tolist(), (places.max(axis=0) + 1).tolist()
        self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0.03)

    def _follow_turn(self) -> None:
        """Turn about the middle of the view."""
        shown = self.box.viewRect()
        middle = shown.center().toTuple() @ self._axes
        self._axes = plan_axes(self.toolbox.aids.turn)
        self._forget()
        self.worker.request = None
        self._look(QPointF(*self._axes @ middle), shown.width())
        self.refresh()

    def centre_on_camera(self) -> None:
        if self.document.is_open:
            width = max(OPENING_WIDTH, 1.5 * height_above_ground(self.document.camera, self.document.scene))
            self._look(self._ahead(OPENING_WIDTH / 6), width)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        """Keep the middle, and the width in metres."""
        before = self.box.viewRect() if event else None
        super().resizeEvent(event)
        if before:
            self._look(before.center(), before.width())

    def _look(self, middle: QPointF, width: float) -> None:
        part = QRectF(0, 0, width, width * self.height() / self.width())
        part.moveCenter(middle)
        self.look_at(part)

    def _ahead(self, metres: float) -> QPointF:
        camera = self.document.camera
        place = self.document.scene.frame.to_local(camera.position) - camera.rotation[:, 2] * metres
        return QPointF(*self._axes @ place[:2])

    def _keep_camera_in_sight(self) -> None:
        """Pan to the camera and the street in front of it, unless it is being placed in this view."""
        if self.document.is_open and self.document.camera is not self._camera:
            self._camera = self.document.camera
            shown = self.box.viewRect()
            reach = 0.6 * min(shown.width(), shown.height())
            if not (self._is_working or (shown.contains(self._ahead(0)) and shown.contains(self._ahead(reach)))):
                self._look(self._ahead(reach / 2), shown.width())

    def show_as(self, style: PlanStyle, ceiling: float) -> None:
        self._style = style
        self.ceiling = ceiling
        self.refresh()

    def show_mask(self, mask: Region | None) -> None:
        self._mask = mask
        self.refresh()

    def refresh(self) -> None:
        document = self.document
        pointer = self.toolbox.pointer
        is_painted_here = pointer is not None and pointer.surface.camera is None
        if not document.is_open or (document.is_draft and not is_painted_here):
            return  # the cores are better spent on the picture
        (left, right), (bottom, top) = self.box.viewRange()
        screen_pixel = (right - left) / self.width() / self.devicePixelRatioF()
        pixel = max(screen_pixel, math.sqrt((right - left) * (top - bottom) / MOST_PIXELS))
        area = PlanArea((left, bottom, right, top), pixel, self.toolbox.aids.turn, self.ceiling, self.toolbox.view_box)
        is_generated = self._style.by is ColourBy.GENERATED and document.generator.colours_points
        look = (document.generator, document.month) if is_generated else None
        edits = document.project.shown_edits, with_imported(document.shown_edits, self._previewed)
        self.worker.submit(PlanRequest(document.scene, area, *edits, self._mask, self._style, look))

    def _show_plan(self, frame: PlanFrame) -> None:
        plan = frame.plan
        if frame.request.scene is self.document.scene and frame.request.area.turn == self.toolbox.aids.turn:
            rows, columns = plan.index.shape
            extent = QRectF(plan.corner[0], plan.corner[1], columns * plan.pixel, rows * plan.pixel)
            self.legend = frame.legend
            self.colours = frame.pixels if frame.request.look else None
            self.show_image(frame.pixels, extent, plan, frame.channels)

    def outlines(self) -> Iterator[Outline]:
        document = self.document
        frame = self.document.scene.frame
        if cameras := document.cameras[:: len(document.cameras) // MOST_DRAWN_POSES + 1]:
            yield Outline(frame.to_local([camera.position for camera in cameras]), colour=ACCENT)
        camera = document.camera
        eye = frame.to_local(camera.position)
        reach = _CAMERA_PIXELS * self.box.viewPixelSize()[0]
        sides = camera.lens.rays([0, camera.lens.width], camera.lens.cy) @ camera.rotation.T * reach
        yield Outline(np.array([eye + sides[0], eye, eye + sides[1]]), eye[None], colour="#7db4ff")
        if box := document.project.clip_box:
            yield Outline(rectangle(*on_ground(document.scene, LocalBox.of(box, frame).corners)), colour=CLIP_BOX)
        if self._previewed_outline:
            yield self._previewed_outline
        yield from super().outlines()

    def drawForeground(self, painter: QPainter, exposed: QRectF | QRect) -> None:
        super().drawForeground(painter, exposed)
        if self.surface:
            pixel = self.box.viewPixelSize()[0]
            y = self.height() - 10
            decade = 10 ** math.floor(math.log10(_SCALE_BAR_PIXELS * pixel))
            metres = max(decade * step for step in (1, 2, 5) if decade * step <= (_SCALE_BAR_PIXELS + 1e-3) * pixel)
            painter.setPen(QPen(QColor("white"), 2))
            painter.drawLine(QPointF(10, y), QPointF(10 + metres / pixel, y))
            draw_tag(painter, QPointF(9, y - 24), f"{metres:g} m")
            if self.toolbox.aids.turn:
                _draw_north_arrow(painter, QPointF(26, y - 52), QPointF(*self._axes[:, 1] * [1, -1]))


def _draw_north_arrow(painter: QPainter, middle: QPointF, north: QPointF) -> None:
    aside = QPointF(-north.y(), north.x())
    painter.setPen(QColor("black"))
    painter.setBrush(QColor("white"))
    corners = (6.0, 0.0), (-14.0, 6.0), (-9.0, 0.0), (-14.0, -6.0)
    painter.drawPolygon([middle + north * ahead + aside * right for ahead, right in corners])
    painter.setPen(QColor("white"))
    painter.drawText(QRectF(middle + north * 14.0 - QPointF(8, 8), QSizeF(16, 16)), Qt.AlignmentFlag.AlignCenter, "N")
