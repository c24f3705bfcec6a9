"""The panels that place the camera and the clip box by their coordinates."""

from collections.abc import Iterable
from itertools import count

from PySide6.QtCore import QObject, QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLayout, QListWidget, QListWidgetItem, QWidget

from scanpaint.camera import FREE_VIEW, Camera, Lens, moved
from scanpaint.cloud import Axes, LocalFrame
from scanpaint_app.state.document import Document
from scanpaint_app.tools.measuring import ClipBox
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.widgets import STRETCH, DropDown, Number, button, column, form, icon_button, row

STEP = 0.5
"""Metres that one key press moves."""
KEY_REPEAT_MS = 150
"""How long drafts go on after a step, which bridges the repeats of a held key."""


def decimals_in(frame: LocalFrame) -> tuple[int, int, int]:
    """The decimals of x, y and z that give about a centimetre."""
    return (7, 7, 2) if frame.axes == Axes.DEGREES else (2, 2, 2)


class PositionFields(QObject):
    """Three fields for a position in the cloud file's coordinates."""

    picked = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.fields = [Number(-1e10, 1e10, 0.5) for _ in range(3)]
        for field in self.fields:
            field.picked.connect(self.picked)
        document.opened.connect(self._suit_units)

    @property
    def value(self) -> tuple[float, ...]:
        return tuple(field.value() for field in self.fields)

    def show_value(self, position: Iterable[float]) -> None:
        for field, value in zip(self.fields, position, strict=True):
            field.show_value(float(value))

    def _suit_units(self) -> None:
        for field, decimals in zip(self.fields, decimals_in(self._document.scene.frame), strict=True):
            with QSignalBlocker(field):
                field.setDecimals(decimals)
                field.setSingleStep(50 / 10**decimals)


class CameraPanel(QWidget):
    """The camera in numbers, and the saved viewpoints."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.document = document
        self.position = PositionFields(document)
        self.angles = Number(-180, 180, 1, "°", 1), Number(-90, 90, 1, "°", 1), Number(-360, 360, 1, "°", 1)
        for field, tip in zip(self.angles, ("Roll", "Pitch", "Yaw, clockwise from north"), strict=True):
            field.setToolTip(tip)
            field.picked.connect(self._type_pose)
        self.field_of_view = Number(10, 150, 5, "°", 1)
        self.walking = DropDown({"Walk": True, "Fly": False}, "How W, A, S and D move: along the ground, or freely")
        self.viewpoints = QListWidget()
        self.viewpoints.setMinimumHeight(40)
        save = button("Save viewpoint", "Keep this camera in the project (Ctrl+B)", self.save_viewpoint)
        self.delete = icon_button("delete-outline", "Delete the viewpoint", self._delete_viewpoint)
        rows = dict[str, QWidget | QLayout](zip("XYZ", self.position.fields, strict=True))
        rows["Roll, pitch, yaw"] = row(*self.angles, spacing=3)
        rows["Field of view"] = row(self.field_of_view, self.walking)
        self.setLayout(column(form(rows), self.viewpoints, row(save, STRETCH, self.delete), margin=8))
        self._listed: tuple[Camera, ...] = ()
        self.position.picked.connect(self._type_pose)
        self.field_of_view.picked.connect(self._zoom)
        self.viewpoints.itemClicked.connect(lambda item: document.set(view=self._listed[self.viewpoints.row(item)]))
        self.delete.setEnabled(False)
        self.viewpoints.itemSelectionChanged.connect(self._enable_delete)
        self.viewpoints.itemChanged.connect(self._rename_viewpoint)
        document.changed.connect(self._show)

    def step(self, right: int, forward: int, up: int) -> None:
        document = self.document
        metres = (STEP * right, STEP * forward, STEP * up)
        document.begin_draft(KEY_REPEAT_MS)
        document.set(view=moved(document.camera, document.scene, *metres, walking=self.walking.value))

    def save_viewpoint(self) -> None:
        name = next(name for number in count(1) if not self._is_taken(name := f"Viewpoint {number}"))
        viewpoint = Camera(name, self.document.camera.camera_to_world, self.document.camera.lens)
        self.document.commit("Save viewpoint", viewpoints=(*self._listed, viewpoint))

    def _is_taken(self, name: str) -> bool:
        return any(viewpoint.name == name for viewpoint in self._listed)

    def _delete_viewpoint(self) -> None:
        number = self.viewpoints.currentRow()
        self.document.commit("Delete viewpoint", viewpoints=self._listed[:number] + self._listed[number + 1 :])

    def _enable_delete(self) -> None:
        self.delete.setEnabled(bool(self.viewpoints.selectedItems()))

    def _rename_viewpoint(self, item: QListWidgetItem) -> None:
        old = self._listed[self.viewpoints.row(item)].name
        name = item.text().strip()
        if name and not self._is_taken(name):
            self.document.commit("Rename viewpoint", **self.document.project.viewpoint_renamed(old, name))
        else:
            self._show_names()

    def _type_pose(self) -> None:
        roll, pitch, yaw = (field.value() for field in self.angles)
        lens = self.document.camera.lens
        self.document.set(view=Camera.from_angles(FREE_VIEW, self.position.value, roll, pitch, yaw, lens))

    def _zoom(self, degrees: float) -> None:
        camera = self.document.camera
        lens = Lens.from_field_of_view(camera.lens.width, camera.lens.height, degrees)
        self.document.set(view=Camera(FREE_VIEW, camera.camera_to_world, lens))

    def _show(self) -> None:
        if not self.document.is_open:
            return
        camera = self.document.camera
        self.position.show_value(camera.position)
        self.field_of_view.show_value(camera.lens.field_of_view)
        for field, value in zip(self.angles, camera.angles, strict=True):
            field.show_value(value)
        if self._listed is not self.document.project.viewpoints:
            self._listed = self.document.project.viewpoints
            self._show_names()

    def _show_names(self) -> None:
        """List the viewpoints. The items are reused, as this also runs while one of them is being renamed."""
        with QSignalBlocker(self.viewpoints):
            while self.viewpoints.count() > len(self._listed):
                self.viewpoints.takeItem(len(self._listed))
            for number, viewpoint in enumerate(self._listed):
                item = self.viewpoints.item(number) or QListWidgetItem(self.viewpoints)
                item.setText(viewpoint.name)
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
        self._enable_delete()


class ClipPanel(QWidget):
    """The clip box in numbers, and what it limits."""

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self.document = toolbox.document
        self.corners = low, high = PositionFields(self.document), PositionFields(self.document)
        self.view = QCheckBox("Limit the plan and the 3D view")
        self.view.setChecked(toolbox.clips_view)
        self.edits = QCheckBox("Limit new edits")
        self.edits.setChecked(toolbox.clips_edits)
        self.export = QCheckBox("Limit the exported cloud")
        self.clear = button("Clear", "Remove the box", lambda: self.document.commit("Clear clip box", clip_box=None))
        draw = button("Draw box", "Drag it out in the plan (C)", lambda: toolbox.choose(ClipBox))
        ranges = form({axis: row(*ends) for axis, *ends in zip("XYZ", low.fields, high.fields, strict=True)})
        self._of_box = QWidget()
        self._of_box.setLayout(column(ranges, self.view, self.edits, self.export))
        self.setLayout(column(row(draw, self.clear), self._of_box, STRETCH, margin=8))
        for corner in self.corners:
            corner.picked.connect(self._type_box)
        for limit in (self.view, self.edits):
            limit.clicked.connect(lambda: toolbox.set_clipping(self.view.isChecked(), self.edits.isChecked()))
        self.export.clicked.connect(lambda clips: self.document.set(clips_export=clips))
        self.document.changed.connect(self._show)

    def _type_box(self) -> None:
        self.document.commit("Change clip box", clip_box=tuple(corner.value for corner in self.corners))

    def _show(self) -> None:
        project = self.document.project
        self._of_box.setEnabled(project.clip_box is not None)
        self.clear.setEnabled(project.clip_box is not None)
        self.export.setChecked(project.clips_export)
        for corner, position in zip(self.corners, project.clip_box or ((0, 0, 0), (0, 0, 0)), strict=True):
            corner.show_value(position)
