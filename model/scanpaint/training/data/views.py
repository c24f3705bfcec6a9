"""What every source of training data gives: a cloud, a camera, and the image that should come of them."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Protocol

import numpy as np
from PIL import Image

from scanpaint.camera import Camera
from scanpaint.cloud.scene import Scene


class ViewKind(IntEnum):
    PHOTOGRAPHED = 0
    SIMULATED = 1
    COLOURED = 2
    """The target is the cloud's own colours: right in hue, but with no texture and no sky."""


@dataclass(frozen=True, eq=False)
class TrainingView:
    kind: ViewKind
    scene: Scene
    camera: Camera
    month: float
    photo: Image.Image | None = None
    """The camera's whole view, at any size. Without one, the cloud's colours are drawn."""
    point_materials: np.ndarray | None = None
    pixel_materials: Image.Image | None = None


class ViewSource(Protocol):
    def draw(self, rng: np.random.Generator) -> TrainingView: ...
