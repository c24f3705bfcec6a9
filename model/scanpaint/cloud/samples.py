"""Places in a scene with what is known of each: a cloud's points, or the filled pixels of a view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scanpaint.cloud.blocks import block_bounds
from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.frame import LocalFrame

RUN = 64
"""Samples that share one bounding box."""

_GROUND_CLASSES = (2, 8, 11)  # ground, model key point, road surface
_VEGETATION_CLASSES = (3, 4, 5)
_OTHER_CLASSES = (6, 9, 13, 14, 15, 16)  # building, water, wires and pylons


@dataclass(frozen=True, eq=False)
class Samples:
    cloud: Cloud
    position: np.ndarray
    """(3, N) float32 local metres."""
    reflectance: np.ndarray
    height: np.ndarray
    scatter: np.ndarray
    flatness: np.ndarray
    find_classes: Callable[[], np.ndarray]
    """Called only when an edit asks for classes: for pixels it takes a search."""

    @classmethod
    def of_points(cls, cloud: Cloud, chosen: slice | np.ndarray = slice(None)) -> Samples:
        return cls(
            cloud,
            np.ascontiguousarray(cloud.points.T[:, chosen]),
            *(values[chosen] for values in (cloud.reflectance, cloud.height, cloud.scatter, cloud.flatness)),
            find_classes=lambda: cloud.classification[chosen],
        )

    def only(self, sample: int) -> Samples:
        arrays = self.position, self.reflectance, self.height, self.scatter, self.flatness
        position, reflectance, height, scatter, flatness = (values[..., [sample]] for values in arrays)
        return Samples(
            self.cloud, position, reflectance, height, scatter, flatness, lambda: self.classification[[sample]]
        )

    @property
    def frame(self) -> LocalFrame:
        return self.cloud.frame

    @cached_property
    def run_bounds(self) -> np.ndarray:
        return block_bounds(self.position, RUN)

    @cached_property
    def classification(self) -> np.ndarray:
        return self.find_classes()

    @cached_property
    def is_ground(self) -> np.ndarray:
        """By class, or low and not upright: a classifier often marks only the lowest of the ground's points."""
        by_shape = (self.height < 0.12) | ((self.height < 0.25) & (self.flatness > 0.9) & (self.scatter < 0.3))
        return self._by_class_or(by_shape, _GROUND_CLASSES)

    @cached_property
    def is_vegetation(self) -> np.ndarray:
        """By class; in a cloud with no vegetation class, whatever is above the ground and on no surface."""
        is_unclassified = set(self.cloud.classes).isdisjoint(_VEGETATION_CLASSES)
        return self._by_class_or(is_unclassified & (self.height > 0.3) & (self.scatter > 0.6), _VEGETATION_CLASSES)

    def _by_class_or(self, by_shape: np.ndarray, classes: tuple[int, ...]) -> np.ndarray:
        telling = np.isin(np.arange(256), _GROUND_CLASSES + _VEGETATION_CLASSES + _OTHER_CLASSES)
        wanted = np.isin(np.arange(256), classes)
        return wanted[self.classification] | (by_shape & ~telling[self.classification])
