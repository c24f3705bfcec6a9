"""The training loop, for every network: its schedule, its checkpoints, and its sharing among processes."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError, safe_open
from torch import distributed, nn

from scanpaint.devices import choose_device
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import make_folder
from scanpaint.generator.model_file import AnyCard, write_model
from scanpaint.progress import Progress, silent
from scanpaint.training.learner import Learner, moved, stacked
from scanpaint.training.lesson import Lesson
from scanpaint.training.monitor import Monitor

Notify = Callable[[str], object]
Batches = Callable[[np.random.Generator], Any]
"""Gives that of one step: a named tuple of tensors."""
_SAMPLES = 8
_WARM_UP = 60  # steps
_SAVES, _LONGEST_UNSAVED = 8, 180  # seconds
_LONGEST_STEP = 60  # seconds: a laptop's sleep does not use up the budget


class Schedule(BaseModel, frozen=True, allow_inf_nan=False):
    minutes: float = Field(default=60, gt=0)
    steps: int | None = Field(default=None, ge=1)
    """In place of the minutes."""
    pace: float | None = Field(default=None, gt=0, le=5)
    """A factor on the learning rates."""
    seed: int = Field(default=0, ge=0)
    device: str | None = None


class Position(BaseModel):
    """How far a run has come."""

    recipe: str = ""
    step: int = 0
    seconds: float = 0

    def share_of(self, schedule: Schedule) -> float:
        return self.step / schedule.steps if schedule.steps else self.seconds / (schedule.minutes * 60)


@dataclass(frozen=True)
class Course:
    network: nn.Module
    lesson: Lesson
    batches: Batches
    pace: float = 1
    """Unless the schedule gives one."""


def batches_of(examples: Callable[[np.random.Generator], Sequence[Any]]) -> Batches:
    return lambda rng: stacked(examples(rng))


def steps_of(
    course: Course, learner: Learner, schedule: Schedule, position: Position, rank: int = 0
) -> Iterator[dict[str, float]]:
    """Takes each step, and gives its losses. The learning rate rises briefly, and falls towards the end."""
    rng = np.random.default_rng([schedule.seed, rank, position.step])
    while (done := position.share_of(schedule)) < 1:
        began = time.monotonic()
        position.step += 1
        pace = (schedule.pace or course.pace) * min(position.step / _WARM_UP, 1, 0.02 + 1.7 * (1 - done))
        losses = learner.learn(course.batches(rng), pace, position.step)
        position.seconds += _agreed(min(time.monotonic() - began, _LONGEST_STEP), learner.device)
        yield losses


def train_model(
    target: Path,
    prepare: Callable[[Notify, Progress], tuple[Course, AnyCard]],
    schedule: Schedule,
    recipe: str,
    notify: Notify,
    progress: Progress,
) -> AnyCard:
    """Beside `target`, a folder gets curves, samples, and the checkpoint that a run of this `recipe` resumes from."""
    if target.suffix.lower() != ".safetensors" or target.is_dir():
        raise ScanpaintError(f"{target}: a model is a file whose name ends in .safetensors")
    with _joined(choose_device(schedule.device)) as (device, rank):
        notify, progress = (notify, progress) if rank == 0 else (lambda _: None, silent)
        torch.manual_seed(schedule.seed)
        course, card = prepare(notify, progress)
        make_folder(folder := target.with_suffix(".training"))
        checkpoint, latest = folder / "checkpoint.safetensors", folder / "latest.safetensors"
        learner = Learner(course.network, course.lesson, device)
        position = _resume(learner, checkpoint, recipe)
        if position.step:
            notify(f"Resuming from step {position.step}, after {position.seconds / 60:.1f} minutes")
        batch = course.batches(np.random.default_rng(0))
        samples = moved(batch._make(field[:: -(-len(field) // _SAMPLES)] for field in batch), device)
        monitor = Monitor(folder, lambda: course.lesson.sheet(learner.average, samples), position.step)
        saved = position.seconds
        for losses in steps_of(course, learner, schedule, position, rank):
            monitor.record(position.step, losses)
            if rank == 0 and position.seconds - saved > min(schedule.minutes * 60 / _SAVES, _LONGEST_UNSAVED):
                saved = position.seconds
                monitor.write(position.step)
                write_model(latest, learner.average, card)
                learner.save(checkpoint, {"position": position.model_dump_json()})
            progress(f"Training, step {position.step}", position.share_of(schedule))
        card = card.model_copy(update={"minutes": round(card.minutes + position.seconds / 60, 1)})
        if rank == 0:
            write_model(target, learner.average, card)
            monitor.write(position.step)
            for spent in (checkpoint, latest):
                spent.unlink(missing_ok=True)
        return card


def _resume(learner: Learner, checkpoint: Path, recipe: str) -> Position:
    if not checkpoint.exists():
        return Position(recipe=recipe)
    with naming(checkpoint):
        try:
            with safe_open(checkpoint, "pt") as file:
                position = Position.model_validate_json(file.metadata()["position"])
            if position.recipe != recipe:
                raise ValueError("it is of an unfinished run with other data or options. Delete it, or change -o")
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
