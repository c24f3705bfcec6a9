"""Between H×W×3 pictures in 0..255 and the (3, H, W) planes in 0..1 that networks work on."""

import numpy as np
import torch
from torch import Tensor


def planes_of(picture: np.ndarray) -> Tensor:
    return torch.tensor(picture).permute(2, 0, 1) / 255


def picture_of(planes: Tensor) -> np.ndarray:
    """One plane gives grey."""
    return (planes.expand(3, -1, -1) * 255).round().clamp(0, 255).byte().permute(1, 2, 0).contiguous().numpy()
