"""From a command to its first sign of life."""

import os
import subprocess
import sys
from dataclasses import replace

from timing import command, in_own_process, once, report, scanpaint, side_by_side

LIBRARIES = "import os, PySide6.QtWidgets, pyqtgraph, vispy.app, vispy.gloo; os._exit(0)"
UNTIL = """
import os, sys
from PySide6.QtCore import QTimer
from scanpaint.cli.main import main
from scanpaint_app.window.main_window import MainWindow

def leave_when_ready(window):
    benches = [child for child in window.children() if hasattr(child, "is_idle")]
    if moment == "shown" or (benches and benches[0].document.is_open and benches[0].is_idle):
        sys.stdout.flush()
        os._exit(0)
    QTimer.singleShot(20, lambda: leave_when_ready(window))

def on_first_paint(window, event):
    if not painted:
        painted.append(event)
        leave_when_ready(window)

moment, painted = sys.argv.pop(1), []
MainWindow.paintEvent = on_first_paint
main()
"""


def run(survey):
    small = replace(survey, points=300_000)
    in_own_process(small.write)
    os.environ |= {"NUMBA_CACHE_DIR": str(survey.folder / f"compiled-for-a-command-{os.getpid()}")}
    first, later = (scanpaint("colourize", small.cloud, "-o", survey.folder / "small.las")[0] for _ in range(2))
    report("a first colourize of 300,000 points", first, f"{first / later:.1f} times a later one's {later:.1f} s")
    os.environ |= {
        f"XDG_{kind}_HOME": str(survey.folder / f"home-{os.getpid()}") for kind in ("CACHE", "CONFIG", "DATA", "STATE")
    }
    report("--help", *side_by_side(lambda: scanpaint("--help")))
    ours, theirs = side_by_side(
        lambda: command(sys.executable, "-c", UNTIL, "shown"), lambda: command(sys.executable, "-c", LIBRARIES)
    )
    report("the window shows", ours, f"importing Qt, pyqtgraph and VisPy {theirs:.2f} s: {ours / theirs:.2f} of that")
    os.environ |= {"NUMBA_CACHE_DIR": str(survey.folder / f"compiled-{os.getpid()}"), "NUMBA_DEBUG_CACHE": "1"}
    for start in ("first", "second"):
        seconds, log = once(lambda: subprocess.check_output([sys.executable, "-c", UNTIL, "idle"], text=True))
        report(
            f"{start} start, until the demo street fills every view",
            seconds,
            f"{log.count('data saved')} kernels compiled",
        )
