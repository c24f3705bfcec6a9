"""The whole job, as the window, the command line and Python all run it."""

from collections.abc import Sequence
from dataclasses import replace

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.colourize.blend import Blend
from scanpaint.colourize.colours import PointColours, grey_of
from scanpaint.colourize.neighbours import borrow_from_neighbours
from scanpaint.colourize.viewpoints import opening_view
from scanpaint.edits import Edit, apply_edits
from scanpaint.generator import Generator
from scanpaint.months import DEFAULT
from scanpaint.progress import Progress, silent
from scanpaint.raster.views import rasters_of


def colourize_cloud(
    cloud: Cloud,
    cameras: Sequence[Camera],
    generator: Generator,
    month: float | str = DEFAULT,
    edits: Sequence[Edit] = (),
    *,
    from_photos: bool = False,
    add_viewpoints: bool = False,
    progress: Progress = silent,
) -> PointColours:
    blend, notices = Blend(cloud), list[str]()
    for raster in rasters_of(cloud, cameras or [opening_view(cloud)], generator.device, notices.append, progress):
        blend.add(raster, generator.render(raster, month, edits))
    progress("Colouring hidden points", 0)
    colours = PointColours(grey_of(apply_edits(edits, Samples.of_points(cloud))), blend.seen.view("u1"))
    blend.write_to(colours.rgb)
    borrow_from_neighbours(cloud, colours)
    return replace(colours, notices=tuple(notices))
