import json
from pathlib import Path

import laspy
import numpy as np
import pytest
import rasterio
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scanpaint import ScanpaintError
from scanpaint.datasets.images import cielab
from scanpaint.evaluation import measures
from scanpaint.image_translation.cloud_maps import Cover, maps_of_cloud
from scanpaint.image_translation.dataset_files import read_heights, read_image
from scanpaint.image_translation.encodings import ClassEncoding, HeightEncoding, find_legend
from scanpaint.image_translation.networks import Pix2Pix
from scanpaint.image_translation.translator import Modality
from scenes import scene_of
from town import ROOF, TREE, town, write_town

pytest_plugins = ["command_line"]
TOY = "--minutes 0.001 --width 2 --batch 1"


@pytest.fixture
def tiles(tmp_path):
    """Three pictures, dark on the left, whose masks say water there and land elsewhere."""
    for folder, left, right in (("images", (10, 20, 40), (200, 190, 160)), ("masks", (0, 0, 255), (255, 255, 0))):
        (tmp_path / "data" / folder).mkdir(parents=True)
        pixels = np.where(np.arange(90)[:, None] < 40, left, right).astype(np.uint8)[None].repeat(70, axis=0)
        for name in "abc":
            Image.fromarray(pixels).save(tmp_path / "data" / folder / f"{name}.png")
    (tmp_path / "data/classes.json").write_text(json.dumps({"water": "#0000FF", "land": [255, 255, 0]}))
    return tmp_path / "data"


@pytest.mark.usefixtures("model_hub")
def test_held_out_files_are_not_read_in_training_and_are_what_is_scored(command, tiles):
    held_out = tiles / "images/c.png"
    picture = held_out.read_bytes()
    held_out.write_text("not a picture")
    command(f"aerial train data --task rgb-to-semantic --hold-out C {TOY} -o m.safetensors")
    held_out.write_bytes(picture)
    scores = json.loads(command("aerial evaluate data --model m.safetensors --json").out)
    command("aerial translate data/images/c.png --model m.safetensors -o out")
    made, real = (np.array(Image.open(path))[..., 2] == 255 for path in ("out/c.png", "data/masks/c.png"))
    assert scores["iou"]["water"] == pytest.approx((made & real).sum() / (made | real).sum())


@pytest.mark.parametrize("task", ["semantic-to-rgb", "rgb-to-semantic"])
def test_pix2pix_translates_both_ways(command, tiles, task):
    command(f"aerial train data --task {task} --preset pix2pix {TOY} -o m.safetensors")
    command(f"aerial translate data/{'masks' if task.endswith('rgb') else 'images'} --model m.safetensors -o out")
    with Image.open("out/b.png") as made:
        assert (made.size, json.loads(made.info["scanpaint"])["model"]) == ((90, 70), "m")
    assert "exists already" in command("aerial translate data/images --model m.safetensors -o data/masks", True).err
    assert "flatters" in command("aerial evaluate data --model m.safetensors").err
    assert "use it with `scanpaint aerial`" in command("render --poses p --model m.safetensors -o o", fails=True).err


@pytest.mark.parametrize("layer", ["height", "elevation"])
@pytest.mark.usefixtures("model_hub")
def test_heights_come_from_clouds_and_keep_a_picture_s_georeference(command, tmp_path, layer):
    write_town(tmp_path / "town.las")
    place = {"crs": "EPSG:25832", "transform": rasterio.Affine(0.5, 0, 456_000, 0, -0.5, 5_430_000)}
    with rasterio.open("photo.tif", "w", "GTiff", 40, 30, 3, dtype="uint8", photometric="rgb", **place) as file:
        file.write(np.full((3, 30, 40), 100, np.uint8))
    command(f"aerial train town.las --task rgb-to-{layer} {TOY} -o up.safetensors")
    assert "relative_rmse" in command("aerial evaluate town.las --model up.safetensors").out
    command("aerial translate photo.tif --model up.safetensors -o maps")
    command("aerial translate photo.tif --model up.safetensors --las -o clouds")
    las = laspy.read("clouds/photo.las")
    with rasterio.open("maps/photo.tif") as file:
        assert file.transform == place["transform"]
        np.testing.assert_allclose(las.z, file.read(1).ravel(), atol=1e-3)
    assert (las.x[0], las.y[0], las.red[0], las.header.parse_crs().to_epsg()) == (
        456_000.25,
        5_429_999.75,
        25_700,
        25832,
    )
    command(f"aerial train town.las --task {layer}-to-rgb {TOY} -o down.safetensors")
    command("aerial translate maps --model down.safetensors -o pictures")
    assert Image.open("pictures/photo.png").size == (40, 30)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: Path("data/images/b.png").unlink(), "masks/b.png: there is no picture"),
        (lambda: Path("data/masks/b.png").unlink(), "images/b.png: there is no map"),
        (lambda: Image.new("RGB", (90, 70), "#123456").save("data/masks/b.png"), "b.png: the colour #123456"),
        (lambda: Image.new("RGB", (9, 7), "blue").save("data/masks/b.png"), "masks/b.png: it is 9×7"),
        (lambda: Path("data/images/b.png").write_text("text"), "images/b.png: not a JPEG, PNG"),
        (lambda: Path("data/classes.json").unlink(), "no classes.json"),
        (lambda: Path("data/classes.json").write_text('{"a": "red", "b": "#f00"}'), "classes.json: two classes"),
    ],
)
def test_bad_input_is_named(command, tiles, spoil, message):
    spoil()
    assert message in command(f"aerial train data --task rgb-to-semantic {TOY} -o m.safetensors", fails=True).err
    assert not Path("m.safetensors").exists()


@given(st.lists(st.floats(0, 40), min_size=1, max_size=9), st.booleans())
def test_maps_survive_their_encodings(metres, as_colours):
    heights, metres = HeightEncoding(40, as_colours), np.array([metres], np.float32)
    np.testing.assert_allclose(heights.decode(heights.encode(metres)), metres, atol=0.08)
    classes, labels = ClassEncoding(find_legend("isprs", Path()), as_colours), (metres % 6).astype(np.uint8)
    assert np.array_equal(classes.decode(classes.encode(labels)), labels)


def test_pix2pix_has_the_published_size_and_dropout_as_its_noise():
    with torch.device("meta"):
        assert sum(parameter.numel() for parameter in Pix2Pix(3, 3).parameters()) == pytest.approx(54.41e6, rel=1e-3)
    network, planes = Pix2Pix(3, 3, 4), torch.rand(1, 3, 256, 256)
    assert not torch.equal(network(planes), network(planes))


def test_the_measures_give_known_values():
    white, red = cielab(torch.tensor([[1.0, 1, 1], [1, 0, 0]])).tolist()
    assert (*white, *red) == pytest.approx((100, 0, 0, 53.24, 80.09, 67.20), abs=0.02)
    greys = torch.tensor([[0, 0, 0], [255, 255, 255]])
    assert measures.colour_errors(greys.flip(0), greys) == pytest.approx((100, 50), abs=0.01)
    errors = measures.height_errors(np.array([1.0, 9]), np.array([0.0, 10]))
    assert errors == {"rmse": 1, "relative_rmse": 0.1, "ratio_to_constant": 0.2}


def test_no_data_is_no_height_and_deep_pictures_are_refused(tmp_path):
    place = {"transform": rasterio.Affine.scale(2, -2)}
    with rasterio.open(tmp_path / "z.tif", "w", "GTiff", 3, 1, 1, dtype="float32", nodata=-99, **place) as file:
        file.write(np.array([[[5, -99, 3e38]]], np.float32))
    np.testing.assert_array_equal(read_heights(tmp_path / "z.tif"), [[5, np.nan, np.nan]])
    with rasterio.open(tmp_path / "p.tif", "w", "GTiff", 3, 1, 3, dtype="uint16", photometric="rgb", **place) as file:
        file.write(np.full((3, 1, 3), 2000, np.uint16))
    with pytest.raises(ScanpaintError, match="more than 8 bits"):
        read_image(tmp_path / "p.tif")


def test_trees_that_the_scan_lacks_are_left_out_and_buildings_are_told_from_trees():
    xyz, intensity, colours, part = town()
    has_grown = (np.abs(xyz[:, :2] - (70, 12)) < 7).all(axis=1)
    colours[has_grown] = colours[part == "crown"][0]
    scene = scene_of(xyz, intensity, rgb=colours.astype(np.uint8))
    (tile,) = maps_of_cloud(scene, "town", Modality.HEIGHT, 1)

    def at(layer, x, y):
        return layer[::-1][y, x]

    assert at(tile.has_changed, 70, 12) and np.isnan(at(tile.unchanged().values, 70, 12))
    assert tile.has_changed.sum() < 1.5 * 14**2
    assert (at(tile.cover, *ROOF), at(tile.cover, *TREE)) == (Cover.BUILDINGS, Cover.TREES)
