"""The workbench, which builds the window's parts and connects them."""

from collections.abc import Sequence

from PySide6.QtCore import QObject
from PySide6.QtGui import QCloseEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from scanpaint_app.commands.exporting import Exporting
from scanpaint_app.commands.finding import Finding
from scanpaint_app.commands.importing import Importing
from scanpaint_app.commands.opening import Opening
from scanpaint_app.commands.saving import Saving
from scanpaint_app.dialogs.prompts import ask, tell
from scanpaint_app.panels.look_bar import LookBar
from scanpaint_app.panels.month_bar import MonthBar
from scanpaint_app.panels.status import Banner, StatusBar
from scanpaint_app.settings import folder_notices, settings
from scanpaint_app.state.autosave import Autosave
from scanpaint_app.state.colour_cache import ColourCache
from scanpaint_app.state.document import Document
from scanpaint_app.state.preview import LivePreview
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.widgets import column, row
from scanpaint_app.views.workspace import EmptyPage, Workspace
from scanpaint_app.window.docks import Docks
from scanpaint_app.window.main_window import MainWindow
from scanpaint_app.window.menus import Menus
from scanpaint_app.window.toolbars import Toolbars
from scanpaint_app.workers.jobs import JobKind, Jobs
from scanpaint_app.workers.worker import Worker

FIRST_HINT = (
    "Drag on the road to paint a marking, move the slider below to change the month, then export. "
    "To open another scan, drop its cloud and poses on this window."
)


class Workbench(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.window = window
        self.document = document = Document(self)
        self.toolbox = Toolbox(document)
        self.preview = LivePreview(document)
        self.colour_cache = ColourCache(document)
        self.jobs = Jobs()
        self.autosave = Autosave(document)
        self.saving = Saving(window, document)
        self.importing = Importing(window, document, self.jobs)
        self.opening = Opening(window, document, self.jobs, self.saving, self.importing, self.autosave)
        self.exporting = Exporting(window, document, self.jobs, self.colour_cache)
        self._pages = QStackedWidget()
        self.banner = Banner(self._pages)
        self.month_bar = MonthBar(document)
        self.look_bar = LookBar(document, self.jobs)
        self.status = StatusBar(self.toolbox, self.jobs)
        self.workspace = Workspace(self.toolbox, self.preview, self.colour_cache)
        self.docks = Docks(window, self.toolbox, self.preview)
        self.menus = menus = Menus(window, self.toolbox, self.exporting)
        menus.add_file_menu(self.opening, self.importing, self.saving)
        menus.add_edit_menu(self.docks.edits)
        menus.add_tools_menu(Finding(self.toolbox, self.jobs))
        menus.add_camera_menu(self.docks.camera)
        menus.add_view_menu(self.workspace, self.month_bar, self.docks)
        menus.add_help_menu()
        self.toolbars = Toolbars(window, self.menus, document, self.importing)
        self._lay_out()
        self._workers: list[Worker] = window.findChildren(Worker)
        self._may_close = False
        self._first_notices = folder_notices()

        window.setAcceptDrops(True)  # not before there is something to open them
        window.dropped.connect(self.opening.open_dropped)
        window.closing.connect(self._close)
        document.opened.connect(self._show_workspace)
        document.changed.connect(self._show_title)
        document.noticed.connect(self._show_notices)
        self.look_bar.keeping_requested.connect(self.importing.keep_measured_colour)
        self.importing.previewed.connect(self.workspace.plan.preview)
        self.exporting.reported.connect(self._show_notices)
        for worker in self._workers:
            worker.failed.connect(self.banner.add)
        self.jobs.failed.connect(lambda kind, message: tell(window, f"{kind} failed", message))

    @property
    def is_idle(self) -> bool:
        """Whether every view shows the document as it is now."""
        is_drawn = self.workspace.cloud is None or self.workspace.cloud.view.is_idle
        is_working = self.jobs.running or self.document.is_draft or not all(w.is_idle for w in self._workers)
        return is_drawn and not is_working

    def _lay_out(self) -> None:
        self.empty_page = EmptyPage(self.jobs)
        self.opening.subsample_rendered.connect(self.empty_page.show_picture)
        centre = QWidget()
        self._pages.addWidget(self.empty_page)
        self._pages.addWidget(self.workspace)
        below = row(self.month_bar, self.look_bar)
        below.setStretchFactor(self.month_bar, 1)
        centre.setLayout(column(self._pages, below, spacing=0))
        self.window.setCentralWidget(centre)
        self.window.setStatusBar(self.status)
        if self.workspace.cloud:
            self.window.windowHandle().installEventFilter(self.workspace.cloud.view)
        self.docks.restore()
        self._enable(False)

    def _enable(self, is_open: bool) -> None:
        controls = self.month_bar, self.toolbars.poses, self.toolbars.models, *self.docks.docks
        for control in controls:
            control.setEnabled(is_open)
        for action in self.menus.needing_a_project:
            action.setEnabled(is_open)
        self.menus.enable_what_applies()

    def _show_workspace(self) -> None:
        self._pages.setCurrentWidget(self.workspace)
        self._enable(True)
        self.workspace.picture.setFocus()

    def _show_title(self) -> None:
        if self.document.is_open:
            self.window.setWindowTitle(f"{self.document.name}{' •' * self.document.has_unsaved_work} – scanpaint")

    def _show_notices(self, lines: Sequence[str]) -> None:
        hint = () if settings().value("hinted", False, bool) else (FIRST_HINT,)
        settings().setValue("hinted", True)
        self.banner.say(*hint, *self._first_notices, *lines)
        self._first_notices = []

    def _close(self, event: QCloseEvent) -> None:
        def close() -> None:
            self._may_close = True
            self.window.close()

        is_exporting = self.jobs.is_running(JobKind.EXPORT)
        if self._may_close or not (is_exporting or self.document.has_unsaved_work):
            self._stop()
            return
        event.ignore()
        if is_exporting:
            answers = {"Stop it and close": lambda: self.saving.confirm_unsaved(close), "Keep exporting": None}
            ask(self.window, "Close", "An export is still running.", answers)
        else:
            self.saving.confirm_unsaved(close)

    def _stop(self) -> None:
        self.docks.remember()
        self.month_bar.play.setChecked(False)
        self.document.undo_stack.clear()  # or its destructor does, and signals to menus that are gone
        self.jobs.stop()
        for worker in self._workers:
            worker.stop()
        self.autosave.stop()
