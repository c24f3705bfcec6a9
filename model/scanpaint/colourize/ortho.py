"""Colouring from straight above, with a model that generates orthophotos."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from scanpaint.camera.camera import Camera
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.overhead import OrthoTile, points_in, tiles_of
from scanpaint.colourize.colourizer import Colourizer
from scanpaint.generator.orthophoto import generate_tile
from scanpaint.progress import silent
from scanpaint.raster.plan import GROUND_CEILING
from scanpaint.runtime.threads import parallel_map

_COVER_HEIGHT = 1.5
"""Metres. The ground is hidden by anything that is higher than this."""
_CROWN_GAP = 5
"""Pixels. The image shows a crown as closed, also where the scan has gaps up to this size in it."""


class OrthoColourizer(Colourizer):
    """Whatever stands on the ground takes the orthophoto's colour. The ground beneath it gets an image of its own."""

    NEEDS_PLANES = USES_VIEWPOINTS = False
    MAKES_ORTHOPHOTOS = True

    def colour(self, cameras: Sequence[Camera], add_viewpoints: bool) -> PointColours:
        colours = PointColours.black(self.scene)
        tiles = tiles_of(self.scene)
        self.progress("Generating the orthophoto", 0)
        for number, batches in enumerate((self.mapper or parallel_map)(self._for_workers()._colour_tile, tiles), 1):
            for points, rgb in batches:
                colours.rgb[points], colours.source[points] = rgb, ColourSource.GENERATED
            self.progress("Generating the orthophoto", number / len(tiles))
        return colours

    def _for_workers(self) -> "OrthoColourizer":
        """A copy without the callbacks, which cannot be pickled."""
        return replace(self, mapper=None, progress=silent, notify=silent)

    def _colour_tile(self, tile: OrthoTile) -> list[tuple[np.ndarray, np.ndarray]]:
        """Batches of indices of points, with their colours."""
        scene = self.scene
        request = scene, self.generator, self.month, self.edits, tile
        top, image = generate_tile(*request)
        is_covered = ndimage.grey_closing(top.image(top.samples.height).numpy(), _CROWN_GAP) > _COVER_HEIGHT
        ground = None
        batches = []
        for points, pixels in points_in(scene, tile):
            xy = scene.points.T[:2].take(points, axis=1)
            columns, rows = pixels - top.low[:, None]
            colours = top.sample(image, xy)
            if len(hidden := np.flatnonzero(is_covered[rows, columns] & (scene.height[points] <= GROUND_CEILING))):
                ground = ground or generate_tile(*request, ground_only=True)
                colours[hidden] = ground[0].sample(ground[1], xy[:, hidden])
            batches.append((points.astype(np.uint32), colours))
        return batches
