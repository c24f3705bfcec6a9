"""The project file: versioned JSON, with paths relative to it so that a job's folder can move."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeGuard

from pydantic import TypeAdapter
from pyproj import CRS

from scanpaint.camera.poses.options import PoseOptions
from scanpaint.errors import FormatError, ScanpaintError, parsing
from scanpaint.io.files import read_json, write_json
from scanpaint.io.geojson import from_geojson, to_geojson
from scanpaint.months import DEFAULT
from scanpaint.project.project import SUFFIX, Project

VERSION = 2
_SCHEMA = TypeAdapter(Project)


def project_file(files: Sequence[Path]) -> Path | None:
    """The saved project among the files that a user named, if there is one."""
    path = next((file for file in files if file.suffix.lower() == SUFFIX), None)
    if path and len(files) > 1:
        raise ScanpaintError(f"{path}: a project names its own clouds, so give it alone")
    return path


def project_of(files: Sequence[Path]) -> Project:
    """The saved project that a user named, or a new one for a cloud's files."""
    return read_project(path) if (path := project_file(files)) else Project(tuple(files))


def read_project(path: Path | str) -> Project:
    """A saved project. The files that it names are not opened, and need not exist."""
    path = Path(path)
    content = read_json(path)
    with parsing(path):
        version = content.get("scanpaint_project") if isinstance(content, dict) else None
        if not isinstance(version, int) or version < 1:
            raise FormatError("not a scanpaint project")
        if version > VERSION:
            raise FormatError(f"saved in format {version} by a newer scanpaint; update to open it")
        if version == 1:  # it generated all colour, and always for a month
            content = {"month": DEFAULT} | content | {"replace_colour": True}
        stored = _SCHEMA.validate_python({"clouds": []} | content | {"edits": ()})
    folder = path.resolve().parent
    return replace(
        stored,
        clouds=tuple(_absolute(cloud, folder) for cloud in stored.clouds),
        poses=_absolute(content["poses"], folder) if content.get("poses") else None,
        from_orthophoto=stored.from_orthophoto and _absolute(stored.from_orthophoto, folder),
        model=str(_absolute(stored.model, folder)) if _is_file(stored.model) else stored.model,
        edits=tuple(from_geojson(content.get("edits", {"features": []}), str(path))),
    )


def write_project(path: Path | str, project: Project, crs: CRS | None = None) -> None:
    """Save a project. `crs` is the cloud's, and is recorded for the edits that name none of their own."""
    path = Path(path)
    folder = path.resolve().parent
    portable = replace(project, pose_options=_portable_pose_options(project))
    content = _SCHEMA.dump_python(portable, mode="json", exclude={"edits"}, warnings=False) | {
        "clouds": [_relative(cloud, folder) for cloud in project.clouds],
        "poses": _relative(project.poses, folder) if project.poses else None,
        "from_orthophoto": project.from_orthophoto and _relative(project.from_orthophoto, folder),
        "model": _relative(Path(project.model), folder) if _is_file(project.model) else project.model,
    }
    _SCHEMA.validate_python(content)  # so that a file which would not open never replaces one that does
    write_json(path, {"scanpaint_project": VERSION} | content | {"edits": to_geojson(project.edits, crs)})


def _portable_pose_options(project: Project) -> PoseOptions:
    """The pose options, with paths that count from the folder of the pose file."""
    options = project.pose_options
    if not project.poses:
        return options
    folder = project.poses.resolve().parent
    paths = {"photos": options.photos, "photo_times": options.photo_times}
    return options.changed(**{name: _relative(folder / path, folder) for name, path in paths.items() if path})


def _is_file(model: str | None) -> TypeGuard[str]:
    """Whether a model is a file. A shipped one's name has no folder and no suffix."""
    return model is not None and Path(model).stem != model


def _absolute(stored: Path | str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / stored))


def _relative(path: Path, folder: Path) -> str:
    path = path.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
