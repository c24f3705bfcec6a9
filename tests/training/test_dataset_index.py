import json
import shutil

import laspy
import numpy as np
import pytest
from PIL import Image
from pyproj import CRS, Transformer

from scanpaint import load_generator, rasterize, read_cloud
from scanpaint.cli.main import run
from scanpaint.datasets.index import DatasetSpec, index_dataset
from scanpaint.evaluation.clouds import without_classes
from scanpaint.generator.model_file import read_model
from scanpaint.io.images import write_image
from scanpaint.training.data.real import photo_loaders
from toy_survey import write_survey

TOY = ["--minutes", "0.001", "--crop", "64", "64", "--preset", "paper", "--width", "1"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_survey(tmp_path_factory.mktemp("survey"))


@pytest.fixture
def survey(original, tmp_path):
    return shutil.copytree(original, tmp_path / "survey")


def change_frames(survey, *changes):
    content = json.loads((survey / "transforms.json").read_text())
    content["frames"] = [frame | change for frame, change in zip(content["frames"], changes, strict=True)]
    (survey / "transforms.json").write_text(json.dumps(content))


def frames_of(survey, **pose_options):
    return index_dataset(DatasetSpec.given([survey], None, {}, pose_options), print).frames


def date_codes(survey, *arguments):
    assert run(["train", *map(str, arguments), "-o", str(survey / "m.safetensors"), *TOY]) == 0
    return [round(month) for month in read_model(survey / "m.safetensors")[0].campaigns]


@pytest.mark.parametrize("by_folder", [True, False])
def test_spacing_thins_the_frames_and_each_keeps_its_season(survey, by_folder):
    first = frames_of(survey)[0].camera.camera_to_world.tolist()
    seasons = [{"date": None, "season": name, "split": None} for name in ("winter", "spring", "summer", "autumn")]
    change_frames(survey, seasons[0], seasons[1] | {"transform_matrix": first}, *seasons[2:])
    data = [survey] if by_folder else [survey / "cloud.las", "--poses", survey / "transforms.json"]
    assert date_codes(survey, *data, "--spacing", "0.5") == [1, 7, 10]


def test_a_folders_poses_are_converted_to_its_clouds_crs(survey):
    matrices = np.array([frame.camera.camera_to_world for frame in frames_of(survey)])
    positions = matrices[:, :3, 3].copy()
    matrices[:, 0, 3], matrices[:, 1, 3] = Transformer.from_crs(25832, 25833).transform(*positions.T[:2])
    change_frames(survey, *({"transform_matrix": matrix.tolist()} for matrix in matrices))
    placed = [frame.camera.position for frame in frames_of(survey, crs="EPSG:25833", height_offset=2)]
    np.testing.assert_allclose(placed, positions + np.array([0, 0, 2]), atol=0.01, rtol=0)


@pytest.fixture
def southern(survey):
    """Its photos are of a named summer, of mid-November, of no known time, and of a named winter."""
    cloud = laspy.read(survey / "cloud.las")
    cloud.header.add_crs(CRS(32756))
    cloud.write(survey / "cloud.las")
    times = {"season": "summer"}, {"date": "2020-11-15"}, {}, {"season": "Winter"}
    change_frames(survey, *({"date": None, "split": None} | time for time in times))
    return survey


def test_in_the_south_only_dates_are_shifted_and_they_wrap(southern):
    (load,) = photo_loaders(frames_of(southern))
    assert [round(view.month) for view, _ in load()] == [7, 5, 9, 1]
    assert date_codes(southern, southern) == [1, 5, 7, 9]


@pytest.mark.usefixtures("model_hub")
def test_a_southern_photo_is_scored_against_its_own_season(southern, capfd):
    generator = load_generator()
    cloud = without_classes(read_cloud(southern / "cloud.las"))
    for frame, month in zip(frames_of(southern), (1, 10.983, 3, 7), strict=True):
        Image.fromarray(generator.render(rasterize(cloud, frame.camera), month)).save(frame.camera.photo)
    change_frames(southern, *[{"split": "val"}] * 4)
    assert run(["evaluate", str(southern), "--json"]) == 0
    months = json.loads(capfd.readouterr().out)["months"]
    assert list(months) == ["January", "November", "undated", "July"]
    assert all(scores["ms_ssim"] > 0.999 for scores in months.values())


def test_generated_pictures_are_never_taken_for_photos(survey):
    write_image(survey / "1.png", np.asarray(Image.open(survey / "1.png")))
    assert [frame.camera.name for frame in frames_of(survey)] == ["0", "2", "3"]
