"""The commands that open a cloud, a project, the demo street, or work that a crash left behind."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from scanpaint.camera import POSE_SUFFIXES
from scanpaint.cloud import CloudOptions
from scanpaint.errors import ScanpaintError
from scanpaint.io import CLOUD_SUFFIXES, DRAWING_SUFFIXES
from scanpaint.project import SUFFIX, Project, project_file, project_of
from scanpaint_app.commands.importing import EDITS_SUFFIX, MODEL_SUFFIX, Importing
from scanpaint_app.commands.saving import Saving
from scanpaint_app.dialogs.cloud_options import CloudOptionsDialog
from scanpaint_app.dialogs.prompts import ask, choose_files, choose_folder, file_kind, show, tell
from scanpaint_app.dialogs.relink import relink
from scanpaint_app.settings import remember
from scanpaint_app.state.autosave import Autosave, AutosaveFolder, abandoned_work
from scanpaint_app.state.document import Document, SavedState, digest_of
from scanpaint_app.workers.jobs import JobKind, Jobs
from scanpaint_app.workers.loading import LoadedProject, demo_project, load, render_subsample


@dataclass(frozen=True)
class OpenRequest:
    """What the user has asked to open. The poses and options override those of a project."""

    files: Sequence[Path]
    """A project, or a cloud in one or more files."""
    poses: Path | None = None
    cloud_options: dict[str, Any] = field(default_factory=dict)
    pose_options: dict[str, Any] = field(default_factory=dict)
    look: dict[str, Any] = field(default_factory=dict)
    """Fields of the project, such as its seed."""


class Opening(QObject):
    subsample_rendered = Signal(object)
    """Sent with an image of the cloud that is being read, or None."""

    def __init__(
        self, window: QWidget, document: Document, jobs: Jobs, saving: Saving, importing: Importing, autosave: Autosave
    ) -> None:
        super().__init__(window)
        self._window = window
        self._document = document
        self._jobs = jobs
        self._saving = saving
        self._importing = importing
        self._autosave = autosave

    def start(self, request: OpenRequest) -> None:
        def as_asked() -> None:
            if request.files:
                self.open(request)
            else:
                self.open_demo()

        def discard(folder: AutosaveFolder) -> None:
            folder.remove()
            as_asked()

        if folder := abandoned_work():
            answers = {
                "Recover": lambda: self._recover(folder),
                "Discard": lambda: discard(folder),
                "Ask next time": as_asked,
            }
            ask(self._window, "Unsaved work", "scanpaint was not closed properly. Recover the unsaved work?", answers)
        else:
            as_asked()

    def open(self, request: OpenRequest) -> None:
        self._jobs.run(JobKind.OPEN, lambda _: _read_request(request), self._find_files)

    def open_dropped(self, files: Sequence[Path]) -> None:
        """Open files by their suffixes. A table can be a cloud or poses: beside a cloud, it is taken for poses."""
        first = files[0]
        suffix = first.suffix.lower()
        is_open = self._document.is_open
        imports = {EDITS_SUFFIX: self._importing.edits, MODEL_SUFFIX: self._importing.model}
        imports |= dict.fromkeys(DRAWING_SUFFIXES, self._importing.drawing)
        imported = [path for path in files if path.suffix.lower() in imports]
        clouds = [path for path in files if path.suffix.lower() not in POSE_SUFFIXES]
        clouds = clouds or [path for path in files if path.suffix.lower() in CLOUD_SUFFIXES]
        poses = [path for path in files if path not in clouds]
        request = OpenRequest(clouds, poses[0] if poses else None)
        if imported and len(files) > 1:
            tell(self._window, "Open", f"Drop {imported[0].name} alone, once its cloud is open.")
        elif len(poses) > 1:
            tell(self._window, "Open", f"{poses[0].name} and {poses[1].name} both look like poses. Drop one of them.")
        elif not is_open and (imported or not clouds):
            tell(self._window, "Open", f"Open a cloud first, and then {first.name}.")
        elif imported:
            imports[suffix](first)
        elif not clouds:
            self._importing.poses(first)
        elif is_open and len(files) == 1 and suffix in POSE_SUFFIXES:
            answers = {"Poses": lambda: self._importing.poses(first), "A cloud": lambda: self.open(request)}
            ask(self._window, "Open", f"What does {first.name} hold?", answers | {"Cancel": None})
        else:
            self.open(request)

    def open_demo(self) -> None:
        self._jobs.run(JobKind.OPEN, demo_project, lambda project: self._load(project, SavedState(project)))

    def choose(self) -> None:
        kinds = [file_kind("Clouds and projects", [*CLOUD_SUFFIXES, SUFFIX])]
        choose_files(self._window, "Open a cloud, its tiles or a project", kinds, self._open_chosen, several=True)

    def choose_folder(self) -> None:
        choose_folder(self._window, "Open a folder of tiles", self._open_chosen)

    def _open_chosen(self, files: Sequence[Path]) -> None:
        self.open(OpenRequest(files))

    def read_differently(self) -> None:
        """Read the cloud again with other options. The same project goes on, with its undo history."""
        document = self._document
        dialog = CloudOptionsDialog(document.project.cloud_options, self._window)

        def read_again(options: CloudOptions) -> None:
            project = replace(document.project, cloud_options=options)

            def go_on(loaded: LoadedProject) -> None:
                current = replace(document.project, cloud_options=options)  # with what was done in the meantime
                if current.edits is project.edits:
                    current = replace(current, edits=loaded.project.edits)
                if _inputs_of(current) == _inputs_of(project):
                    self._use(replace(loaded, project=current), document.saved, keep_history=True)
                else:
                    read_again(options)

            self._jobs.run(JobKind.OPEN, lambda progress: load(project, progress), go_on)

        dialog.accepted.connect(lambda: read_again(dialog.options))
        show(dialog)

    def _recover(self, folder: AutosaveFolder) -> None:
        self._jobs.run(JobKind.OPEN, lambda _: folder.read(), lambda found: self._find_files(found, folder))

    def _find_files(self, found: tuple[Project, SavedState], recovered: AutosaveFolder | None = None) -> None:
        """Load a project. If it was stored, first ask for the files that have moved since."""
        project, saved = found
        if saved.path or recovered:
            relink(self._window, project, lambda relinked: self._load(relinked, saved, recovered))
        else:
            self._load(project, saved)

    def _load(self, project: Project, saved: SavedState, recovered: AutosaveFolder | None = None) -> None:
        """Load a project. The open one can be worked on until that ends and its unsaved work is dealt with."""

        def use(loaded: LoadedProject) -> None:
            if recovered:
                self._autosave.take_over(recovered)
            elif saved.path and saved.is_stale:  # such as by the answer "Save", just now
                self.open(OpenRequest([saved.path]))
                return
            # What loading fills in, such as the default model, is not the user's work.
            self._use(loaded, replace(saved, project=loaded.project) if project == saved.project else saved)
            if saved.path or len(project.clouds) == 1:  # one of several tiles would reopen as another scene
                remember(saved.path or project.clouds[0])

        def change_options() -> None:
            dialog = CloudOptionsDialog(project.cloud_options, self._window)
            dialog.accepted.connect(
                lambda: self._load(replace(project, cloud_options=dialog.options), saved, recovered)
            )
            show(dialog)

        def complain(error: ScanpaintError) -> None:
            ask(self._window, "It was not opened", str(error), {"OK": None, "Reading options…": change_options})

        def confirm_unsaved(loaded: LoadedProject) -> None:
            self._saving.confirm_unsaved(lambda: use(loaded))

        self._jobs.run(JobKind.OPEN, lambda progress: load(project, progress), confirm_unsaved, complain)
        if not self._document.is_open:
            self._jobs.run(JobKind.SUBSAMPLE, lambda _: render_subsample(project), self.subsample_rendered.emit)

    def _use(self, loaded: LoadedProject, saved: SavedState, *, keep_history: bool = False) -> None:
        project = loaded.project
        self._document.open(loaded, saved, keep_history=keep_history)
        # The user has already been asked about files that are missing.
        if "poses" in loaded.errors and project.poses and project.poses.exists():
            self._importing.complain_of_poses(loaded.errors["poses"], project.poses, project.pose_options)
        if "model" in loaded.errors and project.model and Path(project.model).exists():
            tell(self._window, "The model was not opened", str(loaded.errors["model"]))


def _read_request(request: OpenRequest) -> tuple[Project, SavedState]:
    """The project to load, and what its unsaved work is measured against."""
    files = tuple(path.resolve() for path in request.files)
    path = project_file(files)
    digest = digest_of(path) if path else None  # first, so that a change during the read makes it stale
    stored = project_of(files)
    poses = request.poses and request.poses.resolve()
    project = replace(stored.with_options(poses, request.cloud_options, request.pose_options), **request.look)
    return project, SavedState(stored if path else project, path, digest)


def _inputs_of(project: Project) -> tuple[object, ...]:
    """What `load` reads beside the cloud."""
    return project.poses, project.pose_options, project.model, project.replace_colour
