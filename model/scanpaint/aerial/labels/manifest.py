"""The files beside YOLO or DOTA labels that name their classes and their splits."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Self

from pydantic import BaseModel

from scanpaint.aerial.folders import files_in, is_test_split
from scanpaint.errors import naming, needing_extra
from scanpaint.files import atomic_path

_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


class _Yaml(BaseModel, coerce_numbers_to_str=True):
    names: list[str] | dict[int, str] = []
    train: str | list[str] | None = None
    val: str | list[str] | None = None
    test: str | list[str] | None = None


def lines_of(path: Path) -> list[str]:
    with naming(path):
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]


@dataclass(frozen=True)
class Manifest:
    root: Path
    names: tuple[str, ...]
    names_file: Path | None
    test_places: tuple[Path, ...]
    """Folders, and files that list pictures."""

    @classmethod
    def in_folder(cls, root: Path) -> Self:
        lists = [path for path in _lists_in(root) if is_test_split(path.stem)]
        for path in (path for path in files_in(root, [".yaml", ".yml"]) if path.parent == root):
            described = _read_yaml(path)
            numbered = described.names if isinstance(described.names, dict) else dict(enumerate(described.names))
            names = tuple(
                numbered.get(number, str(number)) for number in range(min(max(numbered, default=-1), 9999) + 1)
            )
            train, *others = (_places(root, split) for split in (described.train, described.val, described.test))
            return cls(root, names, path, (*lists, *(place for own in others for place in own if place not in train)))
        found = next((path for path in files_in(root, [".txt", ".names"]) if path.name.lower() in _NAME_FILES), None)
        return cls(root, tuple(filter(None, lines_of(found))) if found else (), found, tuple(lists))

    def holds_out(self, image: Path) -> bool:
        return image.stem.lower() in self._listed or any(map(image.is_relative_to, self.test_places))

    def add(self, twins: dict[Path, Path]) -> None:
        """Each list that has a real picture gets its twin, and the YAML file is made to mean its own folder."""
        stems = {real.stem.lower(): twin.stem for real, twin in twins.items()}
        for path in _lists_in(self.root):
            lines = lines_of(path)
            listed = ((line, PureWindowsPath(line).stem) for line in lines)
            if new := [
                stems[stem.lower()].join(line.rsplit(stem, 1)) for line, stem in listed if stem.lower() in stems
            ]:
                write_lines(path, lines + new)
        if self.names_file and self.names_file.suffix.lower() in (".yaml", ".yml"):
            with naming(self.names_file):
                lines = self.names_file.read_text(encoding="utf-8-sig").splitlines()
            write_lines(self.names_file, [line for line in lines if not line.startswith("path:")])

    @cached_property
    def _listed(self) -> set[str]:
        lines = (line for path in self.test_places if path.is_file() for line in lines_of(path))
        return {PureWindowsPath(line).stem.lower() for line in lines}


def _lists_in(root: Path) -> list[Path]:
    """Such as train.txt."""
    beside = [path for path in root.iterdir() if path.suffix.lower() == ".txt" and path.name.lower() not in _NAME_FILES]
    return [path for path in beside if "train" in path.stem.lower() or is_test_split(path.stem)]


def _read_yaml(path: Path) -> _Yaml:
    with needing_extra("aerial"):
        import yaml

    with naming(path):
        try:
            return _Yaml.model_validate(yaml.safe_load(path.read_bytes()))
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


def write_lines(path: Path, lines: list[str]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
