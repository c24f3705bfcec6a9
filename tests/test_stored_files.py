"""What a release stored opens whole in every later one."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from PIL import Image

import scanpaint
from scanpaint.cli.main import run
from scanpaint.cloud import Samples
from scanpaint.cloud.scene import as_scene
from scanpaint.edits import apply_edits
from scanpaint.project import write_project

FORMAT_1 = Path(__file__).parent / "fixtures/format-1"


def assert_holds(written, stored, place="the file"):
    """Every value that was stored is there again. New keys may stand beside them."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(written[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        for number, (new, old) in enumerate(zip(written, stored, strict=True)):
            assert_holds(new, old, f"{place}[{number}]")
    else:
        assert written == stored, place


def test_a_project_loses_nothing_when_it_is_saved_again(tmp_path):
    job = shutil.copytree(FORMAT_1, tmp_path / "job")
    project = scanpaint.read_project(job / "job.scanpaint")
    assert (project.clouds, project.month, project.view.name) == ((job / "yard.laz",), 10.25, "Café / north")
    assert project.replace_colour  # as every export did then
    assert project.edits == tuple(scanpaint.read_edits(job / "edits.geojson"))
    write_project(job / "again.scanpaint", project)
    again, stored = (json.loads((job / f"{name}.scanpaint").read_bytes()) for name in ("again", "job"))
    del stored["scanpaint_project"]
    assert_holds(again, stored)


def test_a_project_exports_the_same_points_with_its_own_model(tmp_path):
    assert run(["colourize", str(FORMAT_1 / "job.scanpaint"), "-o", str(tmp_path / "out.las")]) == 0
    exported = laspy.read(tmp_path / "out.las")
    assert len(exported) == 23_627
    assert b'"own-street"' in exported.vlrs.get_by_id("scanpaint")[0].record_data_bytes()


def test_edits_paint_what_they_did():
    cloud = scanpaint.read_cloud(FORMAT_1 / "yard.laz")
    scene = replace(as_scene(cloud), reflectance=cloud.reflectance)  # which was not calibrated locally then
    edits = scanpaint.place_edits(scanpaint.read_edits(FORMAT_1 / "edits.geojson"), scene)
    painted = apply_edits(edits, Samples.of_points(scene)).reflectance[np.argsort(cloud.order)]
    np.testing.assert_allclose(painted, np.load(FORMAT_1 / "painted.npz")["reflectance"], atol=1e-4)


@pytest.mark.parametrize("preset", ["street", "aerial", "paper"])
def test_a_trained_model_renders_what_it_did(preset):
    project = scanpaint.read_project(FORMAT_1 / "job.scanpaint")
    generator = scanpaint.load_generator(FORMAT_1 / f"own-{preset}.safetensors")
    assert (generator.card.name, generator.card.licence) == (f"own-{preset}", "CC0")
    assert "Simulated" in generator.card.sources
    cloud = scanpaint.read_cloud(project.clouds)
    if preset == "paper":  # barely trained, so it amplifies any change: it gets the reflectance that it had then
        cloud = replace(as_scene(cloud), reflectance=cloud.reflectance)
    raster = scanpaint.rasterize(cloud, project.view)
    stored = np.asarray(Image.open(FORMAT_1 / f"own-{preset}.png"), float)
    # Against the picture's own contrast, since a CPU with bfloat16 rounds differently.
    assert np.abs(generator.render(raster, 10, project.edits) - stored).mean() < 0.3 * stored.std((0, 1)).mean()
