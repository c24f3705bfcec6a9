from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Transformer

from scanpaint import read_cloud, read_edits
from scanpaint.cloud import CloudOptions, Material, Samples
from scanpaint.cloud.scene import as_scene
from scanpaint.edits import Edit, apply_edits, object_region, touched_by
from scanpaint.edits.objects import _outline
from scanpaint.io import write_edits
from scenes import grid
from survey_files import UTM

STEPS = np.arange(0, 6, 0.2)
THINGS = {
    "lawn": (grid(np.arange(-2, 22, 0.3), np.arange(-8, 8, 0.3), [0]), Material.GRASS, 0),
    "front": (grid(STEPS, [0], STEPS + 0.2), Material.WALL, 1),
    "side": (grid([0], STEPS + 0.2, STEPS + 0.2), Material.WALL, 1),
    "roof": (grid(STEPS + 0.2, STEPS + 0.2, [6.2]), Material.ROOF, 1),
    "neighbour": (grid(STEPS + 6.2, [0], STEPS + 0.2), Material.WALL, 2),
    "shed in its corner": (grid([4], STEPS[:8] + 4, STEPS[:8] + 0.2), Material.WALL, 3),
    "trunk": (grid([16], [-4], STEPS[:15] + 0.2), Material.WOOD, 4),
    "crown": (grid(STEPS[::3] + 13, STEPS[::3] - 7, STEPS[::3] + 3.4), Material.FOLIAGE, 4),
    "hedge under it": (grid(STEPS + 13, [-6], STEPS[:5] + 0.5), Material.FOLIAGE, 5),
}


@pytest.fixture(scope="module", params=[25832, 4978, 4326])
def labelled(request, tmp_path_factory):
    """The scene, and the name of the thing that each of its points belongs to."""
    xyz = UTM + np.vstack([points for points, _, _ in THINGS.values()])
    xyz = np.column_stack(Transformer.from_crs(25832, request.param, always_xy=True).transform(*xyz.T))
    thing = np.repeat(np.arange(len(THINGS)), [len(points) for points, _, _ in THINGS.values()])
    np.savetxt(path := tmp_path_factory.mktemp("objects") / "things.xyz", xyz, "%.9f")
    scene = as_scene(read_cloud([path], CloudOptions(crs=f"EPSG:{request.param}")))
    thing = thing[scene.order]
    _, materials, objects = zip(*THINGS.values(), strict=True)
    scene = replace(scene, material=np.uint8(materials)[thing], objects=np.uint32(objects)[thing])
    return scene, np.array(list(THINGS))[thing]


@pytest.mark.parametrize(
    ("object_id", "material", "filled"),
    [
        (1, Material.WALL, ["front", "side"]),
        (1, Material.ROOF, ["roof"]),
        (4, Material.FOLIAGE, ["crown"]),
        (4, Material.WOOD, ["crown"]),
    ],
)
def test_a_stored_fill_takes_all_of_one_part_and_nothing_else(labelled, tmp_path, object_id, material, filled):
    scene, thing = labelled
    edit = Edit(**dict(object_region(scene, object_id, material)), colour="red")
    write_edits(tmp_path / "fill.geojson", [edit], scene.frame.crs)
    hinted = apply_edits(read_edits(tmp_path / "fill.geojson"), Samples.of_points(scene)).hinted
    np.testing.assert_array_equal(hinted > 0, np.isin(thing, filled))


def test_a_part_that_was_told_another_material_is_filled_by_that(labelled):
    scene, thing = labelled
    samples = Samples.of_points(scene)
    told = apply_edits([Edit(**dict(object_region(scene, 5, Material.FOLIAGE)), material="wall")], samples)
    region = object_region(scene, 5, Material.FOLIAGE, told=Material.WALL)
    touched, _ = touched_by(region, samples, told.reflectance, told.material)
    np.testing.assert_array_equal(touched, np.flatnonzero(thing == "hedge under it"))


@given(st.integers(0, 2**32), st.integers(1, 300), st.floats(0.01, 200), st.floats(0, 1))
def test_an_outline_holds_every_point(seed, count, length, breadth):
    rng = np.random.default_rng(seed)
    turned = (rng.random(count) + 1j * breadth * rng.random(count)) * length * np.exp(2j * np.pi * rng.random())
    assert shapely.contains_xy(_outline(np.column_stack([turned.real, turned.imag])), turned.real, turned.imag).all()
