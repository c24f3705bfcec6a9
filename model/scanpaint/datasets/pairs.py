"""One view's files in a folder of pairs."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from PIL import Image
from pydantic import BaseModel
from pyproj import CRS
from safetensors import SafetensorError, safe_open

from scanpaint.camera.projection import MAX_DISTANCE
from scanpaint.cloud import Cloud, LocalFrame
from scanpaint.cloud.cloud import CloudSource
from scanpaint.cloud.density import density_statistics
from scanpaint.cloud.frame import Axes
from scanpaint.cloud.options import CrsName
from scanpaint.cloud.partition import Partition
from scanpaint.cloud.samples import Samples
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.sorting import sort_spatially
from scanpaint.cloud.voxels import block_bounds
from scanpaint.edits import Edit, apply_edits
from scanpaint.errors import FormatError, parsing
from scanpaint.io.images import is_generated, save_png
from scanpaint.raster import Raster
from scanpaint.runtime.out_of_core import IN_MEMORY

DISTANCE, REFLECTANCE, POINTS = SUFFIXES = ".distance.png", ".reflectance.png", ".points.safetensors"
_FEATURES = {"height": "height", "scatter": "roughness", "flatness": "horizontality"}
"""A scene's features, by their names in a points file."""


class _SceneRecord(BaseModel):
    """What a view's points cannot tell about the scene that they come from."""

    origin: tuple[float, float, float]
    metres_per_unit: tuple[float, float, float]
    crs: CrsName | None
    axes: Axes
    classes: tuple[int, ...]
    made_from: str


def input_images(raster: Raster, edits: Sequence[Edit] = ()) -> dict[str, np.ndarray]:
    """The plain z-buffer in 16 bits, by name. A distance of 0 is an empty pixel."""
    is_hit = raster.index >= 0
    reflectance = raster.reflectance
    if edits:
        reflectance = np.zeros_like(reflectance)
        reflectance[is_hit] = apply_edits(edits, Samples.of_points(raster.scene, raster.index[is_hit])).reflectance
    distance = np.rint(raster.distance.astype(np.float64) * (65535 / MAX_DISTANCE)).clip(is_hit, 65535)
    return {"distance": distance.astype(np.uint16), "reflectance": np.rint(reflectance * 65535).astype(np.uint16)}


def pair_files(raster: Raster, made_from: str) -> dict[str, bytes]:
    """A view's files, by suffix. The points file has an entry for each pixel that has a distance, row by row."""
    cloud = raster.scene
    frame = cloud.frame
    shown = raster.index[raster.index >= 0]
    arrays = {key: getattr(cloud, name)[shown].astype(np.float16) for key, name in _FEATURES.items()}
    arrays |= {"position": cloud.points.T.take(shown, axis=1), "class": cloud.classification[shown]}
    scene = _SceneRecord.model_construct(
        origin=frame.origin,
        metres_per_unit=frame.metres_per_unit,
        crs=frame.crs and frame.crs.to_wkt(),
        axes=frame.axes,
        classes=cloud.classes,
        made_from=made_from,
    )
    images = {f".{kind}.png": _as_png(image) for kind, image in input_images(raster).items()}
    return images | {POINTS: safetensors.numpy.save(arrays, {"scanpaint": scene.model_dump_json()})}


def is_pair(path: Path) -> bool:
    return path.name.endswith(POINTS)


def read_pair(path: Path) -> Scene:
    """The points that one view shows, from its points file and the two images beside it."""
    stem = path.name.removesuffix(POINTS)
    distance, reflectance = (_read_image(path.with_name(stem + suffix)) for suffix in (DISTANCE, REFLECTANCE))
    with parsing(path):
        scene = _scene_in(path)
        arrays = safetensors.numpy.load_file(path)
        count = np.count_nonzero(distance)
        shapes = dict.fromkeys((*_FEATURES, "class"), (count,)) | {"position": (3, count)}
        if distance.shape != reflectance.shape or {name: array.shape for name, array in arrays.items()} != shapes:
            raise FormatError("it does not belong to the images beside it; run `scanpaint pairs` again")
    frame = LocalFrame(scene.origin, scene.metres_per_unit, CRS(scene.crs) if scene.crs else None, scene.axes)
    position, *features = (arrays[name].astype(np.float32) for name in ("position", *_FEATURES))
    stored = reflectance[distance > 0], arrays["class"], *features
    position, order, (levels, classes, *features) = sort_spatially(position, np.ones(count, bool), stored, IN_MEMORY)
    fields = order, levels, levels / np.float32(65535), classes, None
    cloud = Cloud(frame, position.T, *fields, scene.classes, block_bounds(position), CloudSource(), (), IN_MEMORY)
    return Scene.of(cloud, *features, None, density_statistics(cloud), Partition(position, IN_MEMORY))


def is_made_from(stem: Path, made_from: str) -> bool:
    """Whether a view's files are all there, from the same scene and camera."""
    try:
        is_whole = all(stem.with_name(stem.name + suffix).is_file() for suffix in SUFFIXES)
        return is_whole and _scene_in(stem.with_name(stem.name + POINTS)).made_from == made_from
    except (OSError, ValueError):
        return False


def is_part_of_pair(path: Path) -> bool:
    """Whether `pairs` wrote this file of a view. An image with no mark is known by the points file beside it."""
    stem = path.name.rsplit(".", 2)[0]
    try:
        return is_generated(path) or bool(_scene_in(path.with_name(stem + POINTS)))
    except (OSError, ValueError):
        return False


def _scene_in(path: Path) -> _SceneRecord:
    try:
        with safe_open(path, "numpy") as file:
            return _SceneRecord.model_validate_json(file.metadata()["scanpaint"])
    except (SafetensorError, KeyError, TypeError) as error:
        raise FormatError("not a points file of `scanpaint pairs`") from error


def _as_png(image: np.ndarray) -> bytes:
    save_png(written := io.BytesIO(), image)
    return written.getvalue()


def _read_image(path: Path) -> np.ndarray:
    with parsing(path), Image.open(path, formats=["PNG"]) as image:
        if image.mode != "I;16":
            raise FormatError("not a 16-bit grey image")
        return np.asarray(image)
