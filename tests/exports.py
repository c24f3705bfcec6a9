"""Exports whose colours say which point they are for, and their fields whatever the format."""

import laspy
import numpy as np
import plyfile
from laspy.vlrs.vlrlist import VLRList

from scanpaint import read_cloud
from scanpaint.cloud.colours import PointColours
from scanpaint.io.clouds.export import export_cloud
from scanpaint.provenance import Provenance
from survey_files import COLOURS, las_of, random_points


def colour_of(place):
    """A colour that says which point of the source it is for."""
    return np.stack([place % 256, place // 256, 255 - place % 256], axis=1).astype(np.uint8)


def export(source, target, *, colour_source=1, shift=0, **options):
    """`colour_source` is one value, or one for each point of the source. `shift` gives other colours."""
    cloud = source if hasattr(source, "order") else read_cloud(source)
    sources = np.broadcast_to(colour_source, cloud.source_count)[cloud.order].astype(np.uint8)
    colours = PointColours(colour_of(cloud.order + shift), sources)
    return export_cloud(cloud, colours, target, provenance=Provenance(model="m", licence="l", month=3), **options)


def rgb_of(fields, name="{}"):
    return np.stack([fields[name.format(colour)] for colour in COLOURS], axis=1)


def fields_of(path):
    if path.suffix == ".ply":
        vertices = plyfile.PlyData.read(path, mmap=False)["vertex"].data
        return {name: vertices[name] for name in vertices.dtype.names}
    las = laspy.read(path)
    return {name: np.array(las[name]) for name in ("x", "y", "z", *las.point_format.dimension_names)}


def write_ply(path, xyz, elements=(), comments=(), text=False, **fields):
    columns = dict(zip("xyz", xyz.T, strict=True)) | fields
    vertices = np.rec.fromarrays(list(columns.values()), names=list(columns)).view(np.ndarray)
    vertex = plyfile.PlyElement.describe(vertices, "vertex")
    plyfile.PlyData([vertex, *elements], text=text, comments=comments).write(path)
    return path


def write_csv(path, xyz, **fields):
    header = ",".join(["x", "y", "z", *fields])
    rows = np.column_stack([xyz, *fields.values()])
    np.savetxt(path, rows, "%.17g", ",", header=header, comments="", encoding="utf-8")
    return path


def busy_las(version, point_format):
    """Every field is random, and there are extra dimensions and records that no library knows."""
    extra = [
        laspy.ExtraBytesParams("Deviation", "u2", "Pulse shape", no_data=[65535]),
        laspy.ExtraBytesParams("normal", "3i2", scales=[0.001] * 3, offsets=[0] * 3),
    ]
    las = las_of(random_points(), version=version, point_format=point_format, extra=extra)
    records = las.points.array
    noise = np.frombuffer(np.random.default_rng(0).bytes(records.nbytes), records.dtype)
    for name in records.dtype.names[3:]:
        records[name] = noise[name]
    if point_format >= 9:
        las.scanner_channel[:] = 0
    las.header.file_source_id, las.header.system_identifier = 77, "Scanner"
    las.vlrs.append(laspy.VLR("vendor", 42, "Calibration", b"\0\xff" * 50))
    if version == "1.4":
        las.evlrs = VLRList([laspy.VLR("vendor", 43, "Trajectory", bytes(range(256)) * 300)])
    return las
