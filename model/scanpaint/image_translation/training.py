"""`aerial train`: from the user's files to a translator's model file."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import Field, model_validator

from scanpaint.errors import FormatError, ScanpaintError
from scanpaint.image_translation.cloud_maps import MapImage, simulated_maps
from scanpaint.image_translation.dataset_files import check_patterns
from scanpaint.image_translation.encodings import find_legend
from scanpaint.image_translation.examples import box_example, map_example
from scanpaint.image_translation.labels import read_boxes
from scanpaint.image_translation.maps import find_maps
from scanpaint.image_translation.networks import MapNetwork
from scanpaint.image_translation.objectives import ImagePair, MapObjective, Pix2PixObjective
from scanpaint.image_translation.translator import Modality, Task, TranslatorCard, TranslatorPreset
from scanpaint.progress import Progress
from scanpaint.training.data.simulated import SimulatedSource
from scanpaint.training.loop import UNSTATED_LICENCE, Notify, Schedule, TrainingSetup, collated, train_model
from scanpaint.training.objectives.base import Objective

Sampler = Callable[[np.random.Generator], ImagePair]
BATCH_SIZES = {TranslatorPreset.PIX2PIX: 1, TranslatorPreset.PRETRAINED: 6}
MAX_TRAINING_PIXELS = 1_500_000_000  # of all images with maps, which are kept in memory
_SIMULATED_SHARE = 0.15  # of the examples, where heights are learned from clouds
_AREA_EXPONENT = 0.7  # an image is sampled by its area to this power, so that small ones are seen too


class TranslatorOptions(Schedule, frozen=True):
    data: tuple[Path, ...] = Field(min_length=1)
    task: Task
    preset: TranslatorPreset | None = None  # by default, pix2pix makes images and the pretrained one makes maps
    width: int = Field(64, ge=1, le=128)
    batch: int | None = Field(None, ge=1, le=1024)
    classes: str | None = None
    pixel: float = Field(1, ge=0.05, le=100)
    held_out: tuple[str, ...] = ()
    credits: tuple[str, ...] = ()
    licence: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.preset == TranslatorPreset.PRETRAINED and self.task.to_rgb:
            raise FormatError("the pretrained preset reads pictures; only pix2pix makes them")
        if self.task.has_boxes and len(self.data) > 1:
            raise FormatError("give one dataset of boxes")
        return self


def train_translator(target: Path, options: TranslatorOptions, notify: Notify, progress: Progress) -> TranslatorCard:
    recipe = options.model_dump_json(include={"data", "task", "preset", "width", "classes", "pixel", "held_out"})
    return train_model(target, partial(_prepare, target.stem, options), options, recipe, notify, progress)


def _prepare(
    name: str, options: TranslatorOptions, notify: Notify, progress: Progress
) -> tuple[TrainingSetup, TranslatorCard]:
    card = TranslatorCard(
        name=name,
        task=options.task,
        preset=options.preset or (TranslatorPreset.PIX2PIX if options.task.to_rgb else TranslatorPreset.PRETRAINED),
        sources=options.credits or tuple(path.name for path in options.data),
        settings={"width": options.width},
        licence=options.licence or UNSTATED_LICENCE,
        pixel=options.pixel,
        held_out=options.held_out,
    )
    if options.task.has_boxes:
        sample, card = _box_sampler(options, card, notify)
    else:
        sample, card = _map_sampler(options, card, notify, progress)
    if isinstance(network := card.build_network(), MapNetwork):
        network.backbone.pretrained(torch.float32)  # type: ignore[operator]
        objective: Objective = MapObjective(card.legend is not None, card.encoding.visualize)
    else:
        objective = Pix2PixObjective(sum(card.channels), options.width)
    batch_size = options.batch or BATCH_SIZES[card.preset]
    return TrainingSetup(network, objective, collated(lambda rng: [sample(rng) for _ in range(batch_size)])), card


def _box_sampler(options: TranslatorOptions, card: TranslatorCard, notify: Notify) -> tuple[Sampler, TranslatorCard]:
    """Random examples, and the card with the dataset's classes."""
    dataset = read_boxes(options.data[0], options.held_out)
    _check_split([image.is_held_out for image in dataset.images], options, notify)
    images = dataset.training_images()
    card = card.model_copy(update={"names": dataset.names})
    return lambda rng: box_example(images[rng.integers(len(images))], card, rng), card


def _map_sampler(
    options: TranslatorOptions, card: TranslatorCard, notify: Notify, progress: Progress
) -> tuple[Sampler, TranslatorCard]:
    """Random examples, and the card with the legend or the range of heights."""
    found = find_maps(options.data, card.task.modality, options.held_out)
    check_patterns(options.held_out, ((files.path, files.root) for files in found))
    _check_split([files.is_held_out for files in found], options, notify)
    if card.task.modality == Modality.SEMANTIC:
        card = card.model_copy(update={"legend": find_legend(options.classes, options.data[0])})
    samples: list[MapImage] = []
    pixels = 0
    for index, files in enumerate(found):
        progress("Reading pictures", index / len(found))
        for sample in () if files.is_held_out else files.read(card):
            samples.append(sample.unchanged())
            if (pixels := pixels + sample.values.size) > MAX_TRAINING_PIXELS:
                limit = f"{MAX_TRAINING_PIXELS / 1e9} gigapixels"
                raise ScanpaintError(f"{files.path}: with it, the data are over the limit of {limit}")
    weights = np.power([card.encoding.is_valid(sample.values).sum() for sample in samples], _AREA_EXPONENT)
    if not weights.any():
        raise ScanpaintError(f"{options.data[0]}: no pixel has a value to learn from. Is --pixel too large?")
    if not card.legend:
        top = np.nanpercentile(np.concatenate([sample.values[::4, ::4].ravel() for sample in samples]), 99.9)
        card = card.model_copy(update={"top": max(float(np.ceil(top)), 1.0)})
    weights /= weights.sum()
    simulates = card.task == Task.RGB_TO_HEIGHT and any(files.map is None for files in found)
    districts = SimulatedSource(lambda rng: list(simulated_maps(rng, card.task.modality, card.pixel)))

    def example(rng: np.random.Generator) -> ImagePair:
        tiles = districts.draw(rng) if simulates and rng.random() < _SIMULATED_SHARE else None
        return map_example(tiles[0] if tiles else samples[rng.choice(len(samples), p=weights)], card, rng)

    return example, card


def _check_split(held_out: Sequence[bool], options: TranslatorOptions, notify: Notify) -> None:
    if all(held_out):
        raise ScanpaintError(f"{options.data[0]}: nothing is left to train on; all of it is held out")
    notify(f"Training on {len(held_out) - sum(held_out):,} files; {sum(held_out):,} are held out")
