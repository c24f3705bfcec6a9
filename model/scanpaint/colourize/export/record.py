"""A LAS point record with room for colour: where each of the source's bytes goes, and what is added."""

from __future__ import annotations

from dataclasses import dataclass

import laspy
import numpy as np
from laspy.vlrs.known import ExtraBytesStruct

from scanpaint.cloud.formats.las_layout import EXTRA_BYTES, Layout
from scanpaint.cloud.formats.scan import COLOURS
from scanpaint.colourize.export.paint import Paint

_WITH_COLOUR = {0: 2, 1: 3, 4: 5, 6: 7, 9: 10}
ADDED = {  # name: (type, its number in an extra bytes record, description)
    "colour_source": ("u1", 1, "0 grey, 1 made, 2 near, 3 photo"),
    "painted_reflectance": ("<f4", 9, "After edits, 0 to 1"),
} | {f"original_{colour}": ("<u2", 3, f"Measured {colour}") for colour in COLOURS}
_DESCRIPTOR_SIZE = 192


@dataclass(frozen=True)
class ColouredRecord:
    point_format: int
    dtype: np.dtype
    """Names only the fields that are written or read here."""
    copies: tuple[tuple[int, int, int], ...]
    """Runs of bytes: where each starts in the source, where it starts here, and its length."""
    descriptors: bytes
    """The first extra bytes record's new data."""
    keeps_original: bool

    @classmethod
    def after(cls, layout: Layout, keeps_original: bool) -> ColouredRecord:
        point_format = _WITH_COLOUR.get(layout.point_format, layout.point_format)
        before, after = laspy.PointFormat(layout.point_format).dtype(), laspy.PointFormat(point_format).dtype()
        size, growth = int(layout.header["point_size"]), after.itemsize - before.itemsize
        descriptors, offsets, described = _described(layout, size - before.itemsize)
        fields = {name: after.fields[name] for name in ("X", "Y", "Z", "intensity", "bit_fields", *COLOURS)}
        end = split = after.itemsize + described
        for name, (kind, number, description) in ADDED.items():
            if name in offsets:  # an earlier export's
                if offsets[name][0] != np.dtype(kind):
                    raise ValueError(f"the source already has a dimension {name}, which is not scanpaint's")
                fields[name] = (np.dtype(kind), after.itemsize + offsets[name][1])
            elif keeps_original or not name.startswith("original"):
                fields[name] = (np.dtype(kind), end)
                descriptors += _descriptor(name, number, 0, description)
                end += np.dtype(kind).itemsize
        colour_at, rest = fields["red"][1], size + growth - split
        copies = (
            (0, 0, colour_at),
            (colour_at, colour_at + growth, split - growth - colour_at),
            (size - rest, end, rest),
        )
        formats, places = zip(*fields.values(), strict=True)
        dtype = np.dtype({"names": list(fields), "formats": formats, "offsets": places, "itemsize": end + rest})
        return cls(point_format, dtype, copies, descriptors, keeps_original and "original_red" not in offsets)

    def fill(self, source: np.ndarray, paint: Paint) -> np.ndarray:
        """The bytes of the source's records, coloured."""
        data = np.zeros(len(source) * self.dtype.itemsize, np.uint8)
        records = data.view(self.dtype)
        for start, place, length in self.copies:
            if length:
                _run(records, place, length)[:] = _run(source, start, length)
        for channel, colour in enumerate(COLOURS):
            if self.keeps_original:
                records[f"original_{colour}"] = records[colour]
            records[colour] = paint.values["rgb"][:, channel] * np.uint16(257)
        for name in ("colour_source", "painted_reflectance"):
            records[name] = paint.values[name]
        if paint.intensity is not None:
            records["intensity"] = paint.intensity_over(records["intensity"])
        return data


def _run(records: np.ndarray, start: int, length: int) -> np.ndarray:
    field = {"names": ["run"], "formats": [f"V{length}"], "offsets": [start], "itemsize": records.itemsize}
    return records.view(np.dtype(field))["run"]  # type: ignore[call-overload]


def _described(layout: Layout, extra_size: int) -> tuple[bytes, dict[str, tuple[np.dtype, int]], int]:
    """The descriptors that new dimensions follow, the type and offset of each, and the bytes that they cover."""
    first = layout.find(EXTRA_BYTES)
    usable = first is not None and extra_size > 0 and len(first.data) % _DESCRIPTOR_SIZE == 0
    data, offsets, covered = first.data if first and usable else b"", {}, 0
    for start in range(0, len(data), _DESCRIPTOR_SIZE):
        entry = ExtraBytesStruct.from_buffer_copy(data, start)
        offsets[entry.format_name()] = entry.dtype(), covered
        covered += entry.dtype().itemsize
    # Most readers take only the first record, so new dimensions go before those of a later one. Bytes that nothing
    # describes keep their place, since that is all that their owner knows them by.
    if not any(record.key == EXTRA_BYTES and record is not first for record in (*layout.vlrs, *layout.evlrs)):
        while covered < extra_size:
            length = min(extra_size - covered, 7)  # laspy takes a greater length for flags
            name = "ExtraBytes" if "ExtraBytes" not in offsets else f"ExtraBytes{covered}"
            data += _descriptor(name, 0, length, "Not described in the source")
            offsets[name] = np.dtype(f"V{length}"), covered
            covered += length
    return data, offsets, covered


def _descriptor(name: str, kind: int, options: int, description: str) -> bytes:
    """With no minimum, maximum or scale."""
    return bytes([0, 0, kind, options]) + name.encode().ljust(156, b"\0") + description.encode().ljust(32, b"\0")
