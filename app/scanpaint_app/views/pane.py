"""A view under a header with its title and controls."""

from PySide6.QtWidgets import QSizePolicy, QWidget

from scanpaint_app.widgets import STRETCH, Label, column, icon_button, row


class Pane(QWidget):
    def __init__(self, title: str, view: QWidget, *controls: QWidget) -> None:
        super().__init__()
        self.title, self.maximise = Label(title, role="title"), icon_button("arrow-expand", "Show this view alone")
        header = row(self.title, STRETCH, *controls, self.maximise, spacing=3)
        header.setContentsMargins(8, 2, 2, 2)
        view.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(column(header, view, spacing=0))
