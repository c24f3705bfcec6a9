"""Where to stand first in a cloud that has no poses."""

import numpy as np
from scipy import ndimage

from scanpaint.camera.camera import Camera
from scanpaint.camera.lens import DEFAULT_LENS
from scanpaint.camera.motion import EYE_HEIGHT, FREE_VIEW
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import Scene

_HIGHEST = 200.0
"""Metres. From higher up, the corners of the view are out of the rasterizer's range."""
_SAMPLED_POINTS = 60_000
_STANDS = 48
_SECTORS = 72
_LEAST_ROAD = 0.1
"""The share of the ground that must be road, for the view to be along that."""
_OBSTACLE_HEIGHTS = 0.5, 2.5
"""Metres above the ground between which a point blocks the view."""
_FOREGROUND = np.arange(4, 15, 2)
"""The edges, in metres ahead, of the bands of ground that fill the lower half of a picture."""


def opening_view(scene: Scene) -> Camera:
    """A camera at eye height, at a well scanned spot, looking along the longest stretch of open ground."""
    step = len(scene) // _SAMPLED_POINTS + 1
    points, height = scene.points[::step], scene.height[::step]
    ground = points[_is_road(scene, slice(None, None, step))]
    obstacles = points[(height > _OBSTACLE_HEIGHTS[0]) & (height < _OBSTACLE_HEIGHTS[1])]
    # An even draw from the points favours the scanner's own track, where they are densest.
    stands = ground[np.linspace(0, len(ground) - 1, _STANDS + 2, dtype=int)[1:-1]]
    scores = np.array([_open_ground(stand, ground, obstacles) for stand in stands])
    stand, sector = np.unravel_index(scores.argmax(), scores.shape)
    eye = scene.frame.to_file(stands[stand] + [0, 0, EYE_HEIGHT])
    return Camera.from_angles(FREE_VIEW, eye, 0, 0, (sector + 0.5) * 360 / _SECTORS, DEFAULT_LENS)


def _is_road(scene: Scene, chosen: slice) -> np.ndarray:
    """Whether the points are of a road. Where little is known to be, the darker half of the ground stands in."""
    height = np.abs(scene.height[chosen])
    is_ground = height <= max(0.2, height.min())
    if scene.material is not None:
        is_road = is_ground & (scene.material[chosen] == Material.ROAD)
        if is_road.sum() > _LEAST_ROAD * is_ground.sum():
            return is_road
    reflectance = scene.reflectance[chosen]
    return is_ground & (reflectance <= np.median(reflectance[is_ground]))  # asphalt is darker than grass


def view_from_above(scene: Scene) -> Camera:
    """Straight down on the middle of the cloud, with north at the top, from high enough to show much of it."""
    (west, south, _), (east, north, top) = scene.bounds
    x, y, ground = on_ground(scene, scene.frame.middle[:2])[0]
    to_fit = max((east - west) / DEFAULT_LENS.width, (north - south) / DEFAULT_LENS.height) * DEFAULT_LENS.fx
    rise = min(max(to_fit, top - ground + 20), _HIGHEST)
    return Camera.from_angles(FREE_VIEW, scene.frame.to_file([x, y, ground + rise]), 0, -89, 0, DEFAULT_LENS)


def _open_ground(stand: np.ndarray, ground: np.ndarray, obstacles: np.ndarray) -> np.ndarray:
    """For each sector of the compass, how much ground lies in and beside it, before the first obstacle.

    A gap in the foreground, such as the blind circle under a scanner, counts against it.
    """
    clear = np.full(_SECTORS, 60, np.float32)
    np.minimum.at(clear, *_sector_and_range(obstacles - stand))
    sector, distance = _sector_and_range(ground - stand)
    seen = np.bincount(sector, np.where(distance < clear[sector], np.minimum(distance, 20), 0), _SECTORS)
    bands = np.histogram2d(sector, distance, (np.arange(_SECTORS + 1), _FOREGROUND))[0]
    covered = ndimage.gaussian_filter1d(np.minimum(bands, 1), 2, axis=0, mode="wrap").mean(axis=1)
    return ndimage.gaussian_filter1d(seen, 2, mode="wrap") * (0.1 + covered) ** 2 * min(clear.min() / 3, 1)


def _sector_and_range(offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    east, north = offsets[:, 0], offsets[:, 1]
    return np.floor(np.arctan2(east, north) * _SECTORS / (2 * np.pi)).astype(int) % _SECTORS, np.hypot(east, north)
