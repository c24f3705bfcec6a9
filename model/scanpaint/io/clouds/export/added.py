"""What an export adds to each point, in the order of the source files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.colours import ColourSource, PointColours, grey_of
from scanpaint.cloud.scene import as_scene
from scanpaint.cloud.sorting import CountingSort
from scanpaint.edits import Edit
from scanpaint.edits.apply import edited_reflectance
from scanpaint.runtime import out_of_core
from scanpaint.runtime.kernels import kernel

ADDED = {"colour_source": "0 grey, 1 made, 2 near, 3 photo", "painted_reflectance": "After edits, 0 to 1"}
"""The fields that an export adds besides colour, and their descriptions."""
ADDED_TYPES = np.dtype([("rgb", "3u1"), ("colour_source", "u1"), ("painted_reflectance", "<f4")])
TO_16_BITS = np.uint16(257)
"""The factor from 8-bit colour. Unlike 256, it reaches white."""
SAMPLE_SIZE = 200_000
"""Points that are enough to relate intensity to reflectance."""
_WIDEST_SCATTER = 8
"""The most chunks of an array on disk that one chunk of the cloud may write to without being regrouped first."""


@dataclass(frozen=True, eq=False)
class AddedValues:
    """The colour and the added fields of a span of source points."""

    values: np.ndarray
    """Records of ADDED_TYPES."""
    measured: np.ndarray
    """Reflectance before the edits, NaN for points that are not drawn. Empty unless edits replace the intensity."""

    @classmethod
    def of(cls, cloud: Cloud, colours: PointColours, edits: Sequence[Edit], replace_intensity: bool) -> AddedValues:
        values = cloud.scratch.zeros(cloud.source_count, ADDED_TYPES)
        measured = cloud.scratch.zeros(cloud.source_count if replace_intensity and edits else 0, np.float32)
        _fill_undrawn(cloud, values, measured)
        painted = edited_reflectance(as_scene(cloud), edits) if edits else cloud.reflectance
        unedited = [cloud.reflectance] if len(measured) else []
        order, *arrays = _nearly_in_source_order(cloud, colours.rgb, colours.source, painted, *unedited)
        for chunk in cloud.chunks():
            _scatter(order[chunk], *(array[chunk] for array in arrays[:3]), values)
            if unedited:
                measured[order[chunk]] = arrays[3][chunk]
        return cls(values, measured)

    def __getitem__(self, chosen: slice | np.ndarray) -> AddedValues:
        return AddedValues(self.values[chosen], self.measured[chosen] if len(self.measured) else self.measured)

    def painted_intensity(self, stored: np.ndarray, response: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
        """These points' intensities, with new ones where an edit changed the reflectance."""
        painted = self.values["painted_reflectance"]
        changed = np.abs(painted - self.measured) > 0
        values = np.interp(painted[changed], *response)
        if stored.dtype.kind in "ui":
            values = values.round().clip(np.iinfo(stored.dtype).min, np.iinfo(stored.dtype).max)
        result = stored.copy()
        result[changed] = values
        return result


def _fill_undrawn(cloud: Cloud, values: np.ndarray, measured: np.ndarray) -> None:
    """Makes the points that are not drawn grey, with the reflectance that the scene gave to their intensity."""
    step = len(cloud) // SAMPLE_SIZE + 1
    intensities, first = np.unique(cloud.scratch.strided(cloud.intensity, step), return_index=True)
    reflectances = cloud.scratch.strided(cloud.reflectance, step)[first]
    start = 0
    for places in cloud.scratch.index_batches(cloud.source.undrawn):
        intensity = cloud.source.undrawn_intensity[start : (start := start + len(places))]
        reflectance = np.interp(intensity, intensities, reflectances)
        sources = np.full(len(places), ColourSource.GREY, np.uint8)
        _scatter(places, grey_of(reflectance), sources, reflectance.astype(np.float32), values)
        if len(measured):
            measured[places] = np.nan


def _nearly_in_source_order(cloud: Cloud, *arrays: np.ndarray) -> list[np.ndarray]:
    """The cloud's order and these arrays. On disk they are regrouped, so that no chunk scatters over a whole file."""
    arrays = cloud.order, *arrays
    if not cloud.scratch.is_on_disk:
        return list(arrays)
    groups = cloud.source_count // out_of_core.CHUNK + 1
    counts = np.array([np.bincount(cloud.order[one] // out_of_core.CHUNK, minlength=groups) for one in cloud.chunks()])
    if np.count_nonzero(counts, axis=1).max() <= _WIDEST_SCATTER:  # as in a file that is in the order of its scanning
        return list(arrays)
    counting_sort = CountingSort(counts.sum(axis=0), cloud.scratch)
    results = [cloud.scratch.zeros(array.shape, array.dtype) for array in arrays]
    for chunk in cloud.chunks():
        group = (cloud.order[chunk] // out_of_core.CHUNK).astype(np.uint16)
        counting_sort.scatter(group, [array[chunk] for array in arrays], results)
    return results


@kernel
def _scatter(order: np.ndarray, rgb: np.ndarray, source: np.ndarray, painted: np.ndarray, values: np.ndarray) -> None:
    for n in range(len(order)):
        point = values[order[n]]
        for channel in range(3):
            point["rgb"][channel] = rgb[n, channel]
        point["colour_source"] = source[n]
        point["painted_reflectance"] = painted[n]
