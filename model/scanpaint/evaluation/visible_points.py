"""Figures that are measured at the points that a camera sees: markings, distance in colour, and flicker."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import ndimage

from scanpaint.camera import Camera
from scanpaint.datasets.images import cielab
from scanpaint.generator.resolution import TRAINING_FOCAL
from scanpaint.raster import Raster

STEP = 0.2  # metres between two frames of a drive
# Lengths in pixels are for the focal length TRAINING_FOCAL, and grow with the lens's. Brightness runs to 255.
_SPLAT = 12  # pixels that a point's colour reaches when points are drawn
_BLUR = 4  # pixels; it leaves the broad colour
_WIDEST_MARK = 35  # pixels
_SLACK = 5  # pixels by which a photo may be misregistered
_MARK, _FALSE_MARK, _PLAIN = 60, 40, 25  # brightness over the road beside
_PAINT = 1.4  # intensity of road paint, relative to the road's median
_LANE = 3.0, 20.0, 0.06  # metres: the road is taken to be this far to each side, ahead, and from the ground


class Ratio(NamedTuple):
    """One frame's part in a figure. Numerators and denominators are each summed over the frames."""

    numerator: float
    denominator: float = 1.0


@dataclass(frozen=True)
class VisiblePoints:
    """The points in a view, and the pixels that they fall on."""

    raster: Raster
    pixels: tuple[np.ndarray, ...]
    """Rows and columns."""
    points: np.ndarray
    """Indices into the raster's scene."""

    @classmethod
    def of(cls, raster: Raster) -> Self:
        index = raster.filled.index
        pixels = np.nonzero(index >= 0)
        return cls(raster, pixels, index[pixels])

    def drawn(self, colours: np.ndarray, background: np.ndarray) -> np.ndarray:
        """A uint8 image in which each pixel has the colour of the nearest point, if one is near."""
        image = np.zeros((*self.raster.index.shape, 3), np.uint8)
        image[self.pixels] = colours
        distance, nearest = ndimage.distance_transform_edt(self.raster.filled.index < 0, return_indices=True)
        return np.where(distance[..., None] > self._scaled(_SPLAT), background.astype(np.uint8), image[tuple(nearest)])

    def distance(self, a: np.ndarray, b: np.ndarray) -> float:
        """The mean CIELAB distance between two blurred images."""
        blurred = ndimage.gaussian_filter(np.stack([a, b]).astype(np.float32), self._scaled(_BLUR), axes=(1, 2))
        first, second = (cielab(torch.from_numpy(image[self.pixels]) / 255) for image in blurred)
        return float((first - second).norm(dim=1).mean())

    def markings(self, photo: np.ndarray, image: np.ndarray) -> tuple[Ratio, Ratio]:
        """The contrast of real markings as a share of the photo's, and the share of plain road that shows a mark."""
        on_road = self._on_road()
        if not on_road.any():
            return Ratio(0, 0), Ratio(0, 0)
        real, made = self._ridges(photo), self._ridges(image)
        intensity = self.raster.scene.intensity[self.points]
        is_mark = on_road & (intensity > _PAINT * np.median(intensity[on_road])) & (real[self.pixels] > _MARK)
        is_plain = on_road & (self._highest(real, 2 * _SLACK + 1) < _PLAIN)
        contrast = Ratio(*(float(self._highest(ridges, _SLACK)[is_mark].sum()) for ridges in (made, real)))
        return contrast, Ratio(float(np.sum(made[self.pixels][is_plain] > _FALSE_MARK)), float(is_plain.sum()))

    def flicker(self, image: np.ndarray, later: Self, later_image: np.ndarray) -> Ratio:
        """The mean change in levels of the points that both views see."""
        _, here, there = np.intersect1d(self.points, later.points, return_indices=True)
        change = np.abs(image[self.pixels][here].astype(np.int16) - later_image[later.pixels][there])
        return Ratio(float(change.sum()), change.size)

    def next_camera(self) -> Camera:
        """The camera one step further along a level drive."""
        camera, frame = self.raster.camera, self.raster.scene.frame
        pose = camera.camera_to_world.copy()
        pose[:3, 3] = frame.to_file(frame.to_local(camera.position) + STEP * self._ahead)
        return replace(camera, camera_to_world=pose)

    @property
    def _ahead(self) -> np.ndarray:
        yaw = np.radians(self.raster.camera.angles[2])
        return np.array([np.sin(yaw), np.cos(yaw), 0])

    def _on_road(self) -> np.ndarray:
        scene = self.raster.scene
        offsets = scene.points[self.points] - scene.frame.to_local(self.raster.camera.position)
        aside = offsets @ np.cross(self._ahead, (0, 0, 1))
        return np.logical_and.reduce(np.abs([aside, offsets @ self._ahead, scene.height[self.points]]).T < _LANE, 1)

    def _ridges(self, image: np.ndarray) -> np.ndarray:
        """How much brighter each pixel is than the road on both sides of it."""
        grey = ndimage.gaussian_filter(image.mean(2), 0.7)
        return ndimage.white_tophat(grey, (1, self._scaled(_WIDEST_MARK)))

    def _highest(self, values: np.ndarray, window: int) -> np.ndarray:
        return ndimage.maximum_filter(values, self._scaled(window))[self.pixels]

    def _scaled(self, pixels: int) -> int:
        return max(round(pixels * self.raster.camera.lens.fx / TRAINING_FOCAL), 1)
