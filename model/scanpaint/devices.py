"""Where tensors live."""

import torch

from scanpaint.errors import ScanpaintError

_CORES = torch.get_num_threads()


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """The named device; for None or "auto", CUDA where there is one and otherwise the CPU."""
    if name is None or name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:  # torch asserts when it was built without CUDA
        raise ScanpaintError(f"The device {name!r} is not available here; try cpu, cuda, cuda:1 or mps") from error
    return device


def describe_device(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether this is a processor that computes in bfloat16. Others emulate it, more slowly than float32."""
    capabilities = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def use_cores(spare: int = 0) -> None:
    """For torch's work on the calling thread. Its threads wait for each other, so sharing a core stalls them all."""
    torch.get_num_threads()  # or the thread's first operation would overwrite the setting
    torch.set_num_threads(max(_CORES - spare, 1))
