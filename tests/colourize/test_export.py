import io
import json
import multiprocessing
import os
import re
import resource
import signal
import struct
import threading
from pathlib import Path

import laspy
import numpy as np
import plyfile
import pytest
from laspy.vlrs.vlrlist import VLRList
from pyproj import CRS

from exports import busy_las, colour_of, export, fields_of, rgb_of, write_csv, write_ply
from scanpaint import Edit, ScanpaintError, read_cloud
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.scene import as_scene
from scanpaint.errors import Cancelled
from scanpaint.io.clouds.export import check_export
from scanpaint.io.clouds.formats import las as las_format
from survey_files import UTM, assert_only_colour_changed, in_source_order, las_of, random_points, raw_records, write_las

XYZ = random_points()


@pytest.mark.parametrize(("source", "target"), [("a.las", "b.laz"), ("a.laz", "b.las")])
@pytest.mark.parametrize(
    ("version", "point_format"),
    [
        ("1.1", 0),
        ("1.1", 1),
        ("1.2", 2),
        ("1.2", 3),
        ("1.3", 4),
        ("1.3", 5),
        *(("1.4", n) for n in (1, 6, 7, 8, 9, 10)),
    ],
)
def test_only_colour_changes(tmp_path, monkeypatch, version, point_format, source, target):
    monkeypatch.setattr(las_format, "CHUNK_BYTES", 250)
    busy_las(version, point_format).write(tmp_path / source)
    (path,) = export(tmp_path / source, tmp_path / target)
    assert_only_colour_changed(tmp_path / source, path)
    las, drawn = laspy.read(path), np.sort(read_cloud(tmp_path / source).order)
    assert las.header.parse_crs().to_epsg() == 25832
    assert 0 < len(drawn) < 200 and np.flatnonzero(las.colour_source).tolist() == drawn.tolist()
    np.testing.assert_array_equal(rgb_of(las)[drawn], colour_of(drawn).astype(int) * 257)
    assert json.loads(las.vlrs.get_by_id("scanpaint")[0].record_data)["month"] == 3


def test_a_second_export_keeps_the_measured_colour_and_does_not_grow(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, point_format=7, red=np.arange(200))
    (first,) = export(source, tmp_path / "b.las")
    (second,) = export(first, tmp_path / "c.las")
    assert laspy.read(second).original_red.tolist() == list(range(200))
    assert second.read_bytes() == first.read_bytes()


def test_generated_colour_is_never_kept_as_measured(tmp_path):
    (first,) = export(write_las(tmp_path / "a.las", XYZ), tmp_path / "b.ply")
    assert "original_red" not in laspy.read(*export(first, tmp_path / "c.las")).point_format.dimension_names


def test_waveforms_follow_their_points(tmp_path):
    source = tmp_path / "a.las"
    las_of(XYZ, version="1.3", point_format=4).write(source)
    waves, data = b"\0\0LASF_Spec".ljust(60, b"\0") + b"echoes", bytearray(source.read_bytes())
    struct.pack_into("<Q", data, 227, len(data))
    source.write_bytes(data + waves)
    source.with_suffix(".wdp").write_bytes(b"more echoes")
    written = export(source, tmp_path / "b.las")[0].read_bytes()
    assert written[struct.unpack_from("<Q", written, 227)[0] :] == waves
    assert (tmp_path / "b.wdp").read_bytes() == b"more echoes"


def test_waveforms_that_laz_would_corrupt_are_refused(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, point_format=9, scanner_channel=np.arange(200) % 2)
    with pytest.raises(ScanpaintError, match=r"export to \.las"):
        export(source, tmp_path / "b.laz")


def test_edits_reach_the_intensity_only_on_request(tmp_path):
    source, box = write_las(tmp_path / "a.las", XYZ, intensity=np.arange(200)), (tuple(UTM - 1), tuple(UTM + 10))
    inside, edits = (XYZ < UTM + 10).all(axis=1), [Edit(reflectance=1, box=box)]
    kept = laspy.read(*export(source, tmp_path / "b.las", edits=edits))
    assert kept.intensity.tolist() == list(range(200)) and (kept.painted_reflectance[inside] == 1).all()
    replaced = laspy.read(*export(source, tmp_path / "c.las", edits=edits, replace_intensity=True))
    assert (replaced.intensity[inside] >= 180).all() and (replaced.intensity == kept.intensity)[~inside].all()


def test_a_box_limits_the_points(tmp_path):
    source, inside = write_las(tmp_path / "a.las", XYZ), (XYZ < UTM + 10).all(axis=1)
    las = laspy.read(*export(source, tmp_path / "b.laz", box=(tuple(UTM - 1), tuple(UTM + 10))))
    np.testing.assert_allclose(las.xyz, XYZ[inside], rtol=0, atol=1e-6)
    np.testing.assert_array_equal(rgb_of(las) >> 8, colour_of(np.flatnonzero(inside)))
    with pytest.raises(ScanpaintError, match="no point lies inside"):
        export(source, tmp_path / "c.laz", box=((0, 0, 0), (1, 1, 1)))
    assert not (tmp_path / "c.laz").exists()


def test_ply_holds_exact_coordinates_and_the_other_fields(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, gps_time=np.arange(200) / 3)
    ply = plyfile.PlyData.read(*export(source, tmp_path / "b.ply"))
    np.testing.assert_array_equal(np.column_stack([ply["vertex"][axis] for axis in "xyz"]), laspy.read(source).xyz)
    np.testing.assert_array_equal(rgb_of(ply["vertex"]), colour_of(np.arange(200)))
    np.testing.assert_array_equal(ply["vertex"]["gps_time"], np.arange(200) / 3)
    assert ply.comments[0].startswith("Synthetic colour")


@pytest.mark.parametrize(("target", "names"), [("out", ["out/a.las", "out/b.laz"]), ("o.las", ["o-a.las", "o-b.las"])])
def test_each_tile_gets_its_own_file(tmp_path, target, names):
    tiles = [
        write_las(tmp_path / "a.las", XYZ[:50]),
        write_las(tmp_path / "b.laz", XYZ[50:], version="1.2", point_format=0),
    ]
    paths = export(tiles, tmp_path / target)
    assert paths == [tmp_path / name for name in names]
    for tile, path in zip(tiles, paths, strict=True):
        assert_only_colour_changed(tile, path)
    np.testing.assert_array_equal(
        np.concatenate([rgb_of(laspy.read(p)) for p in paths]) >> 8, colour_of(np.arange(200))
    )


def test_the_input_is_never_overwritten_under_any_name(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ)
    (tmp_path / "soft.las").symlink_to(source)
    os.link(source, tmp_path / "hard.las")
    for target in source, tmp_path, tmp_path / "soft.las", tmp_path / "hard.las":
        with pytest.raises(ScanpaintError, match="never overwritten"):
            export(source, target)
    assert all(user != b"scanpaint" for _, user, *_ in raw_records(source))


def test_a_source_that_changed_is_not_given_the_old_colours(tmp_path):
    cloud = read_cloud(write_las(tmp_path / "a.las", XYZ))
    write_las(tmp_path / "a.las", XYZ[1:])
    with pytest.raises(ScanpaintError, match="changed since it was opened"):
        export(cloud, tmp_path / "b.las")


def test_cancelling_at_the_last_tile_leaves_every_earlier_output(tmp_path):
    tiles = [write_las(tmp_path / name, XYZ) for name in ("a.las", "b.las")]
    earlier = export(tiles[:1], tmp_path / "o-a.las")[0].stat()

    def cancel(step, done):
        if "o-b" in step:
            raise Cancelled

    with pytest.raises(Cancelled):
        export(tiles, tmp_path / "o.las", progress=cancel)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.las", "b.las", "o-a.las"]
    assert (tmp_path / "o-a.las").stat().st_ino == earlier.st_ino


@pytest.mark.parametrize("name", ["b.las", "b.laz", "b.ply"])
def test_a_full_disk_leaves_the_earlier_output(tmp_path, name):
    cloud = read_cloud(write_las(tmp_path / "a.las", random_points(200_000)))
    (target,) = export(cloud, tmp_path / name)
    earlier, limits = target.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(earlier) // 2, limits[1]))
    try:
        with pytest.raises(ScanpaintError, match=f"{name}: (File too large|writing failed)"):
            export(cloud, target)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert target.read_bytes() == earlier and len(list(tmp_path.iterdir())) == 2


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_leaves_the_earlier_output(tmp_path, monkeypatch):
    monkeypatch.setattr(las_format, "CHUNK_BYTES", 600)
    cloud = read_cloud(write_las(tmp_path / "a.las", XYZ))
    (target := tmp_path / "b.las").write_text("earlier")

    def die_halfway(step, done):
        if done > 0.5:
            os.kill(os.getpid(), signal.SIGKILL)

    job = multiprocessing.get_context("fork").Process(target=lambda: export(cloud, target, progress=die_halfway))
    job.start()
    job.join()
    assert (job.exitcode, target.read_text()) == (-signal.SIGKILL, "earlier")


@pytest.mark.parametrize("target", ["o.laz", "o.ply"])
def test_empty_tiles_and_mixed_formats_are_exported_too(tmp_path, target):
    (tmp_path / "c.pts").write_text("0\n")
    np.savetxt(tmp_path / "d.xyz", XYZ[:5])
    write_las(tmp_path / "a.laz", XYZ[:0])
    write_las(tmp_path / "b.las", XYZ)
    assert [tile.count for tile in read_cloud(export(sorted(tmp_path.iterdir()), tmp_path / target)).source.tiles] == [
        0,
        200,
        0,
        5,
    ]


PAINTED = (XYZ < UTM + 10).all(axis=1)
PAINT = [Edit(reflectance=1, box=(tuple(UTM - 1), tuple(UTM + 10)))]
STRENGTH = np.random.default_rng(0).uniform(0.1, 0.4, 200)


def with_reflectance(path, intensity):
    extra = [laspy.ExtraBytesParams("Reflectance", "f4", "dB")]
    return write_las(path, XYZ, extra=extra, intensity=intensity, Reflectance=10 * np.log10(STRENGTH))


@pytest.mark.parametrize("suffix", [".las", ".ply"])
@pytest.mark.parametrize(
    "make",
    [
        lambda folder: with_reflectance(folder / "a.las", (STRENGTH * 3000).astype(int)),
        lambda folder: with_reflectance(folder / "a.las", np.zeros(200, int)),
        lambda folder: write_csv(folder / "a.csv", XYZ, intensity=STRENGTH),
        lambda folder: write_csv(folder / "a.csv", XYZ, intensity=(STRENGTH * 4096 - 2048).round()),
        lambda folder: write_ply(folder / "a.ply", XYZ, intensity=STRENGTH, reflectance=STRENGTH[::-1]),
    ],
)
def test_only_painted_points_get_a_new_intensity(tmp_path, make, suffix):
    cloud = read_cloud(make(tmp_path))
    kept = fields_of(*export(cloud, tmp_path / f"b{suffix}", edits=PAINT))
    replaced = fields_of(*export(cloud, tmp_path / f"c{suffix}", edits=PAINT, replace_intensity=True))
    before, after = kept.pop("intensity"), replaced.pop("intensity")
    np.testing.assert_array_equal(after[~PAINTED], before[~PAINTED])
    assert after[PAINTED].min() >= before.max() and (after[PAINTED] > before[PAINTED]).mean() > 0.9
    np.testing.assert_equal(replaced, kept)


@pytest.mark.parametrize("suffix", [".las", ".ply"])
def test_paint_gets_the_intensity_of_a_surface_that_is_as_bright(tmp_path, suffix):
    source = with_reflectance(tmp_path / "a.las", (STRENGTH * 3000).round())
    edits = [PAINT[0].changed(reflectance=0.3)]
    fields = fields_of(*export(source, tmp_path / f"b{suffix}", edits=edits, replace_intensity=True))
    scene = as_scene(read_cloud(source))
    gain = in_source_order(scene, scene.intensity_at(slice(None), np.full(len(scene), 0.3, "f4")) / scene.intensity)
    np.testing.assert_allclose(fields["intensity"][PAINTED], (STRENGTH * 3000 * gain)[PAINTED], rtol=0.01)


@pytest.mark.parametrize("suffix", [".las", ".ply"])
@pytest.mark.parametrize(
    ("crs", "start", "step", "scales"),
    [
        (4978, (4_085_800, 1_200_300, 4_731_900), 1, (0.001,) * 3),
        (4978, (-2_694_000, -4_293_600, 3_857_900), 1, (0.001,) * 3),
        (4326, (16.37, 78.2, 200), (3e-3, 1e-3, 1), (1e-8, 1e-8, 0.001)),
        (2263, (987_000, 210_000, 30), 3, (0.001,) * 3),
    ],
)
def test_a_box_is_level_whatever_the_axes_of_the_file(tmp_path, crs, start, step, scales, suffix):
    xyz = start + np.random.default_rng(0).uniform(0, 30, (2000, 3)) * step
    cloud = read_cloud(write_las(tmp_path / "a.las", xyz, crs=crs, scales=scales, gps_time=np.arange(2000)))
    low, high = np.quantile(cloud.points, [0.2, 0.8], axis=0)
    shown = np.sort(cloud.order[((cloud.points >= low) & (cloud.points <= high)).all(axis=1)])
    box = tuple(map(tuple, cloud.frame.to_file([low, high])))
    assert fields_of(*export(cloud, tmp_path / f"b{suffix}", box=box))["gps_time"].tolist() == shown.tolist()


def test_points_on_the_sides_of_a_box_are_inside(tmp_path):
    box = tuple(XYZ.max(axis=0)), tuple(XYZ.min(axis=0))
    assert len(laspy.read(*export(write_las(tmp_path / "a.las", XYZ), tmp_path / "b.las", box=box))) == 200


def test_a_clipped_export_claims_no_range_that_it_may_lack(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, extra=[laspy.ExtraBytesParams("range", "f4")], range=np.arange(200))
    assert laspy.read(source).vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0].options & 0b110
    las = laspy.read(*export(source, tmp_path / "b.las", box=PAINT[0].box))
    assert not las.vlrs.get("ExtraBytesVlr")[0].extra_bytes_structs[0].options & 0b110


@pytest.mark.parametrize("is_also_a_vlr", [False, True])
def test_extra_dimensions_described_in_an_evlr_get_one_record(tmp_path, is_also_a_vlr):
    source = tmp_path / "a.las"
    las = las_of(XYZ, extra=[laspy.ExtraBytesParams("range", "u2")], range=np.arange(200))
    las.write(source)
    (descriptors,) = (data for _, user, _, data in raw_records(source) if user == b"LASF_Spec")
    las.evlrs = VLRList([laspy.VLR("LASF_Spec", 4, "", descriptors), laspy.VLR("vendor", 1, "", b"kept")])
    las.write(source)
    if not is_also_a_vlr:
        source.write_bytes(source.read_bytes().replace(b"LASF_Spec", b"otherwise", 1))
    (path,) = export(source, tmp_path / "b.laz")
    assert [record[1:3] for record in raw_records(path)].count((b"LASF_Spec", 4)) == 1
    las = laspy.read(path)
    assert list(las.point_format.extra_dimension_names) == ["range", "colour_source", "painted_reflectance", "material"]
    assert las["range"].tolist() == list(range(200)) and las.evlrs[0].record_data == b"kept"


SITE_GRID = "+proj=tmerc +lon_0=9.25 +x_0=500000 +ellps=GRS80 +units=m +type=crs"


@pytest.mark.parametrize("stated", [None, 32633])
@pytest.mark.parametrize(
    ("version", "point_format", "crs", "written_as"),
    [
        ("1.2", 1, "EPSG:25832", ("1.2", 34735)),
        ("1.2", 1, SITE_GRID, ("1.4", 2112)),
        ("1.3", 4, SITE_GRID, ("1.4", 2112)),
        ("1.4", 1, "EPSG:25832", ("1.4", 2112)),
        ("1.4", 6, "EPSG:25832+7837", ("1.4", 2112)),
    ],
)
def test_the_crs_that_was_given_is_written(tmp_path, version, point_format, crs, written_as, stated):
    source = write_las(tmp_path / "a.las", XYZ, version=version, point_format=point_format, crs=stated)
    (path,) = export(read_cloud(source, CloudOptions(crs=crs)), tmp_path / "b.laz")
    las = laspy.read(path)
    ((number, data),) = (record[2:] for record in raw_records(path) if record[1] == b"LASF_Projection")
    assert (str(las.header.version), number) == written_as and las.header.global_encoding.wkt == (number == 2112)
    assert number != 2112 or (data.startswith((b"PROJCS[", b"COMPD_CS[")) and data.endswith(b"\0"))
    assert las.header.parse_crs().equals(crs)
    np.testing.assert_array_equal(las.xyz, laspy.read(source).xyz)


def test_geotiff_keys_name_the_vertical_crs_too(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, version="1.2", point_format=1, crs=None)
    las = laspy.read(*export(read_cloud(source, CloudOptions(crs="EPSG:25832+7837")), tmp_path / "b.las"))
    keys = {key.id: key.value_offset for key in las.vlrs.get("GeoKeyDirectoryVlr")[0].geo_keys}
    assert keys == {1024: 1, 3072: 25832, 4096: 7837}


def test_a_crs_that_repeats_the_file_does_not_cost_it_its_heights(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, crs="EPSG:25832+7837")
    assert_only_colour_changed(source, *export(read_cloud(source, CloudOptions(crs="EPSG:25832")), tmp_path / "b.las"))


@pytest.mark.parametrize("target", ["b.las", "b.ply"])
def test_heights_keep_a_unit_of_their_own(tmp_path, target):
    source = write_las(tmp_path / "a.las", XYZ, version="1.2", point_format=1, crs=None)
    cloud = read_cloud(source, CloudOptions(crs="EPSG:25832", vertical_units="us-ft"))
    frame = read_cloud(export(cloud, tmp_path / target)).frame
    assert frame.crs.to_2d().to_epsg() == 25832
    np.testing.assert_allclose(frame.metres_per_unit, (1, 1, 1200 / 3937), rtol=1e-9)


@pytest.mark.parametrize("target", ["b.las", "b.ply"])
@pytest.mark.parametrize("source", ["a.las", "a.csv"])
def test_the_crs_of_a_prj_is_written(tmp_path, source, target):
    write_las(tmp_path / "a.las", XYZ, version="1.2", point_format=1, crs=None)
    write_csv(tmp_path / "a.csv", XYZ)
    (tmp_path / "a.prj").write_text(CRS(25832).to_wkt("WKT1_ESRI"))
    assert read_cloud(export(tmp_path / source, tmp_path / target)).frame.crs.to_epsg() == 25832


def test_ctrl_c_inside_the_compressor_stays_an_interrupt(tmp_path, monkeypatch):
    cloud = read_cloud(write_las(tmp_path / "a.las", XYZ))
    real_open = Path.open

    class Interrupted(io.FileIO):
        def write(self, data):
            if self.tell() and not bytes(data).startswith(b"LASF") and not sent:
                sent.append(True)
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            return super().write(data)

    def opened(path, mode="r", **options):
        return Interrupted(path, "w+") if mode == "w+b" else real_open(path, mode, **options)

    sent = []
    monkeypatch.setattr(Path, "open", opened)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            export(cloud, tmp_path / "b.laz")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert [path.name for path in tmp_path.iterdir()] == ["a.las"]


@pytest.mark.parametrize("target", ["b.las", "b.laz", "b.ply"])
def test_a_bug_while_writing_is_not_blamed_on_a_file(tmp_path, monkeypatch, target):
    cloud = read_cloud(write_csv(tmp_path / "a.csv", XYZ))
    monkeypatch.setattr(np, "bincount", lambda *_, **__: np.ones(2) + np.ones(3))
    with pytest.raises(ValueError, match="broadcast") as caught:
        export(cloud, tmp_path / target)
    assert caught.type is ValueError and [path.name for path in tmp_path.iterdir()] == ["a.csv"]


def test_a_bug_while_converting_is_not_blamed_on_the_source(tmp_path, monkeypatch):
    cloud = read_cloud(write_csv(tmp_path / "a.csv", XYZ))
    monkeypatch.setattr(np, "log10", lambda _: np.ones(2) + np.ones(3))
    with pytest.raises(ValueError, match="broadcast"):
        export(cloud, tmp_path / "b.las")


@pytest.mark.parametrize("target", ["b.las", "b.ply"])
@pytest.mark.parametrize("when", ["before", "midway"])
def test_a_source_damaged_during_the_export_is_named(tmp_path, monkeypatch, target, when):
    monkeypatch.setattr(las_format, "CHUNK_BYTES", 15_000)
    source = write_las(tmp_path / "a.las", random_points(2000))
    cloud = read_cloud(source)
    status = source.stat()

    def cut_short(step, done):
        if done > 0:
            os.truncate(source, 30_000)

    if when == "before":  # with its size and time kept, as on a failing disk
        source.write_bytes(bytes(status.st_size))
        os.utime(source, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(ScanpaintError, match=rf"^{re.escape(str(source))}: (not a LAS|the file is truncated)"):
        export(cloud, tmp_path / target, progress=cut_short)
    assert [path.name for path in tmp_path.iterdir()] == ["a.las"]


def test_waveforms_that_laz_would_corrupt_are_refused_before_the_colouring(tmp_path):
    is_east = XYZ[:, 0] > UTM[0] + 20
    cloud = read_cloud(write_las(tmp_path / "a.las", XYZ, point_format=9, scanner_channel=is_east.astype("u1")))
    with pytest.raises(ScanpaintError, match=r"a\.las: .*export to \.las"):
        check_export(cloud, tmp_path / "b.laz")
    check_export(cloud, tmp_path / "b.las")
    check_export(cloud, tmp_path / "b.laz", box=(tuple(UTM - 1), tuple(UTM + 19)))  # one channel is left


@pytest.mark.parametrize("clip", [{}, {"box": (tuple(UTM), tuple(UTM + 15))}])
def test_a_folder_keeps_another_clouds_export_and_an_edited_one(tmp_path, clip):
    for day, xyz in (("day1", XYZ[:100]), ("day2", XYZ)):
        (tmp_path / day).mkdir()
        write_las(tmp_path / day / "scan.laz", xyz)
    export(tmp_path / "day1", tmp_path / "out", **clip)
    (written,) = export(tmp_path / "day1", tmp_path / "out", shift=1, **clip)
    with pytest.raises(ScanpaintError, match=r"scan\.laz: .*another cloud's export"):
        check_export(read_cloud(tmp_path / "day2"), tmp_path / "out")
    edited = laspy.read(written)
    edited.red[0] ^= 0xFFFF
    edited.write(written)
    before = written.read_bytes()
    for attempt in (check_export, export):
        with pytest.raises(ScanpaintError, match=r"scan\.laz: .*was edited"):
            attempt(read_cloud(tmp_path / "day1"), tmp_path / "out")
    assert written.read_bytes() == before
    export(tmp_path / "day2", written)
