"""Long jobs. Each runs on its own thread, with a progress bar and a cancel button in the status bar."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from enum import StrEnum
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QProgressBar, QToolButton, QWidget

from scanpaint.errors import Cancelled, ScanpaintError
from scanpaint.progress import Progress
from scanpaint.runtime import use_cores
from scanpaint_app.ui.widgets import Label, row


class JobKind(StrEnum):
    """What a job does, in the words of the status bar."""

    OPEN = "Opening"
    SUBSAMPLE = "Previewing"
    POSES = "Reading the poses"
    EDITS = "Importing edits"
    MARKINGS = "Tracing markings"
    VEHICLES = "Finding vehicles"
    PREPARE = "Preparing the scene"
    COLOURIZE = "Colourizing"
    SHEET = "Generating the year"
    EXPORT = "Exporting"


Work = Callable[[Progress], Any]
Handler = Callable[[Any], object]


class Job(QWidget):
    """One running job, and its progress bar."""

    progressed = Signal(str, float)
    """Sent with the step that the job has reached, and the share of it that is done."""

    def __init__(self, kind: JobKind, work: Work, then: Handler, otherwise: Handler) -> None:
        super().__init__()
        self.kind = kind
        self.then = then
        self.otherwise = otherwise
        self.is_cancelled = False
        self._label = Label(kind)
        self._bar = QProgressBar(maximum=0, textVisible=False)
        self._bar.setFixedSize(130, 8)
        self.cancel_button = QToolButton()
        self.cancel_button.setText("Cancel")
        self.cancel_button.setToolTip(f"Stop {kind.lower()}")
        self.cancel_button.clicked.connect(self.cancel)
        self.setLayout(row(self._label, self._bar, self.cancel_button))
        self.progressed.connect(self._show)
        thread = ThreadPoolExecutor(1, initializer=use_cores)
        self.future: Future = thread.submit(work, self._report)
        thread.shutdown(wait=False)

    def cancel(self) -> None:
        self.is_cancelled = True
        self.cancel_button.setEnabled(False)

    def _report(self, step: str, done: float) -> None:
        if self.is_cancelled:
            raise Cancelled
        self.progressed.emit(step, done)

    def _show(self, step: str, done: float) -> None:
        self._label.setText(step)
        self._bar.setMaximum(100 if done else 0)  # a step of one part has no shares, so the bar shows that it is busy
        self._bar.setValue(round(100 * done))


class Jobs(QWidget):
    """The running jobs, side by side in the status bar."""

    failed = Signal(str, str)
    cancelled = Signal(str)
    """Sent with a job's kind when the user cancels it."""
    changed = Signal()
    progressed = Signal(str, str)
    """Sent with a job's kind and the step that it has reached."""
    _one_ended = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.running: list[Job] = []
        self._row = row()
        self.setLayout(self._row)
        self._one_ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def run(self, kind: JobKind, work: Work, then: Handler, otherwise: Handler | None = None) -> None:
        """Start a job. On the window's thread, `then` gets its result, or `otherwise` its ScanpaintError.

        A job takes over from one of its kind, unless both results are wanted: exports, and imported edits.
        """
        if kind not in (JobKind.EXPORT, JobKind.EDITS):
            self.cancel(kind)
        job = Job(kind, work, then, otherwise or (lambda error: self.failed.emit(kind, str(error))))
        self.running.append(job)
        self._row.addWidget(job)
        job.setHidden(kind == JobKind.SUBSAMPLE)  # it belongs to the opening beside it
        job.cancel_button.clicked.connect(lambda: self.cancelled.emit(kind))
        job.progressed.connect(lambda step, _: self.progressed.emit(kind, step))
        job.future.add_done_callback(lambda _: self._announce(job))
        self.changed.emit()

    def is_running(self, kind: JobKind) -> bool:
        return any(job.kind == kind for job in self.running)

    def is_awaited(self, kind: JobKind) -> bool:
        """Whether a job of this kind is running that has not been cancelled."""
        return any(job.kind == kind and not job.is_cancelled for job in self.running)

    def cancel(self, *kinds: JobKind) -> None:
        for job in self.running:
            if job.kind in kinds:
                job.cancel()

    def stop(self) -> None:
        """Cancel every job, without waiting. Python joins their threads at exit, so partial files are removed."""
        self.cancel(*JobKind)
        self.running = []

    def _announce(self, job: Job) -> None:
        if job in self.running:  # once stopped, the Qt object may be gone
            self._one_ended.emit()

    def _finish(self) -> None:
        while job := next((job for job in self.running if job.future.done()), None):
            self.running.remove(job)
            job.hide()
            try:
                result = job.future.result()
                if job.is_cancelled and job.kind != JobKind.EXPORT:  # a file that got written must be reported
                    raise Cancelled
            except Cancelled:
                pass
            except ScanpaintError as error:
                job.otherwise(error)
            except MemoryError:
                self.failed.emit(job.kind, "There is not enough memory.")
            else:
                job.then(result)
            finally:
                job.deleteLater()
                self.changed.emit()
