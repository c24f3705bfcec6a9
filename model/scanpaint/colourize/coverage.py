"""Placing one camera after another, each where it sees most of what is still wanted."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from scanpaint.camera import Camera, Lens
from scanpaint.cloud import Cloud
from scanpaint.cloud.blocks import BLOCK
from scanpaint.cloud.ground_level import on_ground
from scanpaint.cloud.parts import Part
from scanpaint.colourize.blend import Blend, weight_at
from scanpaint.colourize.neighbours import REACH, nearest_donors
from scanpaint.colourize.sheets import GROUND, SHEET, sheets_of
from scanpaint.kernels import kernel
from scanpaint.progress import Progress
from scanpaint.scratch import every, gathered, turns

LENS = Lens.from_field_of_view(576, 320, 76)
STREET_HEIGHT = 2.5
_NEAREST, _FARTHEST = 9.0, 150.0
"""Metres from a camera to its target."""
_SAMPLE, _PATCH, _PROBES = 400_000, 16_384, 192
_POINTS_IN_A_VIEW = 60_000
_SHARP, _FAIR, _POOR = (weight_at(blur, behind=0) for blur in (0.3, 0.6, 6.0))
"""Weights in the blend, as a street view has whose pixels span so many metres."""
_AZIMUTHS = 12
_GRID = 96
_UPWARDS = np.array([0, 0, 1])
_GOLDEN = (math.sqrt(5) - 1) / 2


class Stance(NamedTuple):
    elevation: float | None
    """Degrees above the target; None for a camera on the street."""
    say: float
    """In the blend. The generator knows the street best, so other views only colour what it cannot see."""
    liking: float
    """In the choice of a view."""


STREET = (Stance(None, 1.0, 1.0),)
ANYWHERE = (*STREET, Stance(20, 1e-3, 0.8), Stance(45, 3e-4, 0.8), Stance(75, 1e-4, 0.75), Stance(-35, 1e-9, 0.6))


def covering_views(cloud: Cloud, blend: Blend, progress: Progress) -> Iterator[tuple[Camera, float]]:
    """Cameras, each with its say. Add each to `blend` before asking for the next."""
    planner, size = Planner(cloud), min(len(cloud), 3_000_000)
    weights, sampled = every(blend.weight, planner.step), np.arange(0, len(cloud), planner.step)

    def weight() -> np.ndarray:
        stale = np.flatnonzero(np.isin(sampled // BLOCK, blend.last_blocks, kind="table"))
        weights[stale] = gathered(blend.weight, sampled[stale])
        progress("Covering the cloud with views", np.count_nonzero(weights) / len(weights))
        return weights

    yield from planner.cameras(lambda: weight() < _FAIR, STREET, leave=0.05, worth=max(size / 500, 2000))
    yield from planner.cameras(lambda: weight() < _SHARP, STREET, leave=0.1, worth=max(size / 300, 4000))
    yield from planner.cameras(lambda: weight() < _POOR, ANYWHERE, leave=0.05, worth=max(size / 2000, 200))
    yield from planner.cameras(lambda: weight() == 0, ANYWHERE, leave=0.05, worth=size / 3000)
    for _ in range(2):  # what is coloured meanwhile brings others within reach of a neighbour
        stranded = np.concatenate([_stranded(blend, part, planner.step) for part in cloud.parts(REACH)])
        yield from planner.cameras(lambda mask=stranded: mask & (weight() == 0), ANYWHERE, 0.002, size / 30_000)


def _stranded(blend: Blend, part: Part, step: int) -> np.ndarray:
    """For every `step`th point of the cloud within the part, whether it has no neighbour to borrow from."""
    donors = nearest_donors(blend.cloud, part, part.take(blend.weight) > 0, blend.paint)
    return donors[-part.own.start % step :: step] < 0


class Planner:
    """Works on every `step`th point. The same cloud and answers always give the same cameras."""

    def __init__(self, cloud: Cloud) -> None:
        self.cloud, self.step, self._count = cloud, len(cloud) // _SAMPLE + 1, 0
        self._points, self._kind = np.ascontiguousarray(every(cloud.points, self.step)), sheets_of(cloud).kind
        self._floor = np.where(every(self._kind, self.step) == GROUND, -every(cloud.height, self.step), np.nan)

    def cameras(
        self, wanted: Callable[..., np.ndarray], stances: tuple[Stance, ...], leave: float, worth: float
    ) -> Iterator[tuple[Camera, float]]:
        """Until no more than the share `leave` is wanted, or views have stopped gaining `worth` points.

        `wanted` gives a mask, and is asked again after each camera.
        """
        length = max(min(_PATCH, len(self.cloud) // 16) // self.step, 1)
        patches = np.arange(0, len(self._points), length)
        # Each try makes a patch, and that way of looking at it, less promising.
        hope, liking = np.ones(len(patches)), np.tile([stance.liking for stance in stances], (len(patches), 1))
        mask, gain = wanted(), 3 * worth
        while mask.mean() > leave and min(gain, mask.sum() * self.step) >= worth:
            patch = (np.add.reduceat(mask, patches, dtype=np.int32) * hope).argmax()
            own = slice(patch * length, (patch + 1) * length)
            camera, stance = self._best_view(mask, self._points[own][mask[own]], stances, liking[patch])
            yield camera, stances[stance].say
            hope[patch] *= 0.6
            liking[patch, stance] *= 0.5
            before, mask = mask, wanted()
            gain += 0.15 * (min(int(np.count_nonzero(before & ~mask)) * self.step, 8 * worth) - gain)

    def _best_view(
        self, wanted: np.ndarray, patch: np.ndarray, stances: tuple[Stance, ...], liking: np.ndarray
    ) -> tuple[Camera, int]:
        """Of the middle of the patch's points, from far enough to fill the picture with wanted ones."""
        target = patch[np.square(patch - np.median(patch, axis=0)).sum(axis=1).argmin()]
        needy = np.flatnonzero(wanted)
        thinning = len(needy) // 30_000 + 1
        needy = needy[::thinning]
        gaps = np.linalg.norm(self._points[needy] - target, axis=1)
        rank = min(_POINTS_IN_A_VIEW // (thinning * self.step), len(gaps) // 3)
        reach = float(np.clip(np.partition(gaps, rank)[rank], _NEAREST, _FARTHEST))
        near = needy[gaps <= 1.5 * reach]
        probes = near[:: len(near) // _PROBES + 1]

        self._count += 1
        angles = 2 * np.pi * (np.arange(_AZIMUTHS) + self._count * _GOLDEN) / _AZIMUTHS
        around = np.column_stack([np.sin(angles), np.cos(angles), np.zeros(_AZIMUTHS)])
        eyes, aims = np.concatenate([self._stand(target, around, reach, stance) for stance in stances], axis=1)
        corner, cell = target - 1.6 * reach, 3.2 * reach / _GRID
        opacity, bounds = np.zeros((_GRID,) * 3, np.float32), self.cloud.block_bounds
        for blocks in turns(_blocks_within(bounds, corner, corner + _GRID * cell), BLOCK):
            _add_opacity(self.cloud.points.T, self._kind, blocks, corner, cell, opacity)
        scores = _shares_seen(opacity, corner, cell, eyes, aims, self._points[probes], self._floor[probes])
        best = (scores * np.repeat(liking, _AZIMUTHS)).argmax()
        east, north, up = aims[best]
        yaw, pitch = math.degrees(math.atan2(east, north)), math.degrees(math.asin(up))
        position = self.cloud.frame.to_file(eyes[best])
        return Camera.from_angles(f"view-{self._count}", position, 0, pitch, yaw, LENS), best // _AZIMUTHS

    def _stand(self, target: np.ndarray, around: np.ndarray, reach: float, stance: Stance) -> np.ndarray:
        """(2, azimuths, 3): eyes, and the unit vectors that they look along."""
        if stance.elevation is None:
            eyes = on_ground(self.cloud, target + around * reach * 0.7) + STREET_HEIGHT * _UPWARDS
        else:
            angle = math.radians(stance.elevation)
            eyes = target + reach * (around * math.cos(angle) + _UPWARDS * math.sin(angle))
        aims = target - eyes
        if stance.elevation is None:
            aims[:, 2] *= 0.7  # towards the horizon, as a vehicle's camera looks
        return np.stack([eyes, aims / np.linalg.norm(aims, axis=1, keepdims=True)])


def _blocks_within(bounds: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    blocks = np.flatnonzero((bounds[:, 1, 0] > low[0]) & (bounds[:, 0, 0] < high[0]))
    return blocks[((bounds[blocks, 1] > low) & (bounds[blocks, 0] < high)).all(axis=1)]


@kernel
def _add_opacity(
    points: np.ndarray, kind: np.ndarray, blocks: np.ndarray, corner: np.ndarray, cell: float, opacity: np.ndarray
) -> None:
    """Roughly how much of a ray each cell of a cube stops. The ground is left out."""
    step = 5 + 2 * int(4 * cell)
    loose = step * max(0.04 / cell, 0.06) ** 2
    for block in blocks:
        for n in range(block * BLOCK, min((block + 1) * BLOCK, len(kind)), step):
            if kind[n] != GROUND:
                i, j, k = (
                    (points[0, n] - corner[0]) / cell,
                    (points[1, n] - corner[1]) / cell,
                    (points[2, n] - corner[2]) / cell,
                )
                if min(i, j, k) >= 0 and max(i, j, k) < _GRID:
                    opacity[int(i), int(j), int(k)] += 0.7 if kind[n] == SHEET else loose


_ACROSS, _UP = LENS.cx / LENS.fx, LENS.cy / LENS.fy


@kernel
def _shares_seen(
    opacity: np.ndarray,
    corner: np.ndarray,
    cell: float,
    eyes: np.ndarray,
    aims: np.ndarray,
    places: np.ndarray,
    floor: np.ndarray,
) -> np.ndarray:
    """For each eye, about how many of the places it sees. `floor` is the metres of ground above one, or NaN."""
    scores = np.zeros(len(eyes))
    for view in range(len(eyes)):
        ax, ay, az = aims[view]
        level = math.hypot(ax, ay)
        for n in range(len(places)):
            x, y, z = places[n, 0] - eyes[view, 0], places[n, 1] - eyes[view, 1], places[n, 2] - eyes[view, 2]
            ahead, across = x * ax + y * ay + z * az, (x * ay - y * ax) / level
            if abs(across) >= _ACROSS * ahead or abs(z * level - (x * ax + y * ay) * az / level) >= _UP * ahead:
                continue
            length = math.sqrt(x * x + y * y + z * z)
            clear = 1.0
            if not math.isnan(floor[n]):  # ground is poorly seen at a grazing angle, and what is under it from below
                clear = min(max(z / length * (5 if floor[n] > 0.25 else -5), 0.0), 1.0)
            for back in range(2, int(length / cell)):
                share = back * cell / length
                i = (places[n, 0] - x * share - corner[0]) / cell
                j = (places[n, 1] - y * share - corner[1]) / cell
                k = (places[n, 2] - z * share - corner[2]) / cell
                if clear < 0.03 or min(i, j, k) < 0 or max(i, j, k) >= _GRID:
                    break
                clear *= max(1 - opacity[int(i), int(j), int(k)], 0.0)
            scores[view] += clear
    return scores
