import json

import numpy as np
import pytest

from scanpaint.cli.main import run
from scanpaint.cloud.materials import Material
from scanpaint.datasets.labels import GROUND, material_set
from scanpaint.evaluation.clouds import compare_with_labels, mean_scores
from scanpaint.simulator.demo import demo_street
from survey_files import write_las

GREEN, GREY, SKY = (60, 110, 40), (100, 100, 100), (150, 180, 230)
ROAD, GRASS, LEAVES = (material_set(one) for one in (Material.ROAD, Material.GRASS, Material.FOLIAGE))


def scores_of(*groups):
    """Each group is a count, a label, the material that was found, and the summer and winter colours."""
    counts, *columns = zip(*groups, strict=True)
    types = np.uint32, np.uint8, np.uint8, np.uint8
    return compare_with_labels(*(np.repeat(np.array(c, t), counts, 0) for c, t in zip(columns, types, strict=True)))


def test_scores_count_only_what_the_labels_settle():
    scores = scores_of(
        (3000, ROAD, Material.PAVEMENT, GREY, GREY),
        (1000, ROAD, Material.GRASS, GREEN, GREY),
        (2000, GRASS, Material.GRASS, GREEN, GREY),
        (3000, LEAVES, Material.EVERGREEN, GREEN, GREEN),
        (1000, LEAVES, Material.FOLIAGE, GREY, SKY),
        (1000, GROUND, Material.FOLIAGE, GREEN, SKY),  # wrong, whichever kind of ground it is
        (5000, GROUND, Material.GRASS, GREY, SKY),  # may be right
        (5000, 0, Material.FOLIAGE, GREY, SKY),
        (100, material_set(Material.WALL), Material.WALL, GREEN, GREY),  # too few
    )
    assert scores.iou == pytest.approx({"paving": 3 / 4, "grass": 2 / 3, "foliage": 4 / 5})
    assert scores.green == pytest.approx({"paving": 1 / 4, "grass": 1, "foliage": 3 / 4})
    assert scores.winter == pytest.approx({"sky": 1 / 4, "green": 3 / 4})


def test_each_cloud_counts_once_for_the_kinds_that_it_has():
    large = scores_of((50_000, LEAVES, Material.FOLIAGE, GREEN, GREY))
    small = scores_of((2000, LEAVES, Material.WALL, GREY, GREY), (2000, ROAD, Material.ROAD, GREY, GREY))
    mean = mean_scores([large, small])
    assert (mean.iou, mean.mean_iou) == ({"foliage": 0.5, "paving": 1}, 0.75)


@pytest.fixture(scope="module")
def street():
    return demo_street(40_000)


def test_a_clouds_own_classes_and_colour_do_not_help_the_model(street, tmp_path, capfd):
    swapped = np.choose(np.isin(street.classification, (6, 11)), [street.classification, 17 - street.classification])
    green = {"red": 9000, "green": 40_000, "blue": 9000}
    fields = {name: np.full(len(swapped), level, np.uint16) for name, level in green.items()}
    for name, classes in ("right", street.classification), ("swapped", swapped):
        (tmp_path / name).mkdir()
        path = tmp_path / name / "cloud.las"
        write_las(path, street.xyz, point_format=7, intensity=street.intensity, classification=classes, **fields)
    assert run(["evaluate", "--json", str(tmp_path / "right"), str(tmp_path / "swapped")]) == 0
    result = json.loads(capfd.readouterr().out)
    right, wrong = result["clouds"].values()
    assert (result["model"], result["total"]) == ("street", None)
    assert right["iou"]["paving"] > 0.6
    assert wrong["iou"]["paving"] < 0.1
    assert right["green"]["paving"] < 0.2
    assert result["cloud_mean"]["iou"]["paving"] == pytest.approx((right["iou"]["paving"] + wrong["iou"]["paving"]) / 2)


def test_labelled_clouds_get_tables_and_a_report(street, tmp_path, capfd):
    write_las(tmp_path / "a&b.las", street.xyz, intensity=street.intensity, classification=street.classification)
    assert run(["evaluate", str(tmp_path / "a&b.las"), "--report", str(tmp_path / "report.html")]) == 0
    materials, colours = (table.splitlines() for table in capfd.readouterr().out.split("\n\n"))
    assert materials[0].split()[-6:] == ["Paving", "Grass", "Building", "Foliage", "Vehicle", "Mean"]
    assert materials[2].split()[::5] == ["a&b.las", "-"]
    assert "Winter sky" in colours[0]
    assert "<td>a&amp;b.las</td>" in (tmp_path / "report.html").read_text()


def test_a_cloud_with_neither_photos_nor_labels_is_refused(street, tmp_path, capfd):
    write_las(tmp_path / "bare.las", street.xyz, intensity=street.intensity)
    assert run(["evaluate", str(tmp_path / "bare.las")]) != 0
    assert "bare.las: scores need photos or labels" in capfd.readouterr().err
