"""Houses, shops, offices, garages and what bounds their plots. Local -y faces the street."""

from scanpaint.simulator import plants
from scanpaint.simulator.site import Finish, Site, Spot
from scanpaint.simulator.surfaces import STOREY
from scanpaint.simulator.things import Facade, Material, Shape

# Colour follows reflectance, which is all that the generator has to tell houses apart by.
WALLS = (
    Finish(Material.WALL, (0.27, 0.135, 0.095), 0.22),
    Finish(Material.WALL, (0.42, 0.3, 0.22), 0.32),
    Finish(Material.WALL, (0.56, 0.47, 0.32), 0.42),
    Finish(Material.WALL, (0.6, 0.55, 0.45), 0.5),
    Finish(Material.WALL, (0.63, 0.61, 0.56), 0.56),
    Finish(Material.WALL, (0.66, 0.66, 0.65), 0.64),
)
CONCRETE = Finish(Material.WALL, (0.4, 0.39, 0.36), 0.35)
TILES = Finish(Material.ROOF, (0.23, 0.09, 0.055), 0.38)
SLATE = Finish(Material.ROOF, (0.075, 0.075, 0.085), 0.14)
RAILING = Finish(Material.METAL, (0.06, 0.065, 0.07), 0.15)
PICKETS = Finish(Material.WOOD, (0.26, 0.16, 0.09), 0.4)
AWNING = Finish(Material.SIGN, (0.25, 0.05, 0.04), 0.5)


def _pitched_roof(spot: Spot, length: float, depth: float, eaves: float, wall: Finish) -> None:
    site = spot.site
    cover, rise = site.pick((TILES, TILES, SLATE)), depth * site.between(0.3, 0.48)
    spot.add(Shape.GABLE, (0, 0, eaves + rise), (length + 0.02, depth, rise), wall)
    spot.add(Shape.GABLE, (0, 0, eaves + rise + 0.06), (length - 0.02, depth + 0.5, rise + 0.12), cover)
    chimney = (site.between(-0.7, 0.7) * length, 0.6, eaves + 2 * rise)
    spot.add(Shape.BOX, chimney, (0.3, 0.3, 0.8), WALLS[0])


def building(spot: Spot, length: float, depth: float, storeys: int, facade: Facade) -> None:
    """`length` and `depth` are half sizes."""
    site, eaves = spot.site, storeys * STOREY + 0.1
    wall, bay = site.pick(WALLS), site.between(2.2, 3.3)
    spot.add(Shape.BOX, (0, 0, eaves / 2), (length, depth, eaves / 2), wall, bay, facade)
    if facade in (Facade.OFFICE, Facade.GARAGE) or site.chance(0.12):
        spot.add(Shape.BOX, (0, 0, eaves + 0.15), (length + 0.2, depth + 0.2, 0.15), CONCRETE)
    elif length < 6 and site.chance(0.5):  # the gable faces the street
        _pitched_roof(Spot(site, spot.x, spot.y, -spot.sin, spot.cos), depth, length, eaves, wall)
    else:
        _pitched_roof(spot, length, depth, eaves, wall)
    spot.rod((length - 0.2, -depth - 0.08, 0), (length - 0.2, -depth - 0.08, eaves), 0.05, RAILING)
    if facade == Facade.SHOP and site.chance(0.6):
        spot.add(Shape.GABLE, (0, -depth, 2.9), (0.7 * length, 1.4, 0.25), AWNING)
    if facade == Facade.HOUSE and site.chance(0.35):
        x = site.between(-0.5, 0.5) * length
        for storey in range(1, storeys):
            spot.add(Shape.BOX, (x, -depth - 0.6, storey * STOREY + 0.4), (1.5, 0.6, 0.5), wall)


def boundary(site: Site, along: float, across: float, length: float) -> None:
    """A hedge, wall or fence of half length `length`."""
    spot, height, kind = site.spot(along, across), site.between(0.8, 1.9), site.rng.random()
    centre = (0, 0, height / 2)
    if kind < 0.4:
        plants.hedge(spot, length, height + 0.2)
    elif kind < 0.6:
        spot.add(Shape.BOX, centre, (length, 0.12, height / 2), site.pick((CONCRETE, *WALLS)))
    elif kind < 0.7:
        spot.add(Shape.BOX, centre, (length, 0.03, height / 2), PICKETS)
    else:
        finish, spacing = site.pick(((PICKETS, 0.1), (RAILING, 0.18)))
        spot.add(Shape.FENCE, centre, (length, 0.02, height / 2), finish, spacing)
        spot.add(Shape.BOX, (0, 0, 0.2), (length, 0.1, 0.2), CONCRETE)


def stall(spot: Spot, half_length: float) -> None:
    """Crates and posts under an awning: clutter that is not a bush."""
    site = spot.site
    spot.add(Shape.BOX, (0, 0, site.between(2.1, 2.6)), (half_length, 1.2, 0.05), site.pick((AWNING, *WALLS)))
    for x, y in site.rng.uniform((-half_length, -1), (half_length, 1), (int(14 * half_length), 2)):
        finish = site.pick((PICKETS, RAILING, CONCRETE, *WALLS))
        spot.add(Shape.BOX, (x, y, site.between(0, 1.5 + y)), site.rng.uniform(0.08, 0.3, 3), finish)
        if site.chance(0.15):
            spot.rod((x, y, 0), (x, y, 2.2), 0.03, RAILING)


def bridge(spot: Spot, half_span: float) -> None:
    spot.add(Shape.BOX, (0, 0, 5.6), (3.5, half_span + 25, 0.6), CONCRETE)
    for side in (-1, 1):
        spot.add(Shape.BOX, (0, side * (half_span + 0.6), 2.5), (3, 0.5, 2.5), CONCRETE)
