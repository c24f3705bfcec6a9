"""Naming outputs, deciding what they may replace and writing them whole; and reading JSON and XML within limits."""

import json
import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from scanpaint.errors import FormatError, ScanpaintError, error_context

_MAX_DOCUMENT_BYTES = 256 << 20
_DISK_BLOCK = 4096
"""Bytes, on most file systems."""
_LONGEST_STEM = 200
"""Bytes. Of the 255 that a name may have, this leaves room for a number, a month and a suffix."""
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.IGNORECASE)


def check_outputs(
    outputs: Iterable[Path], inputs: Iterable[Path] = (), is_own: Callable[[Path], bool] | None = None
) -> None:
    """Refuses, before the work, outputs that cannot be written or would replace a file that must stay.

    An input always stays. Any other file that the user named may go. Where scanpaint chose the names, give `is_own`,
    which tells an earlier output of the same kind by its mark: nothing else is replaced.
    """
    protected = {identity(path) for path in inputs if os.path.exists(path)}  # noqa: PTH110 - takes any name
    folders = set[Path]()
    for output in outputs:
        with error_context(output):
            _check_target(output)
            if output.exists() and identity(output) in protected:
                raise FormatError("this is an input, such as a cloud or a photo, and is never overwritten")
            if is_own and os.path.lexists(output) and not (output.exists() and is_own(output)):
                raise FormatError("it would be overwritten, and is not marked as scanpaint's; give another folder")
            if output.parent not in folders:
                folders.add(output.parent)
                _new_scratch(output).unlink()


def identity(path: Path) -> Hashable:
    """A value that is the same for a file by any link or spelling."""
    status = path.stat()  # some network drives give every file the inode 0
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def free_stem(name: str, taken: set[str], endings: Sequence[str] = ("",), longest: int = _LONGEST_STEM) -> str:
    """`unique_stem` of any text, changed so that every system takes it as a file's name."""
    stem = name.encode(errors="replace")[:longest].decode(errors="ignore")
    stem = re.sub(r'[\x00-\x1f\\/:*?"<>|]|^\.$', "_", stem) or "view"
    return unique_stem(f"_{stem}" if _WINDOWS_DEVICE.match(stem) else stem, taken, endings)


def unique_stem(stem: str, taken: set[str], endings: Sequence[str] = ("",)) -> str:
    """The stem, numbered if any of its files, one for each ending, is in `taken`. They are then added to it."""
    for number in count(1):
        free = stem if number == 1 else f"{stem}-{number}"
        if taken.isdisjoint(names := [folded(free + ending) for ending in endings]):
            break
    taken.update(names)
    return free


def folded(name: str) -> str:
    """The name without the differences that Windows or macOS ignores: letter case, and how accents are encoded."""
    return unicodedata.normalize("NFD", name.upper().casefold())


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A scratch file with the same suffix, which replaces `target` only if the block writes it whole."""
    with error_context(target):
        _check_target(target)
        scratch = _new_scratch(target)
        try:
            yield scratch
            _check_whole(scratch)
            with suppress(OSError):  # the target may be new, and not every file system has permissions
                shutil.copymode(target, scratch)
            scratch.replace(target)
        except Exception as error:
            if not isinstance(error, ScanpaintError) and scratch.exists():
                _check_whole(scratch)  # for the true cause, which libraries hide in errors of their own
            raise
        finally:
            scratch.unlink(missing_ok=True)


def _check_whole(path: Path) -> None:
    """Raises the system's error if the file cannot grow or reach the disk.

    A library may ignore a failed write, as GDAL does when it closes a file. A full disk, a quota or a limit on size
    that stopped that write stops this one too.
    """
    with path.open("rb+") as file:
        size = file.seek(0, os.SEEK_END)
        file.write(os.urandom(_DISK_BLOCK))  # zeros may take no room
        file.truncate(size)
        os.fsync(file.fileno())


@contextmanager
def atomic_folder(target: Path) -> Iterator[Path]:
    """A scratch folder, which becomes `target` only if the block ends without an error. Nothing is replaced."""
    with error_context(target):
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise FormatError("it exists already; give a new or empty folder")
        scratch = target.absolute().with_name(f".partial-{secrets.token_hex(4)}")
        scratch.mkdir(parents=True)
        try:
            yield scratch
            if target.exists():
                target.rmdir()
            scratch.replace(target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _check_target(target: Path) -> None:
    if target.is_dir():
        raise FormatError("this is a folder; give a file name")
    if not target.parent.is_dir():
        raise FormatError(f"the folder {target.parent} does not exist")
    if target.exists() and not target.is_file():
        raise FormatError("this is not an ordinary file")
    if target.exists() and not os.access(target, os.W_OK):
        raise FormatError("the file is read-only")


def _new_scratch(target: Path) -> Path:
    scratch = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix}")
    scratch.touch()
    return scratch


def make_folder(folder: Path) -> None:
    with error_context(folder):
        if folder.is_file():
            raise FormatError("this is a file; give a folder")
        folder.mkdir(parents=True, exist_ok=True)


def read_document(path: Path, kind: str) -> bytes:
    """The bytes of a JSON or XML file, unless it is too large to parse in memory."""
    if path.stat().st_size > _MAX_DOCUMENT_BYTES:
        raise FormatError(f"larger than the limit of {_MAX_DOCUMENT_BYTES >> 20} MB for {kind}")
    return path.read_bytes()


def read_json(path: Path) -> Any:
    with error_context(path):
        document = read_document(path, "JSON")
        try:
            return json.loads(document)
        except ValueError as error:
            raise FormatError(f"not valid JSON: {error}") from error
        except RecursionError as error:
            raise FormatError("the JSON is nested too deeply") from error


def has_mark(path: Path, mark: dict[str, str]) -> bool:
    """Whether the file is a JSON object with these entries."""
    try:
        return isinstance(content := read_json(path), dict) and mark.items() <= content.items()
    except ScanpaintError:
        return False


def write_json(path: Path, content: Any) -> None:
    with atomic_path(path) as scratch:
        # json.dumps would hold the GIL, and so the window, ten times as long.
        scratch.write_bytes(to_json(content, inf_nan_mode="null") + b"\n")
