"""The colours of the whole cloud, from "Colourize all" or an export."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from PySide6.QtCore import QObject, Signal

from scanpaint.camera import Camera
from scanpaint.cloud import Cloud
from scanpaint.colourize import PointColours, colourize_cloud
from scanpaint.edits import Edit
from scanpaint.generator import Generator
from scanpaint.progress import Progress
from scanpaint_app.document import Document


@dataclass(frozen=True)
class Recipe:
    """All that decides them. A job keeps its own, so the analyst can go on working while it runs."""

    cloud: Cloud
    cameras: tuple[Camera, ...]
    generator: Generator
    month: float
    edits: tuple[Edit, ...]
    from_photos: bool
    add_viewpoints: bool

    @classmethod
    def of(cls, document: Document) -> "Recipe":
        project = document.project
        scene = document.cloud, document.cameras, document.generator
        return cls(*scene, project.month, project.edits, project.from_photos, project.add_viewpoints)


Made = tuple[Recipe, PointColours]


class WholeColours(QObject):
    changed = Signal()

    def __init__(self, document: Document) -> None:
        super().__init__(document)
        self._document = document
        self._made: Made | None = None
        document.opened.connect(lambda: self.keep(self._made))

    @property
    def current(self) -> PointColours | None:
        return self._made[1] if self._made and self._made[0] == Recipe.of(self._document) else None

    @property
    def shown(self) -> PointColours | None:
        """Later edits leave most of the cloud as it was. Another month or model does not."""
        if self._made and replace(Recipe.of(self._document), edits=self._made[0].edits) == self._made[0]:
            return self._made[1]
        return None

    def work(self) -> Callable[[Progress], Made]:
        """For a job. It is instant if nothing has changed since the last."""
        recipe, current = Recipe.of(self._document), self.current
        return lambda progress: (recipe, current or colourize_cloud(**vars(recipe), progress=progress))

    def keep(self, made: Made | None) -> None:
        self._made = made if made and made[0].cloud is self._document.cloud else None
        self.changed.emit()
