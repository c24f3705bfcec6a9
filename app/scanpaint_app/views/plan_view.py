"""The top-down view."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRect, QRectF
from PySide6.QtGui import QColor, QPainter, QPen, QResizeEvent

from scanpaint.camera import Camera, height_above_ground
from scanpaint.cloud import LocalBox, Scene, on_ground
from scanpaint.colourize import LiveColours
from scanpaint.edits import Channels, Edit, Region, Replay
from scanpaint.generator import Generator
from scanpaint.raster import GROUND_CEILING, Plan
from scanpaint_app.tools.measuring import rectangle
from scanpaint_app.tools.tool import Outline
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import ColourBy, Legend, colour_image, material_image, reflectance_image
from scanpaint_app.ui.theme import ACCENT, CLIP_BOX
from scanpaint_app.views.image_view import MOST_DRAWN_POSES, ImageView, draw_tag
from scanpaint_app.workers.worker import Worker

MOST_PIXELS = 900_000
"""The largest plan that is rasterized, whatever the screen, so that panning stays quick."""
OPENING_WIDTH = 70.0
"""The metres across the plan when a cloud opens."""
_CAMERA_PIXELS = 45
_SCALE_BAR_PIXELS = 110


@dataclass(frozen=True)
class _PlanRequest:
    area: tuple[Scene, tuple[float, ...], float, float]
    """The arguments of `_plan_of`."""
    edits: tuple[Edit, ...]
    mask: Region | None
    by: ColourBy
    look: tuple[Generator, float | None] | None
    """The model and the month, if the plan shows generated colour."""


class _PlanFrame(NamedTuple):
    request: _PlanRequest
    plan: Plan
    channels: Channels
    pixels: np.ndarray
    legend: Legend = ()


@lru_cache(1)
def _plan_of(scene: Scene, box: tuple[float, ...], pixel: float, ceiling: float) -> tuple[Plan, Replay, LiveColours]:
    """The plan, which is kept while only the edits change."""
    plan = Plan(scene, np.reshape(box, (2, 3)), pixel, ceiling)
    plan.samples.is_ground  # noqa: B018 - computed here, not at the first mouse move
    return plan, Replay(plan.samples), LiveColours(plan.samples)


def _render(request: _PlanRequest) -> _PlanFrame:
    """The worker's half of the view."""
    plan, replay, live = _plan_of(*request.area)
    channels = replay(request.edits)
    if request.look:
        generator, month = request.look
        colours = live.update(generator, channels, month).rgb
        return _PlanFrame(request, plan, channels, colour_image(plan, colours, channels, request.mask))
    if request.by is ColourBy.MATERIAL:
        return _PlanFrame(request, plan, channels, *material_image(plan, channels, request.mask))
    return _PlanFrame(request, plan, channels, reflectance_image(plan, channels, request.mask))


class PlanView(ImageView):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__(toolbox, y_down=False)
        self._ceiling = np.inf
        self._mask: Region | None = None
        self.by = ColourBy.REFLECTANCE
        self.worker = Worker(_render, self)
        self.worker.done.connect(self._show_plan)
        self.box.setLimits(minXRange=0.5, maxXRange=1e6)
        self._camera: Camera | None = None
        self.document.opened.connect(self.centre_on_camera)
        self.document.changed.connect(self._keep_camera_in_sight)
        for signal in (self.box.sigRangeChanged, self.box.sigResized, self.document.shown_changed, toolbox.changed):
            signal.connect(self.refresh)

    def fit(self) -> None:
        if self.document.is_open:
            (west, south, _), (east, north, _) = self.document.scene.bounds.tolist()
            self.box.setRange(xRange=(west, east), yRange=(south, north), padding=0.03)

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
        return QPointF(*(self.document.scene.frame.to_local(camera.position) - camera.rotation[:, 2] * metres)[:2])

    def _keep_camera_in_sight(self) -> None:
        """Pan to the camera and the street in front of it, unless it is being placed in this view."""
        if self.document.is_open and self.document.camera is not self._camera:
            self._camera = self.document.camera
            shown = self.box.viewRect()
            reach = 0.6 * min(shown.width(), shown.height())
            if not (self._is_working or (shown.contains(self._ahead(0)) and shown.contains(self._ahead(reach)))):
                self._look(self._ahead(reach / 2), shown.width())

    def show_ground_only(self, ground_only: bool) -> None:
        self._ceiling = GROUND_CEILING if ground_only else np.inf
        self.refresh()

    def colour_by(self, by: ColourBy) -> None:
        self.by = by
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
        (west, east), (south, north) = self.box.viewRange()
        box = np.array([[west, south, -np.inf], [east, north, np.inf]])
        screen_pixel = (east - west) / self.width() / self.devicePixelRatioF()
        pixel = max(screen_pixel, math.sqrt((east - west) * (north - south) / MOST_PIXELS))
        if clip := self.toolbox.view_box:
            box = box.clip(*LocalBox.of(clip, document.scene.frame).corners)
        area = document.scene, tuple(box.ravel()), pixel, self._ceiling
        is_generated = self.by is ColourBy.GENERATED and document.generator.colours_points
        look = (document.generator, document.month) if is_generated else None
        self.worker.submit(_PlanRequest(area, document.shown_edits, self._mask, self.by, look))

    def _show_plan(self, frame: _PlanFrame) -> None:
        plan = frame.plan
        if plan.scene is self.document.scene:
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
