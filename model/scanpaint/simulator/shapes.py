"""Ray-primitive intersection."""

import math

from scanpaint.cloud.materials import Material
from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.primitives import Primitive, RayHit, ShapeType
from scanpaint.simulator.vectors import Vector, advance, cell_noise, dot, normalize, scaled, smooth_noise, value_noise
from scanpaint.simulator.vehicles import hit_vehicle

Span = tuple[float, float, Vector]  # a ray's interval inside a solid: near, far and the normal at entry
LEAF_SIZE = 0.11  # metres: the side of a voxel that may hold a leaf, and the step of ray marching
MESH_CELL = 0.01  # metres: about a beam's width
PATCH_STEPS = 6  # samples along a ray in search of a patch's side


@kernel
def local_direction(primitive: Primitive, v: Vector) -> Vector:
    """A world direction in the primitive's own axes."""
    return primitive.cos * v[0] + primitive.sin * v[1], primitive.cos * v[1] - primitive.sin * v[0], v[2]


@kernel
def local_point(primitive: Primitive, point: Vector) -> Vector:
    return local_direction(primitive, (point[0] - primitive.x, point[1] - primitive.y, point[2] - primitive.z))


@kernel
def _clip(span: Span, origin: Vector, direction: Vector, normal: Vector, at: float) -> Span:
    """The span, clipped to the half space normal · p < at."""
    near, far, entry = span
    speed, gap = dot(normal, direction), at - dot(normal, origin)
    if speed < -1e-12:
        return (gap / speed, far, normal) if gap / speed > near else span
    return near, min(far, gap / max(speed, 1e-12)), entry


@kernel
def _hit_cylinder(cylinder: Primitive, origin: Vector, direction: Vector) -> RayHit:
    half = (cylinder.half_x, cylinder.half_y, cylinder.half_z)
    axis = normalize(half)
    start = advance(origin, axis, -dot(origin, axis))
    across = advance(direction, axis, -dot(direction, axis))
    a, b = dot(across, across) + 1e-12, dot(start, across)
    root = b * b - a * (dot(start, start) - cylinder.detail**2)
    distance = (-b - math.sqrt(max(root, 0.0))) / a
    if root < 0 or abs(dot(advance(origin, direction, distance), axis)) > dot(half, axis):
        return -1.0, direction
    return distance, normalize(advance(start, across, distance))


@kernel
def _unit_sphere_space(primitive: Primitive, v: Vector) -> Vector:
    return v[0] / primitive.half_x, v[1] / primitive.half_y, v[2] / primitive.half_z


@kernel
def _ellipsoid_span(primitive: Primitive, origin: Vector, direction: Vector) -> tuple[float, float]:
    start, heading = _unit_sphere_space(primitive, origin), _unit_sphere_space(primitive, direction)
    a, b = dot(heading, heading), dot(start, heading)
    root = b * b - a * (dot(start, start) - 1)
    if root < 0:
        return -1.0, -1.0
    return (-b - math.sqrt(root)) / a, (-b + math.sqrt(root)) / a


@kernel
def _hit_leaves(plant: Primitive, origin: Vector, direction: Vector, near: float, far: float, density: float) -> RayHit:
    """The first leaf, by ray marching through voxels that are more often filled towards the plant's core."""
    while near < far:
        x, y, z = advance(origin, direction, near)
        a, b, c = _unit_sphere_space(plant, (x, y, z))
        if plant.shape == ShapeType.HEDGE:
            inset = min(plant.half_x - abs(x), plant.half_y - abs(y), plant.half_z - z)
            core = min(1.0, inset * 3)
        else:
            core = 1 - (a * a + b * b + c * c)
        chance = cell_noise((x + plant.x) / LEAF_SIZE, (y + plant.y) / LEAF_SIZE, z / LEAF_SIZE)
        if chance < density * core:  # the costly lumps can only thin the leaves out
            lumps = smooth_noise(1.9 * x + plant.x, 1.9 * y + plant.y, 2.2 * z)
            if chance < density * (core - 0.22 + 0.22 * lumps):
                return near, normalize((a, b, c + 0.2))
        near += LEAF_SIZE
    return -1.0, direction


@kernel
def _hit_arch(arch: Primitive, origin: Vector, direction: Vector, span: Span) -> RayHit:
    """The box's face, or else the vault: half an ellipse that stands on the box's floor."""
    near, far, normal = span
    width, height = arch.half_x - arch.detail, 2 * arch.half_z - arch.detail
    start = (origin[0] / width, 0.0, (origin[2] + arch.half_z) / height)
    heading = (direction[0] / width, 0.0, direction[2] / height)
    entry = advance(start, heading, near)
    if dot(entry, entry) >= 1:
        return near, normal
    a, b = dot(heading, heading) + 1e-12, dot(start, heading)
    leave = (-b + math.sqrt(b * b - a * (dot(start, start) - 1))) / a
    x, _, z = advance(start, heading, leave)
    return (leave if leave < far else -1.0), normalize((-x / width, 0.0, -z / height))


@kernel
def _is_on_patch(patch: Primitive, point: Vector) -> bool:
    a, b, _ = _unit_sphere_space(patch, point)
    radius = math.sqrt(a * a + b * b) + 1e-9
    if radius > 1 or radius < 1 - patch.detail:
        return radius < 1
    wander = value_noise(1.4 * a / radius + patch.x, 1.4 * b / radius + patch.y, 0.0)
    return bool(radius < 1 - patch.detail * (0.5 + 0.5 * wander))


@kernel
def _hit_patch(patch: Primitive, origin: Vector, direction: Vector, span: Span) -> RayHit:
    near, far, normal = span
    if _is_on_patch(patch, advance(origin, direction, near)):
        return near, normal
    for step in range(PATCH_STEPS):
        inside = near + (far - near) * (step + 1) / PATCH_STEPS
        if _is_on_patch(patch, advance(origin, direction, inside)):
            for _ in range(8):  # bisection
                middle = (near + inside) / 2
                near, inside = (
                    (near, middle) if _is_on_patch(patch, advance(origin, direction, middle)) else (middle, inside)
                )
            x, y, _ = _unit_sphere_space(patch, _unit_sphere_space(patch, advance(origin, direction, inside)))
            return inside, normalize((x, y, 0.0))
    return -1.0, direction


@kernel
def _hit_local(primitive: Primitive, origin: Vector, direction: Vector, far: float, leaves: float) -> RayHit:
    if primitive.shape == ShapeType.CYLINDER:
        return _hit_cylinder(primitive, origin, direction)
    density = 0.9 if primitive.material == Material.EVERGREEN else 0.8 * leaves
    density *= primitive.detail
    if primitive.shape == ShapeType.ELLIPSOID or primitive.shape == ShapeType.FOLIAGE:
        enter, leave = _ellipsoid_span(primitive, origin, direction)
        if primitive.shape == ShapeType.ELLIPSOID:
            surface = _unit_sphere_space(primitive, advance(origin, direction, enter))
            return enter, normalize(_unit_sphere_space(primitive, surface))
        return _hit_leaves(primitive, origin, direction, max(enter, 0.05), min(leave, far), density)
    span = (0.0, far, direction)
    for sign in (-1.0, 1.0):
        span = _clip(span, origin, direction, (sign, 0.0, 0.0), primitive.half_x)
        span = _clip(span, origin, direction, (0.0, sign, 0.0), primitive.half_y)
        span = _clip(span, origin, direction, (0.0, 0.0, sign), primitive.half_z)
        if primitive.shape == ShapeType.GABLE:
            pitch = normalize((0.0, sign * 2 * primitive.half_z, primitive.half_y))
            span = _clip(span, origin, direction, pitch, pitch[2] * primitive.half_z)
    if primitive.shape == ShapeType.RAMP:
        slope = normalize((0.0, -primitive.half_z, primitive.half_y))
        span = _clip(span, origin, direction, slope, 0.0)
        span = _clip(span, origin, direction, scaled(slope, -1.0), primitive.detail)
    near, far, normal = span
    if near >= far:
        return -1.0, direction
    if primitive.shape == ShapeType.HEDGE:
        return _hit_leaves(primitive, origin, direction, near + 0.05, far, density)
    if primitive.shape == ShapeType.VEHICLE:
        return hit_vehicle(primitive, origin, direction, near, far)
    if primitive.shape == ShapeType.ARCH:
        return _hit_arch(primitive, origin, direction, (near, far, normal))
    if primitive.shape == ShapeType.PATCH:
        return _hit_patch(primitive, origin, direction, (near, far, normal))
    if primitive.shape == ShapeType.MESH:
        x, y, z = scaled(advance(origin, direction, near), 1 / MESH_CELL)
        chance = cell_noise(x + 0.5, y + 0.5, z + 0.5) / primitive.detail
        return (near + chance * (far - near) if chance < 1 else -1.0), normal
    if primitive.shape == ShapeType.FENCE:
        x, _, z = advance(origin, direction, near)
        is_upright = x % primitive.detail < 0.05 or x % 2.4 < 0.1
        if not is_upright and abs(abs(z) - 0.75 * primitive.half_z) > 0.035:
            return -1.0, direction
    return near, normal


@kernel
def hit_primitive(primitive: Primitive, origin: Vector, direction: Vector, far: float, leaves: float) -> RayHit:
    """The hit, with its normal in world axes. `leaves` is the fraction of deciduous leaves on the trees."""
    if primitive.presence < 1:  # the scanner's position stands in for the time
        moment = cell_noise(3 * origin[0], 3 * origin[1], primitive.mover)
        if moment > primitive.presence:
            return -1.0, direction
    start = local_point(primitive, origin)
    distance, (x, y, z) = _hit_local(primitive, start, local_direction(primitive, direction), far, leaves)
    normal = (primitive.cos * x - primitive.sin * y, primitive.sin * x + primitive.cos * y, z)
    return distance, scaled(normal, -1.0 if dot(normal, direction) > 0.3 else 1.0)
