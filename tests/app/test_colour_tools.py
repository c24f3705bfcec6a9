"""Telling colour and material, and the look of the whole: measured colour, the season, the seed and snow."""

import json
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor

from analyst import wait_until
from close import CROWN_FRONT, HOUSE_FRONT, Close, rgb_of
from scanpaint import read_edits
from scanpaint.cli.main import run
from scanpaint.cloud import Material, Samples
from scanpaint.edits import PRESETS, apply_edits
from scanpaint.generator import Generator
from scanpaint.project import OpenProject, read_project
from scanpaint_app.ui.shading import MATERIAL_COLOURS
from survey_files import OLD_AERIAL


@pytest.fixture
def close(new_window, lane):
    return Close(new_window, lane)


def test_the_colour_brush_takes_a_typed_or_picked_colour_and_leaves_the_reflectance(close):
    analyst, field = close.analyst, close.form.inputs["colour"]
    analyst.keys("H")
    for typed, taken in (("2040C0", "#2040c0"), ("no colour", "#2040c0"), ("teal", "#008080")):
        analyst.type(field.text, typed)
        assert field.text.text() == analyst.bench.toolbox.current.template.colour == taken
    analyst.click(field.swatch)
    wait_until(lambda: analyst.dialog)
    analyst.dialog.setCurrentColor(QColor("#c03020"))
    analyst.answer("OK")
    analyst.stroke(analyst.views.plan, close.at(6, 0, 0), close.at(12, 0, 0))
    assert close.pixel(analyst.views.scan, 9, 0, 0) == close.pixel(analyst.views.plan, 9, 0, 0) == [192, 48, 32]
    np.testing.assert_array_equal(close.channels.reflectance, analyst.document.scene.reflectance)
    assert analyst.docks.edits.list.model().index(0).data(Qt.ItemDataRole.DecorationRole).name() == "#c03020"

    analyst.keys("V")
    analyst.click_on(analyst.views.plan, close.at(9, 0, 0))
    analyst.type(field.text, "blue")
    assert close.pixel(analyst.views.plan, 9, 0, 0) == [0, 0, 255]
    analyst.keys("Ctrl+Z")
    assert field.text.text() == analyst.edits[0].colour == "#c03020"


def test_every_view_shows_found_and_told_materials_with_a_legend(close):
    analyst, views = close.analyst, close.analyst.views
    for choice in (views.channel, views.plan_pane.colour_by, views.cloud.colour_by):
        analyst.choose(choice, "Material")

    def legends():
        analyst.wait()
        return str(views.scan.legend), str(views.plan.legend), views.cloud.legend.text()

    def readout():
        analyst.move(views.picture, analyst.place_of(close.at(9, 0, 0), views.picture) + QPoint(1, 0))
        return analyst.bench.status.readout.text().split("  ·  ")[2]

    assert readout() == "road"
    assert all("road" in legend and "water" not in legend for legend in legends())
    analyst.keys("U")
    analyst.choose(close.form.preset, "Water")
    analyst.stroke(views.scan, close.at(6, 0, 0), close.at(12, 0, 0))
    water = MATERIAL_COLOURS[Material.WATER].tolist()
    assert close.pixel(views.scan, 9, 0, 0) == close.pixel(views.plan, 9, 0, 0) == water
    assert close.pixel(views.plan, 9, 2, 0) == MATERIAL_COLOURS[Material.ROAD].tolist()
    assert (close.in_3d[np.linalg.norm(close.xyz - (9, 0, 0), axis=1) < 0.3] == water).all()
    assert all("water" in legend for legend in legends())
    assert readout() == "water (edited)"


def test_one_click_fills_a_whole_object_and_the_fill_is_plain_geojson(close, tmp_path):
    analyst, view = close.analyst, close.analyst.views.picture
    analyst.keys("J")
    analyst.click_on(view, close.at(9, 0, 0))
    assert "no building, tree or vehicle" in analyst.bench.status.currentMessage()
    analyst.move(view, analyst.place_of(close.at(*HOUSE_FRONT), view))
    floor, top = analyst.wait().bench.toolbox.current.outlines()
    assert np.ptp(np.vstack([floor.points, top.points]), axis=0) == pytest.approx([0, 6, 6], abs=0.5)
    assert not analyst.edits

    analyst.click_on(view, close.at(*HOUSE_FRONT))
    analyst.choose(close.form.preset, "Evergreen")
    analyst.click_on(view, close.at(*CROWN_FRONT))
    channels = close.channels
    assert [edit.name for edit in analyst.edits] == ["Brick", "Evergreen"]
    assert channels.hinted[close.thing == "house"].mean() > 0.95
    assert not channels.hinted[close.thing != "house"].any()
    np.testing.assert_array_equal(channels.material == Material.EVERGREEN, close.thing == "tree")

    analyst.menu("File", "Export edits")
    analyst.pick_file(path := tmp_path / "fills.geojson")
    assert [one["geometry"]["type"] for one in json.loads(path.read_text())["features"]] == ["Polygon"] * 2
    np.testing.assert_array_equal(apply_edits(read_edits(path), Samples.of_points(analyst.document.scene)), channels)
    analyst.keys("Ctrl+Z", "Ctrl+Z")
    assert not analyst.edits


def test_a_line_takes_a_presets_colour_and_goes_back_to_white(close):
    analyst = close.analyst
    analyst.keys("L")
    for preset, y in (("Red lane", 3), ("Yellow line", 1), ("Solid line", -1)):
        analyst.choose(close.form.preset, preset)
        analyst.click_on(analyst.views.plan, close.at(6, y, 0), close.at(12, y, 0))
        analyst.keys("Return")
    assert [(edit.colour, edit.action, edit.width) for edit in analyst.edits] == [
        (PRESETS["Red lane"]["colour"], "set", 1.5),
        (PRESETS["Yellow line"]["colour"], "set", 0.15),
        (None, "set", 0.15),
    ]


def test_the_eyedropper_loads_the_last_tool_with_what_it_paints(close):
    analyst, toolbox = close.analyst, close.analyst.bench.toolbox

    def dip(key, view, place):
        analyst.keys(key, "I")
        analyst.click_on(view, close.at(*place))
        assert toolbox.current.key == key
        return toolbox.current.template

    assert dip("H", analyst.views.scan, HOUSE_FRONT).colour == "#d2be3c"
    analyst.click(analyst.bench.look_bar.keep)
    taken = QColor(dip("J", analyst.views.picture, (9, 0, 0)).colour).getRgb()[:3]
    assert taken == pytest.approx(close.pixel(analyst.views.picture, 9, 0, 0), abs=8)
    assert dip("U", analyst.views.plan, (9, 0, 0)).material == Material.ROAD


def test_a_coloured_cloud_starts_as_scanned_and_can_be_coloured_anew(close):
    analyst, bar = close.analyst, close.analyst.bench.month_bar
    assert bar.as_scanned.isChecked()
    assert not analyst.document.has_unsaved_work
    np.testing.assert_array_equal(close.in_3d, close.rgb)
    np.testing.assert_array_equal(close.export("scanned.las"), close.rgb)

    analyst.slide_to(1)
    assert not bar.as_scanned.isChecked()
    assert np.abs(close.in_3d - close.rgb)[close.in_file == "tree"].mean() > 5
    analyst.click(bar.as_scanned)
    np.testing.assert_array_equal(close.in_3d, close.rgb)

    analyst.click(analyst.bench.look_bar.keep)
    assert np.abs(close.in_3d - close.rgb)[close.in_file == "other house"].mean() > 15
    assert not bar.as_scanned.isVisible()
    assert analyst.document.project.replace_colour
    analyst.click(analyst.bench.look_bar.keep)
    np.testing.assert_array_equal(close.in_3d, close.rgb)


def test_the_seed_and_snow_are_saved_and_reach_the_views_and_the_exports(close, tmp_path):
    analyst, look = close.analyst, close.analyst.bench.look_bar
    analyst.click(look.keep)
    analyst.wait().slide_to(1)
    for control in (look.next_seed, look.snow):
        before, picture = close.in_3d, analyst.picture
        analyst.click(control)
        assert (close.in_3d != before).any() and (analyst.picture != picture).any()
    np.testing.assert_array_equal(close.export("window.las"), close.in_3d)
    analyst.export(tmp_path / "view.png", "Ctrl+Shift+E")
    np.testing.assert_allclose(Image.open(tmp_path / "view.png"), analyst.picture, atol=1)

    analyst.keys("Ctrl+S")
    analyst.pick_file(job := tmp_path / "job.scanpaint")
    project = read_project(job)
    assert (project.seed, project.snow, project.replace_colour) == (1, False, True)
    assert run(["colourize", str(job), "-o", str(tmp_path / "command.las")]) == 0
    np.testing.assert_array_equal(rgb_of(tmp_path / "command.las"), close.in_3d)


def test_the_3d_view_shows_the_export_and_recolours_only_what_an_edit_touches(close, monkeypatch):
    analyst, decoded = close.analyst, []
    summer_colours = Generator.summer_colours

    def counted(generator, samples, channels):
        decoded.append(len(samples.reflectance))
        return summer_colours(generator, samples, channels)

    monkeypatch.setattr(Generator, "summer_colours", counted)
    analyst.keys("J")
    analyst.click_on(analyst.views.picture, close.at(*HOUSE_FRONT))
    analyst.wait().slide_to(10)
    shown = close.in_3d
    assert sum(decoded) == np.count_nonzero(close.channels.hinted)
    red, green, _ = shown[close.in_file == "house"].mean(axis=0)
    assert red > green + 30
    analyst.keys("Ctrl+E")
    assert not analyst.dialog.options["add_viewpoints"].isVisible()
    analyst.dialog.reject()
    np.testing.assert_array_equal(close.export("october.las"), shown)

    analyst.choose(analyst.views.plan_pane.colour_by, "Generated RGB")
    road = np.linalg.norm(close.xyz - (9, 0, 0), axis=1) < 0.5
    assert close.pixel(analyst.views.plan, 9, 0, 0) == pytest.approx(shown[road].mean(axis=0), abs=4)


def test_the_window_works_on_while_the_scene_is_prepared_again(close, monkeypatch):
    analyst, keep, may_end = close.analyst, close.analyst.bench.look_bar.keep, threading.Event()
    prepared = OpenProject.prepared

    def held(opened, progress):
        assert threading.current_thread() is not threading.main_thread()
        while not may_end.wait(0.01):
            progress("Labelling", 0.5)
        return prepared(opened, progress)

    monkeypatch.setattr(OpenProject, "prepared", held)
    analyst.click(keep)
    (job,) = analyst.bench.jobs.running
    wait_until(job.cancel_button.isVisible)
    analyst.click(job.cancel_button)
    assert analyst.wait().document.has_measured_colour and keep.isChecked()

    start, end = (analyst.place_of(close.at(x, 0, 0), analyst.views.plan) for x in (6, 12))
    analyst.click(keep)
    analyst.bench.importing.model(str(OLD_AERIAL))
    analyst.drag(analyst.views.plan, start, end)
    wait_until(lambda: analyst.bench.preview.frame.request.edits)
    may_end.set()
    project = analyst.frame and analyst.document.project
    assert (project.model, project.replace_colour, len(project.edits)) == (str(OLD_AERIAL), True, 1)
    assert analyst.frame.request.scene.measured is None
    assert not analyst.bench.look_bar.seed.isVisible()
    analyst.keys("H")
    analyst.drag(analyst.views.plan, start, end)
    assert "shows only the reflectance" in analyst.wait().bench.status.currentMessage()
