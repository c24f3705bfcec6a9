"""Orthophotos by a model that generates images from above, tile by tile."""

from collections.abc import Sequence

import numpy as np

from scanpaint.cloud.overhead import OrthoTile
from scanpaint.cloud.scene import Scene
from scanpaint.edits import Edit
from scanpaint.generator.generator import Generator
from scanpaint.generator.inputs.ortho import OrthoInput, with_context


def generate_tile(
    scene: Scene,
    generator: Generator,
    month: float | None,
    edits: Sequence[Edit],
    tile: OrthoTile,
    ground_only: bool = False,
) -> tuple[OrthoInput, np.ndarray]:
    """A tile's input and image, with a margin that makes it join its neighbours without a seam."""
    inputs = OrthoInput(scene, tile.pixel, *with_context(tile.first, tile.last), ground_only)
    scene.scratch.release_pages()
    return inputs, generator.generate(inputs, edits, month)
