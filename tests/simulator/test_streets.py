import numpy as np
import pytest
import torch

from scanpaint import rasterize
from scanpaint.cloud.materials import Material
from scanpaint.training.data.season_targets import in_season
from scanpaint.training.data.simulated import simulated_view


@pytest.mark.parametrize("seed", range(3))
def test_the_scan_and_the_photo_show_the_same_street(seed):
    shot = simulated_view(np.random.default_rng(seed))
    index = rasterize(shot.scene, shot.camera).filled.index
    materials, heights = np.asarray(shot.pixel_materials)[index >= 0], shot.scene.height[index[index >= 0]]
    assert (materials == Material.SKY).mean() < 0.05
    assert np.median(np.abs(heights[materials == Material.ROAD])) < 0.1


def test_a_seed_fixes_the_street():
    first, second = (simulated_view(np.random.default_rng(7)) for _ in range(2))
    np.testing.assert_array_equal(first.scene.points, second.scene.points)
    assert first.photo.tobytes() == second.photo.tobytes()


def colour_of(material, month):
    shares = torch.eye(len(Material))[material].view(1, -1, 1, 1)
    green, nothing = torch.tensor([0.25, 0.35, 0.15]).view(1, 3, 1, 1), torch.zeros(1, 1, 1, 1)
    return in_season(green, shares, nothing, nothing, torch.tensor([month])).flatten()


def test_leaves_turn_in_autumn_but_needles_stay_green():
    assert [int(colour_of(Material.FOLIAGE, month).argmax()) for month in (4.0, 7.0, 10.0, 1.0)] == [1, 1, 0, 0]
    assert [int(colour_of(Material.EVERGREEN, month).argmax()) for month in (4.0, 7.0, 10.0, 1.0)] == [1] * 4


def test_the_seasons_join_at_new_year():
    torch.testing.assert_close(colour_of(Material.FOLIAGE, 0.5), colour_of(Material.FOLIAGE, 12.5))
