"""Where an edit applies: a shape, and filters on what lies in it."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from scanpaint.cloud.materials import GROUND, Material
from scanpaint.edits.effect import MATERIALS, parse_material
from scanpaint.errors import FormatError
from scanpaint.options import Choice, Options

MAX_LEGEND = 1000
LARGEST = 1e12
"""The limit on any number. The earth is smaller, even in millimetres, and the square of this fits a float32."""
Number = Annotated[float, Field(ge=-LARGEST, le=LARGEST, allow_inf_nan=False)]
Distance = Annotated[float, Field(ge=0, le=LARGEST, allow_inf_nan=False)]
Vertex = Annotated[tuple[Number, ...], Field(min_length=2, max_length=3)]
"""A place in the cloud file's coordinates. Without z, it lies on the ground."""
Point = tuple[Number, Number, Number]
Box = tuple[Point, Point]
"""The lowest and highest corner, in the cloud file's coordinates."""


class Shape(Choice):
    LINE = "line"
    AREA = "area"
    EVERYWHERE = "everywhere"


class Target(Choice):
    ANYTHING = "anything"
    GROUND = "ground"
    VEGETATION = "vegetation"
    ABOVE_GROUND = "above-ground"


def _parse_target(value: Any) -> Target | Material:
    for parse in (Target, parse_material):
        with suppress(ValueError):
            return parse(value)
    raise FormatError(f"{value!r} is not one of {', '.join([*Target, *MATERIALS])}")


def _name_of(target: Target | Material) -> str:
    return target.value if isinstance(target, Target) else target.name.lower()


class Pattern(Choice):
    """What is painted along a line, or with HATCHED, in an area. All but STROKE are road markings, with square ends."""

    STROKE = "stroke"
    SOLID = "solid"
    DASHED = "dashed"
    DOUBLE = "double"
    ZEBRA = "zebra"
    ARROW = "arrow"
    AHEAD = "ahead"
    LEFT = "left"
    RIGHT = "right"
    AHEAD_LEFT = "ahead-left"
    AHEAD_RIGHT = "ahead-right"
    CYCLE = "cycle"
    TEXT = "text"
    TEETH = "teeth"
    BAYS = "bays"
    HATCHED = "hatched"

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields of a region that shape it."""
        return _FIELDS.get(self, ("across",))


_OF_LINES = "width", "softness", "curved"
_FIELDS = {
    **dict.fromkeys([Pattern.STROKE, Pattern.SOLID, Pattern.DOUBLE, Pattern.ARROW], _OF_LINES),
    **dict.fromkeys([Pattern.DASHED, Pattern.ZEBRA], (*_OF_LINES, "dash", "gap")),
    Pattern.TEXT: ("legend", "across"),
    Pattern.TEETH: ("dash", "gap", "across", "curved"),
    Pattern.BAYS: ("width", "dash", "across", "slant", "curved"),
    Pattern.HATCHED: ("width", "gap", "slant"),
}


def patterns_for(shape: Shape) -> list[Pattern]:
    """The patterns that differ on a shape. An area with any other is filled."""
    if shape == Shape.AREA:
        return [Pattern.STROKE, Pattern.HATCHED]
    return [pattern for pattern in Pattern if pattern != Pattern.HATCHED]


@dataclass(frozen=True)
class FeatureLabel:
    """The file and feature that an edit was read from, for messages. It takes no part in comparing edits."""

    text: str = field(default="", compare=False)


class Region(Options, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """A part of a scene. The fields from `name` on are GeoJSON properties. Lengths are metres."""

    shape: Shape = Shape.EVERYWHERE
    parts: tuple[Annotated[tuple[Vertex, ...], Field(min_length=1)], ...] = ()
    """A line's polylines or an area's rings. A ring inside another is a hole, by the even-odd rule."""
    crs: str | None = None
    """The CRS of all the coordinates. None means the cloud's own."""
    origin: FeatureLabel = FeatureLabel()
    name: str = ""

    width: float = Field(default=0.15, gt=0, le=1000)
    softness: float = Field(default=0.0, ge=0, le=1)
    """The outer share of a line's radius over which it fades."""
    pattern: Pattern = Pattern.STROKE
    curved: bool = False
    dash: float = Field(default=3.0, ge=0.05, le=LARGEST)
    gap: float = Field(default=6.0, ge=0.05, le=LARGEST)
    across: float | None = Field(default=None, gt=0, le=1000)
    """A symbol's size across its line: the width of a figure, or the length of a tooth or a bay. None is its usual."""
    slant: float | None = Field(default=None, ge=-360, le=360)
    """Degrees anticlockwise: of bays from their line, or of stripes from their area's first edge."""
    legend: str = ""

    seen_from: Point | None = None
    """The eye of the image that an area was drawn in. Without it, the area is drawn in the plan."""
    depth: tuple[Distance, Distance] | None = None
    """The nearest and farthest distance from `seen_from` that is covered."""

    on: Annotated[Target | Material, PlainValidator(_parse_target), PlainSerializer(_name_of)] = Target.ANYTHING
    classes: tuple[Annotated[int, Field(ge=0, le=255)], ...] = ()
    between: tuple[Number, Number] | None = None
    """The range that the reflectance must be in, after earlier edits."""
    box: Box | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.shape == Shape.EVERYWHERE) == bool(self.parts):
            raise FormatError("a line or an area needs coordinates, and no other edit has any")
        if self.shape == Shape.AREA and min(map(len, self.parts)) < 3:
            raise FormatError("a polygon needs at least three vertices")
        if len({len(vertex) for part in self.parts for vertex in part}) > 1:
            raise FormatError("some vertices have a z and others do not")
        if self.seen_from and not self.has_heights:
            raise FormatError("an area with seen_from needs a z for each vertex")
        if self.pattern == Pattern.TEXT and len(self.legend) > MAX_LEGEND:
            raise FormatError(f"its legend has more than the limit of {MAX_LEGEND:,} characters")
        return self

    @property
    def is_symbol(self) -> bool:
        """Whether its pattern is painted as polygons of its own."""
        if self.shape == Shape.AREA:
            return self.pattern == Pattern.HATCHED and not self.seen_from
        return self.shape == Shape.LINE and "across" in self.pattern.fields

    @property
    def has_heights(self) -> bool:
        return bool(self.parts) and len(self.parts[0][0]) == 3

    @property
    def is_on_ground(self) -> bool:
        """Whether it is limited to the ground, or to a material of the ground."""
        return self.on == Target.GROUND or self.on in GROUND

    @property
    def spares_grass_and_wood(self) -> bool:
        """Whether its vegetation is the leaves of crowns alone, as for an edit that tells what kind they are."""
        return False

    @property
    def flat_parts(self) -> list[bool]:
        """For each part, whether its z is 0 throughout, as in a 2D drawing."""
        has_own_heights = self.has_heights and not self.seen_from
        return [has_own_heights and not any(vertex[2] for vertex in part) for part in self.parts]

    def without_heights(self) -> Self:
        return self.changed(parts=[[vertex[:2] for vertex in part] for part in self.parts])
