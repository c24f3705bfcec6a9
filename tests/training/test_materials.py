import multiprocessing

import laspy
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from scanpaint import read_cloud
from scanpaint.cloud.materials import Material as M
from scanpaint.cloud.scene import prepare_scene
from scanpaint.datasets.labels import GROUND, material_set, material_sets
from scanpaint.generator.materials import MATERIALS, MaterialNetwork
from scanpaint.generator.model_file import read_material_card, read_material_network, read_model
from scanpaint.sparse.pyramid import build_pyramid
from scanpaint.sparse.unet import Voxels
from scanpaint.training.materials import batches, objective, scans
from scanpaint.training.materials.objective import MaterialObjective
from scanpaint.training.trainer import Trainer
from scanpaint.training.voxel_batches import Packer
from scenes import grid
from survey_files import OLD_STREET, UTM, las_of, yard
from town import ROAD_Y, TREE, town

pytest_plugins = ["command_line"]
BUILDING = material_set(M.WALL, M.GLASS, M.ROOF)
TINY = {"widths": (16, 16), "gathered": (8, 8), "depths": (1, 1), "hidden": 16}
XYZ, INTENSITY = (values[::3] for values in yard())
PLACE = np.where(XYZ[:, 2] > 0.02, 2, XYZ[:, 1] > 0)
"""0 and 1 for the two sides of the ground, and 2 for the wall."""


def write_labelled(path, **fields):
    """The yard, where each field has one value for each PLACE."""
    extra = [laspy.ExtraBytesParams("material", "u1")] if "material" in fields else []
    values = {name: np.take(codes, PLACE) for name, codes in fields.items()}
    las_of(XYZ + UTM, extra=extra, intensity=INTENSITY.astype("u2"), **values).write(path)
    return path


def records():
    scan = np.zeros(len(XYZ), scans.POINT)
    scan["xyz"], scan["height"], scan["reflectance"], scan["share"] = XYZ, XYZ[:, 2], INTENSITY / 4e4, 0.4
    scan["label"] = np.array([GROUND, material_set(M.ROAD), BUILDING])[PLACE]
    return scan


def packed(*crops):
    """A batch of two levels from (crop, chosen points) pairs, and the places of the last one's points."""
    packer = Packer(len(crops) * np.array(batches._ROOM[:2]), 2560 * len(crops))
    places = [batches._add(packer, *one) for one in crops]
    return batches.Batch(**packer.tensors(), twin=torch.arange(2560 * len(crops))[None]), places[-1]


@pytest.fixture
def yards_for_streets(monkeypatch):
    monkeypatch.setattr(batches, "simulated_scan", lambda _, is_aerial: records())


@pytest.mark.parametrize(
    ("fields", "wanted"),
    [
        ({"classification": (2, 11, 6)}, (GROUND, material_set(M.ROAD, M.MARKING), BUILDING)),
        ({"user_data": (100, 0, 4)}, (GROUND, 0, BUILDING)),
        ({"user_data": (0, 1, 4)}, (0, material_set(M.ROAD, M.MARKING), BUILDING)),
        ({"user_data": (9, 1, 4)}, (material_set(M.MARKING), material_set(M.ROAD), BUILDING)),
        ({"user_data": (72, 48, 50)}, (material_set(M.GRASS, M.SOIL), material_set(M.PAVEMENT), BUILDING)),
        ({"user_data": (1, 2, 3)}, (0, 0, 0)),
        ({"user_data": (120, 5, 4)}, (0, 0, 0)),
        (
            {"material": (17, 0, 10), "user_data": (5, 5, 5), "classification": (2, 2, 5)},
            (material_set(M.WATER), GROUND, material_set(M.GLASS)),
        ),
    ],
    ids=["ASPRS", "unknown ground", "coarse", "fine", "SemanticKITTI", "scanner heads", "other data", "an export"],
)
def test_labels_leave_open_what_their_file_does_not_tell_apart(tmp_path, fields, wanted):
    scene = prepare_scene(read_cloud(write_labelled(tmp_path / "a.las", **fields)), fit_planes=False)
    assert np.array_equal(material_sets(scene).bits, np.take(wanted, PLACE[scene.order]))


def test_colour_tells_which_kind_unknown_ground_is(tmp_path):
    red, green, blue = np.array([(70, 110, 50), (120, 120, 122), (70, 110, 50)])[PLACE].T
    classes = np.take((2, 2, 6), PLACE)
    las_of(XYZ + UTM, point_format=7, classification=classes, red=red, green=green, blue=blue).write(tmp_path / "a.las")
    scene = prepare_scene(read_cloud(tmp_path / "a.las"), fit_planes=False)
    wanted = material_set(M.GRASS), material_set(M.ROAD, M.PAVEMENT, M.MARKING), BUILDING
    assert np.array_equal(material_sets(scene).bits, np.take(wanted, PLACE[scene.order]))


def test_from_the_air_the_ground_under_a_crown_is_of_the_nearest_open_kind(tmp_path):
    xyz, _, colours, _ = town()
    places = np.array([(TREE[0], ROAD_Y), (TREE[0], 10)])  # on the road, and on the grass
    on_road, on_grass = (np.hypot(*(xyz[:, :2] - place).T) < 2 for place in places)
    colours[on_road | on_grass] = 50, 80, 40  # as an orthophoto shows them
    crowns = np.vstack([grid(*(np.arange(-2.5, 2.5, 0.2) + middle for middle in place), [9]) for place in places])
    xyz, colours = np.vstack([xyz, crowns]), np.pad(colours, ((0, len(crowns)), (0, 0)), "edge")
    fields = dict(zip(("red", "green", "blue"), colours.T, strict=True), classification=np.where(xyz[:, 2] < 1, 2, 1))
    las_of(xyz + UTM, point_format=7, **fields).write(tmp_path / "a.las")
    scene = prepare_scene(read_cloud(tmp_path / "a.las"), fit_planes=False)
    is_grass = (material_sets(scene).bits == material_set(M.GRASS))[np.argsort(scene.order)][: len(on_road)]
    assert is_grass[on_grass].all()
    assert not is_grass[on_road].any()


def test_a_crop_scores_the_same_in_a_batch_as_alone():
    network, crop, chosen = MaterialNetwork(**TINY), records()[::2], np.arange(0, 9000, 30)
    batch, places = packed((records()[1::7], np.arange(50)), (crop, chosen))
    pyramid = build_pyramid(crop["xyz"].T.copy(), crop["height"].copy(), crop["reflectance"].copy(), 2)
    inputs = *pyramid.corners(chosen), crop["height"][chosen], crop["reflectance"][chosen]
    alone = network.logits(network.unet([*map(Voxels.of, pyramid.levels)]), *map(torch.from_numpy, inputs))
    torch.testing.assert_close(objective._logits(network, batch)[places], alone, atol=0.01, rtol=0)


@settings(max_examples=8)
@given(st.integers(0, 2**32))
def test_batches_are_finite_and_twins_are_the_same_points(seed):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "simulated_scan", lambda _, is_aerial: records())
        batch = batches.BatchMaker([], 1, 6).batch(np.random.default_rng(seed))
    label, twin = batch.label[0], batch.twin[0]
    assert all(field.float().isfinite().all() for field in batch)
    assert label.any()
    assert torch.equal(label[twin], label)
    assert torch.equal(twin[twin], torch.arange(len(twin)))


def test_coarse_labels_are_learnt(device):
    torch.manual_seed(0)
    crop = records()[::4]
    batch, places = packed((crop, np.arange(0, len(crop), 5)))
    trainer = Trainer(MaterialNetwork(**TINY), MaterialObjective(), device)
    for step in range(1, 21):
        trainer.step(batch, 5, step)
    found = np.take(MATERIALS, objective._logits(trainer.network.cpu(), batch)[places].argmax(1).numpy())
    assert (crop["label"][::5] >> found & 1).mean() > 0.95


@pytest.mark.usefixtures("yards_for_streets")
@pytest.mark.parametrize("start", ["aerial", OLD_STREET], ids=["its own", "a borrowed one"])
def test_fine_tuning_changes_only_the_material_network(command, tmp_path, start):
    write_labelled(tmp_path / "a.laz", classification=(2, 11, 6))
    said = command(f"train a.laz --preset materials --from {start} --minutes 0.001 --batch 1 -o mine.safetensors").err
    assert "a.laz: 100% of it is labelled, by ASPRS classes" in said
    torch.testing.assert_close(read_model("mine.safetensors")[0].state_dict(), read_model(start)[0].state_dict())
    before, after = (read_material_network(model).out.weight for model in (start, "mine.safetensors"))
    assert 0 < (after - before).abs().max() < 0.01
    assert read_material_card("mine.safetensors").sources == (*read_material_card(start).sources, "a.laz")
    assert read_material_card(start).licence.split("; ")[0] in read_model("mine.safetensors")[1].licence


def test_workers_make_the_batches_and_end_with_the_run(command, tmp_path):
    others = set(multiprocessing.active_children())
    command("train --preset materials --minutes 0.001 --batch 1 --workers 1 -o new.safetensors")
    assert read_material_card("new.safetensors").sources == ("scanpaint's street simulator",)
    assert set(multiprocessing.active_children()) <= others


def test_a_cloud_without_labels_is_refused(command, tmp_path):
    write_labelled(tmp_path / "a.laz")
    assert "a.laz: it has no labels" in command("train a.laz --preset materials -o m.safetensors", fails=True).err
    assert not (tmp_path / "m.safetensors").exists()
