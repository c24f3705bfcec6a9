"""The training loop of every network: its schedule, its checkpoints, and data parallelism under torchrun."""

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

from scanpaint.errors import FormatError, ScanpaintError, parsing
from scanpaint.generator.model_file import AnyCard, write_model
from scanpaint.io.files import check_outputs, make_folder
from scanpaint.progress import Notify, Progress, silent
from scanpaint.runtime.devices import choose_device
from scanpaint.training.monitor import Monitor
from scanpaint.training.objectives.base import Objective
from scanpaint.training.trainer import Trainer, collate, to_device

Batches = Callable[[np.random.Generator], Any]
"""Gives the next batch: a named tuple of tensors."""
UNSTATED_LICENCE = "That of the training data"
_SAMPLE_ROWS = 8
_WARM_UP_STEPS = 60
_MIN_CHECKPOINTS = 8
_MAX_SECONDS_UNSAVED = 180
_MAX_SECONDS_PER_STEP = 60  # so that a laptop's sleep does not use up the budget


class Schedule(BaseModel, frozen=True, allow_inf_nan=False):
    minutes: float = Field(default=60, gt=0)
    steps: int | None = Field(default=None, ge=1)
    """A budget in steps, which overrides the minutes."""
    lr_scale: float | None = Field(default=None, alias="pace", gt=0, le=5)
    """A factor on the learning rates, which overrides the setup's."""
    seed: int = Field(default=0, ge=0)
    device: str | None = None


class TrainState(BaseModel):
    """How far a run has come."""

    recipe: str = ""
    step: int = 0
    seconds: float = 0

    def fraction_done(self, schedule: Schedule) -> float:
        return self.step / schedule.steps if schedule.steps else self.seconds / (schedule.minutes * 60)


@dataclass(frozen=True)
class TrainingSetup:
    network: nn.Module
    objective: Objective
    batches: Batches
    lr_scale: float = 1
    write: Callable[[Path, Any, Any], None] = write_model
    """Writes the model file, given the trained network and its card."""


def collated(examples: Callable[[np.random.Generator], Sequence[Any]]) -> Batches:
    return lambda rng: collate(examples(rng))


def run_steps(
    setup: TrainingSetup, trainer: Trainer, schedule: Schedule, state: TrainState, rank: int = 0
) -> Iterator[dict[str, float]]:
    """The losses of each step. The learning rate warms up, holds for 42% of the budget, then decays linearly."""
    rng = np.random.default_rng([schedule.seed, rank, state.step])
    while (done := state.fraction_done(schedule)) < 1:
        began = time.monotonic()
        state.step += 1
        lr_scale = (schedule.lr_scale or setup.lr_scale) * min(state.step / _WARM_UP_STEPS, 1, 0.02 + 1.7 * (1 - done))
        losses = trainer.step(setup.batches(rng), lr_scale, state.step)
        state.seconds += _clock_of_rank_0(min(time.monotonic() - began, _MAX_SECONDS_PER_STEP), trainer.device)
        yield losses


def train_model(
    target: Path,
    prepare: Callable[[Notify, Progress], tuple[TrainingSetup, AnyCard]],
    schedule: Schedule,
    recipe: str,
    notify: Notify,
    progress: Progress,
    inputs: Sequence[Path] = (),
) -> AnyCard:
    """Trains a network and writes it to `target`. A folder beside that gets curves, samples and a checkpoint.

    Args:
        prepare: Builds the network, its data and its card. It is called once the device and the seed are set.
        recipe: The options that a checkpoint must have been made with for the run to resume from it.
        inputs: Files that must not be overwritten.
    """
    if target.suffix.lower() != ".safetensors" or target.is_dir():
        raise ScanpaintError(f"{target}: a model is a file whose name ends in .safetensors")
    with _process_group(choose_device(schedule.device)) as (device, rank):
        notify, progress = (notify, progress) if rank == 0 else (lambda _: None, silent)
        torch.manual_seed(schedule.seed)
        setup, card = prepare(notify, progress)
        make_folder(folder := target.with_suffix(".training"))
        checkpoint, latest = (folder / f"{name}.safetensors" for name in ("checkpoint", "latest"))
        check_outputs([target, checkpoint, latest], inputs)
        trainer = Trainer(setup.network, setup.objective, device)
        state = _resume(trainer, checkpoint, recipe)
        if state.step:
            notify(f"Resuming from step {state.step}, after {state.seconds / 60:.1f} minutes")
        batch = setup.batches(np.random.default_rng(0))
        samples = to_device(batch._make(field[:: -(-len(field) // _SAMPLE_ROWS)] for field in batch), device)
        monitor = Monitor(folder, lambda: setup.objective.sample_images(trainer.ema, samples), state.step)
        saved = state.seconds
        save_every = min(schedule.minutes * 60 / _MIN_CHECKPOINTS, _MAX_SECONDS_UNSAVED)
        for losses in run_steps(setup, trainer, schedule, state, rank):
            monitor.record(state.step, losses)
            if rank == 0 and state.seconds - saved > save_every:
                saved = state.seconds
                monitor.write(state.step)
                setup.write(latest, trainer.ema, card)
                trainer.save(checkpoint, {"state": state.model_dump_json()})
            progress(f"Training, step {state.step}", state.fraction_done(schedule))
        card = card.model_copy(update={"minutes": round(card.minutes + state.seconds / 60, 1)})
        if rank == 0:
            setup.write(target, trainer.ema, card)
            monitor.write(state.step)
            for spent in (checkpoint, latest):
                spent.unlink(missing_ok=True)
        return card


def _resume(trainer: Trainer, checkpoint: Path, recipe: str) -> TrainState:
    if not checkpoint.exists():
        return TrainState(recipe=recipe)
    with parsing(checkpoint):
        try:
            with safe_open(checkpoint, "pt") as file:
                state = TrainState.model_validate_json(file.metadata()["state"])
            if state.recipe != recipe:
                raise FormatError("it is of an unfinished run with other data or options. Delete it, or change -o")
            trainer.load(checkpoint)
        except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise FormatError("this checkpoint is damaged, or of another version. Delete it to start again") from error
    return state


@contextmanager
def _process_group(device: torch.device) -> Iterator[tuple[torch.device, int]]:
    """This process's device and rank. Under torchrun, it joins the other processes."""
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


def _clock_of_rank_0(seconds: float, device: torch.device) -> float:
    """The first process's `seconds`, which all keep, so that they stop at the same step."""
    if not distributed.is_initialized():
        return seconds
    distributed.broadcast(shared := torch.tensor(seconds, device=device), 0)
    return shared.item()
