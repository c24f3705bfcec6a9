"""The 3D view with its controls, kept in step with the generated picture."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QWidget

from scanpaint.errors import Cancelled
from scanpaint_app.state.colour_cache import ColourCache
from scanpaint_app.state.preview import LivePreview
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.shading import ColourBy, Legend, choices
from scanpaint_app.ui.widgets import DropDown, Pane, column, icon_button
from scanpaint_app.views.cloud_colours import MOST_POINTS, ColouredPoints, ColouringRequest, colour_points
from scanpaint_app.views.cloud_view import CloudView
from scanpaint_app.workers.worker import Worker

CLOUD_MODES = tuple(by for by in ColourBy if by not in (ColourBy.DISTANCE, ColourBy.INTENSITY))
FOCUS_GRID = 25.0
"""Metres that the pivot moves before a large cloud is thinned anew."""


class CloudPane(Pane):
    def __init__(self, toolbox: Toolbox, preview: LivePreview, colour_cache: ColourCache) -> None:
        self.view = view = CloudView(toolbox, lambda: preview.is_settled)
        self.colour_by = DropDown(choices(*CLOUD_MODES), "What the points' colours show")
        self.legend = QLabel(textFormat=Qt.TextFormat.RichText, wordWrap=True)
        self.legend.setObjectName("legend")
        self.legend.setVisible(False)
        body = QWidget()
        body.setLayout(column(view, self.legend, spacing=0))
        body.layout().setStretchFactor(view, 1)  # type: ignore[union-attr]
        follow = icon_button("camera-outline", "Follow the camera", view.follow_camera)
        fit = icon_button("fit-to-screen-outline", "Fit the cloud", view.fit)
        super().__init__("3D", body, view.uses_tool, self.colour_by, view.point_size, view.eye_dome, follow, fit)
        self.document = toolbox.document
        self._preview = preview
        self._colour_cache = colour_cache
        self.worker = Worker(colour_points, self)
        self.worker.done.connect(self._show_points)
        for signal in (preview.rendered, colour_cache.changed, view.pivot_moved, self.colour_by.picked):
            signal.connect(self._recolour)

    def _recolour(self) -> None:
        """Ask for new colours, from final frames only: while the mouse is down, the cores belong to the picture."""
        frame = self._preview.frame
        document = self.document
        if frame is None or frame.request.is_draft or frame.request.scene is not document.scene:
            return
        focus = (self.view.orbit.pivot / FOCUS_GRID).round() * FOCUS_GRID * (len(document.scene) > MOST_POINTS)
        cached = self._colour_cache.shown, bool(self._colour_cache.current)

        def give_way(*_: object) -> None:
            """Stop for a gesture or a newer frame, which will ask again."""
            if document.is_draft or self._preview.frame is not frame:
                raise Cancelled

        self.worker.submit(ColouringRequest(frame, tuple(focus), self.colour_by.value, *cached, give_way))

    def _show_points(self, points: ColouredPoints) -> None:
        if points.scene is not self.document.scene:
            return
        self.view.show_points(points.positions, points.colours)
        shown = points.sampled
        count = len(points.scene)
        lines = [_as_html(points.legend)]
        if self.colour_by.value is ColourBy.ORIGINAL and points.scene.rgb is None:
            lines.append("This cloud has no colour of its own, so its reflectance is shown.")
        if shown < count:
            lines.append(f"Thinned to {shown:,} of {count:,} points, in this view only.")
        self.legend.setText("<br>".join(filter(None, lines)))
        self.legend.setVisible(bool(self.legend.text()))


def _as_html(legend: Legend) -> str:
    swatch = '<span style="color: rgb({1}, {2}, {3})">■</span>&nbsp;{0}'
    return "&ensp; ".join(swatch.format(html.escape(name), *colour) for name, colour in legend)
