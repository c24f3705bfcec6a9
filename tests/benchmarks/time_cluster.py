"""`colourize --by-tile` on one and on two Dask workers, each held to one core."""

import filecmp
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import laspy
from distributed import Client
from timing import report, scanpaint

TILES = 16


def run(survey):
    with tempfile.TemporaryDirectory(dir=survey.folder) as name, ExitStack() as running:
        folder = Path(name)
        (tiles := folder / "tiles").mkdir()
        with laspy.open(survey.cloud) as reader:  # its points are in the order of the drive
            for number, points in enumerate(reader.chunk_iterator(-(-survey.points // TILES))):
                with laspy.open(tiles / f"{number:02}.las", "w", header=reader.header) as writer:
                    writer.write_points(points)

        def start(*words, core=None):
            words += "--host", "127.0.0.1", "--no-dashboard", "--scheduler-file", folder / "scheduler.json"
            pin = None if core is None else lambda: os.sched_setaffinity(0, [core])
            process = subprocess.Popen(
                [sys.executable, "-m", "dask", *words], stderr=subprocess.DEVNULL, preexec_fn=pin
            )
            running.callback(process.wait)
            running.callback(process.kill)

        start("scheduler", "--port", "0")
        client = running.enter_context(Client(scheduler_file=str(folder / "scheduler.json"), timeout=60))
        times = []
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            start("worker", "--nthreads", "1", "--no-nanny", "--memory-limit", "0", core=core)
            client.wait_for_workers(count, 60)
            client.run(exec, "import scanpaint.jobs.by_tile, scanpaint.generator")
            words = tiles, "--by-tile", "--scheduler", client.scheduler.address, "-o", folder / str(count)
            times.append(scanpaint("colourize", *words)[0])
            is_same = all(filecmp.cmp(one, folder / "1" / one.name, False) for one in (folder / str(count)).iterdir())
            report(f"{TILES} tiles on {count}", times[-1], f"{times[0] / times[-1]:.2f}x, the same bytes: {is_same}")
