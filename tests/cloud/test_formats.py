import subprocess
import sys

import laspy
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scanpaint import ScanpaintError, read_cloud
from scanpaint.cloud import CloudOptions
from survey_files import COLOURS, export, file_points, in_source_order, random_points

COUNTED = [
    *("cloud.las", "cloud.laz", "cloud.e57", "cloud.pts", "cloud.ptx"),
    *("text.ply", "binary.ply", "second.ply", "text.pcd", "binary.pcd", "compressed.pcd"),
]
NAMES = [*COUNTED, "cloud.xyz", "cloud.csv"]


@pytest.mark.parametrize("name", NAMES)
def test_every_format_gives_the_same_cloud(one_cloud, name):
    folder, xyz, intensity, rgb = one_cloud
    cloud = read_cloud(folder / name)
    np.testing.assert_allclose(file_points(cloud), xyz, rtol=0, atol=2e-5)
    np.testing.assert_array_equal(in_source_order(cloud, cloud.intensity), intensity)
    np.testing.assert_array_equal(in_source_order(cloud, cloud.rgb), rgb)


@pytest.mark.parametrize("name", NAMES)
def test_every_format_keeps_its_values_through_ply_and_laz(one_cloud, name, tmp_path):
    folder, xyz, intensity, rgb = one_cloud
    cloud = read_cloud(folder / name)
    for path in (
        export(cloud, tmp_path / "a.laz"),
        export(read_cloud(export(cloud, tmp_path / "b.ply")), tmp_path / "b.laz"),
    ):
        las = laspy.read(path)
        np.testing.assert_allclose(las.xyz, xyz, rtol=0, atol=1e-5)
        np.testing.assert_array_equal(las.intensity, intensity)
        original = np.stack([las[f"original_{colour}"] for colour in COLOURS], axis=1)
        np.testing.assert_array_equal(original // 257 if original.max() > 255 else original, rgb)
        assert set(las.red) == {9 * 257}
        assert las.header.parse_crs() == cloud.frame.crs


@pytest.mark.parametrize("name", COUNTED)
def test_a_file_that_is_cut_short_says_so(one_cloud, name, tmp_path):
    whole = (one_cloud[0] / name).read_bytes()
    cut = whole[: len(whole) * 4 // 5]
    (tmp_path / name).write_bytes(cut[: cut.rindex(b"\n") + 1] if whole.isascii() else cut)
    with pytest.raises(ScanpaintError, match=f"{name}: the file is truncated"):
        read_cloud(tmp_path / name)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
@settings(max_examples=30)
@given(st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(one_cloud, tmp_path_factory, name, data):
    content, folder = bytearray((one_cloud[0] / name).read_bytes()), tmp_path_factory.mktemp("fuzz")
    places = st.integers(0, 400) | st.integers(0, len(content))
    patches = st.binary(min_size=1, max_size=4) | st.sampled_from(
        [b"\xff" * 4, b"\n", b" nan ", b"9" * 12, b"-", b"e99"]
    )
    for place, patch in data.draw(st.lists(st.tuples(places, patches), min_size=1, max_size=3)):
        content[place : place + len(patch)] = patch
    (folder / name).write_bytes(content)
    try:
        cloud = read_cloud(folder / name)
        assert np.isfinite(cloud.points).all() and np.isfinite(cloud.reflectance).all()
        export(cloud, folder / "out.las")
    except ScanpaintError as error:
        assert str(folder) in str(error)


@pytest.mark.parametrize("width", [3, 4, 5])
def test_the_length_of_a_bin_record_is_found(tmp_path, width):
    records = np.random.default_rng(0).uniform((-40, -40, -2, 0, 0), (40, 40, 3, 1, 32), (600, 5))[:, :width]
    records.astype("<f4").tofile(tmp_path / "scan.bin")
    cloud = read_cloud(tmp_path / "scan.bin")
    np.testing.assert_allclose(file_points(cloud), records[:, :3], atol=1e-4)
    assert any("taken as x, y, z" in notice for notice in cloud.notices) == (width != 4)


def test_colour_before_intensity_and_normals_are_told_apart(tmp_path):
    rng, xyz = np.random.default_rng(0), random_points()
    rgb, intensity = rng.integers(0, 200, (200, 1)) + rng.integers(0, 30, (200, 3)), rng.integers(0, 255, 200)
    np.savetxt(tmp_path / "a.xyz", np.column_stack([xyz, rgb, intensity, np.tile([0, 0.6, 0.8], (200, 1))]))
    assert "taken as x, y, z, red, green, blue, intensity, nx, ny, nz" in read_cloud(tmp_path / "a.xyz").notices[0]


def test_numbered_points_need_their_columns_named(tmp_path):
    xyz = random_points()
    np.savetxt(path := tmp_path / "a.txt", np.column_stack([np.arange(200), xyz[:, [1, 0, 2]]]))
    with pytest.raises(ScanpaintError, match="--columns id,x,y,z or id,y,x,z"):
        read_cloud(path)
    np.testing.assert_allclose(file_points(read_cloud(path, CloudOptions(columns="-,y,x,z"))), xyz, rtol=0, atol=1e-5)


def test_the_plainest_name_wins_and_a_heading_gives_units(tmp_path):
    (path := tmp_path / "a.csv").write_text(
        "Lat,Lon,Height,Easting [ft],Northing [ft],Z [m],Code\n49,8,1,10,20,30,kerb\n"
    )
    cloud = read_cloud(path)
    assert file_points(cloud)[0] == pytest.approx((10, 20, 30))
    assert cloud.frame.metres_per_unit == (0.3048, 0.3048, 1)
    assert "left out: Code" in cloud.notices[0]


def test_a_point_without_coordinates_is_exported_as_withheld(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,y,z,intensity\n1,2,3,-0.5\nn/a,2,3,0.25\n4,5,6,1.5\n")
    cloud = read_cloud(path)
    las = laspy.read(export(cloud, tmp_path / "out.las"))
    assert (len(cloud), list(las.withheld), list(las.original_intensity)) == (2, [0, 1, 0], [-0.5, 0.25, 1.5])


def test_the_word_in_a_heading_outranks_its_letter(tmp_path):
    (path := tmp_path / "a.csv").write_text("X (Northing),Y [Easting],Z/Altitude\n20,10,30\n")
    assert file_points(read_cloud(path))[0] == pytest.approx((10, 20, 30))


def test_every_format_is_read_while_torch_is_half_imported(one_cloud):
    """Opening a project imports it on another thread, and scipy looks into it."""
    program = (
        "import pathlib, sys, types; from scanpaint import read_cloud;"
        "sys.modules['torch'] = types.ModuleType('torch');"
        "print(*{len(read_cloud(path)) for path in pathlib.Path(sys.argv[1]).iterdir()})"
    )
    assert subprocess.check_output([sys.executable, "-c", program, one_cloud[0]], text=True).split() == ["60"]
