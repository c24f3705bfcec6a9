"""From one format to another: nothing is lost, and LAS is as its specification says."""

import io
import re
from dataclasses import replace

import laspy
import numpy as np
import plyfile
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from exports import export, fields_of, write_csv, write_ply
from scanpaint import ScanpaintError, read_cloud
from scanpaint.cloud.options import CloudOptions
from scanpaint.io.clouds.export import check_export
from scanpaint.io.clouds.export.originals import distinct_names
from scanpaint.io.clouds.formats import pts, text
from scanpaint.io.clouds.formats.scan import Chunk, StoredXyz
from survey_files import UTM, random_points, raw_records, write_las

XYZ = random_points()
COUNT = np.arange(200)


def with_ids(path, first):
    return write_las(path, XYZ, extra=[laspy.ExtraBytesParams("id", "u8")], id=COUNT.astype("u8") + np.uint64(first))


def test_ids_that_ply_would_round_are_refused_before_the_work(tmp_path):
    cloud = read_cloud(with_ids(tmp_path / "a.las", 2**53 - 150))
    check_export(cloud, tmp_path / "b.laz")
    for step in check_export, export:
        with pytest.raises(ScanpaintError, match=r"a\.las: .* round its field id;"):
            step(cloud, tmp_path / "b.ply")
    assert not (tmp_path / "b.ply").exists()


def test_ids_that_ply_can_hold_are_exact(tmp_path):
    ids = fields_of(*export(with_ids(tmp_path / "a.las", 2**53 - 199), tmp_path / "b.ply"))["id"]
    assert [int(value) for value in ids] == list(range(2**53 - 199, 2**53 + 1))


def test_las_keeps_the_64_bit_ids_of_a_pcd(tmp_path):
    header = "VERSION .7\nFIELDS x y z id\nSIZE 4 4 4 8\nTYPE F F F U\nCOUNT 1 1 1 1\nWIDTH 2\nHEIGHT 1\nPOINTS 2\n"
    (tmp_path / "a.pcd").write_text(f"{header}DATA ascii\n1 2 3 {2**63 + 1}\n4 5 6 7\n")
    assert fields_of(*export(tmp_path / "a.pcd", tmp_path / "b.laz"))["id"].tolist() == [2**63 + 1, 7]


def test_more_fields_than_las_holds_are_refused_before_the_work(tmp_path):
    cloud = read_cloud(write_ply(tmp_path / "a.ply", XYZ, **{f"shot_{number}": COUNT / 2 for number in range(352)}))
    check_export(cloud, tmp_path / "b.ply")
    with pytest.raises(ScanpaintError, match=r"a\.ply: LAS has no room for its 352 fields"):
        check_export(cloud, tmp_path / "b.laz")


def write_mesh(path, text=False):
    faces = np.array([(np.array([0, 1, 2]), 7), (np.array([1, 2, 3, 199]), 8)], [("vertex_indices", "O"), ("a", "u1")])
    views = np.array([np.arange(number % 3) for number in COUNT], object)
    face = plyfile.PlyElement.describe(faces, "face")
    return write_ply(path, XYZ, [face], ["TextureFile wall.png"], text, views=views, quality=COUNT / 4)


def assert_is_the_mesh(ply):
    assert [(list(indices), a) for indices, a in ply["face"].data] == [([0, 1, 2], 7), ([1, 2, 3, 199], 8)]
    assert [list(views) for views in ply["vertex"]["views"]] == [list(range(number % 3)) for number in COUNT]


@pytest.mark.filterwarnings("ignore:loadtxt")  # plyfile, of an empty list
@pytest.mark.parametrize("is_text", [False, True])
def test_a_mesh_stays_a_mesh(tmp_path, is_text):
    (first,) = export(write_mesh(tmp_path / "a.ply", is_text), tmp_path / "b.ply")
    ply = plyfile.PlyData.read(first, mmap=False)
    assert_is_the_mesh(ply)
    assert "TextureFile wall.png" in ply.comments and ply["vertex"]["quality"].tolist() == list(COUNT / 4)
    assert export(first, tmp_path / "c.ply")[0].read_bytes() == first.read_bytes()


def test_las_keeps_a_mesh_in_a_record(tmp_path):
    (record,) = laspy.read(*export(write_mesh(tmp_path / "a.ply"), tmp_path / "b.laz")).evlrs
    assert_is_the_mesh(plyfile.PlyData.read(io.BytesIO(record.record_data)))


@pytest.mark.parametrize("target", ["b.ply", "b.las"])
def test_a_mesh_is_not_clipped(tmp_path, target):
    cloud = read_cloud(write_mesh(tmp_path / "a.ply"))
    for step in check_export, export:
        with pytest.raises(ScanpaintError, match=r"a\.ply: dropping points or a clip box would break"):
            step(cloud, tmp_path / target, box=(tuple(UTM), tuple(UTM + 10)))


@pytest.mark.parametrize("target", ["b.ply", "b.las"])
def test_fields_whose_names_clash_are_all_kept(tmp_path, target):
    long = "distance_to_the_reference_surface_"
    names = ["a b", "a_b", "A_B", "a:b", "温度", "湿度", "é" * 20, f"{long}1", f"{long}2", "red", "scan_angle"]
    names += ["original_scan_angle", "Colour_Source"]
    source = write_csv(tmp_path / "a.csv", XYZ, **{name: COUNT + 1000 * n for n, name in enumerate(names, 1)})
    fields = fields_of(*export(source, tmp_path / target))
    kept = {values[0]: name for name, values in fields.items() if (values - values[0] == COUNT).all() and values[0]}
    assert sorted(kept) == [1000 * n for n in range(1, len(names) + 1)]
    assert kept[2000] == "a_b" and kept[12000] == "original_scan_angle"
    assert all(re.fullmatch(r"[A-Za-z]\w*" if target == "b.ply" else "[A-Za-z].*", name, re.ASCII) for name in fields)


@settings(max_examples=50)
@given(st.lists(st.text("aAé_2", min_size=1, max_size=12), unique=True))
def test_names_are_short_and_distinct(wanted):
    names = distinct_names({name: name for name in wanted}, ["a"], 8).values()
    assert len({name.lower() for name in names} - {"a"}) == len(wanted)
    assert all(len(name.encode()) <= 8 for name in names)


def test_the_members_of_an_array_do_not_replace_another_field(tmp_path):
    extra = [laspy.ExtraBytesParams("normal_0", "u1"), laspy.ExtraBytesParams("normal", "3u1")]
    source = write_las(tmp_path / "a.las", XYZ, extra=extra, normal_0=COUNT, normal=np.tile([1, 2, 3], (200, 1)))
    fields = fields_of(*export(source, tmp_path / "b.ply"))
    assert [fields[f"normal_{end}"][9] for end in ("0", "0_2", "1", "2")] == [9, 1, 2, 3]


def test_a_converted_file_has_wkt_1_and_claims_no_ranges(tmp_path):
    cloud = read_cloud(write_csv(tmp_path / "a.csv", XYZ, range=COUNT / 7), CloudOptions(crs="EPSG:25832"))
    (path,) = export(cloud, tmp_path / "b.las")
    records = {record[2]: record[3] for record in raw_records(path)}
    assert records[2112].startswith(b'PROJCS["ETRS89 / UTM zone 32N"')
    assert records[4][3] == 0 and not any(records[4][36:160])
    assert laspy.read(path).header.global_encoding.synthetic_return_numbers


def test_a_crs_that_wkt_1_cannot_express_is_still_written(tmp_path):
    source = write_csv(tmp_path / "a.csv", (XYZ - UTM) * (1e-5, 1e-5, 1) + (8, 49, 100))
    las = laspy.read(*export(read_cloud(source, CloudOptions(crs="EPSG:4979")), tmp_path / "b.las"))
    assert las.header.parse_crs().to_epsg() == 4979


@pytest.mark.parametrize(
    ("first", "is_adjusted", "written"),
    [(400_000, False, 400_000), (3.1e8, True, 3.1e8), (-5e7, True, -5e7), (1.31e9, True, 3.1e8), (1.7e15, False, 0)],
)
def test_gps_time_is_of_the_kind_that_the_header_says(tmp_path, first, is_adjusted, written):
    las = laspy.read(*export(write_csv(tmp_path / "a.csv", XYZ, gps_time=first + COUNT / 4), tmp_path / "b.las"))
    assert (las.header.global_encoding.gps_time_type, las.gps_time[0]) == (is_adjusted, written)
    np.testing.assert_array_equal(las["gps_time" if written == first else "original_gps_time"], first + COUNT / 4)


@pytest.mark.parametrize("name", ["intensity", "reflectance"])
@pytest.mark.parametrize("levels", [((0.1, 0.2), (0.1, 0.9)), ((0, 1), (1, 0.5)), ((100, 200), (100, 200.5))])
def test_tiles_share_one_intensity_scale(tmp_path, levels, name):
    values = [np.resize(pair, 200) for pair in levels]
    tiles = [
        write_csv(tmp_path / f"{n}.csv", XYZ + 30 * n, **{name: COUNT / 200} | {"intensity": values[n]}) for n in (0, 1)
    ]
    written = [fields_of(path) for path in export(tiles, tmp_path / "out")]
    stored = np.concatenate([fields["intensity"] for fields in written])
    np.testing.assert_allclose(stored, np.ravel(values) * 65535 / max(np.max(values), 1), atol=0.51)
    np.testing.assert_array_equal([fields["original_intensity"] for fields in written], values)


def stream(monkeypatch, reader):
    """Makes a reader give 30 points at a time."""
    read = reader.read

    def streaming(path, options):
        scan = read(path, options)
        whole = list(scan.chunks())
        joined = {name: np.concatenate([one.fields[name] for one in whole]) for name in scan.names}
        chunk = Chunk(StoredXyz(np.hstack([one.xyz.stored for one in whole])), joined)

        def chunks():
            for part in (slice(start, start + 30) for start in range(0, 200, 30)):
                fields = {name: values[part] for name, values in chunk.fields.items()}
                yield Chunk(StoredXyz(chunk.xyz.stored[:, part]), fields)

        return replace(scan, chunks=chunks)

    monkeypatch.setattr(reader, "read", streaming)


@pytest.mark.parametrize("target", ["b.laz", "b.ply"])
def test_a_reader_that_streams_gives_the_same_export(tmp_path, monkeypatch, target):
    xyz = XYZ.copy()
    xyz[-1] += (500, 0.00001, 0)
    source = write_csv(tmp_path / "a.csv", xyz, intensity=COUNT / 7, user_data=COUNT * 2, gps_time=COUNT * 1e4)
    whole = export(source, tmp_path / target)[0].read_bytes()
    stream(monkeypatch, text)
    assert export(source, tmp_path / target)[0].read_bytes() == whole


def test_a_reader_may_stream_across_its_stations(tmp_path, monkeypatch):
    intensity = np.r_[COUNT[:100] / 100, COUNT[:100] * 655]
    rows = [" ".join(map(str, row)) for row in np.column_stack([XYZ, intensity]).tolist()]
    (source := tmp_path / "a.pts").write_text("\n".join(["100", *rows[:100], "100", *rows[100:]]))
    whole = read_cloud(source)
    written = export(whole, tmp_path / "b.las")[0].read_bytes()
    stream(monkeypatch, pts)
    streamed = read_cloud(source)
    assert [one.gain > 1 for one in streamed.source.calibrations] == [True, False]
    assert streamed.source.calibrations == whole.source.calibrations
    np.testing.assert_array_equal(streamed.reflectance, whole.reflectance)
    assert export(streamed, tmp_path / "b.las")[0].read_bytes() == written
