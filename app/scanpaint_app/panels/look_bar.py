"""The controls beside the month slider: snow, the seed, and whether measured colour is kept."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from scanpaint.project import LAST_SEED
from scanpaint_app.state.document import Document
from scanpaint_app.ui.widgets import Label, Number, icon_button, row
from scanpaint_app.workers.jobs import JobKind, Jobs


class LookBar(QWidget):
    """Each control shows only if it means something for the cloud and the model."""

    keeping_requested = Signal(bool)
    """Sent with whether the user wants measured colour kept, for which the scene must be prepared again."""

    def __init__(self, document: Document, jobs: Jobs) -> None:
        super().__init__()
        self._document = document
        self._jobs = jobs
        self.keep = _tick("Keep measured colour", "Untick to generate colour also for the points that have their own")
        self.snow = _tick("Snow", "Light snow in midwinter")
        self.seed = Number(0, LAST_SEED, 1, decimals=0)
        self.seed.setToolTip("The seed of the colours of walls, roofs, cars and trees")
        self.next_seed = icon_button("dice-5-outline", "Another set of colours", self.draw_another_set)
        self._of_point_models = self.snow, Label("Seed"), self.seed, self.next_seed
        self.setLayout(row(self.keep, *self._of_point_models, margin=4))
        self.keep.clicked.connect(self.keeping_requested)
        self.snow.clicked.connect(lambda snow: document.set(snow=snow))
        self.seed.picked.connect(lambda seed: document.set(seed=round(seed)))
        document.changed.connect(self._show)
        jobs.changed.connect(self._show)
        self._show()

    def draw_another_set(self) -> None:
        self._document.set(seed=(self._document.project.seed + 1) % (LAST_SEED + 1))

    def _show(self) -> None:
        document = self._document
        project = document.project
        self.keep.setVisible(document.is_open and document.scene.rgb is not None)
        for widget in self._of_point_models:
            widget.setVisible(document.is_open and document.model.colours_points)
        if not self._jobs.is_running(JobKind.PREPARE):  # meanwhile it shows what was asked for
            self.keep.setChecked(not project.replace_colour)
        self.snow.setChecked(project.snow)
        self.seed.show_value(project.seed)


def _tick(text: str, tip: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip)
    box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return box
