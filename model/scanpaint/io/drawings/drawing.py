"""A drawing: features in layers, which become edits when the layers are given styles."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from scanpaint.edits.edit import Edit
from scanpaint.edits.effect import Action
from scanpaint.edits.region import Pattern, Shape, Target
from scanpaint.errors import parsing
from scanpaint.io.drawings.styles import OTHER_LAYERS, Style, Styles, checked_styles


class Feature(NamedTuple):
    layer: str
    fields: dict[str, Any]
    """Those of its edit, as it is drawn."""
    unstyled: Style | None = None
    """What it has only in a layer with no style: a CAD colour, which often just tells layers apart."""
    boundary: list[Any] | None = None
    """The rings of the area that its lines hatch."""


@dataclass(frozen=True, eq=False)
class Drawing:
    path: Path
    features: list[Feature]
    switched_off: frozenset[str] = frozenset()
    """The layers that are left out unless a style names them."""
    unit: str | None = None
    """The unit that it was read in, if its format leaves that in doubt."""
    notices: list[str] = field(default_factory=list)

    @property
    def layers(self) -> dict[str, list[Feature]]:
        layers: dict[str, list[Feature]] = {}
        for feature in self.features:
            layers.setdefault(feature.layer, []).append(feature)
        return layers

    def styles_of_layers(self, styles: Styles) -> dict[str, Style | None]:
        """The style of each of its own layers. Names match in any letter case, and an empty style is "as drawn"."""
        named = {name.casefold(): style for name, style in checked_styles(styles).items()}
        others = named.get(OTHER_LAYERS, {})
        return {name: named.get(name.casefold(), None if name in self.switched_off else others) for name in self.layers}

    def edits(self, styles: Styles | None = None, **common: Any) -> list[Edit]:
        """The features as edits, in their order. `common` are the fields that a feature or a style may overrule."""
        of_layers = self.styles_of_layers(styles or {})
        edits = []
        for feature in self.features:
            if (style := of_layers[feature.layer]) is not None:
                with parsing(feature.fields["origin"].text):
                    edits.append(Edit(**common | _styled(feature, style)))
        return edits


def _styled(feature: Feature, style: Style) -> dict[str, Any]:
    fields = feature.fields
    if not style or "parts" not in fields:
        return fields | (feature.unstyled or {}) | {name: style[name] for name in style.keys() - {"shape"}}
    shape = style.get("shape", Shape.AREA if style.get("pattern") == Pattern.HATCHED else None)
    on = Target.ABOVE_GROUND if style.get("action") == Action.REMOVE else Target.GROUND
    if fields.get("pattern") == Pattern.TEXT:  # a layer's lines and its text share their colour, but not their pattern
        style, shape = style | {"pattern": Pattern.TEXT}, None
    return {"on": on} | fields | style | _as_shape(feature, shape)


def _as_shape(feature: Feature, shape: Shape | None) -> dict[str, Any]:
    """Its shape and parts: filled or outlined if that is asked for, and can be done."""
    own, parts = feature.fields["shape"], feature.fields["parts"]
    if (own, shape) == (Shape.AREA, Shape.LINE):
        return {"shape": shape, "parts": [[*ring, ring[0]] for ring in parts]}
    if (own, shape) == (Shape.LINE, Shape.AREA):
        rings = feature.boundary or [part[:-1] for part in parts if len(part) > 3 and part[0] == part[-1]]
        if feature.boundary or len(rings) == len(parts):
            return {"shape": shape, "parts": rings}
    return {"shape": own}
