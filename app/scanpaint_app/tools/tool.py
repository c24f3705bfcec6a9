"""What all tools have in common."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from PySide6.QtCore import SignalInstance

from scanpaint.cloud import Axes, Material
from scanpaint.edits import PRESETS, Box, Edit
from scanpaint_app.state.document import Document
from scanpaint_app.tools.aids import DraftingAids, Measure
from scanpaint_app.tools.pointer import Pointer
from scanpaint_app.tools.searches import Searches
from scanpaint_app.ui.theme import HIGHLIGHT

_SNAPPED = "#ff4fd8"
Presets = Mapping[str, Mapping[str, Any]]
"""The fields that each preset sets, by its name."""


@dataclass(frozen=True, eq=False)
class Outline:
    """A line that every view draws over its image, in local metres."""

    points: np.ndarray
    handles: np.ndarray | None = None
    label: str = ""
    colour: str = HIGHLIGHT
    midpoints: np.ndarray | None = None
    """Smaller handles, which become vertices when they are dragged."""

    @classmethod
    def of_lines(cls, lines: Iterable[np.ndarray], label: str = "") -> Outline:
        """Many lines as one outline, which is much quicker to draw. A row of NaN parts each from the next."""
        gap = np.full((1, 3), np.nan)
        return cls(np.concatenate([gap, *(piece for line in lines for piece in (gap, line))]), label=label)

    @classmethod
    def of_snap(cls, position: np.ndarray) -> Outline:
        return cls(position[None], position[None], colour=_SNAPPED)


class ToolHost(Protocol):
    """What a tool needs of the toolbox that holds it."""

    document: Document
    aids: DraftingAids
    searches: Searches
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
    uses_selection: ClassVar[bool] = False
    snaps: ClassVar[bool] = False

    def __init__(self, toolbox: ToolHost) -> None:
        self.toolbox = toolbox
        self.document = toolbox.document

    @property
    def is_unfinished(self) -> bool:
        return False

    @property
    def is_available(self) -> bool:
        """Whether the open project has anything that it can work on."""
        return True

    @property
    def measures(self) -> tuple[Measure, ...]:
        """What can be typed at this point of the gesture."""
        return ()

    def follow_measures(self) -> None:
        """Show what the measures that have been typed so far would do."""

    def enter(self) -> None:
        """Take the typed measures, as a click would."""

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
