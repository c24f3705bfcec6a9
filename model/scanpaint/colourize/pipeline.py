"""Colouring a whole cloud, as the window, the command line and Python all do it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from scanpaint.camera.camera import Camera
from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.measured import with_measured_colour
from scanpaint.cloud.scene import Scene, as_scene
from scanpaint.cloud.voxels import BLOCK
from scanpaint.colourize.colourizer import Colourizer
from scanpaint.colourize.measured_colour import composited
from scanpaint.colourize.measurements import NOTHING_GENERATED, measurements
from scanpaint.colourize.ortho import OrthoColourizer
from scanpaint.colourize.perspective.colourizer import PerspectiveColourizer
from scanpaint.colourize.points import PointColourizer
from scanpaint.edits import Edit, place_edits
from scanpaint.generator.generator import Generator
from scanpaint.io.clouds.measured import with_file_colour
from scanpaint.months import parse_season
from scanpaint.progress import Notices, Notify, Progress, silent
from scanpaint.runtime.threads import Mapper

COLOURIZERS: dict[str, type[Colourizer]] = {"perspective": PerspectiveColourizer, "ortho": OrthoColourizer}
"""For models without a point decoder, by the projection that the card names."""


def colourizer_for(generator: Generator) -> type[Colourizer]:
    return PointColourizer if generator.colours_points else COLOURIZERS[generator.card.projection]


def colourize_cloud(
    cloud: Cloud,
    cameras: Sequence[Camera],
    generator: Generator,
    month: float | str | None = None,
    edits: Sequence[Edit] = (),
    *,
    replace_colour: bool = False,
    **options: Any,
) -> PointColours:
    """`colourize_scene` for any cloud and edits: it first prepares and places them, as `open_project` would have."""
    notices = Notices(options.pop("notify", silent))
    progress = options.get("progress", silent)
    scene = generator.prepare(as_scene(cloud, progress, fit_planes=colourizer_for(generator).NEEDS_PLANES), progress)
    scene = with_file_colour(scene, replace_colour, progress)
    edits = place_edits(edits, scene, notices)
    return colourize_scene(scene, cameras, generator, parse_season(month), edits, notify=notices, **options)


def colourize_scene(
    scene: Scene,
    cameras: Sequence[Camera],
    generator: Generator,
    month: float | None,
    edits: Sequence[Edit],
    *,
    from_photos: bool = False,
    from_orthophoto: Path | None = None,
    measured_only: bool = False,
    add_viewpoints: bool = False,
    only: int | None = None,
    mapper: Mapper | None = None,
    notify: Notify = silent,
    progress: Progress = silent,
) -> PointColours:
    """A colour for every point of a scene that the generator has prepared. What it has measured is kept.

    Args:
        cameras: Those of the photos, and the views that a model without a point decoder generates. With none, views
            are planned for it until the cloud is covered.
        from_photos: Take what the cameras' photos see as measured. They outrank the orthophoto, and that the file.
        measured_only: Generate nothing.
        add_viewpoints: Plan views for what the cameras miss. Any measured colour implies it.
        only: The index of the one tile whose colours are needed. The others may be left black.
        mapper: The `map` that generates, such as a cluster's.
    """
    notify = notify if isinstance(notify, Notices) else Notices(notify)
    keeps_measured = scene.measured is not None
    strategy = colourizer_for(generator)
    scene = as_scene(scene, progress, fit_planes=strategy.NEEDS_PLANES or from_photos)
    measured = None
    if from_photos or from_orthophoto or measured_only:
        measured = measurements(
            scene, cameras if from_photos else None, from_orthophoto, generator.device, notify, progress
        )
        if measured_only:
            if edits or month is not None:
                notify(NOTHING_GENERATED)
            return replace(measured, notices=tuple(notify))
        scene = with_measured_colour(scene, measured.rgb, measured.source, progress)

    def generate(shown: Scene, month: float | None) -> PointColours:
        colourizer = strategy(shown, generator, month, edits, mapper, progress, notify)
        if only is not None and isinstance(colourizer, PointColourizer):
            colourizer.colour_blocks(colours := PointColours.black(scene), _blocks_of_tile(scene, only))
            return colours
        return colourizer.colour(cameras, add_viewpoints or not cameras or scene.measured is not None)

    if scene.measured is None or generator.colours_points:
        colours = generate(scene, month)
    else:
        colours = composited(scene, generate, month, edits, progress)
    if measured:
        for chunk in scene.chunks():
            source = colours.source[chunk]
            np.copyto(source, measured.source[chunk], where=source == ColourSource.MEASURED.value)
    return replace(colours, notices=tuple(notify), keeps_measured=keeps_measured)


def _blocks_of_tile(scene: Scene, index: int) -> np.ndarray:
    counts = [tile.count for tile in scene.source.tiles]
    first = sum(counts[:index])
    blocks = []
    for chunk in scene.chunks():
        order = scene.order[chunk]
        blocks.append(
            np.unique((np.flatnonzero((order >= first) & (order < first + counts[index])) + chunk.start) // BLOCK)
        )
    return np.concatenate(blocks)
