"""The real window at 1366×768 with 500 edits, under a mouse that moves 60 times a second."""

import gc
import os
import time

import numpy as np
from PySide6.QtCore import QEventLoop, QPoint, QPointF, Qt, QTimer
from timing import once, peak_memory, report

from analyst import Analyst
from scanpaint import Edit
from scanpaint.cloud import CloudOptions
from scanpaint.project import CacheEntry
from scanpaint_app.commands.opening import OpenRequest
from scanpaint_app.launch import collect_garbage_here, start_application
from scanpaint_app.views.camera_views import PictureView
from scanpaint_app.views.image_view import ImageView

EDITS, GESTURES, MOVES = 500, 6, 45


def earlier_work(survey, count):
    """All of it in front of the first camera."""
    random = np.random.default_rng([survey.seed, count])
    for number in range(count):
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


def to_and_fro(start, end):
    return [(start, end), (end, start)] * (GESTURES // 2)


def run_until(moment):
    """In Qt's own loop, as the app does."""
    loop, timer = QEventLoop(), QTimer(timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(loop.quit)
    timer.start(max(round(1000 * (moment - time.perf_counter())), 0))
    loop.exec()


def wait_until(condition):
    while not condition():
        run_until(time.perf_counter() + 0.01)


class Stopwatch:
    """A move's latency runs from when it was due until a picture that includes it has been painted."""

    def __init__(self, analyst):
        self.analyst, self.sent, self.shown, self.beats, self._last = analyst, [], [], [], None
        self._heart = QTimer(interval=10, timerType=Qt.TimerType.PreciseTimer)
        self._heart.timeout.connect(lambda: self.beats.append(time.perf_counter()))
        self._heart.start()

        def paint(view, event):
            ImageView.paintEvent(view, event)
            self.shown.append((time.perf_counter(), view.frame and view.frame.request))

        PictureView.paintEvent = paint
        analyst.bench.preview.rendered.connect(self._count_if_unchanged)

    def _count_if_unchanged(self, frame):
        """Paint on paint, or out of the camera's sight, leaves nothing to show."""
        if (
            self._last
            and self.shown
            and self.shown[-1][1] is self._last.request
            and frame.picture is self._last.picture
        ):
            self.shown.append((time.perf_counter(), frame.request))
        self._last = frame

    def _send(self, action, at):
        run_until(at)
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
        wait_until(lambda: analyst.bench.preview.is_settled)
        run_until(time.perf_counter() + 0.3)  # the 3D view is still catching up when the next gesture starts
        order = {id(request): number for number, (_, request) in enumerate(self.sent)}
        shown = [(when, order.get(id(request), -1)) for when, request in self.shown]
        return [
            max(next(when for when, last in shown if last >= number) - at, 0)
            for number, (at, _) in enumerate(self.sent)
        ]

    def rest(self):
        """Long enough for the drafts to be made ready, as when the analyst looks at the picture."""
        self.analyst.wait()
        run_until(time.perf_counter() + 0.5)
        self.analyst.wait()

    def measure(self, name, widget, gestures):
        self.rest()
        self.beats, latencies = [], []
        for start, end in gestures:
            latencies.append(self.gesture(widget, start, end))
        self.analyst.wait()
        moves, final = np.array(latencies)[:, :-1], np.array(latencies)[:, -1]
        figures = 1000 * np.array([np.median(moves), final.max(), np.diff(self.beats).max()])
        remark = "median {:.0f} ms; full picture within {:.0f} ms; longest stall {:.0f} ms".format(*figures)
        report(f"{name}, to new picture (p95)", np.percentile(moves, 95), remark)


def run(survey):
    os.environ |= {
        f"XDG_{kind}_HOME": str(survey.folder / f"home-{os.getpid()}") for kind in ("CACHE", "CONFIG", "DATA", "STATE")
    }
    _application = start_application()
    analyst = Analyst()
    collect_garbage_here(analyst.window)
    watch, bench, views = Stopwatch(analyst), analyst.bench, analyst.views
    began = time.perf_counter()
    bench.opening.open(OpenRequest([survey.cloud], survey.poses))
    wait_until(lambda: bench.preview.frame is not None or not bench.empty_page.image.isNull())
    report("open, to first picture", time.perf_counter() - began)
    wait_until(lambda: bench.preview.frame is not None)
    report("open, to ready for painting", time.perf_counter() - began, peak_memory())
    analyst.document.add(*earlier_work(survey, EDITS))
    analyst.stroke(views.picture, analyst.road(1, 8), analyst.road(1, 9))
    gc.collect()

    for name, view, shift in (("in the picture", views.picture, 0), ("in the plan", views.plan, 0.35)):
        lanes = np.linspace(-2, 2, GESTURES) + shift  # each on fresh road: painting over paint costs nothing
        strokes = [[analyst.place_of(analyst.road(lane, ahead), view) for ahead in (6, 25)] for lane in lanes]
        watch.measure(f"stroke {name}", view, strokes)
    slider, month = bench.month_bar.slider, analyst.document.month
    watch.measure("slider", slider, to_and_fro(*(QPoint(round(slider.x_of(end)), 11) for end in (2, 11))))
    analyst.document.set(month=month)
    analyst.keys("N")
    middle = views.picture.rect().center()
    watch.measure("turning the camera", views.picture, to_and_fro(middle, middle + QPoint(90, 10)))
    analyst.keys("PgDown")
    analyst.wait()
    report(
        "next pose",
        once(lambda: analyst.keys("PgDown") or wait_until(lambda: bench.preview.is_settled))[0],
        peak_memory(),
    )
    analyst.wait()
    watch.beats = []
    seconds, _ = once(lambda: analyst.keys("F5") or wait_until(lambda: not bench.jobs.running))
    report("colourize all", seconds, f"longest stall {np.diff(watch.beats).max() * 1000:.0f} ms; {peak_memory()}")
    report("export after that", once(lambda: analyst.export(survey.folder / "out.las"))[0], peak_memory())
    (survey.folder / "out.las").unlink()

    analyst.keys("PgUp", "PgUp", "B")
    analyst.document.add(*earlier_work(survey, 9 * EDITS))
    lanes = np.linspace(-2, 2, GESTURES) + 0.18
    strokes = [[analyst.place_of(analyst.road(lane, ahead), views.picture) for ahead in (6, 25)] for lane in lanes]
    watch.measure(f"stroke among {10 * EDITS:,} edits", views.picture, strokes)

    wait_until(lambda: CacheEntry([survey.cloud.resolve()], CloudOptions()).exists)
    scene = analyst.document.scene
    analyst.document.mark_saved(survey.poses)
    bench.opening.open(OpenRequest([survey.cloud], survey.poses))
    seconds, _ = once(lambda: wait_until(lambda: bench.preview.frame.request.scene is not scene))
    report("open again, to ready for painting", seconds)
    analyst.leave()
