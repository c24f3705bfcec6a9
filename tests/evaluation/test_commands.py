import json
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

import scanpaint
from scanpaint.cli.main import run
from scanpaint.datasets.index import DatasetSpec, index_dataset, views_of
from scanpaint.evaluation.clouds import without_classes
from scanpaint.evaluation.frames import Evaluator
from scanpaint.evaluation.likeness import PatchFeatures
from scanpaint.months import month_of
from scanpaint.progress import silent
from toy_survey import write_survey


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return write_survey(tmp_path_factory.mktemp("a&b"))


def scores(capfd, *arguments):
    assert run(["evaluate", "--json", *map(str, arguments)]) == 0
    return json.loads(capfd.readouterr().out)


@pytest.mark.usefixtures("model_hub")
def test_scores_come_by_month_and_campaign_with_a_report(survey, tmp_path, capfd):
    result = scores(capfd, survey, "--report", tmp_path / "report.html")
    total = result["total"]
    assert (total["frames"], list(result["months"]), len(result["campaigns"])) == (2, ["June", "October"], 1)
    assert total["fid"] > 1
    assert 0 < total["ms_ssim"] < 1
    assert total["iou"]["road"] > 0.5
    assert 0.2 < total["export_likeness"] < 1
    assert 0.2 < total["likeness"] < 1
    assert 0 < total["video_flicker"] < total["flicker"] < 30
    assert 0 < total["preview_distance"] < 30
    page = (tmp_path / "report.html").read_text()
    assert page.count("data:image/jpeg") == 6
    assert "a&amp;b" in page
    assert "a&b" not in page


@pytest.mark.usefixtures("model_hub")
def test_a_model_scores_perfectly_against_its_own_pictures_with_any_segmenter(survey, tmp_path, capfd):
    from transformers import SegformerConfig, SegformerForSemanticSegmentation

    config = SegformerConfig(depths=[1] * 4, decoder_hidden_size=8, id2label={0: "road", 1: "car"})
    SegformerForSemanticSegmentation(config).save_pretrained(tmp_path / "segmenter")
    processor = {"image_processor_type": "SegformerImageProcessor", "size": {"height": 64, "width": 64}}
    (tmp_path / "segmenter/preprocessor_config.json").write_text(json.dumps(processor))
    data = shutil.copytree(survey, tmp_path / "data")
    cloud, generator = without_classes(scanpaint.read_cloud(data / "cloud.las")), scanpaint.load_generator()
    for camera in scanpaint.read_poses(data / "transforms.json")[2:]:
        month = month_of(camera.date)
        Image.fromarray(generator.render(scanpaint.rasterize(cloud, camera), month)).save(camera.photo)
    total = scores(capfd, data, "--segmenter", tmp_path / "segmenter")["total"]
    names = "fid", "kid", "ms_ssim", "mean_iou", "likeness", "false_markings"
    assert [total[name] for name in names] == pytest.approx([0, 0, 1, 1, 1, 0], abs=1e-3)


@pytest.mark.usefixtures("model_hub")
def test_fid_and_kid_rise_as_pictures_stray_from_their_photos(survey):
    cpu = torch.device("cpu")
    views = list(views_of(index_dataset(DatasetSpec(paths=[survey]), print).frames[:2], cpu, "", silent))
    evaluator = Evaluator(None, PatchFeatures(cpu), cpu)

    def scores_with_noise(deviation):
        noise = np.random.default_rng(0).normal(0, deviation, views[0].photo.shape)
        pictures = [(view.photo + noise).clip(0, 255).astype(np.uint8) for view in views]
        return evaluator.scores(
            [evaluator.compare(*pair, views[0].raster.scene.rgb)[0] for pair in zip(views, pictures, strict=True)]
        )

    slight, heavy = scores_with_noise(2), scores_with_noise(60)
    assert 0 < 3 * slight.fid < heavy.fid
    assert 3 * abs(slight.kid) < heavy.kid
    assert slight.ms_ssim > heavy.ms_ssim
    assert slight.likeness > heavy.likeness + 0.1
    assert slight.export_likeness == pytest.approx(heavy.export_likeness)


def test_a_dataset_has_a_picture_and_labels_for_each_view_and_month(survey, tmp_path, capfd):
    command = ["dataset", str(survey / "cloud.las"), "--poses", str(survey / "transforms.json"), "-o", str(tmp_path)]
    assert run([*command, "--labels", "user_data"]) != 0
    assert "every point has the same user_data" in capfd.readouterr().err
    assert run([*command, "--month", "jan", "--month", "7"]) == 0
    index = json.loads((tmp_path / "dataset.json").read_text())
    assert [(pair["view"], pair["month"]) for pair in index["pairs"]] == [(v, m) for v in "0123" for m in (1, 7)]
    winter, summer, labels = (
        np.asarray(Image.open(tmp_path / index["pairs"][n][kind]))
        for n, kind in ((0, "image"), (1, "image"), (1, "label"))
    )
    assert not np.array_equal(winter, summer)
    assert labels.shape == summer.shape[:2]
    assert (labels[75, 96], labels[0, 96]) == (11, index["ignore"])  # road ahead, sky above
    assert run(command) != 0
    assert "new or empty folder" in capfd.readouterr().err
    assert json.loads((tmp_path / "dataset.json").read_text()) == index
