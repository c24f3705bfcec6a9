"""The settings of the tool in hand, or of the edit that is selected."""

from typing import Any

from PySide6.QtWidgets import QWidget

from scanpaint.edits import PRESETS, Edit, Pattern
from scanpaint_app.panels.edit_form import EditForm, fields_of
from scanpaint_app.state.document import TAPPED_MS
from scanpaint_app.tools.select import Select
from scanpaint_app.tools.shapes import Marking
from scanpaint_app.tools.tool import EditTool, Presets
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.widgets import STRETCH, Label, column


class OptionsPanel(QWidget):
    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self.toolbox = toolbox
        self.document = toolbox.document
        self.form = EditForm(self.document)
        self._title = Label(role="title", wrap=True)
        self._hint = Label(role="dim", wrap=True)
        self.setLayout(column(self._title, self.form, self._hint, STRETCH, margin=8))
        self._shown: object = None
        self.form.edited.connect(self._change)
        toolbox.changed.connect(self._show)
        self.document.changed.connect(self._show)
        self._show()

    @property
    def _selected(self) -> Edit | None:
        return self.document.selected_edit if isinstance(self.toolbox.current, Select) else None

    def _show(self) -> None:
        tool = self.toolbox.current
        edit = tool.template if isinstance(tool, EditTool) else self._selected
        if (tool, edit) == self._shown:
            return
        self._shown = tool, edit
        self._title.setText((self._selected and self._selected.name) or tool.title)
        self._hint.setText(tool.hint)
        self._hint.setVisible(self._selected is None)
        if isinstance(tool, EditTool):
            self.form.show_edit(tool.template, tool.fields, tool.presets)
        elif edit:
            self.form.show_edit(edit, fields_of(edit), _presets_for(edit))
        self.form.setVisible(edit is not None)

    def _change(self, fields: dict[str, Any]) -> None:
        if edit := self._selected:
            self.document.begin_draft(TAPPED_MS)
            self.document.swap(
                edit, _changed(edit, fields), f"Change {edit.name}".strip(), (self.document.selected, *fields)
            )
        elif isinstance(tool := self.toolbox.current, EditTool):
            self.toolbox.set_template(_changed(tool.template, fields))


def _presets_for(edit: Edit) -> Presets:
    """The presets for an edit that exists. They leave its filter alone, which is part of where it was drawn."""
    if edit.pattern != Pattern.STROKE:
        return Marking.presets
    return {name: {key: value for key, value in fields.items() if key != "on"} for name, fields in PRESETS.items()}


def _changed(edit: Edit, fields: dict[str, Any]) -> Edit:
    """The edit with other fields. It loses a preset's name with that preset's colour or material: blue is no brick."""
    is_misnamed = edit.name in PRESETS and not fields.keys().isdisjoint({"colour", "material"})
    return edit.changed(**{"name": "" if is_misnamed else edit.name} | fields)
