"""The edits, in the order in which they apply."""

from typing import Any

from PySide6.QtCore import QAbstractListModel, QItemSelectionModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QDropEvent
from PySide6.QtWidgets import QListView, QWidget

from scanpaint.edits import Action, Edit
from scanpaint_app.state.document import Document
from scanpaint_app.tools.select import Select
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import MATERIAL_COLOURS
from scanpaint_app.ui.widgets import STRETCH, Label, column, icon_button, row

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole
Flag = Qt.ItemFlag
_ROOT = QModelIndex()


class _EditListModel(QAbstractListModel):
    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self.edits: tuple[Edit, ...] = ()

    def follow(self) -> None:
        edits = self._document.project.edits
        if len(edits) != len(self.edits):
            self.beginResetModel()
            self.edits = edits
            self.endResetModel()
        elif edits is not self.edits:
            self.edits = edits
            self.dataChanged.emit(self.index(0), self.index(len(edits) - 1))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return len(self.edits)

    def flags(self, index: Index) -> Flag:
        if not index.isValid():
            return Flag.ItemIsDropEnabled
        return super().flags(index) | Flag.ItemIsUserCheckable | Flag.ItemIsEditable | Flag.ItemIsDragEnabled

    def supportedDropActions(self) -> Qt.DropAction:
        return Qt.DropAction.MoveAction

    def data(self, index: Index, role: int = Role.DisplayRole) -> Any:
        edit = self.edits[index.row()]
        if role == Role.CheckStateRole:
            return Qt.CheckState.Unchecked if edit.hidden else Qt.CheckState.Checked
        if role == Role.DecorationRole:
            return _swatch_of(edit)
        if role == Role.ToolTipRole:
            return ", ".join(filter(None, [edit.material.name.lower() if edit.material else "", edit.colour]))
        return edit.name or edit.shape.title() if role in (Role.DisplayRole, Role.EditRole) else None

    def setData(self, index: Index, value: Any, role: int = Role.EditRole) -> bool:
        edit = self.edits[index.row()]
        if role == Role.CheckStateRole:
            self._document.swap(edit, edit.changed(hidden=not edit.hidden), "Show edit" if edit.hidden else "Hide edit")
        elif value != edit.name:
            self._document.swap(edit, edit.changed(name=value), "Rename edit")
        return True


def _swatch_of(edit: Edit) -> QColor:
    """The colour that an edit tells, or else that of its material or reflectance in the scan view."""
    if edit.colour:
        return QColor(edit.colour)
    if edit.material:
        return QColor(*MATERIAL_COLOURS[edit.material].tolist())
    return QColor.fromHsvF(0, 0, edit.reflectance, float(edit.action == Action.SET))


class _EditListView(QListView):
    def __init__(self, document: Document) -> None:
        super().__init__(uniformItemSizes=True)
        self.setDragDropMode(QListView.DragDropMode.InternalMove)
        self._document = document
        self.setEditTriggers(QListView.EditTrigger.DoubleClicked | QListView.EditTrigger.EditKeyPressed)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def dropEvent(self, event: QDropEvent) -> None:
        under = self.indexAt(event.position().toPoint())
        self._document.move_selected(under.row() if under.isValid() else self.model().rowCount() - 1)
        event.setDropAction(Qt.DropAction.IgnoreAction)


class EditList(QWidget):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        document = toolbox.document
        self.toolbox = toolbox
        self.document = document
        self._model = _EditListModel(document)
        self.list = _EditListView(document)
        self._count = Label(role="dim")
        self.list.setModel(self._model)
        self.earlier = icon_button("arrow-up", "Apply earlier", lambda: self._shift(-1))
        self.later = icon_button("arrow-down", "Apply later", lambda: self._shift(1))
        self.delete = icon_button("delete-outline", "Delete (Del)", document.delete_selected)
        self.setLayout(column(self.list, row(self._count, STRETCH, self.earlier, self.later, self.delete), margin=8))
        self._is_following = False
        self.list.selectionModel().selectionChanged.connect(self._select)
        document.changed.connect(self._show)
        self._show()

    def _shift(self, places: int) -> None:
        if self.document.selected is not None:
            self.document.move_selected(self.document.selected + places)

    def _select(self) -> None:
        if not self._is_following:
            self.document.select(next((index.row() for index in self.list.selectedIndexes()), None))
            self.toolbox.choose(Select)

    def _show(self) -> None:
        selected = self.document.selected
        count = len(self.document.project.edits)
        has_grown = count > len(self._model.edits)
        self._is_following = True
        self._model.follow()
        current = _ROOT if selected is None else self._model.index(selected)
        self.list.selectionModel().setCurrentIndex(current, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._is_following = False
        if has_grown:
            self.list.scrollToBottom()
        self._count.setText({0: "No edits yet", 1: "1 edit"}.get(count, f"{count} edits"))
        for button in (self.earlier, self.later, self.delete):
            button.setEnabled(selected is not None)
