"""Work is not lost: what counts as work, who may overwrite it, and what a project keeps."""

import json
import shutil
from dataclasses import replace

import laspy
import numpy as np
import pytest
from pyproj import Transformer

import scanpaint_assets
from analyst import wait_until
from scanpaint.edits import Edit, Shape, Target
from scanpaint.project import Project, read_project, write_project
from scanpaint_app.settings import autosave_folder
from survey_files import UTM


def autosaves():
    return [read_project(copy) for copy in autosave_folder().glob("*/*.scanpaint")]


@pytest.fixture
def project(lane):
    """With no model named, as a script would write it."""
    write_project(path := lane[0].with_name("day.scanpaint"), Project(lane[:1], lane[1]))
    return path


def correct_the_poses(analyst):
    analyst.menu("File", "Check and adjust poses")
    dialog = analyst.dialog
    analyst.type(dialog.fields.inputs["height_offset"], 0.5)
    wait_until(lambda: dialog.worker.is_idle)
    analyst.answer("Import")


def change_the_reading_options(analyst):
    analyst.menu("File", "Reading options")
    analyst.choose(analyst.dialog.choices["intensity_scale"], "Linear")
    analyst.answer("Read again")


def draw_a_clip_box(analyst):
    analyst.keys("C")
    analyst.stroke(analyst.views.plan, analyst.road(-3, 8), analyst.road(3, 12))


CHANGES = {
    "pose_options": correct_the_poses,
    "poses": lambda analyst: analyst.menu("File", "Remove poses"),
    "cloud_options": change_the_reading_options,
    "model": lambda analyst: analyst.choose(analyst.bench.toolbars.models.choice, "street-open"),
    "month": lambda analyst: analyst.keys("Right"),
    "viewpoints": lambda analyst: analyst.keys("Ctrl+B"),
    "clip_box": draw_a_clip_box,
}


@pytest.mark.parametrize("field", CHANGES)
def test_every_change_is_autosaved_and_asked_about_before_the_first_save(in_lane, field):
    opened = in_lane.document.project
    CHANGES[field](in_lane)
    in_lane.wait()
    (copy,) = autosaves()
    assert getattr(copy, field) != getattr(opened, field)
    in_lane.keys("Ctrl+Q")
    assert "Save your work" in in_lane.message


def test_opening_and_looking_around_are_not_work(new_window, lane, project):
    for analyst in (new_window().start(*files) for files in ([lane[0]], [project])):
        analyst.keys("PgDown", "W")
        analyst.wait()
        assert not autosaves()
        analyst.keys("Ctrl+Q")
        assert not analyst.window.isVisible()


def test_a_change_is_autosaved_while_the_year_plays(in_lane):
    in_lane.document.begin_draft(600_000)
    in_lane.keys("Y", "Ctrl+B")
    in_lane.document.begin_draft(600_000)
    wait_until(lambda: in_lane.bench.autosave.worker.is_idle)
    assert len(autosaves()[0].viewpoints) == 1


def test_saving_over_another_windows_save_is_a_question(new_window, project):
    first = new_window().start(project)
    first.paint(-1)
    first.window.hide()  # there is one screen, and no window manager
    second = new_window().start(project)
    second.paint(0)
    second.paint(1)
    second.wait()
    assert sorted(len(copy.edits) for copy in autosaves()) == [1, 2]
    second.keys("Ctrl+S", "Ctrl+S")
    assert not second.dialog
    second.leave()
    assert [len(copy.edits) for copy in autosaves()] == [1]

    first.window.show()
    first.keys("Ctrl+S")
    assert "day.scanpaint has changed on disk" in first.message
    first.answer("Cancel")
    first.keys("Ctrl+S")
    first.answer("Save as…")
    first.pick_file()
    assert len(read_project(project).edits) == 2
    assert len(read_project(project.with_stem("day-2")).edits) == 1


def test_recovered_work_does_not_silently_replace_a_later_save(new_window, project, tmp_path):
    crashed = new_window().start(project)
    crashed.paint()
    crashed.wait()
    shutil.copytree(autosave_folder(), tmp_path / "left", ignore=shutil.ignore_patterns("lock"))
    crashed.leave()
    shutil.copytree(tmp_path / "left", autosave_folder(), dirs_exist_ok=True)
    write_project(project, replace(read_project(project), month=2))

    analyst = new_window().start()
    analyst.answer("Recover")
    analyst.wait().keys("Ctrl+S")
    assert read_project(project).month == 2
    analyst.answer("Overwrite")
    assert len(read_project(project).edits) == 1


def test_reopening_the_open_project_shows_what_was_saved_on_the_way(new_window, project):
    analyst = new_window().start(project)
    analyst.paint()
    analyst.drop(project)
    analyst.answer("Save")
    assert len(analyst.wait().edits) == 1


@pytest.mark.parametrize("field", ["poses", "model"])
@pytest.mark.parametrize("is_missing", [False, True])
def test_a_file_that_fails_to_load_stays_in_the_project(new_window, project, field, is_missing):
    model = shutil.copy(scanpaint_assets.FOLDER / "street-open.safetensors", project.with_name("own.safetensors"))
    write_project(project, stored := replace(read_project(project), model=str(model)))
    path = {"poses": stored.poses, "model": model}[field]
    path.unlink() if is_missing else path.write_text("{")
    analyst = new_window().start(project)
    assert path.name in analyst.message
    analyst.answer("Go on without it" if is_missing else "OK")
    assert path.name in analyst.banner
    assert analyst.bench.toolbars.models.choice.currentText() == ("street" if field == "model" else model.name)
    analyst.paint()
    analyst.keys("Ctrl+S")
    saved = read_project(project)
    assert (saved.poses, saved.model, len(saved.edits)) == (stored.poses, stored.model, 1)


def test_a_project_whose_edits_name_a_crs_takes_a_stroke_and_saves(new_window, project):
    ends = UTM[:2] + np.array([[8, 1], [20, 1]])
    degrees = np.column_stack(Transformer.from_crs(25832, 4326, always_xy=True).transform(*ends.T))
    line = Edit(name="Kerb", shape=Shape.LINE, parts=[degrees.tolist()], width=0.5, crs="OGC:CRS84")
    write_project(project, replace(read_project(project), edits=(line,)))
    analyst = new_window().start(project)
    assert not analyst.document.has_unsaved_work
    assert analyst.frame.channels.reflectance.max() == 1
    analyst.paint()
    assert "touch no point" not in analyst.banner
    assert [len(copy.edits) for copy in autosaves()] == [2]
    analyst.keys("Ctrl+S")
    np.testing.assert_allclose(read_project(project).edits[0].parts[0], ends, atol=1e-3)
    assert "25832" in json.dumps(json.loads(project.read_text())["edits"]["crs"])


def test_edits_that_touch_no_point_are_named(new_window, project):
    line = Edit(name="On the road", shape=Shape.LINE, parts=[(UTM[:2] + np.array([[8, 1], [20, 1]])).tolist()])
    far = line.changed(name="Far away", parts=[np.add(line.parts[0], 500).tolist()])
    filtered = line.changed(name="Hedge", on=Target.VEGETATION)
    write_project(project, replace(read_project(project), edits=(line, far, filtered)))
    analyst = new_window().start(project)
    assert [edit.name in analyst.banner for edit in (line, far, filtered)] == [False, True, True]

    analyst.paint()
    assert not analyst.wait().bench.status.currentMessage()
    analyst.choose(analyst.docks.options.form.inputs["on"], "Vegetation")
    analyst.paint(-1)
    assert "touches no point" in analyst.wait().bench.status.currentMessage()


def test_the_suggested_names_leave_a_folder_of_tiles_as_it_was(new_window, lane, tmp_path):
    (tiles := tmp_path / "site.2024").mkdir()
    las = laspy.read(lane[0])
    for number in range(2):
        las[np.arange(number, len(las), 2)].write(tiles / f"{number}.las")
    analyst = new_window().start(tiles, poses=lane[1])
    analyst.keys("Ctrl+S")
    analyst.pick_file()
    assert analyst.document.path == tmp_path / "site.2024.scanpaint"
    analyst.keys("Ctrl+Shift+S")
    analyst.pick_file(tiles / "inside.scanpaint")
    analyst.keys("Ctrl+E")
    analyst.answer("Export")
    assert "Exported 2 files" in analyst.banner
    assert sorted(path.name for path in tiles.iterdir()) == ["0.las", "1.las", "inside.scanpaint"]
    analyst.drop(tmp_path / "site.2024.scanpaint")
    assert len(analyst.document.scene) == len(las)


def test_the_suggested_export_is_never_the_input(new_window, lane):
    cloud = lane[0].with_name("day-june.laz")
    laspy.read(lane[0]).write(cloud)
    write_project(project := cloud.with_name("day.scanpaint"), Project((cloud,)))
    analyst = new_window().start(project)
    analyst.keys("Ctrl+E")
    assert analyst.dialog.target == cloud.with_name("day-2-june.laz")


def test_no_dropped_file_is_silently_ignored(in_lane, lane, project):
    cloud, poses = lane
    opened = in_lane.document.scene
    for files, complaint in (
        ([project, cloud], "names its own clouds"),
        ([cloud, poses, poses.with_name("more.xml")], "both look like poses"),
        ([poses.with_name("lines.geojson"), cloud], "Drop lines.geojson alone"),
    ):
        in_lane.drop(*files)
        assert complaint in in_lane.message
        in_lane.answer("OK")
    assert in_lane.document.scene is opened
