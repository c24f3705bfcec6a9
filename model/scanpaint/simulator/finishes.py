"""Random finishes: the colours, reflectances and textures that things have in real streets."""

from scanpaint.cloud.materials import Material
from scanpaint.simulator.builder import StreetBuilder
from scanpaint.simulator.primitives import Finish, Texture

# Colours in even daylight, as sRGB. They are repeated to make them likelier.
PLASTERS = "d9d6cf e0ddd6 cfcac0 d6cbb4 d8c8a4 c9b48f d4b878 c9a58c b98a6c aaa9a5 8f9092 b4bfc4 b3b9a4 6a6c70 d9d6cf"
BRICKS = "8f5843 7d4a3c a06a4e 6b4a40 ab8a66 b49f7e 8a7d70 96604c"
CONCRETES = "a5a29b 94928d b5b1a7 83817c a79f90"
ROOFS = "a05f44 8c4f3a b37452 6e4a3e 55504e 45474c 626468 7b7672 4d4541"
FLAT_ROOFS = "5c5c5e 7d7c7a a3a19c c4c4c2 47474a 8a8378"
PAVINGS = "9c9890 8c8984 aaa59a b5ae9f 777675 6a6968 a39684 957468 9c9890"
SOILS = "7d6a55 6a5846 97836a ab9a7e 57493c 8c6b50"
GRASSES = "5c7038 66783c 526a34 6f7c42 7c8248 4d6436 8c8a56 60763a"
LEAVES = "4f6834 587038 466030 62763a 4a6238 56682f 6a7a40"
NEEDLES = "384e34 3e5438 34482f 465c40"
BARKS = "51463b 5f5548 433b34 6e665a 8c867a"
METALS = "8d9092 a5a8aa 6c6f72 35373a 26282a 2f4636 c9cacb"
CARS = "d9dadb d9dadb cfd0cf a3a6aa a8a294 74777c 4a4d52 1c1d20 1c1d20 24262b 1f2e52 35588f 8f1c1c 5c1a20 2e4438"
PAINTS = "a82a24 1f4c94 23633c d9b02c d8d6d0 2a2a2c c8682a 6b4a34 8a8d90 d8d6d0 4a3a30"


def _finish(
    builder: StreetBuilder,
    material: Material,
    colours: str,
    reflectance: float | None = None,
    texture: Texture = Texture.PLAIN,
    roughness: float = 0.0,
) -> Finish:
    """One of the colours, a little varied. Unless it is given, the reflectance loosely follows the colour's red."""
    tone = builder.uniform(0.85, 1.12)
    red, green, blue = (
        (level / 255) ** 2.2 * tone * builder.uniform(0.97, 1.03)
        for level in bytes.fromhex(builder.choice(colours.split()))
    )
    if reflectance is None:
        reflectance = (0.04 + 0.7 * red**0.7) * builder.log_uniform(0.6, 1.3)
    return Finish(material, (red, green, blue), reflectance, texture, roughness, builder.uniform(0.01, 1))


def wall(builder: StreetBuilder) -> Finish:
    """Plaster, brick, rubble, cladding or concrete."""
    colours, texture, roughness = builder.choice(
        ((PLASTERS, Texture.PLASTER, 0.002),) * 5
        + ((BRICKS, Texture.BRICKS, 0.006),) * 3
        + ((CONCRETES, Texture.PLASTER, 0.04), (PLASTERS, Texture.RIBS, 0.02), (CONCRETES, Texture.SLABS, 0.01))
    )
    return _finish(builder, Material.WALL, colours, None, texture, roughness * builder.uniform(0.5, 1.5))


def concrete(builder: StreetBuilder, material: Material = Material.PAVEMENT) -> Finish:
    return _finish(builder, material, CONCRETES, None, Texture.PLASTER, 0.002)


def roof(builder: StreetBuilder) -> Finish:
    return _finish(builder, Material.ROOF, ROOFS, None, builder.choice((Texture.COBBLES, Texture.RIBS)), 0.015)


def flat_roof(builder: StreetBuilder) -> Finish:
    texture = builder.choice((Texture.ASPHALT, Texture.GRAVEL, Texture.RIBS))
    return _finish(builder, Material.ROOF, FLAT_ROOFS, None, texture, 0.01)


def asphalt(builder: StreetBuilder, material: Material = Material.ROAD) -> Finish:
    reflectance = builder.layout.asphalt_reflectance * builder.log_uniform(0.75, 1.4)
    return _finish(builder, material, "68686a 5a5a5d 777675", reflectance, Texture.ASPHALT, 0.004)


def gravel(builder: StreetBuilder, roughness: float = 0.008) -> Finish:
    return _finish(builder, Material.PAVEMENT, PAVINGS, builder.uniform(0.15, 0.4), Texture.GRAVEL, roughness)


def paving(builder: StreetBuilder) -> Finish:
    """Slabs, cobbles, concrete, asphalt or gravel: from darker than the road to brighter than grass."""
    texture, roughness = builder.choice(
        ((Texture.SLABS, 0.003),) * 3
        + ((Texture.COBBLES, 0.004), (Texture.COBBLES, 0.012), (Texture.GRAVEL, 0.006))
        + ((Texture.PLASTER, 0.001), (Texture.ASPHALT, 0.003))
    )
    finish = _finish(builder, Material.PAVEMENT, PAVINGS, None, texture, roughness)
    return finish._replace(reflectance=finish.reflectance * builder.layout.asphalt_reflectance * 5)


def grass(builder: StreetBuilder, rough: float = 0.2) -> Finish:
    """A mown lawn or, with the chance `rough`, a meadow."""
    height = builder.log_uniform(0.12, 0.45) if builder.chance(rough) else builder.log_uniform(0.025, 0.12)
    reflectance = builder.layout.grass_reflectance * builder.log_uniform(0.85, 1.18)
    return _finish(builder, Material.GRASS, GRASSES, reflectance, Texture.TURF, height)


def soil(builder: StreetBuilder, ploughed: bool = False) -> Finish:
    texture, roughness = (Texture.FURROWS, 0.06) if ploughed else (Texture.GRAVEL, builder.log_uniform(0.004, 0.025))
    return _finish(builder, Material.SOIL, SOILS, builder.uniform(0.15, 0.4), texture, roughness)


def water(builder: StreetBuilder) -> Finish:
    return _finish(builder, Material.WATER, "33433f 3a4a52 4a4e3c", builder.log_uniform(0.02, 0.15))


def foliage(builder: StreetBuilder, evergreen: bool = False) -> Finish:
    material, colours = (Material.EVERGREEN, NEEDLES) if evergreen else (Material.FOLIAGE, LEAVES)
    reflectance = builder.layout.grass_reflectance * builder.uniform(0.55, 1.1)
    return _finish(builder, material, colours, reflectance, Texture.LEAVES)


def bark(builder: StreetBuilder) -> Finish:
    return _finish(builder, Material.WOOD, BARKS, builder.uniform(0.2, 0.45), Texture.PLASTER, 0.012)


def timber(builder: StreetBuilder) -> Finish:
    return _finish(builder, Material.FURNITURE, SOILS, builder.uniform(0.25, 0.5), Texture.RIBS, 0.01)


def metal(builder: StreetBuilder, material: Material = Material.FURNITURE) -> Finish:
    return _finish(builder, material, METALS)


def paint(builder: StreetBuilder, material: Material = Material.FURNITURE) -> Finish:
    return _finish(builder, material, PAINTS, builder.uniform(0.4, 1.5) if material == Material.SIGN else None)


def car_paint(builder: StreetBuilder) -> Finish:
    finish = _finish(builder, Material.VEHICLE, CARS)
    return finish._replace(reflectance=finish.reflectance * builder.log_uniform(0.2, 1))  # gloss mirrors pulses away
