"""For the tests of clouds on disk, pairs and clusters."""

from pathlib import Path

from scanpaint.cli.main import run
from scanpaint.errors import Cancelled

VIEWS = 12


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def pairs(folder, *more):
    return run(["pairs", "a.las", "b.las", "--poses", "poses.json", "-o", folder, *more])


def stopping_at(step, share):
    def progress(name, done):
        if name.startswith(step) and done >= share:
            raise Cancelled

    return progress
