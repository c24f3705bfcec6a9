"""What an edit does to the places that it touches."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from PIL import ImageColor
from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from scanpaint.cloud.materials import Material
from scanpaint.errors import FormatError
from scanpaint.options import Choice, Options

MATERIALS = {material.name.lower(): material for material in Material if material}
"""The materials that an edit can name."""
_FULL_CROWN = 0.25
"""The reflectance below which setting it thins leaves, as in Peters and Brenner. Few crowns are scanned darker."""


class Channels(NamedTuple):
    """All that edits can change: in each channel, one float32 for each point or pixel. New channels go last.

    Channels share their arrays with the scene and with each other, so never write to them.
    """

    reflectance: np.ndarray
    painted: np.ndarray
    """From 0 to 1: how far an edit set, raised or lowered the reflectance."""
    material: np.ndarray
    """The code of the material that an edit told, or 0."""
    red: np.ndarray
    """From 0 to 1, as are green and blue: the colour hint, where `hinted` is over 0."""
    green: np.ndarray
    blue: np.ndarray
    hinted: np.ndarray
    """From 0 to 1: the weight of the colour hint."""
    thinning: np.ndarray
    """From 0 to 1: the share of leaves that is removed."""
    removed: np.ndarray
    """1 where the point is removed, and otherwise 0."""

    @classmethod
    def unedited(cls, reflectance: np.ndarray) -> "Channels":
        """The channels before any edit. All but the measured reflectance are 0."""
        return cls(reflectance, *[np.zeros(len(reflectance), np.float32)] * (len(cls._fields) - 1))

    def material_over(self, found: np.ndarray) -> np.ndarray:
        """uint8 codes: the material that an edit told, and elsewhere the one that was found."""
        return np.where(self.material > 0, self.material.astype(np.uint8), found)

    def weight_over(self, found: np.ndarray) -> np.ndarray:
        """From 0 to 1: how far edits replace measured colour. Telling a point its `found` material does not."""
        return np.maximum(np.maximum(self.painted, self.hinted), (self.material > 0) & (self.material != found))


class Action(Choice):
    """What is done to the reflectance. RESTORE also undoes every other change, and REMOVE takes the points away."""

    SET = "set"
    RAISE = "raise"
    LOWER = "lower"
    RESTORE = "restore"
    KEEP = "keep"
    REMOVE = "remove"


def parse_material(value: Any) -> Material:
    """A material from its name, in any letter case, singular or plural, or from its code."""
    word = str(value).strip().lower()
    for name, material in MATERIALS.items():
        if word in (name, f"{name}s", str(material.value)):
            return material
    raise FormatError(f"{value!r} is not a material: give one of {', '.join(MATERIALS)}")


def parse_colour(value: Any) -> str:
    """A colour as #rrggbb, from any opaque one of CSS."""
    try:
        red, green, blue, *alpha = ImageColor.getrgb(str(value).strip())
        if max(red, green, blue) <= 255 and alpha in ([], [255]):
            return f"#{red:02x}{green:02x}{blue:02x}"
    except ValueError:
        pass
    raise FormatError(f'{value!r} is not an opaque colour: give one such as "#b03a2e", or a CSS name')


NamedMaterial = Annotated[Material, PlainValidator(parse_material), PlainSerializer(lambda one: one.name.lower())]


class Effect(Options, frozen=True, extra="forbid"):
    """A change to the channels. Its fields are GeoJSON properties.

    With a colour or a material, the action is KEEP unless an action or a reflectance is named.
    """

    action: Action = Action.SET
    reflectance: float = Field(default=1.0, ge=0, le=1)
    """The value to set, or the amount to raise or lower by."""
    material: NamedMaterial | None = None
    colour: Annotated[str, PlainValidator(parse_colour)] | None = None
    """The surface's colour in even daylight, as #rrggbb."""

    @model_validator(mode="before")
    @classmethod
    def _with_implied_action(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if "color" in given and "colour" not in given:
            given = {"colour" if name == "color" else name: value for name, value in given.items()}
        tells = given.get("colour") is not None or given.get("material") is not None
        return (
            given | {"action": Action.KEEP} if tells and given.keys().isdisjoint({"action", "reflectance"}) else given
        )

    def changed(self, **values: Any) -> Self:
        """A copy with some values replaced. Naming a reflectance makes an effect that kept it set it."""
        implied = {"action": Action.SET} if self.action == Action.KEEP and "reflectance" in values else {}
        return super().changed(**implied | values)

    @property
    def covers_colour(self) -> bool:
        """Whether it is a coat of paint, which hides the colour that earlier edits gave."""
        return self.action == Action.SET

    def paint(self, under: Channels, scanned: np.ndarray, found: np.ndarray, weight: np.ndarray) -> Channels:
        """The channels of some places with this effect on top, by a weight from 0 to 1 for each.

        `scanned` and `found` are their reflectance and material before any edit. A channel that it leaves alone is
        the same array as in `under`.
        """
        is_told = weight >= 0.5  # neither a material nor a point can fade
        if self.action == Action.REMOVE:
            return under._replace(removed=np.maximum(under.removed, is_told))
        channels = under._replace(
            **{name: _mix(getattr(under, name), to, weight) for name, to in self._aims(under, scanned)}
        )
        if self.action == Action.RESTORE:
            channels = channels._replace(material=channels.material * ~is_told, removed=channels.removed * ~is_told)
        if self.material:
            is_same = ~is_told | (channels.material_over(found) == self.material)
            material = np.where(is_told, np.float32(self.material), channels.material)
            channels = channels._replace(material=material, hinted=channels.hinted * is_same)
        if self.colour:  # Porter and Duff's "over"
            hinted = _mix(channels.hinted, 1, weight)
            shades = zip(("red", "green", "blue"), ImageColor.getrgb(self.colour), strict=True)
            mixed = {name: _mix(getattr(channels, name), level / 255, weight / hinted) for name, level in shades}
            channels = channels._replace(hinted=hinted, **mixed)
        return channels

    def _aims(self, under: Channels, scanned: np.ndarray) -> Iterator[tuple[str, np.ndarray | float]]:
        """The channels that the action changes, with their values at full weight."""
        match self.action:
            case Action.SET:
                yield "reflectance", self.reflectance
                yield "thinning", max(1 - self.reflectance / _FULL_CROWN, 0)
            case Action.RAISE | Action.LOWER:
                step = self.reflectance if self.action == Action.RAISE else -self.reflectance
                yield "reflectance", (under.reflectance + step).clip(0, 1)
                yield "thinning", (under.thinning - step).clip(0, 1)
            case Action.RESTORE:
                yield "reflectance", scanned
                yield "thinning", 0
        if self.action != Action.KEEP:
            yield "painted", float(self.action != Action.RESTORE)
        if self.covers_colour or self.action == Action.RESTORE:
            yield "hinted", 0


def _mix(before: np.ndarray, after: np.ndarray | float, weight: np.ndarray) -> np.ndarray:
    return before * (1 - weight) + after * weight
