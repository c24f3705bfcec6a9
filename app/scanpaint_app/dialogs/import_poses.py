"""Asking how to read a pose file."""

from pathlib import Path

from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget

from scanpaint.camera import Camera
from scanpaint.camera.read import PoseOptions, load_cameras
from scanpaint.cloud import Cloud
from scanpaint.errors import ScanpaintError
from scanpaint_app.widgets import Label, column


class ImportPosesDialog(QDialog):
    """Once accepted, `options` is what the analyst chose and `cameras` is what that gives."""

    def __init__(self, path: Path, cloud: Cloud, options: PoseOptions, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Import poses")
        self.options = options
        self.cameras: list[Camera] = []
        try:
            self.cameras = load_cameras(path, cloud, options)
            status = f"{len(self.cameras):,} cameras"
        except ScanpaintError as error:
            status = str(error)
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        buttons.button(QDialogButtonBox.StandardButton.Ok).setEnabled(bool(self.cameras))
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.setLayout(column(Label(status, wrap=True), buttons, margin=12))
