"""The settings of the tool in hand, or of the edits that are selected."""

from typing import Any

from PySide6.QtWidgets import QWidget

from scanpaint.edits import PRESETS, SYMBOLS, Edit, Pattern, Shape
from scanpaint_app.panels.edit_form import EditForm, fields_of
from scanpaint_app.state.document import TAPPED_MS, describe_edits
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

    def _show(self) -> None:
        """Show the template, or else the first selected edit with the fields that all the selected ones have."""
        tool = self.toolbox.current
        edits = (tool.template,) if isinstance(tool, EditTool) else self.document.selected_edits * tool.uses_selection
        if (tool, edits) == self._shown:
            return
        self._shown = tool, edits
        is_about_edits = isinstance(tool, Select) and bool(edits)
        self._title.setText((is_about_edits and describe_edits(edits)) or tool.title)
        self._hint.setText(tool.hint)
        self._hint.setVisible(not is_about_edits)
        if isinstance(tool, EditTool):
            self.form.show_edit(tool.template, tool.fields, tool.presets)
        elif edits:
            kinds = {(edit.shape, edit.pattern, edit.on): edit for edit in edits}.values()
            presets, *others = map(_presets_for, kinds)
            shared = presets if all(other == presets for other in others) else {}
            fields = set.intersection(*map(fields_of, kinds))
            if not is_about_edits:  # to leave room for the tool's hint
                fields -= {"material", "on", "classes"}
            self.form.show_edit(edits[0], fields, shared)
        self.form.setVisible(bool(edits))

    def _change(self, fields: dict[str, Any]) -> None:
        if isinstance(tool := self.toolbox.current, EditTool):
            self.toolbox.set_template(_changed(tool.template, fields))
        elif edits := self.document.selected_edits:
            self.document.begin_draft(TAPPED_MS)
            changed = [_changed(edit, fields) for edit in edits]
            text = f"Change {describe_edits(edits)}".strip()
            self.document.swap_all(edits, changed, text, (self.document.selection, *fields))


def _presets_for(edit: Edit) -> Presets:
    """The presets for an edit that exists. They leave its filter alone, which is part of where it was drawn."""
    symbols = {name: symbol.template for name, symbol in SYMBOLS.items() if symbol.shape == edit.shape}
    if edit.shape == Shape.LINE and edit.pattern != Pattern.STROKE:
        return Marking.presets | symbols
    surfaces = {name: {key: value for key, value in fields.items() if key != "on"} for name, fields in PRESETS.items()}
    if edit.shape == Shape.AREA and edit.is_on_ground:
        return {name: fields | {"pattern": Pattern.STROKE} for name, fields in surfaces.items()} | symbols
    return surfaces


def _changed(edit: Edit, fields: dict[str, Any]) -> Edit:
    """The edit with other fields. It loses a preset's name with that preset's colour or material: blue is no brick."""
    is_misnamed = edit.name in PRESETS and not fields.keys().isdisjoint({"colour", "material"})
    return edit.changed(**{"name": "" if is_misnamed else edit.name} | fields)
