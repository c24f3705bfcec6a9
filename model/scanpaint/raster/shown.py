"""The scene that images show: without the points that edits remove, and with ground where those hid it."""

import weakref
from collections.abc import Sequence
from dataclasses import dataclass, fields
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from scanpaint.cloud.planes import Planes
from scanpaint.cloud.scene import POINT_ARRAYS, Scene
from scanpaint.cloud.voxels import block_bounds
from scanpaint.edits.edit import Edit
from scanpaint.edits.removal import deciding_removal, removed_points
from scanpaint.raster.inpainting import inpainted_ground


@dataclass(frozen=True, eq=False)
class _Retouched(Scene):
    """A copy of a scene, for images alone: its last points are made up, and are out of Morton order."""

    original: weakref.ref[Scene]

    @property
    def scanned(self) -> Scene:
        return self.original() or self


class _Shown(NamedTuple):
    edits: tuple[Edit, ...]
    removed: np.ndarray
    scene: Scene | None


_latest = weakref.WeakKeyDictionary[Scene, _Shown]()
_retouching = Lock()


def shown_scene(scene: Scene, edits: Sequence[Edit]) -> Scene:
    """The scene to rasterize for these edits: the same object for as long as they remove the same points.

    If they remove none, it is the scanned scene. Otherwise its indices are its own, and it is not for exporting.
    """
    scene = scene.scanned
    if not (edits := deciding_removal(edits)):
        return scene
    with _retouching:
        latest = _latest.get(scene)
        if latest is None or latest.edits != edits:
            removed = removed_points(scene, edits)
            if latest is None or not np.array_equal(latest.removed, removed):
                latest = _Shown(edits, removed, _retouched(scene, removed) if len(removed) else None)
            latest = _latest[scene] = latest._replace(edits=edits)
        return latest.scene or scene


def _retouched(scene: Scene, removed: np.ndarray) -> Scene:
    removed = removed[: len(scene) - 1]  # a cloud is never empty
    patches = list(inpainted_ground(scene, removed))
    exemplars = np.concatenate([removed[:0], *(patch.exemplars for patch in patches)])
    kept = len(scene) - len(removed)
    count = kept + len(exemplars)
    points = scene.scratch.zeros((3, count), np.float32)
    arrays = {name: values for name in POINT_ARRAYS if (values := getattr(scene, name)) is not None}
    if scene.planes:
        arrays |= {"slab_of": scene.planes.slab_of, "kind": scene.planes.kind}
    own: dict[str, Any] = {
        name: scene.scratch.zeros((count, *values.shape[1:]), values.dtype) for name, values in arrays.items()
    }
    pairs = [*zip(scene.points.T, points, strict=True), *zip(arrays.values(), own.values(), strict=True)]
    for chunk in scene.chunks():
        before, until = removed.searchsorted([chunk.start, chunk.stop])
        staying = np.delete(np.arange(chunk.stop - chunk.start), removed[before:until] - chunk.start)
        for values, copy in pairs:
            values[chunk].take(staying, 0, copy[chunk.start - before : chunk.stop - until], "clip")
    for name, values in arrays.items():
        own[name][kept:] = values[exemplars]
    points[:, kept:] = np.hstack([points[:, :0], *(patch.position for patch in patches)])
    bounds = np.concatenate([block_bounds(points[:, chunk]) for chunk in scene.scratch.chunks(count)])
    shared: dict[str, Any] = {field.name: getattr(scene, field.name) for field in fields(Scene)}
    planes = scene.planes and Planes(scene.planes.slabs, own.pop("slab_of"), own.pop("kind"))
    changed: dict[str, Any] = {"points": points.T, "block_bounds": bounds, "rgb": None, "planes": planes}
    return _Retouched(**shared | own | changed, original=weakref.ref(scene))
