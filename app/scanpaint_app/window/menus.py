"""Every command, with its place in the menus and its keys."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version

from PySide6.QtCore import QUrl
from PySide6.QtGui import QAction, QActionGroup, QDesktopServices, QKeySequence
from PySide6.QtWidgets import QMenu, QMessageBox

from scanpaint.colourize import colourizer_for
from scanpaint.edits import Edit
from scanpaint_app.commands.exporting import Exporting
from scanpaint_app.commands.finding import Finding
from scanpaint_app.commands.importing import Importing
from scanpaint_app.commands.opening import Opening, OpenRequest
from scanpaint_app.commands.saving import Saving
from scanpaint_app.dialogs.prompts import tell
from scanpaint_app.panels.edit_list import EditList
from scanpaint_app.panels.month_bar import MonthBar
from scanpaint_app.panels.placement import CameraPanel
from scanpaint_app.settings import log_file, recent_files
from scanpaint_app.state.groups import group_selected
from scanpaint_app.tools.tool import EditTool, Tool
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
While drawing: Shift keeps right angles, and typing a number gives a length.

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
        self._conditions: dict[QAction, Callable[[], object]] = {}
        stack = self._document.undo_stack
        for signal in (self._document.changed, toolbox.changed, toolbox.pointed, stack.indexChanged):
            signal.connect(self.enable_what_applies)

    def enable_what_applies(self) -> None:
        for action, applies in self._conditions.items():
            action.setEnabled(self._document.is_open and bool(applies()))

    def _new_menu(self, title: str) -> tuple[QMenu, Callable[..., QAction]]:
        """A menu, and the function that adds a command to it."""
        menu = self._window.menuBar().addMenu(title)
        return menu, partial(self._add, menu)

    def _add(
        self,
        menu: QMenu,
        text: str,
        do: Callable[[], object],
        *keys: str,
        icon: str = "",
        always: bool = False,
        when: Callable[[], object] | None = None,
    ) -> QAction:
        """Add a command. It needs an open project unless it is for `always`, and is enabled only `when` it applies."""
        action = self.actions[text.rstrip("…")] = menu.addAction(text)
        action.setShortcuts([QKeySequence(key) for key in keys])
        shown = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(text.rstrip("…") + (f" ({shown})" if shown else ""))
        action.triggered.connect(lambda: do())
        if icon:
            give_icon(action, icon)
        if when:
            self._conditions[action] = when
        elif not always:
            self.needing_a_project.append(action)
        return action

    def add_file_menu(self, opening: Opening, importing: Importing, saving: Saving) -> None:
        menu, add = self._new_menu("&File")
        document = self._document
        add("Open…", opening.choose, "Ctrl+O", icon="folder-open-outline", always=True)
        add("Open folder of tiles…", opening.choose_folder, always=True)
        self.recent = menu.addMenu("Open recent")
        self.recent.aboutToShow.connect(lambda: self._list_recent(opening))
        add("Open the demo street", opening.open_demo, always=True)
        add(f"{CLOUD_DIALOG}…", opening.read_differently)
        menu.addSeparator()
        add("Open poses…", importing.choose_poses, "Ctrl+Shift+O", icon="camera-plus-outline")
        add(f"{POSE_DIALOG}…", importing.adjust_poses, when=lambda: document.project.poses)
        add("Remove poses", document.remove_poses, when=lambda: document.project.poses)
        add("Import drawing…", importing.choose_drawing, "Ctrl+I", icon="file-cad")
        add("Import edits…", importing.choose_edits)
        menu.addSeparator()
        add("Save project", saving.save, "Ctrl+S", icon="content-save-outline")
        add("Save project as…", saving.save_as, "Ctrl+Shift+S")
        menu.addSeparator()
        add("Deliverables…", self._exporting.deliverables, "Ctrl+D", icon="package-variant-closed")
        add("Export cloud…", self._exporting.cloud, "Ctrl+E")
        add(
            "Export orthophoto…",
            self._exporting.orthophoto,
            icon="map-outline",
            when=lambda: colourizer_for(document.generator).MAKES_ORTHOPHOTOS,
        )
        add("Export picture…", self._exporting.picture, "Ctrl+Shift+E", icon="image-outline")
        add("Export video…", self._exporting.video, icon="movie-outline")
        add("Export edits…", self._exporting.edits, when=lambda: document.project.edits)
        menu.addSeparator()
        add("Quit", self._window.close, "Ctrl+Q", always=True)

    def _list_recent(self, opening: Opening) -> None:
        self.recent.clear()
        for path in recent_files():
            self.recent.addAction(str(path).replace("&", "&&"), partial(opening.open, OpenRequest([path])))

    def add_edit_menu(self, edit_list: EditList) -> None:
        menu, add = self._new_menu("&Edit")
        toolbox = self._toolbox
        document = self._document
        stack = document.undo_stack
        undo = add(
            "Undo", toolbox.undo, "Ctrl+Z", icon="undo", when=lambda: stack.canUndo() or toolbox.current.is_unfinished
        )
        redo = add("Redo", toolbox.redo, "Ctrl+Shift+Z", "Ctrl+Y", icon="redo", when=stack.canRedo)
        menu.aboutToShow.connect(lambda: undo.setText(f"Undo {stack.undoText()}".replace("&", "&&")))
        menu.aboutToShow.connect(lambda: redo.setText(f"Redo {stack.redoText()}".replace("&", "&&")))
        menu.addSeparator()
        self._add_selection_commands(menu, edit_list)
        menu.addSeparator()
        add_for_shapes = partial(add, when=lambda: toolbox.current.is_unfinished)
        add_for_shapes("Finish the shape", lambda: toolbox.current.finish(), "Return", "Enter")
        add_for_shapes("Drop its last vertex", lambda: toolbox.current.drop_vertex(), "Backspace")
        add("Cancel the gesture", toolbox.cancel, "Esc")
        menu.addSeparator()
        add_for_widths = partial(
            add, when=lambda: isinstance(tool := toolbox.current, EditTool) and "width" in tool.fields
        )
        add_for_widths("Narrower brush", lambda: toolbox.scale_width(1 / _WIDTH_STEP), "[")
        add_for_widths("Wider brush", lambda: toolbox.scale_width(_WIDTH_STEP), "]")

    def _add_selection_commands(self, menu: QMenu, edit_list: EditList) -> None:
        """The commands for the selected edits, which are also the list's context menu."""
        document = self._document
        first = len(menu.actions())
        add = partial(self._add, menu, when=lambda: document.selection)

        def any_selected(suits: Callable[[Edit], object]) -> Callable[[], bool]:
            return lambda: any(map(suits, document.selected_edits))

        def list_groups() -> None:
            groups.clear()
            for group in document.project.groups:
                groups.addAction(group.replace("&", "&&"), partial(group_selected, document, group))

        add("Select all", edit_list.select_all, "Ctrl+A", when=lambda: document.project.edits)
        add("Select all of this name", edit_list.select_alike)
        menu.addSeparator()
        add("Rename", edit_list.rename, "F2", when=lambda: edit_list.can_rename)
        add("Hide", lambda: document.change_selected("Hide", hidden=True), when=any_selected(lambda e: not e.hidden))
        add("Show", lambda: document.change_selected("Show", hidden=False), when=any_selected(lambda e: e.hidden))
        add("Delete", edit_list.delete_selected, "Del")
        menu.addSeparator()
        add("Group", edit_list.group_selected, "Ctrl+G")
        groups = self.groups = menu.addMenu("Move to group")
        groups.aboutToShow.connect(list_groups)
        self._conditions[groups.menuAction()] = lambda: document.selection and document.project.groups
        ungroup = partial(document.change_selected, "Ungroup", group="")
        add("Ungroup", ungroup, "Ctrl+Shift+G", when=any_selected(lambda edit: edit.group))
        edit_list.menu.addActions(menu.actions()[first:])

    def add_tools_menu(self, finding: Finding) -> None:
        menu, add = self._new_menu("&Tools")
        toolbox = self._toolbox
        one_of = QActionGroup(menu)

        def is_available(kind: type[Tool]) -> bool:
            return toolbox[kind].is_available

        for group in GROUPS:
            for kind in group:
                action = add(
                    kind.title,
                    partial(toolbox.choose, kind),
                    kind.key,
                    icon=kind.icon,
                    when=partial(is_available, kind),
                )
                action.setCheckable(True)
                self.tools[kind] = one_of.addAction(action)
            menu.addSeparator()
        toolbox.changed.connect(lambda: self.tools[type(toolbox.current)].setChecked(True))
        add("Remove vehicles and ghost trails", finding.remove_vehicles, icon="car-off")
        add("Trace existing markings", finding.trace_markings, icon="vector-polyline-plus")
        menu.addSeparator()
        add("Colourize all", self._exporting.colourize_all, "F5", icon="palette-outline")

    def add_camera_menu(self, panel: CameraPanel) -> None:
        menu, add = self._new_menu("&Camera")
        document = self._document
        add("Previous pose", lambda: document.step_pose(-1), "PgUp", when=lambda: document.cameras)
        add("Next pose", lambda: document.step_pose(1), "PgDown", when=lambda: document.cameras)
        add("Save viewpoint", panel.save_viewpoint, "Ctrl+B")
        menu.addSeparator()
        for text, (key, step) in _MOVES.items():
            add(text, partial(panel.step, *step), key)

    def add_view_menu(self, workspace: Workspace, month_bar: MonthBar, docks: Docks) -> None:
        menu, add = self._new_menu("&View")
        add("Earlier in the year", lambda: month_bar.step(-_MONTH_STEP), "Left")
        add("Later in the year", lambda: month_bar.step(_MONTH_STEP), "Right")
        add("As scanned", month_bar.toggle_as_scanned, "Home", when=lambda: self._document.has_measured_colour)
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
