"""Trees, vehicles and buildings are found whole, and keep their ids in any tile."""

from dataclasses import replace

import numpy as np
import pytest

from scanpaint.cloud import Cloud, Material, Samples, objects, partition
from scanpaint.cloud.objects import find_objects
from scanpaint.cloud.scene import prepare_scene
from scenes import grid
from survey_files import UTM


def box(low, high, material):
    """Its sides and top."""
    rng = np.random.default_rng(0)
    size = np.subtract(high, low)
    xyz = rng.uniform(low, high, (int(60 * (size @ np.roll(size, 1))), 3))
    face = rng.integers(5, size=len(xyz))
    xyz[np.arange(len(xyz)), face % 3] = np.array([*high, *low])[face]
    return xyz, np.full(len(xyz), material)


def joined(*things):
    return tuple(map(np.concatenate, zip(*things, strict=True)))


def tree(x, y, radius, material=Material.FOLIAGE):
    crown = np.random.default_rng(0).normal(size=(2500, 3))
    crown = crown / np.linalg.norm(crown, axis=1, keepdims=True) * radius + (x, y, 2.5 + radius)
    return joined((crown, np.full(len(crown), material)), box((x, y, 0), (x + 0.3, y + 0.3, 3), Material.WOOD))


def car(x, y):
    body = box((x, y, 0.3), (x + 4.4, y + 1.8, 0.9), Material.VEHICLE)
    cabin = box((x + 1, y + 0.1, 0.9), (x + 3.6, y + 1.7, 1.4), Material.GLASS)
    roof = box((x + 1.2, y + 0.1, 1.4), (x + 3.4, y + 1.7, 1.5), Material.VEHICLE)
    return joined(body, cabin, roof, box((x + 0.5, y, 0), (x + 1.1, y + 0.2, 0.6), Material.TYRE))


def house(x, y, length, height):
    walls = box((x, y, 0), (x + length, y + 8, height), Material.WALL)
    roof = box((x, y - 0.3, height), (x + length, y + 8.3, height + 0.2), Material.ROOF)
    return joined(walls, roof, box((x + 2, y, 1), (x + 4, y + 0.1, 2.2), Material.GLASS))


def without_ends(thing):
    xyz, material = thing
    kept = (xyz[:, 0] > xyz[:, 0].min()) & (xyz[:, 0] < xyz[:, 0].max())
    return xyz[kept], material[kept]


def ids_of(xyz, material):
    scene = prepare_scene(Cloud.from_points(xyz + UTM, np.ones(len(xyz))), fit_planes=False)
    return find_objects(replace(scene, material=material.astype(np.uint8)[scene.order]))[scene.order.argsort()]


def on_a_road(things):
    road = grid(np.arange(-10, max(xyz[:, 0].max() for xyz, _ in things) + 10, 0.5), np.arange(-10, 20, 0.5), [0])
    return joined(*things, (road, np.full(len(road), Material.ROAD)))


@pytest.mark.parametrize(
    "things",
    [
        [tree(0, 0, 3), car(8, -1), house(20, 0, 12, 6)],
        [tree(0, 0, 3), tree(5.7, 0, 3, Material.EVERGREEN), tree(11.8, 0.5, 3.3)],
        [car(4.9 * n, 0) for n in range(5)],
        [car(0, -2.2), house(0, 0, 12, 6), tree(15, 4, 3)],
        [without_ends(house(7.5 * n, 0, 7.5, (6, 9, 12)[n % 3])) for n in range(7)],
        [box((0, 0, 0.3), (12, 2.5, 3.1), Material.VEHICLE), box((0, 9, 0), (26, 9.2, 8), Material.WALL)],
    ],
    ids=["apart", "touching crowns", "bumper to bumper", "against a house", "terrace", "bus and long wall"],
)
def test_each_thing_is_one_object_with_its_glass_tyres_and_wood(things):
    *found, road = np.split(ids_of(*on_a_road(things)), np.cumsum([len(xyz) for xyz, _ in things]))
    assert not road.any()
    commonest = [np.sort(ids)[len(ids) // 2] for ids in found]
    assert 0 not in commonest and len(set(commonest)) == len(things)
    assert min((ids == one).mean() for ids, one in zip(found, commonest, strict=True)) > 0.75
    assert set(np.concatenate(found)) == set(commonest)


@pytest.fixture(scope="module")
def street():
    wall = box((0, 12, 0), (160, 12.2, 4), Material.WALL)
    trees = [tree(x, 5, 2.5 + x % 3 / 2) for x in range(0, 160, 5)]
    return on_a_road([wall, *trees, *(car(x, -3) for x in np.arange(0, 160, 4.9))])


def test_a_long_wall_is_split_into_long_pieces(street):
    xyz, material = street
    is_wall = material == Material.WALL
    along = ids_of(*street)[is_wall][xyz[is_wall, 0].argsort()]
    assert 4 <= len(set(along)) <= 12
    assert np.sort(np.unique(along, return_counts=True)[1])[1] > len(along) * 8 / 160


@pytest.mark.parametrize("cut", [50, 70, 90])
def test_a_tile_has_the_same_ids_away_from_its_edge(street, cut):
    xyz, material = street
    tile = xyz[:, 0] > cut
    far = xyz[tile, 0] > cut + 30
    assert (ids_of(xyz[tile], material[tile])[far] == ids_of(*street)[tile][far]).mean() > 0.999


def test_parts_do_not_show(street, monkeypatch):
    whole = ids_of(*street)
    monkeypatch.setattr(partition, "PART", 30_000)
    monkeypatch.setattr(objects, "_CELLS_AT_ONCE", 1000)
    np.testing.assert_array_equal(ids_of(*street), whole)


def test_a_scene_without_objects_and_a_lone_point_have_none():
    xyz = grid(np.arange(10.0), np.arange(10.0), [0])
    material = np.full(len(xyz), Material.ROAD)
    assert not ids_of(xyz, material).any()
    material[0] = Material.GLASS
    assert not ids_of(xyz, material).any()


def test_ground_and_vegetation_follow_the_class_and_then_the_material():
    cases = [
        (Material.PAVEMENT, 1, "ground"),
        (Material.GRASS, 0, "ground"),
        (Material.WOOD, 1, "vegetation"),
        (Material.WALL, 1, None),
        (Material.FOLIAGE, 2, "ground"),
        (Material.ROAD, 6, None),
        (Material.GRASS, 3, "vegetation"),
    ]
    material, classes, expected = map(np.array, zip(*cases, strict=True))
    xyz = grid(np.arange(len(cases)), [0], [0])
    scene = prepare_scene(Cloud.from_points(xyz, np.ones(len(xyz)), classes), fit_planes=False)
    samples = Samples.of_points(replace(scene, material=material.astype(np.uint8)[scene.order]))
    np.testing.assert_array_equal(samples.is_ground, expected[scene.order] == "ground")
    np.testing.assert_array_equal(samples.is_vegetation, expected[scene.order] == "vegetation")
