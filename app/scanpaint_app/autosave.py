"""A copy of the unsaved work, written after every change, and found again after a crash."""

import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject

from scanpaint.files import make_folder, read_json, write_json
from scanpaint.project import SUFFIX, Project, write_project
from scanpaint_app.document import Document
from scanpaint_app.places import autosave_folder
from scanpaint_app.worker import Worker


class Slot:
    """A folder for one window's copy. It stays locked for as long as that window's process lives."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.copy, self._origin = folder, folder / f"work{SUFFIX}", folder / "origin.json"
        self.lock = QLockFile(str(folder / "lock"))
        self.lock.setStaleLockTime(0)

    @property
    def origin(self) -> Path | None:
        """The project file that the work belongs to."""
        name = read_json(self._origin)
        return Path(name) if name else None

    def write(self, project: Project, origin: Path | None) -> None:
        make_folder(self.folder)
        if not self.lock.isLocked():
            self.lock.tryLock(0)
        write_json(self._origin, origin and str(origin))
        write_project(self.copy, project)

    def remove(self) -> None:
        self.lock.unlock()
        shutil.rmtree(self.folder, ignore_errors=True)


def abandoned_work() -> Slot | None:
    """The newest copy whose window is gone. It is locked for the caller."""
    copies = sorted(autosave_folder().glob(f"*/work{SUFFIX}"), key=lambda copy: -copy.stat().st_mtime)
    return next((slot for copy in copies if (slot := Slot(copy.parent)).lock.tryLock(0)), None)


@dataclass(frozen=True)
class _State:
    slot: Slot
    unsaved: Project | None
    origin: Path | None


class Autosave(QObject):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document, self._slot = document, Slot(autosave_folder() / uuid.uuid4().hex)
        self._last = Project()
        self.worker = Worker(_store, self)
        document.changed.connect(self._save)

    def take_over(self, slot: Slot) -> None:
        """Recovered work keeps its copy until it is saved or given up."""
        self._slot = slot

    def stop(self) -> None:
        self.worker.stop()
        self._slot.remove()

    def _save(self) -> None:
        """Not while the month or the camera is on the move, but always after an edit."""
        document, project = self._document, self._document.project
        if not document.is_draft or project.edits is not self._last.edits:
            self._last = project
            self.worker.submit(_State(self._slot, project if document.has_unsaved_work else None, document.path))


def _store(state: _State) -> None:
    if state.unsaved:
        state.slot.write(state.unsaved, state.origin)
    else:
        state.slot.remove()
