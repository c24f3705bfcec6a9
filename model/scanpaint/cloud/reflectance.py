"""One scale for every scanner's intensity."""

import numpy as np

NEUTRAL = 0.5
"""What the generator takes as "no information"."""


def normalise_reflectance(intensity: np.ndarray, sample: np.ndarray | None = None) -> np.ndarray:
    """float32 in 0..1, for a whole scene at once. A piece of one needs a `sample` of it. Constant is neutral."""
    sample = intensity[:: len(intensity) // 1_000_000 + 1] if sample is None else sample
    if sample.min() == sample.max():
        return np.full(len(intensity), NEUTRAL, np.float32)
    white = 1.7 * (np.percentile(sample, 90) or sample.max())
    return (intensity.astype(np.float32) / np.float32(white)).clip(0, 1)
