"""Every kind of output, each written into `out` from the survey in the working folder."""

import os
import resource
import signal
from contextlib import contextmanager, redirect_stderr
from io import StringIO
from pathlib import Path

import numpy as np
import torch

from scanpaint.cli.main import run
from scanpaint.errors import ScanpaintError
from scanpaint.generator.model_file import Card, write_model
from scanpaint.io.images import write_video
from scanpaint.project import Project, write_project
from scanpaint.provenance import Provenance
from scanpaint.simulator import demo_files
from scanpaint.simulator.demo import DemoStreet


def command(line):
    def write():
        with redirect_stderr(printed := StringIO()):
            status = run(line.split())
        if status:
            raise ScanpaintError(printed.getvalue())

    return write


def pairs():
    os.utime("yard.las")  # or else the views of an earlier run are kept
    command("pairs yard.las --poses poses.json -o out")()


def video():
    frames = np.random.default_rng(0).integers(0, 256, (4, 64, 64, 3), np.uint8)
    write_video(Path("out/a.mp4"), frames, Provenance(model="test", licence="none"), 25)


def demo():
    """With a small street, since simulating the real one takes seconds."""
    xyz, ones = np.random.default_rng(0).uniform(0, 9, (5000, 3)), np.ones(5000, np.uint8)
    real, demo_files.demo_street = demo_files.demo_street, lambda: DemoStreet(xyz, ones, ones, None, [], None)
    try:
        command("demo out")()
    finally:
        demo_files.demo_street = real


POSED = "yard.las --poses poses.json"
KINDS = {  # how it is written, its file, and whether the user named that file
    "laz": (command(f"colourize {POSED} -o out/a.laz"), "a.laz", True),
    "copc": (command(f"colourize {POSED} -o out/a.copc.laz"), "a.copc.laz", True),
    "las": (command(f"colourize {POSED} -o out"), "yard.las", False),
    "ply": (command(f"colourize {POSED} -o out/a.ply"), "a.ply", True),
    "orthophoto": (command("orthophoto yard.las -o out/a.tif"), "a.tif", True),
    "orthophotos": (command("orthophoto yard.las --month 1 --month 7 -o out"), "yard-january.tif", False),
    "picture": (command(f"render {POSED} -o out"), "view.png", False),
    "video": (video, "a.mp4", True),
    "project": (lambda: write_project("out/a.scanpaint", Project((Path("yard.las"),))), "a.scanpaint", True),
    "model": (
        lambda: write_model(Path("out/a.safetensors"), torch.nn.Linear(50, 50), Card(name="a", licence="none")),
        "a.safetensors",
        True,
    ),
    "pairs": (pairs, "view.distance.png", False),
    "demo": (demo, "cloud.laz", False),
}


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def write_until_killed(kind, size):
    """The signal that a file has reached the limit says when the write is under way."""
    signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    with disk_full_at(size):
        KINDS[kind][0]()
