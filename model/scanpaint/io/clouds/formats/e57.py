"""E57: any number of scans, each with the pose that registers it. Pulses with no valid return are left out."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import needing_extra, wrap_parse_errors
from scanpaint.io.clouds.crs import parsed_crs
from scanpaint.io.clouds.formats.counted import check_count
from scanpaint.io.clouds.formats.names import standard_name
from scanpaint.io.clouds.formats.scan import Scan
from scanpaint.io.clouds.formats.spool import BATCH, Spool, narrowed

with needing_extra("formats"):
    from pye57 import E57, ScanHeader, libe57
    from pye57.utils import convert_spherical_to_cartesian

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_NUMBERS = (libe57.FloatNode, libe57.IntegerNode, libe57.ScaledIntegerNode)
_USUAL_TOPS = {1, 100, *(2**bits - less for bits in range(7, 17) for less in (0, 1))}
"""The upper ends of scanners' intensity ranges."""


def read(path: Path, options: CloudOptions) -> Scan:
    with wrap_parse_errors("scans"), E57(str(path)) as file:
        headers = [header for header in map(file.get_header, range(file.scan_count)) if header.point_count]
        # No scanner's point takes less than a byte.
        check_count(sum(header.point_count for header in headers), path.stat().st_size)
        spool = Spool()
        for header in headers:
            intensities = []
            for fields in _raw_batches(file, header):
                if "intensity" in fields:
                    intensities += [fields["intensity"].min(), fields["intensity"].max()]
                spool.add(_registered(fields, header))
            spool.end_station(_intensity_limits(header, np.array(intensities, float) if intensities else None))
        crs = parsed_crs(file.root["coordinateMetadata"].value()) if file.root.isDefined("coordinateMetadata") else None
    in_metres = crs and crs.axis_info and crs.axis_info[0].unit_conversion_factor == 1  # as E57's coordinates are
    return spool.scan(crs=crs if in_metres else None, metres_per_unit=(1, 1))


def _raw_batches(file: E57, header: ScanHeader) -> Iterator[dict[str, np.ndarray]]:
    """Every numeric field of a scan. pye57's own buffers would cut colour to 8 bits, and omit unknown fields."""
    prototype = libe57.StructureNode(header.points.prototype())
    arrays = {
        name: np.empty(BATCH, np.longlong if isinstance(prototype[name], libe57.IntegerNode) else np.float64)
        for name in header.point_fields
        if isinstance(prototype[name], _NUMBERS)
    }
    buffers = libe57.VectorSourceDestBuffer()
    for name, values in arrays.items():
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, values, BATCH, True, True))
    held = 0
    with closing(header.points.reader(buffers)) as reader:
        while count := reader.read():
            held += count
            yield {name: narrowed(values[:count].copy()) for name, values in arrays.items()}
    check_count(header.point_count, held)


def _numbers(header: ScanHeader, structure: str, names: Iterable[str]) -> list[float]:
    """A structure's members by name, since they can be in any order. One that is missing is 0."""
    nodes = (header[path] if header.node.isDefined(path := f"{structure}/{name}") else None for name in names)
    return [0.0 if node is None else float(getattr(node, "scaledValue", node.value)()) for node in nodes]


def _intensity_limits(header: ScanHeader, values: np.ndarray | None) -> tuple[float, float] | None:
    """The scanner's range. Many writers put the extremes of the points there, which tell nothing of the scale."""
    low, high = _numbers(header, "intensityLimits", ("intensityMinimum", "intensityMaximum"))
    if values is None or not (low < high and low <= 0 and high - low < 2**32):
        return None
    is_usual = high in _USUAL_TOPS and low in (0, -high, -high - 1)
    slack = 1e-3 * (high - low)  # for limits that were rounded
    if values.min() < low - slack or values.max() > high + slack or (values.max() > high - slack and not is_usual):
        return None
    return low, high


def _turned_axes(quaternion: list[float]) -> np.ndarray:
    """The axes after a rotation, as rows. scipy's `Rotation` fails while another thread is importing torch."""
    *vector, scalar = np.divide(quaternion, np.linalg.norm(quaternion))
    axes = np.eye(3)
    return axes + 2 * np.cross(vector, np.cross(vector, axes) + scalar * axes)


def _registered(fields: dict[str, np.ndarray], header: ScanHeader) -> dict[str, np.ndarray]:
    is_cartesian = set(_CARTESIAN) <= fields.keys()
    xyz = np.stack([fields.pop(name) for name in (_CARTESIAN if is_cartesian else _SPHERICAL)], axis=1, dtype=float)
    xyz = xyz if is_cartesian else convert_spherical_to_cartesian(xyz)
    if any(quaternion := _numbers(header, "pose/rotation", "xyzw")):
        xyz = xyz @ _turned_axes(quaternion)
    xyz += _numbers(header, "pose/translation", "xyz")
    if "isIntensityInvalid" in fields and "intensity" in fields:
        fields["intensity"] = np.where(fields.pop("isIntensityInvalid"), np.nan, fields["intensity"])
    invalid = fields.pop("cartesianInvalidState" if is_cartesian else "sphericalInvalidState", None)
    valid = slice(None) if invalid is None else invalid == 0
    columns = {standard_name(name): values for name, values in fields.items()} | dict(zip("xyz", xyz.T, strict=True))
    return {name: values[valid] for name, values in columns.items()}
