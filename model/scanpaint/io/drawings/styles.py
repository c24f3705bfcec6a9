"""Styles: for each layer of a drawing, the properties of its edits."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from scanpaint.edits.edit import Edit
from scanpaint.edits.region import Shape
from scanpaint.errors import FormatError, parsing
from scanpaint.io.edit_properties import properties_of
from scanpaint.io.files import read_json

Style = dict[str, Any]
"""Properties of edits, and a "shape": "area" fills closed lines, and "line" outlines areas."""
Styles = Mapping[str, Style | None]
"""Styles by layer. None leaves a layer out."""
OTHER_LAYERS = "*"


def read_styles(path: Path | str) -> dict[str, Style | None]:
    return checked_styles(read_json(Path(path)), str(path))


def checked_styles(styles: Any, source: str = "The styles") -> dict[str, Style | None]:
    """The styles with each property under its own name. Unlike a feature, a style has no other attributes."""
    with parsing(source):
        if not isinstance(styles, Mapping):
            raise FormatError('give a style for each layer, as in {"EDGE": {"width": 0.12, "colour": "#e0c020"}}')
    checked = {}
    for layer, style in styles.items():
        with parsing(f'{source}, layer "{layer}"'):
            checked[layer] = None if style is None else checked_style(style)
    return checked


def checked_style(style: Any) -> Style:
    if not isinstance(style, dict):
        raise FormatError('a style is properties, such as {"width": 0.12}, or null to leave the layer out')
    others = {name: value for name, value in style.items() if name != "shape"}
    properties = properties_of(others, strict=True)
    checked = Edit(**properties).model_dump(mode="json", include=set(properties))
    if (shape := style.get("shape")) not in (None, Shape.LINE, Shape.AREA):
        raise FormatError(f'its shape is {shape!r}, but can be only "line" or "area"')
    return checked | ({"shape": str(shape)} if shape else {})
