"""The fields of an edit, or of the template that a tool makes its edits from."""

from collections.abc import Collection
from typing import Any, cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QLabel, QLayout, QMenu, QPushButton, QSizePolicy, QWidget

from scanpaint.edits import MATERIALS, Action, Edit, Effect, Pattern, Shape, Target
from scanpaint_app.state.document import Document
from scanpaint_app.tools.tool import Presets
from scanpaint_app.tools.toolbox import LEAST_WIDTH, MOST_WIDTH
from scanpaint_app.ui.shading import class_name
from scanpaint_app.ui.widgets import ColourField, DropDown, Number, SliderNumber, Text, form, row

_MATERIALS = {name.capitalize(): material for name, material in MATERIALS.items()}
TARGETS = {target.capitalize().replace("-", " "): target for target in Target} | _MATERIALS
_ACTIONS = {
    {Action.KEEP: "Keep reflectance", Action.REMOVE: "Remove points"}.get(one, one.title()): one for one in Action
}
_PATTERN_FIELDS = {field for pattern in Pattern for field in pattern.fields}
_IDLE_FIELDS = {
    Action.RESTORE: {"reflectance"},
    Action.KEEP: {"reflectance"},
    Action.REMOVE: {"reflectance", "colour", "material"},
}
_DASHES_LABELS = {Pattern.TEETH: "Base, gap", Pattern.BAYS: "Each bay", Pattern.HATCHED: "Gap"}
_LONGEST_LEGEND = 100


class EditForm(QWidget):
    edited = Signal(object)
    """Sent with a dictionary of the fields that the user has changed."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.preset = DropDown({}, "Sets the fields below")
        self.preset.setPlaceholderText("Custom")
        self.curved = QCheckBox("Curve through the vertices")
        self.inputs: dict[str, Any] = {"dash": Number(0.05, 100, 0.5, " m"), "gap": Number(0.05, 100, 0.5, " m")}
        self._rows: dict[str, tuple[str, QWidget | QLayout]] = {
            "preset": ("Preset", self.preset),
            "action": ("Action", DropDown(_ACTIONS, "What is done to the reflectance")),
            "width": ("Width", SliderNumber(Number(LEAST_WIDTH, MOST_WIDTH, 0.05, " m"), power=3, top=12)),
            "legend": ("Text", LegendField()),
            "dashes": ("Dash, gap", row(self.inputs["dash"], self.inputs["gap"])),
            "across": ("Across", UsualNumber(0, 1000, 0.1, " m", "Its size across the line")),
            "slant": ("Slant", UsualNumber(0, 179, 5, "°", "Anticlockwise from the line, or from the first edge")),
            "curved": ("", self.curved),
            "reflectance": ("Reflectance", SliderNumber(Number(0, 1, 0.05))),
            "colour": ("Colour", ColourField()),
            "material": ("Material", DropDown({"Unchanged": None} | _MATERIALS, "What the surface is made of")),
            "softness": ("Softness", SliderNumber(Number(0, 1, 0.05))),
            "on": ("Limit to", DropDown(TARGETS, "Touch only the ground, vegetation or one material")),
            "classes": ("Classes", ClassPicker(document)),
        }
        self.inputs |= {field: self._rows[field][1] for field in self._rows.keys() - {"preset", "dashes", "curved"}}
        self._form = form(dict(self._rows.values()))
        self._dashes_label = cast(QLabel, self._form.labelForField(self._rows["dashes"][1]))
        self.setLayout(self._form)
        self._presets: Presets = {}
        self.preset.picked.connect(lambda name: self.edited.emit({"name": name, **self._presets[name]}))
        self.curved.clicked.connect(lambda curved: self.edited.emit({"curved": curved}))
        for field, widget in self.inputs.items():
            widget.picked.connect(lambda value, field=field: self.edited.emit({field: value}))

    def show_edit(self, edit: Edit, fields: Collection[str], presets: Presets) -> None:
        if presets != self._presets:
            self._presets = presets
            self.preset.offer({name: name for name in presets})
        self.preset.show_value(edit.name)
        self.curved.setChecked(edit.curved)
        for field, widget in self.inputs.items():
            widget.show_value(getattr(edit, field))
        shown = {*fields, *(field for field in ("colour", "material") if getattr(edit, field))}  # perhaps by a preset
        shown -= _PATTERN_FIELDS - {*edit.pattern.fields}
        shown -= _IDLE_FIELDS.get(edit.action, set())
        shown |= {"preset"} if presets else set()
        shown |= {"dashes"} if shown & {"dash", "gap"} else set()
        for number, field in enumerate(self._rows):
            self._form.setRowVisible(number, field in shown)
        for field in ("dash", "gap"):
            self.inputs[field].setVisible(field in shown)
        self._dashes_label.setText(_DASHES_LABELS.get(edit.pattern, "Dash, gap"))


def fields_of(edit: Edit) -> set[str]:
    """The fields that mean something for an edit's shape."""
    fields = {*Effect.model_fields, "on", "classes"}
    if edit.is_symbol:
        return {"reflectance", "colour", *edit.pattern.fields}
    if edit.shape != Shape.LINE:
        return fields
    if edit.pattern == Pattern.STROKE:
        return fields | {"width", "softness"}
    return fields - {"action"} | {"width", "dash", "gap", "curved"}


class UsualNumber(Number):
    """A number whose lowest value stands for None, which is a symbol's usual size or angle."""

    def __init__(self, low: float, high: float, step: float, suffix: str, tip: str) -> None:
        super().__init__(low, high, step, suffix)
        self.setSpecialValueText("Usual")
        self.setToolTip(f"{tip}. 0 gives the usual.")
        self.valueChanged.disconnect()
        self.valueChanged.connect(lambda value: self.picked.emit(value or None))

    def show_value(self, value: float | None) -> None:
        super().show_value(value or 0)


class LegendField(Text):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__(maxLength=_LONGEST_LEGEND)
        self.setToolTip("A | begins a new line")
        self.textEdited.connect(lambda text: self.picked.emit(text.replace("|", "\n")))

    def show_value(self, legend: str) -> None:
        if (text := legend.replace("\n", "|")) != self.text():  # or the cursor would jump
            self.setText(text)


class ClassPicker(QPushButton):
    """A drop-down that limits an edit to some LAS classes."""

    picked = Signal(object)

    def __init__(self, document: Document) -> None:
        super().__init__()
        self.setToolTip("Touch only points of these LAS classes")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._document = document
        self.setMenu(QMenu(self))
        self.menu().aboutToShow.connect(self._list_classes)
        self.show_value(())

    def show_value(self, classes: tuple[int, ...]) -> None:
        self.value = classes
        self.setText(class_name(classes[0]) if len(classes) == 1 else ", ".join(map(str, classes)) or "All classes")

    def _list_classes(self) -> None:
        self.menu().clear()
        self._offer("All classes", not self.value, set())
        for code in sorted({*self._document.scene.classes, *self.value}):
            self._offer(class_name(code), code in self.value, {code} ^ set(self.value))

    def _offer(self, text: str, is_ticked: bool, classes: set[int]) -> None:
        action = self.menu().addAction(text, lambda: self.picked.emit(tuple(sorted(classes))))
        action.setCheckable(True)
        action.setChecked(is_ticked)
