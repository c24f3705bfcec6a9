"""Cars and vans as signed distance fields, in their own axes: x forward, origin at the centre."""

import math

from scanpaint.cloud.materials import Material
from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.primitives import Primitive, RayHit, SurfaceMaterial
from scanpaint.simulator.vectors import Vector, advance, normalize, saturate

WHEEL_RADIUS = 0.33  # metres
AXLE = 0.62  # its distance from the centre, as a fraction of the half length


@kernel
def _smooth_max(a: float, b: float, radius: float) -> float:
    blend = max(radius - abs(a - b), 0.0) / radius
    return max(a, b) + blend * blend * radius / 4


@kernel
def _beltline(car: Primitive) -> float:
    """The beltline: the height of the windows' lower edge."""
    return float(0.45 + 0.64 * car.half_z)


@kernel
def _screens(car: Primitive, x: float, height: float) -> tuple[float, float]:
    """Signed distances to the windscreen and to the rear window."""
    rise = height - _beltline(car)
    front = (x - car.half_x * (0.5 + 0.2 * car.detail**2)) * 0.55 + rise * (0.83 - 0.3 * car.detail)
    back = (-x - car.half_x * min(0.72 + 0.45 * car.detail, 0.99)) * 0.7
    return front, back + rise * 0.75 * (1.05 - car.detail)


@kernel
def _from_axle(car: Primitive, x: float, height: float) -> float:
    return math.sqrt((abs(x) - AXLE * car.half_x) ** 2 + (height - WHEEL_RADIUS) ** 2)


@kernel
def _signed_distance(car: Primitive, point: Vector) -> float:
    x, y, height = point[0], abs(point[1]), point[2] + car.half_z
    rise = height - _beltline(car)
    along = x / car.half_x
    side = y - car.half_y + 0.25 * max(rise, 0.0) + 0.08 * (height - 0.6) ** 2
    plan = _smooth_max(abs(x) - car.half_x + 0.12 * y * y + 0.3 * (height - 0.5) ** 2, side, 0.4)
    bonnet = rise + 0.7 * max(along - 0.45, 0.0) ** 2 + 0.04 * y * y
    front, back = _screens(car, x, height)
    roof = height - 2 * car.half_z + 0.06 * y * y + 0.15 * (along + 0.2) ** 2
    cabin = _smooth_max(_smooth_max(front, back, 0.2), roof, 0.2)
    body = max(_smooth_max(plan, min(bonnet, cabin), 0.16), 0.2 - height)
    from_axle = _from_axle(car, x, height)
    body = max(body, min(WHEEL_RADIUS + 0.06 - from_axle, y - car.half_y + 0.3))
    wheel = max(from_axle - WHEEL_RADIUS, abs(y - car.half_y + 0.14) - 0.11)
    return float(min(body, wheel))


@kernel
def hit_vehicle(car: Primitive, origin: Vector, direction: Vector, near: float, far: float) -> RayHit:
    """The hit between `near` and `far`, by sphere tracing."""
    while near < far:
        x, y, z = advance(origin, direction, near)
        gap = _signed_distance(car, (x, y, z))
        if gap < 0.006:
            slope = (
                _signed_distance(car, (x + 0.01, y, z)) - gap,
                _signed_distance(car, (x, y + 0.01, z)) - gap,
                _signed_distance(car, (x, y, z + 0.01)) - gap,
            )
            return near, normalize(slope)
        near += max(0.85 * gap, 0.01)
    return -1.0, direction


@kernel
def _is_window(car: Primitive, x: float, height: float, normal: Vector) -> bool:
    front, back = _screens(car, x, height)
    if not _beltline(car) + 0.04 < height < 2 * car.half_z - 0.15 or min(-front, -back) < -0.03:
        return False
    if abs(normal[1]) < 0.35:
        return True
    cargo = car.detail > 0.9 and x < 0.1 * car.half_x
    return abs(normal[1]) > 0.8 and max(front, back) < -0.09 and abs(x + 0.25) > 0.05 and not cargo


@kernel
def vehicle_surface(car: Primitive, point: Vector, normal: Vector) -> SurfaceMaterial:
    x, y, height = point[0], abs(point[1]), point[2] + car.half_z
    from_axle = _from_axle(car, x, height)
    below_belt = _beltline(car) - height
    if from_axle < WHEEL_RADIUS + 0.075 or height < 0.27:
        if from_axle < 0.21 and y > car.half_y - 0.06:
            return SurfaceMaterial(Material.FURNITURE.value, (0.22, 0.225, 0.24), 0.3, 0.0)
        return SurfaceMaterial(Material.TYRE.value, (0.012, 0.012, 0.013), 0.03, 0.0)
    if _is_window(car, x, height, normal):
        return SurfaceMaterial(Material.GLASS.value, (0.012, 0.018, 0.022), 0.03, 0.4)
    if abs(x) > car.half_x - 0.42:
        if y < 0.26 and abs(height - (0.45 if x > 0 else 0.62)) < 0.06:
            return SurfaceMaterial(Material.SIGN.value, (0.8, 0.8, 0.78), 1.3, 0.0)
        if y > 0.55 * car.half_y and abs(below_belt - (0.27 if x > 0 else 0.17)) < 0.075:
            return SurfaceMaterial(Material.VEHICLE.value, (0.8, 0.8, 0.8) if x > 0 else (0.4, 0.012, 0.008), 0.9, 0.0)
        if height < 0.37 or (x > 0 and y < 0.42 * car.half_y and abs(below_belt - 0.31) < 0.07):
            return SurfaceMaterial(Material.TYRE.value, (0.02, 0.02, 0.022), 0.06, 0.0)
    grime = 0.6 + 0.4 * saturate((height - 0.25) * 3)
    paint = (car.red * grime, car.green * grime, car.blue * grime)
    return SurfaceMaterial(Material.VEHICLE.value, paint, car.reflectance, 0.0)
