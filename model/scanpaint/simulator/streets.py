"""Random streets, from country roads to city centres."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scanpaint.cloud.materials import Material
from scanpaint.simulator import fences, finishes, furniture, lots, plants, structures
from scanpaint.simulator.builder import LAYER, Placement, StreetBuilder, log_uniform
from scanpaint.simulator.ground import SIDE_STREET_HALF_WIDTH
from scanpaint.simulator.primitives import Finish, RoadLayout, Texture
from scanpaint.simulator.tracing import Street

START, END = -12.0, 105.0  # metres along x between which the road is built up
CLEAR = 4.0  # metres along x before which the road is kept free for a camera
ABSENT = 999.0  # an x that no scanner reaches


class District(NamedTuple):
    """The statistics of one kind of street."""

    uses: dict[Callable[[lots.Lot], None], float]  # with their weights
    trees: float  # per 100 m of kerb
    parked_share: float
    paved_share: float


COUNTRY = District(
    {lots.field: 5, lots.wood: 3, lots.houses: 1.5, lots.embankment: 2, lots.railway: 0.7, lots.waterside: 0.7},
    4,
    0.0,
    0.0,
)
SUBURB = District(
    {lots.houses: 10, lots.park: 1.5, lots.offices: 1, lots.embankment: 1, lots.car_park: 0.5, lots.wood: 0.5},
    3,
    0.4,
    0.3,
)
CENTRE = District(
    {lots.terrace: 10, lots.plaza: 2, lots.park: 1, lots.car_park: 1, lots.waterside: 0.5, lots.building_site: 0.3},
    2,
    0.6,
    1.0,
)
BUSINESS = District(
    {lots.offices: 5, lots.car_park: 3, lots.plaza: 2, lots.embankment: 1, lots.railway: 0.7, lots.building_site: 0.7},
    4,
    0.25,
    0.6,
)
CAMPUS = District(
    {lots.park: 5, lots.plaza: 3, lots.offices: 3, lots.waterside: 0.5, lots.embankment: 0.5}, 4, 0.2, 0.2
)
DISTRICTS = (COUNTRY, SUBURB, SUBURB, SUBURB, CENTRE, CENTRE, BUSINESS, BUSINESS, CAMPUS, CAMPUS)


def _random_layout(rng: np.random.Generator, district: District) -> RoadLayout:
    half_width = 2.5 + 6.5 * rng.random() ** 2
    asphalt = rng.uniform(0.08, 0.26)
    is_town = district != COUNTRY
    warmth = rng.normal(0.01, 0.035)
    layout = RoadLayout(
        half_width=half_width,
        curve=rng.normal(0, 0.0015) * (rng.random() < 0.6),
        verge=rng.uniform(0.7, 3.5) * (rng.random() < (0.15 if district == CENTRE else 0.5)),
        walk=log_uniform(rng, 1.2, 5) * (is_town and rng.random() < 0.92),
        kerb=rng.choice([0.02, rng.uniform(0.06, 0.17)], p=[0.15, 0.85]) * is_town,
        side_street=rng.choice([ABSENT, rng.uniform(14, 60)]),
        zebra=rng.choice([ABSENT, ABSENT, rng.uniform(8, 45)]),
        lanes=float(max(2, round(half_width / 1.9)) * (rng.random() < 0.8)),
        dash_period=rng.uniform(4, 12),
        edge_line=rng.choice([-1, 0.3, 2.0 if half_width > 4.8 else 0.3]),
        paved_share=district.paved_share,
        asphalt=(0.08 + 0.4 * asphalt) * rng.uniform(0.85, 1.2),
        asphalt_reflectance=asphalt,
        paint_reflectance=asphalt + rng.uniform(0.12, 0.55),
        # Grass is bright to lasers of 905 or 1064 nm, but may be darker than paving at 1550 nm.
        grass_reflectance=rng.uniform(0.3, 0.55) if rng.random() < 0.78 else rng.uniform(0.12, 0.3),
        road=Finish(Material.ROAD, (1 + warmth, 1.0, 1 - warmth), 1.0, Texture.ASPHALT, 0.004, rng.random()),
        centre_paint=(0.75, 0.52, 0.08) if rng.random() < 0.12 else (0.78, 0.78, 0.75),
    )
    if rng.random() < 0.06:
        layout = layout._replace(road=layout.road._replace(texture=Texture.COBBLES, roughness=0.012), lanes=0.0)
    builder = StreetBuilder(layout, rng)
    paving = finishes.paving(builder)
    return layout._replace(
        paving=paving._replace(reflectance=paving.reflectance / asphalt),
        lawn=finishes.grass(builder, 0.15 if is_town else 0.6),
    )


def clear_of_junction(builder: StreetBuilder, along: float, margin: float) -> bool:
    return abs(along - builder.layout.side_street) > SIDE_STREET_HALF_WIDTH + margin


def _beside(builder: StreetBuilder, along: float, side: int, past_kerb: float) -> Placement:
    """A place on the left (1) or right (-1) of the road, with local +y leading away from it."""
    layout = builder.layout
    return builder.at(along, side * (layout.half_width + past_kerb), math.pi * (side < 0)).moved(0, 0, z=layout.kerb)


def _add_lots(builder: StreetBuilder, district: District, side: int, span: tuple[float, float], row: int) -> None:
    layout = builder.layout
    weights = np.array(list(district.uses.values()))
    gap = SIDE_STREET_HALF_WIDTH + layout.verge + layout.walk
    longest = 15 if layout.curve else 35  # half a frontage, which is straight
    for start, end in ((span[0], min(layout.side_street - gap, span[1])), (layout.side_street + gap, span[1])):
        while end - start > 8:
            half = min(builder.uniform(9, longest), (end - start) / 2)
            use = list(district.uses)[builder.rng.choice(len(weights), p=weights / weights.sum())]
            front = _beside(builder, start + half, side, layout.verge + layout.walk + row * (lots.DEPTH + 6))
            use(lots.Lot(front, half))
            if row:
                front.moved(0, -3).cover(half + 1, 3, finishes.asphalt(builder), 4 * LAYER)
            start += 2 * half


def _vary_roadside(builder: StreetBuilder, side: int) -> None:
    """Break up the verge and the pavement with drives, paved or grassed stretches, and bare earth."""
    layout = builder.layout
    width = layout.verge + layout.walk
    for _ in builder.count(3):
        finish = builder.choice((finishes.paving, finishes.paving, finishes.grass))(builder)
        start, half = builder.uniform(START, 80), builder.uniform(1.3, 3)
        near = 0.16 * (layout.kerb > 0)
        far = builder.choice((width, layout.verge or width / 2)) or builder.uniform(0.5, 2)
        for along in start + 1.9 * half * np.arange(builder.choice((1, 1, 3, 8))):
            if clear_of_junction(builder, along, half + 3):
                _beside(builder, along, side, (near + far) / 2).cover(half, (far - near) / 2, finish, LAYER)
    if not layout.kerb:  # a ragged edge
        finish = builder.choice((finishes.soil, finishes.gravel, finishes.grass, finishes.grass))(builder)
        for along in np.arange(START, 80, 3.0):
            if clear_of_junction(builder, along, 5):
                _beside(builder, along, side, 0.3).cover(3.5, builder.uniform(0.4, 0.8), finish, 4 * LAYER, 0.5)


def _add_furniture(builder: StreetBuilder, district: District, side: int) -> None:
    layout = builder.layout

    def places(count: float, near: float, far: float) -> list[Placement]:
        candidates = builder.rng.uniform(CLEAR, 80, builder.rng.poisson(count))
        return [
            _beside(builder, x, side, builder.uniform(near, far))
            for x in candidates
            if clear_of_junction(builder, x, 1)
        ]

    for place in places(district.trees * builder.lushness * builder.uniform(0, 1.6), 0.6, 1.6):
        plants.any_tree(place, 2.2)
        if not layout.verge and layout.walk:
            place.cover(0.6, 0.55, builder.choice((finishes.soil, finishes.grass))(builder), 2 * LAYER)
    for add in (furniture.lamp, furniture.sign, furniture.post):
        for place in places(1.2, 0.4, 0.7):
            add(place)
    if builder.chance(0.22):
        height, wires, span = builder.uniform(6.5, 10), int(builder.log_uniform(2, 12)), builder.uniform(20, 35)
        for along in np.arange(builder.uniform(START, 10), 80, span):
            furniture.cables(_beside(builder, along, side, 0.5), (side * span, 0), height, wires)
    if builder.chance(0.35 if district == COUNTRY else 0.12):
        is_railing = district != COUNTRY and builder.chance(0.7)
        for along in np.arange(builder.uniform(0, 30), builder.uniform(40, 80), 4.0):
            place = _beside(builder, along, side, 0.4)
            fences.railing(place, 2, 1.0) if is_railing else furniture.guard_rail(place)
    if district == COUNTRY:
        return
    for add in (furniture.person, furniture.bicycle, furniture.bin_or_cabinet, furniture.bollards, furniture.bench):
        for place in places(2 if add is furniture.person else 0.7, layout.verge + 0.3, layout.verge + layout.walk):
            add(place.moved(0, 0, builder.rng.normal(0, 0.1)))
    for place in places(0.25, 1.5, 1.5):
        structures.shelter(place, 2, 0.7, 2.4)
    parked = district.parked_share * builder.uniform(0, 1.8)
    for along in np.arange(builder.uniform(CLEAR, 9), 80, 5.8):
        if builder.chance(parked) and clear_of_junction(builder, along, 3):
            turn = math.pi * (side > 0) + builder.rng.normal(0, 0.03)
            furniture.vehicle(builder.at(along, side * (layout.half_width - 0.95), turn))


def _add_to_road(builder: StreetBuilder) -> None:
    """Place traffic, islands, and whatever crosses overhead."""
    layout = builder.layout
    edge = layout.half_width + layout.verge + layout.walk
    for along in 11 + 9 * builder.rng.permutation(7)[: builder.rng.poisson(1.2)]:
        across = builder.uniform(-1, 1) * max(layout.half_width - 2.6, 0)
        furniture.vehicle(builder.at(along, across, builder.choice((0, 0, math.pi, builder.uniform(0, 6.3)))), 0.18)
    if layout.half_width > 5.5 and builder.chance(0.45):
        half_width, wander = builder.uniform(0.6, layout.half_width - 4.5), builder.choice((None, None, 0.0))
        for along in np.arange(builder.uniform(15, 30), 90, 20):
            if clear_of_junction(builder, along, 9):
                lots.bed(builder.at(along, 0), builder.uniform(6, 10), half_width, wander)
    for _ in builder.count(0.3):
        end = (builder.uniform(-10, 10), 2 * layout.half_width + 1.2)
        furniture.cables(
            builder.at(builder.uniform(12, 60), -end[1] / 2), end, builder.uniform(6, 9), builder.choice((1, 2, 4))
        )
    if builder.chance(0.07):
        structures.bridge(builder.at(builder.uniform(20, 55), 0, builder.rng.normal(0, 0.15)), edge)
    elif builder.chance(0.035):
        structures.tunnel(builder.at(builder.uniform(40, 55), 0), edge + 0.5, builder.uniform(8, 20))


def add_ghosts(builder: StreetBuilder) -> None:
    """Place the trails that moving vehicles and people leave in a scan: copies that are each there now and then."""
    layout = builder.layout
    for _ in range(builder.choice((1, 2, 4))):
        is_vehicle = builder.chance(0.5)
        across = (
            builder.uniform(-1, 1) * (layout.half_width - 1)
            if is_vehicle
            else builder.choice((-1, 1)) * (layout.half_width + layout.verge + layout.walk / 2)
        )
        step = builder.uniform(0.5, 2.5) if is_vehicle else builder.uniform(0.15, 0.5)
        seed, presence = builder.rng.integers(2**32), builder.uniform(0.04, 0.25)
        for along in builder.uniform(15, 50) + step * np.arange(builder.rng.integers(6, 25)):
            same = replace(builder, rng=np.random.default_rng(seed))  # shares the primitives, and repeats the object
            place = replace(same.at(along, across), presence=presence, mover=len(builder.rows))
            furniture.vehicle(place, 0.1) if is_vehicle else furniture.person(place)


def add_distant_woods(builder: StreetBuilder, woods: int) -> None:
    for angle in np.linspace(-1.2, 1.2, woods) + builder.rng.normal(0, 0.05, woods):
        plants.distant_wood(builder.at(125 * math.cos(angle), 125 * math.sin(angle)))


def lay_out(rng: np.random.Generator, span: tuple[float, float] = (START, END), rows: int = 1) -> StreetBuilder:
    """A random street with `rows` of lots on each side, over a `span` of x."""
    district = DISTRICTS[rng.integers(len(DISTRICTS))]
    builder = StreetBuilder(_random_layout(rng, district), rng, lushness=log_uniform(rng, 0.6, 2.2))
    for side in (-1, 1):
        for row in range(rows):
            _add_lots(builder, district, side, span, row)
        _vary_roadside(builder, side)
        _add_furniture(builder, district, side)
    _add_to_road(builder)
    return builder


def random_street(rng: np.random.Generator) -> Street:
    """A street that runs from a little behind the origin to about 100 m along x."""
    builder = lay_out(rng)
    add_distant_woods(builder, int(rng.integers(1, 16)))
    return builder.build()
