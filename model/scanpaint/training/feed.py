"""Mixing the sources into batches."""

from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np

from scanpaint.errors import ScanpaintError
from scanpaint.progress import Progress
from scanpaint.training import real
from scanpaint.training.examples import Example, example_of
from scanpaint.training.options import Preset
from scanpaint.training.overhead_examples import coloured_places, overhead_example, simulated_place
from scanpaint.training.shots import Source
from scanpaint.training.simulated import SimulatedSource, simulated_shot
from scanpaint.training.survey import Survey

_ECHO_DELAY = 60


class Feed:
    """Two in three examples are real, where there are real ones. Frames marked val or test are never read."""

    def __init__(self, survey: Survey, preset: str, notify: Callable[[str], object], progress: Progress) -> None:
        is_aerial = preset == Preset.AERIAL
        self._shares = _from_above(survey, progress) if is_aerial else _of_streets(survey, preset, notify, progress)
        self._example_of = overhead_example if is_aerial else example_of
        self._waiting: dict[Source, deque[Example]] = defaultdict(deque)

    def examples(self, count: int, size: tuple[int, int], rng: np.random.Generator) -> list[Example]:
        """In the order of their sources."""
        ends = np.cumsum(list(self._shares.values())) / sum(self._shares.values())
        sources = [list(self._shares)[index] for index in np.searchsorted(ends, (np.arange(count) + 0.6) / count)]
        return [self._example(source, size, rng) for source in sources]

    def _example(self, source: Source, size: tuple[int, int], rng: np.random.Generator) -> Example:
        """Each is used again, mirrored, some steps later: making one costs a third as much as learning from it."""
        waiting = self._waiting[source]
        if len(waiting) > _ECHO_DELAY:
            return waiting.popleft().mirrored()
        waiting.append(self._example_of(source.draw(rng), size, rng))
        return waiting[-1]


def _of_streets(
    survey: Survey, preset: str, notify: Callable[[str], object], progress: Progress
) -> dict[Source, float]:
    """Photographed examples come first."""
    frames, shares = survey.training_frames, dict[Source, float]()
    if survey.frames and not frames:
        raise ScanpaintError(f"{survey.frames[0].campaign}: no frame is left to train on; all are val or test")
    if undated := sum(frame.month is None for frame in frames):
        notify(f"{undated} photos have no date or season, and are taken as September")
    if frames:
        shares[real.photographed(frames, progress)] = 2
    if preset == Preset.LIVE:
        shares[SimulatedSource(simulated_shot)] = 1
    if survey.lone_clouds:
        shares[real.coloured(survey.lone_clouds, progress)] = 0.4
    return shares


def _from_above(survey: Survey, progress: Progress) -> dict[Source, float]:
    if survey.frames:
        raise ScanpaintError(f"{survey.frames[0].campaign}: an aerial model learns from colourized clouds, not photos")
    places: dict[Source, float] = {coloured_places(survey.lone_clouds, progress): 3} if survey.lone_clouds else {}
    return places | {SimulatedSource(simulated_place): 1}
