"""What a large cloud needs, at toy size."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scanpaint import Cloud, read_cloud
from scanpaint.cloud import partition
from scanpaint.io.clouds import read
from survey_files import UTM, file_points, random_points, write_las


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(0.1, 30), st.floats(1, 500))
def test_a_halo_holds_every_point_within_reach(seed, reach, size):
    xyz = np.random.default_rng(seed).normal(0, size, (400, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(partition, "PART", 300)
        cloud = Cloud.from_points(xyz, np.ones(400))
        found = list(partition.Partition(cloud.points.T, cloud.scratch).parts(reach))
    assert [part.own.start for part in found] == [0, *(part.own.stop for part in found[:-1])]
    for part in found:
        gaps = np.linalg.norm(cloud.points[:, None, :2] - cloud.points[part.own, :2], axis=2).min(axis=1)
        assert set(np.flatnonzero(gaps <= reach)) <= set(part.take(np.arange(400)))


@pytest.mark.parametrize("heights", ["varied", "flat", "periodic"])
def test_the_middle_is_the_exact_median(tmp_path, heights):
    xyz = random_points(100_001)  # every second point is sampled
    xyz[:, 2] = {"varied": xyz[:, 2], "flat": 5.0, "periodic": xyz[:, 2] + np.arange(len(xyz)) % 2 * 50}[heights]
    frame = read_cloud(write_las(tmp_path / "a.las", xyz)).frame
    np.testing.assert_allclose(frame.to_file(frame.middle), np.median(xyz, axis=0), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_a_subsample_is_of_real_points_from_all_over_the_file(tmp_path, monkeypatch, name):
    xyz = UTM + np.arange(500_000)[:, None] * [0.001, 0, 0]
    path = write_las(tmp_path / name, xyz)
    assert read.read_subsample(path) is None
    monkeypatch.setattr(read, "SUBSAMPLE", 100_000)
    along = file_points(read.read_subsample(path))[:, 0] - UTM[0]
    assert len(np.unique(along.round(3))) == 100_000 and along.min() < 150 and along.max() > 350
    path.write_bytes(path.read_bytes()[:2000])
    assert read.read_subsample(path) is None
