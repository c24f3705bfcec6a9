"""What is derived for a point depends on the scan near it, and not on the rest of the file."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from scanpaint.cloud import Axes, Cloud, LocalFrame, partition
from scanpaint.cloud.scene import prepare_scene
from scanpaint.cloud.voxels import in_voxels
from scanpaint.simulator.demo import demo_street
from survey_files import UTM


@pytest.fixture(scope="module")
def street():
    demo = demo_street(150_000)
    return (demo.xyz + UTM - (8, 0, 0)).round(3), demo.intensity


def features_of(xyz, intensity):
    scene = prepare_scene(Cloud.from_points(xyz, intensity), fit_planes=False)
    return np.column_stack(scene.attributes)[scene.order.argsort()]


def share_changed(one, other):
    return (np.abs(one - other) > 0.01).any(axis=1).mean()


def test_a_stray_point_changes_nothing(street):
    xyz, intensity = street
    with_stray = features_of(np.vstack([xyz, xyz[0] + (10_000, 0, 0)]), np.append(intensity, 65_000))
    np.testing.assert_array_equal(with_stray[:-1], features_of(xyz, intensity))


def test_half_a_cloud_has_the_same_features_away_from_the_cut(street):
    xyz, intensity = street
    half = xyz[:, 0] > UTM[0] + 17
    far = xyz[half, 0] > UTM[0] + 47
    assert Cloud.from_points(xyz[half], intensity[half]).frame.origin != Cloud.from_points(*street).frame.origin
    assert share_changed(features_of(xyz[half], intensity[half])[far], features_of(*street)[half][far]) < 0.002


def test_parts_do_not_show(street, monkeypatch):
    whole = features_of(*street)
    monkeypatch.setattr(partition, "PART", 30_000)
    assert share_changed(features_of(*street), whole) < 0.002


@given(st.sampled_from([1, 0.3048, 1200 / 3937, 0.001]), st.tuples(*[st.floats(-500, 500)] * 3))
def test_voxels_lie_alike_wherever_the_middle_is(unit, shift):
    frames = [LocalFrame(tuple((UTM + by) / unit), (unit,) * 3).anchored() for by in (0, np.array(shift))]
    one, other = (in_voxels.py_func(frame.to_local(UTM / unit)) + 32 * frame.anchor for frame in frames)
    np.testing.assert_allclose(one, other, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("crs", "axes"), [(4979, Axes.DEGREES), (4978, Axes.EARTH_CENTRED)])
def test_neighbouring_tiles_on_the_globe_share_an_origin(crs, axes):
    to_file = Transformer.from_crs(4979, crs, always_xy=True).transform
    middles = to_file(8.401, 49.002, 110), to_file(8.403, 48.999, 113)
    one, other = (LocalFrame(middle, axes=axes).anchored() for middle in middles)
    assert one.origin == other.origin
    np.testing.assert_allclose(one.to_file(one.middle), middles[0], rtol=0, atol=1e-6)


def test_a_halo_that_would_be_too_large_is_thinned_where_it_is_densest(monkeypatch):
    rng = np.random.default_rng(0)
    xyz = np.vstack([rng.uniform(0, 30, (2000, 3)), rng.uniform(14, 15, (20_000, 3))])
    monkeypatch.setattr(partition, "PART", 1000)
    monkeypatch.setattr(partition, "_HALO_POINTS", 3000)
    cloud = Cloud.from_points(xyz, np.ones(len(xyz)))
    part = next(partition.Partition(cloud.points.T, cloud.scratch).parts(50))
    assert 2900 < len(part.halo) <= 3000
    assert np.count_nonzero(part.take(cloud.order) < 2000) > 1900
