"""The ground's ray intersection and procedural materials: road, markings, kerbs, pavements and lawns."""

import math

from scanpaint.cloud.materials import Material
from scanpaint.runtime.kernels import kernel
from scanpaint.simulator.primitives import GROUND, MISS, Hit, RoadLayout, SurfaceMaterial, Texture
from scanpaint.simulator.vectors import Vector, advance, cell_noise, scaled, smooth_noise

MAX_DISTANCE = 250.0  # metres; a ray that hits nothing nearer shows sky
SIDE_STREET_HALF_WIDTH = 3.2  # metres
LINE_HALF_WIDTH = 0.07  # metres, of a painted line
PLOT_LENGTH = 7.0  # metres of frontage that are paved or grassed as one
CORNER_RADIUS = 3.0  # metres over which the kerb is rounded at a junction


@kernel
def _past_kerb(layout: RoadLayout, point: Vector) -> float:
    """The signed distance to the nearest kerb, in metres; negative on the road."""
    main = abs(point[1] - layout.curve * point[0] ** 2) - layout.half_width
    side = abs(point[0] - layout.side_street) - SIDE_STREET_HALF_WIDTH
    corner = max(CORNER_RADIUS - abs(main - side), 0.0) / CORNER_RADIUS
    return min(main, side) - 0.75 * corner * corner


@kernel
def hit_ground(layout: RoadLayout, origin: Vector, direction: Vector) -> Hit:
    up = (0.0, 0.0, 1.0)
    low = -origin[2] / min(direction[2], -1e-9)
    if not 0 < low < MAX_DISTANCE:
        return Hit(MAX_DISTANCE, MISS, up)
    high = max((layout.kerb - origin[2]) / direction[2], 0.0)
    above = _past_kerb(layout, advance(origin, direction, high))
    if above > 0:
        return Hit(high, GROUND, up)
    below = _past_kerb(layout, advance(origin, direction, low))
    if below <= 0:
        return Hit(low, GROUND, up)
    face = high + (low - high) * above / (above - below)
    return Hit(face, GROUND, (0.0, -math.copysign(1.0, direction[1]), 0.0))


@kernel
def _is_painted(layout: RoadLayout, x: float, across: float) -> bool:
    if layout.lanes == 0 or abs(across) > layout.half_width - 0.1:
        return False
    if abs(x - layout.zebra) < 3.0:
        return abs(x - layout.zebra) < 1.7 and across % 1.0 < 0.5
    usable = layout.half_width - max(layout.edge_line, 0.0)
    if layout.edge_line > 0 and abs(abs(across) - usable) < LINE_HALF_WIDTH:
        return abs(x - layout.side_street) > SIDE_STREET_HALF_WIDTH or x % 1.0 < 0.5
    if abs(across) > usable - 0.5:
        is_bay = layout.edge_line > 1.5 and abs(across) > usable
        return is_bay and x % 5.8 < 2 * LINE_HALF_WIDTH
    lane = 2 * usable / layout.lanes
    in_lane = (across + usable) % lane
    if min(in_lane, lane - in_lane) < LINE_HALF_WIDTH:
        return x % layout.dash_period < 0.45 * layout.dash_period
    to_tip = layout.side_street - 9 - x  # arrows announce the junction
    arrow = 0.22 * to_tip if to_tip < 1.6 else LINE_HALF_WIDTH
    return 0 < to_tip < 4.5 and abs(in_lane - lane / 2) < arrow


@kernel
def _road_surface(layout: RoadLayout, x: float, across: float, past_kerb: float) -> SurfaceMaterial:
    wear = smooth_noise(0.15 * x, 0.6 * across, 0.0)
    if _is_painted(layout, x, across):
        reflectance = layout.paint_reflectance * (1 + 0.12 * wear)
        paint = layout.centre_paint if abs(across) < 0.3 and abs(x - layout.zebra) > 3 else (0.78, 0.78, 0.75)
        return SurfaceMaterial(Material.MARKING.value, paint, reflectance, 0.0)
    tone = (1 + 0.1 * wear) * (1 - 0.06 * math.cos(3.6 * across))  # wheel tracks
    if cell_noise(x / 5.0, across / 1.7, layout.asphalt * 999) < 0.04:
        tone *= 0.8  # a repair
    if past_kerb > -0.25:
        tone *= 0.82  # the gutter
    albedo = scaled(layout.road.albedo, layout.asphalt * tone)
    return SurfaceMaterial(Material.ROAD.value, albedo, layout.asphalt_reflectance * tone, 0.0)


@kernel
def ground_surface(layout: RoadLayout, point: Vector) -> SurfaceMaterial:
    x, y, z = point
    across = y - layout.curve * x * x
    past_kerb = _past_kerb(layout, point)
    if past_kerb <= 0 and z < 0.004:
        return _road_surface(layout, x, across, past_kerb)
    stone = layout.asphalt_reflectance * layout.paving.reflectance
    if past_kerb < 0.16 and layout.kerb > 0:
        return SurfaceMaterial(Material.PAVEMENT.value, (0.38, 0.375, 0.36), stone * 1.15, 0.0)
    plot = cell_noise(x / PLOT_LENGTH, math.copysign(1.0, across), layout.asphalt * 999)
    is_walk = layout.verge <= past_kerb < layout.verge + layout.walk
    if is_walk or (plot < layout.paved_share and layout.verge <= past_kerb < 25):
        slab = cell_noise(x * 2, across * 2, 0.0) if layout.paving.texture == Texture.PLAIN else 0.5
        tone = 0.92 + 0.16 * slab + 0.06 * smooth_noise(0.3 * x, 0.3 * y, 0.0)
        return SurfaceMaterial(Material.PAVEMENT.value, scaled(layout.paving.albedo, tone), stone * tone, 0.0)
    lush = smooth_noise(0.5 * x, 0.5 * y, 0.0) if layout.lawn.texture == Texture.PLAIN else 0.0
    red, green, blue = layout.lawn.albedo
    albedo = (red - 0.012 * lush, green + 0.015 * lush, blue)
    return SurfaceMaterial(Material.GRASS.value, albedo, layout.grass_reflectance * (1 + 0.15 * lush), 0.0)
