"""Objects: trees, vehicles and buildings, found by clustering within a material."""

import numpy as np

from scanpaint.cloud.scene import Scene
from scanpaint.progress import Progress, silent


def find_objects(scene: Scene, progress: Progress = silent) -> np.ndarray:
    """Each point's object id, as uint32, or 0 for none. The scene must have materials."""
    return scene.scratch.zeros(len(scene), np.uint32)
