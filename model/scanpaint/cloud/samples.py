"""Places in a scene with what is known of each: a cloud's points, or the filled pixels of a view."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.ground import GROUND_CLASSES, IS_GROUND_CLASS, looks_like_ground
from scanpaint.cloud.materials import IS_GROUND, PLANTS, Material
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import BLOCK, block_bounds
from scanpaint.runtime.threads import cached_property

RUN = 64
"""Samples that share one bounding box."""

_FIRST_BATCH, _LARGEST_BATCH = 4, 2048
"""Blocks in a batch. Most searches end in the first, and the largest bounds the memory."""
_VEGETATION_CLASSES = (3, 4, 5)
_OTHER_CLASSES = (6, 9, 13, 14, 15, 16)  # building, water, wires and pylons
_IS_NEVER_GROUND = np.isin(np.arange(256), (Material.WALL, Material.WOOD))
_IS_PLANT = np.isin(np.arange(256), PLANTS)
_LOWEST_FOLIAGE = 0.3  # metres above the ground: higher than a kerb
_SMOOTHEST_FOLIAGE = 0.6  # of `Scene.roughness`


@dataclass(frozen=True, eq=False)
class Samples:
    scene: Scene
    points: slice | np.ndarray
    """The indices in the cloud of each sample's own point, or of the one closest to it."""
    position: np.ndarray
    """(3, N) float32 local metres."""
    reflectance: np.ndarray
    height: np.ndarray
    roughness: np.ndarray
    horizontality: np.ndarray

    @classmethod
    def of_points(cls, scene: Scene, chosen: slice | np.ndarray = slice(None)) -> Samples:
        position = np.ascontiguousarray(scene.points.T[:, chosen])
        return cls(scene, chosen, position, *(values[chosen] for values in scene.attributes))

    @classmethod
    def of_blocks(cls, scene: Scene, blocks: np.ndarray) -> Iterator[Samples]:
        """The points of these blocks, in batches that grow."""
        size = _FIRST_BATCH
        while len(blocks):
            scene.scratch.release_pages()
            points = (np.sort(blocks[:size])[:, None] * BLOCK + np.arange(BLOCK)).ravel()
            yield cls.of_points(scene, points[points < len(scene)])
            blocks = blocks[size:]
            size = min(4 * size, _LARGEST_BATCH)

    def point_of(self, sample: int) -> int:
        points = range(len(self.scene))[self.points] if isinstance(self.points, slice) else self.points
        return int(points[sample])

    def only(self, chosen: np.ndarray) -> Samples:
        """The samples at these indices."""
        if isinstance(self.points, slice):
            start, _, step = self.points.indices(len(self.scene))
            points = start + step * chosen
        else:
            points = self.points[chosen]
        arrays = self.position, self.reflectance, self.height, self.roughness, self.horizontality
        return Samples(self.scene, points, *(values.take(chosen, axis=-1) for values in arrays))

    @property
    def frame(self) -> LocalFrame:
        return self.scene.frame

    @cached_property
    def run_bounds(self) -> np.ndarray:
        return block_bounds(self.position, RUN)

    @cached_property
    def classification(self) -> np.ndarray:
        return self.scene.classification[self.points]

    @cached_property
    def material(self) -> np.ndarray:
        """The `Material` codes, which are all UNKNOWN until a model has labelled the scene."""
        return np.zeros_like(self.classification) if self.scene.material is None else self.scene.material[self.points]

    @cached_property
    def is_ground(self) -> np.ndarray:
        """A mask of the ground: by class, then by material, then by geometry.

        The road under a car, a post or a hedge is often given their material, so for those, geometry decides.
        """
        by_geometry = looks_like_ground(self.height, self.horizontality, self.roughness)
        is_ground = IS_GROUND.take(self.material) | (by_geometry & ~_IS_NEVER_GROUND.take(self.material))
        return self._by_class_or(is_ground, GROUND_CLASSES)

    @cached_property
    def above_ground(self) -> np.ndarray:
        """The height, but 0 for a point whose class is the ground's, such as a deck that no scanned ramp leads to."""
        return np.where(IS_GROUND_CLASS.take(self.classification), np.float32(0), self.height)

    @cached_property
    def is_vegetation(self) -> np.ndarray:
        """A mask of vegetation: by class, then by material, and failing both, what is rough and off the ground."""
        is_unclassified = set(self.scene.classes).isdisjoint(_VEGETATION_CLASSES)
        is_foliage = (self.height > _LOWEST_FOLIAGE) & (self.roughness > _SMOOTHEST_FOLIAGE)
        is_plant = np.where(self.material, _IS_PLANT.take(self.material), is_unclassified & is_foliage)
        return self._by_class_or(is_plant, _VEGETATION_CLASSES)

    def _by_class_or(self, by_shape: np.ndarray, classes: tuple[int, ...]) -> np.ndarray:
        """The class decides if it is one that says what a point is; otherwise geometry does."""
        votes = np.ones(256, np.uint8)  # two votes are needed, and geometry has one
        votes[[*GROUND_CLASSES, *_VEGETATION_CLASSES, *_OTHER_CLASSES]] = 0
        votes[[*classes]] = 2
        return votes.take(self.classification) + by_shape >= 2


def blocks_within(bounds: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The indices of the blocks whose bounds overlap the box between two corners."""
    blocks = np.flatnonzero((bounds[:, 1, 0] > low[0]) & (bounds[:, 0, 0] < high[0]))
    return blocks[((bounds[blocks, 1] > low) & (bounds[blocks, 0] < high)).all(axis=1)]
