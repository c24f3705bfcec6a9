from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scanpaint import read_cloud
from scanpaint.cloud.materials import Material
from scanpaint.datasets.labels import UNLABELLED, point_materials
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.networks.points import LEARNED, PointEncoder
from scanpaint.progress import silent
from scanpaint.training.data import real
from scanpaint.training.data.examples import street_example
from scanpaint.training.data.point_examples import point_example, point_inputs
from scanpaint.training.data.views import TrainingView, ViewKind
from scanpaint.training.optimizers import Muon
from scanpaint.training.trainer import collate
from scenes import looking_east, yard
from survey_files import in_source_order, random_points, write_las


@pytest.fixture(scope="module")
def view():
    """Its photo is white above the horizon and black below."""
    cloud, camera, photo = yard()[0], looking_east(), np.zeros((384, 640, 3), np.uint8)
    photo[:192] = 255
    return TrainingView(
        ViewKind.PHOTOGRAPHED, cloud, camera, 6.0, Image.fromarray(photo), np.full(len(cloud), Material.ROAD)
    )


@given(seed=st.integers(0, 10_000))
def test_a_crop_of_the_photo_stays_aligned_with_the_scan(view, seed):
    example = street_example(view, (256, 96), np.random.default_rng(seed))
    elevation, grey = PerspectiveInput.channel(example.geometry, "elevation"), example.photo.mean(0, keepdim=True)
    assert (grey[elevation > 0.03] > 0.9).all()
    assert (grey[(elevation < -0.03) & (example.markings == 0)] < 0.1).all()


def test_painted_lines_are_bright_in_both_input_and_target(view):
    examples = [street_example(view, (256, 96), np.random.default_rng(seed)) for seed in range(16)]
    painted = [(example, example.markings > 0) for example in examples if example.markings.any()]
    assert painted
    for example, line in painted:
        assert example.reflectance[line].min() > 0.79
        assert example.photo[:1][line].min() > 0.7


def test_a_hint_is_the_colour_that_its_target_has(view):
    grey = replace(view, photo=Image.new("RGB", view.photo.size, "grey"))
    examples = [point_example(grey, (96, 96), np.random.default_rng(seed)) for seed in range(16)]
    recoloured = [(one, (one.points[-1] == 1) & (one.brushed[0] == 1)) for one in examples]
    assert sum(where.sum() > 100 for _, where in recoloured) > 2
    for one, where in recoloured:
        assert not where.any() or (one.photo - one.points[-4:-1])[:, where].median(1).values.abs().max() < 0.06


def test_an_example_has_the_same_descriptors_alone_and_in_a_batch(view):
    encoder, examples = PointEncoder(), [point_example(view, (64, 96), np.random.default_rng(seed)) for seed in (0, 1)]
    alone, together = (point_inputs(collate(some), encoder).descriptors[-1] for some in (examples[1:], examples))
    assert alone[..., :LEARNED].std((0, 1)).min() > 0
    assert torch.allclose(alone, together, atol=1e-4)


@pytest.mark.parametrize(
    ("user_data", "materials"),
    [
        ([40, 70, 10, 0], [Material.ROAD, Material.FOLIAGE, Material.VEHICLE, UNLABELLED]),
        ([40, 70, 10, 3], [Material.WALL] * 4),  # such as scanner numbers, so the classes count
    ],
)
def test_user_data_counts_as_labels_only_if_all_of_it_is(user_data, materials, tmp_path):
    write_las(tmp_path / "a.las", random_points(4), user_data=user_data, classification=[6] * 4)
    cloud = read_cloud(tmp_path / "a.las")
    assert in_source_order(cloud, point_materials(cloud)).tolist() == materials


def test_data_that_do_not_fit_in_memory_take_turns(view, monkeypatch):
    monkeypatch.setattr(real, "CACHE_BYTES", 1)
    source = real.RealSource([lambda month=month: [(replace(view, month=month), 1.0)] for month in (1, 2, 3)], silent)
    rng = np.random.default_rng(0)
    assert {source.draw(rng).month for _ in range(500)} == {1, 2, 3}


def test_muon_steps_equally_far_in_strong_and_weak_directions():
    kernel = torch.nn.Parameter(torch.zeros(2, 2, 1, 1))
    kernel.grad = torch.diag(torch.tensor([1.0, 0.02]))[..., None, None]
    Muon([kernel], 1.0, torch.float32).step()
    strong, weak = kernel.detach()[..., 0, 0].diagonal()
    assert strong < 0
    assert 0.5 < weak / strong < 2
