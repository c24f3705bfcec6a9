"""Mixing the sources of views into batches of examples."""

from collections import defaultdict, deque
from dataclasses import dataclass
from functools import partial

import numpy as np

from scanpaint.datasets.index import DatasetIndex
from scanpaint.datasets.labels import point_materials
from scanpaint.errors import ScanpaintError
from scanpaint.generator.model_file import read_material_network
from scanpaint.progress import Progress
from scanpaint.training.data.examples import Example, street_example
from scanpaint.training.data.point_examples import point_example
from scanpaint.training.data.real import Labeller, RealSource, coloured_street_views, photo_loaders, predicted_materials
from scanpaint.training.data.simulated import SimulatedSource, simulated_view
from scanpaint.training.data.views import ViewSource
from scanpaint.training.loop import Notify

# Each source's share of a batch, beside 1 for the simulator.
_PHOTOGRAPHED_SHARE = 2
_COLOURED_STREET_SHARE = 0.4
_ECHO_DELAY = 60  # examples


@dataclass(frozen=True)
class BatchSpec:
    """What batches are made of. It can be sent to a worker process."""

    dataset: DatasetIndex
    simulates: bool
    batch_size: int
    crop: tuple[int, int]
    materials_of: str | None = None
    """For a generator of points' colours, the model whose material network labels the scans."""

    def check(self, notify: Notify) -> None:
        frames = self.dataset.frames
        if frames and not self.dataset.training_frames:
            raise ScanpaintError(f"{frames[0].campaign}: no frame is left to train on; all are val or test")
        if undated := sum(not frame.is_dated for frame in self.dataset.training_frames):
            notify(f"{undated} photos have no date or season, and are taken as late summer")


class BatchSampler:
    """Makes batches in which each position always comes from the same source, with the photographed ones first."""

    def __init__(self, spec: BatchSpec, progress: Progress, shard: slice = slice(None)) -> None:
        example = street_example
        label: Labeller = point_materials
        if spec.materials_of:
            example, label = point_example, partial(predicted_materials, read_material_network(spec.materials_of))
        shares = dict[ViewSource, float]()
        if frames := spec.dataset.training_frames:
            shares[RealSource(photo_loaders(frames, label), progress, shard)] = _PHOTOGRAPHED_SHARE
        if spec.simulates:
            shares[SimulatedSource(simulated_view)] = 1
        if clouds := spec.dataset.unposed_clouds:
            loaders = [partial(coloured_street_views, files, label=label) for files in clouds]
            shares[RealSource(loaders, progress, shard)] = _COLOURED_STREET_SHARE
        ends = np.cumsum(list(shares.values())) / sum(shares.values())
        positions = (np.arange(spec.batch_size) + 0.6) / spec.batch_size
        self._sources = [list(shares)[number] for number in np.searchsorted(ends, positions)]
        self._example = partial(example, size=spec.crop)
        self._echoes: dict[ViewSource, deque[Example]] = defaultdict(deque)

    def fresh_examples(self, rng: np.random.Generator) -> list[Example]:
        return [self._example(source.draw(rng), rng=rng) for source in self._sources]

    def examples(self, rng: np.random.Generator) -> list[Example]:
        """A batch with data echoing: making an example costs a third of a step, so each returns once, mirrored."""
        return [self._echoed(source, rng) for source in self._sources]

    def _echoed(self, source: ViewSource, rng: np.random.Generator) -> Example:
        echoes = self._echoes[source]
        if len(echoes) > _ECHO_DELAY:
            return echoes.popleft().mirrored()
        echoes.append(self._example(source.draw(rng), rng=rng))
        return echoes[-1]
