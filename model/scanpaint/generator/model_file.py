"""Model files. A model is one safetensors file, with its card in the metadata as JSON.

A generator's file may also hold a material network. Its weights travel with the card, so whatever writes the generator
again keeps it.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, Field, model_validator
from safetensors import SafetensorError, safe_open
from safetensors.torch import load, save
from torch import Tensor, nn

import scanpaint_assets
from scanpaint.edits.effect import Channels
from scanpaint.errors import FormatError, ScanpaintError, parsing
from scanpaint.generator.inputs.channels import GeneratorInput
from scanpaint.generator.inputs.ortho import OrthoInput
from scanpaint.generator.inputs.perspective import PerspectiveInput
from scanpaint.generator.materials import MaterialNetwork
from scanpaint.generator.networks import ARCHITECTURES
from scanpaint.generator.networks.network import Network
from scanpaint.io.files import atomic_path

VERSION = 2
DEFAULT_MODEL = "street"
GENERATING = "scan-to-picture"
LENDING_MODEL = "street-open"
"""The model whose material network serves those that have none."""
_MATERIALS = "materials."
"""The prefix of the material network's weights."""
INPUTS: dict[str, type[GeneratorInput]] = {"perspective": PerspectiveInput, "ortho": OrthoInput}
"""By the projection that a model's card names."""


class Card(BaseModel, frozen=True):
    """A model card: the metadata that every kind of model file holds."""

    version: Literal[2] = 2
    name: str
    task: str = GENERATING
    settings: dict[str, Any] = {}
    """The arguments of its network."""
    sources: tuple[str, ...] = ()
    licence: str
    minutes: float = 0
    """The time that it was trained for, with that of the models it was tuned from."""


class MaterialCard(Card, frozen=True):
    """A material network's card, with the network."""

    task: str = "scan-to-materials"
    weights: bytes = Field(default=b"", exclude=True, repr=False)
    """As safetensors."""

    def with_network(self, network: MaterialNetwork) -> Self:
        weights = {name: value.half().cpu() for name, value in network.state_dict().items()}
        return self.model_copy(update={"settings": network.settings, "weights": save(weights)})


class ModelCard(Card, frozen=True):
    """A generator's card."""

    architecture: str = "unet"
    projection: str = "perspective"
    inputs: tuple[str, ...] = PerspectiveInput.channel_names()
    """The names of the channels that it reads, in order."""
    materials: MaterialCard | None = None
    is_aerial: bool = False
    """Whether it was trained for scans from the air."""

    @model_validator(mode="after")
    def _can_run_here(self) -> Self:
        for name, known in ((self.architecture, ARCHITECTURES), (self.projection, INPUTS)):
            if name not in known:
                raise FormatError(f"it is a {name!r} model, and this scanpaint knows only {', '.join(known)}")
        if self.inputs != (made := INPUTS[self.projection].channel_names(*self.edited_inputs[1:])):
            raise FormatError(f"it reads the channels {', '.join(self.inputs)}; this scanpaint makes {', '.join(made)}")
        return self

    @property
    def edited_inputs(self) -> tuple[str, ...]:
        """The edits' channels that it reads. A channel that was added after its training is not shown to it."""
        return tuple(takewhile(self.inputs.__contains__, Channels._fields))

    def new_network(self) -> Network:
        return ARCHITECTURES[self.architecture](**self.settings)


AnyCard = TypeVar("AnyCard", bound=Card)
AnyNetwork = TypeVar("AnyNetwork", bound=nn.Module)


def shipped_models() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in scanpaint_assets.FOLDER.glob("*.safetensors")))


def read_model(name_or_path: str | Path) -> tuple[Network, ModelCard]:
    if (card := read_card(name_or_path, Card)).task != GENERATING:
        raise ScanpaintError(f"{name_or_path}: this is a model for {card.task}; use it with `scanpaint aerial`")
    return read_network(name_or_path, ModelCard, ModelCard.new_network)


def read_material_card(name_or_path: str | Path) -> MaterialCard:
    """The card of a model's own material network, or of the one that it borrows."""
    return read_card(name_or_path, ModelCard).materials or read_material_card(LENDING_MODEL)


def read_material_network(name_or_path: str | Path) -> MaterialNetwork:
    """A model's own material network, or the one that it borrows."""
    card = read_material_card(name_or_path)
    with _reading(name_or_path):
        return _loaded(MaterialNetwork(**card.settings), load(card.weights)).eval()


def read_card(name_or_path: str | Path, kind: type[AnyCard]) -> AnyCard:
    with _reading(name_or_path) as path, safe_open(path, "pt") as file:
        card = _migrated({"version": 1} | json.loads(file.metadata()["scanpaint"]))
        if card.get("materials") and "materials" in kind.model_fields:
            names = [name for name in file.offset_keys() if name.startswith(_MATERIALS)]
            card["materials"]["weights"] = save(
                {name.removeprefix(_MATERIALS): file.get_tensor(name) for name in names}
            )
        return kind.model_validate(card)


def _migrated(card: dict[str, Any]) -> dict[str, Any]:
    """A stored card in the current format."""
    if card["version"] > VERSION:
        raise FormatError(f"saved in format {card['version']} by a newer scanpaint; update to open it")
    if card["version"] == 1 and card.get("task", GENERATING) == GENERATING:  # a preset stood for all three
        presets = {"live": ("unet", "perspective"), "paper": ("pix2pixhd", "perspective"), "aerial": ("unet", "ortho")}
        architecture, projection = presets[card.get("preset", "live")]
        card |= {"architecture": architecture, "projection": projection, "inputs": INPUTS[projection].channel_names()}
        card["is_aerial"] = projection == "ortho"
    return card | {"version": VERSION}


def read_network(
    name_or_path: str | Path, kind: type[AnyCard], build: Callable[[AnyCard], AnyNetwork]
) -> tuple[AnyNetwork, AnyCard]:
    card = read_card(name_or_path, kind)
    with _reading(name_or_path) as path, safe_open(path, "pt") as file:
        weights = {name: file.get_tensor(name) for name in file.offset_keys() if not name.startswith(_MATERIALS)}
        return _loaded(build(card), weights), card


def _loaded(network: AnyNetwork, weights: dict[str, Tensor]) -> AnyNetwork:
    _check_fit(weights, network.state_dict())
    _check_values(weights)
    network.load_state_dict(weights)
    return network


def _check_fit(weights: dict[str, Tensor], wanted: dict[str, Tensor]) -> None:
    for name in sorted(weights.keys() | wanted.keys()):
        has, needs = (_describe_shape(tensors.get(name)) for tensors in (weights, wanted))
        if has != needs:
            raise FormatError(f"its weights do not fit its network: for {name} it has {has}, and needs {needs}")


def _describe_shape(tensor: Tensor | None) -> str:
    return "nothing" if tensor is None else "×".join(map(str, tensor.shape)) or "one number"


def _check_values(weights: dict[str, Tensor]) -> None:
    for name, values in weights.items():
        if not values.isfinite().all():
            raise FormatError(f"the weights {name} hold NaN or infinity, as after training that has diverged")
        if name.endswith("running_var") and (values < 0).any():
            raise FormatError(f"the variances {name} are negative")


@contextmanager
def _reading(name_or_path: str | Path) -> Iterator[Path]:
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise ScanpaintError(f"{path}: no such model; give a file or one of {', '.join(shipped)}")
    with parsing(path):
        try:
            yield path
        except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise FormatError(f"not a scanpaint model ({' '.join(str(error).split())[:200]})") from error


def write_model(path: Path, network: nn.Module, card: Card) -> None:
    """Writes a model file. Convolutions are stored in half precision, which halves it and changes no image."""
    state = network.state_dict()
    weights = {name: (value.half() if value.ndim == 4 else value).cpu().contiguous() for name, value in state.items()}
    if isinstance(card, ModelCard) and card.materials:
        weights |= {_MATERIALS + name: value for name, value in load(card.materials.weights).items()}
    with atomic_path(path) as scratch:
        _check_values(weights)  # so that a run that has diverged does not replace a good model
        scratch.write_bytes(save(weights, {"scanpaint": card.model_dump_json()}))  # save_file would make it private
