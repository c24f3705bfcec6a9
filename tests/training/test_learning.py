"""Each objective must overfit one batch. The error is measured apart from the losses, so a wrong sign shows."""

import numpy as np
import pytest
import torch

from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.pix2pixhd import Pix2PixHD
from scanpaint.training.aerial.batches import BatchMaker
from scanpaint.training.aerial.objective import AerialObjective
from scanpaint.training.data.examples import street_example
from scanpaint.training.data.point_examples import point_example
from scanpaint.training.data.simulated import simulated_view
from scanpaint.training.objectives.pix2pixhd import Pix2PixHDObjective
from scanpaint.training.objectives.street import StreetObjective
from scanpaint.training.trainer import Trainer, collate


def batch_of(simulate, crop):
    rng = np.random.default_rng(0)
    view = simulate(rng)
    return collate([crop(view, (64, 64), rng) for _ in range(2)])


@pytest.fixture(scope="module")
def street():
    return batch_of(simulated_view, street_example)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def take_steps(network, objective, batch, lr_scale, steps=20):
    trainer = Trainer(network, objective, torch.device("cpu"))
    for step in range(1, steps + 1):
        trainer.step(batch, lr_scale, step)


def share_of_error_left(network, objective, batch, lr_scale):
    def error():
        with torch.no_grad():
            return float((network.decode(network.encode(batch.inputs), batch.month) - batch.photo).abs().mean())

    before = error()
    take_steps(network, objective, batch, lr_scale)
    return error() / before


@pytest.mark.usefixtures("model_hub")
def test_the_street_objective_teaches_points_and_images():
    batch, objective = batch_of(simulated_view, point_example), StreetObjective(False, torch.float32)
    network = NeuralPoints((32, 32, 32, 32, 32))

    def errors():
        with torch.no_grad():
            _, photo, points, image, _ = objective.sample_images(network, batch)
        hit = PerspectiveInput.channel(batch.geometry, "hit")
        return np.array([float(((made - photo).abs() * hit).mean()) for made in (points, image)])

    before = errors()
    take_steps(network, objective, batch, 2, steps=40)
    assert (errors() / before).max() < 0.7


def test_the_aerial_objective_learns():
    batch, objective = BatchMaker([], 1).batch(np.random.default_rng(0)), AerialObjective()
    network = NeuralPoints((8, 8, 8, 8, 8))

    def error():
        with torch.no_grad():
            _, target, colours = objective.sample_images(network, batch)
        return float((colours - target).abs().mean())

    before = error()
    take_steps(network, objective, batch, 2, steps=30)
    assert error() / before < 0.7


def test_the_paper_objective_learns(street):
    assert share_of_error_left(Pix2PixHD(2), Pix2PixHDObjective(2), street, 20) < 0.7
