import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image

from box_sets import BOXES, HEIGHT, NAMES, WIDTH, corners, write_boxes
from scanpaint import ScanpaintError
from scanpaint.cli.main import run
from scanpaint.image_translation.augment import BoxSampler, box_shapes
from scanpaint.image_translation.boxes import Boxes, LabelledImage
from scanpaint.image_translation.dataset_files import read_image
from scanpaint.image_translation.detector import CELL, Detections, detector_example
from scanpaint.image_translation.experiment import average_precision
from scanpaint.image_translation.labels import read_boxes

pytest_plugins = ["command_line"]
FORMS = ["coco", "yolo", "obb", "lists", "dota"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    data = write_boxes(folder / "data", "coco")
    for layer in ("boxes", "objects"):
        line = f"aerial train {data} --task {layer}-to-rgb --width 2 --minutes 0.001 -o {folder}/{layer}.safetensors"
        assert run(line.split()) == 0
    return folder


@pytest.fixture(scope="module")
def boxed(models):
    return read_boxes(models / "data").images[0]


def files_of(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("form", FORMS)
def test_every_format_gives_the_same_boxes_however_it_was_saved(form, tmp_path):
    for path in write_boxes(tmp_path, form).rglob("*.txt"):
        path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b" \r\n\r\n").replace(b" 0", b"\t0"))
    boxes = read_boxes(tmp_path)
    assert boxes.names == NAMES
    assert {one.path.stem: one.is_held_out for one in boxes.images} == {"a": 0, "b": 0, "c": 0, "d": 1}
    for picture in boxes.images:
        assert picture.boxes.classes.tolist() == [0, 1]
        np.testing.assert_allclose(picture.boxes.corners.reshape(2, 8), [corners(*box[1:]) for box in BOXES])


@pytest.mark.parametrize(("form", "layer"), [*((form, "boxes") for form in FORMS), ("dota", "objects")])
def test_augmenting_doubles_the_training_split_and_leaves_the_rest(command, models, form, layer):
    before = files_of(write_boxes(Path("data"), form))
    command(f"aerial augment data --model {models}/{layer}.safetensors -o doubled")
    after, boxes = files_of("doubled"), read_boxes(Path("doubled"))
    assert files_of("data") == before
    changed = {path.name for path in before if after[path] != before[path]}
    assert changed <= {"instances_train2017.json", "train.txt", "data.yaml"}
    assert [one.path.stem for one in boxes.images if one.is_held_out] == ["d"]
    twins = [one for one in boxes.training_images() if one.path.stem.endswith("generated")]
    assert (len(twins), len(boxes.training_images())) == (3, 6)
    assert all(len(twin.boxes.classes) > 2 if layer == "objects" else len(twin.boxes.classes) == 2 for twin in twins)
    assert not np.allclose(twins[0].boxes.corners[-1], twins[1].boxes.corners[-1])
    assert form != "lists" or b"./images/a-generated.jpg" in after[Path("train.txt")]
    assert "exists already" in command(f"aerial augment data --model {models}/boxes.safetensors -o doubled", True).err


def test_copy_paste_puts_real_objects_in_new_boxes_and_needs_no_model(command):
    write_boxes(Path("data"), "yolo")
    assert "either --model or --copy-paste" in command("aerial augment data -o doubled", True).err
    command("aerial augment data --copy-paste -o doubled")
    images = {one.path.stem: one for one in read_boxes(Path("doubled")).images}
    real, pasted = images["a"], images["a-generated"]

    def middles(one):
        columns, rows = one.boxes.corners.mean(axis=1).astype(int).T
        return np.asarray(Image.open(one.path))[rows, columns].astype(float)

    assert len(pasted.boxes.classes) > len(real.boxes.classes)
    np.testing.assert_allclose(middles(pasted), middles(real)[pasted.boxes.classes], atol=30)


def test_a_translator_of_format_1_opens_and_generates_what_it_did(command):
    stored = Path(__file__).parents[1] / "fixtures/format-1"
    shutil.copy(stored / "translator.safetensors", write_boxes(Path("data"), "dota").parent)
    command("aerial augment data --model translator.safetensors -o doubled")
    fake, expected = read_image(Path("doubled/train/images/a-generated.png")), read_image(stored / "translator.png")
    np.testing.assert_allclose(fake, expected, atol=2)


def test_a_yaml_file_names_the_test_split_whatever_its_folder_is_called(tmp_path):
    write_boxes(tmp_path, "yolo")
    for kind in ("images", "labels"):
        (tmp_path / kind / "val").rename(tmp_path / kind / "later")
    (tmp_path / "data.yaml").write_text("train: ../images/train\nval: C:\\set\\images\\later\nnames: [ship, tank]")
    assert [one.path.stem for one in read_boxes(tmp_path).images if one.is_held_out] == ["d"]


@pytest.mark.parametrize(
    ("form", "file", "old", "new", "message"),
    [
        ("coco", "train2017/b.jpg", None, None, "instances_train2017.json: its picture b.jpg is missing"),
        ("yolo", "images/train/b.jpg", None, None, "b.txt: there is no picture"),
        ("dota", "train/images/b.png", None, None, "b.txt: there is no picture"),
        (
            "coco",
            "annotations/instances_val2017.json",
            '"category_id": 8',
            '"category_id": 3',
            "no category has the id 3",
        ),
        ("coco", "annotations/instances_val2017.json", "[100, 70", "[150, 70", "annotation 2: the box from (150, 70)"),
        ("yolo", "labels/val/d.txt", "\n1 ", "\n5 ", "d.txt, line 2: the class 5 is not among the 2"),
        ("yolo", "labels/val/d.txt", "0.6875", "1.6875", "d.txt, line 2: the box from (260, 70)"),
        ("yolo", "labels/val/d.txt", "0.6875", "nan", "d.txt, line 2: the box"),
        ("dota", "val/labelTxt/d.txt", "100 70 120", "100 70 x", "d.txt, line 4: a box needs numbers"),
    ],
)
def test_bad_labels_are_named(command, models, form, file, old, new, message):
    path = write_boxes(Path("data"), form) / file
    path.write_text(path.read_text().replace(old, new)) if old else path.unlink()
    assert message in command(f"aerial augment data --model {models}/boxes.safetensors -o out", fails=True).err
    assert [path.name for path in Path().iterdir()] == ["data"]


@given(text=st.text("01.5 -e\nnaship,", max_size=40), form=st.sampled_from(["yolo", "dota"]))
def test_any_line_is_read_or_refused(tmp_path_factory, text, form):
    root = write_boxes(tmp_path_factory.mktemp("set"), form)
    next(root.rglob("a.txt")).write_text(text)
    try:
        assert all(np.isfinite(one.boxes.corners).all() for one in read_boxes(root).images)
    except ScanpaintError as error:
        assert ".txt, line" in str(error)


@given(seed=st.integers(0, 999), degrees=st.floats(-80, 80))
def test_layouts_keep_size_and_angle_and_stay_apart(seed, degrees):
    turned = np.array([-15 - 5j, 15 - 5j, 15 + 5j, -15 + 5j]) * np.exp(1j * np.radians(degrees)) + (80 + 60j)
    real = Boxes.of([(0, np.column_stack([turned.real, turned.imag]))])
    sampler = BoxSampler([LabelledImage(Path(), (WIDTH, HEIGHT), real, Path(), False)], np.random.default_rng(seed))
    new = sampler.sample(np.zeros(5, int), (WIDTH, HEIGHT), real)
    np.testing.assert_allclose(box_shapes(new.corners), box_shapes(real.corners).repeat(len(new.classes), 0), atol=1e-3)
    bounds = np.vstack([real.bounds, new.bounds])
    assert ((bounds >= 0) & (bounds <= (WIDTH, HEIGHT) * 2)).all()
    assert ((bounds[:, None, :2] < bounds[:, 2:]) & (bounds[:, None, 2:] > bounds[:, :2])).all(2).sum() == len(bounds)


@given(seed=st.integers(0, 999))
def test_a_detector_s_targets_lie_on_the_objects_however_a_crop_is_turned(boxed, seed):
    crop = detector_example(boxed, 2, np.random.default_rng(seed))
    red = (crop.image[0] - crop.image[2] > 0.25).nonzero() / CELL
    row, column = (crop.heatmap[1] == 1).nonzero()[0].tolist()
    left, top, right, bottom = crop.sides[:, row, column].tolist()
    sides = np.array([row - top, column - left, row + bottom, column + right]) + 0.5
    np.testing.assert_allclose(sides, [*red.amin(0), *red.amax(0)], atol=0.35)


def test_precision_counts_hits_and_misses(boxed):
    bounds = np.add(boxed.boxes.bounds, [[0, 0, 0, 0], [15, 0, 15, 0]])
    precision = average_precision([Detections(boxed.boxes.classes, bounds, np.array([0.9, 0.8]))], [boxed], NAMES)
    assert precision["classes"] == pytest.approx({"ship": 1, "tank": 0})
    assert precision["map50"] == pytest.approx(0.5)


@pytest.mark.usefixtures("model_hub")
def test_the_experiment_compares_equal_steps_and_refuses_a_leak(command, models):
    shutil.copytree(models / "data", "data")
    command(f"aerial augment data --model {models}/objects.safetensors -o doubled")
    assert "made from a test picture" in command("aerial evaluate data --augmented doubled --hold-out a", True).err
    result = json.loads(command("aerial evaluate data --augmented doubled --steps 1 --seeds 2 --all-layers --json").out)
    assert {name: (arm["pictures"], len(arm["runs"])) for name, arm in result["arms"].items()} == {
        "real": (3, 2),
        "doubled": (6, 2),
    }
    assert result["test_pictures"] == 1
    shutil.copy("data/val2017/d.jpg", "doubled/train2017/a.jpg")
    assert "a.jpg: it is a test picture" in command("aerial evaluate data --augmented doubled", True).err


@pytest.mark.parametrize(
    ("form", "change"),
    [
        ("yolo", lambda: Path("config.yaml").write_text("epochs: 3")),
        ("yolo", lambda: Path("log.json").write_text("{}\n{}\n")),
        ("yolo", lambda: Path("images/val").symlink_to(Path("images/val").rename("../elsewhere").absolute())),
        ("lists", lambda: Path("ImageSets").mkdir() or Path("val.txt").rename("ImageSets/val.txt")),
        ("lists", lambda: Path("train_val.txt").write_text("a\nb\nc\nd")),
        ("dota", lambda: Path("val/labelTxt").rename("val/labelTxt-v1.5")),
        ("coco", lambda: Path("annotations/image_info_test.json").write_text('{"images": [{}], "categories": []}')),
    ],
)
def test_other_layouts_give_the_same_splits(tmp_path, monkeypatch, form, change):
    monkeypatch.chdir(write_boxes(tmp_path / "data", form))
    change()
    found = {one.path.stem: (one.is_held_out, len(one.boxes.classes)) for one in read_boxes(Path()).images}
    assert found == {"a": (0, 2), "b": (0, 2), "c": (0, 2), "d": (1, 2)}


def test_a_hold_out_that_names_no_file_is_refused(command, models):
    line = f"aerial augment {models}/data --model {models}/boxes.safetensors -o out --hold-out a --hold-out"
    assert "--hold-out says: z*" in command(f"{line} z*", fails=True).err
    assert "with 1 generated" in command(f"{line} train2017/b*").err


def test_a_photo_that_lies_on_its_side_is_read_upright(tmp_path):
    path, tags = write_boxes(tmp_path, "yolo") / "images/train/a.jpg", Image.Exif()
    upright, tags[ExifTags.Base.Orientation] = read_image(path), 6
    Image.fromarray(np.rot90(upright)).save(path, exif=tags, quality=98)
    assert read_boxes(tmp_path).images[0].size == (WIDTH, HEIGHT)
    assert abs(read_image(path).astype(int) - upright).mean() < 3
