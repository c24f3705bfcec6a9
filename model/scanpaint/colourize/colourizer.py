"""The interface of a way to colour a scene."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from scanpaint.camera.camera import Camera
from scanpaint.cloud.colours import PointColours
from scanpaint.cloud.scene import Scene
from scanpaint.edits import Edit
from scanpaint.generator.generator import Generator
from scanpaint.progress import Notify, Progress
from scanpaint.runtime.threads import Mapper


@dataclass(eq=False)
class Colourizer(ABC):
    """A strategy for colouring one scene, in one month. `colourizer_for` chooses it by the model."""

    NEEDS_PLANES: ClassVar[bool]
    USES_VIEWPOINTS: ClassVar[bool]
    """Whether cameras decide the generated colour. Otherwise they matter only for their photos."""
    MAKES_ORTHOPHOTOS: ClassVar[bool]

    scene: Scene
    generator: Generator
    month: float | None
    edits: Sequence[Edit]
    mapper: Mapper | None
    """The `map` that generates. Its results are used in order, so it does not change the result."""
    progress: Progress
    notify: Notify

    @abstractmethod
    def colour(self, cameras: Sequence[Camera], add_viewpoints: bool) -> PointColours:
        """A colour for every point."""
