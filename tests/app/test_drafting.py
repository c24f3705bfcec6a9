"""Drawing to measure, and modifying what is drawn. The lane runs east from (0, 0) for 30 m, and is 8 m wide."""

import laspy
import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication

from analyst import CTRL, SHIFT
from scanpaint.cloud import Samples
from scanpaint.edits import apply_edits, painted_rings
from survey_files import UTM, write_las

US_FOOT = 1200 / 3937


class Sheet:
    """An analyst at the plan of the lane."""

    def __init__(self, analyst):
        self.analyst, self.plan, self.pane = analyst, analyst.views.plan, analyst.views.plan_pane
        self.plan.fit()

    def at(self, x, y):
        return self.analyst.document.scene.frame.to_local(UTM + np.array([x, y, 0]))

    def click(self, *places, **how):
        self.analyst.click_on(self.plan, *(self.at(*place) for place in places), **how)

    def drag(self, *places, **how):
        self.analyst.stroke(self.plan, *(self.at(*place) for place in places), **how)

    def draw(self, *places, key="L"):
        """A shape by its typed coordinates."""
        self.analyst.keys(key)
        for x, y in UTM[:2] + places:
            self.analyst.measure(x=x, y=y)
        self.analyst.keys("Return")

    def vertices(self, number=-1):
        return np.array(self.analyst.edits[number].parts[0]) - UTM[:2]

    def has(self, *places, number=-1):
        return self.vertices(number) == pytest.approx(np.array(places, float), abs=1e-3)


@pytest.fixture
def sheet(in_lane):
    return Sheet(in_lane)


def test_typed_measures_right_angles_and_snapping_place_vertices_exactly(sheet):
    analyst = sheet.analyst
    analyst.keys("L")
    analyst.measure(x=9, y=9)
    assert "over 1,000 m from the cloud" in analyst.bench.status.currentMessage()
    analyst.measure(x=UTM[0] + 2, y=UTM[1] - 2)
    analyst.move(sheet.plan, analyst.place_of(sheet.at(9, 3), sheet.plan))
    analyst.keys("1", "0", ",", "5", "Tab", "0", "Return")
    sheet.click((13.5, 2), modifier=SHIFT)
    analyst.keys("Return")
    corner = 12.5, sheet.vertices()[2, 1]
    assert sheet.has((2, -2), (12.5, -2), corner)
    assert corner[1] == pytest.approx(2, abs=0.1)

    sheet.click((2.2, -1.8), (7, -1.8))
    analyst.click(sheet.pane.measures.snap)
    sheet.click((12.3, -1.7))
    analyst.keys("Return")
    on_vertex, on_line, free = sheet.vertices()
    assert (*on_vertex, on_line[1]) == pytest.approx((2, -2, -2), abs=1e-6)
    assert free == pytest.approx((12.3, -1.7), abs=0.1)


def test_edits_are_moved_copied_rotated_offset_and_repeated_and_all_is_undone(sheet):
    analyst, tools = sheet.analyst, sheet.analyst.bench.menus.actions
    assert not tools["Move"].isEnabled()
    sheet.draw((2, 0), (4, 0))
    analyst.keys("Shift+M")
    sheet.click((2.1, 0))
    analyst.measure(length=3, angle=-90)
    assert sheet.has((2, -3), (4, -3))

    analyst.keys("Shift+C")
    sheet.click((2.1, -3))
    for length in (1.5, 3):
        analyst.measure(length=length, angle=90)
    analyst.keys("Return")
    assert sheet.has((2, -1.5), (4, -1.5), number=1) and sheet.has((2, 0), (4, 0))

    analyst.keys("Shift+R")
    sheet.click((2.1, 0))
    analyst.measure(angle=90)
    assert sheet.has((2, 0), (2, 2))
    sheet.click((2, 1.9), (2, 0.1), (6, 1), modifier=SHIFT)
    assert sheet.has((4, 2), (2, 2))

    sheet.draw((1, -3.75), (29, -3.75))
    analyst.keys("Shift+O")
    sheet.click((3, 2), (15, -3.7), (15, -3.7))  # until a distance is typed, clicks on lines only select
    analyst.keys("3", ".", "2", "5")
    sheet.click((15, 2))
    assert sheet.has((1, -0.5), (29, -0.5))
    analyst.choose(analyst.docks.options.form.preset, "Dashed line")
    assert [edit.pattern for edit in analyst.edits[-2:]] == ["solid", "dashed"]

    analyst.keys("Esc", "Shift+A")
    sheet.click((3, 2))
    analyst.measure(spacing=12)
    sheet.click((20, -0.5))
    assert sheet.has((16, 2), (14, 2), number=-2) and sheet.has((28, 2), (26, 2))
    assert len(analyst.edits) == 7
    analyst.keys(*["Ctrl+Z"] * 10)
    assert not analyst.edits
    assert analyst.bench.toolbox.current.title == "Select"


def test_vertices_are_added_and_removed_and_several_edits_change_together(sheet):
    analyst = sheet.analyst
    sheet.draw((2, 2), (12, 2))
    sheet.draw((2, -2), (7.2, -1), (12, -2))
    sheet.draw((16, -2), (22, -2), (22, 2), key="P")
    assert (analyst.edits[-1].name, analyst.edits[-1].on) == ("Asphalt", "ground")
    analyst.keys("V")
    sheet.click((4, 2))
    sheet.drag((7, 2), (7, -0.8))
    assert sheet.has((2, 2), (7.2, -1), (12, 2), number=0)
    sheet.click((2, 2), modifier=CTRL)
    sheet.click((12, 2), modifier=CTRL)
    assert sheet.has((7.2, -1), (12, 2), number=0)

    sheet.drag((0.5, 3.5), (18, -3.5))
    assert analyst.document.selection == (0, 1)
    analyst.type(analyst.docks.options.form.inputs["width"].number, 0.3)
    assert [edit.width for edit in analyst.edits] == [0.3, 0.3, 0.15]
    sheet.click((21, -1), modifier=SHIFT)
    sheet.click((3, -1.8), modifier=CTRL)
    assert analyst.document.selection == (0, 2)


def test_symbols_are_placed_to_scale_and_stay_editable(sheet):
    analyst, form = sheet.analyst, sheet.analyst.docks.options.form

    def extent():
        rings = painted_rings(analyst.edits[-1], analyst.document.scene.frame)
        return np.ptp(np.concatenate(rings), axis=0)

    analyst.take("Z", "Arrow left")
    sheet.click((2, 2), (4, 2.5), modifier=SHIFT)
    assert np.diff(sheet.vertices(), axis=0)[0] == pytest.approx([5, 0], abs=1e-3)
    analyst.take("Z", "Text")
    analyst.type(form.inputs["legend"], "TAXI")
    analyst.type(form.inputs["across"], 2.5)
    sheet.click((10, 2))
    analyst.measure(length=2.8, angle=0)
    assert extent() == pytest.approx([2.8, 2.5], abs=0.02)
    analyst.take("Z", "Hatched area")
    sheet.draw((20, 0), (26, 0), (26, 3), key="Z")
    analyst.take("Z", "Parallel parking bays")
    sheet.draw((2, -3.5), (14, -3.5), key="Z")
    assert [edit.pattern for edit in analyst.edits] == ["left", "text", "hatched", "bays"]
    assert analyst.edits[1].legend == "TAXI"

    analyst.keys("V")
    sheet.click((4, -3.5))
    assert not form.inputs["legend"].isVisible() and not form.inputs["gap"].isVisible()
    analyst.type(form.inputs["across"], 2.3)
    assert extent() == pytest.approx([12.1, 2.35], abs=0.06)


def test_on_a_turned_plan_of_a_cloud_in_feet_the_exported_lanes_have_their_widths(new_window, light_3d, tmp_path):
    along, across = np.array([[0.8, 0.6], [-0.6, 0.8]])
    road = np.random.default_rng(0).uniform([0, -1], [12, 5], (60_000, 2))
    origin = np.array([990_000, 200_000])
    xyz = np.column_stack([origin + road @ [along, across] / US_FOOT, np.zeros(len(road))])
    write_las(tmp_path / "feet.las", xyz, crs=2263, intensity=np.full(len(xyz), 3000))
    analyst = new_window().start(tmp_path / "feet.las")
    plan, frame = analyst.views.plan, analyst.document.scene.frame
    start, end = (origin + metres * along / US_FOOT for metres in (1, 11))

    analyst.keys("Shift+T")
    for x, y in (start, end):
        analyst.measure(x=x, y=y)
    plan.fit()
    left, right = (analyst.place_of(frame.to_local([*place, 0]), plan) for place in (start, end))
    assert left.y() == right.y() and left.x() < right.x()
    assert plan.surface.pick(*plan.surface.to_image(frame.to_local([[*end, 0]]))[0]).is_ground

    analyst.take("L", "Red lane")
    analyst.measure(x=start[0], y=start[1])
    analyst.measure(length=10, angle=0)
    analyst.keys("Return", "Shift+O")
    analyst.click(plan, (left + right) / 2)
    analyst.move(plan, (left + right) / 2 - QPoint(0, 30))
    analyst.keys(*"3.25", "Return")
    analyst.choose(analyst.docks.options.form.preset, "Yellow line")
    analyst.export(tmp_path / "out.las")
    is_painted = laspy.read(tmp_path / "out.las").painted_reflectance > 0.99
    outside = (np.abs(road - (6, 3.25)) - (5, 0.075)).max(axis=1)
    assert is_painted[outside < -0.005].all() and not is_painted[outside > 0.005].any()

    analyst.take("Z", "Cycle")
    analyst.click(plan, right)
    analyst.measure(angle=180)
    assert np.diff(analyst.edits[-1].parts[0], axis=0)[0] * US_FOOT == pytest.approx(-1.7 * along)
    analyst.keys("C")
    analyst.drag(plan, left, right - QPoint(0, (right - left).x() * 2 // 5))
    assert np.ptp(analyst.document.project.clip_box, axis=0)[:2] * US_FOOT == pytest.approx([10.4, 9.2], abs=0.15)

    analyst.click(analyst.views.plan_pane.turn)
    assert analyst.wait().views.plan.surface.axes == pytest.approx(np.eye(2))


def test_tools_that_share_a_button_are_in_its_menu(in_lane):
    button = next(one for one in in_lane.bench.toolbars.buttons if one.text() == "Polygon fill")
    in_lane.click(button)
    in_lane.pick_from(QApplication.activePopupWidget(), "Lasso fill")
    assert in_lane.bench.toolbox.current.title == button.text() == "Lasso fill"
    assert button.isChecked()


def test_scanned_markings_are_snapped_to_and_removed_by_a_click_or_a_polygon(new_window, lane, light_3d):
    x, y = np.random.default_rng(0).uniform([0, -4], [30, 4], (100_000, 2)).T
    edge, dashes = np.abs(y + 2.63) < 0.075, (np.abs(y - 1.17) < 0.075) & (x % 6 > 3)
    write_las(lane[0], UTM + np.column_stack([x, y, 0 * x]), intensity=np.where(edge | dashes, 14_000, 3000))
    analyst = new_window().start(lane[0], poses=lane[1])
    sheet, scene = Sheet(analyst), analyst.document.scene

    def left():
        reflectance = apply_edits(analyst.wait().edits, Samples.of_points(scene)).reflectance
        return reflectance[np.argsort(scene.order)] > 0.6

    analyst.keys("L")
    sheet.click((5, -2.4), (16.5, 1.4))
    analyst.keys("Return")
    assert sheet.vertices()[:, 1] == pytest.approx([-2.63, 1.17], abs=0.02)
    analyst.keys("Ctrl+Z", "X")
    sheet.click((8, -2.6))
    np.testing.assert_array_equal(left(), dashes)
    sheet.draw((1, 0), (13.5, 0), (13.5, 3), (1, 3), key="Shift+X")
    np.testing.assert_array_equal(left(), dashes & (x > 13.5))
    sheet.draw((1, 2), (9, 2), (9, 3), key="Shift+X")
    assert "No marking was found" in analyst.wait().bench.status.currentMessage()
    assert len(analyst.edits) == 2
