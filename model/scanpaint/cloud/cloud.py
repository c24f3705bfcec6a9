"""A scene's points, ready to draw."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from scanpaint.cloud.blocks import block_bounds, reordered, spatial_order
from scanpaint.cloud.formats.scan import Coordinates
from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.ground import height_above_ground
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.reflectance import normalise_reflectance
from scanpaint.cloud.shape import local_shape
from scanpaint.errors import ScanpaintError


@dataclass(frozen=True, eq=False)
class Tile:
    """One source file, as it was when it was read."""

    path: Path
    count: int
    stamp: tuple[int, int]
    dimensions: tuple[str, ...]
    """Besides the coordinates."""
    bounds: np.ndarray
    """(2, 3): the lowest and highest corner, in file coordinates, with the points that are not drawn."""
    has_colour: bool

    @staticmethod
    def stamp_of(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Source:
    """What an export needs to go through the files again."""

    tiles: tuple[Tile, ...] = ()
    options: CloudOptions = field(default_factory=CloudOptions)
    dimension: str | None = None
    """The one that intensity came from."""
    undrawn_intensity: np.ndarray = field(default_factory=lambda: np.empty(0))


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
    """As measured, but linear and never negative."""
    reflectance: np.ndarray
    """float32, 0..1."""
    classification: np.ndarray
    """uint8 ASPRS classes."""
    rgb: np.ndarray | None = None
    """(N, 3) uint8 measured colour."""
    source: Source = field(default_factory=Source)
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
    ) -> Cloud:
        """From (N, 3) float64 file coordinates. `frame` gives their units and CRS; `drawn` masks points out."""
        drawn = np.ones(len(xyz), bool) if drawn is None else drawn
        if not drawn.any():
            raise ScanpaintError("The cloud has no points to draw")
        frame = (frame or LocalFrame()).centred_on(xyz if drawn.all() else xyz[drawn])
        classes = np.zeros(len(xyz), np.uint8) if classification is None else classification.astype(np.uint8)
        return cls.from_local(frame, Coordinates(xyz.T).in_frame(frame), intensity, classes, rgb, drawn, Source(), ())

    @classmethod
    def from_local(
        cls,
        frame: LocalFrame,
        local: np.ndarray,
        intensity: np.ndarray,
        classes: np.ndarray,
        rgb: np.ndarray | None,
        drawn: np.ndarray,
        source: Source,
        notices: tuple[str, ...],
    ) -> Cloud:
        """From (3, N) float32 local metres. All the arrays are in the source's order."""
        if drawn.all():
            order = spatial_order(local)
        else:
            order = np.flatnonzero(drawn).astype(np.uint32)[spatial_order(local.compress(drawn, axis=1))]
        points = np.empty((3, len(order)), np.float32)
        for axis in range(3):
            reordered(local[axis], order, points[axis])
        intensity, classes = reordered(intensity, order), reordered(classes, order)
        colours = None if rgb is None else reordered(rgb, order)
        reflectance = normalise_reflectance(intensity)
        return cls(frame, points.T, order, len(drawn), intensity, reflectance, classes, colours, source, notices)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def paths(self) -> tuple[Path, ...]:
        """The source files; `order` counts through them one after another."""
        return tuple(tile.path for tile in self.source.tiles)

    @property
    def name(self) -> str:
        return self.paths[0].name if self.paths else "the cloud"

    @cached_property
    def classes(self) -> tuple[int, ...]:
        """Those that occur."""
        present = np.zeros(256, bool)
        present[self.classification] = True
        return tuple(np.flatnonzero(present).tolist())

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
