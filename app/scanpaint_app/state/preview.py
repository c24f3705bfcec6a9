"""The live preview: frames of the open project, rendered on a worker thread."""

from dataclasses import dataclass, replace
from enum import Enum
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image
from PySide6.QtCore import QObject, Signal

from scanpaint.camera import Camera, has_photo, read_photo, why_blind
from scanpaint.cloud import Scene
from scanpaint.edits import Channels, Edit, Region
from scanpaint.errors import ScanpaintError
from scanpaint.generator import Generator, IncrementalRenderer, at_working_size
from scanpaint.raster import PerspectiveImage, Raster, rasterize, shown_scene
from scanpaint.runtime import use_cores
from scanpaint_app.state.document import Document
from scanpaint_app.ui.shading import VIRIDIS, ColourBy, Legend, distance_scale, material_image, reflectance_image
from scanpaint_app.workers.worker import Worker

DRAFT_PIXELS = 80_000
"""The size of the picture while the camera moves, which a CPU can keep up with."""
QUICK_PIXELS = 700_000
"""Up to this size, a new month at full size is quick enough for the slider."""


class ComparisonMode(Enum):
    """What the wipe compares the picture with."""

    MONTH = "Another month"
    UNEDITED = "Before edits"
    PHOTO = "Real photo"


@dataclass(frozen=True)
class ViewOptions:
    """The choices above the two camera views, which are no part of the project."""

    scan_by: ColourBy = ColourBy.REFLECTANCE
    mask: Region | None = None
    """The region that is tinted in the scan view."""
    comparison: ComparisonMode | None = None
    comparison_month: float = 12.0


@dataclass(frozen=True)
class PreviewRequest:
    """Everything that decides a frame."""

    scene: Scene
    generator: Generator
    camera: Camera
    edits: tuple[Edit, ...]
    committed: tuple[Edit, ...]
    """The edits without the gesture in progress. They alone take points out, which is too slow to follow a drag."""
    month: float | None
    is_draft: bool
    options: ViewOptions


@dataclass(frozen=True, eq=False)
class PreviewFrame:
    """The images of the two camera views, and what picking in them needs."""

    request: PreviewRequest
    raster: Raster
    surface: PerspectiveImage
    channels: Channels
    """The edited channels of the surface's samples."""
    scan: np.ndarray
    legend: Legend
    picture: np.ndarray
    comparison_picture: np.ndarray | None
    notice: str


class _CameraCache:
    """The raster and the network's features, which are kept for as long as the camera rests."""

    def __init__(self, request: PreviewRequest, scene: Scene, is_small: bool) -> None:
        camera = at_working_size(request.camera)  # the size that the cloud is coloured from
        if is_small:
            camera = replace(camera, lens=camera.lens.within(DRAFT_PIXELS))
        self.raster = rasterize(scene, camera, request.generator.device)
        self._scene = scene
        self.surface = PerspectiveImage(self.raster, request.camera)
        self.live = IncrementalRenderer(request.generator, self.raster)
        self._comparisons: dict[Scene, IncrementalRenderer] = {}
        self._shaded_from: tuple[object, object] = None, None

    def scan_image(self, channels: Channels, options: ViewOptions) -> tuple[np.ndarray, Legend]:
        """The scan view's image and legend. The image is the same array as last time if it would look the same."""
        if self._shaded_from[0] is not channels or self._shaded_from[1] != options:
            match options.scan_by:
                case ColourBy.MATERIAL:
                    self._scan = material_image(self.surface, channels, options.mask)
                case ColourBy.DISTANCE:
                    self._scan = VIRIDIS.image(distance_scale(self.surface.distance), self.surface.valid), ()
                case _:
                    self._scan = reflectance_image(self.surface, channels, options.mask), ()
            self._shaded_from = channels, options
        return self._scan

    def comparison_picture(self, request: PreviewRequest) -> np.ndarray | None:
        options = request.options
        if options.comparison is None:
            return None
        if options.comparison is ComparisonMode.PHOTO:
            return photo_of(self.raster.camera)[0]
        month: float | None
        if options.comparison is ComparisonMode.MONTH:
            scene, month, edits = self._scene, options.comparison_month, request.edits
        else:
            scene, month, edits = request.scene, request.month, ()
        if scene not in self._comparisons:
            raster = (
                self.raster if scene is self._scene else rasterize(scene, self.raster.camera, request.generator.device)
            )
            self._comparisons[scene] = IncrementalRenderer(request.generator, raster)
        return self._comparisons[scene].render(month, edits, request.is_draft)


class PreviewRenderer:
    """The worker's half of the preview."""

    def __init__(self) -> None:
        self._views: dict[bool, _CameraCache] = {}
        self._subject: object = None
        self._month: float | None = None

    def __call__(self, request: PreviewRequest) -> PreviewFrame:
        use_cores(spare=request.is_draft)  # once the mouse rests, the window has little to do
        view = self._view_for(request)
        channels = view.live.channels(request.edits)
        scan, legend = view.scan_image(channels, request.options)
        shared = request, view.raster, view.surface, channels, scan, legend
        if view.raster.is_empty:
            notice = f"This camera sees no points. {why_blind(request.scene, request.camera)}"
            return PreviewFrame(*shared, scan, None, notice)
        picture = view.live.render(request.month, request.edits, request.is_draft)
        return PreviewFrame(*shared, picture, view.comparison_picture(request), "")

    def _view_for(self, request: PreviewRequest) -> _CameraCache:
        """The cache to render from: a small one while the camera moves, or the month does on a large picture."""
        scene = shown_scene(request.scene, request.committed)
        if (subject := (scene, request.generator, request.camera)) != self._subject:
            self._subject = subject
            self._views.clear()
        full = self._views.get(False)
        is_slow = full is None or (request.month != self._month and full.raster.distance.size > QUICK_PIXELS)
        is_small = request.is_draft and is_slow
        self._month = request.month
        if is_small not in self._views:
            self._views[is_small] = _CameraCache(request, scene, is_small)
        return self._views[is_small]


@lru_cache(2)
def photo_of(camera: Camera) -> tuple[np.ndarray | None, str]:
    """The photo at the size of the camera's lens; or None, and why there is none."""
    if not has_photo(camera):
        return None, "This view has no photo."
    size = camera.lens.width, camera.lens.height
    try:
        return np.asarray(Image.fromarray(read_photo(camera, 4 * size[0] * size[1])).resize(size)), ""
    except ScanpaintError as error:
        return None, str(error)


class LivePreview(QObject):
    """The window's half of the preview: it asks for a frame whenever the document or an option changes."""

    rendered = Signal(object)
    changed = Signal()
    """Sent when `set` has changed an option."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.options = ViewOptions()
        self.frame: PreviewFrame | None = None
        self.worker = Worker(PreviewRenderer(), self)
        self.worker.done.connect(self._deliver)
        document.shown_changed.connect(self._request)
        self.changed.connect(self._request)

    @property
    def is_settled(self) -> bool:
        return self.worker.is_idle and not self.document.is_draft

    def set(self, **options: Any) -> None:
        self.options = replace(self.options, **options)
        self.changed.emit()

    def _request(self) -> None:
        document = self.document
        if document.is_open:
            shown = (
                document.scene,
                document.generator,
                document.camera,
                document.shown_edits,
                document.project.shown_edits,
            )
            self.worker.submit(PreviewRequest(*shown, document.month, document.is_draft, self.options))

    def _deliver(self, frame: PreviewFrame) -> None:
        if frame.request.scene is self.document.scene:
            self.frame = frame
            self.rendered.emit(frame)
