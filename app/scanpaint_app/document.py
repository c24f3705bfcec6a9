"""The open job. Views and panels read it, change it through its methods, and listen to `changed`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from scanpaint.camera import Camera
from scanpaint.camera.read import PoseOptions
from scanpaint.cloud import Cloud
from scanpaint.edits import Edit
from scanpaint.generator import Generator
from scanpaint.project import Project
from scanpaint.provenance import Provenance
from scanpaint_app.loading import Loaded

HELD_MS, TAPPED_MS = 400, 100
"""How long drafts go on after the last change, with a mouse button down and without."""


class Document(QObject):
    opened = Signal()
    changed = Signal()
    shown_changed = Signal()
    """With `changed`, and also for a gesture in progress, which only the views need follow."""
    noticed = Signal(object)
    """Lines on what a reader had to assume."""

    cloud: Cloud
    generator: Generator
    """These are set once `is_open`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_open = False
        self.project = self.saved = Project()
        self.path: Path | None = None
        self.cameras: tuple[Camera, ...] = ()
        self.pose_number = 0
        """The pose that was last visited."""
        self.selected: int | None = None
        self.is_draft = False
        self.undo_stack = QUndoStack(self)
        self._pending: Edit | None = None
        self._replaced: Edit | None = None
        self._settling = QTimer(self, singleShot=True)
        self._settling.timeout.connect(self.settle)
        self.changed.connect(self.shown_changed)

    def open(self, loaded: Loaded, path: Path | None, saved: Project) -> None:
        """`saved` is what the file at `path` holds. It differs from the project after a relink or a recovery."""
        self.cloud, self.generator = loaded.cloud, loaded.generator
        self.cameras, self.path, self.saved, self.is_open = loaded.cameras, path, saved, True
        self.selected, self._pending, self.is_draft = None, None, False
        same = [number for number, camera in enumerate(self.cameras) if _sees_the_same(camera, loaded.first_view)]
        self.pose_number = same[0] if same else 0
        view = self.cameras[same[0]] if same else loaded.first_view
        self.project = replace(loaded.project, view=view, poses=loaded.project.poses if self.cameras else None)
        self.undo_stack.clear()
        self.opened.emit()
        self.noticed.emit(loaded.notices)
        self.changed.emit()

    def use_poses(self, path: Path, options: PoseOptions, cameras: Sequence[Camera], notices: Sequence[str]) -> None:
        self.cameras, self.pose_number = tuple(cameras), 0
        self.set(poses=path.resolve(), pose_options=options, view=cameras[0])
        self.noticed.emit(notices)

    def use_model(self, name: str, generator: Generator) -> None:
        self.generator = generator
        self.set(model=name)

    @property
    def name(self) -> str:
        return self.path.name if self.path else self.cloud.name

    @property
    def provenance(self) -> Provenance:
        return self.generator.provenance(self.project.month)

    @property
    def camera(self) -> Camera:
        assert self.project.view
        return self.project.view

    @property
    def shown_edits(self) -> tuple[Edit, ...]:
        """With the gesture in progress."""
        if self._pending is None:
            return self.project.edits
        if self._replaced is None:
            return (*self.project.edits, self._pending)
        return tuple(self._pending if edit is self._replaced else edit for edit in self.project.edits)

    @property
    def selected_edit(self) -> Edit | None:
        return None if self.selected is None else self.project.edits[self.selected]

    @property
    def has_unsaved_work(self) -> bool:
        """Looking around is not work; nor, until there is a project file, is trying a month or a model."""
        now, saved = self.project, self.saved
        if self.path is None:
            return (now.edits, now.viewpoints, now.clip_box) != (saved.edits, saved.viewpoints, saved.clip_box)
        return replace(now, view=None) != replace(saved, view=None)

    def mark_saved(self, path: Path) -> None:
        self.path, self.saved = path, self.project
        self.changed.emit()

    def set(self, **fields: Any) -> None:
        """Change the project, with no undo step."""
        selected, count = self.selected_edit, len(self.project.edits)
        self.project = replace(self.project, **fields)
        if selected:  # it follows its edit; one that was changed is a new object, in the same place
            same_place = self.selected if len(self.project.edits) == count else None
            self.selected = next((n for n, edit in enumerate(self.project.edits) if edit is selected), same_place)
        self.changed.emit()

    def commit(self, text: str, merge_key: object = None, **fields: Any) -> None:
        """Change the project in one undo step. Steps in a row with an equal `merge_key` become one."""
        self.undo_stack.push(_Change(self, text, fields, merge_key))

    def add(self, *edits: Edit) -> None:
        self._pending, self.is_draft = None, False
        self.commit(edits[0].name if len(edits) == 1 else f"{len(edits)} edits", edits=(*self.project.edits, *edits))

    def swap(self, old: Edit, new: Edit, text: str, merge_key: object = None) -> None:
        self._pending = None
        self.commit(text, merge_key, edits=tuple(new if edit is old else edit for edit in self.project.edits))

    def delete_selected(self) -> None:
        if edit := self.selected_edit:
            self.commit(f"Delete {edit.name}", edits=tuple(other for other in self.project.edits if other is not edit))

    def move_selected(self, place: int) -> None:
        edits = list(self.project.edits)
        if self.selected is not None and place != self.selected and 0 <= place < len(edits):
            edits.insert(place, edits.pop(self.selected))
            self.commit("Reorder edits", edits=tuple(edits))

    def preview(self, edit: Edit | None, replacing: Edit | None = None) -> None:
        self._pending, self._replaced = edit, replacing
        self.is_draft &= edit is not None
        (self.shown_changed if edit else self.changed).emit()

    def select(self, number: int | None) -> None:
        self.selected = number
        self.changed.emit()

    def go_to_pose(self, number: int) -> None:
        if self.cameras:
            self.pose_number = min(max(number, 0), len(self.cameras) - 1)
            self.set(view=self.cameras[self.pose_number])

    def step_pose(self, steps: int) -> None:
        self.go_to_pose(self.pose_number + steps)

    def hurry(self, milliseconds: int = HELD_MS) -> None:
        """More changes are about to follow, so drafts will do."""
        self.is_draft = True
        self._settling.start(milliseconds)

    def settle(self) -> None:
        if self.is_draft:
            self.is_draft = False
            self.changed.emit()


def _sees_the_same(one: Camera, other: Camera) -> bool:
    return one.lens == other.lens and np.array_equal(one.camera_to_world, other.camera_to_world)


class _Change(QUndoCommand):
    """Edits are immutable and shared between steps, so a step holds only references."""

    def __init__(self, document: Document, text: str, after: dict[str, Any], merge_key: object) -> None:
        super().__init__(text)
        self._document, self._after, self._merge_key = document, after, merge_key
        self._before = {name: getattr(document.project, name) for name in after}

    def redo(self) -> None:
        self._document.set(**self._after)

    def undo(self) -> None:
        self._document.set(**self._before)

    def id(self) -> int:
        return -1 if self._merge_key is None else 1

    def mergeWith(self, later: QUndoCommand) -> bool:
        if not isinstance(later, _Change) or later._merge_key != self._merge_key:
            return False
        self._after = later._after
        return True
