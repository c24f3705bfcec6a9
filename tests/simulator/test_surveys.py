import numpy as np
import pytest
from scipy.spatial import KDTree

from scanpaint.cloud.materials import Material
from scanpaint.simulator import finishes, lots, random_scan, streets, structures
from scanpaint.simulator.builder import StreetBuilder
from scanpaint.simulator.demo import LAYOUT, demo_street
from scanpaint.simulator.scanners import Pulses, Receiver, scan
from scanpaint.simulator.surveys import PLATFORMS

EXACT = Receiver(range_noise=0)


def empty_street(seed=0):
    return StreetBuilder(LAYOUT._replace(curve=0.0), np.random.default_rng(seed))


def probe(builder, origins, direction=(0, 0, -1.0)):
    origins = np.array(origins, float)
    pulses = Pulses(origins, np.tile(direction, (len(origins), 1)), np.ones(len(origins)))
    return scan(builder.rng, builder.build(), pulses, EXACT)


def from_above(builder, low, high, count=4000):
    return probe(builder, builder.rng.uniform((*low, 50), (*high, 50), (count, 3)))


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_platform_scans_ground_and_what_stands_on_it(platform):
    found = random_scan(np.random.default_rng(3), platform, pulses=20_000)
    assert len(found.xyz) == len(found.intensity) == len(found.material) > 2000
    assert np.isfinite(found.xyz).all()
    assert found.intensity.min() >= 0
    assert Material.ROAD in found.material
    assert np.isin(found.material, (Material.WALL, Material.FOLIAGE)).any()
    assert (found.material == Material.UNKNOWN).mean() < 0.003


def test_a_seed_fixes_the_scan():
    first, second = (random_scan(np.random.default_rng(1), "mobile", pulses=5000) for _ in range(2))
    np.testing.assert_array_equal(first.xyz, second.xyz)


def test_the_land_uses_show_every_material():
    seen = set()
    for use in dict.fromkeys(use for district in streets.DISTRICTS for use in district.uses):
        for seed in range(2):
            builder = empty_street(seed)
            use(lots.Lot(builder.at(30, 9).moved(0, 0, z=LAYOUT.kerb), 15))
            origins = builder.rng.uniform((15, -8, 20), (45, 30, 20), (12_000, 3))
            seen |= set(probe(builder, origins, (0, 0.6, -0.8)).material.tolist())
    assert seen >= set(Material) - {Material.UNKNOWN, Material.TYRE, Material.SIGN}


def test_a_lawn_is_rougher_than_paving():
    def roughness(finish):
        builder = empty_street()
        builder.at(10, 0).cover(2, 2, finish(builder))
        xyz = from_above(builder, (9, -1), (11, 1)).xyz
        return xyz[KDTree(xyz[:, :2]).query(xyz[:, :2], 12)[1], 2].std(axis=1).mean()

    assert 2 * roughness(finishes.paving) < roughness(lambda builder: finishes.grass(builder, rough=0)) < 0.04


def test_water_returns_few_slanting_pulses():
    builder = empty_street()
    builder.at(10, 0).cover(4, 4, finishes.water(builder))
    found = probe(builder, builder.rng.uniform((4, -1, 4), (6, 1, 4), (2000, 3)), (0.8, 0, -0.6))
    assert set(found.material) == {Material.WATER}
    assert len(found.xyz) < 200


def test_stairs_and_ramps_climb_to_their_height():
    builder = empty_street()
    finish = finishes.concrete(builder)
    structures.stairs(builder.at(10, -2), 1, 1.6, finish)
    structures.ramp(builder.at(20, -2), 1, 4, 1.0, finish)
    heights = probe(builder, [(10, -1.9, 9), (10, -0.3, 9), (10, 1.1, 9), (20, -1, 9), (20, 1, 9)]).xyz[:, 2]
    np.testing.assert_allclose(heights, [0.16, 0.96, 1.6, 0.25, 0.75], atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_tunnel_has_a_ceiling_and_open_ends(seed):
    builder = empty_street(seed)
    structures.tunnel(builder.at(40, 0), 6, 10)
    assert 4.5 < probe(builder, [(40, 0, 2)], (0, 0, 1.0)).xyz[0, 2] < 8
    assert not len(probe(builder, [(0, 0, 2)], (1.0, 0, 0)).xyz)


def test_the_demo_street_never_changes():
    demo = demo_street(20_000)
    assert len(demo.xyz) == pytest.approx(13457, abs=3)
    assert demo.xyz.mean(axis=0) == pytest.approx([35.867, 0.791, 2.117], abs=0.01)
    assert [demo.intensity.mean(), demo.colours.mean()] == pytest.approx([9124.9, 117.05], rel=3e-4)
