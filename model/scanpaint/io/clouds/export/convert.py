"""A cloud from another format as LAS 1.4 records, with every field that it has."""

import io
from collections.abc import Iterable, Iterator

import laspy
import numpy as np
from laspy.vlrs.vlrlist import VLRList

from scanpaint.cloud.frame import Axes
from scanpaint.cloud.options import UpAxis
from scanpaint.io.clouds.export.added import ADDED_TYPES, added_to
from scanpaint.io.clouds.export.las_record import LONGEST_LAS_NAME
from scanpaint.io.clouds.export.originals import distinct_names, lettered
from scanpaint.io.clouds.export.tile import LAS_WHITE, SourceTile
from scanpaint.io.clouds.formats.las import LasChunk
from scanpaint.io.clouds.formats.names import COLOURS
from scanpaint.io.clouds.formats.scan import Chunk

Limits = tuple[float, float]
_WHOLE_FIELDS = (
    *("classification", "return_number", "number_of_returns", "point_source_id", "user_data", "scanner_channel"),
    *("withheld", "synthetic", "key_point", "overlap", "scan_direction_flag", "edge_of_flight_line"),
)
"""LAS's own fields that another format's are copied into, if they fit."""
_MESH_RECORD = ("scanpaint", 3)
_COARSEST_DIGITS = 3
_FINEST_DIGITS = 6
_FINEST_DIGITS_OF_DEGREES = 9
_LARGEST_COORDINATE = 2e9
"""Of the integers that LAS stores, with a margin below 2**31."""
_LONGEST_WEEK_TIME = 2 * 604_800
"""Seconds. A survey that runs past the end of the GPS week may count on."""
_GPS_TIME_ADJUSTMENT = 1e9
"""Seconds that LAS takes from standard GPS time. Standard time passed this in 2011, and adjusted time will in 2043."""


class Conversion:
    """A LAS header for a tile, and its points as records. A value that does not fit is kept as original_<name>."""

    def __init__(self, source: SourceTile, intensity_limits: Limits | None) -> None:
        self._source = source
        self._scan = scan = source.scan
        self._header = header = laspy.LasHeader(version="1.4", point_format=7)
        header.generating_software = "scanpaint"
        header.global_encoding.wkt = True
        header.global_encoding.synthetic_return_numbers = "return_number" not in scan.names
        self._corner = self._choose_scales()
        self._copied = self._fitting_fields()
        if set(COLOURS) <= set(scan.names):
            self._copied += COLOURS
        self._limits = intensity_limits if "intensity" in scan.names else None
        if "intensity" in scan.names and not self._limits:
            self._copied.append("intensity")
        self._time_offset = self._choose_gps_time() if "gps_time" in scan.names else None
        if self._time_offset == 0:
            self._copied.append("gps_time")
        self._extra = self._add_extra_dimensions()

    def as_file(self) -> io.BytesIO:
        """A LAS file with the header and records, and no points."""
        las = laspy.LasData(self._header.copy())
        if (ply := self._source.ply) and ply.unread:
            las.evlrs = VLRList([laspy.VLR(*_MESH_RECORD, "PLY faces and lists", ply.unread_as_ply())])
        las.write(file := io.BytesIO())
        return file

    def chunks(self) -> Iterator[LasChunk]:
        intensities = _calibrated(self._source)
        for chunk in self._scan.chunks():
            records = self._records_of(chunk)
            if limits := self._limits:
                values = np.nan_to_num(next(intensities)[1], nan=limits[0])
                records["intensity"] = np.interp(values, limits, (0, LAS_WHITE)).round()
            yield LasChunk(chunk.xyz, chunk.fields, records)

    def _records_of(self, chunk: Chunk) -> np.ndarray:
        header = self._header
        points = laspy.PackedPointRecord.zeros(len(chunk), header.point_format)
        is_valid = chunk.xyz.is_valid
        xyz = np.where(is_valid[:, None], chunk.xyz[:], self._corner)
        points["X"], points["Y"], points["Z"] = np.round((xyz - header.offsets) / header.scales).astype(np.int32).T
        fields = {name: chunk.fields[name] for name in self._copied}
        fields["withheld"] = (fields.get("withheld", 0) != 0) | ~is_valid
        fields.setdefault("return_number", np.ones(len(xyz)))
        fields.setdefault("number_of_returns", fields["return_number"])
        if self._time_offset:
            fields["gps_time"] = chunk.fields["gps_time"].astype(np.float64) - self._time_offset
        for name, values in fields.items():
            points[name] = values.astype(header.point_format.dimension_by_name(name).dtype or np.uint8)
        for field, name in self._extra.items():
            points.array[name] = chunk.fields[field]
        return points.array

    def _choose_scales(self) -> np.ndarray:
        """Sets the header's offsets and scales, and returns the lowest corner.

        Each scale is the coarsest step that loses nothing; failing that, the finest that fits 32 bits.
        """
        errors = np.zeros((_FINEST_DIGITS_OF_DEGREES, 3))  # the most that rounding to so many decimals changes
        for chunk in self._scan.chunks():
            xyz = chunk.xyz[chunk.xyz.is_valid].T.copy()
            for digits in range(_COARSEST_DIGITS, len(errors)):
                errors[digits] = np.maximum(errors[digits], np.abs(xyz - xyz.round(digits)).max(axis=1, initial=0))
                if not errors[digits].any():
                    break
        bounds = self._source.tile.bounds @ (self._source.cloud.source.options.up or UpAxis.Z).rotation  # turned back
        low, high = np.sort(bounds, axis=0) if len(bounds) else np.zeros((2, 3))
        scales = []
        for axis, reach in enumerate((high - low) / 2 + 0.1**_COARSEST_DIGITS):
            in_degrees = axis < 2 and self._source.cloud.frame.axes == Axes.DEGREES
            finest = _FINEST_DIGITS_OF_DEGREES if in_degrees else _FINEST_DIGITS
            fitting = min(finest, int(np.floor(np.log10(_LARGEST_COORDINATE / reach))))
            is_exact = errors[:, axis] < 0.1**finest / 2
            scales.append(10.0 ** -next((n for n in range(_COARSEST_DIGITS, fitting) if is_exact[n]), fitting))
        self._header.offsets = ((low + high) / 2).round(_COARSEST_DIGITS)
        self._header.scales = np.array(scales)
        return low

    def _fitting_fields(self) -> list[str]:
        """Those of _WHOLE_FIELDS that the source has, and whose values LAS's own field can hold."""
        fitting = [name for name in _WHOLE_FIELDS if name in self._scan.names]
        for chunk in self._scan.chunks():
            for name in fitting.copy():
                values = chunk.fields[name]
                highest = self._header.point_format.dimension_by_name(name).max
                if not ((values >= 0) & (values <= highest) & (values % 1 == 0)).all():
                    fitting.remove(name)
        return fitting

    def _choose_gps_time(self) -> float | None:
        """Sets the header's kind of GPS time. Returns the seconds to take from each time, or None if they are not."""
        first = last = 0.0
        for chunk in self._scan.chunks():
            times = chunk.fields["gps_time"]
            times = np.r_[first, last, times[np.isfinite(times)].astype(np.float64)]
            first, last = times.min(), times.max()
        if first < -_GPS_TIME_ADJUSTMENT or last >= 2 * _GPS_TIME_ADJUSTMENT:
            return None
        if first < 0 or last >= _LONGEST_WEEK_TIME:
            self._header.global_encoding.gps_time_type = laspy.header.GpsTimeType.STANDARD
        return _GPS_TIME_ADJUSTMENT if last >= _GPS_TIME_ADJUSTMENT else 0

    def _add_extra_dimensions(self) -> dict[str, str]:
        """Describes the fields that LAS has none for, and returns their new names."""
        types = dict(self._scan.types) | {name: ADDED_TYPES[name] for name in added_to(self._scan)}
        point_format = self._header.point_format
        # numpy cannot write the colon of an E57 extension's name.
        wanted = {field: lettered(field).replace(":", "_") for field in types if field not in self._copied}
        names = distinct_names(wanted, [*point_format.dimension_names, *point_format.dtype().names], LONGEST_LAS_NAME)
        dimensions = []
        for field, name in names.items():
            whole = lettered(field).encode()  # the end of a name that is too long becomes the description
            description = whole[-LONGEST_LAS_NAME:].decode("ascii", "ignore") if len(whole) > len(name.encode()) else ""
            kind = np.dtype("u1") if types[field].kind == "b" else types[field].newbyteorder("=")
            dimensions.append(laspy.ExtraBytesParams(name, kind, description))
        self._header.add_extra_dims(dimensions)
        return names


def las_intensity_limits(sources: Iterable[SourceTile]) -> Limits | None:
    """The intensities that become 0 and 65535 in all of a scene's converted tiles. None if they fit as they are.

    Fractions of one get the same limits in every scene.
    """
    fits = True
    low, high = 0.0, 1.0
    for source in (one for one in sources if not one.is_las and "intensity" in one.tile.dimensions):
        scales = {(one.zero, one.gain) for one in source.cloud.source.calibrations if one.dimension == "intensity"}
        fits &= len(scales) <= 1
        for stored, values in _calibrated(source):
            fits = fits and bool(((stored >= 0) & (stored <= LAS_WHITE) & (stored == stored.round())).all())
            low = values.min(initial=low, where=np.isfinite(values))
            high = values.max(initial=high, where=np.isfinite(values))
    return None if fits else (low, high)


def _calibrated(source: SourceTile) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each chunk's intensity as stored, and on the scene's scale."""
    start = source.place.start
    for chunk in source.scan.chunks():
        stored = chunk.fields["intensity"]
        values = stored.astype(np.float64)
        for calibration in source.cloud.source.calibrations:
            if calibration.dimension == "intensity":
                rows = slice(max(calibration.points.start - start, 0), max(calibration.points.stop - start, 0))
                values[rows] = calibration.to_linear(values[rows])
        yield stored, values
        start += len(stored)
