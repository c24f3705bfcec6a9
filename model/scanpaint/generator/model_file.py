"""A model is one safetensors file, with its card in the metadata."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

import scanpaint_assets
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import atomic_path
from scanpaint.generator.network import LiveNetwork
from scanpaint.generator.paper import PaperNetwork

Network = LiveNetwork | PaperNetwork
DEFAULT_MODEL = "street"
GENERATING = "scan-to-picture"


class Card(BaseModel, frozen=True):
    """What every kind of model says of itself."""

    version: Literal[1] = 1
    name: str
    task: str = GENERATING
    settings: dict[str, Any] = {}
    """Arguments of its network."""
    sources: tuple[str, ...] = ()
    licence: str
    minutes: float = 0
    """Of training, with that of the models it was tuned from."""


class ModelCard(Card, frozen=True):
    preset: Literal["live", "paper", "aerial"] = "live"
    photographed_months: tuple[int, ...] = ()
    """The months that it has seen real photos of. The others rest on simulation."""

    @property
    def is_aerial(self) -> bool:
        return self.preset == "aerial"


AnyCard = TypeVar("AnyCard", bound=Card)
AnyNetwork = TypeVar("AnyNetwork", bound=nn.Module)


def shipped_models() -> dict[str, Path]:
    return dict(sorted((path.stem, path) for path in scanpaint_assets.FOLDER.glob("*.safetensors")))


def read_model(name_or_path: str | Path) -> tuple[Network, ModelCard]:
    def build(card: ModelCard) -> Network:
        return (PaperNetwork if card.preset == "paper" else LiveNetwork)(**card.settings)

    if (card := read_card(name_or_path, Card)).task != GENERATING:
        raise ScanpaintError(f"{name_or_path}: this is a model for {card.task}; use it with `scanpaint aerial`")
    return read_network(name_or_path, ModelCard, build)


def read_card(name_or_path: str | Path, kind: type[AnyCard]) -> AnyCard:
    with _reading(name_or_path) as path, safe_open(path, "pt") as file:
        return kind.model_validate_json(file.metadata()["scanpaint"])


def read_network(
    name_or_path: str | Path, kind: type[AnyCard], build: Callable[[AnyCard], AnyNetwork]
) -> tuple[AnyNetwork, AnyCard]:
    card = read_card(name_or_path, kind)
    with _reading(name_or_path) as path:
        network = build(card)
        network.load_state_dict(load_file(path))
    return network, card


@contextmanager
def _reading(name_or_path: str | Path) -> Iterator[Path]:
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise ScanpaintError(f"{path}: no such model; give a file or one of {', '.join(shipped)}")
    with naming(path):
        try:
            yield path
        except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError(f"not a scanpaint model ({' '.join(str(error).split())[:200]})") from error


def write_model(path: Path, network: nn.Module, card: Card) -> None:
    """Kernels are stored in half precision, which halves the file and leaves the pictures as they are."""
    state = network.state_dict()
    weights = {name: (value.half() if value.ndim == 4 else value).cpu().contiguous() for name, value in state.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(weights, {"scanpaint": card.model_dump_json()}))  # save_file would make it private
