"""What stands in place of the views until a cloud is open."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from scanpaint_app.jobs import Jobs, Kind
from scanpaint_app.widgets import column, notice, pixmap_of


class EmptyPage(QWidget):
    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs, self.label = jobs, notice("")
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.setLayout(column(self.label))
        jobs.changed.connect(self._follow_jobs)
        self._follow_jobs()

    @property
    def _is_opening(self) -> bool:
        return self._jobs.is_running(Kind.OPEN)

    def show_glimpse(self, picture: np.ndarray | None) -> None:
        if picture is not None and self._is_opening:
            how = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            self.label.setPixmap(pixmap_of(picture).scaled(self.size() * 0.85, *how))

    def _follow_jobs(self) -> None:
        if not self._is_opening:
            self.label.setText("Drop a point cloud here, or choose File > Open.")
        elif self.label.pixmap().isNull():
            self.label.setText("Opening…")
