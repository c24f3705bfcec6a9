"""The colour that was measured: by a cloud's files, an orthophoto and photos. It takes no model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scanpaint.camera.camera import Camera
from scanpaint.cloud.colours import ColourSource, PointColours, grey_of
from scanpaint.cloud.measured import OWN
from scanpaint.cloud.scene import Scene, as_scene
from scanpaint.colourize.orthophoto import colours_from_orthophoto
from scanpaint.errors import ScanpaintError
from scanpaint.progress import Notices, Progress

if TYPE_CHECKING:
    import torch

NOTHING_GENERATED = "With --measured-only nothing is generated, so neither edits nor the month change the colour"


def measurements(
    scene: Scene,
    cameras: Sequence[Camera] | None,
    orthophoto: Path | None,
    device: "torch.device | None",
    notify: Notices,
    progress: Progress,
) -> PointColours:
    """Each point's measured colour, or else the grey of its reflectance.

    The photos of the `cameras`, if those are given, outrank the orthophoto, and that the scene's own colour.
    """
    if scene.measured is None and cameras is None and orthophoto is None:
        raise ScanpaintError(f"{scene.name}: --measured-only needs its own colour, --from-photos or --from-orthophoto")
    colours = measured_alone(scene)
    if orthophoto:
        colours_from_orthophoto(scene, orthophoto, colours, notify, progress)
    if cameras is not None:
        from scanpaint.colourize.photos import colours_from_photos  # which needs torch

        assert device
        photos = colours_from_photos(as_scene(scene, progress, fit_planes=True), cameras, device, notify, progress)
        for chunk in scene.chunks():
            is_seen = photos.source[chunk] == ColourSource.PHOTO.value
            np.copyto(colours.rgb[chunk], photos.rgb[chunk], where=is_seen[:, None])
            colours.source[chunk][is_seen] = ColourSource.PHOTO
    return replace(colours, notices=tuple(notify), keeps_measured=scene.measured is not None)


def measured_alone(scene: Scene) -> PointColours:
    """Each point's own colour, and where it has none, the grey of its reflectance."""
    colours = PointColours.black(scene)
    for chunk in scene.chunks():
        colours.rgb[chunk] = grey_of(scene.reflectance[chunk])
        if scene.measured is not None:
            is_own = scene.measured[chunk, 3] == OWN
            np.copyto(colours.rgb[chunk], scene.measured[chunk, :3], where=is_own[:, None])
            colours.source[chunk][is_own] = ColourSource.MEASURED
    return colours
