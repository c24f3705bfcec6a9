"""An edit: an effect on a region."""

from typing import Any

from scanpaint.cloud.materials import Material
from scanpaint.edits.effect import Effect
from scanpaint.edits.region import Region, Shape, Target


class Edit(Region, Effect, frozen=True, title="The edit"):
    """A region and an effect. It takes the fields of both side by side, as its GeoJSON feature has them."""

    __slots__ = ("_hash",)  # which, unlike a field, is neither copied nor pickled

    hidden: bool = False
    group: str = ""
    drawing: str = ""
    """The name of the file that it was imported from, if a revision of that drawing is to replace it."""

    @property
    def covers_colour(self) -> bool:
        """A threshold is no coat of paint, and nor is what makes a crown fuller."""
        return super().covers_colour and self.shape != Shape.EVERYWHERE and self.on != Target.VEGETATION

    @property
    def spares_grass_and_wood(self) -> bool:
        return self.on == Target.VEGETATION and self.material in (Material.FOLIAGE, Material.EVERGREEN)

    def __hash__(self) -> int:
        """It is kept, because every cache of an edit's geometry asks for it."""
        if (known := getattr(self, "_hash", None)) is None:
            object.__setattr__(self, "_hash", known := hash(tuple(vars(self).values())))
        return known


def _preset(on: Target, **effect: Any) -> dict[str, Any]:
    """Every field of the effect, so that a preset leaves nothing of the one before it."""
    return dict(Effect(**effect)) | {"on": on}


PRESETS: dict[str, dict[str, Any]] = {
    "Lane paint": _preset(Target.GROUND, reflectance=1.0),
    "Yellow line": _preset(Target.GROUND, reflectance=1.0, material="marking", colour="#e0c020"),
    "Red lane": _preset(Target.GROUND, reflectance=0.25, material="road", colour="#b03a2e"),
    "Green lane": _preset(Target.GROUND, reflectance=0.25, material="road", colour="#3f8a5a"),
    "Asphalt": _preset(Target.GROUND, reflectance=0.25, material="road"),
    "Paving": _preset(Target.GROUND, material="pavement"),
    "Lawn": _preset(Target.GROUND, material="grass"),
    "Soil": _preset(Target.GROUND, material="soil"),
    "Water": _preset(Target.GROUND, material="water"),
    "Brick": _preset(Target.ABOVE_GROUND, material="wall", colour="#935443"),
    "White plaster": _preset(Target.ABOVE_GROUND, material="wall", colour="#e6e2d8"),
    "Concrete": _preset(Target.ABOVE_GROUND, material="wall", colour="#a3a19b"),
    "Roof tiles": _preset(Target.ABOVE_GROUND, material="roof", colour="#a5573c"),
    "Evergreen": _preset(Target.VEGETATION, material="evergreen"),
    "Broadleaf": _preset(Target.VEGETATION, material="foliage"),
    "Dense foliage": _preset(Target.VEGETATION, reflectance=1.0),
    "Thin foliage": _preset(Target.VEGETATION, reflectance=0.1),
}
"""Named surfaces, each as the fields to give `Edit.changed`."""

PAPER_THRESHOLD = Edit(name="Flatten to 0.5", reflectance=0.5)
"""Equation 3 of Peters and Brenner: one value wherever there is a return."""
