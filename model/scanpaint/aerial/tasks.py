"""What a translator turns into what, and what its file says of it."""

from enum import StrEnum

from scanpaint.aerial.legend import Legend
from scanpaint.generator.model_file import Card


class Layer(StrEnum):
    RGB = "rgb"
    SEMANTIC = "semantic"
    HEIGHT = "height"
    """Above the ground."""
    ELEVATION = "elevation"
    """Above the picture's lowest ground, so with the terrain."""
    BOXES = "boxes"
    OBJECTS = "objects"
    """Boxes in a real background, each with the outlines of a real object."""


class Task(StrEnum):
    RGB_TO_SEMANTIC = "rgb-to-semantic"
    SEMANTIC_TO_RGB = "semantic-to-rgb"
    RGB_TO_HEIGHT = "rgb-to-height"
    HEIGHT_TO_RGB = "height-to-rgb"
    RGB_TO_ELEVATION = "rgb-to-elevation"
    ELEVATION_TO_RGB = "elevation-to-rgb"
    BOXES_TO_RGB = "boxes-to-rgb"
    OBJECTS_TO_RGB = "objects-to-rgb"

    @property
    def makes_pictures(self) -> bool:
        return self.endswith(Layer.RGB)

    @property
    def layer(self) -> Layer:
        """The side that is not the picture."""
        return Layer(self.split("-to-")[0 if self.makes_pictures else 1])

    @property
    def has_boxes(self) -> bool:
        return self.layer in (Layer.BOXES, Layer.OBJECTS)


class Preset(StrEnum):
    PIX2PIX = "pix2pix"
    PRETRAINED = "pretrained"


class TranslatorCard(Card, frozen=True):
    task: Task
    preset: Preset
    legend: Legend | None = None
    """Of a semantic map."""
    names: tuple[str, ...] = ()
    """Of the boxes' classes."""
    top: float = 1
    """Metres: the height or elevation that is coded as white."""
    pixel: float = 1
    """Metres, of the pictures that are drawn from clouds."""
    held_out: tuple[str, ...] = ()
    """Patterns of the files that it was not trained on."""
