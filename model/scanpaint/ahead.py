"""Work that runs a little ahead of whoever takes its results, which come in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from scanpaint.kernels import THREADS

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Like the built-in `map`."""
_FEW = min(THREADS, 2)
"""Each holds a part of a cloud in memory."""


def map_in_threads(work: Callable[[Any], Any], items: Iterable[Any], threads: int = _FEW) -> Iterator[Any]:
    with ThreadPoolExecutor(threads) as pool:
        yield from results_of((pool.submit(work, item) for item in items), threads)


def do_in_threads(work: Callable[[Any], object], items: Iterable[Any], threads: int = _FEW) -> None:
    deque(map_in_threads(work, items, threads), maxlen=0)


def results_of(futures: Iterator[Any], ahead: int) -> Iterator[Any]:
    """`futures` submits each task as it is drawn."""
    running = deque(islice(futures, ahead))
    while running:
        running.extend(islice(futures, 1))
        yield running.popleft().result()
