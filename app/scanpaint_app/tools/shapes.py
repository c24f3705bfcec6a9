"""Tools that draw a shape vertex by vertex: road markings and filled areas."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from scanpaint.edits import PRESETS, Edit, Pattern, Target, draped, fitted_in_depth
from scanpaint.raster import PerspectiveImage
from scanpaint_app.state.document import TAPPED_MS
from scanpaint_app.tools.tool import EditTool, Outline, Pointer, ToolHost

_RAY_LENGTH = 10  # metres to a vertex of an area in an image, until `fitted_in_depth` moves it
_WHITE = PRESETS["Lane paint"]
_FINISH = "Enter, a double-click or a right-click finishes; Backspace drops the last vertex."


class ClickedShape(EditTool):
    least_vertices: ClassVar[int]
    has_preview: ClassVar[bool] = True

    def __init__(self, toolbox: ToolHost) -> None:
        super().__init__(toolbox)
        self._vertices: list[np.ndarray] = []
        self._next: list[np.ndarray] = []
        self._first: Pointer | None = None

    @property
    def is_unfinished(self) -> bool:
        return bool(self._vertices)

    def build(self, vertices: list[np.ndarray]) -> Edit:
        raise NotImplementedError

    def vertex_at(self, at: Pointer) -> np.ndarray | None:
        pick = at.pick(ground=True)
        return pick.position if pick else None

    def press(self, at: Pointer) -> None:
        if not self._vertices:
            self._first = at
        if (vertex := self.vertex_at(at)) is not None:
            self._vertices.append(vertex)
            self._next = []
            self._preview()

    def hover(self, at: Pointer) -> None:
        if self._vertices:
            vertex = self.vertex_at(at)
            self._next = [] if vertex is None else [vertex]
            self._preview()

    def drop_vertex(self) -> None:
        self._vertices = self._vertices[:-1]
        self._preview()

    def finish(self) -> None:
        vertices, self._vertices = self._vertices, []
        if len(vertices) >= self.least_vertices:
            self.deliver(self.build(vertices))
        else:
            self.cancel()

    def deliver(self, edit: Edit) -> None:
        self.document.add(edit)

    def cancel(self) -> None:
        self._vertices = []
        self.document.preview(None)

    def outlines(self) -> Iterator[Outline]:
        if self._vertices:
            points = np.array(self._vertices + self._next + self._vertices[: self.least_vertices - 2])
            yield Outline(points, np.array(self._vertices), self._label(points))

    def _label(self, points: np.ndarray) -> str:
        return ""

    def _preview(self) -> None:
        if self.has_preview:
            vertices = self._vertices + self._next
            self.document.begin_draft(TAPPED_MS)
            self.document.preview(self.build(vertices) if len(vertices) >= self.least_vertices else None)


class Marking(ClickedShape):
    title, icon, key = "Lane marking", "vector-polyline", "L"
    hint = f"Click along the road. {_FINISH}"
    least_vertices = 2
    template = Edit(name="Solid line", pattern=Pattern.SOLID, on=Target.GROUND)
    fields = ("width", "dashes", "curved", "reflectance", "colour", "classes")
    presets: ClassVar = {
        "Solid line": _WHITE | {"pattern": Pattern.SOLID, "width": 0.15},
        "Dashed line": _WHITE | {"pattern": Pattern.DASHED, "width": 0.15, "dash": 3.0, "gap": 3.0},
        "Double line": _WHITE | {"pattern": Pattern.DOUBLE, "width": 0.15},
        "Stop line": _WHITE | {"pattern": Pattern.SOLID, "width": 0.5},
        "Zebra crossing": _WHITE | {"pattern": Pattern.ZEBRA, "width": 3.0, "dash": 0.5, "gap": 0.5},
        "Arrow": _WHITE | {"pattern": Pattern.ARROW, "width": 0.15},
        "Yellow line": PRESETS["Yellow line"] | {"pattern": Pattern.SOLID, "width": 0.15},
        "Red lane": PRESETS["Red lane"] | {"pattern": Pattern.SOLID, "width": 1.5},
        "Green lane": PRESETS["Green lane"] | {"pattern": Pattern.SOLID, "width": 1.5},
    }

    def build(self, vertices: list[np.ndarray]) -> Edit:
        # Without z it follows the ground. At a bridge, z says which level.
        _, meets_two_levels = draped([np.array(vertices)], self.document.scene, has_heights=False)
        return self.make(shape="line", parts=[(self.stored if meets_two_levels else self.stored_in_plan)(vertices)])

    def _label(self, points: np.ndarray) -> str:
        return f"{np.linalg.norm(np.diff(points, axis=0), axis=1).sum():.2f} m"


class Polygon(ClickedShape):
    title, icon, key = "Polygon fill", "vector-polygon", "P"
    hint = f"Click round an area. {_FINISH}"
    least_vertices = 3
    template = Edit(name="Dense foliage", on=Target.VEGETATION)
    fields: ClassVar[tuple[str, ...]] = ("action", "reflectance", "colour", "material", "on", "classes")
    presets = PRESETS

    def vertex_at(self, at: Pointer) -> np.ndarray | None:
        if self._seen_in is None:
            return super().vertex_at(at)
        # An outline round a crown runs through the sky, so its vertices are directions more than places.
        is_same_view = isinstance(at.surface, PerspectiveImage) and at.surface.camera is self._seen_in.camera
        return self._seen_in.along_ray(*at.place, distance=_RAY_LENGTH) if is_same_view else None

    def build(self, vertices: list[np.ndarray]) -> Edit:
        if (surface := self._seen_in) is None:
            return self.make(shape="area", parts=[self.stored_in_plan(vertices)])
        area = self.make(shape="area", parts=[self.stored(vertices)], seen_from=surface.camera.position.tolist())
        return fitted_in_depth(area, surface.samples, surface.valid.ravel() > 0.5)

    @property
    def _seen_in(self) -> PerspectiveImage | None:
        """The image that the area is cut out of; None if it is a region of the plan."""
        surface = self._first and self._first.surface
        return surface if isinstance(surface, PerspectiveImage) and not self.follows_ground else None


class Lasso(Polygon):
    title, icon, key = "Lasso fill", "lasso", "O"
    hint = "Drag round an area to fill it."
    has_preview = False  # the outline is enough while the mouse is down

    def drag(self, at: Pointer) -> None:
        if self._vertices and not at.pixels_from(at.surface.to_image(self._vertices[-1][None]))[0] < 5:
            self.press(at)

    def release(self) -> None:
        self.finish()


class ThresholdRegion(Polygon):
    """The tool that draws the region that the threshold is limited to."""

    title, icon, key = "Threshold region", "selection-drag", "T"
    hint = f"Click round the region to threshold. {_FINISH}"
    template = Edit()
    fields = ()
    has_preview = False  # a region changes nothing by itself
    presets: ClassVar = {}

    def deliver(self, edit: Edit) -> None:
        self.toolbox.region_drawn.emit(edit)
