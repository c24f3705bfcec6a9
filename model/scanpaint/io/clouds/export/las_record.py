"""A LAS point record with room for colour: where each of the source's bytes goes, and what is added."""

from typing import Self

import laspy
import numpy as np
from laspy.extradims import get_id_for_extra_dim_type
from laspy.vlrs.known import ExtraBytesStruct

from scanpaint.errors import wrap_parse_errors
from scanpaint.io.clouds.export.added import ADDED, ADDED_TYPES, AddedValues
from scanpaint.io.clouds.export.originals import Originals, distinct_names, original_names
from scanpaint.io.clouds.formats.las_layout import EXTRA_BYTES, LasLayout
from scanpaint.io.clouds.formats.names import COLOURS

LONGEST_LAS_NAME = 32
"""In bytes."""
_WITH_COLOUR = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}
"""For each point format without colour, the one that adds it."""
_DESCRIPTOR_SIZE = 192
_OPTIONS_AT = 3
_NAME_SPAN = slice(4, 36)
_RANGE_SPAN = slice(64, 112)
"""Of a descriptor's minimum and maximum."""
_HAS_RANGE = 0b110
_MOST_UNDOCUMENTED = 7
"""Bytes in one descriptor: laspy takes a greater length for flags."""


class ColouredRecord:
    """The point record of an export."""

    def __init__(self, layout: LasLayout, originals: Originals, rewritten: list[str], keeps_ranges: bool) -> None:
        """The record for a source with this layout.

        Args:
            originals: Which of its colours get fields of their own.
            rewritten: Its fields that scanpaint added, to be written over.
            keeps_ranges: Whether the minima and maxima of its extra dimensions stay true.
        """
        self._originals = originals
        self.point_format = _WITH_COLOUR.get(layout.point_format, layout.point_format)
        before = laspy.PointFormat(layout.point_format).dtype()
        after = laspy.PointFormat(self.point_format).dtype()
        fields = {name: after.fields[name] for name in ("intensity", "gps_time", *COLOURS) if name in after.names}
        flags, self._withheld = (
            ("raw_classification", 0x80) if self.point_format < 6 else ("classification_flags", 0x04)
        )
        fields["flags"] = after.fields[flags]
        with wrap_parse_errors("extra bytes record"):
            extra = _source_dimensions(layout, layout.point_size - before.itemsize)
        names = [dimension.name for dimension in extra]
        end = after.itemsize
        for dimension in extra:
            if dimension.name in rewritten and dimension.dtype == ADDED_TYPES[dimension.name]:
                fields[dimension.name] = (dimension.dtype, end)
            elif dimension.name.lower() in ADDED:
                dimension.rename(distinct_names({0: dimension.name}, names, LONGEST_LAS_NAME)[0])
            if not keeps_ranges or dimension.name in fields:
                dimension.drop_range()
            end += dimension.dtype.itemsize

        split = end
        added = {name: (name, ADDED_TYPES[name], ADDED[name]) for name in ADDED if name not in fields}
        if originals != Originals.NONE:
            for colour, name in zip(COLOURS, original_names(names), strict=True):
                added[f"original_{colour}"] = (name, np.dtype("<u2"), f"The source's {colour}")
        for key, (name, dtype, description) in added.items():
            extra.append(_Dimension.new(name, get_id_for_extra_dim_type(dtype), description))
            fields[key] = (dtype, end)
            end += dtype.itemsize

        growth = after.itemsize - before.itemsize
        colour_at = fields["red"][1]
        rest = layout.point_size + growth - split
        # Spans of bytes: where each starts in the source, where it starts here, and its length.
        self._copies = (
            (0, 0, colour_at),
            (colour_at, colour_at + growth, split - growth - colour_at),
            (layout.point_size - rest, end, rest),
        )
        formats, offsets = zip(*fields.values(), strict=True)
        self.dtype = np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": end + rest})
        """Names only the fields that are written or read here."""
        self.descriptors = b"".join(dimension.descriptor for dimension in extra)
        """The first extra bytes record's new data."""

    def fill(self, source: np.ndarray, added: AddedValues, gain: np.uint16, keeps_bytes: bool) -> np.ndarray:
        """The source's records, with `gain` times the new colour. With `keeps_bytes`, a kept one stays as it is."""
        is_new = ~added.is_kept if keeps_bytes else True
        records = np.zeros(len(source) * self.dtype.itemsize, np.uint8).view(self.dtype)
        for start, place, length in self._copies:
            if length:
                _span(records, place, length)[:] = _span(source, start, length)
        for channel, colour in enumerate(COLOURS):
            if self._originals != Originals.NONE:
                records[f"original_{colour}"] = self._originals.of(records[colour], source)
            np.copyto(records[colour], added.values["rgb"][:, channel] * gain, where=is_new)
        for name in ADDED:
            records[name] = added.values[name]
        if added.has_removed:
            records["flags"] |= added.values["is_removed"] * np.uint8(self._withheld)
        return records


def _span(records: np.ndarray, start: int, length: int) -> np.ndarray:
    """A view of these bytes of each record."""
    field = {"names": ["span"], "formats": [f"V{length}"], "offsets": [start], "itemsize": records.itemsize}
    return records.view(np.dtype(field))["span"]  # type: ignore[call-overload]


class _Dimension:
    """An extra dimension, as its descriptor's bytes."""

    def __init__(self, descriptor: bytes) -> None:
        self.descriptor = bytearray(descriptor)
        self._parsed = ExtraBytesStruct.from_buffer_copy(descriptor)
        self.name = self._parsed.format_name()
        self.dtype = self._parsed.dtype()

    @classmethod
    def new(cls, name: str, data_type: int, description: str, options: int = 0) -> Self:
        """One with no minimum, maximum or scale."""
        head = bytes([0, 0, data_type, options])
        return cls(head + name.encode().ljust(156, b"\0") + description.encode().ljust(32, b"\0"))

    def rename(self, name: str) -> None:
        self.name = name
        self.descriptor[_NAME_SPAN] = name.encode().ljust(LONGEST_LAS_NAME, b"\0")

    def drop_range(self) -> None:
        if self._parsed.data_type:  # for undocumented bytes, the options are their number
            self.descriptor[_OPTIONS_AT] &= ~_HAS_RANGE
            self.descriptor[_RANGE_SPAN] = bytes(_RANGE_SPAN.stop - _RANGE_SPAN.start)


def _source_dimensions(layout: LasLayout, extra_size: int) -> list[_Dimension]:
    """The source's extra dimensions that the new ones follow."""
    first, *later = [vlr.data for vlr in layout.vlrs if vlr.key == EXTRA_BYTES] or [b""]
    data = first if len(first) % _DESCRIPTOR_SIZE == 0 else b""
    dimensions = []
    left = extra_size
    for start in range(0, len(data), _DESCRIPTOR_SIZE):
        dimension = _Dimension(data[start : start + _DESCRIPTOR_SIZE])
        if dimension.dtype.itemsize > left:  # described, but not in the points
            break
        dimensions.append(dimension)
        left -= dimension.dtype.itemsize
    # Most readers take only the first record, so new dimensions go before those of a later one. Bytes that nothing
    # describes keep their place, since that is all that their owner knows them by.
    while left > 0 and not later:
        is_first = all(dimension.name != "ExtraBytes" for dimension in dimensions)
        name = "ExtraBytes" if is_first else f"ExtraBytes{extra_size - left}"
        dimensions.append(_Dimension.new(name, 0, "Not described in the source", min(left, _MOST_UNDOCUMENTED)))
        left -= _MOST_UNDOCUMENTED
    return dimensions
