"""Training a generator, from the user's files to a model file."""

from functools import partial
from pathlib import Path

from scanpaint.errors import ScanpaintError
from scanpaint.generator.model_file import ModelCard, Network
from scanpaint.generator.network import STRIDE
from scanpaint.generator.paper import PaperNetwork
from scanpaint.progress import Progress, silent
from scanpaint.training.cards import first_model
from scanpaint.training.feed import Feed
from scanpaint.training.lesson import Lesson
from scanpaint.training.live_lesson import LiveLesson
from scanpaint.training.loop import Course, Notify, train_model
from scanpaint.training.options import Preset, TrainingOptions
from scanpaint.training.overhead_lesson import OverheadLesson
from scanpaint.training.paper_lesson import PaperLesson
from scanpaint.training.survey import find_survey

BATCHES = {"live": (6, (160, 256)), "paper": (1, (160, 256)), "aerial": (8, (96, 96))}
TUNING_PACE = 0.5


def train(target: Path, options: TrainingOptions, notify: Notify = print, progress: Progress = silent) -> ModelCard:
    if options.preset == Preset.PAPER and not options.data.paths:
        raise ScanpaintError("The paper preset needs data: it does not learn from simulated streets")
    if options.crop and any(side % STRIDE or not 64 <= side <= 2048 for side in options.crop):
        raise ScanpaintError(f"The sides of --crop must be multiples of {STRIDE}, from 64 to 2048")
    recipe = options.model_dump_json(include={"data", "preset", "start", "width"})
    return train_model(target, partial(_prepare, target, options), options, recipe, notify, progress)


def _prepare(target: Path, options: TrainingOptions, notify: Notify, progress: Progress) -> tuple[Course, ModelCard]:
    survey = find_survey(options.data, notify)
    network, card = first_model(target, options, survey)
    feed, (count, crop) = Feed(survey, card.preset, notify, progress), BATCHES[card.preset]
    examples = partial(feed.examples, options.batch or count, options.crop or crop)
    return Course(network, _lesson_for(network, card), examples, TUNING_PACE if options.start else 1), card


def _lesson_for(network: Network, card: ModelCard) -> Lesson:
    if isinstance(network, PaperNetwork):
        return PaperLesson(network.width)
    return OverheadLesson() if card.is_aerial else LiveLesson()
