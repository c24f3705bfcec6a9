"""The rows of the edits list: one for each edit, under a heading for each run of a group."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QFont

from scanpaint.edits import Action, Edit
from scanpaint_app.state.document import Document
from scanpaint_app.state.groups import Run, rename_group, runs_of, switch_group
from scanpaint_app.ui.shading import MATERIAL_COLOURS
from scanpaint_app.ui.theme import icon_of

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Flag = Qt.ItemFlag
Row = Run | int
"""A heading, or the place of an edit in the project's list."""
LONGEST_OPEN = 30
"""A group of more edits than this starts folded."""
_ROOT = QModelIndex()
_ROW_FLAGS = (
    Flag.ItemIsSelectable | Flag.ItemIsEnabled | Flag.ItemIsUserCheckable | Flag.ItemIsEditable | Flag.ItemIsDragEnabled
)


class EditRows(QAbstractListModel):
    refused = Signal(str)

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.edits: tuple[Edit, ...] = ()
        self.runs: list[Run] = []
        self.rows: list[Row] = []
        self.folded: dict[str, bool] = {}
        """Whether each group shows its heading alone."""
        self._hidden_groups: tuple[str, ...] = ()
        document.opened.connect(self.folded.clear)

    def follow(self) -> None:
        project = self._document.project
        if project.edits is not self.edits or project.hidden_groups != self._hidden_groups:
            self.edits = project.edits
            self._hidden_groups = project.hidden_groups
            self.runs = runs_of(self.edits)
            self._lay_out()

    def fold(self, group: str, is_folded: bool) -> None:
        self.folded[group] = is_folded
        self._lay_out()

    def _lay_out(self) -> None:
        rows: list[Row] = []
        for run in self.runs:
            if run.group:
                rows.append(run)
            if not (run.group and self.folded.setdefault(run.group, len(run.places) > LONGEST_OPEN)):
                rows += run.places
        is_reset = len(rows) != len(self.rows)
        if is_reset:
            self.beginResetModel()
        self.rows = rows
        if is_reset:
            self.endResetModel()
        elif rows:
            self.dataChanged.emit(self.index(0), self.index(len(rows) - 1))

    def places_in(self, number: int) -> range:
        """The edits that a row stands for."""
        row = self.rows[number]
        return row.places if isinstance(row, Run) else range(row, row + 1)

    def is_indented(self, index: Index) -> bool:
        row = self.rows[index.row()]
        return isinstance(row, int) and bool(self.edits[row].group)

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.rows)

    def flags(self, index: Index) -> Flag:
        return _ROW_FLAGS if index.isValid() else Flag.ItemIsDropEnabled

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.MoveAction

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        row = self.rows[index.row()]
        return self._of_heading(row, role) if isinstance(row, Run) else self._of_edit(self.edits[row], role)

    def _of_heading(self, run: Run, role: int) -> Any:
        match role:
            case Role.DisplayRole:
                return f"{run.group} ({len(run.places):,})"
            case Role.EditRole:
                return run.group
            case Role.CheckStateRole:
                return _tick(run.group not in self._hidden_groups)
            case Role.DecorationRole:
                return icon_of("chevron-right" if self.folded.get(run.group) else "chevron-down")
            case Role.FontRole:
                font = QFont()
                font.setBold(True)
                return font
        return None

    def _of_edit(self, edit: Edit, role: int) -> Any:
        match role:
            case Role.DisplayRole | Role.EditRole:
                return edit.name or edit.shape.title()
            case Role.CheckStateRole:
                return _tick(not edit.hidden)
            case Role.DecorationRole:
                return icon_of("close") if edit.action == Action.REMOVE else _swatch_of(edit)
            case Role.ToolTipRole:
                return ", ".join(filter(None, [edit.material.name.lower() if edit.material else "", edit.colour]))
            case Role.ForegroundRole if edit.group in self._hidden_groups:
                return QColor("grey")
        return None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        document = self._document
        row = self.rows[index.row()]
        if isinstance(row, int):
            edit = self.edits[row]
            if role == Role.CheckStateRole:
                document.swap(edit, edit.changed(hidden=not edit.hidden), "Show edit" if edit.hidden else "Hide edit")
            elif value != edit.name:
                document.swap(edit, edit.changed(name=value), "Rename edit")
        elif role == Role.CheckStateRole:
            switch_group(document, row.group, row.group in self._hidden_groups)
        elif (name := value.strip()) and name != row.group:
            if name in document.project.groups:
                self.refused.emit(f"There is already a group “{name}”. Use Edit > Move to group to join them.")
                return False
            self.folded[name] = self.folded[row.group]
            rename_group(document, row.group, name)
        return True


def _tick(is_on: bool) -> Qt.CheckState:
    return Qt.CheckState.Checked if is_on else Qt.CheckState.Unchecked


def _swatch_of(edit: Edit) -> QColor:
    """The colour that an edit tells, or else that of its material or reflectance in the scan view."""
    if edit.colour:
        return QColor(edit.colour)
    if edit.material:
        return QColor(*MATERIAL_COLOURS[edit.material].tolist())
    return QColor.fromHsvF(0, 0, edit.reflectance, float(edit.action == Action.SET))
