"""The view in each of the twelve months."""

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QDialog, QGridLayout, QToolButton, QWidget

from scanpaint.months import NAMES
from scanpaint.pictures import sheet_columns
from scanpaint_app.widgets import STRETCH, Label, button, column, pixmap_of, row


class YearSheet(QDialog):
    month_chosen = Signal(float)
    save_wanted = Signal()

    def __init__(self, parent: QWidget, pictures: list[np.ndarray]) -> None:
        super().__init__(parent)
        self.setWindowTitle("Twelve months")
        columns, grid = sheet_columns(pictures), QGridLayout()
        grid.setSpacing(2)
        room = parent.size() * 0.85
        cell = QSize(room.width() // columns - 16, room.height() * columns // 12 - 44)
        self.months = [_tile(name, picture, cell) for name, picture in zip(NAMES, pictures, strict=True)]
        for number, tile in enumerate(self.months):
            grid.addWidget(tile, *divmod(number, columns))
            tile.clicked.connect(lambda _=False, month=number + 1: self.month_chosen.emit(month))
            tile.clicked.connect(self.accept)
        self.save = button("Save as PNG…", "Save the sheet as one picture", self.save_wanted.emit)
        footer = row(
            Label("Click a month to go to it.", role="dim"), STRETCH, self.save, button("Close", "", self.reject)
        )
        self.setLayout(column(grid, footer, margin=10))


def _tile(name: str, picture: np.ndarray, cell: QSize) -> QToolButton:
    image = pixmap_of(picture)
    tile = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
    tile.setText(name)
    tile.setIcon(image)
    tile.setIconSize(image.size().scaled(cell.boundedTo(image.size()), Qt.AspectRatioMode.KeepAspectRatio))
    return tile
