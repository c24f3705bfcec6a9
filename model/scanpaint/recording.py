"""CUDA graphs. A GPU runs small operations much faster than Python can start them, so it replays a recording."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial, wraps
from threading import Lock
from typing import Any

import torch
from torch import Tensor

_REHEARSALS = 2
_LARGEST = 1_100_000
"""Pixels. A recording keeps all its temporary tensors, and larger images keep the GPU busy without one."""
_replaying = Lock()


class Recorded:
    """A function of tensors. Each call must do the same operations on the same shapes, and read no value back.

    On CUDA its result is overwritten by the next call. Elsewhere it is simply called.
    """

    def __init__(self, work: Callable[..., Any], is_pure: bool = False) -> None:
        """A pure one changes nothing, so it can be rehearsed once more by whichever thread records it."""
        self._work, self._calls, self._is_pure = work, 0, is_pure
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> Any:
        if not inputs[0].is_cuda:
            return self._work(*inputs)
        with torch.cuda.device_of(inputs[0]):
            self._calls += 1
            if self._calls <= _REHEARSALS:
                return self._rehearsed(inputs)
            graph = self._graph = self._graph or self._record(inputs)
            for own, given in zip(self._inputs, inputs, strict=True):
                own.copy_(given)
            graph.replay()
        return self._result

    def _rehearsed(self, inputs: Sequence[Tensor]) -> Any:
        """Libraries set themselves up on first use, for each thread and stream, and that cannot be recorded."""
        torch.cuda.synchronize()
        with torch.cuda.stream(stream := _side_stream(inputs[0].device)):
            result = self._work(*inputs)
        stream.synchronize()
        return result

    def _record(self, inputs: Sequence[Tensor]) -> torch.cuda.CUDAGraph:
        if self._is_pure:
            self._rehearsed(inputs)
        self._inputs, graph = [tensor.clone() for tensor in inputs], torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=_side_stream(inputs[0].device), capture_error_mode="thread_local"):
            self._result = self._work(*self._inputs)
        return graph


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """The default one cannot be recorded."""
    return torch.cuda.Stream(device)


def recorded_by_size(work: Callable[..., Sequence[Tensor]]) -> Callable[..., Sequence[Tensor]]:
    """For a function of images, with plain settings as keywords. Any thread may call it, and may keep the results."""

    @lru_cache(4)  # the window has two sizes of view and two of patch
    def recording(sizes: tuple[Any, ...], **settings: Any) -> Recorded:
        return Recorded(partial(work, **settings), is_pure=True)

    @wraps(work)
    def call(*images: Tensor, **settings: Any) -> Sequence[Tensor]:
        if not images[0].is_cuda or images[0].shape[-2:].numel() > _LARGEST:
            return work(*images, **settings)
        with _replaying:
            with torch.inference_mode():
                results = recording(tuple((one.shape, one.device) for one in images), **settings)(*images)
            return [result.clone() for result in results]

    return call


def constant(values: Any, like: Tensor) -> Tensor:
    """A number or nested tuples, as float32 on its device. Sent only once, since sending cannot be recorded."""
    return _constant(values, like.device)


@cache
def _constant(values: Any, device: torch.device) -> Tensor:
    with torch.inference_mode(False):
        return torch.tensor(values, dtype=torch.float32, device=device)
