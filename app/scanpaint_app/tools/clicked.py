"""The base of the tools that take places one by one: clicked, snapped or typed."""

from collections.abc import Iterator

import numpy as np

from scanpaint_app.tools.aids import FARTHEST_VERTEX, Aim, Measure
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import Outline, Tool, ToolHost

FINISH = "Enter or a right-click finishes."


class ClickedTool(Tool):
    snaps = True

    def __init__(self, toolbox: ToolHost) -> None:
        super().__init__(toolbox)
        self.aids = toolbox.aids
        self.vertices: list[np.ndarray] = []
        self.aim: Aim | None = None
        self.next: np.ndarray | None = None
        """The vertex that a click would add."""

    @property
    def is_unfinished(self) -> bool:
        return bool(self.vertices)

    @property
    def measures(self) -> tuple[Measure, ...]:
        return (Measure.LENGTH, Measure.ANGLE) * bool(self.vertices) + self.aids.coordinates

    @property
    def most_vertices(self) -> int | None:
        """The number of vertices at which it finishes by itself."""
        return None

    @property
    def path(self) -> list[np.ndarray]:
        """The vertices, and the next one."""
        return self.vertices if self.next is None else [*self.vertices, self.next]

    def aim_at(self, at: Pointer) -> Aim | None:
        return self.aids.aim(at, own=self.vertices[:-1])

    def next_vertex(self) -> np.ndarray | None:
        return self.aids.next_vertex(self.aim, self.vertices)

    def complete(self, vertices: list[np.ndarray]) -> None:
        """Do the tool's work, if these vertices are enough for it."""
        raise NotImplementedError

    def preview(self) -> None:
        """Show what the `path` would do, beyond its outlines."""

    def hover(self, at: Pointer) -> None:
        self.aim = self.aim_at(at)
        self.follow_measures()

    def follow_measures(self) -> None:
        self.next = self.next_vertex()
        if self.vertices:
            self.preview()

    def press(self, at: Pointer) -> None:
        self.aim = self.aim_at(at)
        self.enter()

    def enter(self) -> None:
        if (vertex := self.next_vertex()) is None:
            if self.aids.typed:
                self.toolbox.said.emit(f"That place is over {FARTHEST_VERTEX:,} m from the cloud.")
            return
        if not (self.vertices and np.allclose(vertex, self.vertices[-1], rtol=0, atol=1e-3)):
            self.vertices.append(vertex)
        self.next = None
        self.aids.clear()
        if self.most_vertices and len(self.vertices) >= self.most_vertices:
            self.finish()
        else:
            self.preview()

    def drop_vertex(self) -> None:
        self.vertices = self.vertices[:-1]
        self.aids.clear()
        self.preview()
        self.toolbox.pointed.emit()

    def finish(self) -> None:
        vertices, self.vertices = self.vertices, []
        self.complete(vertices)
        self.cancel()
        self.toolbox.pointed.emit()

    def cancel(self) -> None:
        self.vertices = []
        self.aim = self.next = None
        self.aids.clear()

    def outlines(self) -> Iterator[Outline]:
        if self.vertices:
            yield Outline(np.array(self.path), np.array(self.vertices), self.label())
        if self.aim and self.aim.is_snapped and self.toolbox.pointer:
            yield Outline.of_snap(self.aim.position)

    def label(self) -> str:
        return self.aids.describe(*self.path[-2:]) if len(self.path) > 1 and self.measures else ""
