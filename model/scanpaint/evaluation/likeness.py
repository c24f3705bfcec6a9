"""DINOv2's patch features, and the likeness of two images by them. They must never be part of a training loss."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from scanpaint.datasets.images import to_tensor
from scanpaint.pretrained.hub import downloading, imagenet_normalised

DINO = "facebook/dinov2-small"
PATCH = 14  # pixels
_MAX_PATCHES = 1400  # a larger image is shrunk


class PatchFeatures:
    """A function from an H×W×3 uint8 image to the (rows, columns, D) features of its patches."""

    def __init__(self, device: torch.device) -> None:
        with downloading(DINO):
            from transformers import AutoModel

            self._dino = AutoModel.from_pretrained(DINO).to(device).eval()

    @torch.no_grad()
    def __call__(self, image: np.ndarray) -> Tensor:
        height, width = image.shape[:2]
        step = max(PATCH, (height * width / _MAX_PATCHES) ** 0.5)
        rows, columns = max(1, round(height / step)), max(1, round(width / step))
        x = F.interpolate(to_tensor(image)[None], (rows * PATCH, columns * PATCH), mode="bilinear", antialias=True)
        tokens = self._dino(imagenet_normalised(x).to(self._dino.device)).last_hidden_state
        return tokens[0, 1:].view(rows, columns, -1).cpu()  # the first is the class token


def likeness(a: Tensor, b: Tensor, has_point: np.ndarray) -> float:
    """The mean cosine between two images' features, over the patches in which some pixel has a point."""
    rows, columns = np.nonzero(has_point)
    is_covered = np.zeros(a.shape[:2], bool)
    is_covered[rows * a.shape[0] // has_point.shape[0], columns * a.shape[1] // has_point.shape[1]] = True
    return float(F.cosine_similarity(a, b, dim=2).numpy()[is_covered].mean())
