"""Simulated LiDAR: the scan patterns of four kinds of scanner, and a model of the receiver."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from scanpaint.cloud.materials import Material
from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.ground import MAX_DISTANCE
from scanpaint.simulator.primitives import MISS, ShapeType
from scanpaint.simulator.surfaces import surface_at
from scanpaint.simulator.tracing import MAX_DEPTH, Street, trace
from scanpaint.simulator.vectors import Floats, advance, cell_noise, dot

TWIGS = 0.03  # a bare crown stops as many pulses as this fraction of its leaves would
GLASS_RETURNS = 0.3  # the fraction of pulses on glass that come back
WATER_RETURNS = 0.04  # the same on water, which otherwise answers only from straight above
MAX_SHIFT = 0.3  # metres that relief may move a grazing hit along its ray; the rest is added to its height
_SCATTERING = (Material.GRASS, Material.FOLIAGE, Material.EVERGREEN, Material.SIGN)  # as bright from any angle


class Pulses(NamedTuple):
    origins: Floats  # N×3
    directions: Floats  # N×3, normalize
    gain: Floats  # N: the sensitivity of the beam that fired each


class SimulatedScan(NamedTuple):
    xyz: Floats
    intensity: Floats
    material: NDArray[np.uint8]
    albedo: Floats  # N×3, linear


class Receiver(NamedTuple):
    """A scanner's response: how reflectance becomes intensity, and which returns drop out."""

    noise: float = 0.05  # relative standard deviation of intensity
    range_noise: float = 0.008  # metres
    fade: float = 1000.0  # metres over which intensity falls to 1 / e
    gamma: float = 1.0
    levels: int = 4096
    reach: float = 1000.0  # metres at which a grazing hit on asphalt is lost
    blind_below: float = 0.0  # reflectance under which half the pulses are lost
    on_plants: float = 1.0  # gains by surface, which depend on the laser's wavelength
    on_walls: float = 1.0
    on_paving: float = 1.0
    dark_noise: float = 0.0  # standard deviation of the noise that does not grow with the signal
    incidence: float = 0.0  # power of the cosine of incidence that the calibration leaves in

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Receiver":
        return cls(
            noise=rng.uniform(0.03, 0.22),
            range_noise=0.003 + 0.04 * rng.random() ** 2,
            fade=math.exp(rng.uniform(math.log(35), math.log(600))),
            gamma=rng.uniform(0.8, 1.35),
            levels=rng.choice([16, 100, 255, 4096]),
            reach=rng.uniform(40, 150),
            blind_below=rng.choice([0, 0.06]),
            on_plants=rng.uniform(0.8, 1.5),
            on_walls=rng.uniform(0.55, 1.1),
            on_paving=rng.uniform(0.9, 1.7),
            dark_noise=rng.choice([0, rng.uniform(0, 0.05)]),
            incidence=rng.choice([0, rng.uniform(0, 0.4)]),
        )


def directions(azimuth: ArrayLike, elevation: ArrayLike) -> Floats:
    azimuth, elevation = np.broadcast_arrays(azimuth, elevation)
    level = np.cos(elevation)
    return np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], axis=-1)


def on_track(street: Street, along: Floats, across: float | Floats, height: float) -> Floats:
    return np.stack([along, across + street.layout.curve * along**2, 0 * along + height], axis=1)


def spinning(rng: np.random.Generator, street: Street, across: float, sector: tuple[float, float]) -> Pulses:
    """One or several sweeps of a car's rotating scanner, within a `sector` of azimuths."""
    beams = rng.choice([16, 32, 64, 64, 64, 128])
    sweeps = rng.choice([1, 1, 3, 10])
    elevation = np.radians(np.linspace(-22, rng.choice([2.5, 2.5, 10, 20]), beams))
    azimuth = np.arange(*sector, 0.003)
    jitter = rng.uniform(0, 0.004, (2, sweeps, 1, 1))
    rays = directions(azimuth + jitter[0], elevation[:, None] + jitter[1])
    along = np.repeat(np.arange(sweeps) * rng.uniform(1, 3) - 0.3, rays[0].size // 3)
    gain = np.broadcast_to(rng.normal(1, rng.uniform(0.02, 0.24), (beams, 1)), rays.shape[:3])
    origins = on_track(street, along, across, rng.uniform(1.7, 2.2))
    return Pulses(origins, rays.reshape(-1, 3), gain.ravel())


def mobile(
    rng: np.random.Generator, street: Street, across: float, sector: tuple[float, float], along: Floats
) -> Pulses:
    """A survey scanner that fires once at each position `along` the road."""
    rays = directions(rng.uniform(*sector, len(along)), rng.uniform(-0.6, 0.7, len(along)))
    return Pulses(on_track(street, along, across, 2.5), rays, np.ones(len(along)))


def airborne(rng: np.random.Generator, density: float) -> Pulses:
    """An airborne scan of the street's first 70 m, with `density` pulses a square metre."""
    low, high = np.array([0, -25, 0]), np.array([70, 25, 0])
    count = int(density * np.prod((high - low)[:2]))
    rays = directions(rng.uniform(0, 2 * np.pi, count), rng.uniform(-np.pi / 2, -1.0, count))
    return Pulses(rng.uniform(low, high, (count, 3)) - 60 * rays, rays, np.ones(count))


def random_pulses(rng: np.random.Generator, street: Street, across: float, sector: tuple[float, float]) -> Pulses:
    """A spinning, mobile, tripod or airborne scan of what lies in the sector."""
    kind = rng.random()
    if kind < 0.35:
        return spinning(rng, street, across, sector)
    if kind < 0.41:
        return airborne(rng, rng.uniform(10, 70))
    count = int(math.exp(rng.uniform(math.log(7e4), math.log(3.5e5))))
    if kind < 0.5:  # a tripod is a mobile scanner that stays where it is
        return mobile(rng, street, across, sector, np.full(count, rng.uniform(-2, 3)))
    along = rng.random(count) ** 2 * rng.uniform(15, 70) - 1
    return mobile(rng, street, across, (sector[0] - 0.4, sector[1] + 0.4), along)


@kernel
def trace_pulses(
    street: Street, origins: Floats, rays: Floats, leaves: float
) -> tuple[Floats, Floats, Floats, NDArray[np.uint8], Floats, Floats]:
    """Each pulse's distance, reflectance, cosine of incidence, material (SKY if lost), albedo and relief."""
    count = len(rays)
    stack = np.empty(MAX_DEPTH, np.int64)
    distance, reflectance, facing = np.zeros(count), np.zeros(count), np.zeros(count)
    material = np.zeros(count, np.uint8)
    albedo = np.zeros((count, 3))
    relief = np.zeros(count)
    for n in range(count):
        origin = (origins[n, 0], origins[n, 1], origins[n, 2])
        ray = (rays[n, 0], rays[n, 1], rays[n, 2])
        hit = trace(street, origin, ray, leaves, stack, MAX_DISTANCE)
        if hit.primitive == MISS:
            continue
        surface, grain = surface_at(street.primitives, street.layout, hit, advance(origin, ray, hit.distance))
        noise = cell_noise(float(n), 1.0, 2.0)
        if surface.material == Material.GLASS and noise > GLASS_RETURNS:
            continue
        facing[n] = abs(dot(hit.normal, ray))
        if surface.material == Material.WATER and noise > WATER_RETURNS + 0.5 * facing[n] ** 60:
            continue
        distance[n] = hit.distance + surface.recess / max(facing[n], 0.4)
        reflectance[n], material[n] = surface.reflectance, surface.material
        albedo[n, 0], albedo[n, 1], albedo[n, 2] = surface.albedo
        relief[n] = grain.relief
        if hit.primitive >= 0 and street.primitives[hit.primitive].shape == ShapeType.VEHICLE:
            material[n] = Material.TYRE if surface.material == Material.TYRE else Material.VEHICLE
        elif surface.material == Material.GRASS and grain.relief > 0:
            # A pulse stops at the tips if it grazes the sward, and reaches deeper the steeper it is.
            relief[n] *= 1 - noise * (0.3 + 0.7 * facing[n])
            reflectance[n] *= 0.8 + 0.4 * cell_noise(float(n), 3.0, 4.0)
        elif surface.material == Material.GRASS:
            distance[n] -= 0.08 * noise * noise / max(facing[n], 0.08)  # blades stand up
        elif surface.material == Material.FOLIAGE or surface.material == Material.EVERGREEN:
            reflectance[n] *= 0.45 + noise  # a leaf fills only part of the beam
    return distance, reflectance, facing, material, albedo, relief


def scan(
    rng: np.random.Generator, street: Street, pulses: Pulses, receiver: Receiver, leaves: float = 1
) -> SimulatedScan:
    """The returns of the pulses. `leaves` is the fraction of deciduous leaves on the trees."""
    leaves = max(float(leaves), TWIGS)
    traced = trace_pulses(street, pulses.origins, pulses.directions, leaves)
    distance, reflectance, facing, material, albedo, relief = traced
    count = len(distance)
    faint = (facing < 0.1) & (rng.random(count) > 1.6 - distance / receiver.reach)
    dark = (reflectance < receiver.blind_below) & (rng.random(count) < 0.5)
    kept = (material != Material.SKY) & ~faint & ~dark
    strength = reflectance * pulses.gain * rng.normal(1, receiver.noise, count)
    strength[(material == Material.FOLIAGE) | (material == Material.EVERGREEN)] *= receiver.on_plants
    strength[material == Material.WALL] *= receiver.on_walls
    strength[np.isin(material, (Material.ROAD, Material.PAVEMENT, Material.MARKING))] *= receiver.on_paving
    strength[~np.isin(material, _SCATTERING)] *= (
        facing[~np.isin(material, _SCATTERING)].clip(0.05) ** receiver.incidence
    )
    strength = (strength * np.exp(-distance / receiver.fade)).clip(0) ** receiver.gamma
    distance += rng.normal(0, receiver.range_noise, count)
    nearer = (relief / facing.clip(0.01)).clip(-MAX_SHIFT, MAX_SHIFT)
    xyz = pulses.origins + (distance - nearer)[:, None] * pulses.directions
    xyz[:, 2] += relief - nearer * facing
    intensity = np.round(rng.normal(strength, receiver.dark_noise).clip(0) * receiver.levels)
    # A cached kernel gives arrays a copy of the float64 type, which laspy mistakes for a record type.
    return SimulatedScan(xyz[kept].astype(np.float64), intensity[kept], material[kept], albedo[kept])
