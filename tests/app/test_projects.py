import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from analyst import wait_until
from scanpaint import read_edits
from scanpaint.generator.model_file import read_model, write_model
from scanpaint.project import opening, read_project
from scanpaint_app.commands.opening import OpenRequest
from scanpaint_app.settings import autosave_folder


@pytest.fixture
def job(tmp_path, demo):
    """A folder with its own copy of the demo street."""
    return Path(shutil.copytree(demo[0].parent, tmp_path / "job é"))


def test_dropped_files_open_by_their_kind(new_window, job, light_3d):
    analyst = new_window()
    analyst.drop(job / "transforms.json", job / "cloud.laz")
    assert len(analyst.document.cameras) == 8
    analyst.paint()
    picture = analyst.picture
    analyst.menu("File", "Export edits")
    analyst.pick_file(job / "lines.geojson")
    assert read_edits(job / "lines.geojson")[0].parts == analyst.edits[0].parts
    analyst.keys("Ctrl+Z")
    analyst.drop(job / "lines.geojson")
    np.testing.assert_array_equal(analyst.picture, picture)


def test_unsaved_work_is_asked_about_before_closing_or_opening(analyst, demo, tmp_path):
    analyst.paint()
    analyst.keys("Ctrl+Q")
    analyst.answer("Cancel")
    analyst.drop(demo[0])
    analyst.answer("Cancel")
    assert analyst.window.isVisible()
    assert len(analyst.edits) == 1

    analyst.keys("Ctrl+Q")
    analyst.answer("Save")
    analyst.pick_file(tmp_path / "notes.txt")
    assert "must end in .scanpaint" in analyst.message
    analyst.answer("OK")
    assert analyst.window.isVisible()
    analyst.keys("Ctrl+Q")
    analyst.answer("Save")
    analyst.pick_file(tmp_path / "junction")
    assert not analyst.window.isVisible()
    assert read_project(tmp_path / "junction.scanpaint").edits == analyst.edits
    assert not list(autosave_folder().iterdir())


def test_a_project_moves_with_its_folder_and_a_moved_cloud_is_relinked(new_window, job, tmp_path, light_3d):
    analyst = new_window().start(job / "cloud.laz", poses=job / "transforms.json")
    analyst.paint()
    analyst.keys("Ctrl+S")
    analyst.pick_file(job / "day.scanpaint")
    picture = analyst.picture
    moved = job.rename(tmp_path / "moved")
    analyst.drop(moved / "day.scanpaint")
    np.testing.assert_array_equal(analyst.picture, picture)

    alone = (moved / "day.scanpaint").rename(tmp_path / "day.scanpaint")
    analyst.drop(alone)
    assert "cloud.laz" in analyst.message
    analyst.answer("Locate…")
    analyst.pick_file(moved / "cloud.laz")
    assert analyst.document.path == alone
    np.testing.assert_array_equal(analyst.picture, picture)
    analyst.keys("Ctrl+S")
    assert read_project(alone).poses == moved / "transforms.json"


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("cloud.laz", None, "No such file"),
        ("cloud.laz", lambda data: b"", "empty"),
        ("cloud.laz", lambda data: data[: len(data) // 2], "truncated|cut short"),
        ("transforms.json", lambda data: data[:200], "not valid JSON"),
    ],
)
def test_bad_input_is_named_and_the_open_job_stays(analyst, job, name, damage, cause):
    path, cloud, cameras = job / name, analyst.document.scene, analyst.document.cameras
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    analyst.paint()
    analyst.drop(path)
    assert re.search(f"{name}.*({cause})", analyst.message)
    assert (analyst.document.scene, analyst.document.cameras, len(analyst.edits)) == (cloud, cameras, 1)


def test_reading_options_rescale_the_cloud_and_keep_the_work_and_its_undo_history(analyst):
    analyst.paint()
    length = np.ptp(analyst.document.scene.bounds[:, 0])
    analyst.menu("File", "Reading options")
    analyst.type(analyst.dialog.texts["crs"], "EPSG:0")
    assert "not known" in analyst.dialog.complaint.text()
    analyst.dialog.texts["crs"].clear()
    analyst.choose(analyst.dialog.choices["units"], "ft")
    analyst.answer("Read again")
    assert np.ptp(analyst.wait().document.scene.bounds[:, 0]) == pytest.approx(0.3048 * length)
    assert len(analyst.edits) == 1
    analyst.keys("Ctrl+Z")
    assert not analyst.edits


KILLED = """
import os, signal, sys
from pathlib import Path
from platformdirs import PlatformDirs
for kind in ("config", "data", "log"):
    setattr(PlatformDirs, f"user_{kind}_path", Path(sys.argv[2], kind))
from scanpaint_app.launch import start_application
application = start_application()
from analyst import Analyst
analyst = Analyst().start(Path(sys.argv[1]))
for right in (-0.5, 0, 0.5):
    analyst.stroke(analyst.views.picture, analyst.road(right, 7), analyst.road(right, 15))
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_kill_loses_at_most_the_last_gesture(analyst, new_window, tmp_path):
    analyst.paint(1)
    analyst.keys("Ctrl+S")
    analyst.pick_file(project := tmp_path / "day.scanpaint")
    analyst.paint(-1)
    analyst.wait()
    second = new_window().start(project)
    assert not second.dialog  # the first window is alive, so its copy is not offered
    second.leave()
    analyst.leave()

    killed = subprocess.run([sys.executable, "-c", KILLED, project, tmp_path / "home"], cwd=Path(__file__).parents[1])
    assert killed.returncode == -signal.SIGKILL
    after = new_window().start()
    after.answer("Recover")
    wait_until(lambda: after.document.is_open)
    assert len(after.edits) in (3, 4)
    assert len(read_project(project).edits) == 1
    after.keys("Ctrl+S")
    assert read_project(project).edits == after.wait().edits
    assert not list(autosave_folder().iterdir())


def test_a_picture_shows_while_a_large_cloud_is_still_being_read(new_window, demo, light_3d, monkeypatch):
    may_finish, read_cloud = threading.Event(), opening.read_cloud
    monkeypatch.setattr("scanpaint.io.clouds.read.SUBSAMPLE", 200_000)
    monkeypatch.setattr(opening, "read_cloud", lambda *what, **how: may_finish.wait(180) and read_cloud(*what, **how))
    analyst = new_window()
    analyst.bench.opening.open(OpenRequest([demo[0]], demo[1]))
    wait_until(lambda: not analyst.bench.empty_page.image.isNull())
    assert not analyst.document.is_open
    may_finish.set()
    assert analyst.wait().views.picture.isVisible()


def test_a_model_file_is_picked_with_its_licence_and_kept_in_the_project(analyst, tmp_path):
    network, card = read_model("street")
    network.decoder.layers[-1].bias.data += 0.5
    write_model(model := tmp_path / "mine.safetensors", network, card.model_copy(update={"licence": "<i>Ours only"}))
    picker, before = analyst.bench.toolbars.models, analyst.picture
    assert picker.licence.text() == card.licence
    analyst.choose(picker.choice, "From a file…")
    analyst.pick_file(model)
    assert picker.licence.text() == "<i>Ours only"
    assert analyst.picture.mean() > before.mean() + 10
    analyst.keys("Ctrl+S")
    analyst.pick_file(tmp_path / "job.scanpaint")
    assert read_project(tmp_path / "job.scanpaint").model == str(model)
