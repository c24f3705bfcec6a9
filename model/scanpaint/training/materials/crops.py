"""Crops of labelled scans, and the augmentation that makes one scanner stand for many."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from scanpaint.cloud.materials import Material
from scanpaint.cloud.reflectance import NEUTRAL
from scanpaint.datasets.labels import GROUND, material_set
from scanpaint.generator.materials import FAMILIES

_REACH = 45.0
"""Metres: the radius of the widest crop."""
_MAX_POINTS = 120_000
_CANDIDATES = 4000
"""Points among which a crop's centre is chosen."""
_STANDING = 0.12
"""Metres above the ground."""


def balanced_choice(points: np.ndarray, count: int, rng: np.random.Generator, power: float = 0.5) -> np.ndarray:
    """Indices that favour rare labels by this `power` of their rarity, and sparse places, and labelled points."""
    weights = np.sqrt(points["share"], dtype=np.float64)
    _, kinds = np.unique(points["label"], return_inverse=True)
    weights *= (np.bincount(kinds, weights)[kinds] + 20) ** -power * np.where(points["label"], 1, 0.2)
    return rng.choice(len(points), count, p=weights / weights.sum())


def cut(scan: np.ndarray, voxels: int, rng: np.random.Generator, reach: float = _REACH) -> np.ndarray:
    """A round crop of at most about this many voxels, moved to the origin."""
    candidates = scan[rng.integers(len(scan), size=_CANDIDATES)]
    centre = candidates[balanced_choice(candidates, 1, rng)[0]]
    x, y, z = centre["xyz"]
    squares = (scan["xyz"][:, 0] - x) ** 2 + (scan["xyz"][:, 1] - y) ** 2
    rings = np.minimum(4 * np.sqrt(squares), 4 * reach).astype(np.intp)
    within = np.bincount(rings, scan["share"])[: int(4 * reach)].cumsum()
    crop = np.asarray(scan).compress(rings <= min(np.searchsorted(within, voxels), len(within) - 1))
    crop["xyz"] -= (x, y, z - centre["height"])
    return crop


def pasted(crop: np.ndarray, donor: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop, with what stands on one spot of another scan set on its ground (as in Mix3D, Nekrasov and others)."""
    piece = cut(donor, 3000, rng, rng.uniform(2.5, 7))
    piece = piece.compress((piece["height"] > _STANDING) & (piece["label"] & GROUND == 0))
    ground = np.flatnonzero(crop["height"] < _STANDING)
    if not len(piece) or not len(ground):
        return crop
    piece["xyz"][:, 2] = piece["height"]
    piece["xyz"] = _turned(piece["xyz"], rng, 0) + crop["xyz"][rng.choice(ground)]
    if not (_has_reflectance(crop) and _has_reflectance(piece)):
        piece["reflectance"] = rng.choice(crop["reflectance"], len(piece))
    return np.concatenate([crop, piece])


def thinned(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop as a sparser scanner would see it, or as it is left by cutting a file or thinning it to a grid."""
    xyz = crop["xyz"]
    kept = rng.random(len(crop)) < (_log_uniform(rng, 0.08, 1) if rng.random() < 0.35 else 1)
    if rng.random() < 0.12:  # a profiler's scan lines
        across = _turned(xyz, rng, rng.choice([0, 0.6]))[:, 0]
        kept &= across % _log_uniform(rng, 0.08, 0.45) < 0.04
    if rng.random() < 0.15:
        kept &= _turned(xyz, rng, 0)[:, 0] < rng.uniform(0, 6)
    if rng.random() < 0.06:  # a scanner that does not look up
        kept &= crop["height"] < rng.uniform(2, 4)
    if rng.random() < 0.25:
        order = rng.permutation(np.flatnonzero(kept))
        cells = np.floor(xyz[order] / _log_uniform(rng, 0.03, 0.12)).astype(np.int64) @ (1 << 40, 1 << 20, 1)
        kept[:] = False
        kept[order[np.unique(cells, return_index=True)[1]]] = True
    if (count := kept.sum()) > _MAX_POINTS:  # only crowded voxels lose points
        kept &= rng.random(len(crop)) < np.maximum(_MAX_POINTS / count, 6 * crop["share"])
    return crop.compress(kept) if kept.sum() > 200 else crop


def seen_from_the_air(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop, at times with what troubles a drone's scanner: closed canopies, and noisy ranges on dark surfaces."""
    crop = _top_surface(crop, rng) if rng.random() < 0.3 else crop.copy()
    if rng.random() < 0.3:
        deviation = _log_uniform(rng, 0.01, 0.04) * np.sqrt(NEUTRAL / (crop["reflectance"] + 0.05))
        noise = deviation * rng.standard_normal(len(crop))
        crop["xyz"][:, 2] += noise
        crop["height"] = np.maximum(crop["height"] + noise + deviation * rng.random(), 0)
    return crop


def _top_surface(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop without what lies under its top, as where dense leaves stop each pulse. Such a crown is no roof."""
    xyz = crop["xyz"]
    size = _log_uniform(rng, 0.3, 1.2)
    _, cells = np.unique(np.floor(xyz[:, :2] / size).astype(np.int64) @ (1 << 20, 1), return_inverse=True)
    tops = np.full(cells.max() + 1, -np.inf, np.float32)
    np.maximum.at(tops, cells, xyz[:, 2])
    return crop.compress(xyz[:, 2] > tops[cells] - size * rng.uniform(0.3, 1))


def distorted(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same points in another pose, on other terrain, and with another scanner's errors."""
    crop = crop.copy()
    scale = math.exp(rng.normal(0, 0.1))
    xyz = _turned(crop["xyz"] * scale, rng, rng.choice([0.005, 0.025, 0.08], p=[0.5, 0.4, 0.1]))
    xyz[:, 0] *= rng.choice([-1, 1])
    if rng.random() < 0.4:
        xyz[:, 2] += _waves(xyz, rng, rng.uniform(25, 90)) * rng.uniform(0, 0.5)
    if rng.random() < 0.55:
        xyz += rng.standard_normal(xyz.shape, np.float32) * _log_uniform(rng, 0.003, 0.02)
    if rng.random() < 0.25:
        xyz[:, 2] += _rings(xyz, rng) * rng.uniform(0, 0.012)
    crop["reflectance"] = _remapped(crop, rng)
    if rng.random() < 0.3:
        _add_second_scanner(crop, xyz, rng)
    crop["height"] = _misjudged(crop["height"] * scale, xyz, rng)
    xyz += rng.uniform(-7, 7, 3).astype(np.float32)
    crop["xyz"] = xyz.round(2) if rng.random() < 0.3 else xyz
    return crop


def _add_second_scanner(crop: np.ndarray, xyz: np.ndarray, rng: np.random.Generator) -> None:
    """Gives some points of a region another pass's registration and gain. A road there is rough, but is no lawn."""
    in_region = _waves(xyz, rng, rng.uniform(10, 40)) > rng.uniform(-1.5, 0.6)
    is_second = in_region & (rng.random(len(xyz)) < rng.uniform(0.1, 0.7))
    xyz[is_second] += rng.normal(0, (0.06, 0.06, 0.04))
    crop["height"][is_second] += rng.uniform(0, 0.05)
    if _has_reflectance(crop):
        crop["reflectance"][is_second] = (crop["reflectance"][is_second] * math.exp(rng.normal(0.1, 0.3))).clip(max=1)


def _misjudged(height: np.ndarray, xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Heights over a ground that was found less well: a little everywhere, or far off on a terrace or a flat roof."""
    height = height + _waves(xyz, rng, rng.uniform(3, 20)) * (0.12 * rng.random() ** 4)
    if rng.random() < 0.12:
        is_wrong = _waves(xyz, rng, rng.uniform(15, 60)) > rng.uniform(-0.5, 0.8)
        error = _log_uniform(rng, 0.2, 6) if rng.random() < 0.75 else -_log_uniform(rng, 0.2, 1.5)
        height[is_wrong] = np.maximum(height[is_wrong] + error, 0)
    return height


def _remapped(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Reflectance at another wavelength and calibration, or none."""
    if rng.random() < 0.25 or not _has_reflectance(crop):
        return np.full(len(crop), NEUTRAL, np.float32)
    values = crop["reflectance"]
    middle = np.float32(values.mean())
    values = middle * (values / middle) ** math.exp(rng.normal(-0.15, 0.3)) * math.exp(rng.normal(0, 0.13))
    if rng.random() < 0.25:
        for family in (*FAMILIES[1:6], (Material.PAVEMENT,)):
            is_member = (crop["label"] & material_set(*family) != 0) & (crop["label"] != GROUND)
            values[is_member] *= math.exp(rng.normal(0, 0.4))
    if rng.random() < 0.4:
        values *= np.exp(_waves(crop["xyz"], rng, rng.uniform(4, 40)) * rng.uniform(0, 0.25))
    if rng.random() < 0.3:
        values *= np.exp(_rings(crop["xyz"], rng) * rng.uniform(0, 0.2))
    if rng.random() < 0.4:
        values += rng.standard_normal(len(values), np.float32) * rng.uniform(0, 0.08)
    return values.clip(0, 1)


def _has_reflectance(crop: np.ndarray) -> bool:
    return bool(np.ptp(crop["reflectance"]) > 0)


def _turned(xyz: np.ndarray, rng: np.random.Generator, tilt: float) -> np.ndarray:
    """Points turned by any angle about the vertical, and tilted by about `tilt` radians."""
    angles = rng.uniform(0, 2 * math.pi), *rng.normal(0, tilt, 2)
    return xyz @ Rotation.from_euler("zxy", angles).as_matrix().T.astype(np.float32)


def _waves(xyz: np.ndarray, rng: np.random.Generator, wavelength: float) -> np.ndarray:
    """A smooth random function of the plan, of about ±1."""
    slopes = rng.normal(0, 4.5 / wavelength, (3, 2)).astype(np.float32)
    phases = rng.uniform(0, 2 * math.pi, (3, 1)).astype(np.float32)
    return 0.6 * np.sin(slopes @ xyz[:, :2].T + phases).sum(0)


def _rings(xyz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal noise that is the same along circles, as the errors of a spinning scanner's beams are."""
    x, y = rng.normal(0, 10, 2).tolist()
    ring = (np.hypot(xyz[:, 0] - x, xyz[:, 1] - y) / _log_uniform(rng, 0.04, 0.4)).astype(np.intp)
    return rng.standard_normal(ring.max() + 1, np.float32)[ring]


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()
