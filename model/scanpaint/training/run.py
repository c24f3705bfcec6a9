"""Training a generator, from the user's options and files to a model file."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import torch
from pydantic import AfterValidator, Field

from scanpaint.datasets.index import DatasetIndex, DatasetSpec, PhotoFrame, index_dataset
from scanpaint.errors import FormatError, ScanpaintError
from scanpaint.generator.inputs.channels import STRIDE
from scanpaint.generator.model_file import (
    LENDING_MODEL,
    AnyCard,
    ModelCard,
    read_material_network,
    read_model,
    shipped_models,
)
from scanpaint.generator.networks.network import Network
from scanpaint.generator.networks.neural_points import NeuralPoints
from scanpaint.generator.networks.points import PointDecoder, PointEncoder
from scanpaint.generator.networks.unet import WIDTHS, UNet
from scanpaint.months import LATE_SUMMER
from scanpaint.progress import Progress, silent
from scanpaint.project.opening import AERIAL_MODEL
from scanpaint.runtime.devices import choose_device
from scanpaint.training.aerial.batches import BatchMaker
from scanpaint.training.aerial.objective import AerialObjective
from scanpaint.training.aerial.scans import store_coloured
from scanpaint.training.data.buffer import ReplayBuffer, default_workers
from scanpaint.training.data.sampler import BatchSampler, BatchSpec
from scanpaint.training.loop import UNSTATED_LICENCE, Notify, Schedule, TrainingSetup, collated, train_model
from scanpaint.training.objectives.base import Objective
from scanpaint.training.objectives.pix2pixhd import Pix2PixHDObjective
from scanpaint.training.objectives.street import StreetObjective
from scanpaint.training.trainer import training_precision


class Preset(NamedTuple):
    """A kind of generator that learns from images."""

    architecture: str
    objective: Callable[[Any, bool, torch.dtype], Objective]
    """Makes its objective from the network, `TrainingOptions.thorough` and the precision."""
    cpu_batch: tuple[int, tuple[int, int]]
    """The batch size, and the height and width of a crop."""
    gpu_batch: tuple[int, tuple[int, int]]
    settings: Mapping[str, Any] = {}
    """The arguments of a new network."""
    simulates: bool = True
    """Whether it also learns from simulated streets."""


PRESETS = {
    "live": Preset("neural-points", lambda _, *how: StreetObjective(*how), (6, (160, 256)), (24, (192, 384))),
    "paper": Preset(
        "pix2pixhd",
        lambda network, *_: Pix2PixHDObjective(network.width),
        (1, (160, 256)),
        (8, (192, 384)),
        simulates=False,
    ),
}
AERIAL_PRESET = "aerial"
"""Trains a model's point networks for scans from the air, and leaves its renderer alone."""
MATERIALS_PRESET = "materials"
"""Trains a model's material network, and leaves its generator alone."""
TUNING_LR_SCALE = 0.5
_AERIAL_BATCH = {"cpu": 4, "cuda": 32}
_GPU_BYTES_PER_EXAMPLE = 1200 << 20  # with room to spare


def _known_preset(name: str) -> str:
    if name not in (known := (*PRESETS, AERIAL_PRESET, MATERIALS_PRESET)):
        raise FormatError(f"give one of {', '.join(known)}")
    return name


class TrainingOptions(Schedule, frozen=True):
    """The options of `scanpaint train`. None leaves each to the device, or to the model that is fine-tuned."""

    data: DatasetSpec = DatasetSpec()
    preset: Annotated[str, AfterValidator(_known_preset)] | None = None
    start: str | None = None
    """The model to fine-tune."""
    width: int = Field(64, ge=1, le=128)
    """Channels in the first layer of the paper preset."""
    batch: int | None = Field(None, ge=1, le=1024)
    crop: tuple[int, int] | None = None
    workers: int | None = Field(None, ge=0, le=64)
    thorough: bool | None = None
    """Whether the perceptual loss also uses ConvNeXt and ViT."""
    credits: tuple[str, ...] = ()
    licence: str | None = None


def train(target: Path, options: TrainingOptions, notify: Notify = print, progress: Progress = silent) -> ModelCard:
    if options.preset in PRESETS and not (PRESETS[options.preset].simulates or options.data.paths):
        raise ScanpaintError(f"The {options.preset} preset needs data: it does not learn from simulated streets")
    if options.crop and any(side % STRIDE or not 64 <= side <= 2048 for side in options.crop):
        raise ScanpaintError(f"The sides of --crop must be multiples of {STRIDE}, from 64 to 2048")
    if options.thorough is None:
        options = options.model_copy(update={"thorough": choose_device(options.device).type == "cuda"})
    recipe = options.model_dump_json(include={"data", "preset", "start", "width", "thorough"})
    inputs = [shipped_models().get(options.start, Path(options.start))] if options.start else []
    with ExitStack() as cleanup:
        prepare = partial(_prepare, target, options, cleanup)
        return train_model(target, prepare, options, recipe, notify, progress, inputs)


def _prepare(
    target: Path, options: TrainingOptions, cleanup: ExitStack, notify: Notify, progress: Progress
) -> tuple[TrainingSetup, ModelCard]:
    device = choose_device(options.device)
    dataset = index_dataset(options.data, notify)
    is_aerial = options.start and read_model(options.start)[1].is_aerial
    if options.preset == AERIAL_PRESET or (is_aerial and options.preset is None):
        setup, card = _prepare_aerial(dataset, options, device, cleanup, notify, progress)
        return setup, credited(card, target.stem, options)
    network, card = read_model(options.start) if options.start else _new_model(options, dataset)
    if isinstance(network, UNet) and not card.is_aerial:
        network, card = _with_point_colours(network, card)
    suited = [AERIAL_PRESET] if is_aerial else [name for name, one in PRESETS.items() if one[0] == card.architecture]
    if options.preset not in (None, *suited):
        raise ScanpaintError(f"{options.start}: this is a {suited[0]} model; it cannot become a {options.preset} one")
    preset = PRESETS[options.preset or suited[0]]
    batch_size, crop = _default_batch(preset, device)
    materials_of = (options.start or LENDING_MODEL) if isinstance(network, NeuralPoints) else None
    shape = options.batch or batch_size, options.crop or crop
    spec = BatchSpec(dataset, preset.simulates, *shape, materials_of)
    spec.check(notify)
    objective = preset.objective(network, bool(options.thorough), training_precision(device))

    workers = default_workers(dataset) if options.workers is None and device.type == "cuda" else options.workers
    if workers:
        buffer = cleanup.enter_context(closing(ReplayBuffer(spec, workers, device)))
        buffer.wait(progress)
    batches = buffer.batch if workers else collated(BatchSampler(spec, progress).examples)
    setup = TrainingSetup(network, objective, batches, TUNING_LR_SCALE if options.start else 1)
    return setup, credited(card, target.stem, options)


def _prepare_aerial(
    dataset: DatasetIndex,
    options: TrainingOptions,
    device: torch.device,
    cleanup: ExitStack,
    notify: Notify,
    progress: Progress,
) -> tuple[TrainingSetup, ModelCard]:
    if dataset.frames:
        raise ScanpaintError(f"{dataset.frames[0].campaign}: an aerial model learns from colourized clouds, not photos")
    start = options.start or AERIAL_MODEL
    network, card = read_model(start)
    if not isinstance(network, NeuralPoints):
        notify(f"{start} has no point networks, so training starts from those of {AERIAL_MODEL}")
        network, card = read_model(start := AERIAL_MODEL)
    if not options.start:
        network.encoder, network.decoder = PointEncoder(), PointDecoder()
    for frozen in ("renderer", "seasons"):
        network.get_submodule(frozen).requires_grad_(False)
    materials, folder = read_material_network(start), Path(cleanup.enter_context(TemporaryDirectory()))
    stored = []
    for number, files in enumerate(dataset.unposed_clouds):
        progress("Reading scans", number / len(dataset.unposed_clouds))
        stored += store_coloured(files, materials, folder / str(number))
    maker = BatchMaker(stored, options.batch or _AERIAL_BATCH.get(device.type, _AERIAL_BATCH["cpu"]))
    batches = maker.batches(options.workers, device, cleanup)
    setup = TrainingSetup(network, AerialObjective(), batches, TUNING_LR_SCALE if options.start else 1)
    return setup, card.model_copy(update={"is_aerial": True})


def _new_model(options: TrainingOptions, dataset: DatasetIndex) -> tuple[Network, ModelCard]:
    preset = PRESETS[options.preset or "live"]
    settings = dict(preset.settings)
    if preset.architecture == "pix2pixhd":
        settings = {"width": options.width, "campaigns": _campaign_months(dataset.training_frames)}
    sources = ("scanpaint's street simulator",) if preset.simulates else ()
    card = ModelCard(name="", licence="", sources=sources, architecture=preset.architecture, settings=settings)
    if isinstance(network := card.new_network(), NeuralPoints):
        network.seasons = _lender()[0].seasons  # they are fitted without data, so no licence comes with them
    return network, card


def _lender() -> tuple[NeuralPoints, ModelCard]:
    network, card = read_model(LENDING_MODEL)
    assert isinstance(network, NeuralPoints)
    return network, card


def _with_point_colours(unet: UNet, card: ModelCard) -> tuple[NeuralPoints, ModelCard]:
    """A generator of images alone as the renderer of a full one. The other networks are the lending model's."""
    widths = card.settings.get("widths", WIDTHS)
    network, (lender, lent) = NeuralPoints(widths), _lender()
    network.renderer.start_from(unet)
    network.encoder, network.decoder, network.seasons = lender.encoder, lender.decoder, lender.seasons
    kind = {"architecture": "neural-points", "settings": {"widths": widths}}
    terms = {"sources": card.sources + lent.sources, "licence": f"{card.licence}; {lent.licence}"}
    return network, card.model_copy(update=kind | terms)


def _campaign_months(frames: list[PhotoFrame]) -> tuple[float, ...]:
    """The month of each of the paper's date codes: one for each day of photographing."""
    months = set[float]()
    for campaign, files in {frame.campaign: frame.cloud for frame in frames}.items():
        cloud = files.read()  # for its hemisphere
        months |= {round(frame.northern_month(cloud), 3) for frame in frames if frame.campaign == campaign}
    return tuple(sorted(months)) or (LATE_SUMMER,)


def credited(card: AnyCard, name: str, options: TrainingOptions) -> AnyCard:
    """The card of the trained model: this run's sources and licence, after those of the model that it starts from."""
    sources = card.sources + (options.credits or tuple(path.resolve().name for path in options.data.paths))
    added = options.licence or (UNSTATED_LICENCE if options.data.paths else "")
    terms = [*card.licence.split("; "), *added.split("; ")]
    licence = "; ".join(dict.fromkeys(filter(None, terms))) or "CC0 1.0"
    return card.model_copy(update={"name": name, "sources": tuple(dict.fromkeys(sources)), "licence": licence})


def _default_batch(preset: Preset, device: torch.device) -> tuple[int, tuple[int, int]]:
    if device.type != "cuda":
        return preset.cpu_batch
    batch_size, crop = preset.gpu_batch
    return max(min(batch_size, torch.cuda.mem_get_info(device)[1] // _GPU_BYTES_PER_EXAMPLE), 3), crop
