"""Random crops of whole pictures, for training."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.aerial.codings import resized


def random_window(
    shape: tuple[int, ...], side: int, factors: tuple[float, float], rng: np.random.Generator
) -> tuple[slice, slice]:
    """A square of `side` pixels, times a factor in this range. It may overhang a picture that is smaller."""
    size = round(side * math.exp(rng.uniform(*np.log(factors))))
    # Clipping gives the picture's edges their share of crops.
    top, left = (round(np.clip(rng.uniform(-0.1, 1.1), 0, 1) * max(length - size, 0)) for length in shape[:2])
    return slice(top, top + size), slice(left, left + size)


def fitted(planes: Tensor, window: tuple[slice, slice], side: int, turn: int) -> Tensor:
    """The window's planes at `side` pixels, in one of the eight ways to turn and mirror a square."""
    size = window[0].stop - window[0].start
    planes = resized(F.pad(planes, (0, size - planes.shape[2], 0, size - planes.shape[1])), (side, side))
    return (planes.flip(2) if turn >= 4 else planes).rot90(turn % 4, (1, 2))


def other_camera(picture: Tensor, rng: np.random.Generator) -> Tensor:
    """With another exposure, cast, saturation and haze."""
    gain, haze = (torch.tensor(values, dtype=torch.float32)[:, None, None] for values in rng.normal(0, 0.04, (2, 3)))
    picture = picture.mean(0).lerp(picture, math.exp(rng.normal(0, 0.25))).clamp(min=0) ** math.exp(rng.normal(0, 0.2))
    return (picture * (gain + rng.normal(0, 0.1)).exp()).lerp(0.75 + haze, 0.35 * rng.random() ** 3).clamp(0, 1)
