"""A scene: a cloud with the features that are derived from it once, before any view is drawn."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, fields, replace
from threading import Lock
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.density import DensityStatistics, density_statistics
from scanpaint.cloud.ground import find_heights
from scanpaint.cloud.local_reflectance import ReflectanceField, calibrate_reflectance, is_calibrated_locally
from scanpaint.cloud.partition import Partition
from scanpaint.cloud.planes import Planes, segment_planes
from scanpaint.cloud.reflectance import white_level
from scanpaint.cloud.shape import shape_features
from scanpaint.cloud.voxels import block_bounds
from scanpaint.progress import Progress, silent
from scanpaint.runtime.out_of_core import IN_MEMORY
from scanpaint.runtime.threads import cached_property

POINT_ARRAYS = (
    *("order", "intensity", "reflectance", "classification", "height", "roughness", "horizontality"),
    *("material", "objects", "descriptors", "measured"),
)
"""The fields that a copy of some of a scene's points takes with them. Some may be None."""


@dataclass(frozen=True, eq=False)
class Scene(Cloud):
    """A cloud with its derived features. Like the cloud it is never written to, so threads and workers share it."""

    height: np.ndarray
    """Metres above the ground."""
    roughness: np.ndarray
    """0 on a surface, and about 1 in foliage."""
    horizontality: np.ndarray
    """The z of the surface's normal: 1 where it is level, and 0 where it is upright."""
    planes: Planes | None
    """Walls, roofs and signs. Only back-projection needs them."""
    density: DensityStatistics
    partition: Partition
    _: KW_ONLY
    reflectance_field: ReflectanceField | None = None
    """How intensity became reflectance, place by place. None where the cloud's own scale is kept."""
    material: np.ndarray | None = None
    """uint8 `Material` codes. Like `objects` and `descriptors`, it is None until a model has labelled the scene."""
    objects: np.ndarray | None = None
    """uint32 ids of trees, vehicles and buildings, hashed from their places in file coordinates. 0 is none."""
    descriptors: np.ndarray | None = None
    """(N, 16) int8: what a model's 3D network makes of each point's surroundings."""
    labelled_by: str | None = None
    """The fingerprint of the model that made those three."""
    measured: np.ndarray | None = None
    """(N, 4) uint8 measured red, green and blue, and the trust in them.

    Trust is 255 for the point's own colour, 1 to 254 for one interpolated from its neighbours, and 0 for none.
    """

    @staticmethod
    def of(cloud: Cloud, *features: Any) -> Scene:
        """The scene of a cloud, given its own fields in order."""
        return Scene(*(getattr(cloud, field.name) for field in fields(Cloud)), *features)

    @property
    def attributes(self) -> tuple[np.ndarray, ...]:
        """What the generator is told of each point."""
        return self.reflectance, self.height, self.roughness, self.horizontality

    @property
    def fitted_planes(self) -> Planes:
        assert self.planes, "this scene was prepared without planes"
        return self.planes

    @property
    def whole(self) -> Scene:
        """The scene itself, or the one that a subset was taken from."""
        return self

    @property
    def scanned(self) -> Scene:
        """The whole scene, with any points that were left out of this one because edits remove them."""
        return self if self.whole is self else self.whole.scanned

    def intensity_at(self, chosen: slice | np.ndarray, reflectance: np.ndarray) -> np.ndarray:
        """The linear intensity with which each of these points would have this reflectance."""
        if self.reflectance_field:
            return self.reflectance_field.intensity_at(self.points.T[:, chosen], reflectance)
        return reflectance * np.float32(self._white_level)

    @cached_property
    def _white_level(self) -> float:
        return white_level(self.whole.intensity, self.whole.scratch)

    def subset(self, sorted_indices: np.ndarray) -> Subset:
        def take(values: Any) -> np.ndarray:
            return self.scratch.take(values, sorted_indices)

        points = np.stack([take(axis) for axis in self.points.T])
        arrays = {name: getattr(self, name) for name in POINT_ARRAYS}
        own: dict[str, Any] = {name: take(values) for name, values in arrays.items() if values is not None}
        own |= {"points": points.T, "rgb": None, "block_bounds": block_bounds(points), "scratch": IN_MEMORY}
        if self.planes:
            own["planes"] = Planes(self.planes.slabs, take(self.planes.slab_of), take(self.planes.kind))
        return Subset(**{field.name: getattr(self, field.name) for field in fields(Scene)} | own, parent=self)


@dataclass(frozen=True, eq=False)
class Subset(Scene):
    """Some points of a scene, copied into memory without their colour. They keep the features of the whole."""

    parent: Scene

    @property
    def whole(self) -> Scene:
        return self.parent


def prepare_scene(cloud: Cloud, progress: Progress = silent, *, fit_planes: bool = True) -> Scene:
    """The one step that derives features, part by part. `progress` can cancel it. A scene gets only what it lacks."""
    if not isinstance(cloud, Scene):
        partition = Partition(cloud.points.T, cloud.scratch)
        density = density_statistics(cloud)
        height = find_heights(cloud, partition, density.is_airborne, progress)
        roughness, horizontality = shape_features(partition, progress)
        features = height, roughness, horizontality
        scene = Scene.of(cloud, *features, None, density, partition)
        if is_calibrated_locally(cloud, density, features):
            reflectance, field = calibrate_reflectance(cloud, partition, features, progress)
            scene = replace(scene, reflectance=reflectance, reflectance_field=field)
        cloud = scene
    if fit_planes and cloud.planes is None:
        return replace(cloud, planes=segment_planes(cloud.partition, cloud.height, progress))
    return cloud


_prepared = WeakKeyDictionary[Cloud, Scene]()
_preparing = Lock()


def as_scene(cloud: Cloud, progress: Progress = silent, *, fit_planes: bool = False) -> Scene:
    """`prepare_scene` for the public functions that take any cloud. It runs once, however often they are called."""
    if isinstance(cloud, Scene) and (cloud.planes or not fit_planes):
        return cloud
    with _preparing:
        scene = _prepared[cloud] = prepare_scene(_prepared.get(cloud, cloud), progress, fit_planes=fit_planes)
    return scene
