"""A training run, from the user's files to a model file."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from torch import distributed

from scanpaint.devices import choose_device
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import make_folder
from scanpaint.generator.model_file import ModelCard, write_model
from scanpaint.generator.network import STRIDE
from scanpaint.progress import Progress, silent
from scanpaint.training.cards import first_model
from scanpaint.training.feed import Feed
from scanpaint.training.learner import Learner
from scanpaint.training.monitor import Monitor
from scanpaint.training.options import Preset, TrainingOptions
from scanpaint.training.survey import find_survey

CROP = (160, 256)
BATCHES = {"live": 6, "paper": 1}
TUNING_PACE = 0.5
_WARM_UP = 60  # steps
_SAVES, _LONGEST_UNSAVED = 8, 180  # seconds
_LONGEST_STEP = 60  # seconds: a laptop's sleep does not use up the budget


class Position(BaseModel):
    """How far a run has come."""

    options: TrainingOptions
    step: int = 0
    seconds: float = 0


def train(
    target: Path, options: TrainingOptions, notify: Callable[[str], object] = print, progress: Progress = silent
) -> ModelCard:
    """Beside `target`, a folder gets the curves and samples, and the checkpoint that a stopped run resumes from."""
    _check(target, options)
    with _joined(choose_device(options.device)) as (device, rank):
        notify, progress = (notify, progress) if rank == 0 else (lambda _: None, silent)
        torch.manual_seed(options.seed)
        survey = find_survey(options.data, notify)
        network, card = first_model(target, options, survey)
        folder = target.with_suffix(".training")
        checkpoint = folder / "checkpoint.safetensors"
        make_folder(folder)
        learner = Learner(network, device)
        position = _resume(learner, checkpoint, options)
        if position.step:
            notify(f"Resuming from step {position.step}, after {position.seconds / 60:.1f} minutes")
        feed = Feed(survey, card.preset == "live", notify, progress)
        count, crop = options.batch or BATCHES[card.preset], options.crop or CROP
        monitor = Monitor(folder, feed.batch(min(count, 6), crop, np.random.default_rng(0), device), position.step)
        rng = np.random.default_rng([options.seed, rank, position.step])
        budget, peak = options.minutes * 60, options.pace or (TUNING_PACE if options.start else 1)
        saved = position.seconds
        while position.seconds < budget:
            began = time.monotonic()
            position.step += 1
            pace = peak * min(position.step / _WARM_UP, 1, 0.02 + 1.7 * (1 - position.seconds / budget))
            monitor.record(position.step, learner.learn(feed.batch(count, crop, rng, device), pace, position.step))
            if rank == 0 and position.seconds - saved > min(budget / _SAVES, _LONGEST_UNSAVED):
                saved = position.seconds
                monitor.write(learner.average, position.step)
                write_model(folder / "latest.safetensors", learner.average, card)
                learner.save(checkpoint, {"position": position.model_dump_json()})
            position.seconds += _agreed(min(time.monotonic() - began, _LONGEST_STEP), device)
            progress(f"Training, step {position.step}", position.seconds / budget)
        card = card.model_copy(update={"minutes": round(card.minutes + position.seconds / 60, 1)})
        if rank == 0:
            write_model(target, learner.average, card)
            monitor.write(learner.average, position.step)
            for spent in (checkpoint, folder / "latest.safetensors"):
                spent.unlink(missing_ok=True)
        return card


def _check(target: Path, options: TrainingOptions) -> None:
    if target.suffix.lower() != ".safetensors" or target.is_dir():
        raise ScanpaintError(f"{target}: a model is a file whose name ends in .safetensors")
    if options.preset == Preset.PAPER and not options.data.paths:
        raise ScanpaintError("The paper preset needs data: it does not learn from simulated streets")
    if options.crop and any(side % STRIDE or not 64 <= side <= 2048 for side in options.crop):
        raise ScanpaintError(f"The sides of --crop must be multiples of {STRIDE}, from 64 to 2048")


def _resume(learner: Learner, checkpoint: Path, options: TrainingOptions) -> Position:
    if not checkpoint.exists():
        return Position(options=options)
    with naming(checkpoint):
        try:
            with safe_open(checkpoint, "pt") as file:
                position = Position.model_validate_json(file.metadata()["position"])
            if not options.continues(position.options):
                raise ValueError("it is of an unfinished run with other data or another model. Delete it, or change -o")
            learner.load(checkpoint)
        except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError("this checkpoint is damaged. Delete it to start again") from error
    return position


@contextmanager
def _joined(device: torch.device) -> Iterator[tuple[torch.device, int]]:
    """Under torchrun: this process's device and rank among the others."""
    if not distributed.is_torchelastic_launched():
        yield device, 0
        return
    if device.type == "cuda":
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ["LOCAL_RANK"])))
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield device, distributed.get_rank()
    finally:
        distributed.destroy_process_group()


def _agreed(seconds: float, device: torch.device) -> float:
    """All processes keep the first one's clock, so that they stop at the same step."""
    if not distributed.is_initialized():
        return seconds
    distributed.broadcast(shared := torch.tensor(seconds, device=device), 0)
    return shared.item()
