"""The 3D view."""

from collections.abc import Callable
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QObject, Qt, QTimer, Signal
from PySide6.QtGui import QOffscreenSurface, QOpenGLContext
from PySide6.QtWidgets import QWidget
from vispy.app import Canvas
from vispy.color import Color

from scanpaint.camera import Camera
from scanpaint.cloud import LocalBox, LocalFrame
from scanpaint_app.tools.measuring import rectangle
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.theme import ACCENT, CLIP_BOX, HIGHLIGHT
from scanpaint_app.ui.widgets import Number, column, icon_button
from scanpaint_app.views.cloud_tools import CloudTools
from scanpaint_app.views.image_view import CLICK_PIXELS, MOST_DRAWN_POSES, WIDTH_PER_NOTCH, ZOOM_PER_NOTCH
from scanpaint_app.views.orbit import Orbit
from scanpaint_app.views.point_painter import PointPainter

PICKED_AMONG = 700_000
"""The points that a double-click searches. They come first in drawing order, so they are an even sample."""
_DEGREES_PER_PIXEL = 0.3
_POSE_PIXELS = 14
_POINT_PIXELS = 5
"""How near a click must be to a pose, and a double-click to a point."""
_RETRY_MS = 60
_LEFT, _RIGHT, _MIDDLE = 1, 2, 3
"""VisPy's numbers for the buttons."""
_EVERYWHERE = np.array([[-1e9] * 3, [1e9] * 3])


def has_opengl() -> bool:
    context = QOpenGLContext()
    surface = QOffscreenSurface()
    surface.create()
    works = context.create() and context.makeCurrent(surface) and context.format().version() >= (2, 1)
    context.doneCurrent()
    return works and not context.isOpenGLES()


class CloudView(QWidget):
    pivot_moved = Signal()

    def __init__(self, toolbox: Toolbox, may_draw: Callable[[], bool]) -> None:
        """More points are drawn only while `may_draw`: software OpenGL needs the cores that the picture needs."""
        super().__init__()
        self.toolbox = toolbox
        self.document = toolbox.document
        self._may_draw = may_draw
        self.orbit = Orbit(np.zeros(3), 30, 0, -20)
        self.point_size = Number(1, 12, 1, " px", 0)
        self.point_size.setToolTip("Point size")
        self.point_size.show_value(2)
        self.eye_dome = icon_button("box-shadow", "Eye-dome lighting")
        self.eye_dome.setChecked(True)
        self.uses_tool = icon_button("brush", "Use the tool here. Orbit with the middle button, or Space and a drag.")
        self.tools = CloudTools(toolbox, self)
        self._space_is_down = False
        self.positions = self.colours = np.empty((0, 3), np.float32)
        self._follows_camera = True
        self._marked: tuple[Any, ...] = ()
        self._lines = self._pose_lines = np.empty((0, 6), np.float32)

        self.canvas = Canvas(app="pyside6", keys=None, vsync=False)
        self.canvas.events.ignore_callback_errors = False
        self.painter = PointPainter()
        # As a window of its own, or Qt would send every repaint of the other views through OpenGL as well.
        self.canvas.native.setAttribute(Qt.WidgetAttribute.WA_DontCreateNativeAncestors)
        self.setLayout(column(self.canvas.native))
        self.canvas.native.setAttribute(Qt.WidgetAttribute.WA_NativeWindow)
        self.setMinimumSize(160, 100)
        mouse_events = "mouse_press", "mouse_move", "mouse_wheel", "mouse_release", "mouse_double_click"
        for event in ("draw", "resize", "key_press", "key_release", *mouse_events):
            self.canvas.events[event].connect(getattr(self, f"on_{event}"))
        for signal in (self.point_size.picked, self.eye_dome.toggled):
            signal.connect(lambda: self.canvas.update())
        self._refining = QTimer(self, singleShot=True)
        self._refining.timeout.connect(self._refine)
        self.document.opened.connect(self._start_afresh)
        self.document.changed.connect(self._mark_cameras)
        toolbox.changed.connect(self._mark_cameras)
        self.uses_tool.toggled.connect(self._switch_tool)
        for signal in (self.pivot_moved, self.document.changed, toolbox.changed):
            signal.connect(self._prepare_tool)
        toolbox.pointed.connect(self._follow_tool)

    @property
    def is_idle(self) -> bool:
        return self.painter.is_complete or not self.isVisible()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Repaint what a closed menu uncovers. Beside a native OpenGL widget, Qt does not (X11 with no compositor)."""
        if event.type() == QEvent.Type.Expose:
            self.window().update()
        return False

    def show_points(self, positions: np.ndarray, colours: np.ndarray) -> None:
        self.positions = positions
        self.colours = colours
        self.painter.set_points(positions, colours)
        self._refining.start(0)

    def fit(self) -> None:
        if len(self.positions):
            low, high = np.percentile(self.positions[:20_000], [1, 99], axis=0)
            self._move(Orbit((low + high) / 2, 1.1 * float(np.linalg.norm(high - low)) + 1, self.orbit.yaw, -40))
            self._prepare_tool()

    def follow_camera(self) -> None:
        self._follows_camera = True
        self._marked = ()
        self._mark_cameras()

    def on_draw(self, event: Any) -> None:
        box = self.toolbox.view_box
        low, high = LocalBox.of(box, self.document.scene.frame).corners if box else _EVERYWHERE
        uniforms: dict[str, object] = {
            "world_to_clip": self.orbit.world_to_clip(*self.canvas.size).T,
            "low": low,
            "high": high,
            "size": self.point_size.value() * self.devicePixelRatioF(),
            "focus": self.orbit.distance,
        }
        is_shaded = self.eye_dome.isChecked()
        outlines = self.tools.outlines() if self.uses_tool.isChecked() else ()
        lines = np.concatenate([self._lines, *(_segments(_pairs(one.points), one.colour) for one in outlines)])
        self.painter.draw(self.canvas.physical_size, uniforms, is_shaded, lines, add=self._may_draw())
        if not self.painter.is_complete:
            self._refining.start(1)

    def on_resize(self, event: Any) -> None:
        self._prepare_tool()

    def on_key_press(self, event: Any) -> None:
        if event.key == "Space":
            self._space_is_down = event.type == "key_press"

    on_key_release = on_key_press

    def leaveEvent(self, event: QEvent) -> None:
        self._space_is_down = False  # its release may go to another widget
        self.toolbox.point_at(None)

    def on_mouse_press(self, event: Any) -> None:
        if self._is_with_tool and event.button == _LEFT:
            self.tools.press(event, self.orbit)

    def on_mouse_move(self, event: Any) -> None:
        is_for_tool = self._is_with_tool and (not event.is_dragging or event.press_event.button == _LEFT)
        if is_for_tool or self.tools.is_working:
            self.tools.move(event, self.orbit)
        elif event.is_dragging and event.last_event:
            right, down = event.pos - event.last_event.pos
            orbiting_buttons = (_LEFT, _MIDDLE) if self.uses_tool.isChecked() else (_LEFT,)
            if event.press_event.button in orbiting_buttons and "Shift" not in event.modifiers:
                self._move(self.orbit.turned(_DEGREES_PER_PIXEL * right, _DEGREES_PER_PIXEL * down))
            else:
                self._move(self.orbit.panned(right / self.width(), down / self.width()))

    def on_mouse_wheel(self, event: Any) -> None:
        if self._is_with_tool and "Control" in event.modifiers:
            self.toolbox.scale_width(WIDTH_PER_NOTCH ** event.delta[1])
        else:
            right, down = (event.pos - np.array(self.canvas.size) / 2) / self.width()
            self._move(self.orbit.zoomed(ZOOM_PER_NOTCH ** event.delta[1], right, down))
            self._prepare_tool()

    def on_mouse_release(self, event: Any) -> None:
        is_click = event.press_event and np.abs(event.pos - event.press_event.pos).max() < CLICK_PIXELS
        if self.tools.is_working and event.button == _LEFT:
            self.tools.release()
        elif self._is_with_tool:
            if is_click and event.button == _RIGHT:
                self.toolbox.current.finish()
        elif is_click and event.button == _LEFT and self.document.cameras:
            eyes = self.document.scene.frame.to_local([camera.position for camera in self.document.cameras])
            pixels = np.linalg.norm(self.orbit.to_screen(eyes, *self.canvas.size)[0] - event.pos, axis=1)
            if pixels.min() < _POSE_PIXELS:
                self._follows_camera = False
                self.document.go_to_pose(int(pixels.argmin()))
        self.pivot_moved.emit()

    def on_mouse_double_click(self, event: Any) -> None:
        if self._is_with_tool:
            self.toolbox.current.finish()
            return
        positions = self.positions[:PICKED_AMONG]
        pixels, depth = self.orbit.to_screen(positions, *self.canvas.size)
        under = np.flatnonzero((np.abs(pixels - event.pos) < _POINT_PIXELS).all(axis=1))
        if len(under):
            self._move(self.orbit.about(positions[under[depth[under].argmin()]].astype(float)))
            self.pivot_moved.emit()

    @property
    def _is_with_tool(self) -> bool:
        return self.uses_tool.isChecked() and not self._space_is_down

    def _switch_tool(self, is_on: bool) -> None:
        self.canvas.native.setCursor(Qt.CursorShape.CrossCursor if is_on else Qt.CursorShape.ArrowCursor)
        self.canvas.native.setFocus()
        self._prepare_tool()
        self.canvas.update()

    def _prepare_tool(self) -> None:
        if self.uses_tool.isChecked():
            self.tools.look_from(self.orbit, tuple(self.canvas.size))

    def _follow_tool(self) -> None:
        if self.uses_tool.isChecked() and self.underMouse():
            self.canvas.update()

    def _move(self, orbit: Orbit) -> None:
        self.orbit = orbit
        self._follows_camera = False
        self.canvas.update()

    def _refine(self) -> None:
        if self._may_draw():
            self.canvas.update()
        else:
            self._refining.start(_RETRY_MS)

    def _start_afresh(self) -> None:
        self.show_points(np.empty((0, 3), np.float32), np.empty((0, 3), np.uint8))
        self.follow_camera()

    def _mark_cameras(self) -> None:
        document = self.document
        if not document.is_open or document.is_draft:
            return
        marked = document.cameras, document.camera, document.project.clip_box, self.toolbox.view_box
        if marked == self._marked:
            return
        frame = document.scene.frame
        if marked[:1] != self._marked[:1]:
            self._pose_lines = _pose_lines(document.cameras, frame)
        lines = [self._pose_lines, _segments(_frustum(document.camera, frame, 1.3), HIGHLIGHT)]
        if box := document.project.clip_box:
            lines.append(_segments(_box_edges(*LocalBox.of(box, frame).corners), CLIP_BOX))
        self._marked = marked
        self._lines = np.concatenate(lines)
        if self._follows_camera:
            self.orbit = Orbit.following(document.camera, document.scene)
            self.pivot_moved.emit()
        self._refining.start(0)


def _pose_lines(cameras: tuple[Camera, ...], frame: LocalFrame) -> np.ndarray:
    eyes = frame.to_local(np.reshape([camera.position for camera in cameras], (-1, 3)))
    frustums = [_frustum(camera, frame, 0.6) for camera in cameras[:: len(cameras) // MOST_DRAWN_POSES + 1]]
    return _segments(np.concatenate([_pairs(eyes), *frustums]), ACCENT)


def _frustum(camera: Camera, frame: LocalFrame, size: float) -> np.ndarray:
    lens = camera.lens
    eye = frame.to_local(camera.position)
    rays = lens.rays(np.array([0, 1, 1, 0, 0]) * lens.width, np.array([0, 0, 1, 1, 0]) * lens.height)
    corners = eye + size * rays @ camera.rotation.T
    return np.concatenate([_pairs(corners), *([eye, corner] for corner in corners[:4])])


def _box_edges(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    floor, top = (rectangle(np.append(low[:2], z), np.append(high[:2], z)) for z in (low[2], high[2]))
    return np.concatenate([_pairs(floor), _pairs(top), np.stack([floor, top], axis=1).reshape(-1, 3)])


def _pairs(line: np.ndarray) -> np.ndarray:
    """The ends of a polyline's segments. A row of NaN is a gap."""
    pairs = np.stack([line[:-1], line[1:]], axis=1)
    return pairs[np.isfinite(pairs).all(axis=(1, 2))].reshape(-1, 3)


def _segments(ends: np.ndarray, colour: str) -> np.ndarray:
    return np.column_stack([ends, np.tile(Color(colour).rgb, (len(ends), 1))]).astype(np.float32)
