import re
import runpy
import shlex
import shutil
from pathlib import Path

import ezdxf
import laspy
import numpy as np
import pytest
import rasterio
import typer

from box_sets import write_boxes
from scanpaint import read_edits, read_poses
from scanpaint.cli.main import app, run
from scanpaint.generator import shipped_models
from scanpaint.project import Deliverable, Project, write_project
from scanpaint.simulator.demo_files import write_demo
from survey_files import UTM
from town import write_town
from toy_survey import write_survey

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BRIEFLY = {"train": "--minutes 0.001 --batch 2 --crop 64 64", "aerial train": "--minutes 0.001 --batch 1 --width 2"}


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    return [shlex.split(line, comments=True) for line in re.findall(r"^    scanpaint (.*)", text, re.MULTILINE)]


@pytest.fixture(scope="module")
def stand_ins(tmp_path_factory):
    """A small file under each name that the manual uses."""
    folder = tmp_path_factory.mktemp("manual")
    for name in ("my-survey", "street", "tiles"):
        (folder / name).mkdir()
    shutil.copytree(write_survey(folder / "my-survey"), folder, dirs_exist_ok=True)
    for name in ("street.laz", "cloud.laz", "street/cloud.laz", "tiles/tile_07.laz"):
        (cloud := laspy.read(folder / "cloud.las")).write(folder / name)
    poses = (folder / "transforms.json").read_text().replace("cloud.las", "")
    for name in ("transforms.json", "street/transforms.json"):
        (folder / name).write_text(poses.replace(' "cloud_path": "",', ""))
    np.savetxt(folder / "points.txt", np.column_stack([cloud.X, cloud.xyz, cloud.intensity])[::50])
    rows = (
        ",".join(map(str, [one.name, *one.position, *one.angles])) for one in read_poses(folder / "transforms.json")
    )
    (folder / "cameras.csv").write_text("\n".join(["name,x,y,z,roll,pitch,heading", *rows]))
    (drawing := ezdxf.new()).modelspace().add_line(cloud.xyz.min(0)[:2], cloud.xyz.max(0)[:2], {"layer": "EDGE"})
    drawing.saveas(folder / "scheme.dxf")
    (folder / "styles.json").write_text(*examples("drawings.md", "json"))
    viewpoints = tuple(read_poses(folder / "transforms.json")[:1])
    listed = (Deliverable(kind="pictures", width=64),)
    write_project(
        folder / "job.scanpaint", Project((folder / "cloud.laz",), viewpoints=viewpoints, deliverables=listed)
    )
    shutil.copy(shipped_models()["street-open"], folder / "mine.safetensors")
    write_town(folder / "town.laz")
    place = {"crs": "EPSG:25832", "transform": rasterio.Affine(1, 0, UTM[0], 0, -1, UTM[1] + 90)}
    with rasterio.open(folder / "town-2024.tif", "w", "GTiff", 90, 90, 3, dtype="uint8", **place) as file:
        file.write(np.full((3, 90, 90), 120, np.uint8))
    write_boxes(folder / "my-boxes", "yolo")
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_run(page, stand_ins, tmp_path, monkeypatch, request):
    """Those that need a display, a cluster or the public data are only parsed."""
    if page.name in ("aerial.md", "evaluation.md", "scale.md", "training.md"):
        request.getfixturevalue("model_hub")
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "job"))
    for words in commands(page):
        command, path, arguments = typer.main.get_command(app), [], words if "." not in words[0] else ["window", *words]
        while hasattr(command, "commands"):
            path.append(arguments[0])
            command, arguments = command.commands[arguments[0]], arguments[1:]
        command.make_context("scanpaint", list(arguments))
        if path != ["window"] and not re.search(r"\$SCANPAINT_DATA|--scheduler", " ".join(words)):
            if path == ["demo"]:  # it replaces no other cloud, such as the stand-in
                shutil.rmtree(words[1], ignore_errors=True)
            briefly = "--steps 1 --seeds 1" if "--augmented" in words else BRIEFLY.get(" ".join(path), "")
            replaced = "|".join(re.findall(r"--\w+", briefly))
            line = re.sub(rf" ({replaced})( [\d.]+)+", "", shlex.join(words)) if briefly else shlex.join(words)
            assert run(shlex.split(f"{line} {briefly}")) == 0, words


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demo(tmp_path)
    Path("examples.py").write_text("\n".join(examples("python.md", "python")))
    assert runpy.run_path("examples.py")["picture"].shape == (384, 768, 3)
    assert (laspy.read("october.laz").painted_reflectance == 1).sum() > 100


def test_the_smallest_edits_file_is_read(tmp_path):
    (tmp_path / "line.geojson").write_text(*examples("edits.md", "json"))
    assert [edit.width for edit in read_edits(tmp_path / "line.geojson")] == [0.15]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]
