"""Back-projection: each point takes colour from the views that really see it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from scanpaint.camera.camera import Camera
from scanpaint.camera.projection import Projection
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.planes import GROUND, kind_by_height
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK
from scanpaint.colourize.perspective.visibility import GENERATED, PHOTOGRAPHED, VisibilityMap, visibility_map
from scanpaint.edits import Edit, apply_edits
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.raster import Raster
from scanpaint.raster.zbuffer.cpu import project_block
from scanpaint.runtime.kernels import INLINED, kernel
from scanpaint.runtime.threads import parallel_each, parallel_for

_FINEST_FOOTPRINT = np.float32(0.03)
"""Metres. Views whose pixels are all finer than this count alike."""
_EDGE_STEP = 0.35
"""The least difference in reflectance that is an edge: about half of that between asphalt and road paint."""


class BeforeAndAfter(NamedTuple):
    """The reflectance of some points or pixels, before and after the edits."""

    before: np.ndarray
    after: np.ndarray


NO_PAINT = BeforeAndAfter(*[np.empty(0, np.float32)] * 2)


class ViewGeometry(NamedTuple):
    """All that back-projection needs of a raster, without its cloud, so that it can come from another process."""

    camera: Camera
    visibility: VisibilityMap
    paint: BeforeAndAfter

    @classmethod
    def of_generated(cls, raster: Raster, edits: Sequence[Edit]) -> "ViewGeometry":
        """The geometry of an image that is generated from the raster with these edits."""
        paint = NO_PAINT
        if edits:
            samples = raster.filled.samples
            paint = BeforeAndAfter(samples.reflectance, apply_edits(edits, samples).reflectance)
        return cls(raster.camera, visibility_map(raster, GENERATED), paint)

    @classmethod
    def of_photo(cls, raster: Raster) -> "ViewGeometry":
        """The geometry of a photo of the raster's view, at any size."""
        return cls(raster.camera, visibility_map(raster, PHOTOGRAPHED), NO_PAINT)


class BackProjection:
    """A weighted mean of views for each point. Those that show it sharply, and far from their edges, weigh most."""

    def __init__(self, scene: Scene, paint: BeforeAndAfter = NO_PAINT) -> None:
        """`paint` is the points' reflectance, before and after the edits that the images are generated with."""
        self.scene = scene
        self.paint = paint
        self._sums = scene.scratch.zeros((len(scene), 4), np.float32)  # weighted red, green and blue, and the weight
        self.last_blocks = np.empty(0, np.int64)
        """The blocks that the last view may have changed."""

    def add(self, view: ViewGeometry, image: np.ndarray, weight: float = 1.0) -> None:
        """Adds an H×W×3 uint8 image to the mean."""
        scene, camera = self.scene, view.camera
        colours = np.require(image, requirements=["C", "W"]).reshape(-1, 3)
        at_image_size = replace(camera, lens=camera.lens.resized(*image.shape[1::-1])).projection(scene.frame)
        points = scene.points.T, scene.fitted_planes.kind
        shown = view.visibility, at_image_size, self.paint, view.paint, colours, weight

        def accumulate(blocks: np.ndarray, span: slice) -> None:
            _accumulate(*points, blocks[span], *shown, self._sums)

        self.last_blocks = blocks = blocks_in_view(scene, camera)
        for batch in scene.scratch.index_batches(blocks, BLOCK) if scene.scratch.is_on_disk else [blocks]:
            parallel_for(partial(accumulate, batch), len(batch), 64)

    @property
    def weight(self) -> np.ndarray:
        """Each point's total weight so far."""
        return self._sums[:, 3]

    def colours(self, source: ColourSource) -> PointColours:
        """The means. Points that no view saw are black, and marked as grey."""
        result = PointColours.black(self.scene)
        parallel_each(
            lambda at: _divide(self._sums[at], source.value, result.rgb[at], result.source[at]), self.scene.chunks()
        )
        return result


def pixels_seeing(raster: Raster, points: np.ndarray, height: np.ndarray) -> np.ndarray:
    """For some (3, N) points of the raster's cloud, the flat index of the pixel that sees each, or -1."""
    return _pixels_seeing(points, kind_by_height(height), visibility_map(raster))


@register_jitable(**INLINED)
def blend_weight(footprint: Any, behind: Any) -> Any:
    """The weight of a pixel that spans `footprint` metres, for a point `behind` metres from what it shows."""
    squared = _FINEST_FOOTPRINT * _FINEST_FOOTPRINT + footprint * footprint + behind * behind
    return np.float32(1) / (squared * squared)


@register_jitable(**INLINED)
def is_paint_edge(places: BeforeAndAfter, place: int, others: BeforeAndAfter, other: int) -> bool:
    """Whether an edit makes two places differ. No colour crosses such an edge, so a thin line stays crisp."""
    step = places.after[place] - others.after[other]
    unedited_step = places.before[place] - others.before[other]
    return (abs(step) > _EDGE_STEP) & (abs(step - unedited_step) > _EDGE_STEP)


@kernel
def _visible_in_block(
    points: np.ndarray, kind: np.ndarray, block: int, view: VisibilityMap, visible: np.ndarray, weights: np.ndarray
) -> int:
    """The number of a block's points that are visible. Their places in it and pixels go to `visible`, with weights."""
    places, pixels = visible[0], visible[1]
    distances = weights  # until it has the weights
    kinds = kind[block * BLOCK :]
    camera, up, shown, distance, limit, footprint, pixel_weight = view
    count = 0
    for n in range(project_block(points, block, camera, pixels, distances)):
        pixel, here = np.uint32(pixels[n]), distances[n]
        places[count], pixels[count], distances[count] = n, pixel, here
        count += here < limit[kinds[n], pixel]
    for n in range(count):
        pixel, here = np.uint32(pixels[n]), distances[n]
        behind = here - distance[pixel]
        # A point low in thick ground falls on a pixel that shows a nearer spot, which would smear every marking.
        lifted = int(pixel) + up * int(behind / footprint[pixel] + np.float32(0.5))
        above = np.uint32(min(max(lifted, 0), len(shown) - 1))
        error = abs(here - distance[above])
        is_better = (error < behind) & (shown[above] == GROUND) & (shown[pixel] == GROUND) & (pixel_weight[above] > 0)
        pixels[n] = above if is_better else pixel
        weights[n] = pixel_weight[pixel] * blend_weight(footprint[pixel], error if is_better else behind)
    return count


@kernel
def _accumulate(
    points: np.ndarray,
    kind: np.ndarray,
    blocks: np.ndarray,
    visibility: VisibilityMap,
    image_camera: Projection,
    on_points: BeforeAndAfter,
    on_pixels: BeforeAndAfter,
    colours: np.ndarray,
    view_weight: float,
    sums: np.ndarray,
) -> None:
    visible, weights = np.empty((2, BLOCK), np.uint32), np.empty(BLOCK, np.float32)
    finer = np.empty(BLOCK, np.uint32)  # the points' pixels in a photo that is larger than the raster
    is_finer = len(colours) != len(visibility.weight) - 1
    edited_pixels = len(on_pixels.after)
    for block in blocks:
        if is_finer:
            project_block(points, block, image_camera, finer, weights)
        own = sums[block * BLOCK :]
        for n in range(_visible_in_block(points, kind, block, visibility, visible, weights)):
            place = visible[0, n]
            pixel = finer[place] if is_finer else visible[1, n]
            if pixel < edited_pixels and is_paint_edge(on_points, block * BLOCK + place, on_pixels, pixel):
                continue
            if pixel < len(colours):
                weight = np.float32(view_weight) * weights[n]
                for channel in range(3):
                    own[place, channel] += weight * np.float32(colours[pixel, channel])
                own[place, 3] += weight


@kernel
def _pixels_seeing(points: np.ndarray, kind: np.ndarray, view: VisibilityMap) -> np.ndarray:
    seeing = np.full(len(kind), -1, np.int32)
    visible, weights = np.empty((2, BLOCK), np.uint32), np.empty(BLOCK, np.float32)
    for block in range(-(-len(kind) // BLOCK)):
        for n in range(_visible_in_block(points, kind, block, view, visible, weights)):
            seeing[block * BLOCK + visible[0, n]] = visible[1, n]
    return seeing


@kernel
def _divide(sums: np.ndarray, source: int, rgb: np.ndarray, sources: np.ndarray) -> None:
    for point in range(len(sums)):
        if sums[point, 3] > 0:
            sources[point] = source
            for channel in range(3):
                rgb[point, channel] = min(sums[point, channel] / sums[point, 3] + 0.5, 255)
