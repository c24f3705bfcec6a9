import struct

import laspy
import numpy as np
import pytest

from scanpaint import Cloud, ScanpaintError, read_cloud
from scanpaint.cloud import CloudOptions
from survey_files import file_points, in_source_order, random_points, write_las

XYZ, INTENSITY = random_points(), np.arange(200) * 10


def test_tiles_are_one_scene_with_one_reflectance_scale(tmp_path):
    whole = read_cloud(write_las(tmp_path / "whole.las", XYZ, intensity=INTENSITY))
    (folder := tmp_path / "tiles").mkdir()
    write_las(folder / "a.las", XYZ[:50], intensity=INTENSITY[:50])
    write_las(folder / "b.LAZ", XYZ[50:], intensity=INTENSITY[50:], version="1.2", point_format=1)
    write_las(folder / "c.las", XYZ[:0])
    (folder / "notes.txt").write_text("Delivered in May")
    for tiles in read_cloud(folder), read_cloud([folder / "a.las", folder]):
        np.testing.assert_allclose(file_points(tiles), XYZ, rtol=0, atol=1e-5)
        np.testing.assert_allclose(in_source_order(tiles, tiles.reflectance), in_source_order(whole, whole.reflectance))


def test_the_origin_does_not_depend_on_order_tiles_or_compression(tmp_path):
    xyz = random_points(150_000)
    west = xyz[:, 0] < xyz[0, 0]
    tiles = [write_las(tmp_path / "east.laz", xyz[~west]), write_las(tmp_path / "west.las", xyz[west])]
    origins = [read_cloud(source).frame.origin for source in (write_las(tmp_path / "a.las", xyz), tiles)]
    np.testing.assert_allclose(origins, [Cloud.from_points(xyz, np.ones(len(xyz))).frame.origin] * 2, rtol=0, atol=1e-6)


def test_tiles_in_different_systems_are_refused(tmp_path):
    tiles = [write_las(tmp_path / f"{code}.las", XYZ, crs=code) for code in (25832, 25833)]
    with pytest.raises(ScanpaintError, match=r"25832\.las and 25833\.las differ"):
        read_cloud(tiles)
    assert len(read_cloud(tiles, CloudOptions(crs="EPSG:25832"))) == 400


def test_noise_and_withheld_points_are_not_drawn(tmp_path):
    classes, withheld = np.resize([2, 7, 18, 2], 200), np.resize([0, 0, 0, 1], 200)
    cloud = read_cloud(write_las(tmp_path / "a.las", XYZ, classification=classes, withheld=withheld))
    assert (sorted(cloud.order), cloud.source_count) == (list(range(0, 200, 4)), 200)


def test_a_file_of_nothing_but_noise_still_opens(tmp_path):
    cloud = read_cloud(write_las(tmp_path / "a.las", XYZ, classification=np.full(200, 7)))
    assert len(cloud) == 200 and "drawn anyway" in cloud.notices[0]


def test_another_dimension_can_give_reflectance(tmp_path):
    extra = [laspy.ExtraBytesParams("Echo", "f4")]
    path = write_las(tmp_path / "a.las", XYZ, extra=extra, Echo=INTENSITY, intensity=np.full(200, 7))
    assert "no intensity that varies" in read_cloud(path).notices[0]
    cloud = read_cloud(path, CloudOptions(intensity="echo"))
    np.testing.assert_array_equal(in_source_order(cloud, cloud.intensity), INTENSITY)
    with pytest.raises(ScanpaintError, match=r"no dimension 'pulse'; it has intensity, .*Echo"):
        read_cloud(path, CloudOptions(intensity="pulse"))


def test_signed_intensity_starts_from_its_floor(tmp_path):
    np.savetxt(path := tmp_path / "a.pts", np.column_stack([XYZ, INTENSITY - 2048]), header="200", comments="")
    cloud = read_cloud(path)
    np.testing.assert_array_equal(in_source_order(cloud, cloud.intensity), INTENSITY)


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
@pytest.mark.parametrize(
    ("place", "patch", "cause"),
    [
        (0, b"PK", "not a LAS"),
        (24, b"\2", "version 2.4"),
        (100, struct.pack("<I", 2**32 - 1), "records .VLRs. run into the points"),
        (131, struct.pack("<d", 0), "scale is zero"),
        (131, struct.pack("<d", 1e300), "beyond any coordinate system"),
        (247, struct.pack("<Q", 10**15), "claims 1,000,000,000,000,000 points"),
        (247, struct.pack("<Q", 300), "truncated"),
    ],
)
def test_a_header_that_lies_is_refused(tmp_path, name, place, patch, cause):
    with write_las(tmp_path / name, XYZ).open("r+b") as file:
        file.seek(place)
        file.write(patch)
    with pytest.raises(ScanpaintError, match=f"{name}: .*{cause}"):
        read_cloud(tmp_path / name)


def test_sizes_in_a_laz_file_are_not_trusted_with_memory(tmp_path):
    """lazrs would abort the process on the first, and fill gigabytes for the second."""
    content = bytearray(write_las(path := tmp_path / "a.laz", XYZ).read_bytes())
    (points,) = struct.unpack_from("<I", content, 96)
    struct.pack_into("<I", content, content.index(b"laszip encoded") + 64, 2**32 - 2)  # points in a chunk
    path.write_bytes(content)
    assert len(read_cloud(path)) == 200
    struct.pack_into("<I", content, points + 8 + 30 + 4, 2**32 - 1)  # bytes in the first layer
    path.write_bytes(content)
    with pytest.raises(ScanpaintError, match="chunk at byte"):
        read_cloud(path)
