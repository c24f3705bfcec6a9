"""The ray-traced renderer: a street in soft summer daylight, with ambient occlusion.

Hard shadows are left out: nothing in a scan says where they fall, so they would teach blur.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from scanpaint.camera import Camera
from scanpaint.camera.lens import pixel_rays
from scanpaint.cloud.materials import Material
from scanpaint.generator.inputs.perspective import SUN
from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.ground import MAX_DISTANCE
from scanpaint.simulator.primitives import MISS
from scanpaint.simulator.surfaces import surface_at
from scanpaint.simulator.tracing import MAX_DEPTH, Street, trace
from scanpaint.simulator.vectors import Floats, Vector, advance, dot, fractal_noise, normalize, saturate

ZENITH, HORIZON = np.array([0.16, 0.37, 0.86]), np.array([0.68, 0.81, 0.95])  # the sky, in linear RGB
SUNLIGHT, SKYLIGHT = np.array([1.05, 0.97, 0.84]), np.array([0.62, 0.66, 0.74])
GAMMA = 2.2
AO_BLOCK = 4  # pixels; a 4×4 block shares 16 ambient occlusion rays, one from each pixel
AO_RADIUS = 9.0  # metres beyond which an occluder casts no shade
LENS_BLUR = 0.42  # pixels: as soft as a photo, which also hides the steps of one ray a pixel
CONTACT_RADIUS = 1.3  # metres within which an occluder shades level ground doubly, as a car does the road
HAZE_DISTANCE = 2500  # metres at which a surface would fade into the horizon's colour


class RenderedImage(NamedTuple):
    pixels: NDArray[np.uint8]  # H×W×3
    material: NDArray[np.uint8]  # H×W


def gamma_encode(linear: Floats) -> NDArray[np.uint8]:
    return (linear.clip(0, 1) ** (1 / GAMMA) * 255).round().astype(np.uint8)


@kernel
def _occlusion_ray(normal: Vector, number: int) -> Vector:
    """A block's `number`th ambient occlusion ray: a golden-angle spiral over the sky, tilted to the normal."""
    angle = 2.4 * number
    spread = math.sqrt((number + 0.5) / AO_BLOCK**2)
    sky = (spread * math.cos(angle), spread * math.sin(angle), math.sqrt(1 - spread * spread))
    # Level ground needs no tilt, and its low rays find the contact shadows of cars and hedges.
    return normalize(advance(sky, normal, 0.75 * (1 - saturate(normal[2]))))


@kernel
def _mirrored_sky(point: Vector, ray: Vector) -> float:
    """How much sky a reflected ray sees, over a made-up skyline: tracing it would cost as much again."""
    skyline = 0.22 + 0.35 * fractal_noise(3 * ray[0] + 0.5 * point[0], 3 * ray[1] + 0.5 * point[1], 0.0)
    return saturate(10 * (ray[2] - skyline)) * (1 - 0.5 * ray[2])


@kernel
def _trace_pixels(
    street: Street, eye: Vector, rays: Floats, leaves: float
) -> tuple[NDArray[np.uint8], Floats, Floats, Floats, Floats]:
    """The G-buffer: material, albedo, diffuse sunlight, reflected sky and haze, and sky visibility."""
    height, width = rays.shape[:2]
    material = np.zeros((height, width), np.uint8)
    albedo = np.zeros((height, width, 3))
    diffuse, gloss, open_sky = np.zeros((height, width)), np.zeros((height, width)), np.ones((height, width))
    stack = np.empty(MAX_DEPTH, np.int64)
    for row in range(height):
        for column in range(width):
            ray = (rays[row, column, 0], rays[row, column, 1], rays[row, column, 2])
            hit = trace(street, eye, ray, leaves, stack, MAX_DISTANCE)
            if hit.primitive == MISS:
                continue
            point = advance(eye, ray, hit.distance)
            surface, _ = surface_at(street.primitives, street.layout, hit, point)
            material[row, column] = surface.material
            albedo[row, column, 0], albedo[row, column, 1], albedo[row, column, 2] = surface.albedo
            diffuse[row, column] = saturate(0.8 * dot(hit.normal, SUN) + 0.2)
            gloss[row, column] = hit.distance / HAZE_DISTANCE
            if surface.material == Material.VEHICLE or surface.material == Material.GLASS:
                facing = -dot(hit.normal, ray)
                gloss[row, column] += _mirrored_sky(point, advance(ray, hit.normal, 2 * facing)) * (
                    0.07 + 0.35 * (1 - facing) ** 3
                )
            elif surface.material == Material.WATER:
                gloss[row, column] += 0.05 + 0.5 * (1 + ray[2]) ** 5
            probe = _occlusion_ray(hit.normal, row % AO_BLOCK * AO_BLOCK + column % AO_BLOCK)
            blocker = trace(street, advance(point, hit.normal, 0.04), probe, leaves, stack, AO_RADIUS)
            open_sky[row, column] = saturate(blocker.distance / AO_RADIUS) ** 2
            if hit.normal[2] > 0.99:
                open_sky[row, column] -= saturate(1.5 - blocker.distance / CONTACT_RADIUS)
    return material, albedo, diffuse, gloss, open_sky


def _denoise(open_sky: Floats, material: NDArray[np.uint8]) -> Floats:
    """Sky visibility, averaged over each block's pixels of the same material."""
    pooled = np.ones_like(open_sky)
    for kind in np.unique(material):
        mask = material == kind
        total, weight = ndimage.uniform_filter([open_sky * mask, mask], AO_BLOCK, axes=(1, 2))
        pooled[mask] = total[mask] / weight[mask]
    return pooled


def photograph(street: Street, camera: Camera, leaves: float = 1.0) -> RenderedImage:
    """The camera's image and material labels. `leaves` is the fraction of deciduous leaves on the trees."""
    rays = np.moveaxis(pixel_rays(camera.lens), 0, -1) @ camera.rotation.T
    material, albedo, diffuse, gloss, open_sky = _trace_pixels(street, tuple(camera.position), rays, float(leaves))
    open_sky = _denoise(open_sky, material)[..., None].clip(0)
    light = SKYLIGHT * (0.05 + 0.95 * open_sky) + SUNLIGHT * diffuse[..., None] * open_sky**1.7
    is_plant = np.isin(material, (Material.FOLIAGE, Material.EVERGREEN))
    light[is_plant] = 1.25 * light[is_plant] + 0.08  # leaves let light through
    sky = ZENITH + (HORIZON - ZENITH) * np.exp(-4 * rays[..., 2:].clip(0))
    lit = albedo * light * 0.9
    lit += (HORIZON - lit) * gloss[..., None]
    linear = np.where(material[..., None] == Material.SKY, sky, lit)
    return RenderedImage(gamma_encode(ndimage.gaussian_filter(linear, LENS_BLUR, radius=1, axes=(0, 1))), material)
