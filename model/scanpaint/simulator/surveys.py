"""Whole labelled scans of random scenes, by every kind of scanner, with the faults of real surveys."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from scanpaint.simulator.scanners import Pulses, Receiver, SimulatedScan, directions, on_track, scan
from scanpaint.simulator.streets import random_street
from scanpaint.simulator.tracing import Street
from scanpaint.simulator.vectors import Floats

MIDDLE = 40.0  # metres along the street, around which it is scanned


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _lane(rng: np.random.Generator, street: Street) -> float:
    return rng.uniform(-1, 1) * max(street.layout.half_width - 2.8, 0.2)


def _profiles(
    rng: np.random.Generator, street: Street, count: int, angles: Floats, tilts: list[tuple[float, float]]
) -> Pulses:
    """Scan lines at `angles` from the zenith, from one head for each tilt (pitch and yaw, in radians)."""
    lines = count // (len(angles) * len(tilts))
    spacing = min(log_uniform(rng, 0.05, 0.3), 90 / lines)
    fan = np.stack([0 * angles, np.sin(angles), np.cos(angles)], axis=1)
    fans = np.stack([Rotation.from_euler("yz", tilt).apply(fan) for tilt in tilts], axis=1).reshape(-1, 3)
    along = MIDDLE + spacing * lines * np.linspace(-0.5, 0.5, lines * len(fans))
    origins = on_track(street, along, _lane(rng, street), rng.uniform(1.9, 2.9))
    gain = np.resize(rng.normal(1, 0.05, len(tilts)), len(along))
    return Pulses(origins, np.tile(fans, (lines, 1)), gain)


def _mobile(rng: np.random.Generator, street: Street, count: int) -> Pulses:
    angles = np.linspace(0, 2 * np.pi, int(log_uniform(rng, 700, 2500)), endpoint=False)
    pitch, yaw = rng.uniform(0, 0.7), rng.uniform(0, 0.8)
    return _profiles(rng, street, count, angles, [(pitch, yaw), (pitch, -yaw)][: rng.integers(1, 3)])


def _push_broom(rng: np.random.Generator, street: Street, count: int) -> Pulses:
    angles = rng.choice([-1, 1]) * np.linspace(0.3, 3.0, rng.integers(160, 500))
    return _profiles(rng, street, count // 2, angles, [(0, rng.normal(0, 0.15))])


def _sweeps(rng: np.random.Generator, origins: Floats, elevation: Floats, steps: int, sway: float) -> Pulses:
    """A full turn of the beams at each origin, with the scanner tilted by about `sway` radians."""
    rays = directions(np.linspace(0, 2 * np.pi, steps, endpoint=False), elevation[:, None]).reshape(-1, 3)
    poses = Rotation.from_rotvec(rng.normal(0, (sway, sway, 1), (len(origins), 3))).as_matrix()
    turned = (rays @ poses.transpose(0, 2, 1)).reshape(-1, 3)
    return Pulses(np.repeat(origins, len(rays), axis=0), turned, np.ones(len(turned)))


def _on_foot(rng: np.random.Generator, street: Street, along: Floats) -> Floats:
    """Places along a path that weaves between the pavements."""
    layout = street.layout
    reach = layout.half_width + layout.verge + 0.7 * layout.walk
    across = reach * np.sin(along / rng.uniform(3, 12) + rng.uniform(0, 6.3))
    return on_track(street, along, across, rng.uniform(1.5, 2.1))


def _tripod(rng: np.random.Generator, street: Street, count: int) -> Pulses:
    stations = int(rng.integers(1, 5))
    rows = int(math.sqrt(count / stations / 3))
    origins = _on_foot(rng, street, MIDDLE + rng.uniform(-15, 15, stations))
    return _sweeps(rng, origins, np.sinh(np.linspace(-1.6, 1.7, rows)) * 0.36, 3 * rows, 0.0)


def _spinning(rng: np.random.Generator, street: Street, count: int) -> Pulses:
    beams = int(rng.choice([16, 32, 64, 64, 128]))
    low, high = ((-24.8, 2), (-25, 15), (-30, 10), (-22, 22), (-15, 15), (-11, 11))[rng.integers(6)]
    steps = int(rng.choice([1024, 2048]))
    sweeps = 1 if beams >= 64 and rng.random() < 0.4 else max(1, count // (beams * steps))
    along = MIDDLE + (np.arange(sweeps) - sweeps / 2) * rng.uniform(0.3, 2.5)
    origins = on_track(street, along, _lane(rng, street), rng.uniform(1.7, 2.3))
    pulses = _sweeps(rng, origins, np.radians(np.linspace(low, high, beams)), steps, 0.004)
    gain = np.repeat(rng.normal(1, rng.uniform(0.02, 0.2), beams), steps)
    return pulses._replace(gain=np.tile(gain, sweeps))


def _handheld(rng: np.random.Generator, street: Street, count: int) -> Pulses:
    steps = 300
    along = MIDDLE + np.linspace(-1, 1, count // (16 * steps)) * rng.uniform(6, 20)
    return _sweeps(rng, _on_foot(rng, street, along), np.linspace(-0.26, 0.26, 16), steps, 0.5)


def _from_above(rng: np.random.Generator, count: int, density: float, slant: float) -> Pulses:
    """Strips over a square at `density` pulses a square metre, each up to `slant` radians from the vertical."""
    side = min(math.sqrt(count / density), 200)
    strips = int(rng.integers(1, 4))
    each = int(density * side**2 / strips)
    parts = []
    for _ in range(strips):
        lines = int(math.sqrt(each) * rng.uniform(0.6, 1))
        order = np.arange(each) / each
        targets = side * np.stack([order - 0.5, order * lines % 1 - 0.5, 0 * order], axis=1)
        targets[:, :2] += rng.normal(0, rng.uniform(0, 0.3) * side / lines, (each, 2))
        lean = rng.uniform(-slant, slant, 2)
        rays = np.stack([0 * order + lean[0], lean[1] + targets[:, 1] * min(slant / side, 0.01), 0 * order - 1], axis=1)
        rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        turn = Rotation.from_euler("z", rng.integers(4) * np.pi / 2 + rng.normal(0, 0.1)).as_matrix()
        parts.append(((targets - 70 * rays) @ turn + (MIDDLE, 0, 0), rays @ turn, np.full(each, rng.normal(1, 0.05))))
    return Pulses(*(np.concatenate(columns) for columns in zip(*parts, strict=True)))


def _drone(rng: np.random.Generator, _: Street, count: int) -> Pulses:
    return _from_above(rng, count * 2 // 3, log_uniform(rng, 40, 250), 0.6)


def _airborne(rng: np.random.Generator, _: Street, count: int) -> Pulses:
    return _from_above(rng, count * 2 // 3, log_uniform(rng, 2, 40), 0.3)


class Platform(NamedTuple):
    """A kind of survey."""

    share: float  # of random scans
    pulses: Callable[[np.random.Generator, Street, int], Pulses]
    range_noise: tuple[float, float]  # metres, least and most


PLATFORMS = {
    "mobile": Platform(0.22, _mobile, (0.002, 0.012)),
    "push-broom": Platform(0.1, _push_broom, (0.005, 0.025)),
    "tripod": Platform(0.08, _tripod, (0.001, 0.005)),
    "spinning": Platform(0.28, _spinning, (0.006, 0.03)),
    "handheld": Platform(0.1, _handheld, (0.01, 0.035)),
    "drone": Platform(0.08, _drone, (0.01, 0.04)),
    "airborne": Platform(0.14, _airborne, (0.01, 0.04)),
}


def random_scan(rng: np.random.Generator, platform: str | None = None, pulses: int = 420_000) -> SimulatedScan:
    """A random scene as one of the `PLATFORMS` scans it; by default a random one. About half the pulses return."""
    kind = PLATFORMS[platform or rng.choice(list(PLATFORMS), p=[each.share for each in PLATFORMS.values()])]
    street = random_street(rng)
    receiver = Receiver.random(rng)._replace(range_noise=log_uniform(rng, *kind.range_noise))
    if kind.pulses in (_drone, _airborne):
        receiver = receiver._replace(fade=1000.0)
    leaves = rng.choice([0, rng.uniform(0.1, 0.6), 1], p=[0.25, 0.25, 0.5])
    return scan(rng, street, kind.pulses(rng, street, pulses), receiver, leaves)
