"""Saving the project, and not losing it."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QWidget

from scanpaint.errors import ScanpaintError
from scanpaint.project import SUFFIX, write_project
from scanpaint_app.dialogs.prompts import ask, choose_target, file_kind, tell
from scanpaint_app.document import Document
from scanpaint_app.places import demo_folder
from scanpaint_app.recent import remember

Then = Callable[[], object]


def _nothing() -> None: ...


class Saving:
    def __init__(self, window: QWidget, document: Document) -> None:
        self._window, self._document = window, document

    def save(self, then: Then = _nothing) -> None:
        if self._document.path:
            self._write(self._document.path, then)
        else:
            self.save_as(then)

    def save_as(self, then: Then = _nothing) -> None:
        kind, suggested = file_kind("Project", [SUFFIX]), suggested_name(self._document, SUFFIX)
        choose_target(self._window, "Save project", kind, suggested, lambda path: self._write(path, then))

    def once_safe(self, then: Then) -> None:
        """Go on at once, or when the unsaved work has been saved or given up."""
        if not self._document.has_unsaved_work:
            then()
            return
        answers = {"Save": lambda: self.save(then), "Discard": then, "Cancel": None}
        ask(self._window, "Unsaved work", f"Save your work on {self._document.name}?", answers)

    def _write(self, path: Path, then: Then) -> None:
        try:
            if path.suffix.lower() != SUFFIX:  # a slip in the file dialog must not replace the survey
                raise ScanpaintError(f"{path}: a project's name must end in {SUFFIX}")
            write_project(path, self._document.project)
        except ScanpaintError as error:
            tell(self._window, "The project was not saved", str(error))
        else:
            self._document.mark_saved(path)
            remember(path)
            then()


def suggested_name(document: Document, ending: str) -> Path:
    """Beside the project, or the cloud."""
    source = document.path or document.cloud.paths[0]
    if source.parent == demo_folder().resolve():
        return Path.home() / f"demo-street{ending}"
    return source.with_name(source.stem + ending)
