"""The app's entry point."""

import gc
import logging
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from logging.handlers import RotatingFileHandler
from pathlib import Path
from types import TracebackType
from typing import Any

from PySide6.QtCore import QObject, QTimer
from PySide6.QtGui import QIcon, QSurfaceFormat
from PySide6.QtWidgets import QApplication

import scanpaint_assets
from scanpaint_app.dialogs.prompts import tell
from scanpaint_app.settings import log_file
from scanpaint_app.window.main_window import MainWindow

_COLLECTION_MS = {1: 1000, 2: 120_000}
"""The interval for each generation of garbage. A full pass can stall the window, so it is rare."""


def launch(files: list[Path], poses: Path | None, *options: dict[str, Any]) -> int:
    """Run the app until its window is closed, and return the exit status. `options` are those of `OpenRequest`."""
    for number in (signal.SIGINT, signal.SIGTERM):  # Qt's loop would swallow them; the autosave keeps the work
        signal.signal(number, signal.SIG_DFL)
    application = start_application()
    window = MainWindow()
    window.show()
    _log_faults(window)
    with ThreadPoolExecutor(1) as thread:
        library = thread.submit(import_module, "scanpaint_app.workers.loading")  # torch, numba and scipy take seconds
        library.add_done_callback(lambda _: QTimer.singleShot(0, application, application.exit))
        application.exec()
    library.result()
    if not window.isVisible():
        return 0
    from scanpaint_app.commands.opening import OpenRequest
    from scanpaint_app.window.workbench import Workbench

    Workbench(window).opening.start(OpenRequest(files, poses, *options))
    collect_garbage_here(window)
    return application.exec()


def start_application() -> QApplication:
    surface = QSurfaceFormat()
    surface.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)  # VisPy cannot use the OpenGL ES that Wayland gives
    QSurfaceFormat.setDefaultFormat(surface)
    application = QApplication(["scanpaint"])
    application.setStyle("Fusion")
    application.setDesktopFileName("scanpaint")
    application.setWindowIcon(QIcon(str(scanpaint_assets.ICON)))
    return application


def collect_garbage_here(owner: QObject) -> None:
    """Collect garbage on the window's thread only: a Qt object must die on its own thread."""
    gc.disable()
    gc.freeze()  # a pass over torch's objects would stall the window
    for generation, milliseconds in _COLLECTION_MS.items():
        timer = QTimer(owner, interval=milliseconds)
        timer.timeout.connect(lambda generation=generation: gc.collect(generation))
        timer.start()


def _log_faults(window: MainWindow) -> None:
    to_file = RotatingFileHandler(log_file(), maxBytes=1 << 20, backupCount=1, encoding="utf-8")
    logging.basicConfig(format="%(asctime)s %(message)s", handlers=[to_file, logging.StreamHandler()])
    told: set[str] = set()

    def report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        logging.error("Unexpected fault", exc_info=(kind, error, trace))
        if (message := f"{kind.__name__}: {error}") not in told:
            told.add(message)
            tell(window, "Something went wrong", f"{message}\n\nThe details are in {log_file()}.")

    sys.excepthook = report
