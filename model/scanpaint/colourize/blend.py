"""Back-projection: each point takes colour from the views that really see it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from scanpaint.ahead import do_in_threads
from scanpaint.camera import Camera
from scanpaint.camera.projection import Projection
from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.colourize.colours import ColourSource, PointColours
from scanpaint.colourize.paint import NO_PAINT, Reflectances, is_paint_edge
from scanpaint.colourize.sheets import GROUND, kind_by_height, sheets_of
from scanpaint.colourize.visibility import GENERATED, PHOTOGRAPHED, Sight, sight_of
from scanpaint.edits import Edit
from scanpaint.kernels import INLINED, in_parallel, kernel
from scanpaint.raster import Raster
from scanpaint.raster.culling import blocks_in_view
from scanpaint.raster.zbuffer import project_block
from scanpaint.scratch import pieces, turns

_FINEST = np.float32(0.03)
"""Metres. Views that are all sharper than this count alike."""


class View(NamedTuple):
    """All that a blend needs of a raster, without its cloud, so that it can come from another process."""

    camera: Camera
    sight: Sight
    up: int
    paint: Reflectances

    @classmethod
    def generated(cls, raster: Raster, edits: Sequence[Edit]) -> "View":
        """For a picture that is generated from the raster with these edits."""
        paint = Reflectances.of(raster.surface.samples, edits) if edits else NO_PAINT
        return cls(raster.camera, sight_of(raster, GENERATED), _pixel_above(raster.camera), paint)

    @classmethod
    def photographed(cls, raster: Raster) -> "View":
        """For a photo of the raster's view, at any size."""
        return cls(raster.camera, sight_of(raster, PHOTOGRAPHED), 0, NO_PAINT)


class Blend:
    """A weighted mean of views. Those that show a point sharply, and far from their edges, weigh most."""

    def __init__(self, cloud: Cloud, edits: Sequence[Edit] = ()) -> None:
        """`edits` are those that the pictures are generated with."""
        self.cloud, self.paint, self._kind = cloud, Reflectances.of_points(cloud, edits), sheets_of(cloud).kind
        self._sums = cloud.scratch.zeros((len(cloud), 4), np.float32)  # weighted red, green and blue, and the weight
        self.last_blocks = np.empty(0, np.int64)
        """Those that the last view may have changed."""

    def add(self, view: View, picture: np.ndarray, say: float = 1.0) -> None:
        """`picture` is H×W×3 uint8."""
        cloud, camera = self.cloud, view.camera
        colours = np.require(picture, requirements=["C", "W"]).reshape(-1, 3)
        at_picture_size = replace(camera, lens=camera.lens.resized(*picture.shape[1::-1]))
        cameras = camera.projection(cloud.frame), at_picture_size.projection(cloud.frame)
        shown = *cameras, view.sight, view.up, self.paint, view.paint, colours, say

        def add_blocks(blocks: np.ndarray) -> None:
            in_parallel(
                lambda part: _add(cloud.points.T, self._kind, blocks[part], *shown, self._sums), len(blocks), 64
            )

        self.last_blocks = blocks_in_view(cloud, camera)
        for blocks in turns(self.last_blocks, BLOCK) if cloud.scratch.folder else [self.last_blocks]:
            add_blocks(blocks)

    @property
    def weight(self) -> np.ndarray:
        return self._sums[:, 3]

    def colours(self, source: ColourSource) -> PointColours:
        """Points that no view saw are black, and marked as grey."""
        count, scratch = len(self.cloud), self.cloud.scratch
        rgb, sources = scratch.zeros((count, 3), np.uint8), scratch.zeros(count, np.uint8)
        do_in_threads(lambda piece: _divide(self._sums[piece], source.value, rgb[piece], sources[piece]), pieces(count))
        return PointColours(rgb, sources)


def pixels_seeing(raster: Raster, points: np.ndarray, height: np.ndarray) -> np.ndarray:
    """For some (3, N) points of the raster's cloud, the flat index of the pixel that sees each, or -1."""
    camera, up = raster.camera.projection(raster.cloud.frame), _pixel_above(raster.camera)
    return _pixels_seeing(points, kind_by_height(height), camera, sight_of(raster), up)


@register_jitable(**INLINED)
def weight_at(blur: Any, behind: Any) -> Any:
    """Of a view whose pixel spans `blur` metres, for a point `behind` metres from what the pixel shows."""
    squared = _FINEST * _FINEST + blur * blur + behind * behind
    return np.float32(1) / (squared * squared)


def _pixel_above(camera: Camera) -> int:
    """The step between flat indices that leads away over level ground; 0 where no one step does."""
    right, up, _ = camera.rotation[2]
    return -camera.lens.width * int(np.sign(up)) * (abs(up) > 0.5) + int(np.sign(right)) * (abs(right) > 0.87)


@kernel
def _see_block(
    points: np.ndarray,
    kind: np.ndarray,
    block: int,
    camera: Projection,
    sight: Sight,
    up: int,
    seen: np.ndarray,
    weights: np.ndarray,
) -> int:
    """Count a block's points that are seen, and list their places in it and their pixels in `seen`, with weights."""
    places, pixels, distances, kinds = seen[0], seen[1], weights, kind[block * BLOCK :]
    shown, distance, limit, blur, say = sight
    count = 0
    for n in range(project_block(points, block, camera, pixels, distances)):
        pixel, here = np.uint32(pixels[n]), distances[n]
        places[count], pixels[count], distances[count] = n, pixel, here
        count += here < limit[kinds[n], pixel]
    for n in range(count):
        pixel, here = np.uint32(pixels[n]), distances[n]
        behind = here - distance[pixel]
        # A point low in thick ground falls on a pixel that shows a nearer spot, which would smear every marking.
        lifted = int(pixel) + up * int(behind / blur[pixel] + np.float32(0.5))
        above = np.uint32(min(max(lifted, 0), len(shown) - 1))
        error = abs(here - distance[above])
        is_better = (error < behind) & (shown[above] == GROUND) & (shown[pixel] == GROUND) & (say[above] > 0)
        pixels[n] = above if is_better else pixel
        weights[n] = say[pixel] * weight_at(blur[pixel], error if is_better else behind)
    return count


@kernel
def _add(
    points: np.ndarray,
    kind: np.ndarray,
    blocks: np.ndarray,
    camera: Projection,
    picture_camera: Projection,
    sight: Sight,
    up: int,
    on_points: Reflectances,
    on_pixels: Reflectances,
    colours: np.ndarray,
    say: float,
    sums: np.ndarray,
) -> None:
    seen, finer, weights = np.empty((2, BLOCK), np.uint32), np.empty(BLOCK, np.uint32), np.empty(BLOCK, np.float32)
    is_finer = len(colours) != len(sight.say) - 1
    (measured, painted), (measured_pixels, painted_pixels) = on_points, on_pixels
    for block in blocks:
        if is_finer:
            project_block(points, block, picture_camera, finer, weights)
        own = sums[block * BLOCK :]
        for n in range(_see_block(points, kind, block, camera, sight, up, seen, weights)):
            place, weight = seen[0, n], np.float32(say) * weights[n]
            pixel = finer[place] if is_finer else seen[1, n]
            if pixel < len(painted_pixels):
                point = block * BLOCK + place
                if is_paint_edge(measured[point] - measured_pixels[pixel], painted[point] - painted_pixels[pixel]):
                    continue
            if pixel < len(colours):
                for channel in range(3):
                    own[place, channel] += weight * np.float32(colours[pixel, channel])
                own[place, 3] += weight


@kernel
def _pixels_seeing(points: np.ndarray, kind: np.ndarray, camera: Projection, sight: Sight, up: int) -> np.ndarray:
    seeing, seen, weights = (
        np.full(len(kind), -1, np.int32),
        np.empty((2, BLOCK), np.uint32),
        np.empty(BLOCK, np.float32),
    )
    for block in range(-(-len(kind) // BLOCK)):
        for n in range(_see_block(points, kind, block, camera, sight, up, seen, weights)):
            seeing[block * BLOCK + seen[0, n]] = seen[1, n]
    return seeing


@kernel
def _divide(sums: np.ndarray, source: int, rgb: np.ndarray, sources: np.ndarray) -> None:
    for point in range(len(sums)):
        if sums[point, 3] > 0:
            sources[point] = source
            for channel in range(3):
                rgb[point, channel] = min(sums[point, channel] / sums[point, 3] + 0.5, 255)
