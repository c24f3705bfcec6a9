"""The colours that the views show reflectance, distance, height, class and material in."""

from enum import Enum

import numpy as np
import pyqtgraph
from PIL import ImageColor

from scanpaint.cloud import Material, Samples
from scanpaint.colourize import LEVELS, Palette
from scanpaint.edits import Channels, Region, touched_by
from scanpaint.raster import Pickable
from scanpaint_app.ui.theme import CANVAS

_NEAR = 3.0
_FAR = 120.0
"""The ends of the distance scale, in metres: the road under a vehicle, and the end of a street."""
_MASK = (255, 120, 40)
_GREY_LEVELS = np.rint(28 + 227 * np.linspace(0, 1, LEVELS) ** 0.85)  # the darkest return is lighter than none
GREYS = Palette(np.column_stack([_GREY_LEVELS] * 3), ImageColor.getrgb(CANVAS))
VIRIDIS = Palette(pyqtgraph.colormap.get("viridis").getLookupTable(nPts=LEVELS), ImageColor.getrgb(CANVAS))
_ASPRS_CLASSES = {
    0: ("never classified", (150, 150, 150)),
    1: ("unclassified", (190, 190, 190)),
    2: ("ground", (170, 125, 80)),
    3: ("low vegetation", (170, 215, 110)),
    4: ("medium vegetation", (95, 180, 80)),
    5: ("high vegetation", (40, 135, 60)),
    6: ("building", (225, 110, 75)),
    7: ("low noise", (255, 0, 255)),
    9: ("water", (60, 130, 230)),
    10: ("rail", (140, 90, 170)),
    11: ("road surface", (95, 100, 115)),
    14: ("wire", (240, 220, 70)),
    15: ("tower", (220, 160, 50)),
    17: ("bridge deck", (110, 170, 190)),
    18: ("high noise", (255, 0, 255)),
}
CLASS_COLOURS = np.random.default_rng(0).integers(70, 240, (256, 3), np.uint8)
CLASS_COLOURS[list(_ASPRS_CLASSES)] = [colour for _, colour in _ASPRS_CLASSES.values()]
_MATERIALS = {
    Material.UNKNOWN: (70, 74, 84),
    Material.ROAD: (128, 100, 160),
    Material.PAVEMENT: (205, 170, 200),
    Material.GRASS: (175, 225, 110),
    Material.WALL: (235, 165, 95),
    Material.FOLIAGE: (70, 165, 70),
    Material.WOOD: (130, 85, 50),
    Material.VEHICLE: (65, 105, 235),
    Material.FURNITURE: (165, 170, 178),
    Material.MARKING: (255, 255, 255),
    Material.GLASS: (150, 225, 240),
    Material.ROOF: (200, 70, 65),
    Material.TYRE: (35, 50, 130),
    Material.SIGN: (250, 225, 50),
    Material.EVERGREEN: (10, 110, 100),
    Material.PERSON: (250, 70, 185),
    Material.SOIL: (175, 145, 95),
    Material.WATER: (40, 165, 215),
}
MATERIAL_COLOURS = np.array([_MATERIALS[material] for material in Material], np.uint8)

Legend = tuple[tuple[str, tuple[int, ...]], ...]
"""Names, each with its RGB colour."""


class ColourBy(Enum):
    """What a view's colours show. Each view offers those that suit it."""

    GENERATED = "Generated RGB"
    ORIGINAL = "Original RGB"
    REFLECTANCE = "Reflectance"
    INTENSITY = "Measured intensity"
    DISTANCE = "Distance"
    HEIGHT = "Height"
    MATERIAL = "Material"
    CLASS = "Class"
    SOURCE = "Colour source"


def choices(*modes: ColourBy) -> dict[str, ColourBy]:
    return {mode.value: mode for mode in modes}


def material_legend(materials: np.ndarray) -> Legend:
    """The materials that occur among these codes."""
    present = map(Material, np.flatnonzero(np.bincount(materials)).tolist())
    return tuple((material.name.lower(), _MATERIALS[material]) for material in present)


def class_name(code: int) -> str:
    return f"{code} {_ASPRS_CLASSES[code][0]}" if code in _ASPRS_CLASSES else str(code)


def reflectance_image(
    surface: Pickable, channels: Channels, mask: Region | None, shown: Channels | None = None
) -> np.ndarray:
    """Reflectance in grey under the edits' colours, as H×W×4 uint8, with what `mask` would touch tinted.

    `shown` is drawn in place of the channels, which the mask still tests.
    """
    shown = shown or channels
    image = GREYS.image(shown.reflectance, surface.valid)
    pixels = image.reshape(-1, 4)[:, :3]
    lay_hints(pixels, shown, surface.valid.ravel())
    return _masked(image, surface, channels, mask)


def material_image(surface: Pickable, channels: Channels, mask: Region | None) -> tuple[np.ndarray, Legend]:
    materials = channels.material_over(surface.samples.material)
    image = colour_image(surface, MATERIAL_COLOURS.take(materials, axis=0), channels, mask)
    return image, material_legend(materials[surface.valid.ravel() >= 0.5])


def colour_image(surface: Pickable, colours: np.ndarray, channels: Channels, mask: Region | None) -> np.ndarray:
    """The (N, 3) colours of a surface's samples, as H×W×3 uint8."""
    image = np.where(surface.valid[..., None] >= 0.5, colours.reshape(*surface.valid.shape, 3), GREYS.rgb[-1])
    return _masked(image, surface, channels, mask)


def measured_colours(samples: Samples) -> np.ndarray:
    """The (N, 3) colours that the file gives. A copy of a scene keeps them only as its `measured` colours."""
    scene = samples.scene
    if scene.rgb is not None:
        return scene.rgb[samples.points]
    return GREYS.colours(samples.reflectance) if scene.measured is None else scene.measured[samples.points, :3]


def lay_hints(colours: np.ndarray, channels: Channels, valid: np.ndarray | None = None) -> None:
    """Blend the colours that edits tell into (N, 3) uint8 `colours`, in place, so that the painter sees the stroke."""
    hinted = np.flatnonzero(channels.hinted > 0)
    hinted = hinted if valid is None else hinted[valid[hinted] >= 0.5]
    weight = channels.hinted[hinted, None]
    hints = np.column_stack([band[hinted] for band in (channels.red, channels.green, channels.blue)])
    colours[hinted] = np.rint(colours[hinted] * (1 - weight) + 255 * hints * weight)


def _masked(image: np.ndarray, surface: Pickable, channels: Channels, mask: Region | None) -> np.ndarray:
    if mask:
        touched = touched_by(mask, surface.samples, channels.reflectance, channels.material)[0]
        image.reshape(-1, image.shape[2])[touched[surface.valid.ravel()[touched] >= 0.5], :3] = _MASK
    return image


def distance_scale(distance: np.ndarray) -> np.ndarray:
    """Distance on a logarithmic scale for a palette, from 1 at _NEAR to 0 at _FAR."""
    return 1 - np.log(distance / _NEAR) / np.log(_FAR / _NEAR)
