"""The open project, with its undo history and its saved state."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from scanpaint.camera import Camera, PoseOptions
from scanpaint.cloud import Scene
from scanpaint.edits import Edit
from scanpaint.generator import Generator
from scanpaint.months import DEFAULT
from scanpaint.project import SUFFIX, OpenProject, Project, inputs_of
from scanpaint_app.settings import demo_folder
from scanpaint_app.workers.loading import LoadedProject

HELD_MS = 400
"""How long drafts go on after the last change while a mouse button is down, and the hand may only be pausing."""
TAPPED_MS = 100
"""How long drafts go on after a change with no button down, such as a repeating key."""


@dataclass(frozen=True)
class SavedState:
    """What unsaved work is measured against: the project as this window last read or wrote it."""

    project: Project = field(default_factory=Project)
    path: Path | None = None
    """The project file. None before the first save, when `project` is what was opened."""
    digest: str | None = None
    """The file's SHA-256 at that time."""

    @property
    def is_stale(self) -> bool:
        """Whether something else has written the file since."""
        return self.path is not None and digest_of(self.path) not in (None, self.digest)


def digest_of(path: Path) -> str | None:
    """A file's SHA-256, or None if it cannot be read. A synced or shared folder's timestamps cannot be trusted."""
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


class Document(QObject):
    """The open project. Views and panels read it, change it through its methods, and listen to `changed`."""

    opened = Signal()
    prepared = Signal()
    """Sent when there is a new scene or model: on opening, and when the same cloud has been prepared again."""
    changed = Signal()
    shown_changed = Signal()
    """Sent with `changed`, and also for a gesture in progress, which only the views need follow."""
    noticed = Signal(object)
    """Notices for the banner, such as what a reader had to assume."""

    # These are set once `is_open`.
    scene: Scene
    model: Generator
    generator: Generator
    """The model with the project's seed and snow. It is the same object for as long as those are."""
    model_in_use: str
    """The project's model, or the shipped one that stands in for it because it did not load."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.is_open = False
        self.project = Project()
        self.saved = SavedState()
        self.cameras: tuple[Camera, ...] = ()
        self.pose_number = 0
        """The pose that was last visited."""
        self.selection: tuple[int, ...] = ()
        """The places of the selected edits in the project's list, in rising order."""
        self.is_draft = False
        """Whether more changes are about to follow, so that the views trade quality for speed."""
        self.undo_stack = QUndoStack(self)
        self._previewed: tuple[tuple[Edit, ...], tuple[Edit, ...]] = (), ()
        """The edits of the gesture in progress, and those that they stand in for."""
        self._draft_timer = QTimer(self, singleShot=True)
        self._draft_timer.timeout.connect(self.end_draft)
        self.changed.connect(self.shown_changed)

    def open(self, loaded: LoadedProject, saved: SavedState, *, keep_history: bool = False) -> None:
        """Show a loaded project. It differs from `saved.project` after a relink or a recovery."""
        self.scene = loaded.scene
        assert loaded.model
        self.model = loaded.model
        self.generator = loaded.generator
        self.model_in_use = loaded.model_in_use
        self.cameras = loaded.cameras
        self.saved = saved
        self.is_open = True
        self.is_draft = False
        self.selection = ()
        self._previewed = (), ()
        same = [number for number, camera in enumerate(self.cameras) if _is_same_view(camera, loaded.first_view)]
        self.pose_number = same[0] if same else 0
        self.project = replace(loaded.project, view=self.cameras[same[0]] if same else loaded.first_view)
        if not keep_history:
            self.undo_stack.clear()
        self.opened.emit()
        self.prepared.emit()
        self.noticed.emit(loaded.notices)
        self.changed.emit()

    def use_poses(self, path: Path, options: PoseOptions, cameras: Sequence[Camera], notices: Sequence[str]) -> None:
        self.cameras = tuple(cameras)
        self.pose_number = 0
        self.set(poses=path.resolve(), pose_options=options, view=cameras[0])
        self.noticed.emit(notices)

    def remove_poses(self) -> None:
        self.cameras = ()
        self.pose_number = 0
        self.set(poses=None, pose_options=PoseOptions(), from_photos=False, add_viewpoints=False)

    def use_prepared(self, prepared: OpenProject, fields: dict[str, Any]) -> None:
        """Show the same cloud as it was prepared again, for other values of some of the project's fields."""
        assert prepared.model
        self.scene = prepared.scene
        self.model = prepared.model
        self.model_in_use = fields.get("model", self.model_in_use)
        self.generator = self.snapshot().generator
        self.prepared.emit()
        self.set(**fields)

    def snapshot(self) -> OpenProject:
        """The open project as it is now. A job keeps its own, so the analyst can work on while it runs."""
        return OpenProject(self.project, self.scene, self.cameras, self.model)

    @property
    def path(self) -> Path | None:
        return self.saved.path

    @property
    def name(self) -> str:
        return self.path.name if self.path else self.scene.name

    @property
    def inputs(self) -> list[Path]:
        """The files that the project reads, which no export may replace."""
        return [*self.scene.paths, *inputs_of(replace(self.project, clouds=()), self.cameras)]

    @property
    def has_measured_colour(self) -> bool:
        """Whether an export has measured colour, so that the month can be "as scanned"."""
        project = self.project
        return self.is_open and bool(self.scene.measured is not None or project.from_photos or project.from_orthophoto)

    @property
    def month(self) -> float | None:
        """The month that is shown. "As scanned" stands for the default while there is no measured colour."""
        return self.project.month or (None if self.has_measured_colour else DEFAULT)

    @property
    def camera(self) -> Camera:
        assert self.project.view
        return self.project.view

    @property
    def shown_edits(self) -> tuple[Edit, ...]:
        """The project's edits with those of the gesture in progress. A group that is switched off is hidden."""
        if not self._previewed[0]:
            return self.project.shown_edits
        return replace(self.project, edits=_swapped(self.project.edits, *self._previewed)).shown_edits

    @property
    def selected_edits(self) -> tuple[Edit, ...]:
        return tuple(self.project.edits[number] for number in self.selection)

    @property
    def selected(self) -> int | None:
        """The place of the selected edit, if just one is."""
        return self.selection[0] if len(self.selection) == 1 else None

    @property
    def selected_edit(self) -> Edit | None:
        """The selected edit, if just one is."""
        return None if self.selected is None else self.project.edits[self.selected]

    @property
    def has_unsaved_work(self) -> bool:
        """Whether the project has changed in anything but where the camera stands."""
        return replace(self.project, view=None) != replace(self.saved.project, view=None)

    def mark_saved(self, path: Path) -> None:
        self.saved = SavedState(self.project, path, digest_of(path))
        self.changed.emit()

    def set(self, **fields: Any) -> None:
        """Change the project, with no undo step."""
        before = self.project.edits
        self.project = replace(self.project, **fields)
        if "seed" in fields or "snow" in fields:
            self.generator = self.snapshot().generator
        if self.selection and self.project.edits is not before:
            self.selection = _followed(self.selection, before, self.project.edits)
        self.changed.emit()

    def commit(self, text: str, merge_key: object = None, **fields: Any) -> None:
        """Change the project in one undo step. Steps in a row with an equal `merge_key` become one."""
        self.undo_stack.push(_UndoStep(self, text, fields, merge_key))

    def add(self, *edits: Edit, text: str = "", select: bool = False) -> None:
        self._previewed = (), ()
        self.is_draft = False
        count = len(self.project.edits)
        self.commit(text or describe_edits(edits), edits=(*self.project.edits, *edits))
        if select:
            self.select_all(range(count, count + len(edits)))

    def swap(self, old: Edit, new: Edit, text: str, merge_key: object = None) -> None:
        self.swap_all([old], [new], text, merge_key)

    def swap_all(self, old: Sequence[Edit], new: Sequence[Edit], text: str, merge_key: object = None) -> None:
        """Put each new edit in the place of an old one, in one undo step. Those left over go to the end."""
        self._previewed = (), ()
        self.commit(text, merge_key, edits=_swapped(self.project.edits, new, old))

    def change_selected(self, text: str, **fields: Any) -> None:
        if edits := self.selected_edits:
            self.swap_all(edits, [edit.changed(**fields) for edit in edits], text)

    def delete_selected(self) -> None:
        if edits := self.selected_edits:
            self.commit(f"Delete {describe_edits(edits)}", edits=self._unselected())

    def move_selected(self, place: int, group: str | None = None, text: str = "Reorder edits") -> None:
        """Put the selected edits together, with the first of them at this place in the list, and perhaps in a group."""
        others = self._unselected()
        place = min(max(place, 0), len(others))
        moved = [edit if group in (None, edit.group) else edit.changed(group=group) for edit in self.selected_edits]
        edits = *others[:place], *moved, *others[place:]
        if edits != self.project.edits:
            self.commit(text, edits=edits)
            self.select_all(range(place, place + len(moved)))

    def _unselected(self) -> tuple[Edit, ...]:
        selected = set(self.selection)
        return tuple(edit for number, edit in enumerate(self.project.edits) if number not in selected)

    def preview(self, edit: Edit | None, replacing: Edit | None = None) -> None:
        self.preview_all([edit] if edit else [], [replacing] if edit and replacing else [])

    def preview_all(self, edits: Sequence[Edit], replacing: Sequence[Edit] = ()) -> None:
        """Show what `swap_all` would do, without changing the project. No edits end the preview."""
        self._previewed = tuple(edits), tuple(replacing)
        self.is_draft &= bool(edits)
        (self.shown_changed if edits else self.changed).emit()

    def select(self, number: int | None) -> None:
        self.select_all(() if number is None else [number])

    def select_all(self, numbers: Iterable[int]) -> None:
        self.selection = tuple(sorted(set(numbers)))
        self.changed.emit()

    def go_to_pose(self, number: int) -> None:
        if self.cameras:
            self.pose_number = min(max(number, 0), len(self.cameras) - 1)
            self.set(view=self.cameras[self.pose_number])

    def step_pose(self, steps: int) -> None:
        self.go_to_pose(self.pose_number + steps)

    def begin_draft(self, milliseconds: int = HELD_MS) -> None:
        """Render drafts until `end_draft`, or until this has not been called for so long."""
        self.is_draft = True
        self._draft_timer.start(milliseconds)

    def end_draft(self) -> None:
        if self.is_draft:
            self.is_draft = False
            self.changed.emit()


def suggested_name(document: Document, ending: str) -> Path:
    """A path beside the project or the cloud. It is never an input, nor in a folder that the tiles are read from."""
    project = document.project
    source = document.path or project.clouds[0]
    folder = source.parent
    stem = source.name if source.is_dir() else source.stem
    if folder == demo_folder().resolve():
        return Path.home() / f"demo-street{ending}"
    while folder in project.clouds and folder != folder.parent:
        folder = folder.parent
    if not os.access(folder, os.W_OK):
        folder = Path.home()
    taken = {*document.scene.paths, project.poses}
    if ending == SUFFIX and document.saved.is_stale:
        taken.add(document.path)
    names = (folder / f"{stem}{f'-{number}' * (number > 1)}{ending}" for number in count(1))
    return next(name for name in names if name not in taken)


def describe_edits(edits: Sequence[Edit]) -> str:
    return edits[0].name if len(edits) == 1 else f"{len(edits):,} edits"


def _swapped(edits: tuple[Edit, ...], new: Sequence[Edit], old: Sequence[Edit]) -> tuple[Edit, ...]:
    """The edits with new ones in the places of the old. Equal edits can occur twice, so they are told by identity."""
    if not (new and old):
        return edits + tuple(new) if new else edits
    successors = dict(zip(map(id, old), new, strict=False))
    return (*(successors.get(id(edit), edit) for edit in edits), *new[len(old) :])


def _followed(selection: Sequence[int], before: Sequence[Edit], after: Sequence[Edit]) -> tuple[int, ...]:
    """Where the selected edits are after a change. One that was changed is a new object, in the same place."""
    places = {id(edit): number for number, edit in enumerate(after)}
    is_as_long = len(before) == len(after)
    found = {places.get(id(before[number]), number if is_as_long else -1) for number in selection}
    return tuple(sorted(found - {-1}))


def _is_same_view(one: Camera, other: Camera) -> bool:
    return one.lens == other.lens and np.array_equal(one.camera_to_world, other.camera_to_world)


class _UndoStep(QUndoCommand):
    """Some of the project's fields, before and after. Edits are immutable, so steps share them."""

    def __init__(self, document: Document, text: str, after: dict[str, Any], merge_key: object) -> None:
        super().__init__(text)
        self._document = document
        self._after = after
        self._merge_key = merge_key
        self._before = {name: getattr(document.project, name) for name in after}

    def redo(self) -> None:
        self._document.set(**self._after)

    def undo(self) -> None:
        self._document.set(**self._before)

    def id(self) -> int:
        return -1 if self._merge_key is None else 1

    def mergeWith(self, later: QUndoCommand) -> bool:
        if not isinstance(later, _UndoStep) or later._merge_key != self._merge_key:
            return False
        self._after = later._after
        return True
