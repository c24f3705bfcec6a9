"""E57: any number of scans, each with the pose that registers it. Pulses with no valid return are left out."""

from pathlib import Path

import numpy as np

from scanpaint.cloud.formats.counted import check_count
from scanpaint.cloud.formats.damage import damage_to
from scanpaint.cloud.formats.las_crs import parsed_crs
from scanpaint.cloud.formats.names import standard_name
from scanpaint.cloud.formats.scan import Scan, joined, narrowed
from scanpaint.cloud.options import CloudOptions
from scanpaint.errors import needing_extra

with needing_extra("formats"):
    from pye57 import E57, ScanHeader, libe57
    from pye57.utils import convert_spherical_to_cartesian

_CARTESIAN = ("cartesianX", "cartesianY", "cartesianZ")
_SPHERICAL = ("sphericalRange", "sphericalAzimuth", "sphericalElevation")
_NUMBERS = (libe57.FloatNode, libe57.IntegerNode, libe57.ScaledIntegerNode)
_BLOCK = 1 << 18


def read(path: Path, options: CloudOptions) -> Scan:
    with damage_to("scans"), E57(str(path)) as file:
        headers = [file.get_header(number) for number in range(file.scan_count)]
        # No scanner's point takes less than a byte.
        check_count(sum(header.point_count for header in headers), path.stat().st_size)
        scans = [_registered(_raw_fields(file, header), header) for header in headers if header.point_count]
        crs = parsed_crs(file.root["coordinateMetadata"].value()) if file.root.isDefined("coordinateMetadata") else None
    in_metres = crs and crs.axis_info and crs.axis_info[0].unit_conversion_factor == 1  # as E57's coordinates are
    return Scan.of_columns(joined(scans), crs if in_metres else None, (1, 1))


def _raw_fields(file: E57, header: ScanHeader) -> dict[str, np.ndarray]:
    """pye57's own buffers would cut colour to 8 bits, and leave out the fields that it does not know."""
    prototype = libe57.StructureNode(header.points.prototype())
    names = [name for name in header.point_fields if isinstance(prototype[name], _NUMBERS)]
    block, buffers = np.empty((len(names), _BLOCK)), libe57.VectorSourceDestBuffer()
    for name, values in zip(names, block, strict=True):
        buffers.append(libe57.SourceDestBuffer(file.image_file, name, values, _BLOCK, True, True))
    reader, parts = header.points.reader(buffers), []
    try:
        while count := reader.read():
            parts.append([narrowed(values[:count].copy()) for values in block])
    finally:
        reader.close()
    check_count(header.point_count, sum(len(part[0]) for part in parts))
    return {name: np.concatenate([part[number] for part in parts]) for number, name in enumerate(names)}


def _registered(fields: dict[str, np.ndarray], header: ScanHeader) -> dict[str, np.ndarray]:
    is_cartesian = set(_CARTESIAN) <= fields.keys()
    xyz = np.stack([fields.pop(name) for name in (_CARTESIAN if is_cartesian else _SPHERICAL)], axis=1, dtype=float)
    xyz = (xyz if is_cartesian else convert_spherical_to_cartesian(xyz)) @ header.rotation_matrix.T + header.translation
    if "isIntensityInvalid" in fields and "intensity" in fields:
        fields["intensity"] = np.where(fields.pop("isIntensityInvalid"), np.nan, fields["intensity"])
    invalid = fields.pop("cartesianInvalidState" if is_cartesian else "sphericalInvalidState", None)
    valid = slice(None) if invalid is None else invalid == 0
    columns = {standard_name(name): values for name, values in fields.items()} | dict(zip("xyz", xyz.T, strict=True))
    return {name: values[valid] for name, values in columns.items()}
