"""Walls, roofs, signs and other flat, thin things.

A distance image cannot tell a point just behind a wall from the noise of the wall itself. A plane with a measured
thickness can, from any angle and through the gaps between the wall's points.
"""

from typing import NamedTuple

import numpy as np

from scanpaint.ahead import map_in_threads
from scanpaint.cloud import Cloud
from scanpaint.colourize.cells import adjacent_cells, cell_starts
from scanpaint.kernels import in_parallel, kernel
from scanpaint.scratch import gathered

GROUND, SHEET, LOOSE = range(3)
"""The kinds of point. Loose ones are foliage, poles, vehicles and whatever else is neither ground nor flat."""
GROUND_HEIGHT = 0.2
SLAB = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("low", "f4"), ("high", "f4"), ("spacing", "f4")])
"""A sheet's unit normal, the offsets along it between which its points lie, and the metres between them."""

_PER_CELL, _FEWEST, _SAMPLE, _TRIALS = 3, 14, 64, 48
_CORE, _CLEARING, _THICKEST = 4, 4, 14
"""Centimetres from a plane: its core, the nearly empty layer that must end it on each side, and the latest start."""
_CELLS_IN_A_ROW = 256
_SPREAD = 3.2
"""Metres that a sheet can be extended by."""
_RIM = 0.02
"""Metres inside each face of a slab that its sheet leaves empty."""
_FOOT = 0.08
"""Metres above the ground from which a point can be told to be a wall's."""


class Sheets(NamedTuple):
    slabs: np.ndarray
    slab_of: np.ndarray
    """For each point, an index into `slabs`, or -1."""
    kind: np.ndarray


def sheets_of(cloud: Cloud) -> Sheets:
    if cloud.whole is not None and "sheets" not in cloud.found:
        slabs, slab_of, kind = sheets_of(cloud.whole)
        cloud.found["sheets"] = Sheets(slabs, gathered(slab_of, cloud.order), gathered(kind, cloud.order))
    if "sheets" not in cloud.found:
        cloud.found["sheets"] = _find_in_parts(cloud)
    return cloud.found["sheets"]


def _find_in_parts(cloud: Cloud) -> Sheets:
    slab_of, kind = cloud.scratch.zeros(len(cloud), np.int32), cloud.scratch.zeros(len(cloud), np.uint8)
    height, slabs, count = cloud.height, [], 0
    for part, found in map_in_threads(lambda one: (one, _find_all(one.points, one.take(height))), cloud.parts(_SPREAD)):
        used = np.flatnonzero(found.slabs["spacing"])
        numbers = np.full(len(found.slabs) + 1, -1, np.int32)  # the last is for no slab
        numbers[used] = np.arange(count, count := count + len(used))
        slab_of[part.own], kind[part.own] = numbers[found.slab_of[: len(part)]], found.kind[: len(part)]
        slabs.append(found.slabs[used])
    return Sheets(np.concatenate(slabs), slab_of, kind)


def _find_all(points: np.ndarray, height: np.ndarray) -> Sheets:
    starts = cell_starts(points, level=1)
    sheets = Sheets(np.zeros(len(starts) * _PER_CELL, SLAB), np.full(len(height), -1, "i4"), kind_by_height(height))
    held = np.full((len(starts), _PER_CELL + 1), -1, np.int32)  # each cell's slabs; the last row is for no cell
    rows = np.arange(0, len(starts) - 1, _CELLS_IN_A_ROW)
    in_parallel(lambda part: _search_cells(points, height, starts, rows[part], sheets, held), len(rows))
    # A cell may cut off too little of a wall to find it by, or hold too much else. Its neighbours then show the way.
    unsettled = np.flatnonzero(np.maximum.reduceat((height > _FOOT) & (sheets.slab_of < 0), starts[:-1]))
    adjacent = adjacent_cells(points, starts, unsettled, level=1)
    for _ in range(2):
        _extend_sheets(points, height, starts, adjacent, sheets, held.copy(), held)
    return sheets


def kind_by_height(height: np.ndarray) -> np.ndarray:
    return (height >= GROUND_HEIGHT) * np.uint8(LOOSE)


@kernel
def outside(slab: np.void, x: float, y: float, z: float) -> float:
    """Metres from the slab's nearer face; negative within it."""
    offset = slab["x"] * x + slab["y"] * y + slab["z"] * z
    return max(slab["low"] - offset, offset - slab["high"])


@kernel
def _fullest(starts: np.ndarray) -> int:
    most = 0
    for cell in range(len(starts) - 1):  # np.diff takes seconds to compile
        most = max(most, starts[cell + 1] - starts[cell])
    return most


@kernel
def _search_cells(
    points: np.ndarray, height: np.ndarray, starts: np.ndarray, rows: np.ndarray, sheets: Sheets, held: np.ndarray
) -> None:
    free, sample = np.empty(_fullest(starts), np.int64), np.empty((3, _SAMPLE), np.float32)
    for row in rows:
        # Each cell first tries the last normal found. Starting afresh with each row keeps the result the same on
        # any number of threads.
        normal = (1.0, 0.0, 0.0)
        np.random.seed(row)  # noqa: NPY002
        for cell in range(row, min(row + _CELLS_IN_A_ROW, len(starts) - 1)):
            for number in range(cell * _PER_CELL, (cell + 1) * _PER_CELL):
                count = 0
                for n in range(starts[cell], starts[cell + 1]):
                    free[count] = n
                    count += sheets.kind[n] == LOOSE
                if count < _FEWEST:
                    break
                size = min(count, _SAMPLE)
                for n in range(size):
                    chosen = free[_any_of(count) if count > size else n]
                    for axis in range(3):
                        sample[axis, n] = points[axis, chosen]
                slab = sheets.slabs[number]
                if not _fit_slab(points, free[:count], *_likeliest_plane(sample, size, normal), slab):
                    break
                normal = (np.float64(slab["x"]), np.float64(slab["y"]), np.float64(slab["z"]))
                _claim(points, height, starts[cell], starts[cell + 1], sheets, number)
                held[cell, number % _PER_CELL] = number


@kernel
def _extend_sheets(
    points: np.ndarray,
    height: np.ndarray,
    starts: np.ndarray,
    adjacent: np.ndarray,
    sheets: Sheets,
    offered: np.ndarray,
    held: np.ndarray,
) -> None:
    free = np.empty(_fullest(starts), np.int64)
    for cells in adjacent:
        own, count = cells[0], -1
        for cell in cells[1:]:
            for number in offered[cell]:
                if number < 0:
                    continue
                if count < 0:
                    count = 0
                    for n in range(starts[own], starts[own + 1]):
                        free[count] = n
                        count += (height[n] > _FOOT) & (sheets.slab_of[n] < 0)
                slab, inside, beside = sheets.slabs[number], 0, 0
                for n in free[: count : count // 400 * 2 + 1]:
                    away = outside(slab, points[0, n], points[1, n], points[2, n])
                    inside, beside = inside + (away <= -_RIM), beside + (abs(away) < _RIM)
                if inside >= 3 + 8 * beside:
                    _claim(points, height, starts[own], starts[own + 1], sheets, number)
                    held[own, _PER_CELL], count = number, -1


@kernel
def _claim(points: np.ndarray, height: np.ndarray, start: int, stop: int, sheets: Sheets, number: int) -> None:
    """A wall's foot belongs to the wall, and a level sheet just above the ground is the ground."""
    slab, kind = sheets.slabs[number], sheets.kind
    is_upright, is_level = abs(slab["z"]) < 0.5, abs(slab["z"]) > 0.8
    for n in range(start, stop):
        away = outside(slab, points[0, n], points[1, n], points[2, n])
        if (kind[n] == LOOSE and away <= 0) or (kind[n] == GROUND and is_upright and away <= -_RIM):
            sheets.slab_of[n], kind[n] = (-1, GROUND) if is_level and height[n] < 0.5 else (number, SHEET)


@kernel
def _any_of(count: int) -> int:
    return int(np.random.random() * count)  # noqa: NPY002


@kernel
def _likeliest_plane(
    sample: np.ndarray, size: int, hint: tuple[float, float, float]
) -> tuple[tuple[float, float, float], float]:
    """The normal and offset, among random trials, with the most points on the plane and the fewest just off it."""
    xs, ys, zs = sample[0, :size], sample[1, :size], sample[2, :size]
    best, most = (hint, 0.0), -size
    for trial in range(_TRIALS):
        a, b, c = _any_of(size), _any_of(size), _any_of(size)
        ux, uy, uz = xs[b] - xs[a], ys[b] - ys[a], zs[b] - zs[a]
        # An upright plane needs only two of its points drawn, so a wall is found among many others.
        vx, vy, vz = (xs[c] - xs[a], ys[c] - ys[a], zs[c] - zs[a]) if trial % 2 else (0.0, 0.0, 1.0)
        x, y, z = hint if trial < 4 else (uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx)
        length = np.sqrt(x * x + y * y + z * z)
        if length < 1e-3:
            continue
        x, y, z = x / length, y / length, z / length
        offset, score = x * xs[a] + y * ys[a] + z * zs[a], 0
        for n in range(size):
            away = abs(x * xs[n] + y * ys[n] + z * zs[n] - offset)
            score += 2 * (away < 0.01) + 2 * (away < 0.025) - 2 * ((away > 0.035) & (away < 0.075))
        if score > most:
            best, most = ((x, y, z), offset), score
            if score > 3.2 * size:
                break
    return best


@kernel
def _fit_slab(
    points: np.ndarray, members: np.ndarray, normal: tuple[float, float, float], offset: float, slab: np.void
) -> bool:
    """Refine a plane and measure its thickness. False unless it is broad, and stands clear of the other points."""
    step = len(members) // 400 * 2 + 1
    members = members[::step]
    x, y, z = normal
    # Two axes in the plane, over which the points' offsets are fitted by least squares.
    across = np.hypot(x, y)
    ux, uy = (-y / across, x / across) if across > 1e-6 else (1.0, 0.0)
    vx, vy, vz = -z * uy, z * ux, x * uy - y * ux
    first = members[0]
    u0, v0 = ux * points[0, first] + uy * points[1, first], vx * points[0, first] + vy * points[1, first]
    v0 += vz * points[2, first]
    count = su = sv = sw = uu = uv = vv = uw = vw = 0.0
    for n in members:
        px, py, pz = points[0, n], points[1, n], points[2, n]
        u, v, w = ux * px + uy * py - u0, vx * px + vy * py + vz * pz - v0, x * px + y * py + z * pz - offset
        if abs(w) < _CORE / 100:
            count, su, sv, sw = count + 1, su + u, sv + v, sw + w
            uu, uv, vv, uw, vw = uu + u * u, uv + u * v, vv + v * v, uw + u * w, vw + v * w
    if count < _FEWEST:
        return False
    uu, uv, vv = uu - su * su / count, uv - su * sv / count, vv - sv * sv / count
    uw, vw = uw - su * sw / count, vw - sv * sw / count
    spread = uu * vv - uv * uv
    if spread < (uu + vv) * count * 0.08**2:  # a strip under 0.3 m wide has no sure normal
        return False
    tilt_u, tilt_v = (uw * vv - vw * uv) / spread, (vw * uu - uw * uv) / spread
    x, y, z = x - tilt_u * ux - tilt_v * vx, y - tilt_u * uy - tilt_v * vy, z - tilt_v * vz
    offset += sw / count - tilt_u * (u0 + su / count) - tilt_v * (v0 + sv / count)
    length = np.sqrt(x * x + y * y + z * z)
    x, y, z, offset = x / length, y / length, z / length, offset / length

    layers = np.zeros((2, _THICKEST + _CLEARING), np.int64)
    for n in members:
        w = x * points[0, n] + y * points[1, n] + z * points[2, n] - offset
        if abs(w) * 100 < layers.shape[1]:
            layers[int(w > 0), int(abs(w) * 100)] += 1
    below, above = _reach(layers[0], count), _reach(layers[1], count)
    slab["x"], slab["y"], slab["z"], slab["low"], slab["high"] = x, y, z, offset - below, offset + above
    slab["spacing"] = np.sqrt(12 * np.sqrt(spread) / count / (count * step))
    return max(below, above) < np.inf


@kernel
def _reach(layers: np.ndarray, core_count: float) -> float:
    """Metres to a little way into the first clearing among centimetre layers; infinite if there is none."""
    for start in range(2, _THICKEST + 1):
        if layers[start : start + _CLEARING].sum() <= 0.06 * core_count:
            return (start + 3) / 100
    return np.inf
