"""The edits, in the order in which they apply."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby

from PySide6.QtCore import QAbstractItemModel, QEvent, QItemSelection, QItemSelectionModel, QPoint, QSize, Qt, Signal
from PySide6.QtGui import QDropEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListView, QMenu, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from scanpaint_app.panels.edit_rows import EditRows, Index
from scanpaint_app.state.groups import Run, group_selected
from scanpaint_app.tools.select import Select
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.widgets import STRETCH, Label, column, icon_button, row

INDENT = 20
ARROW = range(22, 40)
"""The pixels from a heading's left edge that hold its arrow, between the tick and the name."""
_Selecting = QItemSelectionModel.SelectionFlag


class _Indenting(QStyledItemDelegate):
    """The delegate that sets a group's edits in from its heading."""

    def __init__(self, rows: EditRows) -> None:
        super().__init__(rows)
        self._rows = rows

    def _indented(self, option: QStyleOptionViewItem, index: Index) -> QStyleOptionViewItem:
        option = QStyleOptionViewItem(option)
        option.rect = option.rect.adjusted(INDENT * self._rows.is_indented(index), 0, 0, 0)
        return option

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        super().paint(painter, self._indented(option, index), index)

    def editorEvent(self, event: QEvent, model: QAbstractItemModel, option: QStyleOptionViewItem, index: Index) -> bool:
        return super().editorEvent(event, model, self._indented(option, index), index)


class _EditListView(QListView):
    dropped = Signal(int)
    """Sent with the row that the selection was dragged onto."""
    arrow_clicked = Signal(str)

    def __init__(self, rows: EditRows) -> None:
        super().__init__(uniformItemSizes=True)
        self._rows = rows
        self.setModel(rows)
        self.setIconSize(QSize(14, 14))
        self.setItemDelegate(_Indenting(rows))
        self.setSelectionMode(QListView.SelectionMode.ExtendedSelection)
        self.setDragDropMode(QListView.DragDropMode.InternalMove)
        self.setEditTriggers(QListView.EditTrigger.DoubleClicked)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)

    def _arrow_under(self, event: QMouseEvent) -> str:
        """The group whose arrow the mouse is on, if any."""
        at = event.position().toPoint()
        index = self.indexAt(at)
        under = self._rows.rows[index.row()] if index.isValid() and at.x() in ARROW else None
        return under.group if isinstance(under, Run) else ""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (group := self._arrow_under(event)):
            self.arrow_clicked.emit(group)
        else:
            super().mousePressEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        (self.mousePressEvent if self._arrow_under(event) else super().mouseDoubleClickEvent)(event)

    def dropEvent(self, event: QDropEvent) -> None:
        under = self.indexAt(event.position().toPoint())
        self.dropped.emit(under.row() if under.isValid() else len(self._rows.rows))
        event.setDropAction(Qt.DropAction.IgnoreAction)


class EditList(QWidget):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        document = toolbox.document
        self.toolbox = toolbox
        self.document = document
        self.rows = EditRows(document)
        self.list = _EditListView(self.rows)
        self.menu = QMenu(self)
        """The context menu, which the menu bar fills with its own commands."""
        self._count = Label(role="dim")
        self.group = icon_button("folder-plus-outline", "Group (Ctrl+G)", self.group_selected)
        self.earlier = icon_button("arrow-up", "Apply earlier", lambda: self._shift(-1))
        self.later = icon_button("arrow-down", "Apply later", lambda: self._shift(1))
        self.delete = icon_button("delete-outline", "Delete (Del)", lambda: self._delete(select_next=True))
        buttons = row(self._count, STRETCH, self.group, self.earlier, self.later, self.delete, spacing=2)
        self.setLayout(column(self.list, buttons, margin=8))
        self._is_following = False
        self._shown: object = None
        self.list.selectionModel().selectionChanged.connect(self._select)
        self.list.arrow_clicked.connect(self._toggle_fold)
        self.list.dropped.connect(self._drop)
        self.list.customContextMenuRequested.connect(self._open_menu)
        self.rows.refused.connect(toolbox.said)
        document.changed.connect(self._show)
        self._show()

    def select_all(self) -> None:
        self._select_places(range(len(self.rows.edits)))

    def select_alike(self) -> None:
        """Select the edits that have the name and the group of a selected one."""
        kinds = {(edit.name, edit.group) for edit in self.document.selected_edits}
        self._select_places([n for n, edit in enumerate(self.rows.edits) if (edit.name, edit.group) in kinds])

    def delete_selected(self) -> None:
        """Delete the selected edits. In the list the next one is then selected, so that Del can go on."""
        self._delete(select_next=self.list.hasFocus())

    def group_selected(self) -> None:
        """Put the selected edits in a new group, and ask for its name."""
        group_selected(self.document)
        heading = next(n for n in range(len(self.rows.rows)) if self.document.selection[0] in self.rows.places_in(n))
        self.list.selectionModel().setCurrentIndex(self.rows.index(heading), _Selecting.ClearAndSelect)
        self.rename()

    @property
    def can_rename(self) -> bool:
        return self.list.isVisible() and len(self._selected_rows()) == 1

    def rename(self) -> None:
        if self.can_rename:
            self.list.edit(self.rows.index(self._selected_rows()[0]))

    def _select_places(self, places: range | list[int]) -> None:
        self.toolbox.choose(Select)
        self.document.select_all(places)

    def _delete(self, *, select_next: bool) -> None:
        first = self.document.selection[0]
        self.document.delete_selected()
        if select_next and self.rows.edits:
            self.document.select(min(first, len(self.rows.edits) - 1))

    def _open_menu(self, at: QPoint) -> None:
        self.menu.popup(self.list.viewport().mapToGlobal(at))

    def _neighbour(self, step: int) -> int | None:
        """The place of the edit just before or after the selected ones."""
        selection = self.document.selection
        place = selection and (selection[0] if step < 0 else selection[-1]) + step
        return place if place in range(len(self.rows.edits)) else None  # type: ignore[return-value]

    def _shift(self, step: int) -> None:
        """Move the selected edits past their neighbour, or past all of it if it is another group."""
        selection = self.document.selection
        run = next(run for run in self.rows.runs if self._neighbour(step) in run.places)
        is_other_group = run.group not in ("", *(edit.group for edit in self.document.selected_edits))
        passed = len(run.places) if is_other_group else 1
        start = selection[0] if step < 0 else selection[-1] - len(selection) + 1
        self.document.move_selected(start + step * passed)

    def _drop(self, number: int) -> None:
        """Put the selected edits in the place of a row, and in its group. Whole groups stay groups."""
        document = self.document
        rows = self.rows
        has_heading = any(isinstance(rows.rows[one], Run) for one in self._selected_rows())
        if number == len(rows.rows):
            document.move_selected(len(rows.edits), None if has_heading else "")
            return
        places = rows.places_in(number)
        run = next(run for run in rows.runs if places.start in run.places)
        if has_heading and run.group:
            places = run.places
        if places.start not in document.selection:
            is_after = places.start > document.selection[0] and (has_heading or isinstance(rows.rows[number], int))
            end = places.stop if is_after else places.start
            place = end - sum(selected < end for selected in document.selection)
            document.move_selected(place, None if has_heading else run.group)

    def _selected_rows(self) -> list[int]:
        """From the selection's ranges: Qt's own list of indexes asks the model about each."""
        selection = self.list.selectionModel().selection()
        return [n for part in map(selection.at, range(selection.count())) for n in range(part.top(), part.bottom() + 1)]

    def _selected_places(self) -> tuple[int, ...]:
        return tuple(sorted(set(chain.from_iterable(map(self.rows.places_in, self._selected_rows())))))

    def _select(self) -> None:
        if not self._is_following:
            self._select_places(list(self._selected_places()))

    @contextmanager
    def _following(self) -> Iterator[None]:
        self._is_following = True
        yield
        self._is_following = False

    def _toggle_fold(self, group: str) -> None:
        with self._following():
            self.rows.fold(group, not self.rows.folded[group])
            self._show_selection()

    def _show(self) -> None:
        project = self.document.project
        selection = self.document.selection
        count = len(project.edits)
        has_grown = count > len(self.rows.edits)
        with self._following():
            self.rows.follow()
            if self._shown != (shown := (id(self.rows.rows), selection)) and self._selected_places() != selection:
                self._unfold_selection()
                self._show_selection()
            self._shown = shown
        if has_grown and not selection:
            self.list.scrollToBottom()
        total = {0: "No edits yet", 1: "1 edit"}.get(count, f"{count:,} edits")
        self._count.setText(f"{len(selection):,} of {total}" if len(selection) > 1 else total)
        for button, step in ((self.earlier, -1), (self.later, 1)):
            button.setEnabled(self._neighbour(step) is not None)
        for button in (self.group, self.delete):
            button.setEnabled(bool(selection))

    def _unfold_selection(self) -> None:
        """Open the groups that are only partly selected."""
        selected = set(self.document.selection)
        for run in self.rows.runs:
            if self.rows.folded.get(run.group) and 0 < len(selected.intersection(run.places)) < len(run.places):
                self.rows.fold(run.group, False)

    def _show_selection(self) -> None:
        """Select the rows of the selected edits. A heading stands for them only while it is folded."""
        rows = self.rows
        selected = set(self.document.selection)

        def is_selected(number: int) -> bool:
            one = rows.rows[number]
            return (
                rows.folded[one.group] and selected.issuperset(one.places) if isinstance(one, Run) else one in selected
            )

        ranges = QItemSelection()
        for is_in, numbers in groupby(range(len(rows.rows)), is_selected):
            if is_in:
                first, *rest = numbers
                ranges.select(rows.index(first), rows.index(first + len(rest)))
        model = self.list.selectionModel()
        model.select(ranges, _Selecting.ClearAndSelect)
        if not ranges.isEmpty():
            model.setCurrentIndex(ranges.at(0).topLeft(), _Selecting.NoUpdate)
