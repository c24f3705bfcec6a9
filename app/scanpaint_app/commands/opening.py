"""Opening a job: a cloud, a project, the demo street, or work that a crash left behind."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from scanpaint.camera.read import POSE_SUFFIXES
from scanpaint.cloud.read import CLOUD_SUFFIXES
from scanpaint.errors import ScanpaintError
from scanpaint.project import SUFFIX, Project, read_project
from scanpaint_app.autosave import Autosave, Slot, abandoned_work
from scanpaint_app.commands.importing import EDITS_SUFFIX, MODEL_SUFFIX, Importing
from scanpaint_app.commands.saving import Saving
from scanpaint_app.demo import demo_project
from scanpaint_app.dialogs.cloud_options import CloudOptionsDialog
from scanpaint_app.dialogs.prompts import ask, choose_files, choose_folder, file_kind, show, tell
from scanpaint_app.dialogs.relink import relink
from scanpaint_app.document import Document
from scanpaint_app.jobs import Jobs, Kind
from scanpaint_app.loading import Loaded, first_picture, load
from scanpaint_app.recent import remember
from scanpaint_app.wanted import Wanted


class Opening(QObject):
    glimpsed = Signal(object)
    """A picture of the cloud that is being read, or None."""

    def __init__(
        self, window: QWidget, document: Document, jobs: Jobs, saving: Saving, importing: Importing, autosave: Autosave
    ) -> None:
        super().__init__(window)
        self._window, self._document, self._jobs = window, document, jobs
        self._saving, self._importing, self._autosave = saving, importing, autosave

    def start(self, wanted: Wanted) -> None:
        def as_asked() -> None:
            if wanted.files:
                self.open(wanted)
            else:
                self.open_demo()

        def discard(slot: Slot) -> None:
            slot.remove()
            as_asked()

        if slot := abandoned_work():
            answers = {
                "Recover": lambda: self._recover(slot),
                "Discard": lambda: discard(slot),
                "Ask next time": as_asked,
            }
            ask(self._window, "Unsaved work", "scanpaint was not closed properly. Recover the unsaved work?", answers)
        else:
            as_asked()

    def open(self, wanted: Wanted) -> None:
        files = tuple(path.resolve() for path in wanted.files)
        path = next((file for file in files if file.suffix.lower() == SUFFIX), None)

        def read(_: object) -> tuple[Project, Project]:
            saved = read_project(path) if path else Project(files)
            project = replace(saved, poses=wanted.poses.resolve(), view=None) if wanted.poses else saved
            cloud_options = saved.cloud_options.changed(**wanted.cloud_options)
            pose_options = saved.pose_options.changed(**wanted.pose_options)
            return replace(project, cloud_options=cloud_options, pose_options=pose_options), saved

        def find_files(read: tuple[Project, Project]) -> None:
            project, saved = read
            if path:
                relink(self._window, project, lambda relinked: self._load(relinked, path, saved))
            else:
                self._load(project, None, saved)

        self._jobs.run(Kind.OPEN, read, find_files)

    def open_dropped(self, files: Sequence[Path]) -> None:
        """Each file is known by its suffix. A table can be a cloud or poses: beside a cloud, it is taken for poses."""
        first, suffix, is_open = files[0], files[0].suffix.lower(), self._document.is_open
        imports = {EDITS_SUFFIX: self._importing.edits, MODEL_SUFFIX: self._importing.model}
        clouds = [path for path in files if path.suffix.lower() not in POSE_SUFFIXES]
        clouds = clouds or [path for path in files if path.suffix.lower() in CLOUD_SUFFIXES]
        wanted = Wanted(clouds, next((path for path in files if path not in clouds), None))
        if not is_open and (suffix in imports or not clouds):
            tell(self._window, "Open", f"Open a cloud first, and then {first.name}.")
        elif suffix in imports:
            imports[suffix](first)
        elif not clouds:
            self._importing.poses(first)
        elif is_open and len(files) == 1 and suffix in POSE_SUFFIXES:
            answers = {"Poses": lambda: self._importing.poses(first), "A cloud": lambda: self.open(wanted)}
            ask(self._window, "Open", f"What does {first.name} hold?", answers | {"Cancel": None})
        else:
            self.open(wanted)

    def open_demo(self) -> None:
        self._jobs.run(Kind.OPEN, demo_project, lambda project: self._load(project, None, Project()))

    def choose(self) -> None:
        kinds = [file_kind("Clouds and projects", [*CLOUD_SUFFIXES, SUFFIX])]
        choose_files(
            self._window,
            "Open a cloud, its tiles or a project",
            kinds,
            lambda files: self.open(Wanted(files)),
            several=True,
        )

    def choose_folder(self) -> None:
        choose_folder(self._window, "Open a folder of tiles", lambda folders: self.open(Wanted(folders)))

    def read_differently(self) -> None:
        """The same job goes on, so there is no unsaved work to ask about."""
        document = self._document
        dialog = CloudOptionsDialog(document.project.cloud_options, self._window)

        def read_again() -> None:
            project = replace(document.project, cloud_options=dialog.options)

            def go_on(loaded: Loaded) -> None:
                current = replace(document.project, cloud_options=project.cloud_options)
                self._use(replace(loaded, project=current), document.path, document.saved)

            self._jobs.run(Kind.OPEN, lambda progress: load(project, progress), go_on)

        dialog.accepted.connect(read_again)
        show(dialog)

    def _recover(self, slot: Slot) -> None:
        def find_files(found: tuple[Project, Path | None]) -> None:
            relink(self._window, found[0], lambda relinked: self._load(relinked, found[1], Project(), slot))

        self._jobs.run(Kind.OPEN, lambda _: (read_project(slot.copy), slot.origin), find_files)

    def _load(self, project: Project, path: Path | None, saved: Project, recovered: Slot | None = None) -> None:
        """What is open stays, and can be worked on, until the new job has loaded and unsaved work is dealt with."""

        def use(loaded: Loaded) -> None:
            if recovered:
                self._autosave.take_over(recovered)
            self._use(loaded, path, saved)
            remember(path or project.clouds[0])

        def change_options() -> None:
            dialog = CloudOptionsDialog(project.cloud_options, self._window)
            dialog.accepted.connect(
                lambda: self._load(replace(project, cloud_options=dialog.options), path, saved, recovered)
            )
            show(dialog)

        def complain(error: ScanpaintError) -> None:
            ask(self._window, "It was not opened", str(error), {"OK": None, "Reading options…": change_options})

        def once_safe(loaded: Loaded) -> None:
            self._saving.once_safe(lambda: use(loaded))

        self._jobs.run(Kind.OPEN, lambda progress: load(project, progress), once_safe, complain)
        if not self._document.is_open:
            self._jobs.run(Kind.GLIMPSE, lambda _: first_picture(project), self.glimpsed.emit)

    def _use(self, loaded: Loaded, path: Path | None, saved: Project) -> None:
        project = loaded.project
        self._document.open(loaded, path, saved)
        if loaded.poses_error and project.poses:
            self._importing.complain_of_poses(loaded.poses_error, project.poses, project.pose_options)
