"""What the tools pick in the 3D view: a raster from its camera, made on a worker thread while the view rests."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scanpaint.cloud import LocalBox, Scene
from scanpaint.edits import Box, Channels, Edit, Replay
from scanpaint.raster import PerspectiveImage, rasterize, shown_scene
from scanpaint_app.views.orbit import Orbit


@dataclass(frozen=True)
class SurfaceRequest:
    scene: Scene
    orbit: Orbit
    size: tuple[int, int]
    clip_box: Box | None
    edits: tuple[Edit, ...]


class CloudSurface(NamedTuple):
    request: SurfaceRequest
    image: PerspectiveImage
    channels: Channels


@lru_cache(1)
def _clipped(scene: Scene, clip_box: Box | None) -> Scene:
    if clip_box is None:
        return scene
    box = LocalBox.of(clip_box, scene.frame)
    inside = np.concatenate([np.flatnonzero(box.contains(scene.points[part])) + part.start for part in scene.chunks()])
    return scene.subset(inside) if len(inside) else scene


@lru_cache(1)
def _image_of(scene: Scene, orbit: Orbit, size: tuple[int, int]) -> tuple[PerspectiveImage, Replay]:
    camera = orbit.camera(scene.frame, *size)
    image = PerspectiveImage(rasterize(scene, camera), camera)
    return image, Replay(image.samples)


def make_surface(request: SurfaceRequest) -> CloudSurface:
    scene = _clipped(shown_scene(request.scene, request.edits), request.clip_box)
    image, replay = _image_of(scene, request.orbit, request.size)
    return CloudSurface(request, image, replay(request.edits))
