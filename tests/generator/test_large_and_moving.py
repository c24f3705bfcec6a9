"""Images that are generated in tiles, and those of a moving camera."""

from dataclasses import replace

import numpy as np
import pytest

import scanpaint
from scanpaint import Lens
from scanpaint.evaluation.visible_points import VisiblePoints
from scanpaint.generator import resolution, tiling
from scanpaint.generator.temporal import TemporalFilter
from scenes import looking_east, yard


@pytest.fixture(scope="module")
def generator():
    return scanpaint.load_generator()


@pytest.fixture(scope="module")
def scene(generator):
    return generator.prepare(yard()[0])


@pytest.mark.parametrize("lens", [Lens.from_field_of_view(640, 384, 80), Lens.panorama(896, 448)])
def test_tiles_give_the_whole_image_without_seams(generator, scene, monkeypatch, lens):
    raster = scanpaint.rasterize(scene, replace(looking_east((3, 0, 1.8)), lens=lens))
    whole = generator.render(raster, 7).astype(float)
    monkeypatch.setattr(tiling, "STEP", 224)
    monkeypatch.setattr(resolution, "_MOST_UNTILED_PIXELS", 544 * 384)
    change = generator.render(raster, 7) - whole
    assert 0 < np.abs(change).mean() < 3
    assert np.abs(np.diff(change.mean((0, 2)))).max() < 1.5


def test_a_drive_is_steadied_and_a_cut_is_left_alone(generator, scene):
    steadied, frames = TemporalFilter(), []
    for along in (0, 0.2, 0.4, 0.6, 9):
        raster = scanpaint.rasterize(scene, looking_east((along, 0, 1.8)))
        image = generator.render(raster, 7)
        frames.append((VisiblePoints.of(raster), image, steadied(raster, image)))
    (seen, *before), (later, *after), (_, cut, shown) = frames[2:]
    plain, steady = (np.divide(*seen.flicker(one, later, other)) for one, other in zip(before, after, strict=True))
    assert steady < 0.6 * plain
    assert np.abs(after[0].astype(float) - after[1]).mean() < 4
    assert np.array_equal(cut, shown)
