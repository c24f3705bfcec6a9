"""A cloud's arrays on a GPU. They go there once, and stay for as long as the cloud."""

from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from scanpaint.cloud import Cloud
from scanpaint.scratch import pieces

_kept: WeakKeyDictionary[Cloud, dict[tuple[torch.device, str], Tensor | None]] = WeakKeyDictionary()
_sending = Lock()


def points_on(device: torch.device, cloud: Cloud) -> Tensor | None:
    """(3, N), or None if they would not leave room there."""
    return _resident(device, cloud, "points", tuple(cloud.points.T))


def attributes_on(device: torch.device, cloud: Cloud) -> Tensor | None:
    return _resident(device, cloud, "attributes", cloud.attributes)


def _resident(device: torch.device, cloud: Cloud, name: str, rows: tuple[np.ndarray, ...]) -> Tensor | None:
    with _sending:
        if (device, name) not in (kept := _kept.setdefault(cloud, {})):
            kept[device, name] = _sent(device, rows) if has_room(device, sum(row.nbytes for row in rows)) else None
        return kept[device, name]


def has_room(device: torch.device, size: int) -> bool:
    """With as much again left for the work."""
    if device.type != "cuda":
        return True
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return 2 * size < torch.cuda.mem_get_info(device)[0] + unused


def _sent(device: torch.device, rows: tuple[np.ndarray, ...]) -> Tensor:
    """float32 arrays of one length, as the rows of a tensor. Piece by piece, since they may be mapped from files."""
    tensor = torch.empty(len(rows), len(rows[0]), device=device)
    for piece in pieces(tensor.shape[1]):
        for own, row in zip(tensor, rows, strict=True):
            own[piece] = torch.tensor(row[piece])
    return tensor
