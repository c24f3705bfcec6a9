"""The commands that add poses, edits, a drawing or a model to the open project, or prepare its scene again."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from scanpaint.camera import POSE_SUFFIXES, AmbiguousPoses, PoseOptions, load_cameras
from scanpaint.edits import Edit, place_edits, with_imported
from scanpaint.errors import ScanpaintError
from scanpaint.generator import load_generator
from scanpaint.io import DRAWING_SUFFIXES, Drawing, read_drawing, read_edits
from scanpaint.progress import Progress
from scanpaint.project import OpenProject
from scanpaint_app.dialogs.import_drawing import ImportDrawingDialog
from scanpaint_app.dialogs.import_poses import ImportPosesDialog
from scanpaint_app.dialogs.prompts import choose_files, file_kind, show, tell
from scanpaint_app.state.document import Document
from scanpaint_app.workers.jobs import JobKind, Jobs

EDITS_SUFFIX = ".geojson"
MODEL_SUFFIX = ".safetensors"


class Importing(QObject):
    previewed = Signal(object)
    """Sent with the edits of a drawing that is being imported, and with none when that ends."""

    def __init__(self, window: QWidget, document: Document, jobs: Jobs) -> None:
        super().__init__(window)
        self.drawing_dialog: ImportDrawingDialog | None = None
        self._window = window
        self._document = document
        self._jobs = jobs
        self._preparing: dict[str, Any] = {}
        document.opened.connect(lambda: jobs.cancel(JobKind.POSES, JobKind.EDITS, JobKind.PREPARE))

    def choose_poses(self) -> None:
        self._choose("Poses", POSE_SUFFIXES, self.poses)

    def choose_edits(self) -> None:
        self._choose("Edits", [EDITS_SUFFIX, ".json", *DRAWING_SUFFIXES], self.edits)

    def choose_drawing(self) -> None:
        self._choose("Drawing", DRAWING_SUFFIXES, self.drawing)

    def choose_model(self) -> None:
        self._choose("Model", [MODEL_SUFFIX], self.model)

    def poses(self, path: Path) -> None:
        scene = self._document.scene
        options = PoseOptions()
        notices: list[str] = []
        self._jobs.run(
            JobKind.POSES,
            lambda _: load_cameras(path, scene, options, notify=notices.append),
            lambda cameras: self._document.use_poses(path, options, cameras, notices),
            lambda error: self.complain_of_poses(error, path, options),
        )

    def adjust_poses(self) -> None:
        project = self._document.project
        if project.poses:
            self._ask_about_poses(project.poses, project.pose_options)
        else:
            self.choose_poses()

    def complain_of_poses(self, error: ScanpaintError, path: Path, options: PoseOptions) -> None:
        if isinstance(error, AmbiguousPoses):
            self._ask_about_poses(path, options)
        else:
            tell(self._window, "The poses were not opened", str(error))

    def edits(self, path: Path) -> None:
        if path.suffix.lower() in DRAWING_SUFFIXES:
            self.drawing(path)
            return
        scene = self._document.scene
        notices: list[str] = []

        def read(_: object) -> tuple[Edit, ...]:
            if not (edits := read_edits(path)):
                raise ScanpaintError(f"{path}: it holds no edits")
            return place_edits(edits, scene, notices.append)

        def add(edits: tuple[Edit, ...]) -> None:
            self._document.add(*edits)
            if notices:
                self._document.noticed.emit(notices)

        self._jobs.run(JobKind.EDITS, read, add)

    def drawing(self, path: Path) -> None:
        scene = self._document.scene
        self._jobs.run(JobKind.EDITS, lambda _: read_drawing(path, scene), self._ask_about_drawing)

    def model(self, model: Path | str) -> None:
        """Load a model, from a file or by a shipped name."""
        self._prepare(model=str(model.resolve()) if isinstance(model, Path) else model)

    def keep_measured_colour(self, keep: bool) -> None:
        self._prepare(replace_colour=not keep)

    def _prepare(self, **fields: Any) -> None:
        """Change the fields that the scene depends on. The old scene can be worked on until the new one is ready."""
        if self._jobs.is_awaited(JobKind.PREPARE):  # this job takes over from it
            fields = self._preparing | fields
        self._preparing = fields
        opened = self._document.snapshot().changed(**fields)

        def work(progress: Progress) -> OpenProject:
            model = load_generator(fields["model"]) if "model" in fields else opened.model
            return replace(opened, model=model).prepared(progress)

        self._jobs.run(JobKind.PREPARE, work, lambda prepared: self._document.use_prepared(prepared, fields))

    def _choose(self, what: str, suffixes: Sequence[str], then: Callable[[Path], object]) -> None:
        choose_files(self._window, f"Open {what.lower()}", [file_kind(what, suffixes)], lambda paths: then(paths[0]))

    def _ask_about_drawing(self, drawing: Drawing) -> None:
        document = self._document
        if self.drawing_dialog:
            self.drawing_dialog.reject()
        dialog = self.drawing_dialog = ImportDrawingDialog(drawing, document, self._window)

        def finish(is_accepted: int) -> None:
            self.drawing_dialog = None
            self.previewed.emit(())
            dialog.deleteLater()
            if is_accepted:
                edits = with_imported(document.project.edits, dialog.edits)
                styles = document.project.styles | dialog.layer_styles.styles
                document.commit(f"Import {drawing.path.name}", edits=edits, styles=styles)
                document.noticed.emit(dialog.notices)

        dialog.previewed.connect(self.previewed)
        dialog.finished.connect(finish)
        dialog.show()

    def _ask_about_poses(self, path: Path, options: PoseOptions) -> None:
        dialog = ImportPosesDialog(path, self._document.scene, options, self._window)
        dialog.accepted.connect(lambda: self._document.use_poses(path, dialog.options, dialog.cameras, dialog.notices))
        show(dialog)
