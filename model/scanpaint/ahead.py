"""Work that runs a little ahead of whoever takes its results, which come in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

Mapper = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]
"""Like the built-in `map`."""


def map_in_threads(threads: int, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    with ThreadPoolExecutor(threads) as pool:
        yield from results_of((pool.submit(work, item) for item in items), threads)


def results_of(futures: Iterator[Any], ahead: int) -> Iterator[Any]:
    """`futures` submits each task as it is drawn."""
    running = deque(islice(futures, ahead))
    while running:
        result = running.popleft().result()
        running.extend(islice(futures, 1))
        yield result
