"""Reflectance that is calibrated against the paved ground nearby, so that it means the same on any scanner and crop.

The plan is summarised in cells. Around each node of a coarser lattice, weighted quantiles of the cells give the
asphalt's intensity, its noise, and the intensity of bright surfaces. These fix a linear scale, which is interpolated
between the nodes.
"""

from dataclasses import dataclass

import numpy as np

from scanpaint.cloud.cloud import Cloud
from scanpaint.cloud.density import DensityStatistics
from scanpaint.cloud.ground import ON_GROUND
from scanpaint.cloud.partition import COLUMN, Part, Partition
from scanpaint.cloud.reflectance import NEUTRAL, white_level
from scanpaint.cloud.voxels import in_voxels, voxel_of
from scanpaint.progress import Progress
from scanpaint.runtime.kernels import kernel

ASPHALT = 0.22
"""The reflectance of the darker part of the paved ground."""
_DARKER = 0.7
"""The deviations of noise by which that part lies under the mean: its lower quartile."""
_LAWN = 0.42
"""The most that unpaved ground is given in its place."""
_BRIGHT = 0.53
"""The reflectance of the brighter surfaces, paint aside. It is what the scene-wide scale gives them in a street."""
REACH = 20.0
"""Metres from a node within which cells count."""
_NEAR = 6.0
"""Metres at which a cell counts a quarter: short enough to follow range, and long enough to span a pavement."""
_STEEPEST = 0.4
"""The most reflectance that the asphalt's own intensity may add. It holds where nothing bright is in reach."""
_NOISIEST = 0.12
"""The most reflectance that one standard deviation of the asphalt's noise may add, so that no beam looks painted."""
_DROPOUT, _LIFT = 2.5, 0.6
"""Ground that is darker than asphalt by up to this many deviations is a weak beam's, and regains this share."""
_OFF_GROUND = 0.45  # metres of height over which that fades out, slowly since heights are uncertain
_SMOOTH = 0.06
"""The roughness below which ground is all equally likely to be paved: 7 mm RMS."""
_PAVED, _UNPAVED = 0.13, 0.22
"""The roughness of ground, from where it is surely paved to where it is not."""
_FULL_CELL = 24
"""Points from which a cell counts in full, so that a scanner's track does not outweigh the rest."""
_LEVEL = 0.9  # of `Scene.horizontality`
_ONLY_PAVING, _DENSE = 0.9, 50
"""The share of smooth ground, and the points in a square metre, from which an even cloud is a cropped street scan."""
_SAMPLE = 100_000  # points
_ROW = 1 << 32
"""What one step along x adds to a node's key. One along y adds 1."""
_STEPS = np.arange(-int(REACH / COLUMN), int(REACH / COLUMN) + 2)
"""From a column's corner to the nodes that may be in reach of it, along one axis."""
_OFFSETS = (_STEPS - [[0.25], [0.75]]) * COLUMN
_SQUARED = np.array([np.add.outer(x**2, y**2) for x in _OFFSETS for y in _OFFSETS])
_NEARNESS = ((1 - _SQUARED / REACH**2).clip(min=0) / (1 + _SQUARED / _NEAR**2)) ** 2
"""The weight of the cell in each quarter of a column, for each of those nodes."""

Features = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Each point's height, roughness and horizontality."""
_CELL = np.dtype(
    [("i", "i8"), ("j", "i8")] + [(name, "f8") for name in ("count", "bright", "ground", "level", "noise", "roughness")]
)
"""A square of 2×2 voxels: its place, its points and their high intensity, and the statistics of its level ground."""


@dataclass(frozen=True, eq=False)
class ReflectanceField:
    """The scale of intensity at the corners of the columns that have points."""

    nodes: np.ndarray
    """Sorted keys."""
    scales: np.ndarray
    """(nodes, 4) intensities: those of reflectance 0 and 1, the asphalt's, and its noise."""

    def intensity_at(self, points: np.ndarray, reflectance: np.ndarray) -> np.ndarray:
        """The intensity that has this reflectance at each of the scene's (3, N) points."""
        black, white, _, _ = _interpolate(self.nodes, self.scales, np.ascontiguousarray(points))
        return (black + reflectance * (white - black)).clip(min=0)


def is_calibrated_locally(cloud: Cloud, density: DensityStatistics, features: Features) -> bool:
    """Whether a cloud has intensity, and was scanned from the ground.

    From the air, range hardly varies, and most places have no paving in reach or too few points to recognise it.
    """
    if not white_level(cloud.intensity, cloud.scratch):
        return False
    if not density.is_airborne:
        return True
    height, roughness, _ = (cloud.scratch.strided(values, len(cloud) // _SAMPLE + 1) for values in features)
    return density.median >= _DENSE and bool(np.mean((height < ON_GROUND) & (roughness < _PAVED)) >= _ONLY_PAVING)


def calibrate_reflectance(
    cloud: Cloud, partition: Partition, features: Features, progress: Progress
) -> tuple[np.ndarray, ReflectanceField]:
    """Each point's reflectance, and the field that gave it."""

    def summarise(part: Part) -> np.ndarray:
        return _summarise(part.points, _intensity(cloud, part), *map(part.take, features))

    def calibrate(part: Part) -> None:
        height = part.take(features[0])
        _calibrate(field.nodes, field.scales, part.points, _intensity(cloud, part), height, reflectance[part.own])

    step = "Calibrating reflectance"
    parts = partition.map(summarise, 0, step, lambda step, done: progress(step, done / 2))
    field = _fit_field(np.concatenate([cells for _, cells in parts]))
    reflectance = cloud.scratch.zeros(len(cloud), np.float32)
    for _ in partition.map(calibrate, 0, step, lambda step, done: progress(step, (1 + done) / 2)):
        pass
    return reflectance, field


def _intensity(cloud: Cloud, part: Part) -> np.ndarray:
    """A part's intensity as float32, with NaN for the points of tiles that have none."""
    intensity = part.take(cloud.intensity).astype(np.float32)
    for absent in (one.points for one in cloud.source.calibrations if one.dimension is None):
        order = part.take(cloud.order)
        intensity[(order >= absent.start) & (order < absent.stop)] = np.nan
    return intensity


def _fit_field(cells: np.ndarray) -> ReflectanceField:
    corners = (cells["i"] >> 1) * _ROW + (cells["j"] >> 1)
    nodes = np.unique(np.unique(corners)[:, None] + [0, 1, _ROW, _ROW + 1])
    # For each cell, its rows of nodes in reach: where each begins and ends, and the key of its first place.
    row_keys = corners[:, None] + _STEPS * _ROW + _STEPS[0]
    starts, stops = nodes.searchsorted(row_keys), nodes.searchsorted(row_keys + len(_STEPS))
    quarters = 2 * (cells["i"] & 1) + (cells["j"] & 1)

    def around(values: np.ndarray, weights: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
        order = np.flatnonzero(weights)
        order = order[values[order].argsort(kind="stable")]
        return _interquantile_means(nodes, (row_keys, starts, stops, quarters), order, values, weights, low, high)

    fullness = np.minimum(cells["ground"] / _FULL_CELL, 1)
    paved = fullness**2 / (1 + (cells["roughness"] / _SMOOTH) ** 2) ** 2
    level, _ = around(cells["level"], paved, 0.1, 0.45)
    noise, _ = around(cells["noise"], paved, 0.1, 0.6)
    unpaved, _ = around(np.interp(cells["roughness"], [_PAVED, _UNPAVED], [0, 1]), paved, 0.1, 0.45)
    bright, _ = around(cells["bright"], np.sqrt(np.minimum(cells["count"], 16 * _FULL_CELL)), 0.65, 0.95)
    _, ground = around(cells["level"], fullness, 0.0, 1.0)

    dark = level - _DARKER * noise
    # Rough ground that is about as bright as anything around it is a lawn, and is not pulled down to asphalt.
    if_unpaved = np.clip(_BRIGHT * dark / np.maximum(bright, 1e-30), ASPHALT, _LAWN)
    anchor = ASPHALT + unpaved * (if_unpaved - ASPHALT)
    # Scanners differ in contrast as well as in gain, so bright surfaces are a second anchor.
    span = np.maximum.reduce([(bright - dark) / (_BRIGHT - anchor), level / _STEEPEST, noise / _NOISIEST])
    black = dark - anchor * span
    by_ground = np.stack([black, black + span, level, noise], axis=1)
    without_ground = bright[:, None] * [0, 1 / _BRIGHT, 0, 0]
    scales = without_ground + np.minimum(ground * _FULL_CELL, 1)[:, None] * (by_ground - without_ground)
    return ReflectanceField(nodes, scales.astype(np.float32))


@kernel
def _summarise(
    points: np.ndarray, intensity: np.ndarray, height: np.ndarray, roughness: np.ndarray, horizontality: np.ndarray
) -> np.ndarray:
    """The cells of (3, N) sorted points. Means and deviations do not depend on the order within a cell."""
    is_start = np.ones(len(intensity) + 1, np.bool_)
    xs, ys = points[0], points[1]
    for n in range(1, len(intensity)):
        is_start[n] = (voxel_of(xs[n]) ^ voxel_of(xs[n - 1]) | voxel_of(ys[n]) ^ voxel_of(ys[n - 1])) >> 1 != 0
    starts = np.flatnonzero(is_start)
    cells = np.zeros(len(starts) - 1, _CELL)
    for number, cell in enumerate(cells):
        count = total = squares = ground = ground_total = ground_squares = ground_roughness = 0.0
        for n in range(starts[number], starts[number + 1]):
            value = np.float64(intensity[n])
            if not np.isnan(value):
                count += 1
                total += value
                squares += value * value
                if abs(height[n]) < ON_GROUND and horizontality[n] > _LEVEL:
                    ground += 1
                    ground_total += value
                    ground_squares += value * value
                    ground_roughness += roughness[n]
        cell["i"], cell["j"] = voxel_of(xs[starts[number]]) >> 1, voxel_of(ys[starts[number]]) >> 1
        cell["count"], cell["ground"] = count, ground
        deviation = np.sqrt(max(squares / count - (total / count) ** 2, 0))
        cell["bright"] = total / count + (1 - ground / count) * deviation  # on the ground, that would be paint's
        cell["level"] = ground_total / ground
        cell["noise"] = np.sqrt(max(ground_squares / ground - cell["level"] ** 2, 0))
        cell["roughness"] = ground_roughness / ground if ground else 0
    return cells


@kernel
def _interquantile_means(
    nodes: np.ndarray,
    rows: tuple[np.ndarray, ...],
    order: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    low: float,
    high: float,
) -> tuple[np.ndarray, np.ndarray]:
    """At each node, the weighted mean of the cells in reach between two quantiles, and their total weight.

    `order` has the cells by rising value, so each node meets its own in order too, and none has to sort them.
    """
    row_keys, starts, stops, quarters = rows
    totals, passed, sums = np.zeros((3, len(nodes)))
    for is_summing in (False, True):
        for cell in order:
            for row in range(len(_STEPS)):
                nearness = _NEARNESS[quarters[cell], row]
                for node in range(np.uint64(starts[cell, row]), np.uint64(stops[cell, row])):
                    weight = weights[cell] * nearness[np.uint64(nodes[node] - row_keys[cell, row])]
                    if is_summing:
                        start = max(passed[node], low * totals[node])
                        passed[node] += weight
                        sums[node] += values[cell] * max(min(passed[node], high * totals[node]) - start, 0)
                    else:
                        totals[node] += weight
    return sums / np.maximum((high - low) * totals, 1e-300), totals


@kernel
def _interpolate(nodes: np.ndarray, scales: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(4, N): the scale at each of (3, N) points, interpolated bilinearly."""
    found = np.empty((4, points.shape[1]), np.float32)
    column = west = east = 0
    for n in range(points.shape[1]):
        x, y = in_voxels(points[0, n]) / 4, in_voxels(points[1, n]) / 4
        i, j = voxel_of(points[0, n]) >> 2, voxel_of(points[1, n]) >> 2
        if n == 0 or i * _ROW + j != column:
            column = i * _ROW + j
            west = min(int(np.searchsorted(nodes, column)), len(nodes) - 2)
            east = min(int(np.searchsorted(nodes, column + _ROW)), len(nodes) - 2)
        u, v = np.float32(x - i), np.float32(y - j)
        for k in range(4):
            left = scales[west, k] + v * (scales[west + 1, k] - scales[west, k])
            right = scales[east, k] + v * (scales[east + 1, k] - scales[east, k])
            found[k, n] = left + u * (right - left)
    return found


@kernel
def _calibrate(
    nodes: np.ndarray,
    scales: np.ndarray,
    points: np.ndarray,
    intensity: np.ndarray,
    height: np.ndarray,
    reflectance: np.ndarray,
) -> None:
    batch = 4096  # points whose scales stay in the CPU's cache
    for start in range(0, len(intensity), batch):
        found = _interpolate(nodes, scales, np.ascontiguousarray(points[:, start : start + batch]))
        for n in range(start, start + found.shape[1]):
            black, white = found[0, n - start], found[1, n - start]
            level, noise = found[2, n - start], found[3, n - start]
            on_ground = min(max((_OFF_GROUND - height[n]) / (_OFF_GROUND - ON_GROUND), 0), 1)
            lifted = intensity[n] + on_ground * _LIFT * min(max(level - intensity[n], 0), _DROPOUT * noise)
            value = (lifted - black) / (white - black) if white > black else ASPHALT
            reflectance[n] = NEUTRAL if np.isnan(intensity[n]) else min(max(value, 0), 1)
