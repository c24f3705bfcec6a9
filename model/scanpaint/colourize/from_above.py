"""Colouring a cloud with an aerial model."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import ndimage

from scanpaint.ahead import Mapper, map_in_threads
from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.colourize.colours import ColourSource, PointColours
from scanpaint.edits import Edit
from scanpaint.generator import Generator
from scanpaint.generator.orthophoto import Tile, generate_tile, pixels_of, points_of, tiles_of
from scanpaint.progress import Progress
from scanpaint.raster.plan import GROUND_CEILING
from scanpaint.scratch import turns

_COVERED = 1.5
"""Metres. The ground is hidden by anything that is higher than this."""


def colour_from_above(
    cloud: Cloud, generator: Generator, month: float, edits: Sequence[Edit], mapper: Mapper | None, progress: Progress
) -> PointColours:
    """Whatever stands on the ground takes the orthophoto's colour. The ground beneath it gets a picture of its own."""
    rgb, source = cloud.scratch.zeros((len(cloud), 3), np.uint8), cloud.scratch.zeros(len(cloud), np.uint8)
    tiles = tiles_of(cloud)
    progress("Generating the orthophoto", 0)
    coloured = (mapper or map_in_threads)(partial(_colour_tile, cloud, generator, month, edits), tiles)
    for number, parts in enumerate(coloured, 1):
        for points, colours in parts:
            rgb[points], source[points] = colours, ColourSource.GENERATED
        progress("Generating the orthophoto", number / len(tiles))
    return PointColours(rgb, source)


def _colour_tile(
    cloud: Cloud, generator: Generator, month: float, edits: Sequence[Edit], tile: Tile
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Indices of points, with their colours."""
    top, picture = generate_tile(cloud, generator, month, edits, tile)
    # The picture shows a crown as closed, also where the scan has gaps in it.
    is_covered, ground, parts = ndimage.grey_closing(top.image(top.samples.height).numpy(), 5) > _COVERED, None, []
    for points, pixels in _points_in(cloud, tile):
        xy, (columns, rows) = cloud.points.T[:2].take(points, axis=1), pixels - top.low[:, None]
        colours = top.at(picture, xy)
        if len(hidden := np.flatnonzero(is_covered[rows, columns] & (cloud.height[points] <= GROUND_CEILING))):
            ground = ground or generate_tile(cloud, generator, month, edits, tile, ground_only=True)
            colours[hidden] = ground[0].at(ground[1], xy[:, hidden])
        parts.append((points.astype(np.uint32), colours))
    return parts


def _points_in(cloud: Cloud, tile: Tile) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for blocks in turns(tile.blocks, BLOCK):
        pixels = pixels_of(cloud, points := points_of(cloud, blocks), tile.pixel)
        is_inside = ((pixels >= tile.first[:, None]) & (pixels <= tile.last[:, None])).all(axis=0)
        yield points[is_inside], pixels[:, is_inside]
