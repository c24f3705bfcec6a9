"""The measured colour in a cloud's files: all but pure black, and what an earlier export generated."""

from dataclasses import replace

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.measured import with_measured_colour
from scanpaint.cloud.scene import Scene
from scanpaint.errors import error_context
from scanpaint.io.clouds.export.added import has_measured_colour
from scanpaint.io.clouds.export.tile import SourceTile
from scanpaint.progress import Progress, silent


def with_file_colour(scene: Scene, is_replaced: bool, progress: Progress = silent) -> Scene:
    """The scene with its files' colour as `measured`; or with none, if they have none or it `is_replaced`."""
    if scene.rgb is not None and not is_replaced:
        is_made = _made_by_scanpaint(scene)
        has_colour = scene.scratch.zeros(len(scene), bool)
        for chunk in scene.chunks():
            red, green, blue = scene.rgb[chunk].T
            has_colour[chunk] = ((red | green | blue) > 0) & (True if is_made is None else ~is_made[scene.order[chunk]])
        if any(has_colour[chunk].any() for chunk in scene.chunks()):
            return with_measured_colour(scene, scene.rgb, has_colour, progress)
    return scene if scene.measured is None else replace(scene, measured=None)


def _made_by_scanpaint(cloud: Cloud) -> np.ndarray | None:
    """A mask of the source's points without measured colour in tiles that may be exports, which are read again."""
    exports = [index for index, tile in enumerate(cloud.source.tiles) if "colour_source" in tile.dimensions]
    if not exports:
        return None
    is_made = cloud.scratch.zeros(cloud.source_count, bool)
    for source in (SourceTile(cloud, None, index) for index in exports):
        start = source.place.start
        with error_context(source.tile.path):
            for chunk in source.scan.chunks():
                place = slice(start, start := start + len(chunk))
                is_made[place] = ~has_measured_colour(chunk.fields, source.scan, len(chunk))
                cloud.scratch.release_pages()
    return is_made
