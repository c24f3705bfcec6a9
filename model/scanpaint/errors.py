"""The library's errors. Only the command line and the window turn them into messages."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class ScanpaintError(Exception):
    """Something that the user can put right. The message names the file and the cause."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the job that called it."""


@contextmanager
def naming(path: Path | str) -> Iterator[None]:
    """Turn what the system or a validator raises about `path` into a ScanpaintError that names it."""
    from pydantic import ValidationError

    try:
        yield
    except OSError as error:
        raise ScanpaintError(f"{path}: {error.strerror or error}") from error
    except ValidationError as error:
        raise ScanpaintError(f"{path}: {_first_complaint(error)}") from error
    except ValueError as error:
        raise ScanpaintError(f"{path}: {error}") from error


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Wraps the import of an optional library, to say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        install = f"pip install 'scanpaint[{extra}]'"
        remedy = (
            f"The bundle lacks it: install with pip, then {install}" if hasattr(sys, "frozen") else f"Run: {install}"
        )
        raise ScanpaintError(f"This needs the package {error.name}. {remedy}") from error


def _first_complaint(error: ValidationError) -> str:
    first = error.errors(include_url=False)[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    message = first["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
