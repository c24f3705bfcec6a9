"""The whole job, as the window, the command line and Python all run it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scanpaint.camera import Camera
from scanpaint.camera.photos import has_photo, read_photo
from scanpaint.cloud import Cloud
from scanpaint.cloud.samples import Samples
from scanpaint.colourize.blend import Blend
from scanpaint.colourize.colours import ColourSource, PointColours, grey_of
from scanpaint.colourize.coverage import covering_views
from scanpaint.colourize.matching import match_to_photos
from scanpaint.colourize.neighbours import nearest_donors
from scanpaint.colourize.paint import Reflectances
from scanpaint.edits import Edit
from scanpaint.edits.coverage import coverage
from scanpaint.errors import ScanpaintError
from scanpaint.generator import Generator
from scanpaint.months import DEFAULT, parse_month
from scanpaint.progress import Progress, silent
from scanpaint.raster import rasterize
from scanpaint.raster.views import names_of, rasters_of

_FOCAL, _NARROWEST, _MOST_PIXELS = 640, 512, 2_000_000
"""Pixels. The generator learned at about this focal length, and a finer picture would only show the gaps in a scan."""
_PHOTO_PIXELS = 36_000_000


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
    """A colour for every point.

    With no cameras, or with `add_viewpoints` or `from_photos`, views are added until the cloud is covered.
    `from_photos` colours what the cameras' photos see, and matches generated colour to them elsewhere.
    """
    month, notices = parse_month(month), list[str]()
    if from_photos:
        _check_photos(cameras, notices.append)
    _check_edits(cloud, edits, notices.append)
    generated, photos = Blend(cloud, edits), Blend(cloud) if from_photos else None
    working = [_at_working_size(camera) for camera in cameras]
    for raster in rasters_of(cloud, working, generator.device, notices.append, progress):
        generated.add(raster, generator.render(raster, month, edits))
        if photos and has_photo(raster.camera):
            photos.add_photo(raster, read_photo(raster.camera, _PHOTO_PIXELS))
    if from_photos or add_viewpoints or not cameras:
        for camera, say in covering_views(cloud, generated, progress):
            raster = rasterize(cloud, camera, generator.device)
            generated.add(raster, generator.render(raster, month, edits), say)
    progress("Colouring hidden points", 0)
    colours = PointColours(generated.rgb(), generated.seen * np.uint8(ColourSource.GENERATED), tuple(notices))
    if photos:
        colours = _with_photos(cloud, colours, photos)
    _colour_the_rest(cloud, colours, generated.paint)
    return colours


def _check_photos(cameras: Sequence[Camera], notify: Callable[[str], object]) -> None:
    missing = [camera for camera in cameras if not has_photo(camera)]
    if not cameras:
        raise ScanpaintError("Colouring from photos needs their poses")
    if len(missing) == len(cameras):
        where = f"such as {missing[0].photo}" if missing[0].photo else "as the pose file names none"
        raise ScanpaintError(f"None of the cameras' photos was found, {where}. Give their folder with --photos")
    if missing:
        notify(f"{len(missing)} of {len(cameras)} cameras have no photo: {names_of(missing)}")


def _check_edits(cloud: Cloud, edits: Sequence[Edit], notify: Callable[[str], object]) -> None:
    """A GIS can save longitude and latitude with no CRS, or a z of 0 for a line that had none."""
    samples = Samples.of_points(cloud)
    astray = [number for number, edit in enumerate(edits, 1) if not (edit.hidden or len(coverage(edit, samples)[0]))]
    if astray:
        notify(
            f"{len(astray)} of {len(edits)} edits touch no point, the first being number {astray[0]}: "
            "are they in the cloud's coordinates and heights?"
        )


def _at_working_size(camera: Camera) -> Camera:
    lens = camera.lens
    width = min(max(round(lens.width * _FOCAL / lens.fx), _NARROWEST), lens.width)
    return replace(camera, lens=lens.resized(width).within(_MOST_PIXELS))


def _with_photos(cloud: Cloud, generated: PointColours, photos: Blend) -> PointColours:
    seen, photographed = photos.seen, photos.rgb()
    matched = match_to_photos(cloud, generated.rgb, photographed, seen & (generated.source != ColourSource.GREY))
    source = np.where(seen, np.uint8(ColourSource.PHOTO), generated.source)
    return replace(generated, rgb=np.where(seen[:, None], photographed, matched), source=source)


def _colour_the_rest(cloud: Cloud, colours: PointColours, paint: Reflectances) -> None:
    """From a neighbour where there is one, and otherwise from reflectance."""
    donors = nearest_donors(cloud, colours.source != ColourSource.GREY.value, paint)
    takers = np.flatnonzero(donors >= 0)
    colours.rgb[takers], colours.source[takers] = colours.rgb.take(donors[takers], axis=0), ColourSource.NEIGHBOUR
    grey = np.flatnonzero(colours.source == ColourSource.GREY.value)
    colours.rgb[grey] = grey_of(paint.painted[grey])
