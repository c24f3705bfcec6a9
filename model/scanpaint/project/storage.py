"""The project file: versioned JSON, with paths relative to it so that a job's folder can move."""

import os
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat

from scanpaint.camera import Camera, Lens
from scanpaint.camera.read import PoseOptions
from scanpaint.cloud.read import CloudOptions
from scanpaint.edits import Box
from scanpaint.edits.geojson import from_geojson, to_geojson
from scanpaint.errors import naming
from scanpaint.files import read_json, write_json
from scanpaint.months import FIRST, LAST
from scanpaint.project.project import Project

VERSION = 1
_Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _StoredCamera(BaseModel):
    name: str
    camera_to_world: tuple[_Row, _Row, _Row, _Row]
    lens: Lens

    @classmethod
    def of(cls, camera: Camera) -> "_StoredCamera":
        return cls(name=camera.name, camera_to_world=camera.camera_to_world.tolist(), lens=camera.lens)

    def camera(self) -> Camera:
        return Camera(self.name, np.array(self.camera_to_world), self.lens)


class _Stored(BaseModel):
    scanpaint_project: Literal[1]
    clouds: list[str] = Field(min_length=1)
    poses: str | None
    cloud_options: CloudOptions
    pose_options: PoseOptions
    month: float = Field(ge=FIRST, le=LAST)
    model: str
    clip_box: Box | None
    clips_export: bool
    view: _StoredCamera | None
    viewpoints: list[_StoredCamera]
    edits: dict[str, Any]


def read_project(path: Path | str) -> Project:
    """The files that it names are not opened, and need not exist."""
    path = Path(path)
    content = read_json(path)
    with naming(path):
        version = content.get("scanpaint_project") if isinstance(content, dict) else None
        if not isinstance(version, int):
            raise ValueError("not a scanpaint project")
        if version > VERSION:
            raise ValueError(f"saved in format {version} by a newer scanpaint; update to open it")
        stored = _Stored.model_validate(content)
    folder = path.resolve().parent
    return Project(
        clouds=tuple(_absolute(cloud, folder) for cloud in stored.clouds),
        poses=_absolute(stored.poses, folder) if stored.poses else None,
        cloud_options=stored.cloud_options,
        pose_options=stored.pose_options,
        edits=tuple(from_geojson(stored.edits, str(path))),
        viewpoints=tuple(viewpoint.camera() for viewpoint in stored.viewpoints),
        month=stored.month,
        model=str(_absolute(stored.model, folder)) if _is_file(stored.model) else stored.model,
        clip_box=stored.clip_box,
        clips_export=stored.clips_export,
        view=stored.view.camera() if stored.view else None,
    )


def write_project(path: Path | str, project: Project) -> None:
    path = Path(path)
    folder = path.resolve().parent
    stored = _Stored(
        scanpaint_project=1,
        clouds=[_relative(cloud, folder) for cloud in project.clouds],
        poses=_relative(project.poses, folder) if project.poses else None,
        cloud_options=project.cloud_options,
        pose_options=project.pose_options,
        month=project.month,
        model=_relative(Path(project.model), folder) if _is_file(project.model) else project.model,
        clip_box=project.clip_box,
        clips_export=project.clips_export,
        view=_StoredCamera.of(project.view) if project.view else None,
        viewpoints=[_StoredCamera.of(viewpoint) for viewpoint in project.viewpoints],
        edits=to_geojson(project.edits),
    )
    write_json(path, stored.model_dump(mode="json"))


def _is_file(model: str) -> bool:
    """A shipped model's name has no folder and no suffix."""
    return Path(model).stem != model


def _absolute(stored: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / stored))


def _relative(path: Path, folder: Path) -> str:
    path = path.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()
