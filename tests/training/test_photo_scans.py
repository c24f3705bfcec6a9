import numpy as np
import pytest
import torch
from PIL import Image

from scanpaint.camera import Lens
from scanpaint.cli.main import run
from scanpaint.cloud.materials import Material
from scanpaint.datasets.index import DatasetSpec, index_dataset
from scanpaint.datasets.labels import read_dimension
from scanpaint.raster import rasterize
from scanpaint.training.photo_scans.depth import depth_of
from scanpaint.training.photo_scans.labelled_images import simulated_image
from scanpaint.training.photo_scans.labelling import own_horizon, usual_horizon
from scanpaint.training.photo_scans.probe import refined
from scanpaint.training.photo_scans.reflectance import surface_of
from scanpaint.training.photo_scans.scanning import scan_of

LENS = Lens(160, 120, 100, 100, 80, 60)
HEIGHT = 2.0
GREY = np.full((120, 160, 3), 120, np.uint8)


def street():
    """A road with a line, a wall that stands 10 m away, a car at 5 m before it, and a bush at 8 m."""
    materials = np.zeros((120, 160), np.uint8)
    materials[64:] = Material.ROAD
    materials[90:, 90:93] = Material.MARKING
    materials[30:80, :80] = Material.WALL
    materials[72:100, 25:55] = Material.VEHICLE
    materials[45:85, 115:150] = Material.FOLIAGE
    return materials


def test_things_stand_where_they_touch_the_ground():
    depth = depth_of(GREY, street(), LENS, HEIGHT)
    assert depth[109, 100] == pytest.approx(200 / 49.5)
    assert depth[30:70, :80] == pytest.approx(10, rel=0.06)  # also where the car hides the wall's foot
    assert depth[88, 40] == pytest.approx(5, rel=0.03)
    assert depth[72, 40] > depth[88, 40] + 0.2
    assert depth[65, 132] == pytest.approx(8, rel=0.05)
    assert np.array_equal(np.isnan(depth), street() == Material.SKY)


def test_the_cameras_own_bonnet_has_no_depth():
    materials = street()
    materials[108:, 10:150] = Material.VEHICLE
    depth = depth_of(GREY, materials, LENS, HEIGHT)
    assert np.isnan(depth[108:, 10:150]).all()
    assert np.isfinite(depth[72:100, 25:55]).all()


def test_lit_leaves_stand_out_of_a_crown():
    photo = GREY.copy()
    photo[60:68, 128:136] = 200
    lit, plain = (depth_of(image, street(), LENS, HEIGHT)[64, 132] for image in (photo, GREY))
    assert lit < plain - 0.3


def test_reflectance_shows_paint_and_not_shadows():
    shaded = GREY.copy()
    shaded[:, 105:] = 30
    plain, reflectance = (surface_of(image, street(), np.random.default_rng(0)).reflectance for image in (GREY, shaded))
    assert reflectance[95:, 125:] == pytest.approx(plain[95:, 125:], rel=0.02)
    assert reflectance[95:, 91].min() > 1.5 * reflectance[95:, 85].max()


@pytest.mark.parametrize("seed", range(6))
def test_points_lie_on_their_pixels_and_the_road_is_level(seed):
    rng = np.random.default_rng(seed)
    materials = street()
    depth = depth_of(GREY, materials, LENS, HEIGHT)
    scan = scan_of(depth, materials, surface_of(GREY, materials, rng), LENS, HEIGHT, 4000, rng)
    x, y, z = scan.xyz.T
    assert 2000 < len(x) <= 5200
    assert np.array_equal(
        materials[(60 - 100 * (z - HEIGHT) / y).astype(int), (80 + 100 * x / y).astype(int)], scan.material
    )
    assert np.median(abs(z[scan.material == Material.ROAD])) < 0.01


def test_a_side_view_takes_its_horizon_from_views_along_the_road():
    rows, columns = np.indices((120, 160))
    ahead = np.where(abs(columns - 80) < rows - 60, Material.ROAD, Material.GRASS)
    sideways = np.where(rows > 100, Material.ROAD, Material.WALL)
    usual = usual_horizon([ahead, ahead, sideways, sideways])
    assert usual == pytest.approx(0.5, abs=0.02)
    assert own_horizon(sideways, usual) == usual


def test_blurred_labels_are_fitted_to_the_photos_edge():
    photo = np.full((64, 64, 3), (150, 190, 250), np.uint8)
    photo[:, 35:] = 40, 90, 30
    coarse = torch.zeros(len(Material), 8, 8)
    coarse[Material.FOLIAGE] = torch.tensor([0, 0, 0.1, 0.4, 0.7, 1, 1, 1])  # it crosses a half at column 31
    coarse[Material.SKY] = 1 - coarse[Material.FOLIAGE]
    assert np.array_equal(refined(coarse, photo).argmax(0) == Material.FOLIAGE, photo[..., 0] == 40)


def scan_photos(folder, *options):
    return run(["scan-photos", str(folder), "-o", str(folder / "pairs"), "--field-of-view", "70", *options])


@pytest.mark.usefixtures("model_hub")
def test_photos_become_a_dataset_that_training_reads(tmp_path, capsys):
    pixels, materials = simulated_image(np.random.default_rng([0, 0]))  # the one that the probe is fitted to
    Image.fromarray(pixels).save(tmp_path / "2025-06-23 street.png")
    Image.fromarray(pixels // 16).save(tmp_path / "night.png")
    assert scan_photos(tmp_path, "--simulated", "1", "--season", "autumn", "--points", "5000") == 0
    assert "night.png: left out" in capsys.readouterr().err
    [frame] = index_dataset(DatasetSpec(paths=(tmp_path / "pairs",)), print).training_frames
    cloud = frame.cloud.read()
    index = rasterize(cloud, frame.camera, "cpu").index
    assert (frame.camera.season, frame.camera.date) == ("autumn", None)  # the option outranks the name
    assert (read_dimension(cloud, "material")[index] == materials)[index >= 0].mean() > 0.6


@pytest.mark.parametrize(
    ("name", "options", "complaint"),
    [
        ("notes.txt", [], "has no photos"),
        ("street.jpg", [], "street.jpg: its name has no date"),
        ("2025-13-45.jpg", [], "2025-13-45.jpg"),
        ("2025-06-23.jpg", [], "2025-06-23.jpg: not a JPEG"),
        ("2025-06-23.jpg", ["--camera-height", "0"], "greater than 0.3"),
        ("2025-06-23.jpg", ["--labelled-scan", "scan.laz"], "for each --labelled-photos"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, capsys, name, options, complaint):
    (tmp_path / name).write_text("no image")
    assert scan_photos(tmp_path, *options) == 1
    assert complaint in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == [name]
