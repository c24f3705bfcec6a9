"""Which samples a region's shape covers, and how fully."""

import math
import weakref
from functools import lru_cache

import numpy as np
from numba.extending import register_jitable

from scanpaint.cloud.frame import LocalFrame
from scanpaint.cloud.samples import RUN, Samples
from scanpaint.cloud.scene import Scene
from scanpaint.cloud.voxels import block_bounds
from scanpaint.edits.coordinates import CACHED_EDITS, converted_once, to_local
from scanpaint.edits.draping import SPACING, draped
from scanpaint.edits.markings import centre_line, segments_along, stations_of
from scanpaint.edits.region import Region, Shape
from scanpaint.edits.symbols import painted_rings
from scanpaint.runtime.kernels import INLINED, kernel

LEAST_REACH = 0.25
"""Metres that even a thin line reaches up and down."""
_CROSSFALL = 0.08  # the most that a road falls for each metre across
_OUTSIDE = np.float32(2)  # a squared distance beyond the paint's edge, which is at 1


def covered_by(region: Region, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Indices of the covered samples, and for each a weight above 0 and up to 1."""
    if region.shape == Shape.LINE and not region.is_symbol:
        segments, boxes, has_heights = _laid_out(region, weakref.ref(samples.scene.scanned))
        level = samples.position[2] if has_heights else samples.above_ground
        return _cover_line(samples.position, level, samples.run_bounds, segments, boxes, region.softness)
    if region.shape == Shape.EVERYWHERE:
        covered = np.arange(len(samples.reflectance))
    elif region.seen_from and region.shape == Shape.AREA:
        covered = _in_view(region, samples)
    else:
        covered = _in_rings(samples.position, samples.run_bounds, _plan_edges(region, samples.frame))
    if region.shape == Shape.LINE and len(covered):
        heights = _range_of_z(region, weakref.ref(samples.scene.scanned))
        level = (samples.position[2] if heights else samples.above_ground)[covered]
        lowest, highest = heights or (-LEAST_REACH, LEAST_REACH)
        covered = covered[(level >= lowest) & (level <= highest)]
    return covered, np.ones(len(covered), np.float32)


def centre_lines(region: Region, scene: Scene) -> tuple[list[np.ndarray], bool]:
    """A line's local polylines, and whether their z counts. If not, it lies wherever the height above ground is 0."""
    lines = [centre_line(to_local(part, scene.frame), region.curved) for part in region.parts]
    # A straight line between two places on the ground cuts through a crest. A brush's steps are too short for that.
    is_chord = region.is_on_ground and any((np.diff(stations_of(line)) > 2 * SPACING).any() for line in lines)
    if is_chord or not region.has_heights:
        on_one_level, meets_two_levels = draped(lines, scene, region.has_heights)
        if region.has_heights or meets_two_levels:
            return on_one_level, True
    return lines, region.has_heights


@lru_cache(CACHED_EDITS)
def _laid_out(region: Region, reference: weakref.ref[Scene]) -> tuple[np.ndarray, np.ndarray, bool]:
    """A line's segments, the box that each can reach, and whether their z counts. The cache keeps no scene alive."""
    scene = reference()
    assert scene is not None
    lines, has_heights = centre_lines(converted_once(region, scene.frame), scene)
    segments = np.concatenate([segments_along(line, region) for line in lines])
    radius = segments["radii"].max(axis=1)
    reach = np.column_stack([radius, radius, np.maximum(radius, LEAST_REACH if has_heights else np.inf)])
    low, high = np.minimum(segments["start"], segments["end"]), np.maximum(segments["start"], segments["end"])
    return segments, np.stack([low - reach, high + reach], axis=1).astype(np.float32), has_heights


@register_jitable(**INLINED)
def _overlap(boxes: np.ndarray, one: int, others: np.ndarray, other: int) -> bool:
    overlap = True
    for axis in range(3):
        overlap &= (boxes[one, 0, axis] <= others[other, 1, axis]) & (boxes[one, 1, axis] >= others[other, 0, axis])
    return overlap


@kernel
def _cover_line(
    xyz: np.ndarray, level: np.ndarray, bounds: np.ndarray, segments: np.ndarray, boxes: np.ndarray, softness: float
) -> tuple[np.ndarray, np.ndarray]:
    whole = np.empty((1, 2, 3), np.float32)
    for axis in range(3):
        whole[0, 0, axis], whole[0, 1, axis] = boxes[:, 0, axis].min(), boxes[:, 1, axis].max()
    runs = [run for run in range(len(bounds)) if _overlap(bounds, run, whole, 0)]
    covered, weights = np.empty(len(runs) * RUN, np.int64), np.empty(len(runs) * RUN, np.float32)
    nearest = np.empty(RUN, np.float32)
    xs, ys = xyz[0], xyz[1]
    count = 0
    for run in runs:
        nearest[:] = _OUTSIDE
        for segment in range(len(segments)):
            if _overlap(bounds, run, boxes, segment):
                _approach(xs, ys, level, run, segments[segment], softness > 0, nearest)
        for n in range(RUN):
            if nearest[n] < 1:
                covered[count] = run * RUN + n
                weights[count] = min((1 - math.sqrt(nearest[n])) / softness, 1.0)
                count += 1
    return covered[:count], weights[:count]


@register_jitable(**INLINED)
def _approach(
    xs: np.ndarray, ys: np.ndarray, zs: np.ndarray, run: int, segment: np.void, is_soft: bool, nearest: np.ndarray
) -> None:
    """Lowers `nearest` to the squared distance of a run's samples from the segment, where 1 is the paint's edge.

    It is in float32 and has no branches, so that it compiles to vector instructions.
    """
    first = np.uint64(run * RUN)
    (x0, y0, z0), (x1, y1, z1) = segment["start"], segment["end"]
    start_radius, end_radius = segment["radii"]
    dx, dy, dz = x1 - x0, y1 - y0, z1 - z0
    zero, one, tiny = np.float32(0), np.float32(1), np.float32(1e-12)
    per_length = one / (dx * dx + dy * dy + dz * dz + tiny)
    lowest = np.float32(-np.inf if segment["round"][0] else 0)
    highest = np.float32(np.inf if segment["round"][1] else 1)
    for n in range(np.uint64(min(RUN, len(xs) - run * RUN))):
        x, y, z = xs[first + n] - x0, ys[first + n] - y0, zs[first + n] - z0
        unbounded = (x * dx + y * dy + z * dz) * per_length
        along = min(max(unbounded, zero), one)
        x, y, z = x - along * dx, y - along * dy, z - along * dz
        radius = start_radius + along * (end_radius - start_radius)
        reach = max(radius, np.float32(LEAST_REACH))
        aside, above = (x * x + y * y) / (radius * radius + tiny), z * z / (reach * reach)
        squared = aside + above if is_soft else max(aside, above)
        nearest[n] = min(nearest[n], squared if (unbounded >= lowest) & (unbounded <= highest) else _OUTSIDE)


@lru_cache(CACHED_EDITS)
def _range_of_z(symbol: Region, reference: weakref.ref[Scene]) -> tuple[float, float] | None:
    """The lowest and highest z that a symbol on a line reaches. None if it lies wherever the ground is."""
    scene = reference()
    assert scene is not None
    lines, has_heights = centre_lines(converted_once(symbol, scene.frame), scene)
    z = np.concatenate(lines)[:, 2]
    reach = LEAST_REACH + _CROSSFALL * (symbol.across or 1)
    return (z.min() - reach, z.max() + reach) if has_heights else None


@lru_cache(CACHED_EDITS)
def _plan_edges(region: Region, frame: LocalFrame) -> np.ndarray:
    if region.is_symbol:
        return _edges(painted_rings(region, frame))
    return _edges([to_local(ring, frame)[:, :2] for ring in converted_once(region, frame).parts])


def _in_view(region: Region, samples: Samples) -> np.ndarray:
    """The samples in an area that was drawn in a picture."""
    region = converted_once(region, samples.frame)
    assert region.seen_from
    rings = [to_local(ring, samples.frame) for ring in region.parts]
    eye = to_local(region.seen_from, samples.frame)[0]
    axes = _axes_towards(np.concatenate(rings) - eye)
    across, up, ahead = axes.astype(np.float32) @ (samples.position - eye.astype(np.float32)[:, None])
    near, far = region.depth or (0, np.inf)
    squared = across**2 + up**2 + ahead**2
    within = np.flatnonzero((ahead > 0) & (squared >= near**2) & (squared <= far**2))
    seen = [(ring - eye) @ axes.T for ring in rings]
    edges = _edges([ring[:, :2] / np.maximum(ring[:, 2:], 1e-6) for ring in seen])
    image = np.stack([across[within], up[within], ahead[within]]) / ahead[within]
    return within[_in_rings(image, block_bounds(image, RUN), edges)]


def _axes_towards(offsets: np.ndarray) -> np.ndarray:
    """Three orthonormal rows, of which the last points at the middle of the offsets."""
    middle = (offsets / (np.linalg.norm(offsets, axis=1, keepdims=True) + 1e-9)).mean(axis=0)
    axes = np.linalg.svd(middle[None])[2][::-1]
    return axes * np.sign(axes[2] @ middle)


def _edges(rings: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.zeros((0, 4)), *(np.hstack([ring, ring[np.arange(len(ring)) - 1]]) for ring in rings)])


@kernel
def _in_rings(xyz: np.ndarray, bounds: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Indices of the points inside the rings by the even-odd rule, so that a ring inside another is a hole."""
    left, right, bottom, top = np.inf, -np.inf, np.inf, -np.inf
    for x, y, _, _ in edges:
        left, right, bottom, top = min(left, x), max(right, x), min(bottom, y), max(top, y)
    runs = [
        run
        for run in range(len(bounds))
        if bounds[run, 0, 0] <= right
        and bounds[run, 1, 0] >= left
        and bounds[run, 0, 1] <= top
        and bounds[run, 1, 1] >= bottom
    ]
    covered, inside = np.empty(len(runs) * RUN, np.int64), np.empty(RUN, np.bool_)
    count = 0
    for run in runs:
        xs, ys = xyz[0, run * RUN : (run + 1) * RUN], xyz[1, run * RUN : (run + 1) * RUN]
        inside[:] = False
        for edge in range(len(edges)):
            x0, y0, x1, y1 = edges[edge, 0], edges[edge, 1], edges[edge, 2], edges[edge, 3]
            if max(y0, y1) > bounds[run, 0, 1] and min(y0, y1) <= bounds[run, 1, 1] and y0 != y1:
                slope = (x1 - x0) / (y1 - y0)
                for n in range(len(xs)):
                    inside[n] ^= ((y0 > ys[n]) != (y1 > ys[n])) & (xs[n] < x0 + (ys[n] - y0) * slope)
        for n in range(len(xs)):
            covered[count] = run * RUN + n
            count += inside[n]
    return covered[:count]
