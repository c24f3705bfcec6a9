"""The cache of the whole cloud's colours, from "Colourize all" or an export."""

from collections.abc import Callable
from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal

from scanpaint.cloud import PointColours
from scanpaint.edits import place_edits
from scanpaint.jobs import colour_project
from scanpaint.progress import Notices, Progress
from scanpaint.project import OpenProject
from scanpaint_app.state.document import Document


def _key_of(document: Document) -> OpenProject:
    """Everything that decides a cloud's colours."""
    opened = document.snapshot()
    of_writing = {"clip_box": None, "clips_export": False, "replace_intensity": False, "drop_removed": False}
    return opened.changed(view=None, viewpoints=(), deliverables=(), corrections=(), **of_writing)


@dataclass(frozen=True, eq=False)
class CachedColours:
    key: OpenProject
    colours: PointColours


class ColourCache(QObject):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._cached: CachedColours | None = None
        document.prepared.connect(lambda: self.keep(self._cached))

    @property
    def current(self) -> CachedColours | None:
        """The colours, if they are those of the project as it is now."""
        return self._cached if self._cached and self._cached.key == _key_of(self._document) else None

    @property
    def shown(self) -> CachedColours | None:
        """The colours for the 3D view of a model that colours only images. They outlast edits, but not a month."""
        if self._cached is None:
            return None
        then = self._cached.key
        edits = {"edits": then.project.edits, "hidden_groups": then.project.hidden_groups}
        return self._cached if _key_of(self._document).changed(**edits) == then else None

    def work(self) -> Callable[[Progress], CachedColours]:
        """The work of a job that colours the cloud. It is instant if nothing has changed since the last."""
        key = _key_of(self._document)
        current = self.current
        return lambda progress: current or _colour(key, progress)

    def keep(self, cached: CachedColours | None) -> None:
        self._cached = cached if cached and cached.key.scene is self._document.scene else None
        self.changed.emit()


def _colour(key: OpenProject, progress: Progress) -> CachedColours:
    notices = Notices()
    edits = place_edits(key.project.edits, key.scene, notices)  # they have changed since the project was opened
    return CachedColours(key, colour_project(key.changed(edits=edits), notify=notices, progress=progress))
