"""A scan of the surfaces that a photo shows, in the pattern of a real scanner.

Coordinates are metres, with x to the camera's right, y ahead and z up; the ground under the camera is the origin.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from scanpaint.camera import Lens
from scanpaint.cloud.materials import Material
from scanpaint.training.photo_scans.reflectance import Surface

_CANDIDATES_PER_POINT = 12  # places on the surfaces, from which a scan pattern picks
_PENETRATION = {Material.FOLIAGE: 0.012, Material.GRASS: 0.005}
"""How far a pulse goes into a plant on average, as a share of its distance."""


class InferredScan(NamedTuple):
    xyz: np.ndarray
    intensity: np.ndarray
    material: np.ndarray


def scan_of(
    depth: np.ndarray,
    materials: np.ndarray,
    surface: Surface,
    lens: Lens,
    camera_height: float,
    points: int,
    rng: np.random.Generator,
) -> InferredScan:
    """A single sweep, merged sweeps or a mobile scan, with about this many points on average."""
    pixels, xyz = _candidates(depth, lens, _CANDIDATES_PER_POINT * points, rng)
    eye = np.array([0, 0, camera_height])
    kind = rng.random()
    if kind < 0.25:
        chosen, gain = _sweeps(xyz, 1, int(0.6 * points), rng)
    elif kind < 0.55:
        chosen, gain = _sweeps(xyz, int(rng.integers(3, 7)), points, rng)
    else:
        chosen = _profiles(xyz, int(1.3 * points), rng)
        gain = np.ones(len(chosen))
    has_returned = rng.random(len(chosen)) < surface.returned.flat[pixels[chosen]]
    chosen, gain = chosen[has_returned], gain[has_returned]
    pixels, xyz = pixels[chosen], xyz[chosen]
    material = materials.flat[pixels]

    # Noise moves a point along the camera's ray, so that it stays on its pixel.
    distance = np.linalg.norm(xyz, axis=1)
    stretch = rng.normal(0, rng.uniform(0.003, 0.015), len(xyz)) / distance
    for plant, share in _PENETRATION.items():
        way = -1 if plant == Material.GRASS else 1  # blades stand up from the ground
        stretch += (material == plant) * way * rng.exponential(share, len(xyz))
    xyz = eye + xyz * (1 + stretch[:, None])

    noise = rng.normal(0, rng.uniform(0.5, 1.3), len(xyz)) * surface.speckle.flat[pixels]
    fade = np.exp(-distance / math.exp(rng.uniform(math.log(80), math.log(600))))
    strength = (surface.reflectance.flat[pixels] * gain * (1 + noise) * fade).clip(0, 1)
    return InferredScan(xyz, np.round(strength * rng.choice([32, 64])).astype(np.uint16), material)


def _candidates(depth: np.ndarray, lens: Lens, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Random places on the surfaces: each one's pixel, as a flat index, and its position from the camera."""
    pixels = rng.choice(np.flatnonzero(np.isfinite(depth)), count)
    v, u = np.unravel_index(pixels, depth.shape) + rng.random((2, count))
    nearness = 1 / depth.flat[pixels]
    between = ndimage.map_coordinates(np.nan_to_num(1 / depth), [v - 0.5, u - 0.5], order=1, mode="nearest")
    ahead = 1 / np.where(abs(between / nearness - 1) < 0.06, between, nearness)  # not across a thing's edge
    return pixels, np.stack([(u - lens.cx) / lens.fx * ahead, ahead, (lens.cy - v) / lens.fy * ahead], 1)


def _sweeps(xyz: np.ndarray, sweeps: int, points: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The places that a spinning scanner's beams hit, in the order of firing, and each one's beam's gain."""
    spacing = math.radians(rng.uniform(0.4, 0.9) * (1 if sweeps == 1 else 1.5))
    gains = rng.normal(1, rng.uniform(0.02, 0.15), 512)
    stride = rng.uniform(0.5, 1.5)  # metres from sweep to sweep
    hits, beams = [], []
    for sweep in range(sweeps):
        x, y, z = (xyz - [0, -stride * sweep, -0.2]).T
        elevation = np.arctan2(z, np.hypot(x, y)) / spacing + rng.random()
        on_beam = np.flatnonzero(elevation % 1 < 0.16)
        beam = elevation[on_beam].astype(int) - (elevation[on_beam] < 0)
        order = np.lexsort((np.arctan2(x[on_beam], y[on_beam]), beam))
        kept = order[np.linspace(0, len(order) - 1, min(len(order), points // sweeps)).astype(int)]
        hits.append(on_beam[kept])
        beams.append(beam[kept])
    return np.concatenate(hits), gains[np.concatenate(beams)]


def _profiles(xyz: np.ndarray, points: int, rng: np.random.Generator) -> np.ndarray:
    """The places that a survey scanner hits, whose mirror turns in a tilted plane as its car drives on."""
    normal = np.array([rng.choice([-0.6, 0.6]), 1, rng.uniform(0.3, 0.8)])
    profile, part = np.divmod(xyz @ normal / np.linalg.norm(normal), spacing := rng.uniform(0.06, 0.14))
    hit = np.flatnonzero(part < 0.25 * spacing)[:points]
    return hit[np.lexsort((np.arctan2(xyz[hit, 0], xyz[hit, 2] + 1), profile[hit]))]
