"""What all tools have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, ClassVar, Protocol

import numpy as np
from PySide6.QtCore import SignalInstance

from scanpaint.cloud import Axes, Material
from scanpaint.edits import PRESETS, Box, Channels, Edit
from scanpaint.raster import Pick, Pickable
from scanpaint_app.state.document import Document
from scanpaint_app.ui.theme import HIGHLIGHT

Presets = Mapping[str, Mapping[str, Any]]
"""The fields that each preset sets, by its name."""


@dataclass(frozen=True, eq=False)
class Pointer:
    """The mouse over an image of the cloud."""

    surface: Pickable
    channels: Channels
    """The edited channels of the surface's samples."""
    colours: np.ndarray | None
    """The image that the eyedropper takes colour from. None where it takes the cloud's measured colour."""
    place: np.ndarray
    """The position in image coordinates."""
    pixel: float
    """The image units that one pixel of the screen spans."""
    alt: bool = False

    def pick(self, *, ground: bool = False) -> Pick | None:
        return _pick(self.surface, *self.place, ground)

    def material_of(self, pick: Pick) -> Material:
        """The material that an edit told, or else the one that the model found."""
        return Material(int(self.channels.material[pick.sample] or self.surface.samples.material[pick.sample]))

    def pixels_from(self, places: np.ndarray) -> np.ndarray:
        return np.linalg.norm(places - self.place, axis=-1) / self.pixel

    def path_from(self, earlier: Pointer, spacing: float) -> Iterator[Pointer]:
        """Steps of `spacing` screen pixels, so that a fast drag paints what a slow one does."""
        steps = min(int(self.pixels_from(earlier.place) / spacing) + 1, 100)
        return (replace(self, place=place) for place in np.linspace(earlier.place, self.place, steps + 1)[1:])


@lru_cache(2)
def _pick(surface: Pickable, x: float, y: float, ground: bool) -> Pick | None:
    """`surface.pick`, cached: the tool, the readout and every view's cursor ask for the same place."""
    return surface.pick(x, y, ground=ground)


@dataclass(frozen=True, eq=False)
class Outline:
    """A line that every 2D view draws over its image, in local metres."""

    points: np.ndarray
    handles: np.ndarray | None = None
    label: str = ""
    colour: str = HIGHLIGHT


class ToolHost(Protocol):
    """What a tool needs of the toolbox that holds it."""

    document: Document
    pointer: Pointer | None

    @property
    def edit_box(self) -> Box | None: ...
    @property
    def region_drawn(self) -> SignalInstance: ...
    @property
    def pointed(self) -> SignalInstance: ...
    @property
    def said(self) -> SignalInstance: ...
    def take(self, reflectance: float, material: Material | None, colour: str | None) -> None: ...


class Tool:
    """A use of the mouse. A gesture is `press`, `drag`s and `release`; a shape of several clicks ends in `finish`."""

    title: ClassVar[str]
    icon: ClassVar[str]
    key: ClassVar[str]
    hint: ClassVar[str]

    def __init__(self, toolbox: ToolHost) -> None:
        self.toolbox = toolbox
        self.document = toolbox.document

    @property
    def is_unfinished(self) -> bool:
        return False

    def press(self, at: Pointer) -> None: ...
    def drag(self, at: Pointer) -> None: ...
    def release(self) -> None: ...
    def hover(self, at: Pointer) -> None: ...
    def finish(self) -> None: ...
    def drop_vertex(self) -> None: ...
    def cancel(self) -> None: ...

    def outlines(self) -> Iterator[Outline]:
        return iter(())


def presets_where(suits: Callable[[Edit], object]) -> Presets:
    return {name: fields for name, fields in PRESETS.items() if suits(Edit(**fields))}


class EditTool(Tool):
    """A tool that makes edits like its `template`, which the options panel changes."""

    template: Edit
    fields: ClassVar[tuple[str, ...]]
    """The fields of the template that the user may set."""
    presets: ClassVar[Presets] = {}

    @property
    def follows_ground(self) -> bool:
        return self.template.is_on_ground

    def make(self, **fields: Any) -> Edit:
        return self.template.changed(name=self.template.name or self.title, box=self.toolbox.edit_box, **fields)

    def stored(self, positions: Any) -> list[list[float]]:
        """Local positions in the cloud file's coordinates."""
        return self.document.scene.frame.to_file(positions).tolist()

    def stored_in_plan(self, positions: Any) -> list[list[float]]:
        """`stored` without z, except in an earth-centred cloud, where two coordinates are no place."""
        is_earth_centred = self.document.scene.frame.axes == Axes.EARTH_CENTRED
        return [vertex if is_earth_centred else vertex[:2] for vertex in self.stored(positions)]
