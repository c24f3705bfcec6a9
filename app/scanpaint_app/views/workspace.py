"""The centre of the window: the four views, and the page that stands in for them until a cloud is open."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSplitter

from scanpaint.months import NAMES
from scanpaint_app.state.colour_cache import ColourCache
from scanpaint_app.state.frames import ComparisonMode
from scanpaint_app.state.preview import LivePreview
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import ColourBy, choices
from scanpaint_app.ui.widgets import DropDown, Pane, Placard
from scanpaint_app.views.camera_views import PictureView, ScanView
from scanpaint_app.views.cloud_pane import CloudPane
from scanpaint_app.views.cloud_view import has_opengl
from scanpaint_app.views.plan_pane import PlanPane
from scanpaint_app.workers.jobs import JobKind, Jobs

_SCAN_MODES = ColourBy.REFLECTANCE, ColourBy.MATERIAL, ColourBy.DISTANCE
_NO_OPENGL = "The 3D view needs OpenGL 2.1, which does not work here. Everything else does."


class Workspace(QSplitter):
    """The four views: the scan beside the generated picture, and the plan beside the 3D cloud."""

    def __init__(self, toolbox: Toolbox, preview: LivePreview, colour_cache: ColourCache) -> None:
        super().__init__(Qt.Orientation.Vertical, childrenCollapsible=False)
        self._preview = preview
        self.scan = ScanView(toolbox)
        self.picture = PictureView(toolbox)
        self.plan_pane = PlanPane(toolbox)
        self.plan = self.plan_pane.view
        self.cloud = CloudPane(toolbox, preview, colour_cache) if has_opengl() else None
        self.channel = DropDown(choices(*_SCAN_MODES), "Which of the network's inputs is shown")
        modes = {"No wipe": None} | {mode.value: mode for mode in ComparisonMode}
        self.comparison = DropDown(modes, "Compare, left of a line (\\)")
        self.comparison_month = DropDown(
            {name: float(number) for number, name in enumerate(NAMES, 1)}, "The other month"
        )
        self.panes = (
            Pane("Scan", self.scan, self.channel),
            Pane("Generated picture", self.picture, self.comparison_month, self.comparison),
            self.plan_pane,
            self.cloud or Pane("3D", Placard(_NO_OPENGL)),
        )
        self._rows = [QSplitter(childrenCollapsible=False) for _ in range(2)]
        for number, pane in enumerate(self.panes):
            self._rows[number // 2].addWidget(pane)
            pane.maximise.toggled.connect(self._show_panes)
        for splitter in self._rows:
            self.addWidget(splitter)
            splitter.setSizes([1000, 1000])
        self.setSizes([1100, 1000])
        self.channel.picked.connect(lambda by: preview.set(scan_by=by))
        toolbox.document.opened.connect(self._suit_intensity)
        self._has_intensity = True
        self.comparison.picked.connect(lambda comparison: preview.set(comparison=comparison))
        self.comparison_month.picked.connect(lambda month: preview.set(comparison_month=month))
        preview.changed.connect(self._show_options)
        for view in (self.scan, self.picture):
            preview.rendered.connect(view.show_frame)
        self.scan.moved.connect(self.picture.look_at)
        self.picture.moved.connect(self.scan.look_at)
        self._show_options()

    def fit(self) -> None:
        """Fit the view under the mouse; otherwise the two pictures."""
        if self.plan.underMouse():
            self.plan.fit()
        elif self.cloud and self.cloud.underMouse():
            self.cloud.view.fit()
        else:
            self.scan.fit()
            self.picture.fit()

    def toggle_before_and_after(self) -> None:
        self._preview.set(comparison=None if self._preview.options.comparison else ComparisonMode.UNEDITED)

    def _suit_intensity(self) -> None:
        """Without intensity, reflectance is one flat grey, so such a cloud opens on its materials."""
        has_intensity = self._preview.document.scene.source.dimension is not None
        if has_intensity != self._has_intensity:
            self._has_intensity = has_intensity
            for choice in (self.channel, self.plan_pane.colour_by):
                choice.show_value(ColourBy.REFLECTANCE if has_intensity else ColourBy.MATERIAL)
                choice.picked.emit(choice.value)

    def _show_options(self) -> None:
        options = self._preview.options
        self.comparison.show_value(options.comparison)
        self.comparison_month.show_value(options.comparison_month)
        self.comparison_month.setVisible(options.comparison is ComparisonMode.MONTH)
        self.plan.show_mask(options.mask)

    def _show_panes(self) -> None:
        alone = next((pane for pane in self.panes if pane.maximise.isChecked()), None)
        for pane in self.panes:
            pane.setVisible(alone in (None, pane))
        for splitter in self._rows:
            splitter.setVisible(alone is None or alone.parent() is splitter)


class EmptyPage(Placard):
    """The page that stands in for the views until a cloud is open."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        jobs.changed.connect(self._follow_jobs)
        jobs.progressed.connect(self._show_step)
        self._follow_jobs()

    def show_picture(self, picture: np.ndarray | None) -> None:
        if self._jobs.is_running(JobKind.OPEN):
            self.show_image(picture)

    def _show_step(self, kind: str, step: str) -> None:
        if kind == JobKind.OPEN and self._jobs.is_running(JobKind.OPEN):
            self.setText(f"{step}…")

    def _follow_jobs(self) -> None:
        is_opening = self._jobs.is_running(JobKind.OPEN)
        self.setText("Opening…" if is_opening else "Drop a point cloud here, or choose File > Open.")
        if not is_opening:
            self.show_image(None)
