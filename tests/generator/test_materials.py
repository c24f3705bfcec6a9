from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from scanpaint.cloud import partition
from scanpaint.cloud.materials import Material as M
from scanpaint.generator.materials import FAMILIES, MATERIALS, MaterialNetwork, label_materials
from scanpaint.generator.model_file import read_material_network
from scanpaint.runtime import threads
from scanpaint.runtime.out_of_core import Scratch
from scanpaint.simulator import random_scan
from scanpaint.sparse.pyramid import build_pyramid
from scanpaint.sparse.unet import Voxels
from scenes import UTM, grid, scene_of

CPU = torch.device("cpu")
FAMILY_OF = np.array([next((n for n, family in enumerate(FAMILIES) if one in family), -1) for one in M])
PLANTS = M.GRASS, M.FOLIAGE, M.EVERGREEN


@pytest.fixture(scope="module")
def scan():
    return random_scan(np.random.default_rng(3), "mobile", 150_000)


@pytest.fixture(scope="module")
def scene(scan):
    return scene_of(scan.xyz + UTM, scan.intensity)


def labelled(scene, model="street-open", device=CPU):
    """In the order of the scan."""
    return label_materials(scene, read_material_network(model), device)[scene.order.argsort()]


def network_that_says(**probabilities):
    network = MaterialNetwork((16,), (8,), (1,), 16)
    network.out.weight.data[:] = 0
    network.out.bias.data = torch.tensor([probabilities.get(one.name.lower(), 1e-4) for one in MATERIALS]).log()
    return network


@pytest.mark.parametrize(
    ("probabilities", "asprs", "wanted"),
    [
        ({"grass": 0.4, "road": 0.25, "pavement": 0.35}, 1, M.PAVEMENT),
        ({"evergreen": 0.8, "foliage": 0.2}, 1, M.FOLIAGE),
        ({"evergreen": 0.93, "foliage": 0.07}, 1, M.EVERGREEN),
        ({"foliage": 0.9, "roof": 0.07, "wall": 0.03}, 6, M.ROOF),
        ({"wall": 0.8, "wood": 0.15, "foliage": 0.05}, 5, M.WOOD),
        ({"roof": 0.97, "foliage": 0.03}, 5, M.ROOF),
        ({"vehicle": 0.97, "foliage": 0.03}, 4, M.VEHICLE),
        ({"road": 0.9, "grass": 0.1}, 3, M.GRASS),
        ({"road": 1.0}, 9, M.WATER),
        ({"grass": 0.9, "marking": 0.1}, 11, M.MARKING),
        ({"roof": 0.9, "pavement": 0.1}, 17, M.PAVEMENT),
        ({"grass": 0.9, "road": 0.1}, 2, M.GRASS),
    ],
)
def test_the_likeliest_family_that_the_class_allows_wins(probabilities, asprs, wanted):
    xyz = grid(np.arange(0, 3, 0.1), np.arange(0, 3, 0.1), [0])
    flat = scene_of(xyz, np.ones(len(xyz)), np.full(len(xyz), asprs))
    assert (label_materials(flat, network_that_says(**probabilities), CPU) == wanted).all()


def test_classed_ground_is_no_water_where_the_file_has_classed_its_water():
    xyz = grid(np.arange(0, 3, 0.1), np.arange(0, 3, 0.1), [0])
    flat = scene_of(xyz, np.ones(len(xyz)), np.where(xyz[:, 0] < 1, 2, 9))
    found = label_materials(flat, network_that_says(water=0.97, road=0.03), CPU)
    assert np.array_equal(found, np.where(flat.classification == 2, M.ROAD, M.WATER))


def test_a_crown_is_no_roof_where_the_file_has_classed_its_buildings():
    xyz = grid(np.arange(0, 3, 0.1), np.arange(0, 3, 0.1), [0])
    flat = scene_of(xyz, np.ones(len(xyz)), np.where(xyz[:, 0] < 1, 5, 6))
    found = label_materials(flat, network_that_says(roof=0.97, foliage=0.03), CPU)
    assert np.array_equal(found, np.where(flat.classification == 5, M.FOLIAGE, M.ROOF))


def test_labelling_runs_the_network_that_is_trained(scene, device):
    network = read_material_network("street")
    pyramid = build_pyramid(scene.points.T, scene.height, scene.reflectance, network.unet.depth)
    inputs = *pyramid.corners(), scene.height, scene.reflectance
    logits = network.logits(network.unet([*map(Voxels.of, pyramid.levels)]), *map(torch.tensor, inputs))
    probability, best = (values.detach().numpy() for values in logits.softmax(1).max(1))
    is_sure = (probability > 0.6) & (best + 1 != M.EVERGREEN)
    assert is_sure.mean() > 0.3
    assert np.mean(label_materials(scene, network, device)[is_sure] == best[is_sure] + 1) > 0.99


@pytest.mark.parametrize("model", ["street", "street-open"])
@pytest.mark.parametrize("has_intensity", [True, False])
def test_a_street_is_understood(scan, model, has_intensity):
    found = labelled(scene_of(scan.xyz, scan.intensity * has_intensity), model)
    assert np.mean(FAMILY_OF[found] == FAMILY_OF[scan.material]) > 0.8


def test_turning_a_scan_turns_few_points_into_plants_or_back(scan, scene):
    turned = scene_of(Rotation.from_euler("z", 37, degrees=True).apply(scan.xyz), scan.intensity)
    assert np.mean(np.isin(labelled(turned), PLANTS) != np.isin(labelled(scene), PLANTS)) < 0.03


def test_threads_and_scratch_files_change_nothing_and_parts_next_to_nothing(scene, tmp_path, monkeypatch):
    whole = labelled(scene)
    monkeypatch.setattr(threads, "THREADS", 3)
    assert np.array_equal(labelled(replace(scene, scratch=Scratch(tmp_path))), whole)
    monkeypatch.setattr(partition, "PART", len(scene) // 2)
    in_parts = replace(scene, partition=partition.Partition(scene.points.T, scene.scratch))
    assert len(list(in_parts.partition.parts(0))) > 1
    assert np.mean(labelled(in_parts) == whole) > 0.99
