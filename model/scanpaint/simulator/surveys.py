"""Whole labelled scans of random scenes, by every kind of scanner, with the faults of real surveys."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from scanpaint.cloud.materials import PLANTS, Material
from scanpaint.simulator import lots, streets
from scanpaint.simulator.builder import log_uniform
from scanpaint.simulator.scanners import Pulses, Receiver, SimulatedScan, directions, on_track, scan, trace_pulses
from scanpaint.simulator.tracing import Street
from scanpaint.simulator.vectors import Floats

MIDDLE = 35.0  # metres along the street, around which it is scanned
WIDEST = 220.0  # metres: the side of the largest square that is scanned from above
_UNDERFOOT = (Material.ROAD, Material.MARKING, Material.PAVEMENT, Material.GRASS, Material.SOIL)


def _lane(rng: np.random.Generator, street: Street) -> float:
    return rng.uniform(-1, 1) * max(street.layout.half_width - 2.8, 0.2)


def _profiles(
    rng: np.random.Generator, street: Street, count: int, angles: Floats, tilts: list[tuple[float, float]]
) -> Pulses:
    """Scan lines at `angles` from the zenith, from one head for each tilt (pitch and yaw, in radians)."""
    lines = max(count // (len(angles) * len(tilts)), 1)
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
    """Places along a path that weaves over the road and the lots, and onto decks. Blocked ones move to the road."""
    across = rng.uniform(-20, 20) + rng.uniform(3, 12) * np.sin(along / rng.uniform(2, 8) + rng.uniform(0, 6.3))
    places = on_track(street, along, across, 60.0)
    drop, _, _, below, _, _ = trace_pulses(street, places, np.tile([0.0, 0.0, -1.0], (len(places), 1)), 0.0)
    places[:, 2] -= drop
    road = on_track(street, along, np.clip(across, -street.layout.half_width, street.layout.half_width), 0.3)
    return np.where(np.isin(below, _UNDERFOOT)[:, None], places, road) + np.array([0, 0, rng.uniform(1.5, 2)])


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
    along = MIDDLE + np.linspace(-1, 1, max(count // (16 * steps), 1)) * rng.uniform(6, 20)
    return _sweeps(rng, _on_foot(rng, street, along), np.linspace(-0.26, 0.26, 16), steps, 0.5)


def _from_above(rng: np.random.Generator, count: int, density: float, slant: float) -> Pulses:
    """Strips over a square at `density` pulses a square metre, each up to `slant` radians from the vertical."""
    side = min(math.sqrt(count / density), WIDEST)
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
    flies: bool = False


PLATFORMS = {
    "mobile": Platform(0.22, _mobile, (0.002, 0.012)),
    "push-broom": Platform(0.1, _push_broom, (0.005, 0.025)),
    "tripod": Platform(0.08, _tripod, (0.001, 0.005)),
    "spinning": Platform(0.28, _spinning, (0.006, 0.03)),
    "handheld": Platform(0.1, _handheld, (0.01, 0.035)),
    "drone": Platform(0.08, _drone, (0.012, 0.07), flies=True),
    "airborne": Platform(0.14, _airborne, (0.01, 0.04), flies=True),
}
FLYING = [name for name, platform in PLATFORMS.items() if platform.flies]


def _merged(scans: list[SimulatedScan]) -> SimulatedScan:
    return SimulatedScan(*(np.concatenate(columns) for columns in zip(*scans, strict=True)))


def _survey(
    rng: np.random.Generator, street: Street, platform: Platform, receiver: Receiver, pulses: int, leaves: float
) -> SimulatedScan:
    """One pass or, now and then, several that are slightly misregistered."""
    receiver = receiver._replace(range_noise=log_uniform(rng, *platform.range_noise))
    if platform.flies:
        receiver = receiver._replace(fade=1000.0, on_plants=rng.uniform(0.3, 1.2))
    passes = rng.choice([1, 2, 3], p=[0.65, 0.25, 0.1]) if platform.pulses is not _airborne else 1
    error = log_uniform(rng, *((0.03, 0.2) if platform.flies else (0.005, 0.08))) * (passes > 1)  # metres
    scans = []
    for _ in range(passes):
        one = scan(rng, street, platform.pulses(rng, street, pulses // passes), receiver, leaves)
        turn = Rotation.from_rotvec(rng.normal(0, error / 60, 3)).as_matrix()
        scans.append(
            one._replace(xyz=(one.xyz - (MIDDLE, 0, 0)) @ turn + rng.normal((MIDDLE, 0, 0), (error, error, error / 2)))
        )
    return _merged(scans)


def _thinned(found: SimulatedScan, spacing: float) -> SimulatedScan:
    """One point in each cube of side `spacing`, as surveys are often delivered."""
    cells = np.floor(found.xyz / spacing).astype(np.int64) @ (1, 2**20, 2**40)
    kept = np.sort(np.unique(cells, return_index=True)[1])
    return SimulatedScan._make(column[kept] for column in found)


def _waves(rng: np.random.Generator, xyz: Floats, wavelength: float) -> Floats:
    """A smooth random field over the plan, with a standard deviation of about 1."""
    frequencies = rng.normal(0, math.tau / wavelength, (2, 6))
    return np.sin((xyz[:, :2] @ frequencies + rng.uniform(0, math.tau, 6)).astype(np.float32)).sum(axis=1) / math.sqrt(
        3
    )


def _drape(rng: np.random.Generator, street: Street, found: SimulatedScan) -> None:
    """Move the points from level ground onto terrain, in place: camber, ditches, lumpy lawns, slopes and hills."""
    layout, xyz = street.layout, found.xyz
    across = np.abs(xyz[:, 1] - layout.curve * xyz[:, 0] ** 2)
    lift = -rng.uniform(0, 0.03) * np.minimum(across, layout.half_width) + rng.uniform(0, 0.015) * _waves(rng, xyz, 9)
    is_soft = np.isin(found.material, (Material.GRASS, Material.SOIL))
    lift[is_soft] += log_uniform(rng, 0.004, 0.03) * _waves(rng, xyz[is_soft], rng.uniform(2, 6))
    if not layout.walk and not layout.kerb:  # a country road has a ditch, and runs on a bank or in a cutting
        beyond = across - layout.half_width - rng.uniform(0.5, 2)
        lift -= rng.uniform(0, 0.7) * np.exp(-((beyond - 1.5) ** 2)) * (beyond > -0.5)
        lift += rng.uniform(-0.4, 0.3) * beyond.clip(0, rng.uniform(1, 6))
    lift += xyz[:, :2] @ rng.normal(0, rng.choice([0.005, 0.02, 0.06]), 2)
    wavelength = rng.uniform(60, 250)
    lift += wavelength * rng.choice([0, 0.002, 0.007]) * _waves(rng, xyz, wavelength)
    lift[found.material == Material.WATER] -= rng.uniform(0.1, 1.5)
    xyz[:, 2] += lift


def _dim_under_crowns(rng: np.random.Generator, found: SimulatedScan) -> None:
    """Weaken the returns from the ground under plants, in place: from the air, twigs take a share of each pulse."""
    columns = np.floor(found.xyz[:, :2] / rng.uniform(0.5, 1.5)).astype(np.int64) @ (1, 2**20)
    is_crown = np.isin(found.material, (*PLANTS, Material.WOOD))
    under = np.flatnonzero(np.isin(found.material, _UNDERFOOT) & np.isin(columns, columns[is_crown]))
    found.intensity[under] = np.round(found.intensity[under] * rng.random(len(under)) ** rng.uniform(0, 2))


def _scatter_strays(rng: np.random.Generator, found: SimulatedScan) -> None:
    """Turn a few points into the noise of dust and mirror images, in place. Their material is unknown."""
    strays = rng.integers(len(found.xyz), size=int(len(found.xyz) * log_uniform(rng, 1e-5, 2e-3)))
    found.xyz[strays] += rng.normal(0, 1, (len(strays), 3)) * rng.exponential(2, (len(strays), 1))
    found.material[strays] = Material.UNKNOWN


def random_scan(rng: np.random.Generator, platform: str | None = None, pulses: int = 480_000) -> SimulatedScan:
    """A random scene as one of the `PLATFORMS` scans it; by default a random one. About half the pulses give points."""
    kind = PLATFORMS[platform or rng.choice(list(PLATFORMS), p=[each.share for each in PLATFORMS.values()])]
    reach = WIDEST / 2 if kind.pulses is _airborne else 55
    builder = streets.lay_out(rng, (MIDDLE - reach, MIDDLE + reach), rows=round(reach / (lots.DEPTH + 8)))
    if rng.random() < 0.3 and kind.pulses is not _airborne:
        streets.add_ghosts(builder)
    street = builder.build()
    leaves = rng.choice([0, rng.uniform(0.1, 0.6), 1], p=[0.22, 0.23, 0.55])
    kinds = [kind, PLATFORMS["drone"]] if kind.pulses in (_tripod, _handheld) and rng.random() < 0.3 else [kind]
    receiver = Receiver.random(rng)
    found = _merged([_survey(rng, street, each, receiver, pulses // len(kinds), leaves) for each in kinds])
    if rng.random() < 0.6:
        found = _thinned(found, rng.uniform(0.02, 0.06))
    if kind.flies:
        _dim_under_crowns(rng, found)
    _drape(rng, street, found)
    _scatter_strays(rng, found)
    return found
