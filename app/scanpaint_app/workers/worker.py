"""A thread that works on the newest request and drops those that it did not get to."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from scanpaint.errors import Cancelled, ScanpaintError
from scanpaint.runtime import use_cores

_SPARE_CORES = 1
"""The cores that a worker leaves to the window's thread."""


class Worker(QObject):
    done = Signal(object)
    failed = Signal(str)
    _finished = Signal(object)

    def __init__(self, work: Callable[[Any], Any], parent: QObject) -> None:
        super().__init__(parent)
        self._work = work
        self._thread = ThreadPoolExecutor(1, initializer=use_cores, initargs=(_SPARE_CORES,))
        self.request: Any = None
        self._newest: Future | None = None
        self._stopped = False
        self._finished.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_idle(self) -> bool:
        """Whether the newest request's result has been delivered."""
        return self._newest is None

    def submit(self, request: Any, *, after_last: bool = False) -> None:
        """Ask for work, unless the request equals the last. With `after_last`, that one is not dropped."""
        if self._stopped or request == self.request:
            return
        if self._newest and not after_last:
            self._newest.cancel()
        self.request = request
        self._newest = self._thread.submit(self._work, request)
        self._newest.add_done_callback(self._announce)

    def stop(self, *, wait: bool = False) -> None:
        """Drop what is queued, and the result of what is running."""
        self._stopped = True
        self._thread.shutdown(wait, cancel_futures=True)

    def _announce(self, future: Future) -> None:
        if not self._stopped:  # once stopped, the Qt object may be gone
            self._finished.emit(future)

    def _deliver(self, future: Future) -> None:
        if future is self._newest:
            self._newest = None
        if self._stopped or future.cancelled():
            return
        try:
            result = future.result()
        except Cancelled:
            if self._newest is None:
                self.request = None  # so that it can be asked for again
        except ScanpaintError as error:
            self.failed.emit(str(error))
        else:
            self.done.emit(result)
