"""Tools that draw a shape vertex by vertex: road markings, symbols and filled areas."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from scanpaint.edits import PRESETS, SYMBOLS, Edit, Pattern, Shape, Symbol, Target, constrained, draped, fitted_in_depth
from scanpaint.raster import PerspectiveImage, Pickable
from scanpaint_app.state.document import TAPPED_MS
from scanpaint_app.tools.aids import Aim, Measure
from scanpaint_app.tools.clicked import FINISH, ClickedTool
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.tool import EditTool, Outline

_RAY_LENGTH = 10  # metres to a vertex of an area in an image, until `fitted_in_depth` moves it
_LASSO_PIXELS = 5  # between two vertices
_WHITE = PRESETS["Lane paint"]


class ClickedShape(ClickedTool, EditTool):
    """A tool that draws a line or an area."""

    has_preview: ClassVar[bool] = True

    @property
    def shape(self) -> Shape:
        return Shape.LINE

    @property
    def least_vertices(self) -> int:
        return 3 if self.shape == Shape.AREA else 2

    def build(self, vertices: list[np.ndarray]) -> Edit:
        # Without z a line follows the ground. At a bridge, z says which level.
        has_levels = self.shape == Shape.LINE and draped([np.array(vertices)], self.document.scene, False)[1]
        return self.make(shape=self.shape, parts=[(self.stored if has_levels else self.stored_in_plan)(vertices)])

    def complete(self, vertices: list[np.ndarray]) -> None:
        if len(vertices) >= self.least_vertices:
            self.deliver(self.build(vertices))

    def deliver(self, edit: Edit) -> None:
        self.document.add(edit)

    def cancel(self) -> None:
        super().cancel()
        self.document.preview(None)

    def outlines(self) -> Iterator[Outline]:
        if self.shape == Shape.AREA and len(path := self.path) > 2:
            yield Outline(np.array([path[-1], path[0]]))
        yield from super().outlines()

    def preview(self) -> None:
        if self.has_preview:
            self.document.begin_draft(TAPPED_MS)
            self.document.preview(self.build(self.path) if len(self.path) >= self.least_vertices else None)


class Marking(ClickedShape):
    title, icon, key = "Lane marking", "vector-polyline", "L"
    hint = f"Click along the road, or type lengths and angles. Shift keeps right angles. {FINISH}"
    template = Edit(name="Solid line", pattern=Pattern.SOLID, on=Target.GROUND)
    fields = ("width", "dash", "gap", "curved", "reflectance", "colour", "classes")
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


class RoadSymbol(ClickedShape):
    title, icon, key = "Symbol", "bike", "Z"
    hint = f"An arrow, cycle or text: click its tail, then its direction. Others: click along or round them. {FINISH}"
    presets: ClassVar = {name: symbol.template for name, symbol in SYMBOLS.items()}
    template = Edit(name="Arrow ahead", **presets["Arrow ahead"])
    fields = ("legend", "width", "dash", "gap", "across", "slant", "colour")

    @property
    def shape(self) -> Shape:
        return self._symbol.shape

    @property
    def most_vertices(self) -> int | None:
        return 2 if self._symbol.length else None

    def next_vertex(self) -> np.ndarray | None:
        """A figure has its usual length, unless another is typed."""
        vertex = super().next_vertex()
        if vertex is None or not (self.vertices and self._symbol.length) or Measure.LENGTH in self.aids.typed:
            return vertex
        return constrained(self.vertices[0], vertex, length=self._symbol.length, angle=self.aids.typed_direction)

    @property
    def _symbol(self) -> Symbol:
        return next(symbol for symbol in SYMBOLS.values() if symbol.template["pattern"] == self.template.pattern)


class Polygon(ClickedShape):
    title, icon, key = "Polygon fill", "vector-polygon", "P"
    hint = f"Click round an area. {FINISH}"
    shape = Shape.AREA
    template = Edit(name="Asphalt", **PRESETS["Asphalt"])
    fields: ClassVar[tuple[str, ...]] = ("action", "reflectance", "colour", "material", "on", "classes")
    presets = PRESETS

    _surface: Pickable | None = None
    """The image of the first vertex."""

    @property
    def measures(self) -> tuple[Measure, ...]:
        return () if self.vertices and self._seen_in else super().measures

    def aim_at(self, at: Pointer) -> Aim | None:
        if not self.vertices:
            self._surface = at.surface
        if self._seen_in is None:
            return self._aim_at_ground(at)
        # An outline round a crown runs through the sky, so its vertices are directions more than places.
        is_same_view = isinstance(at.surface, PerspectiveImage) and at.surface.camera is self._seen_in.camera
        return Aim(self._seen_in.along_ray(*at.place, distance=_RAY_LENGTH)) if is_same_view else None

    def enter(self) -> None:
        if not self.vertices and self.aids.typed:  # coordinates are places in the plan
            self._surface = None
        super().enter()

    def _aim_at_ground(self, at: Pointer) -> Aim | None:
        return super().aim_at(at)

    def build(self, vertices: list[np.ndarray]) -> Edit:
        if (surface := self._seen_in) is None:
            return super().build(vertices)
        area = self.make(shape="area", parts=[self.stored(vertices)], seen_from=surface.camera.position.tolist())
        return fitted_in_depth(area, surface.samples, surface.valid.ravel() > 0.5)

    @property
    def _seen_in(self) -> PerspectiveImage | None:
        """The image that the area is cut out of; None if it is a region of the plan."""
        surface = self._surface
        return surface if isinstance(surface, PerspectiveImage) and not self.follows_ground else None


class Lasso(Polygon):
    title, icon, key = "Lasso fill", "lasso", "O"
    hint = "Drag round an area to fill it."
    snaps = False
    has_preview = False  # the outline is enough while the mouse is down

    @property
    def measures(self) -> tuple[Measure, ...]:
        return ()

    def drag(self, at: Pointer) -> None:
        if self.vertices and at.pixels_to(self.vertices[-1][None])[0] >= _LASSO_PIXELS:
            self.press(at)

    def release(self) -> None:
        self.finish()

    def outlines(self) -> Iterator[Outline]:
        if self.vertices:
            yield Outline(np.array([*self.vertices, self.vertices[0]]))

    def _aim_at_ground(self, at: Pointer) -> Aim | None:
        pick = at.pick(ground=True)
        return Aim(pick.position) if pick else None


class ThresholdRegion(Polygon):
    """The tool that draws the region that the threshold is limited to."""

    title, icon, key = "Threshold region", "selection-drag", "T"
    hint = f"Click round the region to threshold. {FINISH}"
    template = Edit()
    fields = ()
    has_preview = False  # a region changes nothing by itself
    presets: ClassVar = {}

    def deliver(self, edit: Edit) -> None:
        self.toolbox.region_drawn.emit(edit)
