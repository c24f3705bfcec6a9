"""The live preview: frames of the open project, rendered on a worker thread."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image
from PySide6.QtCore import QObject, QTimer, Signal

from scanpaint.camera import Camera, has_photo, read_photo, why_blind
from scanpaint.cloud import Scene
from scanpaint.edits import Channels
from scanpaint.errors import Cancelled, ScanpaintError
from scanpaint.generator import IncrementalRenderer, at_working_size
from scanpaint.raster import PerspectiveImage, rasterize, shown_scene
from scanpaint.runtime import use_cores
from scanpaint_app.state.document import Document
from scanpaint_app.state.drafts import PAUSE_MS, Drafts, DraftsRequest, at_draft_size
from scanpaint_app.state.frames import ComparisonMode, PreviewFrame, PreviewRequest, ViewOptions
from scanpaint_app.ui.shading import VIRIDIS, ColourBy, Legend, distance_scale, material_image, reflectance_image
from scanpaint_app.workers.worker import Worker

QUICK_PIXELS = 700_000
"""Up to this size, a new month at full size is quick enough for the slider."""


class _CameraCache:
    """The raster and the network's features, which are kept for as long as the camera rests."""

    def __init__(self, request: PreviewRequest, scene: Scene, is_small: bool) -> None:
        camera = at_draft_size(request.camera) if is_small else at_working_size(request.camera)
        self.raster = rasterize(scene, camera, request.generator.device)
        self._scene = scene
        self.surface = PerspectiveImage(self.raster, request.camera)
        self.live = IncrementalRenderer(request.generator, self.raster)
        self._comparisons: dict[Scene, IncrementalRenderer] = {}
        self._shaded_from: tuple[object, object] = None, None

    def scan_image(self, channels: Channels, options: ViewOptions) -> tuple[np.ndarray, Legend]:
        """The scan view's image and legend. The image is the same array as last time if it would look the same."""
        if self._shaded_from[0] is not channels or self._shaded_from[1] != options:
            self._scan = _scan_image(self.surface, channels, options)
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


def _scan_image(surface: PerspectiveImage, channels: Channels, options: ViewOptions) -> tuple[np.ndarray, Legend]:
    match options.scan_by:
        case ColourBy.MATERIAL:
            return material_image(surface, channels, options.mask)
        case ColourBy.DISTANCE:
            return VIRIDIS.image(distance_scale(surface.distance), surface.valid), ()
    return reflectance_image(surface, channels, options.mask), ()


class PreviewRenderer:
    """The worker's half of the preview."""

    def __init__(self, drafts: Drafts) -> None:
        self._drafts = drafts
        self._views: dict[bool, _CameraCache] = {}
        self._subject: tuple[object, ...] = ()
        self._month: float | None = None
        self._is_sliding = False

    def __call__(self, request: PreviewRequest) -> PreviewFrame:
        use_cores(spare=request.is_draft)  # once the mouse rests, the window has little to do
        may_draft = request.is_draft and request.options.comparison is None
        if may_draft and (frame := self._sketched(request)):
            return frame
        self._is_sliding = may_draft and (self._is_sliding or request.month != self._month)
        view = self._view_for(request)
        channels = view.live.channels(request.edits)
        scan, legend = view.scan_image(channels, request.options)
        shared = request, view.raster, view.surface, channels, scan, legend
        if view.raster.is_empty:
            notice = f"This camera sees no points. {why_blind(request.scene, request.camera)}"
            return PreviewFrame(*shared, scan, None, notice)
        if (picture := self._drafts.of_month(request) if self._is_sliding else None) is None:
            picture = view.live.render(request.month, request.edits, request.is_draft)
        return PreviewFrame(*shared, picture, view.comparison_picture(request), "")

    def _sketched(self, request: PreviewRequest) -> PreviewFrame | None:
        """The draft for a camera that has moved, if one is ready."""
        has_moved = not self._subject or self._subject[-1] is not request.camera
        if not (has_moved and (drawn := self._drafts.of_camera(request))) or drawn[0].is_empty:
            return None
        raster, channels, picture = drawn
        surface = PerspectiveImage(raster, request.camera)
        scan, legend = _scan_image(surface, channels, request.options)
        return PreviewFrame(request, raster, surface, channels, scan, legend, picture, None, "")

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
        drafts = Drafts()
        self.worker = Worker(PreviewRenderer(drafts), self)
        self._drafting = Worker(drafts.prepare, self)
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self._prepare_drafts)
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
            # A gesture's last draft shows where it ended, long before the full picture does.
            ends_gesture = not document.is_draft and bool(self.worker.request and self.worker.request.is_draft)
            request = PreviewRequest(*shown, document.month, document.is_draft, self.options)
            self.worker.submit(request, after_last=ends_gesture)

    def _deliver(self, frame: PreviewFrame) -> None:
        if frame.request.scene is self.document.scene:
            self.frame = frame
            self.rendered.emit(frame)
            self._pause.start(PAUSE_MS)

    def _prepare_drafts(self) -> None:
        frame = self.frame

        def give_way(*_: object) -> None:
            if self.document.is_draft or self.frame is not frame:
                raise Cancelled

        if frame and self.is_settled and frame.request.generator.colours_points and not frame.notice:
            self._drafting.submit(DraftsRequest(frame, give_way))
