"""COPC, as laspy's reader and LASzip see it."""

import laspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from laspy.copc import Bounds

from exports import busy_las, colour_of, export, rgb_of, write_csv
from scanpaint import ScanpaintError, read_cloud
from scanpaint.cloud.cloud import Tile
from scanpaint.io.clouds.export import copc, octree
from scanpaint.io.clouds.export.originals import is_recoloured
from scanpaint.progress import silent
from scanpaint.runtime import out_of_core
from survey_files import UTM, las_of, random_points, raw_records, write_las, yard

LASZIP = laspy.LazBackend.Laszip


@pytest.fixture
def small_nodes(monkeypatch):
    monkeypatch.setattr(octree, "_LARGEST_LEAF", 300)
    monkeypatch.setattr(copc, "_BATCH", 5000)


def by_place(las):
    return las.points[np.lexsort([las.X, las.Y, las.Z])]


@pytest.mark.parametrize(("version", "point_format"), [("1.1", 0), ("1.2", 3), ("1.4", 1), ("1.4", 6), ("1.4", 8)])
def test_it_holds_what_laz_holds(tmp_path, version, point_format):
    busy_las(version, point_format).write(source := tmp_path / "a.las")
    (plain,), (path,) = (export(source, tmp_path / name) for name in ("b.laz", "b.copc.laz"))
    las = laspy.read(path, laz_backend=LASZIP)
    assert (las.header.version, las.header.parse_crs().to_epsg()) == ("1.4", 25832)
    assert las.header.global_encoding.wkt and las.point_format.id in (7, 8)
    assert path.read_bytes()[377:381] == b"copc"  # by which readers know it
    before, after = by_place(laspy.read(plain)), by_place(las)
    for name in before.point_format.dimension_names:
        if name == "scan_angle_rank":
            np.testing.assert_allclose(after.scan_angle * 0.006, before[name], atol=0.0031)
        else:
            np.testing.assert_array_equal(after[name], before[name], name)
    assert {record for record in raw_records(source) if record[1] == b"vendor"} <= set(raw_records(path))
    assert not is_recoloured(path, Tile.stamp_of(path))


def test_a_query_gets_a_place_or_an_even_sample(tmp_path, small_nodes):
    xyz = (yard()[0] + UTM).round(3)
    (path,) = export(write_las(tmp_path / "a.las", xyz, gps_time=np.arange(len(xyz)) + 5.0), tmp_path / "b.copc.laz")
    with laspy.CopcReader.open(path) as reader:
        assert (reader.copc_info.gps_min, reader.copc_info.gps_max) == (5, len(xyz) + 4)
        low, high = UTM + np.array([8.0005, -1.0005, -1]), UTM + np.array([12.0005, 2.0005, 1.0005])
        found = reader.query(Bounds(low - 0.01, high + 0.01))
        places = (found.gps_time - 5).astype(int)
        assert set(np.flatnonzero(((xyz >= low) & (xyz <= high)).all(axis=1))) <= set(places)
        assert len(found) < len(xyz) / 10
        np.testing.assert_array_equal(rgb_of(found), colour_of(places).astype(int) * 257)

        root, spacing = reader.query(level=0), reader.copc_info.spacing
        corner = reader.copc_info.center - reader.copc_info.halfsize
        cells = [
            np.unique((points - corner) // spacing, axis=0) for points in (xyz, xyz[(root.gps_time - 5).astype(int)])
        ]
        assert len(cells[0]) == pytest.approx(len(cells[1]), rel=0.01) == pytest.approx(len(root), rel=0.01)


@given(
    st.integers(1, 2000),
    st.tuples(*[st.sampled_from([0, 0.01, 3, 2000])] * 3),
    st.integers(0, 99),
)
def test_each_point_lies_in_its_node_once(count, size, seed):
    xyz = (np.random.default_rng(seed).random((count, 3)) ** 3 * size + UTM).round(3)
    las = las_of(xyz)
    las.update_header()
    header = {"scale": las.header.scales, "offset": las.header.offsets}
    header["extent"] = np.column_stack([las.header.maxs, las.header.mins])
    las.point_source_id = np.arange(count)
    stored = las.points.array
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(octree, "_LARGEST_LEAF", 50)
        patch.setattr(out_of_core, "CHUNK", 512)
        tree = octree.Octree(stored.view(f"V{stored.itemsize}"), header, out_of_core.IN_MEMORY, "", silent)
        nodes = {key: records.view(stored.dtype)["point_source_id"] for key, records in tree.nodes()}
    assert sorted(np.concatenate(list(nodes.values()))) == list(range(count))
    for (level, *cube), points in nodes.items():
        assert level == 0 or (level - 1, *(n // 2 for n in cube)) in nodes
        within = (xyz[points] - tree.centre + tree.half_size) / (2 * tree.half_size / 2**level) - cube
        assert ((within > -1e-3) & (within < 1.001)).all()


def test_it_is_the_same_out_of_core(tmp_path, small_nodes, monkeypatch):
    source = write_las(tmp_path / "a.las", np.random.default_rng(0).permutation(yard()[0]) + UTM)
    (in_memory,) = export(source, tmp_path / "b.copc.laz")
    monkeypatch.setattr(out_of_core, "CHUNK", 4096)
    with out_of_core.Scratch(tmp_path, out_of_core.MemoryLimits(0, 0, copies_views=True)) as scratch:
        (on_disk,) = export(read_cloud(source, scratch=scratch), tmp_path / "c.copc.laz")
    assert on_disk.read_bytes() == in_memory.read_bytes()


def test_tiles_get_a_file_each_even_outside_the_clip_box(tmp_path):
    xyz = random_points()
    tiles = write_csv(tmp_path / "west.csv", xyz), write_csv(tmp_path / "east.csv", xyz + np.array([100, 0, 0]))
    box = tuple(UTM - 1), tuple(UTM + 50)
    for _ in range(2):  # the second replaces the first, which it knows by its checksum
        paths = export(list(tiles), tmp_path / "site.COPC.laz", box=box, ending="-may")
    assert [path.name for path in paths] == ["site-west-may.COPC.laz", "site-east-may.COPC.laz"]
    assert [len(laspy.read(path, laz_backend=LASZIP)) for path in paths] == [200, 0]
    with laspy.CopcReader.open(paths[0]) as reader:
        assert len(reader.query()) == 200


def test_an_export_of_it_keeps_one_index_or_none(tmp_path):
    (first,) = export(write_las(tmp_path / "a.las", random_points()), tmp_path / "b.copc.laz")
    for name, records in ("c.copc.laz", [1, 1000]), ("c.laz", []):
        (again,) = export(first, tmp_path / name)
        assert [number for _, user, number, _ in raw_records(again) if user == b"copc"] == records
        assert "original_red" not in laspy.read(again).point_format.dimension_names


def test_heights_keep_their_datum_when_keys_become_wkt(tmp_path):
    las = las_of(random_points(), version="1.2", point_format=1, crs=None)
    keys = [(1, 1, 0, 3), (1024, 0, 1, 1), (3072, 0, 1, 25832), (4096, 0, 1, 7837)]
    las.vlrs.append(laspy.VLR("LASF_Projection", 34735, "", np.array(keys, "<u2").tobytes()))
    las.write(tmp_path / "a.las")
    crs = laspy.read(*export(tmp_path / "a.las", tmp_path / "b.copc.laz")).header.parse_crs()
    assert [part.to_epsg() for part in crs.sub_crs_list] == [25832, 7837]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"point_format": 9}, "waveforms"),
        ({"point_format": 0, "extra": [laspy.ExtraBytesParams("gps_time", "f8")]}, "called gps_time"),
    ],
)
def test_what_it_cannot_hold_is_refused(tmp_path, options, cause):
    with pytest.raises(ScanpaintError, match=rf"a\.las: COPC .*{cause}"):
        export(write_las(tmp_path / "a.las", random_points(), **options), tmp_path / "b.copc.laz")
