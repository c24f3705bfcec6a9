"""Colouring each point by itself, with a model that has a point decoder."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from scanpaint.camera.camera import Camera
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.measured import OWN
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, points_of
from scanpaint.colourize.colourizer import Colourizer
from scanpaint.colourize.measured_colour import keep_measured
from scanpaint.edits import Channels, Edit, apply_edits
from scanpaint.edits.apply import BLOCKS_AT_ONCE
from scanpaint.edits.footprints import FootprintIndex
from scanpaint.generator.generator import Generator
from scanpaint.runtime.threads import parallel_map


class PointColourizer(Colourizer):
    """A point's colour depends on the scan and the edits around it, and on no camera."""

    NEEDS_PLANES = USES_VIEWPOINTS = False
    MAKES_ORTHOPHOTOS = True

    def colour(self, cameras: Sequence[Camera], add_viewpoints: bool) -> PointColours:
        colours = PointColours.black(self.scene)
        self.colour_blocks(colours, np.arange(len(self.scene.block_bounds)))
        return colours

    def colour_blocks(self, colours: PointColours, blocks: np.ndarray) -> None:
        """Colours the points of these blocks, in place. They are sorted."""
        scene = self.scene
        tasks = [blocks[start : start + BLOCKS_AT_ONCE] for start in range(0, len(blocks), BLOCKS_AT_ONCE)]
        index = FootprintIndex(self.edits, scene.frame)
        with_edits = [(task, index.over(scene.block_bounds[task])) for task in tasks]
        results = (self.mapper or parallel_map)(partial(_colour, scene, self.generator, self.month), with_edits)
        for number, task in enumerate(tasks):
            self.progress("Colouring points", number / len(tasks))
            points = _points_in(scene, task)
            colours.rgb[points], colours.source[points] = next(results)
            scene.scratch.release_pages()
        self.progress("Colouring points", 1)


def _points_in(scene: Scene, blocks: np.ndarray) -> slice | np.ndarray:
    if blocks[-1] - blocks[0] == len(blocks) - 1:
        return slice(int(blocks[0]) * BLOCK, min((int(blocks[-1]) + 1) * BLOCK, len(scene)))
    return points_of(blocks, len(scene))


def _colour(
    scene: Scene, generator: Generator, month: float | None, task: tuple[np.ndarray, Sequence[Edit]]
) -> tuple[np.ndarray, np.ndarray]:
    """The colours of some blocks' points, and their sources. It may run on a worker."""
    blocks, edits = task
    samples = Samples.of_points(scene, _points_in(scene, blocks))
    return colour_samples(generator, samples, apply_edits(edits, samples), month)


def colour_samples(
    generator: Generator, samples: Samples, channels: Channels, month: float | None, summer: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The exported colours of some points, and their sources. `summer` is their `summer_colours`, if those are kept."""
    source = np.full(len(samples.reflectance), ColourSource.GENERATED, np.uint8)
    if samples.scene.measured is None:
        return generator.point_colours(samples, channels, month, summer), source
    measured = samples.scene.measured[samples.points]
    weight = channels.weight_over(samples.material)
    rgb = measured[:, :3].copy()
    if len(some := np.flatnonzero((month is not None) | (measured[:, 3] != OWN) | (weight > 0))):
        own = Channels(*(channel[some] for channel in channels))
        rgb[some] = generator.point_colours(samples.only(some), own, month, None if summer is None else summer[some])
    keep_measured(rgb, source, measured, weight)
    return rgb, source
