"""What each tool changes in the cloud, and what it leaves alone.

The demo street runs along +x at z = 0. The first camera stands at x = 0 in a bare lane from y = -2.8 to -0.2.
"""

import json
from dataclasses import dataclass

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

import roads
from analyst import CTRL, RIGHT
from scanpaint.cloud.materials import PLANTS
from scanpaint.cloud.samples import Samples
from scanpaint.edits import apply_edits
from scenes import file_xyz
from survey_files import write_las


@dataclass
class Street:
    analyst: object

    def __post_init__(self):
        self.cloud = self.analyst.document.scene
        self.samples = Samples.of_points(self.cloud)
        self.x, self.y, self.z = self.cloud.frame.to_file(self.cloud.points).T
        self.is_road = abs(self.z) < 0.05
        self.is_crown = self.cloud.classification == 5

    def at(self, x, y, z=0):
        return self.cloud.frame.to_local([x, y, z])

    def near(self, x0, x1, y, reach):
        return (self.x > x0) & (self.x < x1) & (abs(self.y - y) < reach)

    @property
    def reflectance(self):
        return apply_edits(self.analyst.edits, self.samples).reflectance

    @property
    def change(self):
        return self.reflectance - self.cloud.reflectance

    def nearest_crown(self):
        """The middle of the part of it that the camera sees."""
        index = self.analyst.frame.raster.filled.index
        seen = index[(index >= 0) & self.is_crown[index]]
        side = seen[(self.y[seen] > 0) == (self.y[seen] > 0).mean().round()]
        closest = side[np.argsort(self.x[side])[: len(side) // 3]]
        middle = np.median(self.cloud.points[closest], axis=0)
        return self.cloud.points[closest[np.linalg.norm(self.cloud.points[closest] - middle, axis=1).argmin()]]


@pytest.fixture
def street(analyst):
    return Street(analyst)


@pytest.mark.parametrize("view", ["scan", "picture", "plan"])
def test_the_brush_paints_its_width_in_every_view(analyst, street, view):
    analyst.type(analyst.docks.options.form.inputs["width"].number, 0.6)
    analyst.type(analyst.docks.options.form.inputs["reflectance"].number, 0.9)
    analyst.stroke(getattr(analyst.views, view), street.at(7, -1.5), street.at(14, -1.5))
    assert street.reflectance[street.near(7.5, 13, -1.5, 0.15) & street.is_road] == pytest.approx(0.9)
    assert not street.change[~street.near(5, 15, -1.5, 0.45) | (street.z > 0.4)].any()
    assert analyst.document.undo_stack.count() == 1


def test_the_cursor_shows_the_footprint_and_keys_and_wheel_size_it(analyst, street):
    view = analyst.views.picture
    place = analyst.place_of(street.at(8, -1.5), view)
    analyst.move(view, place)
    analyst.keys("]", "]", "[")
    analyst.wheel(view, place, 2, CTRL)
    (outline,) = view.outlines()
    assert np.ptp(outline.points, axis=0) == pytest.approx([0.36, 0.36, 0], abs=0.005)
    assert outline.points.mean(axis=0) == pytest.approx(street.at(8, -1.5), abs=0.2)
    assert analyst.place_of(street.at(8, -1.5), view) == place  # Ctrl+wheel does not zoom


def test_escape_drops_a_stroke_and_space_or_the_right_button_pans(analyst, street):
    view, before = analyst.views.scan, analyst.picture
    start, end = (analyst.place_of(street.at(x, -1.5), view) for x in (7, 14))
    analyst.press(view, start)
    analyst.move(view, end)
    analyst.keys("Esc")
    analyst.release(view, end)
    np.testing.assert_array_equal(analyst.picture, before)
    analyst.drag(view, start, start + QPoint(40, 0), button=RIGHT)
    for linked in (view, analyst.views.picture):
        assert analyst.place_of(street.at(7, -1.5), linked).x() == pytest.approx(start.x() + 40, abs=2)
    QTest.keyPress(view, Qt.Key.Key_Space)
    analyst.drag(view, start, start + QPoint(-60, 0))
    QTest.keyRelease(view, Qt.Key.Key_Space)
    assert analyst.place_of(street.at(7, -1.5), view).x() == pytest.approx(start.x() - 20, abs=2)
    analyst.keys("Ctrl+0")
    assert analyst.place_of(street.at(7, -1.5), view) == start
    assert not analyst.edits


def test_the_eraser_restores_the_scan_only_where_it_goes(analyst, street):
    analyst.stroke(analyst.views.plan, street.at(6, -1.5), street.at(20, -1.5))
    analyst.keys("E")
    analyst.stroke(analyst.views.plan, street.at(5, -1.5), street.at(10, -1.5))
    assert not street.change[street.x < 10].any()
    assert (street.reflectance[street.near(11, 19, -1.5, 0.03) & street.is_road] == 1).all()


@pytest.mark.parametrize(
    ("preset", "painted", "bare"),
    [
        ("Solid line", [(7.5, 0), (10.5, 0)], [(7.5, 0.25)]),
        ("Dashed line", [(7.5, 0), (13.5, 0)], [(10.5, 0)]),
        ("Double line", [(9, 0.15), (9, -0.15)], [(9, 0), (9, 0.35)]),
        ("Stop line", [(9, 0.17)], [(9, 0.35)]),
        ("Zebra crossing", [(6.25, 1), (7.25, -1)], [(6.75, 0)]),
        ("Arrow", [(9, 0), (14.5, 0.18)], [(9, 0.18)]),
    ],
)
def test_marking_presets(analyst, street, preset, painted, bare):
    analyst.keys("L")
    analyst.choose(analyst.docks.options.form.preset, preset)
    analyst.click_on(analyst.views.plan, street.at(6, -1.5), street.at(16, -1.5))
    analyst.keys("Return")
    (edit,) = analyst.edits
    start, end = np.array(edit.parts[0])
    assert [*start, *end] == pytest.approx([6, -1.5, 16, -1.5], abs=0.1)
    x, y, change = street.x - start[0] + 6, street.y - start[1], street.change
    shares = [
        (change[(abs(x - at) < 0.12) & (abs(y - aside) < 0.035) & street.is_road] > 0).mean()
        for at, aside in painted + bare
    ]
    assert shares == [1] * len(painted) + [0] * len(bare)
    assert not change[street.z > 0.3].any()


def test_a_markings_vertices_can_be_dropped_curved_and_moved_later(analyst, street):
    view = analyst.views.picture
    analyst.keys("L")
    analyst.click(analyst.docks.options.form.curved)
    analyst.click_on(view, street.at(7, -2.5), street.at(9, -1), street.at(10, 1))
    analyst.keys("Backspace")
    analyst.double_click(view, analyst.place_of(street.at(13, -2.5), view))
    (drawn,) = analyst.edits
    assert drawn.curved
    assert np.array(drawn.parts[0]) == pytest.approx(np.array([[7, -2.5], [9, -1], [13, -2.5]]), abs=0.4)

    analyst.keys("V")
    analyst.click_on(analyst.views.plan, street.at(*drawn.parts[0][1]))
    analyst.stroke(analyst.views.plan, street.at(*drawn.parts[0][2]), street.at(20, -2))
    first, second, third = analyst.edits[0].parts[0]
    assert (first, second) == drawn.parts[0][:2]
    assert third == pytest.approx((20, -2), abs=0.15)
    analyst.keys("Ctrl+Z")
    assert analyst.edits == (drawn,)


def test_a_marking_is_drawn_on_a_bridge_deck_and_leaves_the_road_below(new_window, light_3d, tmp_path):
    xyz = file_xyz(roads.bridge()[0])
    write_las(tmp_path / "bridge.las", xyz, intensity=np.full(len(xyz), 3000))
    analyst = new_window().start(tmp_path / "bridge.las")
    street = Street(analyst)
    analyst.views.plan.fit()
    analyst.keys("L")
    analyst.choose(analyst.docks.options.form.preset, "Stop line")
    analyst.click_on(analyst.views.plan, street.at(40, -1), street.at(120, -1))
    analyst.keys("Return")
    painted = street.change != 0
    assert set(street.x[painted].astype(int)) >= set(range(42, 118))
    assert street.z[painted] == pytest.approx(roads.rise(street.x[painted], 6), abs=0.1)


def test_an_imported_edit_that_touches_no_point_is_named(in_lane, tmp_path):
    feature = {"geometry": {"type": "Point", "coordinates": [5, 5]}, "properties": {"name": "Astray"}}
    (tmp_path / "e.geojson").write_text(json.dumps({"features": [feature]}))
    in_lane.menu("File", "Import edits")
    in_lane.pick_file(tmp_path / "e.geojson")
    shown = [label.text() for label in in_lane.window.findChildren(QLabel) if label.isVisible()]
    assert any('e.geojson, feature 1 "Astray"' in text for text in shown)


def test_one_stroke_turns_an_old_marking_into_asphalt(analyst, street):
    scanned = street.cloud.reflectance
    beside = street.near(8, 16, -3, 0.6) & street.is_road
    y = np.median(street.y[beside & (scanned > 0.6)])
    marking, asphalt = street.near(8, 16, y, 0.04) & street.is_road, np.median(scanned[beside])
    assert np.median(scanned[marking]) > asphalt + 0.3
    analyst.keys("X")
    analyst.stroke(analyst.views.picture, street.at(7, y), street.at(17, y))
    assert street.reflectance[marking] == pytest.approx(asphalt, abs=0.06)
    assert not street.change[~street.near(6, 18.5, y, 0.45) | (street.z > 0.3)].any()


def test_the_foliage_brush_is_soft_raises_or_lowers_and_touches_only_vegetation(analyst, street):
    crown = street.nearest_crown()
    place, gap = analyst.place_of(crown, analyst.views.picture), np.linalg.norm(street.cloud.points - crown, axis=1)
    analyst.keys("G")
    analyst.drag(analyst.views.picture, place, place + QPoint(3, 0))
    raised = street.change
    assert raised.min() == 0
    assert raised[street.is_crown & (gap < 0.8)].mean() > 2 * raised[street.is_crown & (gap > 1.4) & (gap < 2)].mean()
    is_plant = np.isin(street.cloud.classification, (3, 4, 5)) | np.isin(street.cloud.material, PLANTS)  # trunks too
    assert not raised[~is_plant | (gap > 5)].any()
    analyst.keys("Ctrl+Z")
    analyst.drag(analyst.views.picture, place, place + QPoint(3, 0), modifier=CTRL)
    assert street.change.max() == 0 > street.change.min()


def test_a_lasso_fills_a_crown_and_not_the_trees_behind_it(analyst, street):
    view, crown = analyst.views.picture, street.nearest_crown()
    middle = analyst.place_of(crown, view)
    analyst.take("O", "Dense foliage")
    analyst.drag(view, *(middle + QPoint(x, y) for x, y in ((-15, -15), (15, -15), (15, 15), (-15, 15))))
    gap, filled = np.linalg.norm(street.cloud.points - crown, axis=1), street.change != 0
    assert (street.reflectance[street.is_crown & (gap < 0.4)] == 1).all()
    assert street.samples.is_vegetation[filled].all()
    assert gap[filled].max() < 8


def test_a_polygon_in_the_plan_can_be_limited_to_a_class(analyst, street):
    form, corners = analyst.docks.options.form, [street.at(x, y) for x, y in ((5, -12), (30, -12), (30, 12), (5, 12))]
    analyst.take("P", "Dense foliage")
    analyst.choose(form.inputs["on"], "Anything")
    analyst.click(form.inputs["classes"])
    analyst.pick_from(form.inputs["classes"].menu(), "high vegetation")
    analyst.click_on(analyst.views.plan, *corners)
    analyst.click(analyst.views.plan, QPoint(20, 20), RIGHT)
    inside = street.near(5.2, 29.8, 0, 11.8) & street.is_crown
    assert inside.any()
    assert (street.reflectance[inside] == 1).all()
    assert not street.change[~(street.near(4.8, 30.2, 0, 12.2) & street.is_crown)].any()


def test_a_range_on_the_histogram_is_masked_counted_and_applied_in_a_region(analyst, street):
    panel, scanned = analyst.docks.threshold, street.cloud.reflectance

    def tinted():
        scan = analyst.frame.scan
        return np.count_nonzero((scan[..., 0] == 255) & (scan[..., 2] < 100))

    def on_histogram(value):
        return panel.plot.mapFromScene(panel.plot.getViewBox().mapViewToScene(QPointF(value, 0.5)))

    assert not tinted()
    analyst.show_panel("Threshold")
    at_first = tinted()
    analyst.drag(panel.plot, on_histogram(0.6), on_histogram(0.4))
    low, high = panel.rule.between
    assert (low, high) == pytest.approx((0.4, 1), abs=0.03)
    assert tinted() > at_first > 0
    assert float(panel.count.text().split("(")[1][:-2]) == pytest.approx(100 * (scanned >= low).mean(), abs=1)
    assert not analyst.edits

    analyst.click(panel.region)
    analyst.click(analyst.views.plan_pane.measures.snap)  # or a corner would go to the edge line
    analyst.click_on(analyst.views.plan, *(street.at(x, y) for x, y in ((5, -5), (35, -5), (35, 5), (5, 5))))
    analyst.keys("Return")
    analyst.choose(panel.on, "Ground")
    analyst.click(panel.apply)
    on_road = street.near(5.2, 34.8, 0, 4.8) & (street.cloud.classification == 11)
    assert street.reflectance[on_road & (scanned >= low)] == pytest.approx(0.3)
    assert not street.change[~street.near(4.8, 35.2, 0, 5.2) | (scanned < low) | (street.z > 0.4)].any()
    analyst.show_panel("Edits")
    assert not tinted()


def test_the_papers_rule_flattens_the_scan_and_keeps_what_was_painted(analyst, street):
    analyst.stroke(analyst.views.scan, street.at(7, -1.5), street.at(14, -1.5))
    painted = street.change != 0
    analyst.show_panel("Threshold")
    analyst.click(analyst.docks.threshold.paper)
    assert set(street.reflectance[painted]) == {1}
    assert (street.reflectance[~street.near(5, 15, -1.5, 0.3)] == 0.5).all()


def test_eyedropper_readout_and_ruler_read_the_scene_and_change_nothing(analyst, street):
    view, asphalt = analyst.views.scan, np.median(street.cloud.reflectance[street.near(7, 9, -1.5, 0.5)])
    analyst.move(view, analyst.place_of(street.at(8, -1.5), view))
    position, distance, material, kind, intensity, _ = analyst.bench.status.readout.text().split("  ·  ")
    assert [float(word) for word in position.split()[1::2]] == pytest.approx([8, -1.5, 0], abs=0.2)
    assert float(distance.split()[0]) == pytest.approx(8.2, abs=0.3)
    assert (material, kind) == ("road", "class 11 road surface")
    assert float(intensity.split()[1]) in street.cloud.intensity[street.near(7.5, 8.5, -1.5, 0.2)]

    analyst.keys("I")
    analyst.click_on(view, street.at(8, -1.5))
    assert analyst.bench.toolbox.current.template.reflectance == pytest.approx(asphalt, abs=0.1)

    analyst.keys("M")
    analyst.stroke(analyst.views.plan, street.at(5, -2), street.at(17, 3))
    (ruler,) = analyst.bench.toolbox.current.outlines()
    assert float(ruler.label.split()[0]) == pytest.approx(13, abs=0.2)
    assert not analyst.document.undo_stack.count()


def test_the_clip_box_limits_the_view_and_new_edits(analyst, street):
    plan = analyst.views.plan
    analyst.keys("C")
    analyst.stroke(plan, street.at(8, -5), street.at(12, 5))
    analyst.wait()
    assert plan.surface.pick(*street.at(10, -1.5)[:2])
    assert plan.surface.pick(*street.at(14, -1.5)[:2]) is None
    analyst.click(analyst.docks.clip.edits)
    analyst.keys("B")
    analyst.stroke(analyst.views.picture, street.at(7, -1.5), street.at(16, -1.5))
    touched = street.x[street.change != 0]
    assert (touched.min(), touched.max()) == pytest.approx((8, 12), abs=0.2)


def test_the_edit_list_selects_hides_changes_reorders_renames_and_deletes(analyst, street):
    panel, on_line = analyst.docks.edits, street.near(8, 12, -1.5, 0.02) & street.is_road
    for key in "BE":
        analyst.keys(key)
        analyst.stroke(analyst.views.scan, street.at(7, -1.5), street.at(14, -1.5))

    def row(number):
        return panel.list.visualRect(panel.list.model().index(number))

    def tick(number):
        analyst.click(panel.list.viewport(), QPoint(12, row(number).center().y()))

    assert not street.change.any()
    tick(1)
    assert (street.reflectance[on_line] == 1).all()
    tick(1)
    analyst.click(panel.list.viewport(), row(0).center())
    analyst.click(panel.later)
    assert [edit.name for edit in analyst.edits] == ["Eraser", "Brush"]
    analyst.type(analyst.docks.options.form.inputs["reflectance"].number, 0.7)
    assert street.reflectance[on_line] == pytest.approx(0.7)
    analyst.double_click(panel.list.viewport(), row(1).center())
    analyst.type(analyst.window.focusWidget(), "<b>Bus lane")
    assert analyst.wait().edits[1].name == "<b>Bus lane"
    analyst.keys("Del")
    assert [edit.name for edit in analyst.edits] == ["Eraser"]
    analyst.keys(*["Ctrl+Z"] * 6)
    assert [(edit.name, edit.hidden) for edit in analyst.edits] == [("Brush", False), ("Eraser", False)]
