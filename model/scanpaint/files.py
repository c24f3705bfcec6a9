"""Writing that cannot leave half a file, and reading of JSON within limits."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scanpaint.errors import ScanpaintError, naming

MAX_JSON_BYTES = 256 << 20


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A scratch file with the same suffix, which replaces `target` only if the block ends without an error."""
    with naming(target):
        if target.is_dir():
            raise ScanpaintError(f"{target}: this is a folder; give a file name")
        if not target.parent.is_dir():
            raise ScanpaintError(f"{target}: the folder {target.parent} does not exist")
        if target.exists() and not os.access(target, os.W_OK):
            raise ScanpaintError(f"{target}: the file is read-only")
        scratch = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix}")
        scratch.touch()
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


def make_folder(folder: Path) -> None:
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)


def read_json(path: Path) -> Any:
    with naming(path):
        if path.stat().st_size > MAX_JSON_BYTES:
            raise ValueError(f"larger than the limit of {MAX_JSON_BYTES >> 20} MB for JSON")
        try:
            return json.loads(path.read_bytes())
        except json.JSONDecodeError as error:
            raise ValueError(f"not valid JSON: {error}") from error
        except RecursionError as error:
            raise ValueError("the JSON is nested too deeply") from error


def write_json(path: Path, content: Any) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(content, ensure_ascii=False, allow_nan=False) + "\n", encoding="utf-8")
