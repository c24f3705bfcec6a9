"""Mixing the sources into batches."""

from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np
import torch

from scanpaint.errors import ScanpaintError
from scanpaint.progress import Progress
from scanpaint.training import real
from scanpaint.training.examples import Example, example_of, stacked
from scanpaint.training.shots import Source
from scanpaint.training.simulated import SimulatedSource
from scanpaint.training.survey import Survey

_ECHO_DELAY = 60


class Feed:
    """Two in three examples are real, where there are real ones. Frames marked val or test are never read."""

    def __init__(
        self, survey: Survey, with_simulation: bool, notify: Callable[[str], object], progress: Progress
    ) -> None:
        frames = survey.training_frames
        if survey.frames and not frames:
            raise ScanpaintError(f"{survey.frames[0].campaign}: no frame is left to train on; all are val or test")
        if undated := sum(frame.month is None for frame in frames):
            notify(f"{undated} photos have no date or season, and are taken as September")
        self._photographed = real.photographed(frames, progress) if frames else None
        self._coloured = real.coloured(survey.lone_clouds, progress) if survey.lone_clouds else None
        self._simulated = SimulatedSource() if with_simulation else None
        self._waiting: dict[Source, deque[Example]] = defaultdict(deque)

    def batch(self, count: int, size: tuple[int, int], rng: np.random.Generator, device: torch.device) -> Example:
        """Photographed examples come first, and coloured ones last."""
        return stacked([self._example(source, size, rng) for source in self._sources(count)], device)

    def _example(self, source: Source, size: tuple[int, int], rng: np.random.Generator) -> Example:
        """Each is used again, mirrored, some steps later: making one costs a third as much as learning from it."""
        waiting = self._waiting[source]
        if len(waiting) > _ECHO_DELAY:
            return waiting.popleft().mirrored()
        waiting.append(example_of(source.draw(rng), size, rng))
        return waiting[-1]

    def _sources(self, count: int) -> list[Source]:
        shares = {self._photographed: 2.0, self._simulated: 1.0, self._coloured: 0.4}
        present = {source: share for source, share in shares.items() if source}
        ends = np.cumsum(list(present.values())) / sum(present.values())
        return [list(present)[index] for index in np.searchsorted(ends, (np.arange(count) + 0.6) / count)]
