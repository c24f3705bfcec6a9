"""What plain operators lack, for arithmetic that is written once: numba compiles it, and tensors flow through it."""

from typing import Any

import numpy as np
from numba.extending import overload

from scanpaint.kernels import INLINED


def sqrt(value: Any) -> Any:
    return value**0.5


def atan2(y: Any, x: Any) -> Any:
    return y.atan2(x) if hasattr(y, "atan2") else np.arctan2(y, x)


def either(condition: Any, chosen: Any, otherwise: Any) -> Any:
    return chosen.where(condition, otherwise)


def stepped(index: Any, step: Any, times: Any, count: Any) -> Any:
    """An index, moved by the whole part of `times` steps, and kept below `count`."""
    return (index + step * times.long()).clamp(0, count - 1)


_OPTIONS: Any = {"jit_options": INLINED, "strict": False}
overload(sqrt, **_OPTIONS)(lambda value: lambda value: np.sqrt(value))
overload(atan2, **_OPTIONS)(lambda y, x: lambda y, x: np.arctan2(y, x))
overload(either, **_OPTIONS)(lambda condition, a, b: lambda condition, a, b: a if condition else b)
overload(stepped, **_OPTIONS)(
    lambda index, step, times, count: (
        lambda index, step, times, count: np.uint32(min(max(int(index) + step * int(times), 0), count - 1))
    )
)
