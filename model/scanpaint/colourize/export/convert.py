"""A cloud from another format as LAS 1.4, with every field that it has."""

import io

import laspy
import numpy as np

from scanpaint.cloud.formats.scan import COLOURS, Scan
from scanpaint.cloud.frame import Axes, LocalFrame
from scanpaint.colourize.export.record import ADDED

_COPIED = (
    *("intensity", "classification", "withheld", "gps_time"),
    *("return_number", "number_of_returns", "point_source_id", "user_data"),
)


def as_las(scan: Scan, frame: LocalFrame) -> bytes:
    """A value that does not fit its LAS field is kept whole, as original_<name>."""
    (chunk,) = scan.chunks()
    xyz, fields = chunk.xyz[:], dict(chunk.fields)
    valid = chunk.xyz.is_valid
    xyz[~valid] = xyz[valid][0] if valid.any() else 0
    header = laspy.LasHeader(version="1.4", point_format=7)
    header.generating_software = "scanpaint"
    if len(xyz):
        header.offsets = np.round((xyz.min(axis=0) + xyz.max(axis=0)) / 2, 3)
        finest = (9, 9, 6) if frame.axes == Axes.DEGREES else (6, 6, 6)
        header.scales = np.array([_scale(*axis) for axis in zip((xyz - header.offsets).T, finest, strict=True)])
    if frame.crs:
        header.add_crs(frame.crs)
    header.global_encoding.wkt = True

    standard = {"return_number": np.ones(len(xyz), np.uint8), "number_of_returns": np.ones(len(xyz), np.uint8)}
    if "colour_source" in fields:  # an earlier export, in whatever types its format had
        fields |= {name: fields[name].astype(kind) for name, (kind, *_) in ADDED.items() if name in fields}
    for name in (*_COPIED, *COLOURS):
        if name in fields and _fits(fields[name], header.point_format.dimension_by_name(name)):
            standard[name] = fields.pop(name)
    if "intensity" in fields:
        standard["intensity"] = _stretched(fields["intensity"])
    taken = {*header.point_format.dimension_names, *(header.point_format.dtype().names or ()), "x", "y", "z"}
    extra = {_free_name(name, taken): values for name, values in fields.items()}
    header.add_extra_dims([laspy.ExtraBytesParams(name, _storable(values.dtype)) for name, values in extra.items()])

    las = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(len(xyz), header=header))
    las.X, las.Y, las.Z = np.round((xyz - header.offsets) / header.scales).astype(np.int32).T
    standard["withheld"] = standard.get("withheld", np.zeros(len(xyz))).astype(bool) | ~valid
    for name, values in standard.items():
        las[name] = values.astype(header.point_format.dimension_by_name(name).dtype or np.uint8)
    for name, values in extra.items():
        las.points.array[name] = values
    written = io.BytesIO()
    las.write(written)
    return written.getvalue()


def _scale(values: np.ndarray, finest: int) -> float:
    """The coarsest step, from a thousandth, that loses nothing; failing that, the finest that fits 32 bits."""
    fitting = min(finest, int(np.floor(np.log10(2e9 / max(np.abs(values).max(), 1e-9)))))
    for digits in range(3, fitting):
        if np.abs(values - values.round(digits)).max() < 0.1**finest / 2:
            return 10.0**-digits
    return 10.0**-fitting


def _fits(values: np.ndarray, dimension: laspy.DimensionInfo) -> bool:
    if dimension.kind == laspy.DimensionKind.FloatingPoint:
        return values.dtype.kind == "f" or values.dtype.itemsize <= 4
    return bool(((values >= dimension.min) & (values <= dimension.max) & (values == np.round(values))).all())


def _stretched(values: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values.astype(np.float64), posinf=0, neginf=0)
    values -= min(values.min(), 0)
    return (values * (65535 / max(values.max(), 1e-30))).round()


def _free_name(name: str, taken: set[str]) -> str:
    """At most 32 bytes, and without the colon of E57's extensions, which numpy cannot write."""
    name = name.replace(":", "_").encode()[:32].decode(errors="ignore") or "unnamed"
    free, number = f"original_{name}"[:32] if name in taken else name, 1
    while free in taken:
        free, number = f"{name[:8]}_{number}", number + 1
    taken.add(free)
    return free


def _storable(dtype: np.dtype) -> np.dtype:
    return np.dtype("u1") if dtype.kind == "b" else dtype.newbyteorder("=")
