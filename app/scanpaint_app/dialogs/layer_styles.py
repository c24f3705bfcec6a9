"""The list of a drawing's layers, and the fields that give the selected ones a style."""

from typing import Any

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from scanpaint.edits import PRESETS, SYMBOLS, Action, Shape
from scanpaint.io import Drawing, Style, Styles, checked_style
from scanpaint_app.tools.shapes import Marking
from scanpaint_app.ui.widgets import ColourField, DropDown, Number, column, form, row

_AS_DRAWN = "As drawn"
_SURFACES = "Red lane", "Green lane", "Asphalt", "Paving", "Lawn"
_PRESETS: dict[str, Style] = {
    name: checked_style(style)
    for name, style in {
        _AS_DRAWN: {},
        "White paint": PRESETS["Lane paint"],
        **Marking.presets,
        **{name: symbol.template for name, symbol in SYMBOLS.items() if symbol.length is None},
        **{f"{name}, filled": PRESETS[name] | {"shape": Shape.AREA} for name in ("Lane paint", *_SURFACES)},
        "Remove points": {"action": Action.REMOVE, "shape": Shape.AREA},
    }.items()
}
_LAYER, _COUNT, _STYLE = range(3)


class LayerStyles(QWidget):
    changed = Signal()

    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self._drawing = drawing
        self._styles: dict[str, Style] = {}
        self.layers = QTreeWidget()
        self.layers.setRootIsDecorated(False)
        self.layers.setHeaderLabels(["Layer", "Features", "Style"])
        self.layers.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.layers.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self._items = {
            name: QTreeWidgetItem(self.layers, [name, f"{len(features):,}"])
            for name, features in sorted(drawing.layers.items())
        }
        self.preset = DropDown({name: name for name in _PRESETS}, "How the selected layers are painted")
        self.preset.setPlaceholderText("Custom")
        self.inputs: dict[str, Any] = {name: Number(0, 1000, 0.05, " m") for name in ("width", "dash", "gap")}
        for number in self.inputs.values():
            number.setSpecialValueText(_AS_DRAWN)
        self.inputs["colour"] = ColourField()
        width, dash, gap, colour = self.inputs.values()
        self._fields = QWidget()
        self._fields.setLayout(
            form({"Style": self.preset, "Width": width, "Dash, gap": row(dash, gap), "Colour": colour})
        )
        self.setLayout(column(self.layers, self._fields))

        self.layers.itemChanged.connect(lambda: self._restyle({}))
        self.layers.itemSelectionChanged.connect(self._show)
        self.preset.picked.connect(lambda name: self._restyle(dict.fromkeys(self._selected, _PRESETS[name])))
        for name, field in self.inputs.items():
            field.picked.connect(lambda value, name=name: self._set(name, value))

    @property
    def styles(self) -> dict[str, Style | None]:
        is_ticked = {name: item.checkState(_LAYER) == Qt.CheckState.Checked for name, item in self._items.items()}
        return {name: style if is_ticked[name] else None for name, style in self._styles.items()}

    def show_styles(self, styles: Styles) -> None:
        self._restyle(self._drawing.styles_of_layers(styles))

    @property
    def _selected(self) -> list[str]:
        return [name for name, item in self._items.items() if item.isSelected()]

    def _set(self, field: str, value: Any) -> None:
        """Give the selected layers a value, or with 0 or None, the drawing's own."""
        value = value and max(value, 0.05) if field in ("dash", "gap") else value
        self._restyle({name: checked_style(self._styles[name] | {field: value or None}) for name in self._selected})

    def _restyle(self, styles: Styles) -> None:
        with QSignalBlocker(self.layers):
            for name, style in styles.items():
                self._styles[name] = style or {}
                self._items[name].setCheckState(
                    _LAYER, Qt.CheckState.Unchecked if style is None else Qt.CheckState.Checked
                )
            for name, style in self.styles.items():
                self._items[name].setText(_STYLE, "Left out" if style is None else _name_of(style) or "Custom")
        self._show()
        self.changed.emit()

    def _show(self) -> None:
        self._fields.setEnabled(bool(self._selected))
        style = next((self._styles[name] for name in self._selected), {})
        self.preset.show_value(_name_of(style))
        for name, field in self.inputs.items():
            field.show_value(style.get(name, None if name == "colour" else 0))


def _name_of(style: Style) -> str | None:
    return next((name for name, preset in _PRESETS.items() if preset == style), None)
