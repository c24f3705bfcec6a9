"""What every command gets from opening a project."""

import json
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import laspy
import numpy as np
import pytest
from PIL import Image

from scanpaint import Camera, Edit, Lens, export_project, write_edits
from scanpaint.cli import main, terminal
from scanpaint.cloud import scene
from scanpaint.edits import placing
from scanpaint.generator import generator
from scanpaint.project import Project, opening, write_project
from survey_files import OLD_STREET, UTM, write_las, yard
from test_machines import old_gpu  # noqa: F401
from town import write_town

POSED = "yard.las --poses poses.json"


def calls_of(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *given, **named: calls.append(given) or real(*given, **named))
    return calls


@pytest.fixture
def labelled(job):
    xyz, intensity = yard()
    write_las("yard.las", xyz[::3] + UTM, intensity=intensity[::3], classification=np.where(xyz[::3, 2] > 1, 6, 2))


@pytest.mark.usefixtures("old_gpu", "labelled")
@pytest.mark.parametrize(
    "line",
    [
        f"colourize {POSED} -o a.las",
        f"render {POSED} -o out",
        "render --poses poses.json -o out",
        f"dataset {POSED} -o out",
        "orthophoto yard.las -o a.tif",
    ],
)
def test_a_gpu_that_torch_cannot_run_on_is_named_once(scanpaint, line):
    assert scanpaint(line).err.count("no kernel image is available for execution on the device), so the CPU") == 1


@pytest.mark.parametrize("command", ["render", "dataset --labels intensity", "colourize"])
def test_an_airborne_cloud_gets_the_aerial_model_and_no_other_is_loaded(scanpaint, job, monkeypatch, command):
    write_town(job / "town.las")
    above = Camera.from_angles("above", np.add(UTM, (45, 45, 60)), 0, -80, 0, Lens.from_field_of_view(96, 64, 60))
    write_project("a.scanpaint", Project((job / "town.las",), viewpoints=(above,)))
    loaded = calls_of(monkeypatch, generator, "read_model")
    assert "looks scanned from the air" in scanpaint(f"{command} a.scanpaint -o out").err
    assert loaded == [("aerial",)]
    if command == "render":
        assert json.loads(Image.open("out/above.png").info["scanpaint"])["model"] == "aerial"


@pytest.mark.usefixtures("labelled")
@pytest.mark.parametrize(
    ("line", "fits"),
    [
        (f"colourize {POSED} -o a.las", 0),
        (f"colourize {POSED} --model old.safetensors --month 1 --month 2 -o out", 1),
        ("colourize yard.las --model aerial -o a.las", 0),
        (f"render {POSED} -o out", 0),
        (f"pairs {POSED} -o out", 0),
        (f"dataset {POSED} -o out", 0),
        ("orthophoto yard.las -o a.tif", 0),
        (f"info {POSED}", 0),
    ],
)
def test_planes_are_fitted_only_where_they_are_needed(scanpaint, monkeypatch, line, fits):
    shutil.copy(OLD_STREET, "old.safetensors")
    fitted = calls_of(monkeypatch, scene, "segment_planes")
    scanpaint(line)
    assert len(fitted) == fits


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("colourize yard.las -o a.las --model none", "no such model"),
        ("colourize yard.las -o a.las --device tpu", "not available"),
        (f"orthophoto yard.las -o a.tif --model {OLD_STREET}", "a model of streets"),
    ],
    ids=["model", "device", "orthophoto"],
)
def test_a_wrong_model_or_device_does_not_wait_for_the_cloud(scanpaint, monkeypatch, line, cause):
    def slow_read(*_, progress, **__):
        for _ in range(3000):
            progress("Reading", 0)
            terminal.interrupted.wait(0.01)
        pytest.fail("the whole cloud was read")

    monkeypatch.setattr(opening, "read_cloud", slow_read)
    assert cause in scanpaint(line, fails=True).err


@pytest.mark.usefixtures("labelled")
def test_a_dataset_names_an_edit_that_touches_no_point(scanpaint):
    write_edits("e.geojson", [Edit(shape="line", parts=[np.add(UTM, [(4, 90, 0), (9, 90, 0)]).tolist()])])
    assert "1 of 1 edits touch no point" in scanpaint(f"dataset {POSED} --edits e.geojson -o out").err


def test_an_export_places_its_edits_once_and_sums_up_what_it_wrote(job, monkeypatch):
    searches = calls_of(monkeypatch, placing, "touching_nothing")
    box = tuple(map(tuple, np.add(UTM, [(0, -2, -1), (9, 2, 9)]).tolist()))
    project = Project((job / "yard.las",), job / "poses.json", edits=(Edit(),), clip_box=box, clips_export=True)
    exported = export_project(project, "out", months=[1, 7])
    assert len(searches) == 1
    generated = np.count_nonzero(laspy.read(exported.paths[0]).colour_source == 1)
    assert (
        exported.summary().startswith(f"{generated:,} generated") and exported.summary() != exported.colours.summary()
    )


def test_an_interrupt_that_a_reader_swallows_still_stops_the_job(job, monkeypatch, request):
    def swallowing(*given, **named):
        with suppress(KeyboardInterrupt):
            main._interrupt(signal.SIGINT, None)
        return read_cloud(*given, **named)

    read_cloud = opening.read_cloud
    monkeypatch.setattr(opening, "read_cloud", swallowing)
    request.addfinalizer(terminal.interrupted.clear)
    assert main.run(f"colourize {POSED} -o a.las".split()) == 130
    assert not Path("a.las").exists()
