"""Drafts for the month slider and a moving camera, which are made ready while the analyst pauses."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from threading import Lock

import numpy as np

from scanpaint.camera import Camera
from scanpaint.colourize import Sketch
from scanpaint.edits import Channels
from scanpaint.generator import IncrementalRenderer, at_working_size, lacks_leaves
from scanpaint.progress import Progress
from scanpaint.raster import Raster, rasterize, shown_scene
from scanpaint_app.state.frames import PreviewFrame, PreviewRequest

DRAFT_PIXELS = 64_000
"""The size of a draft, which a CPU can keep up with."""
PAUSE_MS = 400
"""The rest after which the work starts. Sooner, it would take a core from the next stroke."""
_OVERCAST = np.array([190, 198, 208])
"""The sky's colour, until a picture has shown some."""


@dataclass(frozen=True)
class DraftsRequest:
    frame: PreviewFrame
    progress: Progress = field(compare=False)
    """A callback that cancels the work once it is no longer wanted."""


def at_draft_size(camera: Camera) -> Camera:
    return replace(camera, lens=at_working_size(camera).lens.within(DRAFT_PIXELS))


class Drafts:
    """One thread prepares them, and another draws them. That one never waits: it gets None if they are not ready."""

    def __init__(self) -> None:
        self._sketching, self._layering = Lock(), Lock()
        self._sketch: Sketch | None = None
        self._year: IncrementalRenderer | None = None
        self._sketch_for: object = None
        self._year_for: tuple[object, ...] = ()
        self._sky = _OVERCAST

    def prepare(self, work: DraftsRequest) -> None:
        request = work.frame.request
        scene = shown_scene(request.scene, request.committed)
        if (is_sky := work.frame.surface.valid < 0.1).any():
            self._sky = np.median(work.frame.picture[is_sky][::16], axis=0)
        with self._sketching:
            self._sketch_for = None
            if not (self._sketch and self._sketch.suits(scene, request.camera)):
                self._sketch = Sketch(scene, request.camera)
            self._sketch.update(request.generator, request.edits, request.month, work.progress)
            self._sketch_for = _sketch_key(request)
        work.progress("", 0)
        if self._year_for == _year_key(request):
            return
        with self._layering:
            was_for, self._year_for = self._year_for, ()
            if not self._year or was_for[:3] != _year_key(request)[:3]:
                raster = rasterize(scene, at_draft_size(request.camera), request.generator.device)
                self._year = IncrementalRenderer(request.generator, raster)
            self._year.prepare_for_any_month(request.edits, work.progress)
            self._year_for = _year_key(request)

    def of_camera(self, request: PreviewRequest) -> tuple[Raster, Channels, np.ndarray] | None:
        """The raster, channels and picture from the request's camera, if nothing else has changed."""
        with _unless_busy(self._sketching) as is_free:
            if is_free and self._sketch and self._sketch_for == _sketch_key(request):
                return self._sketch.draw(at_draft_size(request.camera), self._sky)
        return None

    def of_month(self, request: PreviewRequest) -> np.ndarray | None:
        """The picture in the request's month, if nothing else has changed and its layers would be slow at full size."""
        with _unless_busy(self._layering) as is_free:
            is_ready = is_free and self._year_for == _year_key(request)
            if is_ready and self._year and lacks_leaves(request.scene, request.month):
                return self._year.render(request.month, request.edits)
        return None


@contextmanager
def _unless_busy(lock: Lock) -> Iterator[bool]:
    is_free = lock.acquire(blocking=False)
    try:
        yield is_free
    finally:
        if is_free:
            lock.release()


def _sketch_key(request: PreviewRequest) -> tuple[object, ...]:
    return shown_scene(request.scene, request.committed), request.generator, request.month, request.edits


def _year_key(request: PreviewRequest) -> tuple[object, ...]:
    return shown_scene(request.scene, request.committed), request.generator, request.camera, request.edits
