"""The demo: one fixed street with its mobile scan and camera poses."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from scanpaint.camera import Camera, Lens
from scanpaint.cloud.materials import Material
from scanpaint.simulator import buildings, furniture, plants, scanners, streets
from scanpaint.simulator.builder import StreetBuilder
from scanpaint.simulator.primitives import Facade, RoadLayout
from scanpaint.simulator.rendering import gamma_encode
from scanpaint.simulator.tracing import Street

SEED = 5
LENS = Lens(768, 384, 520.0, 520.0, 384.0, 192.0)
LANE = -1.4  # the survey van's offset, in metres left of the centre line
LAYOUT = RoadLayout(
    half_width=5.0,
    curve=0.0012,
    verge=1.5,
    walk=2.0,
    kerb=0.12,
    side_street=58.0,
    zebra=33.0,
    lanes=2.0,
    dash_period=6.0,
    edge_line=2.0,
    paved_share=0.2,
    asphalt=0.15,
    asphalt_reflectance=0.17,
    paint_reflectance=0.7,
    grass_reflectance=0.42,
)
# ASPRS classes: 1 unclassified, 2 ground, 3 and 5 low and high vegetation, 6 building, 11 road.
ASPRS = {
    Material.ROAD: 11,
    Material.MARKING: 11,
    Material.PAVEMENT: 2,
    Material.GRASS: 3,
    Material.FOLIAGE: 5,
    Material.EVERGREEN: 5,
    Material.WALL: 6,
    Material.ROOF: 6,
}


@dataclass(frozen=True)
class DemoStreet:
    xyz: NDArray[np.float64]  # N×3, metres; the road is at z = 0
    intensity: NDArray[np.uint16]
    classification: NDArray[np.uint8]  # ASPRS
    colours: NDArray[np.uint8]  # N×3, each point's true colour in even light
    cameras: list[Camera]
    street: Street


def _plant(builder: StreetBuilder, along: float, across: float) -> None:
    place = builder.at(along, across)
    kind = builder.rng.random()
    if kind < 0.45:
        plants.bush(place, builder.uniform(0.7, 2.2))
    elif kind < 0.55:
        plants.conifer(place, builder.uniform(4, 13))
    else:
        plants.tree(place, builder.uniform(1.8, 5), builder.uniform(1.0, 3))


def _add_houses(builder: StreetBuilder, side: int) -> None:
    """Place houses and gardens along the left (1) or right (-1) of the road."""
    edge = LAYOUT.half_width + LAYOUT.verge + LAYOUT.walk
    start = streets.START
    while start < streets.END:
        length = builder.uniform(4, 9)
        along = start + length
        garden = builder.uniform(2.5, 7)
        start += 2 * length + builder.uniform(2, 6)
        if streets.clear_of_junction(builder, along, length + 2):
            builder.rng.random()  # the seed's street depends on this draw
            depth = builder.uniform(4, 6)
            facade = builder.choice((Facade.HOUSE,) * 5 + (Facade.GARAGE,))
            storeys = 1 if facade == Facade.GARAGE else builder.choice((1, 2, 2, 2, 3))
            place = builder.at(along, side * (edge + garden + depth), math.pi * (side < 0))
            buildings.building(place, length, depth, storeys, facade)
            buildings.boundary(builder.at(along, side * (edge + 0.6)), length * builder.uniform(0.6, 1))
            _plant(builder, start - 1, side * (edge + builder.uniform(2, garden + 2)))


def _build(rng: np.random.Generator) -> Street:
    builder = StreetBuilder(LAYOUT, rng)
    for side in (-1, 1):
        _add_houses(builder, side)
    for along, side in ((21.0, -1), (24, 1), (39, -1), (45, 1), (68, -1), (72, 1), (88, -1)):
        plants.tree(builder.at(along, side * 5.9), builder.uniform(2.6, 3.4), 2.8)
    for along, side in ((14.5, -1), (14.5, 1), (20.3, 1), (26.1, 1), (43.5, -1), (49.3, -1), (49.3, 1)):
        furniture.car(builder.at(along, side * 4.05, math.pi * (side > 0)))
    for along in (12, 36, 64):
        furniture.lamp(builder.at(along, 5.5))
    furniture.sign(builder.at(30.5, -5.5))
    furniture.person(builder.at(31, 7.2))
    furniture.bicycle(builder.at(23, -7.9))
    streets.add_distant_woods(builder, 14)
    return builder.build()


def demo_street(pulses: int = 1_400_000) -> DemoStreet:
    """A suburban street as a survey van scans it. About three pulses in four give a point."""
    rng = np.random.default_rng(SEED)
    street = _build(rng)
    along = rng.triangular(-4, 6, 85, pulses)
    fired = scanners.mobile(rng, street, LANE, (-2.0, 2.0), along)
    scan = scanners.scan(rng, street, fired, scanners.Receiver(levels=30_000))
    classes = np.array([ASPRS.get(material, 1) for material in Material], np.uint8)
    cameras = []
    for number, x in enumerate(np.arange(8) * 4.0):
        eye = (x, LANE + LAYOUT.curve * x**2, 1.9)
        yaw = 90 - math.degrees(math.atan(2 * LAYOUT.curve * x))
        cameras.append(Camera.from_angles(f"view-{number:02}", eye, 0, 2.5, yaw, LENS))
    intensity = scan.intensity.clip(0, 65535).astype(np.uint16)
    return DemoStreet(scan.xyz, intensity, classes[scan.material], gamma_encode(scan.albedo), cameras, street)
