"""Where a ray meets each shape. A negative distance is a miss."""

import math

from scanpaint.kernels import kernel
from scanpaint.simulator.things import Material, Record, Shape
from scanpaint.simulator.vectors import Vector, advance, dot, hashed, mottle, scaled, unit
from scanpaint.simulator.vehicles import hit_vehicle

LEAF_SIZE = 0.11


@kernel
def turned_in(thing: Record, v: Vector) -> Vector:
    """A direction of the world in the thing's own axes."""
    return thing.cos * v[0] + thing.sin * v[1], thing.cos * v[1] - thing.sin * v[0], v[2]


@kernel
def local_point(thing: Record, point: Vector) -> Vector:
    return turned_in(thing, (point[0] - thing.x, point[1] - thing.y, point[2] - thing.z))


@kernel
def _clip(
    span: tuple[float, float, Vector], origin: Vector, direction: Vector, normal: Vector, at: float
) -> tuple[float, float, Vector]:
    """Cut (near, far, entry normal) down to the half space normal · p < at."""
    near, far, entry = span
    speed, gap = dot(normal, direction), at - dot(normal, origin)
    if speed < -1e-12:
        return (gap / speed, far, normal) if gap / speed > near else span
    return near, min(far, gap / max(speed, 1e-12)), entry


@kernel
def _hit_rod(rod: Record, origin: Vector, direction: Vector) -> tuple[float, Vector]:
    half = (rod.half_x, rod.half_y, rod.half_z)
    axis = unit(half)
    start = advance(origin, axis, -dot(origin, axis))
    across = advance(direction, axis, -dot(direction, axis))
    a, b = dot(across, across) + 1e-12, dot(start, across)
    root = b * b - a * (dot(start, start) - rod.detail**2)
    distance = (-b - math.sqrt(max(root, 0.0))) / a
    if root < 0 or abs(dot(advance(origin, direction, distance), axis)) > dot(half, axis):
        return -1.0, direction
    return distance, unit(advance(start, across, distance))


@kernel
def _in_radii(thing: Record, v: Vector) -> Vector:
    return v[0] / thing.half_x, v[1] / thing.half_y, v[2] / thing.half_z


@kernel
def _ellipsoid_span(thing: Record, origin: Vector, direction: Vector) -> tuple[float, float]:
    start, heading = _in_radii(thing, origin), _in_radii(thing, direction)
    a, b = dot(heading, heading), dot(start, heading)
    root = b * b - a * (dot(start, start) - 1)
    if root < 0:
        return -1.0, -1.0
    return (-b - math.sqrt(root)) / a, (-b + math.sqrt(root)) / a


@kernel
def _hit_leaves(
    plant: Record, origin: Vector, direction: Vector, near: float, far: float, fullness: float
) -> tuple[float, Vector]:
    """March through cells that each hold a leaf, more often so towards the plant's core."""
    while near < far:
        x, y, z = advance(origin, direction, near)
        a, b, c = _in_radii(plant, (x, y, z))
        if plant.shape == Shape.HEDGE:
            inset = min(plant.half_x - abs(x), plant.half_y - abs(y), plant.half_z - z)
            core = min(1.0, inset * 3)
        else:
            core = 1 - (a * a + b * b + c * c)
        chance = hashed((x + plant.x) / LEAF_SIZE, (y + plant.y) / LEAF_SIZE, z / LEAF_SIZE)
        if chance < fullness * core:  # the costly lumps can only thin the leaves out
            lumps = mottle(1.9 * x + plant.x, 1.9 * y + plant.y, 2.2 * z)
            if chance < fullness * (core - 0.22 + 0.22 * lumps):
                return near, unit((a, b, c + 0.2))
        near += LEAF_SIZE
    return -1.0, direction


@kernel
def _hit_local(thing: Record, origin: Vector, direction: Vector, far: float, leaves: float) -> tuple[float, Vector]:
    if thing.shape == Shape.ROD:
        return _hit_rod(thing, origin, direction)
    fullness = 0.9 if thing.material == Material.EVERGREEN else 0.8 * leaves
    if thing.shape == Shape.BALL or thing.shape == Shape.CLUMP:
        enter, leave = _ellipsoid_span(thing, origin, direction)
        if thing.shape == Shape.BALL:
            surface = _in_radii(thing, advance(origin, direction, enter))
            return enter, unit(_in_radii(thing, surface))
        return _hit_leaves(thing, origin, direction, max(enter, 0.05), min(leave, far), fullness)
    span = (0.0, far, direction)
    for sign in (-1.0, 1.0):
        span = _clip(span, origin, direction, (sign, 0.0, 0.0), thing.half_x)
        span = _clip(span, origin, direction, (0.0, sign, 0.0), thing.half_y)
        span = _clip(span, origin, direction, (0.0, 0.0, sign), thing.half_z)
        if thing.shape == Shape.GABLE:
            pitch = unit((0.0, sign * 2 * thing.half_z, thing.half_y))
            span = _clip(span, origin, direction, pitch, pitch[2] * thing.half_z)
    near, far, normal = span
    if near >= far:
        return -1.0, direction
    if thing.shape == Shape.HEDGE:
        return _hit_leaves(thing, origin, direction, near + 0.05, far, fullness)
    if thing.shape == Shape.VEHICLE:
        return hit_vehicle(thing, origin, direction, near, far)
    if thing.shape == Shape.FENCE:
        x, _, z = advance(origin, direction, near)
        is_upright = x % thing.detail < 0.05 or x % 2.4 < 0.1
        if not is_upright and abs(abs(z) - 0.75 * thing.half_z) > 0.035:
            return -1.0, direction
    return near, normal


@kernel
def hit_thing(thing: Record, origin: Vector, direction: Vector, far: float, leaves: float) -> tuple[float, Vector]:
    """Distance and world normal. `leaves` is the share of deciduous leaves that are out."""
    distance, (x, y, z) = _hit_local(thing, local_point(thing, origin), turned_in(thing, direction), far, leaves)
    normal = (thing.cos * x - thing.sin * y, thing.sin * x + thing.cos * y, z)
    return distance, scaled(normal, -1.0 if dot(normal, direction) > 0.3 else 1.0)
