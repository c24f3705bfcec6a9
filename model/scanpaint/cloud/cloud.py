"""A scene's points, ready to draw."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from scanpaint.cloud.blocks import block_bounds, spatial_order
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.ground import height_above_ground
from scanpaint.cloud.reflectance import normalise_reflectance
from scanpaint.cloud.shape import local_shape
from scanpaint.errors import ScanpaintError


@dataclass(frozen=True, eq=False)
class Cloud:
    """Every array has one entry for each drawn point, in spatial order."""

    frame: LocalFrame
    points: np.ndarray
    """(N, 3) float32 local metres. Stored axis by axis, so `points.T` is contiguous."""
    order: np.ndarray
    """Each point's place in the source."""
    source_count: int
    """Points in the source, with those that are not drawn."""
    intensity: np.ndarray
    """As measured."""
    reflectance: np.ndarray
    """float32, 0..1."""
    classification: np.ndarray
    """uint8 ASPRS classes."""
    rgb: np.ndarray | None = None
    """(N, 3) uint8 measured colour."""
    paths: tuple[Path, ...] = ()
    """The source files; `order` counts through them one after another."""
    notices: tuple[str, ...] = ()
    """What the reader had to assume."""

    @classmethod
    def from_points(
        cls,
        xyz: np.ndarray,
        intensity: np.ndarray,
        classification: np.ndarray | None = None,
        *,
        rgb: np.ndarray | None = None,
        drawn: np.ndarray | None = None,
        frame: LocalFrame | None = None,
        paths: tuple[Path, ...] = (),
        notices: tuple[str, ...] = (),
    ) -> Cloud:
        """From (N, 3) float64 file coordinates. `frame` gives their units and CRS; `drawn` masks points out."""
        kept = slice(None) if drawn is None or drawn.all() else np.flatnonzero(drawn).astype(np.uint32)
        usable = xyz[kept]
        if not len(usable):
            raise ScanpaintError(f"{paths[0] if paths else 'The cloud'}: there are no points to draw")
        frame = (frame or LocalFrame()).centred_on(usable)
        local = np.empty((3, len(usable)), np.float32)
        for start in range(0, len(usable), 1 << 15):  # in pieces that stay in the cache
            local[:, start : start + (1 << 15)] = frame.to_local(usable[start : start + (1 << 15)]).T
        order = spatial_order(local)
        points = local.take(order, axis=1).T
        order = order if isinstance(kept, slice) else kept[order]
        intensity = intensity[order]
        classes = np.zeros(len(order), np.uint8) if classification is None else classification[order].astype(np.uint8)
        colours = None if rgb is None else rgb[order]
        reflectance = normalise_reflectance(intensity)
        return cls(frame, points, order, len(xyz), intensity, reflectance, classes, colours, paths, notices)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def name(self) -> str:
        return self.paths[0].name if self.paths else "the cloud"

    @cached_property
    def block_bounds(self) -> np.ndarray:
        return block_bounds(self.points.T)

    @cached_property
    def bounds(self) -> np.ndarray:
        """(2, 3): the lowest and highest corner, in local metres."""
        return np.stack([self.block_bounds[:, 0].min(axis=0), self.block_bounds[:, 1].max(axis=0)])

    @cached_property
    def height(self) -> np.ndarray:
        """Metres above the ground."""
        return height_above_ground(self.points.T)

    @property
    def scatter(self) -> np.ndarray:
        return self._shape[0]

    @property
    def flatness(self) -> np.ndarray:
        return self._shape[1]

    @cached_property
    def _shape(self) -> tuple[np.ndarray, np.ndarray]:
        return local_shape(self.points.T)
