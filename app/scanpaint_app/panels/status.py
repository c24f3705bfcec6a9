"""The banner over the views and the status bar, where the window reports."""

import numpy as np
from PySide6.QtCore import QEvent, QMargins, QObject
from PySide6.QtWidgets import QFrame, QSizePolicy, QStatusBar, QWidget

from scanpaint.cloud import Scene
from scanpaint.edits import Edit, Target, place_edits
from scanpaint.runtime import describe_device
from scanpaint_app.panels.placement import decimals_in
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.option_labels import without_flags
from scanpaint_app.ui.shading import class_name
from scanpaint_app.ui.widgets import Label, icon_button, row
from scanpaint_app.workers.jobs import Jobs
from scanpaint_app.workers.worker import Worker

BANNER_LINES = 4
MESSAGE_MS = 5000
_BANNER_WIDTH = 500
_BANNER_MARGINS = QMargins(8, 8, 8, 38)
"""The one below keeps it off the plan's typed measures and the 3D view's legend."""


class Banner(QFrame):
    """A note for what the user should read but need not answer. It lies over a corner of the views, and moves none."""

    def __init__(self, views: QWidget) -> None:
        super().__init__(views)
        self._views = views
        views.installEventFilter(self)
        self.setObjectName("banner")
        self.label = Label(wrap=True)
        self.dismiss = icon_button("close", "Dismiss", lambda: self.say(*self.lines[BANNER_LINES:]))
        self.setLayout(row(self.label, self.dismiss, margin=5))
        self.say()

    def say(self, *lines: str) -> None:
        """Replace what the banner says. Lines that do not fit follow when the first are dismissed."""
        self.lines = lines
        self.label.setText("\n".join(map(without_flags, lines[:BANNER_LINES])))
        self._place()
        self.setVisible(bool(lines))
        self.raise_()

    def add(self, line: str) -> None:
        """Put a line before those that have not been dismissed yet."""
        self.say(*dict.fromkeys([line, *self.lines]))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        room = self._views.rect().marginsRemoved(_BANNER_MARGINS)
        width = min(_BANNER_WIDTH, room.width())
        height = min(self.heightForWidth(width), room.height())
        self.setGeometry(room.right() - width, room.bottom() - height, width, height)


class StatusBar(QStatusBar):
    """The status bar: what is under the mouse, running jobs, and the device."""

    def __init__(self, toolbox: Toolbox, jobs: Jobs) -> None:
        super().__init__(sizeGripEnabled=False)
        self.document = toolbox.document
        self.readout = Label()
        self.summary = Label(role="dim")
        self.readout.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setContentsMargins(6, 0, 6, 0)
        self.setMinimumHeight(30)
        self.addWidget(self.readout, 1)
        self.addPermanentWidget(jobs)
        self.addPermanentWidget(self.summary)
        toolbox.pointed.connect(lambda: self.readout.setText(_describe(toolbox.pointer) if toolbox.pointer else ""))
        jobs.cancelled.connect(lambda kind: self.showMessage(f"{kind} was cancelled.", MESSAGE_MS))
        toolbox.said.connect(lambda message: self.showMessage(message, MESSAGE_MS))
        self.document.opened.connect(self._summarise)
        self._checked: tuple[Edit, ...] = ()
        self._checker = Worker(_notice_of_miss, self)
        self._checker.done.connect(lambda notice: self.showMessage(notice, MESSAGE_MS) if notice else None)
        self.document.changed.connect(self._check_new_edit)

    def _check_new_edit(self) -> None:
        """Check an edit that was just drawn or changed. Opening and importing check their own."""
        edits = self.document.project.edits
        if self.document.is_draft or edits is self._checked:
            return
        known = set(map(id, self._checked))
        new = [edit for edit in edits if id(edit) not in known]
        self._checked = edits
        if len(new) != 1:
            return
        (edit,) = new
        model = self.document.model
        if (edit.colour or edit.material) and not model.colours_points:
            self.showMessage(f"The model {model.card.name} shows only the reflectance of edits.", MESSAGE_MS)
        # A reflectance range depends on the earlier edits, and so does a filter once they tell materials.
        may_be_on_told = edit.on != Target.ANYTHING and any(other.material for other in edits if other is not edit)
        if not (edit.between or may_be_on_told):
            self._checker.submit((edit, self.document.scene))

    def _summarise(self) -> None:
        self._checked = self.document.project.edits
        self._checker.request = None  # it would keep the last cloud in memory
        scene = self.document.scene
        device = describe_device(self.document.generator.device)
        crs = scene.frame.crs.name[:40] if scene.frame.crs else "no CRS"
        self.summary.setText(f"{len(scene):,} points  ·  {crs}  ·  {device}")


def _notice_of_miss(request: tuple[Edit, Scene]) -> str:
    edit, scene = request
    misses: list[str] = []
    place_edits([edit], scene, misses.append)
    return f"“{edit.name}” touches no point. Check its limits, classes and clip box." if misses else ""


def _describe(pointer: Pointer) -> str:
    if (pick := pointer.pick()) is None:
        return ""
    scene = pointer.surface.scene
    camera = pointer.surface.camera
    position = zip("XYZ", scene.frame.to_file(pick.position), decimals_in(scene.frame), strict=True)
    parts = ["  ".join(f"{axis} {value:z.{decimals}f}" for axis, value, decimals in position)]
    if camera:
        parts.append(f"{np.linalg.norm(pick.position - scene.frame.to_local(camera.position)):.2f} m away")
    point = pointer.surface.samples.point_of(pick.sample)
    if material := pointer.material_of(pick):
        parts.append(material.name.lower() + " (edited)" * bool(pointer.channels.material[pick.sample]))
    parts.append(f"class {class_name(int(scene.classification[point]))}")
    parts += f"intensity {scene.intensity[point]:g}", f"reflectance {pointer.channels.reflectance[pick.sample]:.2f}"
    return "  ·  ".join(parts)
