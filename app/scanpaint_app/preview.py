"""Keeps a frame of the open job up to date, on the render worker."""

from typing import Any

from PySide6.QtCore import QObject, Signal

from scanpaint.edits import Edit
from scanpaint_app.document import Document
from scanpaint_app.frames import Frame, Renderer, Request, Rival
from scanpaint_app.worker import Worker


class Preview(QObject):
    rendered = Signal(object)
    changed = Signal()
    """One of the options below."""

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self.document = document
        self.shows_distance = False
        self.mask: Edit | None = None
        self.rival: Rival | None = None
        self.rival_month = 12.0
        self.frame: Frame | None = None
        self.worker = Worker(Renderer(), self)
        self.worker.done.connect(self._deliver)
        document.shown_changed.connect(self._request)
        self.changed.connect(self._request)

    @property
    def is_settled(self) -> bool:
        return self.worker.is_idle and not self.document.is_draft

    def set(self, **options: Any) -> None:
        vars(self).update(options)
        self.changed.emit()

    def _request(self) -> None:
        document = self.document
        if document.is_open:
            scene = document.cloud, document.generator, document.camera, document.shown_edits, document.project.month
            options = self.shows_distance, self.mask, self.rival, self.rival_month
            self.worker.submit(Request(*scene, document.is_draft, *options))

    def _deliver(self, frame: Frame) -> None:
        if frame.request.cloud is self.document.cloud:
            self.frame = frame
            self.rendered.emit(frame)
