"""nerfstudio's transforms.json, the native pose format."""

import datetime
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np
from pydantic import BaseModel, FiniteFloat

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import Lens
from scanpaint.errors import naming
from scanpaint.files import read_json, write_json

Row = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Frame(BaseModel):
    file_path: str
    transform_matrix: tuple[Row, Row, Row, Row]
    w: int
    h: int
    fl_x: float
    fl_y: float
    cx: float
    cy: float
    cloud_path: str | None = None
    date: datetime.date | None = None
    split: str | None = None


class _Transforms(BaseModel):
    frames: list[dict[str, Any]]


def read_transforms(path: Path) -> list[Camera]:
    content = read_json(path)
    with naming(path):
        frames = _Transforms.model_validate(content).frames
    cameras = []
    for number, entry in enumerate(frames):
        with naming(f"{path}, frame {number}"):
            frame = _Frame.model_validate(content | entry)
            lens = Lens(frame.w, frame.h, frame.fl_x, frame.fl_y, frame.cx, frame.cy)
        cloud_path = path.parent / frame.cloud_path if frame.cloud_path else None
        name, photo = PureWindowsPath(frame.file_path).stem, path.parent / frame.file_path
        cameras.append(Camera(name, np.array(frame.transform_matrix), lens, photo, cloud_path, frame.date, frame.split))
    return cameras


def write_transforms(path: Path, cameras: Sequence[Camera], cloud_path: str | None = None) -> None:
    frames = [
        {
            "file_path": f"{camera.name}.png",
            "cloud_path": cloud_path,
            "w": camera.lens.width,
            "h": camera.lens.height,
            "fl_x": camera.lens.fx,
            "fl_y": camera.lens.fy,
            "cx": camera.lens.cx,
            "cy": camera.lens.cy,
            "transform_matrix": camera.camera_to_world.tolist(),
        }
        for camera in cameras
    ]
    write_json(path, {"camera_model": "PINHOLE", "frames": frames})
