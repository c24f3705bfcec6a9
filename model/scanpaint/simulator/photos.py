"""Photographs of a street in soft summer daylight.

Hard shadows are left out: nothing in a scan says where they fall, so they would teach blur.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scanpaint.camera import Camera
from scanpaint.camera.lens import pixel_rays
from scanpaint.generator.inputs import SUN
from scanpaint.kernels import kernel
from scanpaint.simulator.scanners import Floats
from scanpaint.simulator.surfaces import skin_at
from scanpaint.simulator.things import NOTHING, Material
from scanpaint.simulator.tracing import MAX_DEPTH, Street, trace
from scanpaint.simulator.vectors import Vector, advance, dot, saturate, unit

ZENITH, HORIZON = np.array([0.16, 0.37, 0.86]), np.array([0.68, 0.81, 0.95])
SUNLIGHT, SKYLIGHT = np.array([1.05, 0.97, 0.84]), np.array([0.62, 0.66, 0.74])
GAMMA = 2.2
PATTERN = 4  # the pixels of each 4×4 block probe 16 different directions for shade
SHADE_REACH = 9.0


class Photo(NamedTuple):
    pixels: NDArray[np.uint8]  # H×W×3
    material: NDArray[np.uint8]  # H×W


def to_bytes(linear: Floats) -> NDArray[np.uint8]:
    return (linear.clip(0, 1) ** (1 / GAMMA) * 255).round().astype(np.uint8)


@kernel
def _probe_direction(normal: Vector, number: int) -> Vector:
    """One of 16 directions spread over the sky that a surface faces."""
    angle, spread = 2.4 * number, math.sqrt((number + 0.5) / PATTERN**2)
    sky = (spread * math.cos(angle), spread * math.sin(angle), math.sqrt(1 - spread * spread))
    return unit(advance(sky, normal, 0.75))


@kernel
def _look(
    street: Street, eye: Vector, rays: Floats, leaves: float
) -> tuple[NDArray[np.uint8], Floats, Floats, Floats, Floats]:
    """Per pixel: material, albedo, cosine to the sun, sky mirrored, and whether sky is in reach."""
    height, width = rays.shape[:2]
    material, albedo = np.zeros((height, width), np.uint8), np.zeros((height, width, 3))
    sunny, gloss = np.zeros((height, width)), np.zeros((height, width))
    open_sky, stack = np.ones((height, width)), np.empty(MAX_DEPTH, np.int64)
    for row in range(height):
        for column in range(width):
            ray = (rays[row, column, 0], rays[row, column, 1], rays[row, column, 2])
            hit = trace(street, eye, ray, leaves, stack)
            if hit.thing == NOTHING:
                continue
            point = advance(eye, ray, hit.distance)
            skin = skin_at(street.things, street.layout, hit, point)
            material[row, column] = skin.material
            albedo[row, column, 0], albedo[row, column, 1], albedo[row, column, 2] = skin.albedo
            sunny[row, column] = saturate(0.8 * dot(hit.normal, SUN) + 0.2)
            gloss[row, column] = hit.distance / 2500  # haze
            if skin.material == Material.CAR or skin.material == Material.GLASS:
                facing = -dot(hit.normal, ray)
                upward = saturate(4 * advance(ray, hit.normal, 2 * facing)[2] + 0.2)
                gloss[row, column] += upward * (0.05 + 0.3 * (1 - facing) ** 3)
            probe = _probe_direction(hit.normal, row % PATTERN * PATTERN + column % PATTERN)
            blocker = trace(street, advance(point, hit.normal, 0.04), probe, leaves, stack)
            open_sky[row, column] = saturate(blocker.distance / SHADE_REACH) ** 2
    return material, albedo, sunny, gloss, open_sky


def _pooled(open_sky: Floats, material: NDArray[np.uint8]) -> Floats:
    """Average each pixel's probe with its neighbours' on the same material."""
    pooled = np.ones_like(open_sky)
    for kind in np.unique(material):
        mask = material == kind
        total, weight = ndimage.uniform_filter([open_sky * mask, mask], PATTERN, axes=(1, 2))
        pooled[mask] = total[mask] / weight[mask]
    return pooled


def photograph(street: Street, camera: Camera, leaves: float = 1.0) -> Photo:
    """`leaves` is the share of deciduous leaves on the trees."""
    rays = np.moveaxis(pixel_rays(camera.lens), 0, -1) @ camera.rotation.T
    material, albedo, sunny, gloss, open_sky = _look(street, tuple(camera.position), rays, float(leaves))
    open_sky = _pooled(open_sky, material)[..., None]
    light = SKYLIGHT * (0.1 + 0.9 * open_sky) + SUNLIGHT * sunny[..., None] * open_sky.clip(0) ** 1.5
    is_plant = np.isin(material, (Material.LEAF, Material.EVERGREEN))
    light[is_plant] = 1.25 * light[is_plant] + 0.1  # leaves let light through
    sky = ZENITH + (HORIZON - ZENITH) * np.exp(-4 * rays[..., 2:].clip(0))
    lit = albedo * light * 0.85
    lit += (HORIZON - lit) * gloss[..., None]
    return Photo(to_bytes(np.where(material[..., None] == Material.SKY, sky, lit)), material)
