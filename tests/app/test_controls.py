"""The bar under the views, the banner, and which commands are on offer."""

import re
from pathlib import Path

import laspy
import numpy as np

import scanpaint
from scanpaint.project import read_project
from scanpaint_app.ui.option_labels import without_flags
from scanpaint_app.ui.shading import ColourBy


def with_colour(cloud):
    las = laspy.convert(laspy.read(cloud), point_format_id=7)
    las.red, las.green, las.blue = np.outer([40_000, 20_000, 10_000], np.ones(len(las))).astype(np.uint16)
    las.write(cloud)
    return cloud


def test_the_seed_and_snow_change_the_picture_and_are_saved(analyst, tmp_path):
    look = analyst.bench.look_bar
    analyst.slide_to(1)
    snowy = analyst.picture
    analyst.click(look.snow)
    bare = analyst.picture
    assert bare.mean() < snowy.mean() - 2
    analyst.click(look.next_seed)
    other = analyst.picture
    assert (np.abs(other - bare).max(axis=2) > 10).mean() > 0.005

    analyst.keys("Ctrl+S")
    analyst.pick_file(project := tmp_path / "job.scanpaint")
    analyst.type(look.seed, 0)
    np.testing.assert_array_equal(analyst.picture, bare)
    analyst.drop(project)
    analyst.answer("Discard")
    np.testing.assert_array_equal(analyst.picture, other)
    assert (look.seed.value(), look.snow.isChecked()) == (1, False)


def test_a_coloured_cloud_opens_as_scanned_and_that_is_saved(new_window, lane, tmp_path):
    analyst = new_window().start(with_colour(lane[0]), poses=lane[1])
    bar, as_scanned = analyst.bench.month_bar, analyst.picture
    assert bar.as_scanned.isChecked()
    analyst.slide_to(1)
    analyst.keys("Ctrl+S")
    analyst.pick_file(project := tmp_path / "job.scanpaint")
    assert not bar.as_scanned.isChecked() and round(read_project(project).month) == 1
    analyst.click(bar.as_scanned)
    analyst.keys("Ctrl+S")
    np.testing.assert_array_equal(analyst.picture, as_scanned)
    analyst.drop(project)
    assert read_project(project).month is None and bar.as_scanned.isChecked()


def test_opening_names_its_steps(new_window, lane):
    analyst, shown = new_window(), []
    analyst.bench.jobs.progressed.connect(lambda: shown.append(analyst.bench.empty_page.text()))
    analyst.start(lane[0])
    assert "Finding materials…" in shown


def test_a_cloud_without_intensity_opens_on_views_that_show_something(new_window, lane):
    las = laspy.read(lane[0])
    las.intensity[:] = 0
    las.write(flat := lane[0].with_name("flat.las"))
    analyst = new_window().start(flat)
    assert analyst.views.channel.value is analyst.views.plan_pane.colour_by.value is ColourBy.MATERIAL
    analyst.drop(lane[0])
    assert analyst.views.channel.value is analyst.views.plan_pane.colour_by.value is ColourBy.REFLECTANCE


def test_the_banner_moves_no_view(in_lane):
    def places():
        return [(pane.mapTo(in_lane.window, pane.rect().topLeft()), pane.size()) for pane in in_lane.wait().views.panes]

    banner, before = in_lane.bench.banner, places()
    assert banner.isVisible()
    in_lane.click(banner.dismiss)
    assert places() == before and not banner.isVisible()
    banner.say(*["A long notice. " * 20] * 6)
    assert places() == before and banner.parent().rect().contains(banner.geometry())


def test_every_flag_that_the_window_can_meet_has_a_label():
    library = Path(scanpaint.__file__).parent
    sources = [
        path
        for part in ("camera", "cloud", "colourize", "edits", "io", "project", "raster")
        for path in (library / part).rglob("*.py")
    ]
    flags = {flag for path in sources for flag in re.findall(r"[ (](--[a-z][a-z-]+)", path.read_text(encoding="utf-8"))}
    assert len(flags) > 20
    assert [flag for flag in sorted(flags) if "--" in without_flags(f"Give {flag}")] == []


def test_commands_are_enabled_only_while_they_apply(new_window, lane):
    def enabled():
        names = "Undo", "Redo", "Delete", "Export edits", "Remove poses", "Next pose", "As scanned", "Wider brush"
        return {name for name in names if analyst.wait().bench.menus.actions[name].isEnabled()}

    analyst = new_window()
    assert not enabled()
    analyst.start(lane[0])
    assert enabled() == {"Wider brush"}
    analyst.drop(lane[1])
    analyst.paint()
    assert enabled() == {"Undo", "Export edits", "Remove poses", "Next pose", "Wider brush"}
    analyst.keys("Ctrl+A")
    assert enabled() == {"Undo", "Delete", "Export edits", "Remove poses", "Next pose"}
    analyst.keys("Ctrl+Z")
    assert enabled() == {"Redo", "Remove poses", "Next pose"}
