"""Procedural materials: the class, albedo and reflectance at a ray's hit."""

import numpy as np
from numpy.typing import NDArray

from scanpaint.cloud.materials import Material
from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.ground import ground_surface
from scanpaint.simulator.primitives import (
    GROUND,
    Facade,
    Hit,
    Primitive,
    RoadLayout,
    ShapeType,
    SurfaceMaterial,
    Texture,
)
from scanpaint.simulator.shapes import local_direction, local_point
from scanpaint.simulator.textures import Grain, grain_at, textured
from scanpaint.simulator.vectors import Vector, cell_noise, saturate, scaled, smooth_noise
from scanpaint.simulator.vehicles import vehicle_surface

STOREY = 2.9  # metres
WINDOW_FRAME = 0.07  # metres wide


@kernel
def _window(inset: float, from_mullion: float) -> SurfaceMaterial:
    if inset < WINDOW_FRAME or from_mullion < WINDOW_FRAME / 2:
        return SurfaceMaterial(Material.WALL.value, (0.8, 0.8, 0.78), 0.6, 0.1)
    return SurfaceMaterial(Material.GLASS.value, (0.02, 0.03, 0.04), 0.05, 0.2)


@kernel
def _trait(wall: Primitive, number: int) -> float:
    """One of a facade's random numbers in 0..1."""
    return cell_noise(9999 * wall.style, float(number), 0.0)


@kernel
def _styled_opening(wall: Primitive, bay: float, bay_width: float, height: float) -> SurfaceMaterial:
    """A window, door or trim in the facade's own style; SKY where there is only wall."""
    across, level = abs(bay % 1.0 - 0.5) * bay_width, height % STOREY
    luck = cell_noise(bay, height / STOREY, 999 * wall.style)
    trim = scaled((1.0, 0.97, 0.92), 0.75 if _trait(wall, 0) < 0.6 else 0.04 + 0.2 * _trait(wall, 1))
    painted = (0.02 + 0.25 * _trait(wall, 2) ** 3, 0.03 + 0.12 * _trait(wall, 3), 0.02 + 0.2 * _trait(wall, 4) ** 3)
    half_width, half_height = 0.35 + 0.2 * bay_width * _trait(wall, 5), 0.5 + 0.45 * _trait(wall, 6)
    if wall.facade == Facade.OFFICE:
        half_width, half_height = bay_width * (0.4 + 0.15 * _trait(wall, 5)), 0.6 + 0.8 * _trait(wall, 6)
    elif height < STOREY and wall.facade == Facade.SHOP:
        half_width, half_height = bay_width / 2 - 0.15, 1.25
    elif height < STOREY and luck < 0.2 and across < 0.55 and level < 2.3:
        return SurfaceMaterial(Material.WALL.value, painted, 0.2, 0.2)
    inset = min(half_width - across, half_height - abs(level - 1.55))
    reveal = 0.03 + 0.25 * _trait(wall, 7)
    if inset <= 0:
        if wall.facade == Facade.HOUSE and _trait(wall, 8) < 0.25 and abs(level - 1.55) < half_height and inset > -0.4:
            return SurfaceMaterial(Material.WALL.value, painted, 0.3, -0.05)  # a shutter
        if inset > -0.1 and (level < 1.55 - half_height or _trait(wall, 9) < 0.3):
            return SurfaceMaterial(Material.WALL.value, (0.5, 0.49, 0.45), 0.45, -0.06)  # the sill or surround
        return SurfaceMaterial(Material.SKY.value, trim, 0.0, 0.0)
    if inset < WINDOW_FRAME or across % (0.5 + _trait(wall, 10)) < 0.03 or abs(level - 1.9 - _trait(wall, 11)) < 0.025:
        return SurfaceMaterial(Material.WALL.value, trim, 0.5, reveal)
    if luck > 0.75 and level > 1.55 + half_height - 10 * (luck - 0.75):
        return SurfaceMaterial(Material.WALL.value, scaled((0.5, 0.48, 0.43), 0.5 + _trait(wall, 12)), 0.45, reveal)
    room = cell_noise(5 * bay, 2 * height, 7.0)
    curtain = 0.16 * (luck > 0.45 and across > half_width * (1.2 - luck))
    shade = (0.012 + 0.04 * luck * room + curtain) * (0.5 + saturate(3 * (1.55 + half_height - level)))
    return SurfaceMaterial(
        Material.GLASS.value, scaled((0.85, 1.0, 1.1), shade), 0.05 + 0.2 * room, reveal + 3 * room**3
    )


@kernel
def _wall_surface(wall: Primitive, along: float, half_length: float, height: float) -> SurfaceMaterial:
    """The facade's material, `along` metres from the middle of the wall."""
    bay_width = 2 * half_length / max(1.0, np.floor(2 * half_length / wall.detail))
    bay = (along + half_length) / bay_width
    across, level = abs(bay % 1.0 - 0.5) * bay_width, height % STOREY
    is_street_level = height < STOREY
    if wall.facade == Facade.GARAGE:
        if across < bay_width / 2 - 0.3 and height < 2.1:
            door = scaled((0.55, 0.55, 0.53), 0.7 if height % 0.42 < 0.04 else 1.0)
            return SurfaceMaterial(Material.WALL.value, door, 0.5, 0.15)
    elif wall.facade != Facade.BLANK and wall.style > 0:
        opening = _styled_opening(wall, bay, bay_width, height)
        if opening.material != Material.SKY:
            return opening
    elif wall.facade != Facade.BLANK:
        inset = min(0.24 * bay_width - across, 0.72 - abs(level - 1.7))
        if wall.facade == Facade.OFFICE:
            inset = min(bay_width / 2 + 0.01 - across, 0.7 - abs(level - 1.7))
        elif is_street_level and wall.facade == Facade.SHOP:
            inset = min(bay_width / 2 - 0.2 - across, 1.05 - abs(level - 1.5))
        elif is_street_level and cell_noise(bay, wall.x, 0.0) < 0.2 and across < 0.55 and level < 2.4:
            return SurfaceMaterial(Material.WOOD.value, (0.09, 0.045, 0.025), 0.2, 0.2)
        if inset > 0:
            return _window(inset, across)
        if inset > -0.09 and level < 1.0:
            return SurfaceMaterial(Material.WALL.value, (0.5, 0.5, 0.48), 0.45, -0.06)  # the sill
    tone = 1 + 0.04 * smooth_noise(along, 0.0, 0.4 * height)
    if height < 0.55 and wall.facade != Facade.BLANK:
        return SurfaceMaterial(Material.WALL.value, scaled((0.22, 0.21, 0.2), tone), 0.25, -0.03)
    albedo = scaled((wall.red, wall.green, wall.blue), tone)
    return SurfaceMaterial(Material.WALL.value, albedo, wall.reflectance * tone, 0.0)


@kernel
def _base_surface(primitives: NDArray[np.void], layout: RoadLayout, hit: Hit, point: Vector) -> SurfaceMaterial:
    if hit.primitive == GROUND:
        return ground_surface(layout, point)
    primitive = primitives[hit.primitive]
    local, normal = local_point(primitive, point), local_direction(primitive, hit.normal)
    if primitive.shape == ShapeType.VEHICLE:
        return vehicle_surface(primitive, local, normal)
    if primitive.material == Material.WALL and primitive.shape == ShapeType.BOX and normal[2] < 0.5:
        if abs(normal[1]) > 0.5:
            return _wall_surface(primitive, local[0], primitive.half_x, point[2])
        return _wall_surface(primitive, local[1], primitive.half_y, point[2])
    tone = 1 + 0.08 * smooth_noise(point[0], point[1], point[2]) * (primitive.texture == Texture.PLAIN)
    if primitive.material == Material.ROOF and point[2] % 0.26 < 0.05:
        tone *= 0.75  # rows of tiles
    albedo = scaled((primitive.red, primitive.green, primitive.blue), tone)
    return SurfaceMaterial(primitive.material, albedo, primitive.reflectance * tone, 0.0)


@kernel
def _grain(
    primitives: NDArray[np.void], layout: RoadLayout, hit: Hit, point: Vector, surface: SurfaceMaterial
) -> Grain:
    if hit.primitive == GROUND:
        finish = layout.road
        if surface.material == Material.GRASS:
            finish = layout.lawn
        elif surface.material == Material.PAVEMENT:
            finish = layout.paving
        across = point[1] - layout.curve * point[0] ** 2
        return grain_at(finish.texture.value, finish.style, finish.roughness, point[0], across)
    primitive = primitives[hit.primitive]
    x, y, _ = local_point(primitive, point)
    u, v = (x, y) if abs(hit.normal[2]) > 0.6 else (x + y, point[2])
    if primitive.texture == Texture.LEAVES:  # which have no surface to map
        u, v = point[0] + 0.7 * point[1], point[2] + 0.4 * point[1]
    texture = primitive.texture if surface.recess == 0 else Texture.PLAIN.value
    return grain_at(texture, primitive.style, primitive.roughness, u, v)


@kernel
def surface_at(
    primitives: NDArray[np.void], layout: RoadLayout, hit: Hit, point: Vector
) -> tuple[SurfaceMaterial, Grain]:
    """The surface with its texture applied, and that texture."""
    surface = _base_surface(primitives, layout, hit, point)
    grain = _grain(primitives, layout, hit, point, surface)
    return textured(surface, grain, hit.distance), grain
