"""Views of the real world, from photographed scans and colourized clouds, and a cache of them."""

import math
from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from PIL import Image

from scanpaint.camera import Camera, Lens
from scanpaint.camera.photos import read_photo
from scanpaint.cloud.scene import Scene
from scanpaint.datasets.index import CloudFiles, PhotoFrame, by_cloud
from scanpaint.datasets.labels import material_sets, point_materials
from scanpaint.errors import ScanpaintError
from scanpaint.generator.materials import MaterialNetwork, label_materials
from scanpaint.generator.resolution import TRAINING_FOCAL
from scanpaint.months import LATE_SUMMER
from scanpaint.progress import Progress
from scanpaint.raster import rasterize
from scanpaint.training.data.photo_normalisation import normalise_photo
from scanpaint.training.data.views import TrainingView, ViewKind

WeightedViews = list[tuple[TrainingView, float]]
"""The views of one cloud, each with its relative chance of being drawn."""
Loader = Callable[[], WeightedViews]
Labeller = Callable[[Scene], np.ndarray]
CACHE_BYTES = 3 << 30
_BYTES_PER_POINT = 45
_BYTES_READ_PER_DRAW = 200_000  # once the cache is full; this keeps reading a small part of the work
_FRAMES_PER_LOADER = 500
_MIN_LOADERS_PER_SHARD = 8  # with fewer, shards would differ too much in size, so every worker reads everything
_FULL_VIEW_POINTS = 12_000  # a view with fewer is drawn less often


class RealSource:
    """A cache of as many clouds' views as fit in CACHE_BYTES. The others rotate through it, first in, first out."""

    def __init__(self, loaders: Sequence[Loader], progress: Progress, shard: slice = slice(None)) -> None:
        """`shard` picks this worker's loaders, as `slice(worker, None, workers)`."""
        if len(loaders) < _MIN_LOADERS_PER_SHARD * (shard.step or 1):
            shard = slice(None)
        self._waiting = deque(loaders[shard])
        self._held: deque[tuple[Loader, WeightedViews]] = deque()
        self._read_budget = 0
        size = 0
        while self._waiting and size < CACHE_BYTES / (shard.step or 1):
            progress("Reading scans", 1 - len(self._waiting) / len(loaders[shard]))
            size += _size_of(self._load_next())
        if not self._held:
            raise ScanpaintError("No camera sees any point of its cloud: are both in the same coordinates?")

    def draw(self, rng: np.random.Generator) -> TrainingView:
        self._read_budget += _BYTES_READ_PER_DRAW
        if self._waiting and self._read_budget > 0 and (loaded := self._load_next()):
            self._read_budget -= _size_of(loaded)
            self._waiting.append(self._held.popleft()[0])
        views, weights = zip(*(pair for _, weighted in self._held for pair in weighted), strict=True)
        return views[rng.choice(len(views), p=np.divide(weights, sum(weights)))]

    def _load_next(self) -> WeightedViews:
        loader = self._waiting.popleft()
        if weighted := loader():
            self._held.append((loader, weighted))
        return weighted


def predicted_materials(network: MaterialNetwork, scene: Scene) -> np.ndarray:
    """The materials that a generator will be given in use, corrected where the scan's labels rule them out."""
    predicted = label_materials(scene, network, torch.device("cpu"))
    allowed = material_sets(scene).bits.astype(np.int64)
    first_allowed = np.bitwise_count((allowed & -allowed) - 1)
    return np.where((allowed == 0) | (allowed >> predicted & 1 == 1), predicted, first_allowed)


def _size_of(weighted: WeightedViews) -> int:
    photos = sum(4 * view.photo.width * view.photo.height for view, _ in weighted if view.photo)
    return photos + sum(len(view.scene) * _BYTES_PER_POINT for view, _ in weighted[:1])


def photo_loaders(frames: Sequence[PhotoFrame], label: Labeller = point_materials) -> list[Loader]:
    """Loaders of photographed views. A campaign's frames overlap, so it counts by the square root of their number."""
    counts = Counter(frame.campaign for frame in frames)

    def load(files: CloudFiles, group: Sequence[PhotoFrame]) -> WeightedViews:
        cloud = files.read()
        materials = label(cloud)
        weighted = []
        for frame in group:
            raster = rasterize(cloud, frame.camera, "cpu")
            if points := np.count_nonzero(raster.distance):
                photo = normalise_photo(Image.fromarray(read_photo(frame.camera)), raster)
                month = frame.northern_month(cloud)
                view = TrainingView(ViewKind.PHOTOGRAPHED, cloud, frame.camera, month, photo, materials)
                weighted.append((view, min(1, points / _FULL_VIEW_POINTS) / math.sqrt(counts[frame.campaign])))
        return weighted

    return [
        partial(load, files, group[first : first + _FRAMES_PER_LOADER])
        for files, group in by_cloud(frames).items()
        for first in range(0, len(group), _FRAMES_PER_LOADER)
    ]


def coloured_street_views(files: CloudFiles, label: Labeller = point_materials) -> WeightedViews:
    """Views of a colourized cloud from a few metres above random points of its ground, facing roughly its middle."""
    cloud = files.read_coloured()
    materials = label(cloud)
    lens = Lens(512, 320, TRAINING_FOCAL, TRAINING_FOCAL, 256, 160)
    rng = np.random.default_rng(0)
    ground = np.flatnonzero(cloud.height <= max(0.1, cloud.height.min()))
    weighted = []
    for x, y, z in cloud.points[rng.choice(ground, np.clip(len(cloud) // 10_000, 20, 400))]:
        rise = rng.uniform(1.7, 6)
        yaw = np.degrees(np.arctan2(-x, -y)) + rng.normal(0, 40)
        camera = Camera.from_angles("", cloud.frame.to_file([x, y, z + rise]), 0, -2 * rise, yaw, lens)
        weighted.append((TrainingView(ViewKind.COLOURED, cloud, camera, LATE_SUMMER, None, materials), 1.0))
    return weighted
