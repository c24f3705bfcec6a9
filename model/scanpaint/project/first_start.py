"""The first start, on which a second process compiles the networks' kernels while this one compiles a scene's."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np

from scanpaint.cloud.cloud import Cloud, CloudSource
from scanpaint.cloud.density import DensityStatistics
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.partition import Partition
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import block_bounds
from scanpaint.progress import Progress
from scanpaint.runtime.kernels import is_yet_to_be_cached
from scanpaint.runtime.out_of_core import IN_MEMORY
from scanpaint.runtime.process import configure_process
from scanpaint.runtime.threads import THREADS
from scanpaint.sparse import pyramid

_POLL = 0.1  # seconds


@contextmanager
def compiling_networks(progress: Progress) -> Iterator[None]:
    """Runs that process, if it is needed, until the block ends. Whatever it fails to compile is compiled on use."""
    if THREADS < 2 or hasattr(sys, "frozen") or not is_yet_to_be_cached(pyramid._features):
        yield
        return
    quiet = subprocess.DEVNULL
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], stdin=quiet, stdout=quiet, stderr=quiet) as helper:
        try:
            yield
            while helper.returncode is None:
                progress("Compiling (only the first time)", 0)
                with suppress(subprocess.TimeoutExpired):
                    helper.wait(_POLL)
        finally:
            helper.kill()


def _label_a_few_points() -> None:
    """Its scene is made up, since preparing one would take the kernels that the first process is compiling."""
    from scanpaint.generator import load_generator

    count = 1024
    points = np.random.default_rng(0).random((3, count), np.float32) * 4
    ones, order, classes = np.ones(count, np.float32), np.arange(count, dtype=np.uint32), np.zeros(count, np.uint8)
    arrays = points.T, order, ones, ones, classes, None
    cloud = Cloud(LocalFrame(), *arrays, (0,), block_bounds(points), CloudSource(), (), IN_MEMORY)
    scene = Scene.of(cloud, points[2], ones, ones, None, DensityStatistics(1, 1, 1, 1), Partition(points, IN_MEMORY))
    load_generator(device="cpu").prepare(scene)


if __name__ == "__main__":
    configure_process()
    _label_a_few_points()
