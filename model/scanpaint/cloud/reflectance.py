"""How stored values become linear intensity, and the scene-wide scale from that to reflectance."""

from dataclasses import dataclass

import numpy as np

from scanpaint.runtime.out_of_core import Scratch

NEUTRAL = 0.5
"""What the generator takes as "no information"."""
_WHITE = 1.7
"""Reflectance 1, as a multiple of the 90th percentile of intensity. The `aerial` model was trained with it."""
_SAMPLE = 1_000_000  # points


@dataclass(frozen=True)
class Calibration:
    """How the values that one tile, or one scan of it, stores become the scene's linear intensity."""

    points: range
    """The points' places in the source, counted through all its files."""
    dimension: str | None
    """The field's name in that file. None if the points have no intensity."""
    is_decibels: bool = False
    zero: float = 0.0
    """The stored value that means no echo."""
    gain: float = 1.0

    def to_linear(self, stored: np.ndarray) -> np.ndarray:
        if self.is_decibels:
            return np.float32(10) ** (stored.clip(-200, 200) / 10) * self.gain
        return (stored - self.zero).clip(min=0) * self.gain


def white_level(intensity: np.ndarray, scratch: Scratch) -> float:
    """The intensity of reflectance 1 on the scene-wide scale, or 0 if intensity is constant."""
    sample = scratch.strided(intensity, len(intensity) // _SAMPLE + 1)
    return 0.0 if sample.min() == sample.max() else _WHITE * float(np.percentile(sample, 90) or sample.max())


def normalise_reflectance(intensity: np.ndarray, white: float) -> np.ndarray:
    """Reflectance on the scene-wide scale, as float32 in 0..1. It is NEUTRAL if there is no `white_level`."""
    if not white:
        return np.full(len(intensity), NEUTRAL, np.float32)
    return (intensity.astype(np.float32) / np.float32(white)).clip(0, 1)
