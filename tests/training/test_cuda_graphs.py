"""On a GPU a step is replayed as a CUDA graph, which can neither read a value from the device nor send one to it."""

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from scanpaint.cloud.scene import as_scene
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.pix2pixhd import Pix2PixHD
from scanpaint.image_translation.detector import Detector, DetectorExample, DetectorObjective
from scanpaint.image_translation.networks import MapNetwork, Pix2Pix
from scanpaint.image_translation.objectives import ImagePair, MapObjective, Pix2PixObjective
from scanpaint.training.aerial.batches import BatchMaker
from scanpaint.training.aerial.objective import AerialObjective
from scanpaint.training.data.examples import Example
from scanpaint.training.data.point_examples import point_example
from scanpaint.training.data.views import TrainingView, ViewKind
from scanpaint.training.objectives.pix2pixhd import Pix2PixHDObjective
from scanpaint.training.objectives.street import StreetObjective
from scanpaint.training.trainer import Trainer, collate, to_device
from scenes import looking_east, yard

pytestmark = pytest.mark.usefixtures("model_hub")


def images(*channels, side=64):
    return [torch.rand(3, count, side, side) for count in channels]


def example():
    geometry, reflectance, grain, photo, materials, markings, brushed = images(11, 1, 3, 3, 1, 1, 1)
    dates = torch.tensor([9.0, 1.0, 9.0]), torch.tensor([0, 0, 1])
    return Example(geometry, reflectance, grain, photo, (materials * 9).long(), markings, brushed, *dates)


def example_with_points():
    cloud = as_scene(yard()[0])
    view = TrainingView(
        ViewKind.PHOTOGRAPHED, cloud, looking_east(), 1.0, Image.new("RGB", (640, 384)), np.ones(len(cloud), "u1")
    )
    return collate([point_example(view, (64, 64), np.random.default_rng(seed)) for seed in range(2)])


SETUPS = {
    "live": lambda: (NeuralPoints(), StreetObjective(True, torch.float32), example_with_points()),
    "aerial": lambda: (NeuralPoints(), AerialObjective(), BatchMaker([], 1).batch(np.random.default_rng(0))),
    "paper": lambda: (Pix2PixHD(2), Pix2PixHDObjective(2), example()),
    "pix2pix": lambda: (Pix2Pix(3, 3, 2), Pix2PixObjective(6, 2), ImagePair(*images(3, 3, 1, side=256))),
    "classes": lambda: (MapNetwork(4), MapObjective(True, None), ImagePair(*images(3, 4, 1))),
    "detector": lambda: (Detector(2), DetectorObjective(), DetectorExample(*images(3), *images(2, 4, 1, side=8))),
}


class NothingIsSent(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        tensors = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]
        assert not any(tensor.is_cpu and tensor.ndim for tensor in tensors), operation
        assert operation != torch.ops.aten.lift_fresh.default
        return operation(*arguments, **keywords or {})


@pytest.mark.parametrize("name", SETUPS)
def test_an_objective_stays_on_its_device(name):
    network, objective, batch = SETUPS[name]()
    objective(network, batch)
    meta = torch.device("meta")  # it has no values, so reading one fails
    network, objective, batch = network.to(meta), objective.to(meta), to_device(batch, meta)
    objective(network, batch)  # a warm-up sends the constants
    with NothingIsSent():
        sum(objective(network, batch).values()).backward()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("name", ["paper", "classes"])
def test_a_recorded_step_learns_from_each_new_batch(name):
    def losses(device):
        torch.manual_seed(0)
        network, objective, batch = SETUPS[name]()
        trainer = Trainer(network, objective, torch.device(device))
        dimmed = ([f / step if f.is_floating_point() and f.ndim > 1 else f for f in batch] for step in range(1, 8))
        return [sum(trainer.step(batch._make(one), 0.1, step).values()) for step, one in enumerate(dimmed, 1)]

    assert losses("cuda") == pytest.approx(losses("cpu"), rel=0.1)
