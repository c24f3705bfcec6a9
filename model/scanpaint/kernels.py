"""Compiled loops, and the threads that run them.

Kernels are serial and release the GIL. numba's own thread pool is left alone: it can abort the process when two
threads enter it, and its OpenMP layer can clash with torch's.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any, TypeVar

import numba

Result = TypeVar("Result")

THREADS = min(16, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)

# Of fast-math, only what leaves NaN and infinity their meaning.
_ARITHMETIC: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
INLINED = _ARITHMETIC | {"forceinline": True}
"""numba's options for a function that must melt into the loop that calls it."""


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    return numba.njit(cache=True, nogil=True, **_ARITHMETIC)(function)


def in_parallel(work: Callable[[slice], Result], count: int, least: int = 1) -> list[Result]:
    """Share range(count) among the cores, at least `least` items to each. The results are in order."""
    shares = max(1, min(THREADS, count // least))
    first, *rest = (slice(a, b) for a, b in pairwise(count * share // shares for share in range(shares + 1)))
    with ThreadPoolExecutor(THREADS) as pool:
        others = [pool.submit(work, part) for part in rest]
        return [work(first), *(other.result() for other in others)]
