import multiprocessing
import os
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np

from scanpaint.runtime.process import configure_process


def in_own_process(work, *arguments):
    """So that each has its own peak memory."""
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    process.join()
    if process.exitcode:
        sys.exit(process.exitcode)


def run_topic(topic, survey):
    configure_process()  # before torch, as the command does
    import_module(f"time_{topic}").run(survey)


def report(what, seconds, remark=""):
    figure = f"{seconds:9.2f} s " if seconds >= 1 else f"{seconds * 1000:9.1f} ms"
    print(f"  {what:58}{figure}  {remark}", flush=True)


def once(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def side_by_side(*works, rounds=7):
    """The median seconds of each. They take turns, after one round to warm up, so drift hits all alike."""
    return np.median([[once(work)[0] for work in works] for _ in range(rounds + 1)][1:], axis=0)


def peak_memory():
    (line,) = (line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM"))
    return f"peak {int(line.split()[1]) * 1024 / 1e9:.2f} GB"


def command(*words):
    """Seconds, and peak memory as text."""
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"failed: {words}"
    return time.perf_counter() - start, f"peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB"


def scanpaint(*words):
    return command(Path(sys.executable).with_name("scanpaint"), *words)
