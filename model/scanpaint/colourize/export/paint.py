"""What an export adds to each point, in the order of the source files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from scanpaint import scratch
from scanpaint.cloud import Cloud
from scanpaint.cloud.cloud import Tile
from scanpaint.cloud.formats.scan import Coordinates
from scanpaint.cloud.sorting import Dealer
from scanpaint.colourize.colours import ColourSource, PointColours, grey_of
from scanpaint.colourize.paint import Reflectances
from scanpaint.edits import Box, Edit
from scanpaint.kernels import kernel
from scanpaint.progress import Progress
from scanpaint.provenance import Provenance
from scanpaint.scratch import every, pieces, trim, turns

Points = TypeVar("Points")

_PAINT = np.dtype([("rgb", "3u1"), ("colour_source", "u1"), ("painted_reflectance", "<f4")])
_WIDEST_SCATTER = 8
"""Pieces."""


@dataclass(frozen=True, eq=False)
class Paint:
    values: np.ndarray
    """Records of rgb, colour_source and painted_reflectance."""
    intensity: np.ndarray | None
    """To replace the measured one; NaN where that stays."""

    @classmethod
    def of(cls, cloud: Cloud, colours: PointColours, edits: Sequence[Edit], replace_intensity: bool) -> Paint:
        painted, response = Reflectances.of_points(cloud, edits).painted, _response(cloud)
        values, undrawn = cloud.scratch.zeros(cloud.source_count, _PAINT), cloud.source.undrawn
        done = 0
        for places in turns(undrawn):
            reflectance = np.interp(cloud.source.undrawn_intensity[done : (done := done + len(places))], *response)
            sources = np.full(len(places), ColourSource.GREY, np.uint8)
            _scatter(places, grey_of(reflectance), sources, reflectance.astype(np.float32), values)
        order, *arrays = _nearly_in_source_order(cloud, colours.rgb, colours.source, painted)
        for piece in pieces(len(cloud)):
            _scatter(order[piece], *(array[piece] for array in arrays), values)
        if not replace_intensity:
            return cls(values, None)
        intensity = cloud.scratch.zeros(cloud.source_count, np.float32)
        has_scale = cloud.source.dimension == "intensity" and cloud.intensity.dtype.kind == "u"
        for piece in pieces(cloud.source_count):
            intensity[piece] = np.nan if has_scale else values["painted_reflectance"][piece] * 65535
        if has_scale:
            _keep_to_scale(cloud, painted, response, intensity)
        return cls(values, intensity)

    def __getitem__(self, chosen: slice | np.ndarray) -> Paint:
        return Paint(self.values[chosen], None if self.intensity is None else self.intensity[chosen])

    def intensity_over(self, measured: np.ndarray) -> np.ndarray:
        if self.intensity is None:
            return measured
        top = np.iinfo(measured.dtype).max if measured.dtype.kind in "ui" else np.inf
        return np.where(np.isnan(self.intensity), measured, self.intensity.round().clip(0, top)).astype(measured.dtype)


@dataclass(frozen=True, eq=False)
class TileExport:
    tile: Tile
    cloud: Cloud
    paint: Paint
    provenance: Provenance
    box: Box | None
    name: str
    progress: Progress

    @property
    def has_measured_colour(self) -> bool:
        """An earlier export's colour is not measured."""
        return self.tile.has_colour and "colour_source" not in self.tile.dimensions

    def through(
        self, chunks: Iterable[tuple[Coordinates, Points]]
    ) -> Iterator[tuple[Points, slice | np.ndarray, Paint]]:
        """Each of the tile's chunks, with which of its points to write and their paint."""
        start = 0
        for xyz, points in chunks:
            self.progress(f"Writing {self.name}", start / max(self.tile.count, 1))
            kept: slice | np.ndarray = slice(None)
            if self.box:
                position = xyz[:]
                kept = ((position >= np.min(self.box, axis=0)) & (position <= np.max(self.box, axis=0))).all(axis=1)
            yield points, kept, self.paint[start : start + len(xyz)][kept]
            start += len(xyz)
            trim()
        self.progress(f"Writing {self.name}", 1)


def _response(cloud: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """Rising intensities, and the reflectance that the scene gave each."""
    step = len(cloud) // 200_000 + 1
    intensity, first = np.unique(every(cloud.intensity, step), return_index=True)
    return intensity.astype(np.float64), every(cloud.reflectance, step)[first]


def _keep_to_scale(
    cloud: Cloud, painted: np.ndarray, response: tuple[np.ndarray, np.ndarray], intensity: np.ndarray
) -> None:
    """Give the points that were painted the intensity that would have been measured."""
    reflectance, first = np.unique(response[1], return_index=True)
    measured = response[0][first]
    white = measured[-1] / max(reflectance[-1], 1e-6)  # paint can be brighter than anything that was measured
    order, painted, before = _nearly_in_source_order(cloud, painted, cloud.reflectance)
    for piece in pieces(len(cloud)):
        changed = np.flatnonzero(painted[piece] != before[piece]) + piece.start
        intensity[order[changed]] = np.interp(painted[changed], [*reflectance, 1], [*measured, white])


def _nearly_in_source_order(cloud: Cloud, *arrays: np.ndarray) -> list[np.ndarray]:
    """The cloud's order and these arrays. On disk they are regrouped, so that no piece scatters over a whole file."""
    arrays = cloud.order, *arrays
    if cloud.scratch.folder is None:
        return list(arrays)
    groups = cloud.source_count // scratch.PIECE + 1
    counts = np.array([np.bincount(cloud.order[p] // scratch.PIECE, minlength=groups) for p in pieces(len(cloud))])
    if np.count_nonzero(counts, axis=1).max() <= _WIDEST_SCATTER:  # as in a file that is in the order of its scanning
        return list(arrays)
    dealer, results = Dealer(counts.sum(axis=0)), [cloud.scratch.zeros(array.shape, array.dtype) for array in arrays]
    for piece in pieces(len(cloud)):
        dealer.deal((cloud.order[piece] // scratch.PIECE).astype(np.uint16), [a[piece] for a in arrays], results)
    return results


@kernel
def _scatter(order: np.ndarray, rgb: np.ndarray, source: np.ndarray, painted: np.ndarray, values: np.ndarray) -> None:
    for n in range(len(order)):
        point = values[order[n]]
        for channel in range(3):
            point["rgb"][channel] = rgb[n, channel]
        point["colour_source"], point["painted_reflectance"] = source[n], painted[n]
