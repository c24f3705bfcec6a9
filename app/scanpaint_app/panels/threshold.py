"""Thresholding: a range on the histogram, with a live mask in the views."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyqtgraph
from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QWidget

from scanpaint.cloud import Samples, Scene
from scanpaint.edits import PAPER_THRESHOLD, Edit, Region, Replay, touched_by
from scanpaint_app.panels.edit_form import TARGETS, ClassPicker
from scanpaint_app.state.document import TAPPED_MS
from scanpaint_app.tools.shapes import ThresholdRegion
from scanpaint_app.tools.toolbox import Toolbox
from scanpaint_app.ui.theme import CANVAS
from scanpaint_app.ui.widgets import DropDown, Label, Number, button, column, form, row
from scanpaint_app.workers.worker import Worker

COUNTED_POINTS = 200_000
"""The size of the subsample that the histogram counts, so that it can follow a drag."""
_BINS = np.linspace(0, 1, 65)
_START = Edit(name="Threshold", reflectance=0.3, between=(0.6, 1.0))


class ThresholdPanel(QWidget):
    mask_changed = Signal(object)
    """Sent with the region that the views should tint, or None."""

    def __init__(self, toolbox: Toolbox) -> None:
        super().__init__()
        self.toolbox = toolbox
        self.document = toolbox.document
        self.rule = _START
        self._is_in_sight = False
        self.plot, self._bars, self.range = _histogram()
        self.low, self.high, self.value = (Number(0, 1, 0.01) for _ in range(3))
        self.on = DropDown(TARGETS)
        self.classes = ClassPicker(self.document)
        self.region = button("", "Limit the threshold to an area (T)", self._toggle_region)
        self.apply = button("Apply range", "Give the tinted points the value above", self._apply)
        self.paper = button(
            "Flatten to 0.5",
            "Give every point one reflectance, under the other edits, so that shape alone decides its colour",
            self._flatten,
        )
        self.count = Label(role="dim")
        ends = row(self.low, self.high)
        limits = row(self.on, self.region)
        fields = form({"Range": ends, "Set to": self.value, "Limit to": limits, "Classes": self.classes})
        self.setLayout(column(self.plot, self.count, fields, row(self.paper, self.apply), margin=8))
        self.worker = Worker(_count, self)
        self.worker.done.connect(self._show_counts)
        self.range.sigRegionChanged.connect(self._drag_range)
        for end in (self.low, self.high):
            end.picked.connect(lambda: self._change(between=sorted([self.low.value(), self.high.value()])))
        for field, widget in (("reflectance", self.value), ("on", self.on), ("classes", self.classes)):
            widget.picked.connect(lambda value, field=field: self._change(**{field: value}))
        toolbox.region_drawn.connect(self._limit_to)
        self.document.opened.connect(self._start_afresh)
        self.document.changed.connect(self._recount)
        self._change()

    def set_in_sight(self, is_in_sight: bool) -> None:
        self._is_in_sight = is_in_sight
        self._change()

    def _start_afresh(self) -> None:
        _even_sample.cache_clear()  # both would keep the last cloud in memory
        self.worker.request = None
        self._change(**dict(_START))

    def _limited(self, rule: Edit) -> Edit:
        return rule.changed(box=self.toolbox.edit_box)

    def _change(self, **fields: Any) -> None:
        self.rule = rule = self.rule.changed(**fields)
        assert rule.between
        with QSignalBlocker(self.range):
            self.range.setRegion(rule.between)
        shown = *rule.between, rule.reflectance, rule.on, rule.classes
        for widget, value in zip((self.low, self.high, self.value, self.on, self.classes), shown, strict=True):
            widget.show_value(value)  # type: ignore[attr-defined]
        self.region.setText("Clear region" if rule.parts else "Draw region")
        self.mask_changed.emit(self._limited(rule) if self._is_in_sight else None)
        self._recount()

    def _drag_range(self) -> None:
        self.document.begin_draft(TAPPED_MS)
        self._change(between=np.round(self.range.getRegion(), 2).tolist())

    def _toggle_region(self) -> None:
        if self.rule.parts:
            self._limit_to(Region())
        else:
            self.toolbox.choose(ThresholdRegion)

    def _limit_to(self, area: Region) -> None:
        self._change(**area.model_dump(include={"shape", "parts", "seen_from", "depth"}))

    def _apply(self) -> None:
        name = "Threshold {:.2f} to {:.2f}".format(*self.rule.between or ())
        self.document.add(self._limited(self.rule).changed(name=name))

    def _flatten(self) -> None:
        """Adds the edit of --threshold. It goes first, so that it does not wipe out what has been painted."""
        fields = PAPER_THRESHOLD.model_dump(include={"name", "reflectance", "between"})
        rule = self._limited(self.rule).changed(**fields)
        self.document.commit(rule.name, edits=(rule, *self.document.project.edits))

    def _recount(self) -> None:
        if self._is_in_sight and self.document.is_open:
            self.worker.submit((self.document.scene, self.document.project.shown_edits, self._limited(self.rule)))

    def _show_counts(self, counts: tuple[np.ndarray, float]) -> None:
        histogram, share = counts
        self._bars.setData(_BINS, np.log1p(histogram) / max(np.log1p(histogram.max()), 1))
        self.count.setText(f"About {share * len(self.document.scene):,.0f} points in range ({share:.1%})")


def _histogram() -> tuple[pyqtgraph.PlotWidget, pyqtgraph.PlotCurveItem, pyqtgraph.LinearRegionItem]:
    plot = pyqtgraph.PlotWidget(background=CANVAS, enableMenu=False)
    plot.setToolTip("Points by reflectance, on a logarithmic scale. Drag the range or its ends.")
    plot.setMinimumSize(100, 80)
    plot.setMouseEnabled(False, False)
    plot.hideButtons()
    plot.hideAxis("left")
    plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.04)
    bars = pyqtgraph.PlotCurveItem([0, 1], [0], stepMode="center", fillLevel=0, brush="#7d8798", pen=None)
    chosen = pyqtgraph.LinearRegionItem(bounds=(0, 1), brush="#ff782850", hoverBrush="#ff782870")
    for line in chosen.lines:
        line.setPen("#ff7828", width=2)
    plot.addItem(bars)
    plot.addItem(chosen)
    return plot, bars, chosen


@lru_cache(1)
def _even_sample(scene: Scene) -> Replay:
    return Replay(Samples.of_points(scene, slice(None, None, len(scene) // COUNTED_POINTS + 1)))


def _count(request: tuple[Scene, tuple[Edit, ...], Region]) -> tuple[np.ndarray, float]:
    """The histogram of what the rule is limited to, and the share of the cloud that it touches."""
    scene, edits, rule = request
    replay = _even_sample(scene)
    channels = replay(edits)
    reflectance = channels.reflectance
    within_limits = touched_by(rule.changed(between=None), replay.samples, reflectance, channels.material)[0]
    touched = touched_by(rule, replay.samples, reflectance, channels.material)[0]
    return np.histogram(reflectance[within_limits], _BINS)[0], len(touched) / len(reflectance)
