import laspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from laspy.vlrs.known import GeoKeyEntryStruct
from pyproj import CRS, Geod, Transformer

import scanpaint
from scanpaint import Camera, Lens, ScanpaintError, read_cloud
from scanpaint.cloud import CloudOptions
from scanpaint.cloud.frame import ANCHOR, Axes, LocalFrame
from survey_files import UTM, las_of, random_points, write_las, yard

US_FOOT = 1200 / 3937
PLACE = np.array([17_813, 212_110, 4]) * ANCHOR  # so that voxels fall on the scene alike in every system
EYE = np.array([0.0, 0.0, 1.7])


def in_degrees(xyz):
    x, y, z = np.moveaxis(xyz, -1, 0)
    start = np.full(x.shape, 8.4), np.full(x.shape, 49.0)
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(*start, np.degrees(np.arctan2(x, y)), np.hypot(x, y))
    return np.stack([longitude, latitude, z + PLACE[2]], axis=-1)


def in_metres(xyz):
    return xyz + PLACE


@pytest.fixture(scope="module")
def picture_of(tmp_path_factory):
    generator, (xyz, intensity) = scanpaint.load_generator(), yard()

    def picture(to_file=in_metres, fields=lambda linear: {"intensity": linear.round()}, **settings):
        path = write_las(tmp_path_factory.mktemp("units") / "a.las", to_file(xyz), **fields(intensity), **settings)
        camera = Camera.from_angles("view", to_file(EYE), 0, -5, 90, Lens(192, 128, 150, 150, 96, 64))
        frame = (cloud := read_cloud(path)).frame
        place = frame.to_local(to_file(np.zeros(3))) + frame.anchor_metres
        return generator.render(scanpaint.rasterize(cloud, camera)).astype(float), place

    return picture


@pytest.mark.parametrize(
    "settings",
    [
        {"to_file": lambda xyz: (xyz + np.array([12_000, 2_400, 1]) * ANCHOR) / US_FOOT, "crs": 2263},
        {"to_file": lambda xyz: (xyz + PLACE) / (1, 1, US_FOOT), "crs": "EPSG:26910+6360"},
        {"to_file": in_degrees, "crs": 4326, "scales": (1e-8, 1e-8, 1e-3)},
        {"fields": lambda linear: {"intensity": (linear / 257).round()}},
        {
            "fields": lambda linear: {"Reflectance": 10 * np.log10(linear / 65535)},
            "extra": [laspy.ExtraBytesParams("Reflectance", "i2", scales=[0.01], offsets=[0])],
        },
    ],
    ids=["US feet", "heights in feet", "degrees", "8 bits", "decibels"],
)
def test_one_scene_gives_one_picture_however_it_is_written(picture_of, settings):
    """Texture and objects' colours belong to a place, so the scene in metres is put at the same one."""
    picture, place = picture_of(**settings)
    assert np.abs(picture - picture_of(lambda xyz: xyz + place)[0]).mean() < 2


def test_the_picture_does_depend_on_units(picture_of):
    assert np.abs(picture_of(lambda xyz: xyz / US_FOOT + UTM)[0] - picture_of()[0]).mean() > 2


def test_geotiff_unit_keys_outrank_the_epsg_code(tmp_path):
    las = las_of(random_points(), version="1.2", point_format=1, crs=26995)
    keys = las.vlrs.get("GeoKeyDirectoryVlr")[0]
    keys.geo_keys += [GeoKeyEntryStruct(3076, 0, 1, 9003), GeoKeyEntryStruct(4099, 0, 1, 9002)]
    keys.geo_keys_header.number_of_keys += 2
    las.write(tmp_path / "a.las")
    frame = read_cloud(tmp_path / "a.las").frame
    assert frame.metres_per_unit == pytest.approx((US_FOOT, US_FOOT, 0.3048), rel=1e-9)
    assert frame.crs.axis_info[0].unit_conversion_factor == pytest.approx(US_FOOT, rel=1e-9)


def test_no_units_means_metres_with_a_notice_and_options_override(tmp_path):
    path = write_las(tmp_path / "a.las", random_points(), crs=None)
    assert "taken as metres (--units)" in read_cloud(path).notices[0]
    cloud = read_cloud(path, CloudOptions().changed(units="US survey feet", vertical_units="Meters"))
    assert cloud.frame.metres_per_unit == (US_FOOT, US_FOOT, 1)
    assert not any("--units" in notice for notice in cloud.notices)
    assert read_cloud(path, CloudOptions(crs="EPSG:32756")).frame.is_southern


def test_unlabelled_degrees_are_not_taken_for_metres(tmp_path):
    path = write_las(tmp_path / "a.las", in_degrees(random_points() - UTM), crs=None, scales=(1e-8, 1e-8, 1e-3))
    with pytest.raises(ScanpaintError, match="look like degrees"):
        read_cloud(path)
    size = np.ptp(read_cloud(path, CloudOptions(units="deg")).bounds, axis=0)
    np.testing.assert_allclose(size, np.ptp(random_points(), axis=0), atol=0.005)


@pytest.mark.parametrize("code", [4978, 3857])
def test_earth_centred_and_web_mercator_clouds_have_their_true_size(tmp_path, code):
    to_file = Transformer.from_crs(4979, CRS(code).to_3d(), always_xy=True)
    xyz = np.column_stack(to_file.transform(*in_degrees(random_points() - UTM).T))
    size = np.ptp(read_cloud(write_las(tmp_path / "a.las", xyz, crs=code)).bounds, axis=0)
    np.testing.assert_allclose(size, np.ptp(random_points(), axis=0), rtol=0.004)


def test_a_crs_that_the_points_cannot_be_in_is_set_aside(tmp_path):
    cloud = read_cloud(write_las(tmp_path / "a.las", random_points() - UTM, crs=4326))
    assert cloud.frame.axes == Axes.PLANAR
    assert "cannot be in its CRS" in cloud.notices[0]


@given(st.floats(-179, 179), st.floats(-80, 80), st.tuples(*[st.floats(-3000, 3000)] * 3))
def test_degrees_come_back_from_local_metres(longitude, latitude, local):
    frame = LocalFrame((longitude, latitude, 50), (1, 1, 0.3048), CRS(4326), Axes.DEGREES)
    np.testing.assert_allclose(frame.to_local(frame.to_file(local)), local, atol=1e-5)
