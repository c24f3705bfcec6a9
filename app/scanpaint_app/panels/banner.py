"""A strip above the views, for what the user should read but need not answer."""

from PySide6.QtWidgets import QFrame, QSizePolicy

from scanpaint_app.widgets import Label, icon_button, row

MOST_LINES = 4


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.label, self.dismiss = Label(wrap=True), icon_button("close", "Dismiss", self._next)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.setLayout(row(self.label, self.dismiss, margin=5))
        self.say()

    def say(self, *lines: str) -> None:
        """In place of what it said before. Lines that do not fit follow when these are dismissed."""
        self.lines = lines
        self.label.setText("\n".join(lines[:MOST_LINES]))
        self.setVisible(bool(lines))

    def _next(self) -> None:
        self.say(*self.lines[MOST_LINES:])
