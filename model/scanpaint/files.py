"""Writing that cannot leave half a file, and reading of JSON within limits."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scanpaint.errors import naming

MAX_JSON_BYTES = 256 << 20


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A scratch file with the same suffix, which replaces `target` only if the block ends without an error."""
    with naming(target):
        scratch = _new_scratch(target)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                with suppress(OSError):  # not every file system has permissions
                    shutil.copymode(target, scratch)
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """A scratch folder, which becomes `target` only if the block ends without an error. Nothing is replaced."""
    with naming(target):
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise ValueError("it exists already; give a new or empty folder")
        scratch = target.absolute().with_name(f".partial-{secrets.token_hex(4)}")
        scratch.mkdir(parents=True)
        try:
            yield scratch
            if target.exists():
                target.rmdir()
            scratch.replace(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def check_writable(target: Path) -> None:
    """Refuses now what `atomic_path` would refuse after the work."""
    with naming(target):
        _new_scratch(target).unlink()


def _new_scratch(target: Path) -> Path:
    if target.is_dir():
        raise ValueError("this is a folder; give a file name")
    if not target.parent.is_dir():
        raise ValueError(f"the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise ValueError("this is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError("the file is read-only")
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix}")
    scratch.touch()
    return scratch


def make_folder(folder: Path) -> None:
    with naming(folder):
        if folder.is_file():
            raise ValueError("this is a file; give a folder")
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
