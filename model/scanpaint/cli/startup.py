"""Keeping the interpreter out of the way of short jobs."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scanpaint.memory import keep_freed_memory


@contextmanager
def quick_imports() -> Iterator[None]:
    """torch and numba make a million objects that live for ever. Searching them for garbage takes a second."""
    keep_freed_memory()
    sys.setswitchinterval(1e-4)  # a thread that is importing would hold up each numpy call of another for 5 ms
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.freeze()
