"""Colour from real photos, for the points that they see."""

from collections.abc import Sequence

import torch

from scanpaint.camera.camera import Camera
from scanpaint.camera.photos import has_photo, read_photo
from scanpaint.cloud.colours import ColourSource, PointColours
from scanpaint.cloud.scene import Scene
from scanpaint.colourize.perspective.back_projection import BackProjection, ViewGeometry
from scanpaint.errors import ScanpaintError
from scanpaint.generator.resolution import at_working_size
from scanpaint.io.images import is_generated
from scanpaint.progress import Notify, Progress
from scanpaint.raster.views import map_views, names_of

_MOST_PIXELS = 36_000_000
"""A larger photo is scaled down."""


def _cameras_with_photos(cameras: Sequence[Camera], notify: Notify) -> list[Camera]:
    """The cameras that have a photo. It is an error if none has."""
    found, missing = list[Camera](), list[Camera]()
    for camera in cameras:
        (found if has_photo(camera) else missing).append(camera)
    if not cameras:
        raise ScanpaintError("Colouring from photos needs their poses")
    if not found:
        photo = missing[0].photo
        if photo and is_generated(photo):
            raise ScanpaintError(f"{photo}: scanpaint generated it, so it is not a photo. See --photos")
        where = f"such as {photo}" if photo else "as the pose file names none"
        raise ScanpaintError(f"None of the cameras' photos was found, {where}. Give their folder with --photos")
    if missing:
        notify(f"{len(missing)} of {len(cameras)} cameras have no photo: {names_of(missing)}")
    return found


def colours_from_photos(
    scene: Scene, cameras: Sequence[Camera], device: torch.device, notify: Notify, progress: Progress
) -> PointColours:
    """The cameras' photos, back-projected. Points that none sees are marked as grey."""
    blend = BackProjection(scene)
    working = [at_working_size(camera) for camera in _cameras_with_photos(cameras, notify)]
    for view in map_views(ViewGeometry.of_photo, scene, working, device, notify, progress):
        blend.add(view, read_photo(view.camera, _MOST_PIXELS))
    return blend.colours(ColourSource.PHOTO)
