"""What an export adds to each point, in the order of the source files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from scanpaint.cloud import Cloud
from scanpaint.cloud.colours import ColourSource, PointColours, as_8_bits, grey_of
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.sorting import CountingSort
from scanpaint.edits import Edit, removed_points
from scanpaint.edits.apply import edited_spans
from scanpaint.io.clouds.formats.names import COLOURS
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.listing import parsed_provenance
from scanpaint.runtime import out_of_core
from scanpaint.runtime.kernels import kernel

ADDED = {
    "colour_source": "0 grey, 1-2 made, 3-4 measured",
    "painted_reflectance": "After edits, 0 to 1",
    "material": "scanpaint's codes, 0 to 17",
}
"""The fields that an export adds besides colour, and their descriptions."""
ADDED_TYPES = np.dtype([("rgb", "3u1"), ("colour_source", "u1"), ("painted_reflectance", "<f4"), ("material", "u1")])
_VALUES = np.dtype([*ADDED_TYPES.descr, ("is_removed", "?")])
ADDED_KEY = "added"
"""The entry of an export's provenance that lists them."""
TO_16_BITS = np.uint16(257)
"""The factor from 8-bit colour. Unlike 256, it reaches white."""
SAMPLE_SIZE = 200_000
"""Points that are enough to relate intensity to reflectance."""
_WIDEST_SCATTER = 8
"""The most chunks of an array on disk that one chunk of the cloud may write to without being regrouped first."""

Fields = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class AddedValues:
    """The colour and the added fields of a span of source points."""

    values: np.ndarray
    """Records of ADDED_TYPES, and whether an edit removes the point."""
    intensities: np.ndarray
    """(N, 2) on the scene's scale: as measured, and as painted. Empty unless edits replace the intensity.

    The first is NaN for points that are not drawn, and the second for all whose reflectance no edit changed.
    """
    has_removed: bool
    """Whether edits remove any point of the whole scene."""

    @classmethod
    def of(cls, scene: Scene, colours: PointColours, edits: Sequence[Edit], replace_intensity: bool) -> AddedValues:
        values = scene.scratch.zeros(scene.source_count, _VALUES)
        intensities = scene.scratch.zeros((scene.source_count if replace_intensity and edits else 0, 2), np.float32)
        _fill_undrawn(scene, colours.keeps_measured, values, intensities)
        edited = _edited(scene, edits, with_intensities=len(intensities) > 0)
        order, *arrays = _nearly_in_source_order(scene, colours.rgb, colours.source, *edited)
        for chunk in scene.chunks():
            _scatter(order[chunk], *(array[chunk] for array in arrays[:4]), values)
            if len(intensities):
                intensities[order[chunk]] = arrays[4][chunk]
        removed = np.sort(scene.scratch.take(scene.order, removed_points(scene, edits)))
        for places in scene.scratch.index_batches(removed):
            values["is_removed"][places] = True
        return cls(values, intensities, len(removed) > 0)

    def __getitem__(self, chosen: slice | np.ndarray) -> AddedValues:
        intensities = self.intensities[chosen] if len(self.intensities) else self.intensities
        return replace(self, values=self.values[chosen], intensities=intensities)

    @property
    def is_kept(self) -> np.ndarray:
        """A mask of the points that keep the source's colour."""
        return self.values["colour_source"] == ColourSource.MEASURED.value

    def with_stored_colour(self, fields: Fields, scan: Scan, is_16_bit: bool) -> AddedValues:
        """These values, where those that keep their colour have the one in `fields`, or are grey if that has none."""
        if not (is_kept := self.is_kept).any():
            return self
        values = self.values.copy()
        has_colour = has_measured_colour(fields, scan, len(values))
        values["colour_source"][is_kept & ~has_colour] = ColourSource.GREY
        for channel, name in enumerate(COLOURS if has_colour.any() else ()):
            stored = as_8_bits(fields[name]) if is_16_bit else fields[name]
            np.copyto(values["rgb"][:, channel], stored, "unsafe", where=is_kept & has_colour)
        return replace(self, values=values)

    def painted_intensity(self, stored: np.ndarray, response: Callable[[AddedValues], np.ndarray]) -> np.ndarray:
        """These points' intensities, with new ones where an edit changed the reflectance."""
        changed = np.isfinite(self.intensities[:, 1])
        values = response(self[changed])
        if stored.dtype.kind in "ui":
            values = values.round().clip(np.iinfo(stored.dtype).min, np.iinfo(stored.dtype).max)
        result = stored.copy()
        result[changed] = values
        return result


def added_to(scan: Scan) -> list[str]:
    """The fields that scanpaint added to a file, if it is an export. One that lists none has no `material`."""
    if scan.provenance is None:
        return []
    listed = parsed_provenance(scan.provenance).get(ADDED_KEY)
    return [
        name
        for name in ADDED
        if name in scan.names and (name in listed if isinstance(listed, list) else name != "material")
    ]


def has_measured_colour(fields: Fields, scan: Scan, count: int) -> np.ndarray:
    """A mask of the points in one of the scan's chunks whose colour is neither pure black nor made by scanpaint."""
    if not set(COLOURS) <= set(scan.names):
        return np.zeros(count, bool)
    red, green, blue = (fields[name] for name in COLOURS)
    has_colour = (red | green | blue) > 0
    return (
        has_colour & (fields["colour_source"] >= ColourSource.PHOTO.value)
        if "colour_source" in added_to(scan)
        else has_colour
    )


def _edited(scene: Scene, edits: Sequence[Edit], with_intensities: bool) -> list[np.ndarray]:
    """Each point's reflectance and material after the edits, and then its `AddedValues.intensities`."""
    scratch, count = scene.scratch, len(scene)
    if not edits:
        return [scene.reflectance, scratch.zeros(count, np.uint8) if scene.material is None else scene.material]
    reflectance, material = scratch.zeros(count, np.float32), scratch.zeros(count, np.uint8)
    intensities = scratch.zeros((count if with_intensities else 0, 2), np.float32)
    for chunk, samples, channels in edited_spans(scene, edits):
        reflectance[chunk], material[chunk] = channels.reflectance, channels.material_over(samples.material)
        if with_intensities:
            painted = scene.intensity_at(chunk, channels.reflectance)
            intensities[chunk, 0] = scene.intensity[chunk]
            intensities[chunk, 1] = np.where(channels.reflectance != samples.reflectance, painted, np.nan)
    return [reflectance, material, intensities] if with_intensities else [reflectance, material]


def _fill_undrawn(scene: Scene, keeps_measured: bool, values: np.ndarray, intensities: np.ndarray) -> None:
    """Gives the points that are not drawn the reflectance of the same rank as their intensity, and its grey."""
    step = len(scene) // SAMPLE_SIZE + 1
    ranked = np.sort([scene.scratch.strided(array, step) for array in (scene.intensity, scene.reflectance)])
    start = 0
    for places in scene.scratch.index_batches(scene.source.undrawn):
        reflectance = np.interp(
            scene.source.undrawn_intensity[start : (start := start + len(places))], ranked[0], ranked[1]
        )
        sources = np.full(len(places), ColourSource.MEASURED if keeps_measured else ColourSource.GREY, np.uint8)
        _scatter(places, grey_of(reflectance), sources, reflectance.astype(np.float32), np.zeros_like(sources), values)
        if len(intensities):
            intensities[places] = np.nan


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
def _scatter(
    order: np.ndarray,
    rgb: np.ndarray,
    source: np.ndarray,
    painted: np.ndarray,
    material: np.ndarray,
    values: np.ndarray,
) -> None:
    for n in range(len(order)):
        point = values[order[n]]
        for channel in range(3):
            point["rgb"][channel] = rgb[n, channel]
        point["colour_source"] = source[n]
        point["painted_reflectance"] = painted[n]
        point["material"] = material[n]
