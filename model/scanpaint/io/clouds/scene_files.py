"""A prepared scene as a folder: a file for each array, and JSON for the rest. Nothing in it is pickled."""

import json
import os
from dataclasses import fields, is_dataclass
from enum import Enum
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from pyproj import CRS

from scanpaint.cloud.cloud import CloudSource, Tile
from scanpaint.cloud.density import DensityStatistics
from scanpaint.cloud.frame import Axes, LocalFrame
from scanpaint.cloud.local_reflectance import ReflectanceField
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.partition import Partition
from scanpaint.cloud.planes import Planes
from scanpaint.cloud.reflectance import Calibration
from scanpaint.cloud.scene import Scene
from scanpaint.runtime.out_of_core import Scratch

INDEX = "scene.json"
_RECORDS = CloudSource, Tile, DensityStatistics, LocalFrame, ReflectanceField, CloudOptions, Planes, Calibration
_CONSTRUCTORS: dict[str, Any] = {kind.__name__: kind for kind in (*_RECORDS, Axes, range)} | {"Path": Path, "CRS": CRS}
_DERIVED = "scratch", "partition"


def write_scene(scene: Scene, folder: Path) -> None:
    numbers = count()

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return _write_array(value, folder / f"{next(numbers)}.bin", scene.scratch)
        if isinstance(value, _RECORDS):
            return {"new": type(value).__name__, "named": {name: plain(one) for name, one in _fields_of(value).items()}}
        match value:
            case Axes():
                return {"new": "Axes", "given": [value.value]}
            case range():
                return {"new": "range", "given": [value.start, value.stop]}
            case Path():
                return {"new": "Path", "given": [str(value)]}
            case CRS():
                return {"new": "CRS", "given": [value.srs]}
            case tuple():
                return [plain(one) for one in value]
        return value.item() if isinstance(value, np.generic) else value.value if isinstance(value, Enum) else value

    stored = {name: plain(value) for name, value in _fields_of(scene).items() if name not in _DERIVED}
    (folder / INDEX).write_text(json.dumps({"points": scene.source_count, "fields": stored}))


def read_scene(folder: Path, scratch: Scratch) -> Scene:
    """The scene, whose arrays are mapped if it is too large for memory."""
    index = json.loads((folder / INDEX).read_text())
    scratch = scratch.for_points(index["points"])

    def restored(value: Any) -> Any:
        match value:
            case {"file": name, "type": kind, "shape": shape, "order": order}:
                return scratch.read(folder / Path(name).name, descr_to_dtype(kind)).reshape(shape, order=order)
            case {"new": name, "named": named}:
                return _CONSTRUCTORS[name](**{key: restored(one) for key, one in named.items()})
            case {"new": name, "given": given}:
                return _CONSTRUCTORS[name](*given)
            case list():
                return tuple(map(restored, value))
        return value

    own = {name: restored(value) for name, value in index["fields"].items()}
    return Scene(**own, scratch=scratch, partition=Partition(own["points"].T, scratch))


def _fields_of(record: Any) -> dict[str, Any]:
    if is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in fields(record)}
    return record._asdict() if isinstance(record, tuple) else dict(record)  # type: ignore[attr-defined]


def _write_array(array: np.ndarray, path: Path, scratch: Scratch) -> dict[str, Any]:
    order: Any = "F" if array.flags.f_contiguous else "C"
    flat = array.reshape(-1, order=order)
    with path.open("wb") as file:
        for chunk in scratch.chunks(len(flat)):
            file.write(np.ascontiguousarray(flat[chunk]).view(np.uint8).data)
        file.flush()
        os.fsync(file.fileno())  # or a power cut could leave zeros, which would pass for the scene
    return {"file": path.name, "type": dtype_to_descr(array.dtype), "shape": array.shape, "order": order}
