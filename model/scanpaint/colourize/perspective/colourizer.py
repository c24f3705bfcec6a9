"""Colouring from cameras' views, with a street model that has no point decoder."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from scanpaint.camera.camera import Camera
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.colourize.colourizer import Colourizer
from scanpaint.colourize.perspective.back_projection import BackProjection, BeforeAndAfter, ViewGeometry
from scanpaint.colourize.perspective.neighbour_fill import fill_from_neighbours
from scanpaint.colourize.perspective.view_planning import plan_views
from scanpaint.edits import Edit
from scanpaint.edits.apply import edited_reflectance
from scanpaint.generator.generator import Generator
from scanpaint.generator.resolution import at_working_size
from scanpaint.raster.raster import Raster, rasterize
from scanpaint.raster.views import map_views


class PerspectiveColourizer(Colourizer):
    """Each point takes a weighted mean of the views that see it, or else a neighbour's colour."""

    NEEDS_PLANES = USES_VIEWPOINTS = True
    MAKES_ORTHOPHOTOS = False

    def colour(self, cameras: Sequence[Camera], add_viewpoints: bool) -> PointColours:
        scene, device = self.scene, self.generator.device
        paint = BeforeAndAfter(scene.reflectance, edited_reflectance(scene, self.edits))
        blend = BackProjection(scene, paint)
        generate = partial(_generate_view, self.generator, self.month, self.edits)
        working = [at_working_size(camera) for camera in cameras]
        for view, image in map_views(generate, scene, working, device, self.notify, self.progress, self.mapper):
            blend.add(view, image)
        if add_viewpoints:
            for camera, weight in plan_views(blend, self.progress):
                blend.add(*generate(rasterize(scene, camera, device)), weight)
        colours = blend.colours(ColourSource.GENERATED)
        del blend  # its sums are the largest array of all
        fill_from_neighbours(scene, colours, paint, self.progress)
        return colours


def _generate_view(
    generator: Generator, month: float | None, edits: Sequence[Edit], raster: Raster
) -> tuple[ViewGeometry, np.ndarray]:
    """One view's steps, from its raster to what back-projection needs. They may run on a worker."""
    inputs = generator.inputs_of(raster)  # fills the holes
    image = generator.generate(inputs, edits, month)
    return ViewGeometry.of_generated(raster, edits), image
