"""On a GPU a step is replayed from a recording, which can neither read a value from the device nor send one to it."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from scanpaint.aerial.detector import Detector, DetectorLesson, Marked
from scanpaint.aerial.lessons import MapLesson, Pair, Pix2PixLesson
from scanpaint.aerial.networks import MapNetwork, Pix2Pix
from scanpaint.generator.network import LiveNetwork
from scanpaint.generator.paper import PaperNetwork
from scanpaint.training.examples import Example
from scanpaint.training.learner import Learner, moved
from scanpaint.training.live_lesson import LiveLesson
from scanpaint.training.overhead_lesson import OverheadLesson
from scanpaint.training.paper_lesson import PaperLesson


def images(*channels, side=64):
    return [torch.rand(3, count, side, side) for count in channels]


def example():
    geometry, reflectance, grain, photo, materials, markings, brushed = images(11, 1, 3, 3, 1, 1, 1)
    dates = torch.tensor([9.0, 1.0, 9.0]), torch.tensor([0, 0, 1])
    return Example(geometry, reflectance, grain, photo, (materials * 9).long(), markings, brushed, *dates)


COURSES = {
    "live": lambda: (LiveNetwork(), LiveLesson(True, torch.float32), example()),
    "aerial": lambda: (LiveNetwork((32, 40, 64)), OverheadLesson(), example()),
    "paper": lambda: (PaperNetwork(2), PaperLesson(2), example()),
    "pix2pix": lambda: (Pix2Pix(3, 3, 2), Pix2PixLesson(6, 2), Pair(*images(3, 3, 1, side=256))),
    "classes": lambda: (MapNetwork(4), MapLesson(True, None), Pair(*images(3, 4, 1))),
    "detector": lambda: (Detector(2), DetectorLesson(), Marked(*images(3), *images(2, 4, 1, side=8))),
}


class NothingIsSent(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
        tensors = [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, torch.Tensor)]
        assert not any(tensor.is_cpu and tensor.ndim for tensor in tensors), operation
        assert operation != torch.ops.aten.lift_fresh.default
        return operation(*arguments, **keywords or {})


@pytest.mark.parametrize("name", COURSES)
def test_a_lesson_stays_on_its_device(name):
    network, lesson, batch = COURSES[name]()
    lesson(network, batch)
    meta = torch.device("meta")  # it has no values, so reading one fails
    network, lesson, batch = network.to(meta), lesson.to(meta), moved(batch, meta)
    lesson(network, batch)  # a rehearsal sends the constants
    with NothingIsSent():
        sum(lesson(network, batch).values()).backward()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("name", ["paper", "classes"])
def test_a_recorded_step_learns_from_each_new_batch(name):
    def losses(device):
        torch.manual_seed(0)
        network, lesson, batch = COURSES[name]()
        learner = Learner(network, lesson, torch.device(device))
        dimmed = ([f / step if f.is_floating_point() and f.ndim > 1 else f for f in batch] for step in range(1, 8))
        return [sum(learner.learn(batch._make(one), 0.1, step).values()) for step, one in enumerate(dimmed, 1)]

    assert losses("cuda") == pytest.approx(losses("cpu"), rel=0.1)
