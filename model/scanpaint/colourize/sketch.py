"""Drafts for a moving camera: a thinned cloud in its exported colours, drawn with no network and no edit to apply."""

from collections.abc import Sequence

import numpy as np

from scanpaint.camera.camera import Camera
from scanpaint.cloud.level_of_detail import thinned
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.colourize.display import LiveColours
from scanpaint.edits import Channels, Edit, Replay
from scanpaint.generator.generator import Generator
from scanpaint.progress import Progress
from scanpaint.raster import Raster, rasterize

POINTS = 800_000
_REACH = 15.0
"""Metres that a camera may move from where the points are densest."""


class Sketch:
    """The points around a camera, with their edits and colours worked out beforehand."""

    def __init__(self, scene: Scene, camera: Camera) -> None:
        self._scene = scene
        self._focus = scene.frame.to_local(camera.position)
        self._points = scene.subset(thinned(scene, self._focus, POINTS))
        self._replay = Replay(Samples.of_points(self._points))
        self._live = LiveColours(self._replay.samples)

    def suits(self, scene: Scene, camera: Camera) -> bool:
        return scene is self._scene and bool(
            np.linalg.norm(scene.frame.to_local(camera.position) - self._focus) < _REACH
        )

    def update(self, generator: Generator, edits: Sequence[Edit], month: float | None, progress: Progress) -> None:
        self._channels = self._replay(edits)
        self._colours = self._live.update(generator, self._channels, month, progress).rgb

    def draw(self, camera: Camera, sky: np.ndarray) -> tuple[Raster, Channels, np.ndarray]:
        """The raster, its pixels' edited channels, and its image against an RGB `sky`."""
        raster = rasterize(self._points, camera, "cpu")
        nearest = raster.filled.nearest_index
        image = self._colours.take(nearest, axis=0)
        image[raster.filled.valid.numpy() < 0.5] = sky
        distinct = {id(channel): channel for channel in self._channels}  # those that no edit changed are one array
        shown = {key: channel.take(nearest.ravel()) for key, channel in distinct.items()}
        return raster, Channels(*(shown[id(channel)] for channel in self._channels)), image
