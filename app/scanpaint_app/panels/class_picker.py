"""A drop-down that limits an edit to some LAS classes."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QMenu, QPushButton, QSizePolicy

from scanpaint_app.classes import class_name
from scanpaint_app.document import Document


class ClassPicker(QPushButton):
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
        for code in sorted({*self._document.cloud.classes, *self.value}):
            self._offer(class_name(code), code in self.value, {code} ^ set(self.value))

    def _offer(self, text: str, is_ticked: bool, classes: set[int]) -> None:
        action = self.menu().addAction(text, lambda: self.picked.emit(tuple(sorted(classes))))
        action.setCheckable(True)
        action.setChecked(is_ticked)
