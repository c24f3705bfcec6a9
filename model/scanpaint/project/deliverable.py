"""A deliverable: a set of files that a project is to give, by viewpoint, month and option."""

from typing import Annotated

from pydantic import Field

from scanpaint.camera import MAX_SIDE
from scanpaint.months import FIRST, LAST
from scanpaint.options import Choice, Options

FINEST_PIXEL, COARSEST_PIXEL = 0.005, 10
"""Metres, of an orthophoto."""
Month = Annotated[float, Field(ge=FIRST, le=LAST)] | None


class DeliverableKind(Choice):
    PICTURES = "pictures"
    PLAN = "plan"
    VIDEO = "video"
    LAZ = "laz"
    COPC = "copc"


class Deliverable(Options, frozen=True, extra="forbid", title="The deliverable"):
    """One file for each month and each version of the scene, and for pictures, for each viewpoint too."""

    kind: DeliverableKind
    name: str = ""
    """What its files' names start with."""
    months: tuple[Month, ...] = ()
    """With none, the project's."""
    before: bool = False
    """Whether to show the scene without its edits, apart from the project's `corrections`."""
    after: bool = True
    """Whether to show it with the groups that are switched on."""
    options: tuple[str, ...] = ()
    """Groups to show one at a time: each is switched on, and the project's other options are switched off."""
    viewpoints: tuple[str, ...] = ()
    """The names of the saved viewpoints, for pictures and video. With none, all of them."""
    width: Annotated[int, Field(ge=16, le=MAX_SIDE)] = 1600
    """Pixels, of pictures and video. The height follows from the viewpoint's frame."""
    seconds: Annotated[float, Field(ge=0.2, le=3600)] = 10
    pixel_size: Annotated[float, Field(ge=FINEST_PIXEL, le=COARSEST_PIXEL)] = 0.04
    """Metres, of a plan."""
    ground_only: bool = True
    """Whether a plan looks under crowns, roofs and vehicles."""
    drop_removed: bool = False
    """Whether a cloud leaves removed points out, in place of flagging them as withheld."""
