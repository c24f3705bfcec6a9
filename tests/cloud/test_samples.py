"""Files that other programs wrote, against what each format's own library reads."""

import numpy as np
import plyfile
import pye57
import pypcd4
import pytest

from scanpaint import ScanpaintError, read_cloud
from scanpaint.cloud.summary import summary_of
from survey_files import assert_only_colour_changed, export, file_points, read_las

REFUSED = {
    "truncated": ["1.2-with-color-clipped.las", "1.2-no-points.las"],
    "holds no points": [
        *("no-points.las", "no_vertex.ply", "ascii_with_empty_points.pcd", "ZeroPoints.e57", "empty.e57"),
        *("PinholeImageWithDistortionParameters.e57", "test filename äöü.e57"),
    ],
    "no z coordinate": ["sized_dims.ply", "unsized_dims.ply"],
    "no PCD header": ["missingheader.pcd"],
}
BEYOND_THEIR_LIBRARY = {
    "simple_text.ply": 3,
    "diamond_with_bool.ply": 6,
    "utm17_comma.pcd": 10,
    "utm17_tab.pcd": 10,
    "min_cut_segmentation_tutorial.pcd": 9311,
}


def e57_points(path):
    with pye57.E57(str(path)) as file:
        scans = [file.read_scan(number, ignore_missing_fields=True) for number in range(file.scan_count)]
    return np.concatenate([np.column_stack([scan[f"cartesian{axis}"] for axis in "XYZ"]) for scan in scans])


LIBRARIES = {
    "la[sz]": lambda path: read_las(path).xyz,
    "e57": e57_points,
    "ply": lambda path: np.column_stack([plyfile.PlyData.read(path)["vertex"][axis] for axis in "xyz"]),
    "pcd": lambda path: pypcd4.PointCloud.from_path(path).numpy()[:, :3],
}


def valid_files(shared_data, suffix):
    refused = {name for names in REFUSED.values() for name in names}
    paths = [path for path in sorted((shared_data / "formats").rglob(f"*.{suffix}")) if path.name not in refused]
    assert len(paths) > 5
    return paths


@pytest.mark.parametrize("suffix", LIBRARIES)
def test_counts_and_bounds_are_the_librarys(shared_data, suffix):
    for path in valid_files(shared_data, suffix):
        facts = summary_of(read_cloud(path))
        if path.name in BEYOND_THEIR_LIBRARY:
            assert facts["points"] == BEYOND_THEIR_LIBRARY[path.name]
            continue
        xyz = LIBRARIES[suffix](path)
        assert facts["points"] == len(xyz), path
        expected, digits = [np.nanmin(xyz, axis=0), np.nanmax(xyz, axis=0)], 2 * np.finfo(xyz.dtype).eps
        np.testing.assert_allclose(list(facts["bounds"].values()), expected, digits, 1e-9, err_msg=str(path))


def test_empty_and_damaged_files_name_the_cause(shared_data):
    for cause, names in REFUSED.items():
        for name in names:
            with pytest.raises(ScanpaintError, match=cause):
                read_cloud(next((shared_data / "formats").rglob(name)))


def test_every_las_sample_is_exported_with_nothing_lost(shared_data, tmp_path):
    for path in valid_files(shared_data, "la[sz]"):
        print(path)
        assert_only_colour_changed(path, export(read_cloud(path), tmp_path / f"out{path.suffix}"))


@pytest.mark.parametrize("suffix", ["e57", "ply", "pcd", "pt[sx]"])
def test_every_other_sample_keeps_its_points_and_fields(shared_data, tmp_path, suffix):
    for path in valid_files(shared_data, suffix):
        cloud = read_cloud(path)
        for name in "out.laz", "out.ply":
            again = read_cloud(export(cloud, tmp_path / name))
            np.testing.assert_allclose(file_points(again), file_points(cloud), rtol=0, atol=1e-3, err_msg=str(path))
            kept = {name.replace(":", "_") for name in again.source.tiles[0].dimensions}
            assert {name.replace(":", "_") for name in cloud.source.tiles[0].dimensions} <= kept, path
