from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.transform import Rotation

from scanpaint import Cloud, Edit, ScanpaintError, load_generator
from scanpaint.camera.viewpoints import opening_view
from scanpaint.cloud.colours import ColourSource
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import as_scene
from scanpaint.colourize import colourize_cloud
from scanpaint.edits import apply_edits
from scanpaint.generator.model_file import ModelCard
from scanpaint.progress import silent
from scenes import UTM, file_xyz, grid, looking_east, yard

GREY, GENERATED, NEIGHBOUR, PHOTO, MEASURED = ColourSource
FACING_THE_WALL = looking_east(np.add(UTM, (0, 0, 1.8)), (480, 320))


class Painter:
    """Stands in for the network, so that each pixel's right colour is known."""

    device, card = torch.device("cpu"), ModelCard(name="painter", licence="")
    colours_points = False

    def __init__(self, paint):
        self.paint, self.views = paint, 0

    def prepare(self, scene, progress):
        return scene

    def inputs_of(self, raster):
        return SimpleNamespace(raster=raster)

    def generate(self, inputs, edits, month):
        self.views += 1
        return np.broadcast_to(self.paint(inputs.raster, edits), (*inputs.raster.index.shape, 3)).astype(np.uint8)


def shades_of_reflectance():
    def shades(raster, edits):
        return apply_edits(edits, raster.filled.samples).reflectance.reshape(*raster.index.shape, 1) * 255

    return Painter(shades)


def walled(gap, spacing, turn):
    """A wall 10 m east of the origin and a board `gap` behind it. Returns the cloud, and masks of the two."""
    wall = grid([0], np.arange(-5, 5, spacing), np.arange(0, 4, spacing))
    board = grid([gap], np.arange(-1, 1, 0.04), np.arange(0, 2, 0.04))
    ground = grid(np.arange(-7, 4, 0.08), np.arange(-6, 6, 0.08), [0])
    xyz = Rotation.from_euler("z", turn, degrees=True).apply(np.vstack([wall, board, ground]))
    random = np.random.default_rng(0)
    cloud = Cloud.from_points(xyz + random.normal(0, 0.005, xyz.shape) + UTM + (10, 0, 0), random.random(len(xyz)))
    part = np.repeat([0, 1, 2], [len(wall), len(board), len(ground)])[cloud.order]
    return cloud, part == 0, part == 1


@pytest.mark.parametrize("gap", [0.1, 0.25, 0.5, 2])
@pytest.mark.parametrize(("spacing", "turn"), [(0.03, 0), (0.06, 45), (0.12, 15)])
def test_nothing_behind_a_wall_takes_its_colour(gap, spacing, turn):
    cloud, wall, board = walled(gap, spacing, turn)
    red_wall = Painter(lambda raster, _: wall[raster.filled.nearest_index][..., None] * (255, 0, 0))
    colours = colourize_cloud(cloud, [FACING_THE_WALL], red_wall)
    is_red = colours.rgb[:, 0].astype(int) - colours.rgb[:, 1] > 50
    assert is_red[wall].mean() > 0.95
    assert not is_red[board].any()
    assert not (colours.source[board] == GENERATED).any()


def test_unseen_points_borrow_within_half_a_metre_and_are_otherwise_grey():
    cloud, classes = yard()
    colours = colourize_cloud(cloud, [looking_east((10, 0, 1.8))], Painter(lambda *_: (10, 200, 30)))
    x, y, _ = file_xyz(cloud).T
    lane = (classes == 2) & (abs(y) < 1)
    first_seen = x[lane & (colours.source == GENERATED)].min()
    borrowed = lane & (x < first_seen) & (x > first_seen - 0.3)
    assert (colours.source[borrowed] == NEIGHBOUR).all()
    assert (colours.rgb[borrowed] == (10, 200, 30)).all()
    behind = lane & (x < first_seen - 0.51)
    assert (colours.source[behind] == GREY).all()
    assert np.abs(colours.rgb[behind] - 255 * cloud.reflectance[behind, None]).max() <= 0.51


@pytest.mark.parametrize("line", [[(6, 0.5), (20, 0.5)], [(9, -2), (9, 2)]], ids=["along", "across"])
def test_a_thin_line_stays_bright_and_crisp_on_thick_ground(line):
    random = np.random.default_rng(0)
    xyz = np.column_stack([random.uniform((0, -3), (24, 3), (150_000, 2)), random.normal(0, 0.03, 150_000)])
    cloud = Cloud.from_points(xyz, random.integers(20, 30, len(xyz)))
    edits = [Edit(shape="line", parts=[line], width=0.12)]
    colours = colourize_cloud(cloud, [looking_east(), looking_east((4, 0, 1.8))], shades_of_reflectance(), edits=edits)
    start, end = np.array(line)
    gap = np.linalg.norm((xy := file_xyz(cloud)[:, :2]) - xy.clip(start, end), axis=1)
    road, on_line = np.median(colours.rgb[gap > 1]), gap < 0.04
    assert np.percentile(colours.rgb[on_line], 10) > 200 > road + 60
    assert (colours.source[on_line] == GENERATED).mean() > 0.5
    assert colours.rgb[(gap > 0.1) & (gap < 0.2)].mean() < road + 15


def test_views_that_disagree_meet_without_a_seam():
    cloud, classes = yard()
    cameras = [looking_east(), looking_east((8, 0, 1.8))]
    painter = Painter(lambda raster, _: 100 + 100 * (raster.camera.position[0] > 0))
    colours, (x, y, _) = colourize_cloud(cloud, cameras, painter), file_xyz(cloud).T
    lane = np.flatnonzero((classes == 2) & (abs(y) < 0.01) & (x > 6) & (x < 16))
    levels = colours.rgb[lane[x[lane].argsort()], 0].astype(int)
    assert levels[0] == 100
    assert levels[-1] > 195
    assert np.abs(np.diff(levels)).max() < 25  # between points 5 cm apart


def test_without_poses_the_cloud_is_covered_the_same_way_every_time():
    cloud, _ = yard(UTM)
    steps = []
    first = colourize_cloud(cloud, [], load_generator(), progress=lambda _, done: steps.append(done))
    assert (first.source == GENERATED).mean() > 0.9
    assert (first.source != GREY).mean() > 0.995
    assert max(steps) > 0.9
    assert (colourize_cloud(yard(UTM)[0], [], load_generator()).rgb == first.rgb).all()


@pytest.mark.parametrize("xyz", [[(1, 2, 3)], [(1, 2, 3)] * 40, [(0, 0, 0), (0, 0, 9), (5000, 0, 0)]])
def test_a_handful_of_points_needs_only_a_few_views(xyz):
    cloud, painter = Cloud.from_points(np.array(xyz, float), np.arange(len(xyz))), shades_of_reflectance()
    assert (colourize_cloud(cloud, [], painter, progress=silent).source == GENERATED).all()
    assert painter.views <= 12
    assert np.isfinite(opening_view(as_scene(cloud)).camera_to_world).all()


def test_the_opening_view_stands_on_open_ground_and_looks_along_it():
    cloud, _ = yard(UTM)
    camera = opening_view(as_scene(cloud))
    assert camera.position[2] - UTM[2] == pytest.approx(1.8, abs=0.1)
    assert abs(np.sin(np.radians(camera.angles[2]))) > 0.85


def test_cameras_that_see_nothing_are_skipped_or_explained():
    cloud, _ = yard()
    away, painter = replace(looking_east((40, 0, 2)), name="away"), shades_of_reflectance()
    assert "away" in colourize_cloud(cloud, [away, looking_east()], painter).notices[0]
    with pytest.raises(ScanpaintError, match="faces away"):
        colourize_cloud(cloud, [away], painter)


def test_edits_that_miss_the_cloud_are_reported():
    edits = [Edit(shape="line", parts=[line]) for line in ([(8, 0), (9, 0)], [(8.41, 49.01), (8.42, 49.01)])]
    (notice,) = colourize_cloud(yard()[0], [looking_east()], shades_of_reflectance(), edits=edits).notices
    assert "1 of 2 edits touch no point: edit 2" in notice


def test_photos_colour_what_they_see_and_generated_colour_is_matched_to_them(tmp_path):
    cloud, wall, board = walled(1.0, 0.04, 0)
    photo = np.full((640, 960, 3), (60, 60, 66), np.uint8)  # twice the lens's size
    photo[: 320 + round(572 * 1.8 / 10), 480 - 286 : 480 + 286] = 200, 20, 20
    Image.fromarray(photo).save(tmp_path / "east.png")
    camera = replace(FACING_THE_WALL, photo=tmp_path / "east.png")
    material = np.select([wall, board], [Material.WALL, Material.SIGN], Material.ROAD).astype(np.uint8)
    scene = replace(as_scene(cloud), material=material)
    colours = colourize_cloud(scene, [camera], Painter(lambda *_: 140), from_photos=True)
    assert (colours.source[wall] == PHOTO).mean() > 0.9
    assert (np.median(colours.rgb[wall], axis=0) == (200, 20, 20)).all()
    assert not (colours.source[board] == PHOTO).any()
    assert (colours.rgb[board, 0] < 1.5 * colours.rgb[board, 1]).mean() > 0.99
    hidden_ground = ~wall & ~board & (colours.source == GENERATED)
    assert np.median(colours.rgb[hidden_ground], axis=0) == pytest.approx((60, 60, 66), abs=4)


def test_missing_and_wrong_photos_are_named(tmp_path):
    cloud, _ = yard()
    camera = replace(looking_east(), photo=tmp_path / "east.png")
    for prepare, cause in (
        (lambda: None, "None of the cameras' photos"),
        (lambda: camera.photo.write_text("text"), "not a JPEG"),
        (lambda: Image.new("RGB", (192, 320)).save(camera.photo), "another shape"),
    ):
        prepare()
        with pytest.raises(ScanpaintError, match=cause) as refusal:
            colourize_cloud(cloud, [camera], shades_of_reflectance(), from_photos=True)
        assert "east.png" in str(refusal.value)
