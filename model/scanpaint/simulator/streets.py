"""Random streets, from country roads to city centres."""

import math
from typing import NamedTuple

import numpy as np

from scanpaint.simulator import buildings, furniture, plants
from scanpaint.simulator.ground import SIDE_STREET_HALF_WIDTH
from scanpaint.simulator.site import Site
from scanpaint.simulator.things import Facade, Layout
from scanpaint.simulator.tracing import Street

START, END = -12.0, 105.0
ABSENT = 999.0  # an x that no scanner reaches


class District(NamedTuple):
    built_share: float
    front_garden: tuple[float, float]  # depth in metres
    storeys: tuple[int, ...]
    facades: tuple[Facade, ...]
    trees: float  # per 100 m of kerb
    parked_share: float
    paved_share: float


COUNTRY = District(0.08, (6, 15), (1, 2), (Facade.HOUSE,), 5, 0.0, 0.0)
SUBURB = District(0.85, (2.5, 7), (1, 2, 2, 2, 3), (Facade.HOUSE,) * 5 + (Facade.GARAGE,), 3, 0.4, 0.3)
CENTRE = District(1.0, (0, 0.4), (2, 3, 4, 5), (Facade.HOUSE, Facade.SHOP), 2, 0.6, 1.0)
BUSINESS = District(0.7, (4, 14), (1, 2, 3, 5), (Facade.OFFICE, Facade.SHOP), 4, 0.25, 0.6)


def _random_layout(rng: np.random.Generator, district: District, painted: bool) -> Layout:
    half_width, asphalt, is_town = rng.uniform(2.8, 7), rng.uniform(0.1, 0.3), district != COUNTRY
    return Layout(
        half_width=half_width,
        curve=rng.normal(0, 0.002),
        verge=rng.choice([0, 0, rng.uniform(1, 2.5)]),
        walk=rng.uniform(1.5, 3.5) * is_town,
        kerb=rng.uniform(0.06, 0.14) * is_town,
        side_street=rng.choice([ABSENT, rng.uniform(14, 50)]),
        zebra=rng.choice([ABSENT, ABSENT, rng.uniform(8, 25)]),
        lanes=float(max(2, round(half_width / 1.9)) * (painted and rng.random() < 0.8)),
        dash_period=rng.uniform(4, 12),
        edge_line=rng.choice([-1, 0.3, 2.0 if half_width > 4.8 else 0.3]),
        paved_share=district.paved_share,
        asphalt=0.13 + 0.1 * asphalt,
        asphalt_reflectance=asphalt,
        paint_reflectance=asphalt + rng.uniform(0.12, 0.55),
        grass_reflectance=rng.uniform(0.3, 0.5),
    )


def _clear_of_junction(site: Site, along: float, margin: float) -> bool:
    return abs(along - site.layout.side_street) > SIDE_STREET_HALF_WIDTH + margin


def _plant(site: Site, along: float, across: float) -> None:
    spot, kind = site.spot(along, across), site.rng.random()
    if kind < 0.45:
        plants.bush(spot, site.between(0.7, 2.2))
    elif kind < 0.55:
        plants.conifer(spot, site.between(4, 13))
    else:
        plants.tree(spot, site.between(1.8, 5), site.between(1.0, 3))


def line_with_plots(site: Site, district: District, side: int) -> None:
    """Buildings, gardens and open land along the left (1) or right (-1) of the road."""
    layout, start = site.layout, START
    edge = layout.half_width + layout.verge + layout.walk
    while start < END:
        length = site.between(4, 9)
        along, garden = start + length, site.between(*district.front_garden)
        start += 2 * length + (site.between(2, 6) if garden > 1 else 0)
        if not _clear_of_junction(site, along, length + 2):
            continue
        if site.chance(district.built_share):
            depth, facade = site.between(4, 6), site.pick(district.facades)
            storeys = 1 if facade == Facade.GARAGE else site.pick(district.storeys)
            spot = site.spot(along, side * (edge + garden + depth), math.pi * (side < 0))
            buildings.building(spot, length, depth, storeys, facade)
            if garden > 2:
                buildings.boundary(site, along, side * (edge + 0.6), length * site.between(0.6, 1))
                _plant(site, start - 1, side * (edge + site.between(2, garden + 2)))
            continue
        if site.chance(0.25):
            plants.bank(site.spot(along, side * (edge + 8)), 2.5 * length, 8)
        for _ in range(site.rng.poisson(site.pick((1, 5)))):
            _plant(site, along + site.between(-length, length), side * (edge + site.between(2, 14)))


def _furnish(site: Site, district: District, side: int) -> None:
    layout, facing = site.layout, math.pi * (side < 0)
    kerb = layout.half_width

    def places(count: float, margin: float = 1.0) -> list[float]:
        candidates = site.rng.uniform(4, 75, site.rng.poisson(count))
        return [along for along in candidates if _clear_of_junction(site, along, margin)]

    for along in places(district.trees * site.between(0, 1.5)):
        spot = site.spot(along, side * (kerb + site.between(0.6, 1.6)))
        plants.tree(spot, site.between(2, 4.5), site.between(2.2, 3.8))
    for place in (furniture.lamp, furniture.sign):
        for along in places(1.5):
            place(site.spot(along, side * (kerb + 0.5), facing * (place is furniture.lamp)))
    if district == COUNTRY:
        for along in np.arange(0, site.pick((0, 0, 70)), 4.0):
            furniture.guard_rail(site.spot(along, side * (kerb + 0.7)))
        return
    for place in (furniture.person, furniture.bicycle, furniture.bin_or_cabinet, furniture.bollards):
        for along in places(2 if place is furniture.person else 0.8):
            across = kerb + layout.verge + site.between(0.3, layout.walk - 0.3)
            place(site.spot(along, side * across, site.rng.normal(0, 0.1)))
    for along in places(1.5 * (district == SUBURB), 6):
        spot = site.spot(along / 2, side * (kerb + layout.verge + layout.walk + 0.3))
        plants.clipped_hedge(spot, site.between(2, 6), site.between(0.9, 3))
    for along in places(1.5 * (district in (CENTRE, BUSINESS)), 6):
        buildings.stall(
            site.spot(along / 2, side * (kerb + layout.verge + layout.walk - 0.6), facing), site.between(1, 4)
        )
    parked = district.parked_share * site.between(0, 1.8)
    for along in np.arange(site.between(4, 9), 65, 5.8):
        if site.chance(parked) and _clear_of_junction(site, along, 3):
            turn = math.pi * (side > 0) + site.rng.normal(0, 0.03)
            furniture.car(site.spot(along, side * (kerb - 0.95), turn))


def close_horizon(site: Site, woods: int) -> None:
    for angle in np.linspace(-1.2, 1.2, woods) + site.rng.normal(0, 0.05, woods):
        plants.distant_wood(site.spot(125 * math.cos(angle), 125 * math.sin(angle)))


def random_street(rng: np.random.Generator, painted: bool = True) -> Street:
    """A street that runs from a little behind the origin to about 100 m along x."""
    district = (COUNTRY, SUBURB, SUBURB, SUBURB, CENTRE, CENTRE, BUSINESS)[rng.integers(7)]
    site = Site(_random_layout(rng, district, painted), rng)
    half_width = site.layout.half_width
    for side in (-1, 1):
        line_with_plots(site, district, side)
        _furnish(site, district, side)
    for along in 11 + 9 * rng.permutation(6)[: rng.poisson(1.0)]:
        across = site.between(-1, 1) * (half_width - 2.6)
        vehicle = furniture.lorry if site.chance(0.12) else furniture.car
        vehicle(site.spot(along, across, site.pick((0, 0, math.pi, site.between(0, 6.3)))))
    if site.chance(0.15):
        furniture.wire(site.spot(site.between(12, 40), 0), half_width + 0.6)
    if site.chance(0.04):
        buildings.bridge(site.spot(site.between(20, 50), 0), half_width + 2)
    close_horizon(site, int(rng.integers(1, 16)))
    return site.finished()
