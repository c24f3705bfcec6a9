"""Views of simulated streets, ray-traced while the network learns."""

import math
from collections import deque
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from PIL import Image

from scanpaint.camera import Camera, Lens
from scanpaint.cloud import Cloud
from scanpaint.cloud.scene import prepare_scene
from scanpaint.generator.resolution import TRAINING_FOCAL
from scanpaint.months import LATE_SUMMER
from scanpaint.simulator import scanners, streets
from scanpaint.simulator.rendering import photograph
from scanpaint.simulator.tracing import Street
from scanpaint.training.data.views import TrainingView, ViewKind

View = TypeVar("View")
_DRAWS_PER_VIEW = 20
_KEPT_VIEWS = 200
_OBLIQUE_CHANCE = 0.2


class SimulatedSource(Generic[View]):
    """A pool of the latest views. Tracing one costs more than learning from it, so each is drawn many times."""

    def __init__(self, simulate: Callable[[np.random.Generator], View]) -> None:
        self._simulate = simulate
        self._views: deque[View] = deque(maxlen=_KEPT_VIEWS)
        self._uses_left = 0

    def draw(self, rng: np.random.Generator) -> View:
        if not self._uses_left:
            self._views.append(self._simulate(rng))
            self._uses_left = min(_DRAWS_PER_VIEW, 3 + len(self._views) // 2)
        self._uses_left -= 1
        return self._views[rng.integers(len(self._views))]


def simulated_view(rng: np.random.Generator) -> TrainingView:
    """A random street. Its photo is in leaf even if its scan is bare, so that only the month decides the season."""
    street = streets.random_street(rng)
    camera, pulses = (_oblique if rng.random() < _OBLIQUE_CHANCE else _from_the_road)(rng, street)
    scan = scanners.scan(rng, street, pulses, scanners.Receiver.random(rng), leaves=rng.choice([1, 1, 1, 0.3, 0]))
    photo, materials = map(Image.fromarray, photograph(street, camera))
    cloud = prepare_scene(Cloud.from_points(scan.xyz, scan.intensity), fit_planes=False)
    return TrainingView(ViewKind.SIMULATED, cloud, camera, LATE_SUMMER, photo, scan.material[cloud.order], materials)


def _lens(focal: float) -> Lens:
    return Lens(576, 320, focal, focal, 288, 160)


def _from_the_road(rng: np.random.Generator, street: Street) -> tuple[Camera, scanners.Pulses]:
    across = rng.uniform(-1, 1) * (street.layout.half_width - 2.4)
    turn = rng.normal(0, 0.35)
    lens = _lens(TRAINING_FOCAL * math.exp(rng.uniform(-0.7, 0.45)))
    reach = math.radians(lens.field_of_view) / 2 + 0.12
    eye = (0, across, rng.uniform(1.5, 2.6))
    camera = Camera.from_angles("", eye, rng.normal(0, 1), rng.uniform(-3, 7), 90 - math.degrees(turn), lens)
    return camera, scanners.random_pulses(rng, street, across, (turn - reach, turn + reach))


def _oblique(rng: np.random.Generator, street: Street) -> tuple[Camera, scanners.Pulses]:
    """A camera like the automatic viewpoints that colour a cloud with no poses, and a scan to suit it."""
    pitch, yaw = rng.uniform(15, 65), rng.uniform(0, 360)
    distance = rng.uniform(25, 75)
    ahead = scanners.directions(math.radians(90 - yaw), math.radians(-pitch))
    eye = (np.array([35, 0, 0]) - distance * ahead).clip([-np.inf, -np.inf, 16])
    camera = Camera.from_angles("", eye, 0, -pitch, yaw, _lens(rng.uniform(380, 600)))
    if rng.random() < 0.7:
        return camera, scanners.airborne(rng, math.exp(rng.uniform(math.log(6), math.log(90))))
    return camera, scanners.mobile(rng, street, 0, (-math.pi, math.pi), rng.uniform(5, 65, 300_000))
