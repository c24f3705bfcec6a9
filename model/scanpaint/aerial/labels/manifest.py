"""The files beside YOLO or DOTA labels that name their classes and their splits."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Self

from pydantic import BaseModel

from scanpaint.aerial.folders import SUFFIXES, files_in, in_folder_named, is_test_split
from scanpaint.errors import naming, needing_extra
from scanpaint.files import atomic_path

with needing_extra("aerial"):
    import yaml

FOLDERS = ("images", "labels", "labeltxt*")
MOST_CLASSES = 10_000
_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


class _Described(BaseModel, coerce_numbers_to_str=True):
    names: list[str] | dict[int, str]
    train: str | list[str] | None = None
    val: str | list[str] | None = None
    test: str | list[str] | None = None


def lines_of(path: Path) -> list[str]:
    with naming(path):
        try:
            return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]
        except UnicodeDecodeError as error:
            raise ValueError("it is not UTF-8 text; save it as that") from error


def write_lines(path: Path, lines: list[str]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")


@dataclass(frozen=True)
class Manifest:
    root: Path
    names: tuple[str, ...]
    names_file: Path | None
    splits: dict[str, list[Path]]
    """As a YAML file gives them: folders, and files that list pictures."""

    @classmethod
    def in_folder(cls, root: Path) -> Self:
        files = [path for path in files_in(root, [".yaml", ".yml"]) if path.parent == root]
        for path in sorted(files, key=lambda path: not path.stem.lower().startswith("data")):
            if isinstance(content := _read_yaml(path), dict) and "names" in content:
                with naming(path):
                    given = _Described.model_validate(content)
                numbered = given.names if isinstance(given.names, dict) else dict(enumerate(given.names))
                count = min(max(numbered, default=-1) + 1, MOST_CLASSES)
                splits = {name: _places(root, getattr(given, name)) for name in ("train", "val", "test")}
                return cls(root, tuple(numbered.get(number, str(number)) for number in range(count)), path, splits)
        found = next((path for path in files_in(root, [".txt", ".names"]) if path.name.lower() in _NAME_FILES), None)
        return cls(root, tuple(filter(None, lines_of(found))) if found else (), found, {})

    def holds_out(self, image: Path) -> bool:
        return image.stem.lower() in self._listed_for_tests or any(map(image.is_relative_to, self._test_places))

    def add(self, twins: dict[Path, Path]) -> None:
        """Each list that has a real picture gets its twin. Paths are made to mean this folder, wherever it lies."""
        by_stem = {real.stem.lower(): twin for real, twin in twins.items()}
        for path in self._lists:
            lines = lines_of(path)
            listed = ((line, by_stem[stem]) for line in lines if (stem := _stem_in(line).lower()) in by_stem)
            if new := [self._listing(twin, like) for like, twin in listed]:
                write_lines(path, lines + new)
        if self.names_file and self.splits:
            content = {key: value for key, value in _read_yaml(self.names_file).items() if key != "path"}
            for split, places in self.splits.items():
                names = [place.relative_to(self.root).as_posix() for place in places]
                content |= {split: names[0] if len(names) == 1 else names} if names else {}
            write_lines(self.names_file, yaml.safe_dump(content, sort_keys=False, allow_unicode=True).splitlines())

    def _listing(self, twin: Path, like: str) -> str:
        if PureWindowsPath(like).root:
            return f"./{twin.relative_to(self.root).as_posix()}"
        return twin.stem.join(like.rsplit(_stem_in(like), 1))

    @cached_property
    def _lists(self) -> list[Path]:
        """Such as train.txt."""
        texts = (path for path in files_in(self.root, [".txt"]) if in_folder_named(path, self.root, FOLDERS) is None)
        named = [path for path in texts if "train" in path.stem.lower() or is_test_split(path.stem)]
        beside_picture = {path for path in named if any(path.with_suffix(end).exists() for end in SUFFIXES)}
        return sorted(
            {*named, *(path for own in self.splits.values() for path in own if path.is_file())} - beside_picture
        )

    @cached_property
    def _test_places(self) -> list[Path]:
        given = (place for split in ("val", "test") for place in self.splits.get(split, ()))
        named = (path for path in self._lists if is_test_split(path.stem))
        return [place for place in (*given, *named) if place not in self.splits.get("train", ())]

    @cached_property
    def _listed_for_tests(self) -> set[str]:
        return {_stem_in(line).lower() for path in self._test_places if path.is_file() for line in lines_of(path)}


def _stem_in(line: str) -> str:
    path = PureWindowsPath(line)
    return path.stem if path.suffix.lower() in SUFFIXES else path.name


def _read_yaml(path: Path) -> Any:
    with naming(path):
        try:
            return yaml.safe_load(path.read_bytes())
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError(f"not valid YAML ({' '.join(str(error).split())[:200]})") from error


def _places(root: Path, split: str | list[str] | None) -> list[Path]:
    """Such paths are often those of another machine, so each is cut down to the longest end that exists here."""
    places = []
    for given in [split] if isinstance(split, str) else split or []:
        parts = [part for part in PureWindowsPath(given).parts if part.strip("./\\")]
        ends = (root.joinpath(*parts[first:]) for first in range(len(parts)))
        places += [place for place in ends if place.exists()][:1]
    return places
