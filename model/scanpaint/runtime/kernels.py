"""Kernels: loops that numba compiles.

They are serial and release the GIL; `threads.py` spreads them over the cores. numba's own thread pool is left alone:
it can abort the process when two threads enter it, and its OpenMP layer can clash with torch's.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache

Result = TypeVar("Result")

# Of fast-math, only what leaves NaN and infinity their meaning.
_ARITHMETIC: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
INLINED = _ARITHMETIC | {"forceinline": True}
"""numba's options to force inlining, so that the calling loop can be vectorised."""
_KERNEL: dict[str, Any] = _ARITHMETIC | {"nogil": True, "no_cfunc_wrapper": True}


class _OptionalCache(FunctionCache):
    """numba's cache of compiled code, which a full disk does not turn into an error."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # Without the lock, two processes could give two signatures the same file.
        with suppress(OSError), FileLock(Path(self.cache_path, "numba.lock"), timeout=10):
            super().save_overload(signature, compiled)


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """A function compiled by numba on first use, and cached if any folder can be written to."""
    compiled: Any = numba.njit(**_KERNEL)(function)
    with suppress(RuntimeError):  # numba's word for "no writable folder"
        compiled._cache = _OptionalCache(function)
    return compiled


def is_yet_to_be_cached(compiled: Any) -> bool:
    """Whether a kernel would have to be compiled, and could then be kept."""
    cache = compiled._cache
    return isinstance(cache, _OptionalCache) and not compiled.signatures and not cache._cache_file._load_index()  # type: ignore[attr-defined]
