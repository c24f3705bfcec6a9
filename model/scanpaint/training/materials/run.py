"""Training a model's material network, from the user's options and labelled clouds to a model file."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from scanpaint.datasets.index import CloudFiles, DatasetSpec
from scanpaint.errors import ScanpaintError
from scanpaint.generator.materials import MaterialNetwork
from scanpaint.generator.model_file import (
    LENDING_MODEL,
    MaterialCard,
    read_material_card,
    read_material_network,
    read_model,
    shipped_models,
    write_model,
)
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.progress import Notify, Progress, silent
from scanpaint.runtime.devices import choose_device
from scanpaint.runtime.threads import THREADS, parallel_map
from scanpaint.training.loop import TrainingSetup, train_model
from scanpaint.training.materials.batches import BatchMaker
from scanpaint.training.materials.objective import MaterialObjective
from scanpaint.training.materials.scans import StoredScan, store_scans
from scanpaint.training.run import TUNING_LR_SCALE, TrainingOptions, credited

_CPU_BATCH, _GPU_BATCH = 2, 12
_GPU_BYTES_PER_CROP = 600 << 20  # with room for the replayed batches


def train_materials(
    target: Path, options: TrainingOptions, notify: Notify = print, progress: Progress = silent
) -> MaterialCard:
    """Writes the model `options.start` with its material network fine-tuned, or street-open with a new one."""
    if options.data.poses or options.crop or options.thorough is not None:
        raise ScanpaintError("--poses, --crop, --thorough and --quick are for generators, not for the materials preset")
    recipe = options.model_dump_json(include={"data", "preset", "start"})
    model = options.start or LENDING_MODEL
    with ExitStack() as cleanup:
        prepare = partial(_prepare, target, model, options, cleanup)
        return train_model(
            target, prepare, options, recipe, notify, progress, [shipped_models().get(model, Path(model))]
        )


def _prepare(
    target: Path, model: str, options: TrainingOptions, cleanup: ExitStack, notify: Notify, progress: Progress
) -> tuple[TrainingSetup, MaterialCard]:
    generator, model_card = read_model(model)
    if options.start:
        network, card = read_material_network(model), read_material_card(model)
    else:
        network, card = MaterialNetwork(), MaterialCard(name="", licence="", sources=("scanpaint's street simulator",))
    card = credited(card, target.stem, options)
    terms = {"credits": card.sources, "licence": card.licence}  # the whole model is bound by those of its parts
    model_card = credited(model_card, target.stem, options.model_copy(update=terms))

    def write(path: Path, trained: MaterialNetwork, card: MaterialCard) -> None:
        write_model(path, generator, model_card.model_copy(update={"materials": card.with_network(trained)}))

    device = choose_device(options.device)
    stored = _stored(options.data, Path(cleanup.enter_context(TemporaryDirectory())), notify, progress)
    maker = BatchMaker(stored, options.batch or _default_batch(device), network.unet.depth, model_card.is_aerial)
    batches = maker.batches(options.workers, device, cleanup)
    return TrainingSetup(network, MaterialObjective(), batches, TUNING_LR_SCALE if options.start else 1, write), card


def _stored(data: DatasetSpec, folder: Path, notify: Notify, progress: Progress) -> list[StoredScan]:
    paths = cloud_files(data.paths) if data.paths else []
    results = parallel_map(
        lambda n: store_scans(CloudFiles((paths[n],), data.cloud_options), folder / str(n)),
        range(len(paths)),
        max(THREADS // 2, 1),
    )
    stored = []
    for number, (scans, notice) in enumerate(results, 1):
        stored += scans
        notify(notice)
        progress("Reading scans", number / len(paths))
    return stored


def _default_batch(device: torch.device) -> int:
    if device.type != "cuda":
        return _CPU_BATCH
    return max(min(_GPU_BATCH, torch.cuda.mem_get_info(device)[1] // _GPU_BYTES_PER_CROP), _CPU_BATCH)
