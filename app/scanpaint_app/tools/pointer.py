"""The mouse over a view, and what lies under it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from scanpaint.cloud import Material
from scanpaint.edits import Channels
from scanpaint.raster import Pick, Pickable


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
    shift: bool = False
    ctrl: bool = False
    """Whether Ctrl is down; or Alt, which does the same where the window manager lets it through."""
    ceiling: float = np.inf
    """The metres above the ground up to which the view shows points."""

    def pick(self, *, ground: bool = False) -> Pick | None:
        return _pick(self.surface, *self.place, ground)

    def material_of(self, pick: Pick) -> Material:
        """The material that an edit told, or else the one that the model found."""
        return Material(int(self.channels.material[pick.sample] or self.surface.samples.material[pick.sample]))

    def metres_per_pixel(self, position: np.ndarray) -> float:
        """The metres that one pixel of the screen spans at a local position."""
        if (camera := self.surface.camera) is None:
            return self.pixel
        distance = np.linalg.norm(position - self.surface.scene.frame.to_local(camera.position))
        return self.pixel * float(distance) / camera.lens.fx

    def pixels_to(self, positions: np.ndarray) -> np.ndarray:
        """The screen pixels to each of (N, 3) local positions; infinite behind the camera."""
        return np.nan_to_num(self.pixels_from(self.surface.to_image(positions)), nan=np.inf)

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
