"""The whole job, as the window, the command line and Python all run it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from scanpaint.ahead import Mapper, map_in_threads
from scanpaint.camera import Camera
from scanpaint.camera.photos import has_photo, read_photo
from scanpaint.cloud import Cloud
from scanpaint.cloud.parts import Part
from scanpaint.cloud.samples import Samples
from scanpaint.colourize.blend import Blend, View
from scanpaint.colourize.colours import ColourSource, PointColours, grey_of
from scanpaint.colourize.coverage import covering_views
from scanpaint.colourize.from_above import colour_from_above
from scanpaint.colourize.matching import match_to_photos
from scanpaint.colourize.neighbours import REACH, nearest_donors
from scanpaint.colourize.paint import Reflectances
from scanpaint.edits import Edit
from scanpaint.edits.coverage import coverage
from scanpaint.errors import ScanpaintError
from scanpaint.generator import Generator
from scanpaint.months import DEFAULT, parse_month
from scanpaint.progress import Progress, silent
from scanpaint.raster import Raster
from scanpaint.raster.extract import raster_within_memory
from scanpaint.raster.views import from_each_view, names_of
from scanpaint.scratch import pieces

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
    mapper: Mapper | None = None,
    progress: Progress = silent,
) -> PointColours:
    """A colour for every point.

    With no cameras, or with `add_viewpoints` or `from_photos`, views are added until the cloud is covered.
    `from_photos` colours what the cameras' photos see, and matches generated colour to them elsewhere.
    An aerial model colours all of the cloud from above, and uses cameras only for their photos.
    `mapper` generates the cameras' views. They are blended here, in order, so it does not change the result.
    """
    month, notices = parse_month(month), list[str]()
    if from_photos:
        _check_photos(cameras, notices.append)
    cloud.work_out(progress)
    _check_edits(cloud, edits, notices.append)
    if generator.card.is_aerial:
        colours, paint = colour_from_above(cloud, generator, month, edits, mapper, progress), None
    else:
        blend, show = Blend(cloud, edits), partial(_show, generator, month, edits)
        working = [at_working_size(camera) for camera in cameras]
        for view, picture in from_each_view(show, cloud, working, generator.device, notices.append, progress, mapper):
            blend.add(view, picture)
        if from_photos or add_viewpoints or not cameras:
            for camera, say in covering_views(cloud, blend, progress):
                blend.add(*show(raster_within_memory(cloud, camera, generator.device)), say)
        progress("Colouring hidden points", 0)
        colours, paint = blend.colours(ColourSource.GENERATED), blend.paint
        del blend  # its sums are the largest array of all
    if from_photos:
        _lay_photos_over(cloud, colours, _photo_colours(cloud, cameras, generator, notices.append, progress))
    if paint:
        _colour_the_rest(cloud, colours, paint, progress)
    return replace(colours, notices=tuple(dict.fromkeys(notices)))


def _show(generator: Generator, month: float, edits: Sequence[Edit], raster: Raster) -> tuple[View, np.ndarray]:
    picture = generator.render(raster, month, edits)
    return View.generated(raster, edits), picture


def _photo_colours(
    cloud: Cloud, cameras: Sequence[Camera], generator: Generator, notify: Callable[[str], object], progress: Progress
) -> PointColours:
    photos, working = Blend(cloud), [at_working_size(camera) for camera in cameras if has_photo(camera)]
    for view in from_each_view(View.photographed, cloud, working, generator.device, notify, progress):
        photos.add(view, read_photo(view.camera, _PHOTO_PIXELS))
    return photos.colours(ColourSource.PHOTO)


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
    astray = [number for number, edit in enumerate(edits, 1) if not edit.hidden]
    for piece in pieces(len(cloud)) if astray else ():
        samples = Samples.of_points(cloud, piece)
        astray = [number for number in astray if not len(coverage(edits[number - 1], samples)[0])]
    if astray:
        notify(
            f"{len(astray)} of {len(edits)} edits touch no point, the first being number {astray[0]}: "
            "are they in the cloud's coordinates and heights?"
        )


def at_working_size(camera: Camera) -> Camera:
    """With the picture size that its colours are generated at."""
    lens = camera.lens
    width = min(max(round(lens.width * _FOCAL / lens.fx), _NARROWEST), lens.width)
    return replace(camera, lens=lens.resized(width).within(_MOST_PIXELS))


def _lay_photos_over(cloud: Cloud, colours: PointColours, photos: PointColours) -> None:
    match_to_photos(cloud, colours, photos)
    for piece in pieces(len(cloud)):
        seen = np.flatnonzero(photos.source[piece]) + piece.start
        colours.rgb[seen], colours.source[seen] = photos.rgb[seen], ColourSource.PHOTO


def _colour_the_rest(cloud: Cloud, colours: PointColours, paint: Reflectances, progress: Progress) -> None:
    """From a neighbour where there is one, and otherwise from reflectance."""

    def colour(part: Part) -> float:
        around, rgb, source = part.take(colours.source), colours.rgb[part.own], colours.source[part.own]
        is_seen = (around == ColourSource.GENERATED.value) | (around == ColourSource.PHOTO.value)
        donors = nearest_donors(cloud, part, is_seen, paint)
        takers = np.flatnonzero(donors >= 0)
        rgb[takers], source[takers] = part.take(colours.rgb).take(donors[takers], axis=0), ColourSource.NEIGHBOUR
        grey = np.flatnonzero(source == ColourSource.GREY.value)
        rgb[grey] = grey_of(paint.painted[part.own][grey])
        return part.own.stop / len(cloud)

    for done in map_in_threads(colour, cloud.parts(REACH)):  # only seen points lend, and those do not change
        progress("Colouring hidden points", done)
