"""Every command, with its place in the menus and its keys."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from scanpaint_app.commands.exporting import Exporting
from scanpaint_app.commands.importing import Importing
from scanpaint_app.commands.opening import Opening, OpenRequest
from scanpaint_app.commands.saving import Saving
from scanpaint_app.dialogs.prompts import tell
from scanpaint_app.panels.month_bar import MonthBar
from scanpaint_app.panels.placement import CameraPanel
from scanpaint_app.settings import log_file, recent_files
from scanpaint_app.tools.tool import Tool
from scanpaint_app.tools.toolbox import GROUPS, Toolbox
from scanpaint_app.ui.option_labels import CLOUD_DIALOG, POSE_DIALOG
from scanpaint_app.ui.theme import give_icon
from scanpaint_app.views.workspace import Workspace
from scanpaint_app.window.docks import Docks
from scanpaint_app.window.main_window import MainWindow

_WIDTH_STEP = 1.25
_MONTH_STEP = 0.25
_MOVES = {
    "Forward": ("W", (0, 1, 0)),
    "Back": ("S", (0, -1, 0)),
    "Left": ("A", (-1, 0, 0)),
    "Right": ("D", (1, 0, 0)),
    "Up": ("R", (0, 0, 1)),
    "Down": ("F", (0, 0, -1)),
}
_MOUSE = """Left button: the tool in hand. In 3D it orbits, and a double-click sets the pivot.
Right or middle drag, or Space and drag: pan.
Wheel: zoom. Ctrl and wheel: brush width.

The menus show every key."""
_ABOUT = f"scanpaint {version('scanpaint')}\n\nGenerated colour for laser scans. Its pictures are not photographs."


class Menus:
    """The menu bar. Each `add_*_menu` appends one menu."""

    def __init__(self, window: MainWindow, toolbox: Toolbox, exporting: Exporting) -> None:
        self._window = window
        self._toolbox = toolbox
        self._document = toolbox.document
        self._exporting = exporting
        self.actions: dict[str, QAction] = {}
        """The actions, by their text without its dots."""
        self.tools: dict[type[Tool], QAction] = {}
        self.needing_a_project: list[QAction] = []

    def _new_menu(self, title: str) -> tuple[QMenu, Callable[..., QAction]]:
        """A menu, and the function that adds a command to it."""
        menu = self._window.menuBar().addMenu(title)
        return menu, partial(self._add, menu)

    def _add(
        self, menu: QMenu, text: str, do: Callable[[], object], *keys: str, icon: str = "", always: bool = False
    ) -> QAction:
        action = self.actions[text.rstrip("…")] = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        shown = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(text.rstrip("…") + (f" ({shown})" if shown else ""))
        action.triggered.connect(lambda: do())
        if icon:
            give_icon(action, icon)
        if not always:
            self.needing_a_project.append(action)
        return action

    def add_file_menu(self, opening: Opening, importing: Importing, saving: Saving) -> None:
        menu, add = self._new_menu("&File")
        add("Open…", opening.choose, "Ctrl+O", icon="folder-open-outline", always=True)
        add("Open folder of tiles…", opening.choose_folder, always=True)
        self.recent = menu.addMenu("Open recent")
        self.recent.aboutToShow.connect(lambda: self._list_recent(opening))
        add("Open the demo street", opening.open_demo, always=True)
        add(f"{CLOUD_DIALOG}…", opening.read_differently)
        menu.addSeparator()
        add("Open poses…", importing.choose_poses, "Ctrl+Shift+O", icon="camera-plus-outline")
        add(f"{POSE_DIALOG}…", importing.adjust_poses)
        add("Remove poses", self._document.remove_poses)
        add("Import edits…", importing.choose_edits)
        menu.addSeparator()
        add("Save project", saving.save, "Ctrl+S", icon="content-save-outline")
        add("Save project as…", saving.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        add("Export cloud…", self._exporting.cloud, "Ctrl+E")
        add("Export orthophoto…", self._exporting.orthophoto, icon="map-outline")
        add("Export picture…", self._exporting.picture, "Ctrl+Shift+E", icon="image-outline")
        add("Export video…", self._exporting.video, icon="movie-outline")
        add("Export edits…", self._exporting.edits)
        menu.addSeparator()
        add("Quit", self._window.close, "Ctrl+Q", always=True)

    def _list_recent(self, opening: Opening) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(str(path).replace("&", "&&"), partial(opening.open, OpenRequest([path])))

    def add_edit_menu(self) -> None:
        menu, add = self._new_menu("&Edit")
        toolbox = self._toolbox
        document = self._document
        stack = document.undo_stack
        undo = add("Undo", toolbox.undo, "Ctrl+Z", icon="undo")
        redo = add("Redo", toolbox.redo, "Ctrl+Shift+Z", "Ctrl+Y", icon="redo")
        menu.aboutToShow.connect(lambda: undo.setText(f"Undo {stack.undoText()}".replace("&", "&&")))
        menu.aboutToShow.connect(lambda: redo.setText(f"Redo {stack.redoText()}".replace("&", "&&")))
        add("Delete the selected edit", document.delete_selected, "Del")
        menu.addSeparator()
        of_shapes = QActionGroup(menu, enabled=False)
        of_shapes.addAction(add("Finish the shape", lambda: toolbox.current.finish(), "Return", "Enter"))
        of_shapes.addAction(add("Drop its last vertex", lambda: toolbox.current.drop_vertex(), "Backspace"))
        document.changed.connect(lambda: of_shapes.setEnabled(toolbox.current.is_unfinished))
        toolbox.pointed.connect(lambda: of_shapes.setEnabled(toolbox.current.is_unfinished))
        add("Cancel the gesture", toolbox.cancel, "Esc")
        menu.addSeparator()
        add("Narrower brush", lambda: toolbox.scale_width(1 / _WIDTH_STEP), "[")
        add("Wider brush", lambda: toolbox.scale_width(_WIDTH_STEP), "]")

    def add_tools_menu(self) -> None:
        menu, add = self._new_menu("&Tools")
        toolbox = self._toolbox
        one_of = QActionGroup(menu)
        for group in GROUPS:
            for kind in group:
                action = add(kind.title, partial(toolbox.choose, kind), kind.key, icon=kind.icon)
                action.setCheckable(True)
                self.tools[kind] = one_of.addAction(action)
            menu.addSeparator()
        toolbox.changed.connect(lambda: self.tools[type(toolbox.current)].setChecked(True))
        add("Colourize all", self._exporting.colourize_all, "F5", icon="palette-outline")

    def add_camera_menu(self, panel: CameraPanel) -> None:
        menu, add = self._new_menu("&Camera")
        document = self._document
        add("Previous pose", lambda: document.step_pose(-1), "PgUp")
        add("Next pose", lambda: document.step_pose(1), "PgDown")
        add("Save viewpoint", panel.save_viewpoint, "Ctrl+B")
        menu.addSeparator()
        for text, (key, step) in _MOVES.items():
            add(text, partial(panel.step, *step), key)

    def add_view_menu(self, workspace: Workspace, month_bar: MonthBar, docks: Docks) -> None:
        menu, add = self._new_menu("&View")
        add("Earlier in the year", lambda: month_bar.step(-_MONTH_STEP), "Left")
        add("Later in the year", lambda: month_bar.step(_MONTH_STEP), "Right")
        add("As scanned", month_bar.toggle_as_scanned, "Home")
        add("Play the year", month_bar.play.toggle, "Y")
        add("Twelve months", self._exporting.year_sheet, "Ctrl+M", icon="calendar-month-outline")
        add("Wipe before and after", workspace.toggle_before_and_after, "\\")
        add("Fit", workspace.fit, "Ctrl+0")
        menu.addSeparator()
        menu.addActions([dock.toggleViewAction() for dock in docks.docks.values()])
        add("Reset panels", docks.reset, always=True)
        dark = add("Dark theme", lambda: self._window.set_dark(not self._window.is_dark), always=True)
        dark.setCheckable(True)
        dark.setChecked(self._window.is_dark)

    def add_help_menu(self) -> None:
        _, add = self._new_menu("&Help")
        window = self._window
        icon = QMessageBox.Icon.Information
        add("Mouse and keys", lambda: tell(window, "Mouse and keys", _MOUSE, icon), "F1", always=True)
        add("Open the log", lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(log_file())), always=True)
        add("About", lambda: tell(window, "About", _ABOUT, icon), always=True)
