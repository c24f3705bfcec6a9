"""Procedural buildings, fences, stalls and bridges. Local -y faces the street."""

from scanpaint.cloud.materials import Material
from scanpaint.simulator import plants
from scanpaint.simulator.builder import Placement
from scanpaint.simulator.primitives import Facade, ShapeType, SurfaceMaterial
from scanpaint.simulator.surfaces import STOREY

# Colour follows reflectance, which is all that the generator has to tell houses apart by.
WALLS = (
    SurfaceMaterial(Material.WALL, (0.27, 0.135, 0.095), 0.22),
    SurfaceMaterial(Material.WALL, (0.42, 0.3, 0.22), 0.32),
    SurfaceMaterial(Material.WALL, (0.56, 0.47, 0.32), 0.42),
    SurfaceMaterial(Material.WALL, (0.6, 0.55, 0.45), 0.5),
    SurfaceMaterial(Material.WALL, (0.63, 0.61, 0.56), 0.56),
    SurfaceMaterial(Material.WALL, (0.66, 0.66, 0.65), 0.64),
)
CONCRETE = SurfaceMaterial(Material.WALL, (0.4, 0.39, 0.36), 0.35)
TILES = SurfaceMaterial(Material.ROOF, (0.23, 0.09, 0.055), 0.38)
SLATE = SurfaceMaterial(Material.ROOF, (0.075, 0.075, 0.085), 0.14)
RAILING = SurfaceMaterial(Material.FURNITURE, (0.06, 0.065, 0.07), 0.15)
PICKETS = SurfaceMaterial(Material.WOOD, (0.26, 0.16, 0.09), 0.4)
AWNING = SurfaceMaterial(Material.SIGN, (0.25, 0.05, 0.04), 0.5)


def _pitched_roof(place: Placement, length: float, depth: float, eaves: float, wall: SurfaceMaterial) -> None:
    roofing = place.builder.choice((TILES, TILES, SLATE))
    rise = depth * place.builder.uniform(0.3, 0.48)
    place.add(ShapeType.GABLE, (0, 0, eaves + rise), (length + 0.02, depth, rise), wall)
    place.add(ShapeType.GABLE, (0, 0, eaves + rise + 0.06), (length - 0.02, depth + 0.5, rise + 0.12), roofing)
    chimney = (place.builder.uniform(-0.7, 0.7) * length, 0.6, eaves + 2 * rise)
    place.add(ShapeType.BOX, chimney, (0.3, 0.3, 0.8), WALLS[0])


def building(place: Placement, length: float, depth: float, storeys: int, facade: Facade) -> None:
    """A house, shop, office or garage with its roof. `length` and `depth` are half sizes, in metres."""
    builder = place.builder
    eaves = storeys * STOREY + 0.1
    wall = builder.choice(WALLS)
    place.add(ShapeType.BOX, (0, 0, eaves / 2), (length, depth, eaves / 2), wall, builder.uniform(2.2, 3.3), facade)
    if facade in (Facade.OFFICE, Facade.GARAGE) or builder.chance(0.12):
        place.add(ShapeType.BOX, (0, 0, eaves + 0.15), (length + 0.2, depth + 0.2, 0.15), CONCRETE)
    elif length < 6 and builder.chance(0.5):  # the gable faces the street
        _pitched_roof(Placement(builder, place.x, place.y, -place.sin, place.cos), depth, length, eaves, wall)
    else:
        _pitched_roof(place, length, depth, eaves, wall)
    place.cylinder((length - 0.2, -depth - 0.08, 0), (length - 0.2, -depth - 0.08, eaves), 0.05, RAILING)
    if facade == Facade.SHOP and builder.chance(0.6):
        place.add(ShapeType.GABLE, (0, -depth, 2.9), (0.7 * length, 1.4, 0.25), AWNING)
    if facade == Facade.HOUSE and builder.chance(0.35):
        x = builder.uniform(-0.5, 0.5) * length
        for storey in range(1, storeys):
            place.add(ShapeType.BOX, (x, -depth - 0.6, storey * STOREY + 0.4), (1.5, 0.6, 0.5), wall)


def boundary(place: Placement, length: float) -> None:
    """A hedge, wall or fence of half length `length`."""
    builder = place.builder
    height = builder.uniform(0.8, 1.9)
    kind = builder.rng.random()
    centre = (0, 0, height / 2)
    if kind < 0.4:
        plants.hedge(place, length, height + 0.2)
    elif kind < 0.6:
        place.add(ShapeType.BOX, centre, (length, 0.12, height / 2), builder.choice((CONCRETE, *WALLS)))
    elif kind < 0.7:
        place.add(ShapeType.BOX, centre, (length, 0.03, height / 2), PICKETS)
    else:
        surface, spacing = builder.choice(((PICKETS, 0.1), (RAILING, 0.18)))
        place.add(ShapeType.FENCE, centre, (length, 0.02, height / 2), surface, spacing)
        place.add(ShapeType.BOX, (0, 0, 0.2), (length, 0.1, 0.2), CONCRETE)


def stall(place: Placement, half_length: float) -> None:
    """Crates and posts under an awning: clutter that is not a bush."""
    builder = place.builder
    height = builder.uniform(2.1, 2.6)
    place.add(ShapeType.BOX, (0, 0, height), (half_length, 1.2, 0.05), builder.choice((AWNING, *WALLS)))
    for x, y in builder.rng.uniform((-half_length, -1), (half_length, 1), (int(14 * half_length), 2)):
        surface = builder.choice((PICKETS, RAILING, CONCRETE, *WALLS))
        place.add(ShapeType.BOX, (x, y, builder.uniform(0, 1.5 + y)), builder.rng.uniform(0.08, 0.3, 3), surface)
        if builder.chance(0.15):
            place.cylinder((x, y, 0), (x, y, 2.2), 0.03, RAILING)


def bridge(place: Placement, half_span: float) -> None:
    place.add(ShapeType.BOX, (0, 0, 5.6), (3.5, half_span + 25, 0.6), CONCRETE)
    for side in (-1, 1):
        place.add(ShapeType.BOX, (0, side * (half_span + 0.6), 2.5), (3, 0.5, 2.5), CONCRETE)
