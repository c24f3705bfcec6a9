"""Keeping the garbage collector out of the way of short jobs."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """torch and numba make a million objects that live for ever. Searching them for garbage takes a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
