"""Whatever a scanner wrote for the strength of its echoes, as linear values from zero up."""

from collections.abc import Callable, Sequence

import numpy as np

from scanpaint.cloud.formats.names import standard_fields, standard_name
from scanpaint.cloud.options import CloudOptions, IntensityScale

_USUAL = ("reflectance", "intensity", "amplitude")
"""Best first: reflectance is free of range effects."""
_LEICA_LOWEST = -2048


def candidates(names: Sequence[str], options: CloudOptions) -> dict[str, str]:
    """The fields that might be used, best first, each under a name that all of a scene's tiles share."""
    if options.intensity is None:
        found = standard_fields(names)
        return {usual: found[usual] for usual in _USUAL if usual in found}
    wanted = options.intensity
    matches = [name for name in names if standard_name(name).lower() == standard_name(wanted).lower()]
    if not matches:
        raise ValueError(f"it has no dimension {wanted!r}; it has {', '.join(names)[:400] or 'only coordinates'}")
    return {wanted: wanted if wanted in matches else matches[0]}


def varies(values: np.ndarray) -> bool:
    return values.ndim == 1 and len(values) > 0 and bool(np.fmin.reduce(values) < np.fmax.reduce(values))


def linear(values: np.ndarray, name: str, scale: IntensityScale | None, notify: Callable[[str], object]) -> np.ndarray:
    """A missing value becomes the median."""
    if values.dtype.kind == "u" and scale != IntensityScale.DECIBELS:
        return values
    values = values.clip(-1e30, 1e30).astype(np.float32) if values.dtype.kind == "f" else values.astype(np.float32)
    known = values[np.abs(values) < 1e30]
    known = known[:: len(known) // 1_000_000 + 1] if len(known) else np.zeros(1, np.float32)
    low, middle, high = np.quantile(known, [0.001, 0.5, 0.999]).tolist()
    values[~(np.abs(values) < 1e30)] = middle
    # A linear value can dip just under zero. Decibels are mostly negative, and never large.
    is_signed = low < -0.05 * abs(high)
    if scale == IntensityScale.DECIBELS or (scale is None and is_signed and -100 < low < -1.5 and high < 60):
        if scale is None:
            notify(f"its {name} is taken as decibels (--intensity-scale)")
        if high > 200:
            raise ValueError(f"its {name} reaches {high:,.0f}, which cannot be decibels")
        return np.float32(10) ** (values.clip(-200, 200) / 10)
    if is_signed:
        zero = next((floor for floor in (-1, -128, _LEICA_LOWEST, -32768) if floor <= low and high <= -floor), low)
        notify(f"its {name} is signed, so {zero:g} is taken as no echo")
        values -= zero
    return values.clip(min=0)
