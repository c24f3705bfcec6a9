"""Small survey files for tests, and a strict comparison of an export with its source."""

import struct
from pathlib import Path

import laspy
import numpy as np
from pyproj import CRS

from scanpaint.cloud.colours import PointColours
from scanpaint.io.clouds.export import export_cloud
from scanpaint.provenance import Provenance

UTM = np.array([456_000.0, 5_430_000.0, 110.0])
OLD_AERIAL = Path(__file__).parent / "fixtures/format-1/own-aerial.safetensors"
OLD_STREET = Path(__file__).parent / "fixtures/format-1/own-street.safetensors"
"""A street model without a point decoder."""
COLOURS = ("red", "green", "blue")


def random_points(count=200, seed=0):
    """In UTM, to the millimetre."""
    return (np.random.default_rng(seed).uniform(0, (30, 20, 5), (count, 3)) + UTM).round(3)


def yard():
    """Ground 30 m long with a wall across it at x = 10, and each point's intensity."""
    along, across = np.meshgrid(np.arange(1, 30, 0.08), np.arange(-5, 5, 0.08))
    side, up = np.meshgrid(np.arange(-5, 5, 0.04), np.arange(0, 4, 0.04))
    ground, wall = np.stack([along, across, 0 * along], -1), np.stack([0 * up + 10, side, up], -1)
    xyz = np.concatenate([ground.reshape(-1, 3), wall.reshape(-1, 3)])
    xyz += np.random.default_rng(0).uniform(-0.01, 0.01, xyz.shape)
    return xyz, 9000 + 5000 * np.sin(xyz[:, 1] * 2) + 6000 * xyz[:, 2]


def las_of(xyz, *, version="1.4", point_format=6, crs=25832, scales=(0.001,) * 3, extra=(), **fields):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.scales, header.offsets = np.array(scales), np.floor(xyz.min(axis=0)) if len(xyz) else np.zeros(3)
    header.add_extra_dims(list(extra))
    if crs:
        header.add_crs(CRS(crs))
    las = laspy.LasData(header)
    las.xyz = xyz
    for name, values in fields.items():
        las[name] = values
    return las


def write_las(path, xyz, **settings):
    las_of(xyz, **settings).write(path)
    return path


def in_source_order(cloud, values):
    return values[np.argsort(cloud.order)]


def file_points(cloud):
    return in_source_order(cloud, cloud.frame.to_file(cloud.points))


def export(cloud, target):
    """In one flat colour."""
    colours = PointColours(np.full((len(cloud), 3), 9, np.uint8), np.ones(len(cloud), np.uint8))
    return export_cloud(cloud, colours, target, provenance=Provenance(model="test", licence="none", month=6))[0]


def raw_records(path):
    """The bytes of each VLR and EVLR, found without laspy or scanpaint."""
    data, records = path.read_bytes(), []
    header_size, _, vlr_count = struct.unpack_from("<HII", data, 94)
    evlr_start, evlr_count = struct.unpack_from("<QI", data, 235) if data[25] >= 4 else (0, 0)
    for start, count, layout in ((header_size, vlr_count, "<H16sHH32s"), (evlr_start, evlr_count, "<H16sHQ32s")):
        for _ in range(count):
            _, user, number, length, _ = struct.unpack_from(layout, data, start)
            start += struct.calcsize(layout) + length
            records.append((layout, user.split(b"\0")[0], number, data[start - length : start]))
    return records


def read_las(path):
    is_first_scheme = "compressor-version-1" in path.name  # lazrs panics on it
    return laspy.read(path, laz_backend=laspy.LazBackend.Laszip if is_first_scheme else None)


def assert_only_colour_changed(source, export):
    before, after = read_las(source), laspy.read(export, laz_backend=laspy.LazBackend.Laszip)  # not the writer
    assert len(after) == len(before)
    unnamed = [name for name in before.points.array.dtype.names if name.startswith("ExtraBytes")]
    for name in set(before.points.array.dtype.names) - {*COLOURS, *unnamed}:
        assert after.points.array[name].tobytes() == before.points.array[name].tobytes(), name
    for name in unnamed:
        kept = [after.points.array[n].reshape(len(after), -1) for n in after.points.array.dtype.names if name in n]
        assert np.hstack(kept).tobytes() == before.points.array[name].tobytes()
    for name in ("scales", "offsets", "file_source_id", "uuid", "creation_date", "system_identifier"):
        assert np.array_equal(getattr(after.header, name), getattr(before.header, name)), name
    assert after.header.global_encoding.value == before.header.global_encoding.value
    assert np.allclose([after.header.mins, after.header.maxs], [after.xyz.min(axis=0), after.xyz.max(axis=0)], 0, 1e-6)
    if "red" in before.point_format.dimension_names and any(before[name].any() for name in COLOURS):
        assert all(np.array_equal(after[f"original_{name}"], before[name]) for name in COLOURS)
    written = raw_records(export)
    for kind, user, number, data in raw_records(source):
        if (user, number) == (b"LASF_Spec", 4):  # the extra dimensions' descriptions, which new ones follow
            assert any(record[1:3] == (user, number) and record[3].startswith(data) for record in written)
        elif user not in (b"laszip encoded", b"copc"):
            assert (kind, user, number, data) in written
