"""An edit's properties, from the attributes of a GIS feature."""

import re
from contextlib import suppress
from os.path import commonprefix
from typing import Any

from pydantic import ValidationError

from scanpaint.edits.edit import Edit
from scanpaint.errors import FormatError

_NOT_PROPERTIES = {"shape", "parts", "crs", "origin"}
PROPERTIES = [name for name in dict.fromkeys(["name", "hidden", *Edit.model_fields]) if name not in _NOT_PROPERTIES]
"""The fields of an edit that are a feature's properties, in the order in which they are written."""
_SHAPEFILE_NAME = 10
"""Characters that a shapefile keeps of a name."""
_LISTS = {"classes", "between", "depth", "seen_from", "box"}
_TEXTS = {"name", "group", "drawing", "legend"}
_NULLS = {"", "null", "none", "<null>", "n/a", "na"}
_LONG_NAME = 8
"""Letters from which a name with one letter changed is a slip. A shorter one may be another word: "curbed"."""


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


_SPELLINGS = {_key(spelling): name for name in PROPERTIES for spelling in (name, name[:_SHAPEFILE_NAME])}
_SPELLINGS["color"] = "colour"


def properties_of(attributes: dict[str, Any], *, strict: bool = False) -> dict[str, Any]:
    """The attributes that are an edit's properties, under their own names.

    A misspelt one is a FormatError, and with `strict`, so is any other attribute.
    """
    properties: dict[str, Any] = {}
    others = {}
    for spelling, value in attributes.items():
        name = _SPELLINGS.get(_key(spelling))
        if value is None or (name not in _TEXTS and isinstance(value, str) and value.strip().lower() in _NULLS):
            continue
        if name is None:
            others[spelling] = value
            continue
        value = _as_list(name, value) if name in _LISTS else value
        if properties.setdefault(name, value) is not value and properties[name] != value:
            raise FormatError(f'it gives "{name}" twice, as {properties[name]!r} and {value!r}')
    for spelling, value in others.items():
        meant = _misspelt_property(_key(spelling), value)
        if meant and meant not in properties:
            raise FormatError(f'"{spelling}" is not a property. Rename it: to "{meant}" if that is meant')
        if strict:
            raise FormatError(f'"{spelling}" is not one of the properties: {", ".join(PROPERTIES)}')
    return properties


def means_everywhere(attributes: dict[str, Any]) -> bool:
    return any(_key(name) == "shape" and _key(str(value)) == "everywhere" for name, value in attributes.items())


def _as_list(name: str, value: Any) -> Any:
    """A list from an attribute table: one number, or text that GDAL begins with a count: (2:3,4)."""
    if isinstance(value, list):
        return value
    items = re.findall(r"[^\s,;(){}\[\]]+", re.sub(r"^\(\d+:", "", str(value)))
    return [items[:3], items[3:]] if name == "box" else items


def _misspelt_property(key: str, value: Any) -> str | None:
    """The property that `key` misspells beyond doubt, as "widht" and "reflectence" do, if the value suits it."""
    for name in PROPERTIES:
        if name not in _TEXTS and _is_typo(key, _key(name)):
            with suppress(ValidationError):
                Edit.model_validate({name: _as_list(name, value) if name in _LISTS else value})
                return name
    return None


def _is_typo(typed: str, word: str) -> bool:
    """Whether two adjacent letters are swapped, or a long word has one letter added, dropped or changed."""
    start = len(commonprefix([typed, word]))  # noqa: RUF071
    end = len(commonprefix([typed[start:][::-1], word[start:][::-1]]))  # noqa: RUF071
    wrong, right = (text[start : len(text) - end] for text in (typed, word))
    is_one_letter = max(len(wrong), len(right)) == 1 and len(word) >= _LONG_NAME
    return is_one_letter or (len(right) == 2 and wrong == right[::-1])
