"""What an export adds to each point, in the order of the source files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.cloud import Tile
from scanpaint.cloud.formats.scan import Coordinates
from scanpaint.cloud.samples import Samples
from scanpaint.colourize.colours import ColourSource, PointColours, grey_of
from scanpaint.edits import Box, Edit, apply_edits
from scanpaint.kernels import in_parallel, kernel
from scanpaint.progress import Progress
from scanpaint.provenance import Provenance

Points = TypeVar("Points")

_PAINT = np.dtype([("rgb", "3u1"), ("colour_source", "u1"), ("painted_reflectance", "<f4")])


@dataclass(frozen=True, eq=False)
class Paint:
    values: np.ndarray
    """Records of rgb, colour_source and painted_reflectance."""
    intensity: np.ndarray | None
    """To replace the measured one; NaN where that stays."""

    @classmethod
    def of(cls, cloud: Cloud, colours: PointColours, edits: Sequence[Edit], replace_intensity: bool) -> Paint:
        painted = apply_edits(edits, Samples.of_points(cloud)) if edits else cloud.reflectance
        values = np.zeros(cloud.source_count, _PAINT)
        if len(cloud) < cloud.source_count:
            undrawn = np.ones(cloud.source_count, bool)
            undrawn[cloud.order] = False
            reflectance = np.interp(cloud.source.undrawn_intensity, *_response(cloud))
            values["rgb"][undrawn], values["painted_reflectance"][undrawn] = grey_of(reflectance), reflectance
            values["colour_source"][undrawn] = ColourSource.GREY
        arrays = cloud.order, colours.rgb, colours.source, painted
        in_parallel(lambda part: _scatter(*(array[part] for array in arrays), values), len(cloud), 100_000)
        if not replace_intensity:
            return cls(values, None)
        if cloud.source.dimension != "intensity" or cloud.intensity.dtype.kind != "u":
            return cls(values, values["painted_reflectance"] * 65535)  # there is no measured scale to keep to
        measured, reflectance = _response(cloud)
        reflectance, first = np.unique(reflectance, return_index=True)
        # Paint can be brighter than anything that was measured.
        white = measured[first[-1]] / max(reflectance[-1], 1e-6)
        changed, intensity = painted != cloud.reflectance, np.full(cloud.source_count, np.nan, np.float32)
        intensity[cloud.order[changed]] = np.interp(painted[changed], [*reflectance, 1], [*measured[first], white])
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
        self.progress(f"Writing {self.name}", 1)


def _response(cloud: Cloud) -> tuple[np.ndarray, np.ndarray]:
    """Rising intensities, and the reflectance that the scene gave each."""
    step = len(cloud) // 200_000 + 1
    intensity, first = np.unique(cloud.intensity[::step], return_index=True)
    return intensity.astype(np.float64), cloud.reflectance[::step][first]


@kernel
def _scatter(order: np.ndarray, rgb: np.ndarray, source: np.ndarray, painted: np.ndarray, values: np.ndarray) -> None:
    for n in range(len(order)):
        point = values[order[n]]
        for channel in range(3):
            point["rgb"][channel] = rgb[n, channel]
        point["colour_source"], point["painted_reflectance"] = source[n], painted[n]
