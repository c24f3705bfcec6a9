"""The open job. Views and panels read it, change it through its methods, and listen to `changed`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.edits import Edit
from scanpaint.generator import Generator
from scanpaint.project import Project
from scanpaint_app.scene import Scene

HELD_MS, TAPPED_MS = 400, 100
"""How long drafts go on after the last change, with a mouse button down and without."""


class Document(QObject):
    opened = Signal()
    changed = Signal()

    scene: Scene
    generator: Generator
    """Both are set once `is_open`."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_open = False
        self.project = self._saved = Project()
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

    def open(
        self, project: Project, scene: Scene, cameras: list[Camera], generator: Generator, saved: Project | None = None
    ) -> None:
        """`saved` is what is on disk, where that differs from `project`."""
        self.undo_stack.clear()
        self.scene, self.generator, self.cameras, self.is_open = scene, generator, tuple(cameras), True
        self.selected = self._pending = None
        view = project.view or (cameras[0] if cameras else scene.opening_view)
        same = [n for n, c in enumerate(cameras) if c.lens == view.lens and np.array_equal(c.camera_to_world, view.camera_to_world)]
        self.pose_number = same[0] if same else 0
        self.project, self._saved = replace(project, view=cameras[same[0]] if same else view), saved or project
        self.opened.emit()
        self.changed.emit()

    @property
    def cloud(self) -> Cloud:
        return self.scene.cloud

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
        now, saved = self.project, self._saved
        if self.path is None:
            return (now.edits, now.viewpoints, now.clip_box) != (saved.edits, saved.viewpoints, saved.clip_box)
        return replace(now, view=None) != replace(saved, view=None)

    def mark_saved(self, path: Path) -> None:
        self.path, self._saved = path, self.project
        self.changed.emit()

    def set(self, **fields: Any) -> None:
        """Change the project, with no undo step."""
        self.project = replace(self.project, **fields)
        if self.selected is not None and self.selected >= len(self.project.edits):
            self.selected = None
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

    def preview(self, edit: Edit | None, replacing: Edit | None = None) -> None:
        self._pending, self._replaced = edit, replacing
        self.is_draft &= edit is not None
        self.changed.emit()

    def select(self, number: int | None) -> None:
        self.selected = number
        self.changed.emit()

    def go_to_pose(self, number: int) -> None:
        if self.cameras:
            self.pose_number = min(max(number, 0), len(self.cameras) - 1)
            self.set(view=self.cameras[self.pose_number])

    def hurry(self, milliseconds: int = HELD_MS) -> None:
        """More changes are about to follow, so drafts will do."""
        self.is_draft = True
        self._settling.start(milliseconds)

    def settle(self) -> None:
        if self.is_draft:
            self.is_draft = False
            self.changed.emit()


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
