"""A point cloud as plain data: what its files say of each point, sorted in space."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.reflectance import Calibration, normalise_reflectance, white_level
from scanpaint.cloud.sorting import sort_spatially
from scanpaint.cloud.voxels import block_bounds
from scanpaint.errors import ScanpaintError
from scanpaint.runtime.out_of_core import IN_MEMORY, Scratch


@dataclass(frozen=True, eq=False)
class Tile:
    """One source file, as it was when it was read."""

    path: Path
    count: int
    stamp: tuple[int, int]
    dimensions: tuple[str, ...]
    """Its fields besides the coordinates."""
    bounds: np.ndarray
    """(2, 3): the lowest and highest corner, in file coordinates, with the points that are not drawn."""
    has_colour: bool
    has_16_bit_colour: bool

    @staticmethod
    def stamp_of(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class CloudSource:
    """The files that a cloud came from, with what an export needs to go through them again."""

    tiles: tuple[Tile, ...] = ()
    options: CloudOptions = field(default_factory=CloudOptions)
    dimension: str | None = None
    """The field that intensity came from."""
    undrawn: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint32))
    """The places of the points that are not drawn."""
    undrawn_intensity: np.ndarray = field(default_factory=lambda: np.empty(0))
    calibrations: tuple[Calibration, ...] = ()
    """How each tile's, or each scan's, stored intensity became the scene's."""


@dataclass(frozen=True, eq=False)
class Cloud:
    """A point cloud. Each array has one entry for each drawn point, in Morton order."""

    frame: LocalFrame
    points: np.ndarray
    """(N, 3) float32 local metres. Stored axis by axis, so `points.T` is contiguous."""
    order: np.ndarray
    """Each point's place in the source."""
    intensity: np.ndarray
    """As measured, but linear and never negative."""
    reflectance: np.ndarray
    """float32, 0..1, on one scale for the whole cloud. A scene's is calibrated against the ground nearby."""
    classification: np.ndarray
    """uint8 ASPRS classes."""
    rgb: np.ndarray | None
    """(N, 3) uint8 measured colour."""
    classes: tuple[int, ...]
    """The classes that occur."""
    block_bounds: np.ndarray
    """(blocks, 2, 3): the bounding box of each block of points."""
    source: CloudSource
    notices: tuple[str, ...]
    """What the reader had to assume."""
    scratch: Scratch
    """The allocator of its arrays, and of those that are derived for each of its points."""

    @staticmethod
    def from_points(
        xyz: np.ndarray,
        intensity: np.ndarray,
        classification: np.ndarray | None = None,
        *,
        rgb: np.ndarray | None = None,
        drawn: np.ndarray | None = None,
        frame: LocalFrame | None = None,
    ) -> Cloud:
        """A cloud from (N, 3) float64 file coordinates. `frame` gives their units and CRS; `drawn` masks points out."""
        drawn = np.ones(len(xyz), bool) if drawn is None else drawn
        if not drawn.any():
            raise ScanpaintError("The cloud has no points to draw")
        frame = (frame or LocalFrame()).centred_on(xyz if drawn.all() else xyz[drawn]).anchored()
        classes = np.zeros(len(xyz), np.uint8) if classification is None else classification.astype(np.uint8)
        local = np.ascontiguousarray(frame.to_local(xyz).T, np.float32)
        return Cloud.from_local(frame, local, intensity, classes, rgb, drawn, CloudSource(), ())

    @staticmethod
    def from_local(
        frame: LocalFrame,
        local: np.ndarray,
        intensity: np.ndarray,
        classes: np.ndarray,
        rgb: np.ndarray | None,
        drawn: np.ndarray,
        source: CloudSource,
        notices: tuple[str, ...],
        scratch: Scratch = IN_MEMORY,
    ) -> Cloud:
        """A cloud from (3, N) float32 local metres. All the arrays are in the source's order."""
        fields = [intensity, classes] if rgb is None else [intensity, classes, rgb]
        points, order, fields = sort_spatially(local, drawn, fields, scratch)
        count = points.shape[1]
        source = replace(source, undrawn=order[count:], undrawn_intensity=fields[0][count:])
        order, intensity, classes, *colours = (values[:count] for values in (order, *fields))
        white = white_level(intensity, scratch)
        reflectance = scratch.zeros(count, np.float32)
        occurs = np.zeros(256, bool)
        bounds = []
        for chunk in scratch.chunks(count):
            reflectance[chunk] = normalise_reflectance(intensity[chunk], white)
            occurs[classes[chunk]] = True
            bounds.append(block_bounds(points[:, chunk]))
        arrays = points.T, order, intensity, reflectance, classes, colours[0] if colours else None
        present = tuple(np.flatnonzero(occurs).tolist())
        return Cloud(frame, *arrays, present, np.concatenate(bounds), source, notices, scratch)

    def __len__(self) -> int:
        return len(self.points)

    def chunks(self) -> Iterator[slice]:
        return self.scratch.chunks(len(self))

    @property
    def source_count(self) -> int:
        """The points in the source, with those that are not drawn."""
        return len(self) + len(self.source.undrawn)

    @property
    def paths(self) -> tuple[Path, ...]:
        """The source files; `order` counts through them one after another."""
        return tuple(tile.path for tile in self.source.tiles)

    @property
    def name(self) -> str:
        return self.paths[0].name if self.paths else "the cloud"

    @property
    def bounds(self) -> np.ndarray:
        """(2, 3): the lowest and highest corner, in local metres."""
        # Axis by axis, which is ten times as quick as one reduction over short rows.
        lows, highs = self.block_bounds.transpose(1, 2, 0)
        return np.array([[axis.min() for axis in lows], [axis.max() for axis in highs]])
