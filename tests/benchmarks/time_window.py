"""The real window at 1366×768 with 500 edits, under a mouse that moves 60 times a second."""

import gc
import os
import time
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from timing import once, peak_memory, report

from scanpaint import Edit
from scanpaint_app.launch import collect_garbage_here, start_application
from scanpaint_app.wanted import Wanted

EDITS, GESTURES, MOVES = 500, 6, 45


def earlier_work(survey):
    """All of it in front of the first camera."""
    random = np.random.default_rng(survey.seed)
    for number in range(EDITS):
        is_marking = number % 2
        start = [
            random.uniform(6, 60),
            random.uniform(-5, 5) if is_marking else random.choice([-6, 6]),
            0 if is_marking else 5,
        ]
        path = survey.on_map(
            start + np.cumsum(random.normal([0.3, 0, 0], 0.05 if is_marking else 0.2, (12, 3)), axis=0)
        )
        if is_marking:
            yield Edit(shape="line", parts=[path[:, :2].tolist()], on="ground", pattern="solid")
        else:
            yield Edit(
                shape="line",
                parts=[path.tolist()],
                on="vegetation",
                width=3,
                softness=0.5,
                action="raise",
                reflectance=0.1,
            )


class Stopwatch:
    """A move's latency ends when a picture that includes it has been painted."""

    def __init__(self, analyst):
        from analyst import wait_until

        self.analyst, self._wait_until = analyst, wait_until
        self.sent, self.shown, self.beats = [], [], []
        analyst.bench.preview.rendered.connect(self._paint)
        self._heart = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(lambda: self.beats.append(time.perf_counter()))
        self._heart.start()

    def _paint(self, frame):
        self.analyst.views.picture.viewport().repaint()
        self.shown.append((time.perf_counter(), frame.request))

    def _send(self, action, at):
        self._wait_until(lambda: time.perf_counter() >= at)  # if the loop is busy then, the wait counts
        action()
        self.sent.append((at, self.analyst.bench.preview.worker.request))

    def gesture(self, widget, start, end):
        """The latency of each move, and that of the full picture after the release."""
        analyst, places = (
            self.analyst,
            [(QPointF(start) + QPointF(end - start) * t).toPoint() for t in np.linspace(0, 1, MOVES)],
        )
        analyst.press(widget, start)
        self.sent, self.shown, began = [], [], time.perf_counter()
        for number, place in enumerate(places, 1):
            self._send(lambda place=place: analyst.move(widget, place), began + number / 60)
        self._send(lambda: analyst.release(widget, end), began + (MOVES + 1) / 60)
        self._wait_until(lambda: analyst.bench.preview.is_settled)
        order = {id(request): number for number, (_, request) in enumerate(self.sent)}
        shown = [(when, order.get(id(request), -1)) for when, request in self.shown]
        return [
            max(next(when for when, last in shown if last >= number) - at, 0)
            for number, (at, _) in enumerate(self.sent)
        ]

    def measure(self, name, widget, *ends):
        self.analyst.wait()
        self.beats, latencies = [], []
        for start, end in list(pairwise(ends * GESTURES))[:GESTURES]:
            latencies.append(self.gesture(widget, start, end))
            pause = time.perf_counter() + 0.3  # the 3D view is still catching up when the next gesture starts
            self._wait_until(lambda pause=pause: time.perf_counter() > pause)
        self.analyst.wait()
        moves, final = np.array(latencies)[:, :-1], np.array(latencies)[:, -1]
        figures = 1000 * np.array([np.median(moves), final.max(), np.diff(self.beats).max()])
        remark = "median {:.0f} ms; full picture within {:.0f} ms; longest stall {:.0f} ms".format(*figures)
        report(f"{name}, to new picture (p95)", np.percentile(moves, 95), remark)


def run(survey):
    os.environ |= {
        f"XDG_{kind}_HOME": str(survey.folder / f"home-{os.getpid()}") for kind in ("CONFIG", "DATA", "STATE")
    }
    _application = start_application()
    from analyst import Analyst, wait_until

    analyst = Analyst()
    collect_garbage_here(analyst.window)
    watch, bench, views = Stopwatch(analyst), analyst.bench, analyst.views
    began = time.perf_counter()
    bench.opening.open(Wanted([survey.cloud], survey.poses))
    wait_until(lambda: bench.preview.frame is not None or not bench.empty_page.label.pixmap().isNull())
    report("open, to first picture", time.perf_counter() - began)
    wait_until(lambda: bench.preview.frame is not None)
    report("open, to ready for painting", time.perf_counter() - began, peak_memory())
    analyst.document.add(*earlier_work(survey))
    analyst.stroke(views.picture, analyst.road(1, 8), analyst.road(1, 9))
    gc.collect()

    for name, view in (("in the picture", views.picture), ("in the plan", views.plan)):
        watch.measure(f"stroke {name}", view, *(analyst.place_of(analyst.road(*at), view) for at in ((-2, 6), (2, 25))))
    slider = bench.month_bar.slider
    watch.measure("slider", slider, *(QPoint(round(slider.x_of(month)), 11) for month in (2, 11)))
    analyst.keys("N")
    middle = views.picture.rect().center()
    watch.measure("turning the camera", views.picture, middle, middle + QPoint(90, 10))
    analyst.keys("PgDown")
    analyst.wait()
    report(
        "next pose",
        once(lambda: analyst.keys("PgDown") or wait_until(lambda: bench.preview.is_settled))[0],
        peak_memory(),
    )
    analyst.wait()
    watch.beats = []
    seconds, _ = once(lambda: analyst.keys("F5") or wait_until(lambda: not bench.jobs.running, 3600))
    report("colourize all", seconds, f"longest stall {np.diff(watch.beats).max() * 1000:.0f} ms; {peak_memory()}")
    report("export after that", once(lambda: analyst.export(survey.folder / "out.las"))[0], peak_memory())
    (survey.folder / "out.las").unlink()
    analyst.leave()
