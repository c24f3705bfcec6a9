"""A model is one safetensors file, with its card in the metadata."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save

import scanpaint_assets
from scanpaint.errors import ScanpaintError, naming
from scanpaint.files import atomic_path
from scanpaint.generator.network import LiveNetwork
from scanpaint.generator.paper import PaperNetwork

Network = LiveNetwork | PaperNetwork
DEFAULT_MODEL = "street"


class ModelCard(BaseModel, frozen=True):
    version: Literal[1] = 1
    name: str
    preset: Literal["live", "paper"] = "live"
    settings: dict[str, Any] = {}
    """Arguments of the preset's network."""
    sources: tuple[str, ...] = ()
    licence: str
    photographed_months: tuple[int, ...] = ()
    """The months that it has seen real photos of. The others rest on simulation."""
    minutes: float = 0
    """Of training, with that of the models it was tuned from."""


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(scanpaint_assets.FOLDER.glob("*.safetensors"))}


def read_model(name_or_path: str | Path) -> tuple[Network, ModelCard]:
    shipped = shipped_models()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.is_file():
        raise ScanpaintError(f"{path}: no such model; give a file or one of {', '.join(shipped)}")
    with naming(path):
        try:
            with safe_open(path, "pt") as file:
                card = ModelCard.model_validate_json(file.metadata()["scanpaint"])
            network: Network = (LiveNetwork if card.preset == "live" else PaperNetwork)(**card.settings)
            network.load_state_dict(load_file(path))
        except (SafetensorError, KeyError, TypeError, RuntimeError) as error:
            raise ValueError(f"not a scanpaint model ({' '.join(str(error).split())[:200]})") from error
    return network, card


def write_model(path: Path, network: Network, card: ModelCard) -> None:
    """Kernels are stored in half precision, which halves the file and leaves the pictures as they are."""
    state = network.state_dict()
    weights = {name: (value.half() if value.ndim == 4 else value).cpu().contiguous() for name, value in state.items()}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save(weights, {"scanpaint": card.model_dump_json()}))  # save_file would make it private
