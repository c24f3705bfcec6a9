"""The street models' points and pictures through the year, with edits, seeds and measured colour."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import scanpaint
from scanpaint import Edit, ScanpaintError
from scanpaint.cloud.materials import Material
from scanpaint.cloud.measured import with_measured_colour
from scanpaint.cloud.samples import Samples
from scanpaint.edits import apply_edits
from scanpaint.generator import IncrementalRenderer, shipped_models
from scanpaint.generator.model_file import read_model
from scanpaint.runtime.out_of_core import Scratch
from scanpaint.training.objectives.season import refit_seasons, seasons_loss
from scenes import UTM, file_xyz, grid, looking_east, scene_of
from survey_files import OLD_AERIAL

MODEL = "street"
RED = 176, 58, 46
TREES = (10, 2, 4), (18, 3.6, 5.8), (10, -3, 4)
"""From the camera, the second is straight behind the first."""
CAMERA = looking_east(np.add(UTM, (0, 0, 1.8)), (192, 128))
FIRST_CROWN, THIRD_CROWN = np.s_[32:46, 66:80], np.s_[32:46, 123:137]


def area(west, south, east, north, **effect):
    corners = np.add([(west, south), (east, south), (east, north), (west, north)], UTM[:2])
    return Edit(shape="area", parts=[corners.tolist()], **effect)


def first_tree(**effect):
    return area(8, 0, 12, 4, on="foliage", **effect)


def third_tree(**effect):
    return area(8, -5, 12, -1, on="foliage", **effect)


def is_green(colours):
    return colours[..., 1] > 1.05 * colours[..., [0, 2]].max(axis=-1)


def is_sky(colours):
    return colours[..., 2] > 160


@pytest.fixture(scope="module")
def generator():
    return scanpaint.load_generator(MODEL, "cpu")


@pytest.fixture(scope="module")
def street(generator):
    """A road 7 m wide between lawns, three trees and twelve low walls, with their true materials and objects."""
    random = np.random.default_rng(0)
    ground = grid(np.arange(0, 30, 0.1), np.arange(-6, 6, 0.1), [0])
    walls = [grid([25], np.arange(y, y + 1, 0.1), np.arange(0.1, 2, 0.1)) for y in range(-6, 6)]
    crowns = [random.uniform(-1.5, 1.5, (6000, 3)) + centre for centre in TREES]
    parts = [ground, *walls, *crowns]
    sizes = [len(part) for part in parts]
    material = np.repeat([Material.ROAD, *[Material.WALL] * 12, *[Material.FOLIAGE] * 3], sizes).astype(np.uint8)
    material[: len(ground)][np.abs(ground[:, 1]) > 3.5] = Material.GRASS
    intensity = random.integers(28, 32, len(material)) * np.where(material == Material.ROAD, 1, 1.4)
    scene = generator.prepare(scene_of(np.vstack(parts) + UTM, intensity))
    objects = np.repeat(np.arange(len(parts), dtype=np.uint32) * 2, sizes)
    return replace(scene, material=material[scene.order], objects=objects[scene.order])


@pytest.fixture(scope="module")
def view(generator, street):
    return IncrementalRenderer(generator, scanpaint.rasterize(street, CAMERA, "cpu"))


def colours_of(generator, scene, month, *edits, chosen=slice(None)):
    samples = Samples.of_points(scene, chosen)
    return generator.point_colours(samples, apply_edits(edits, samples), month).astype(int)


def measured_as(scene, colours):
    rgb = np.zeros((len(scene), 3), np.uint8)
    for material, colour in colours.items():
        rgb[scene.material == material] = colour
    return with_measured_colour(scene, rgb, rgb.any(axis=1))


def by_object(scene, colours, material):
    objects = np.unique(scene.objects[scene.material == material])
    return np.array([colours[scene.objects == one].mean(axis=0) for one in objects])


def across(scene):
    return file_xyz(scene)[:, 1] - UTM[1]


def test_plants_are_green_in_july_and_crowns_are_twigs_in_january(generator, street):
    plants = np.isin(street.material, [Material.FOLIAGE, Material.GRASS])
    assert is_green(colours_of(generator, street, 7)[plants]).mean() > 0.98
    twigs = colours_of(generator, street, 1)[street.material == Material.FOLIAGE]
    assert not is_green(twigs).any()
    assert (twigs[:, 0] > twigs[:, 2]).all()


@pytest.mark.parametrize("month", [7, 10])
def test_each_tree_has_its_own_shade(generator, street, month):
    first, second = (colours_of(generator.styled(seed=seed), street, month) for seed in (0, 1))
    assert np.abs(by_object(street, first - second, Material.FOLIAGE)).max() > 5


def test_walls_draw_their_colours_from_the_seed_and_none_is_green(generator, street):
    first, second = (colours_of(generator.styled(seed=seed), street, 7) for seed in (0, 1))
    walls = by_object(street, first, Material.WALL)
    assert walls.std(axis=0).min() > 5
    assert not is_green(walls).any()
    assert np.abs(walls - by_object(street, second, Material.WALL)).mean() > 5
    np.testing.assert_array_equal(first[street.material == Material.ROAD], second[street.material == Material.ROAD])


def test_snow_lies_on_lawns_and_road_edges_but_not_in_wheel_tracks(generator, street):
    snowless = colours_of(generator.styled(snow=False), street, 1)
    gain = (colours_of(generator, street, 1) - snowless).mean(axis=1)
    from_edge = np.where(street.material == Material.ROAD, 3.5 - np.abs(across(street)), np.nan)
    assert gain[street.material == Material.GRASS].mean() > 60
    assert gain[from_edge < 0.3].mean() > 40
    assert gain[np.abs(from_edge - 1.2) < 0.1].mean() < 3
    assert snowless[street.material == Material.GRASS].mean() < 140


def test_the_year_has_no_steps(generator, street):
    year = np.array([colours_of(generator, street, m, chosen=np.s_[::97]) for m in np.arange(5, 126) / 10])
    assert np.abs(np.diff(year, axis=0)).mean(axis=(1, 2)).max() < 5
    assert np.abs(year[0] - year[-1]).max() <= 1


@pytest.mark.parametrize("month", [1, 10.6])
def test_a_point_gets_the_same_bytes_in_any_chunk(generator, street, month):
    edit = area(5, -5, 12, 1, colour="#b03a2e")
    whole = colours_of(generator, street, month, edit)
    for chosen in (np.s_[777:20_001], np.s_[40_000:40_001], np.arange(3, len(street), 11)):
        np.testing.assert_array_equal(colours_of(generator, street, month, edit, chosen=chosen), whole[chosen])


@pytest.mark.parametrize("month", [1, 7])
def test_a_red_lane_holds(generator, street, month):
    lane = colours_of(generator, street, month, area(2, 2, 20, 3.6, colour="#b03a2e"))
    inside = (np.abs(across(street) - 2.8) < 0.6) & (np.abs(file_xyz(street)[:, 0] - UTM[0] - 5) < 2)
    assert np.abs(np.median(lane[inside], axis=0) - RED).max() < 20


def test_a_season_changes_only_the_plants_of_a_measured_street(generator, street):
    bleached = 190, 205, 225
    given = {Material.ROAD: (90, 90, 95), Material.WALL: RED, Material.FOLIAGE: bleached, Material.GRASS: (80, 120, 50)}
    scene = measured_as(street, given)
    real = scene.measured[:, :3]
    np.testing.assert_array_equal(colours_of(generator, scene, None), real)
    built = np.isin(scene.material, [Material.ROAD, Material.WALL])
    np.testing.assert_array_equal(colours_of(generator, scene, 10)[built], real[built])
    july = colours_of(generator, scene, 7)
    assert is_green(july[scene.material == Material.FOLIAGE]).all()
    assert np.abs(july - real)[scene.material == Material.GRASS].mean() < 4


def test_a_line_on_measured_asphalt_is_bright_and_changes_nothing_else(generator, street):
    scene = measured_as(street, {Material.ROAD: (90, 90, 95)})
    line = Edit(shape="line", parts=[[(UTM[0] - 1, UTM[1]), (UTM[0] + 31, UTM[1])]], width=0.3)
    gain = colours_of(generator, scene, None, line) - scene.measured[:, :3]
    aside = np.where(scene.material == Material.ROAD, np.abs(across(scene)), np.nan)
    assert np.median(gain[aside < 0.08]) > 60
    assert not gain[aside > 0.3].any()


def test_thinned_points_turn_to_twigs_even_as_scanned(generator, street):
    scene = measured_as(street, {Material.FOLIAGE: (60, 100, 40)})
    colours = colours_of(generator, scene, None, first_tree(action="lower", reflectance=0.5))
    first, second, third = by_object(scene, is_green(colours), Material.FOLIAGE)
    assert 0.35 < first < 0.75
    assert second == third == 1


def test_a_bare_crown_shows_limbs_against_the_sky(view):
    assert is_green(view.render(7, [])[THIRD_CROWN]).mean() > 0.9
    bare = view.render(1, [])[THIRD_CROWN].mean(axis=2)
    assert 100 < bare.mean() < view.render(1, [])[:8].mean() - 15
    assert bare.std() > 10


def test_a_thinned_crown_shows_what_is_behind_it(view):
    thin = view.render(7, [first_tree(action="lower"), third_tree(action="lower")])
    assert is_sky(thin[THIRD_CROWN]).mean() > 0.3
    assert not is_sky(thin[FIRST_CROWN]).any()
    assert is_green(thin[FIRST_CROWN]).mean() > 0.35  # the rest is the limbs in front


def test_an_evergreen_shows_through_a_bare_crown(view):
    assert is_green(view.render(1, [])[FIRST_CROWN]).mean() < 0.05
    assert is_green(view.render(1, [area(16, 1, 20, 6, on="foliage", material="evergreen")])[FIRST_CROWN]).mean() > 0.5


def test_a_raised_crown_is_darker_and_fuller(view):
    plain, lush = (view.render(7, edits).astype(int) for edits in ([], [third_tree(action="raise")]))
    assert 4 < (plain - lush)[THIRD_CROWN].mean() < 25
    assert is_green(lush[:60, 100:]).sum() > 1.1 * is_green(plain[:60, 100:]).sum()


def test_a_raised_crown_may_fill_a_corner_of_the_picture(generator, street):
    raster = scanpaint.rasterize(street, looking_east(np.add(UTM, (8, -1, 5)), (96, 64)), "cpu")
    plain, lush = (is_green(generator.render(raster, 7, edits)) for edits in ([], [third_tree(action="raise")]))
    assert lush.sum() >= plain.sum() > 0


def test_a_draft_of_a_stroke_comes_close_in_autumn(generator, view):
    stroke = [third_tree(action="lower")]
    before, draft = view.render(10.3, []).astype(int), view.render(10.3, stroke, draft=True).astype(int)
    exact = generator.render(view.raster, 10.3, stroke)
    assert np.abs(draft - exact)[THIRD_CROWN].mean() < 0.2 * np.abs(before - exact)[THIRD_CROWN].mean()
    np.testing.assert_array_equal(view.render(10.3, stroke), exact)


def test_a_scene_on_disk_gives_the_same_picture(generator, street, view, tmp_path):
    raster = scanpaint.rasterize(replace(street, scratch=Scratch(tmp_path)), CAMERA, "cpu")
    assert len(raster.cloud) < len(street)
    np.testing.assert_array_equal(generator.render(raster, 11), view.render(11, []))


def test_a_camera_that_sees_only_a_crown_or_nothing_gets_a_picture(generator, street):
    for position in ((8, -3, 4), (40, 0, 2)):
        raster = scanpaint.rasterize(street, looking_east(np.add(UTM, position), (33, 21)), "cpu")
        assert generator.render(raster, 11).shape == (21, 33, 3)


def test_a_scene_is_labelled_once_for_each_model(generator, street):
    assert generator.styled(seed=3).prepare(street) is street
    other = scanpaint.load_generator("aerial", "cpu")
    assert other.prepare(street) is other.prepare(street) is not street


@pytest.mark.parametrize("model", shipped_models())
def test_the_shipped_seasons_are_those_of_the_designs(model):
    torch.manual_seed(0)
    network, card = read_model(model)
    assert seasons_loss(network.seasons, torch.device("cpu"), card.is_aerial) < 0.7 / 255


def test_refitting_changes_only_the_seasons(tmp_path):
    path = tmp_path / "own.safetensors"
    path.write_bytes(shipped_models()[MODEL].read_bytes())
    refit_seasons(path, steps=3)
    before, after = (read_model(model)[0].state_dict() for model in (MODEL, path))
    assert {name.split(".")[0] for name in before if not before[name].equal(after[name])} == {"seasons"}
    path.write_bytes(OLD_AERIAL.read_bytes())
    with pytest.raises(ScanpaintError, match="no season network"):
        refit_seasons(path)
