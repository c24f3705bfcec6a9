"""Process-wide tuning. Only the program's `main` applies it: the library leaves its host's process alone."""

import atexit
import ctypes
import gc
import os
import platform
import sys

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


def trim_heap() -> None:
    """Hands the heap's free pages back to the system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def configure_process() -> None:
    """Tunes OpenMP, malloc, the GIL and the garbage collector. Call it before torch is imported."""
    # By default torch's threads spin for milliseconds while they wait. When anything else is using a core (software
    # OpenGL, another program), that makes a frame ten times slower. Sleeping at once makes it nearly twice as slow, so
    # they spin only for the gap between two operations.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "PASSIVE"
        os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    # So do those of numpy's OpenBLAS, for a tenth of a second after each small product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # glibc hands large blocks back at once, so each frame would fault its tensors in anew: half of its time.
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_MMAP_MAX, 0), (_TRIM_THRESHOLD, 256 << 20), (_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(option, value)
    # A frame takes the GIL hundreds of times, and by default would wait 5 ms each time for a busy thread.
    sys.setswitchinterval(1e-4)
    # torch and numba make a million objects that live for ever. Searching them for garbage takes a second.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
