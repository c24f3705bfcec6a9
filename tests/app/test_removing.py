"""Removing points, whole trees, painting in 3D, and what the plan can show."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt

from close import CROWN_FRONT, HOUSE_FRONT, MEASURED, Close
from scanpaint.edits import Edit
from survey_files import UTM


@pytest.fixture
def close(new_window, lane):
    return Close(new_window, lane)


def test_a_tree_is_thinned_or_felled_whole_and_removed_points_are_not_drawn(close):
    analyst, plan, is_tree = close.analyst, close.analyst.views.plan, close.thing == "tree"

    def shows_ground():
        return analyst.wait().views.plan.surface.pick(*close.at(14, -3.5, 0)[:2]).is_ground

    analyst.keys("Shift+J")
    analyst.click_on(analyst.views.picture, close.at(*HOUSE_FRONT))
    assert "no tree here" in analyst.bench.status.currentMessage()
    analyst.click_on(analyst.views.picture, close.at(*CROWN_FRONT))
    np.testing.assert_array_equal(close.channels.thinning > 0, is_tree)
    assert not shows_ground()

    analyst.take("Shift+J", "Fell tree")
    analyst.click_on(plan, close.at(14, -3.5, 0))
    np.testing.assert_array_equal(close.channels.removed > 0, is_tree)
    assert shows_ground()
    assert len(analyst.views.cloud.view.positions) == (~is_tree).sum()
    assert not analyst.views.cloud.legend.isVisible()

    analyst.keys("Q")
    analyst.click_on(analyst.views.picture, close.at(*HOUSE_FRONT))
    assert close.channels.removed[close.thing == "house"].mean() > 0.95
    analyst.keys("Ctrl+Z", "Ctrl+Z")
    assert not shows_ground()
    assert len(analyst.views.cloud.view.positions) == len(is_tree)


def test_a_lasso_removes_what_the_plan_shows_above_the_ground(close):
    analyst = close.analyst
    analyst.choose(analyst.views.plan_pane.ceiling, "Below 3 m")
    analyst.keys("Shift+Q")
    analyst.stroke(analyst.views.plan, *(close.at(x, y, 0) for x, y in ((11, -6), (17, -6), (17, -1), (11, -1))))
    removed, z = close.channels.removed > 0, close.xyz[analyst.document.scene.order, 2]
    assert removed[(close.thing == "tree") & (z < 2.95)].all()
    assert not removed[(close.thing != "tree") | (z > 3.05)].any()


def test_the_tools_work_in_3d_once_that_is_switched_on(close):
    analyst, view = close.analyst, close.analyst.views.cloud.view
    canvas = view.canvas.native
    analyst.click(analyst.bench.banner.dismiss)
    analyst.click(view.uses_tool)
    analyst.drag(canvas, QPoint(100, 100), QPoint(130, 130), button=Qt.MouseButton.MiddleButton)
    orbit = view.orbit
    assert orbit.pitch < -20
    analyst.keys("H")
    analyst.drag(canvas, *(analyst.place_in_3d(close.at(x, 1, 0)) for x in (8, 14)))
    painted = close.xyz[analyst.document.scene.order][close.channels.hinted > 0]
    assert (*painted.min(axis=0), *painted.max(axis=0)) == pytest.approx((7.5, 0.5, 0, 14.5, 1.5, 0), abs=0.2)
    assert view.orbit is orbit

    analyst.keys("J")
    analyst.click(canvas, analyst.place_in_3d(close.at(*HOUSE_FRONT)))
    assert close.channels.hinted[close.thing == "house"].mean() > 0.95
    analyst.click(view.uses_tool)
    analyst.drag(canvas, QPoint(100, 100), QPoint(130, 100))
    assert view.orbit.yaw > orbit.yaw and len(analyst.wait().edits) == 2


def test_the_plan_shows_colour_height_and_intensity_within_limits(close):
    analyst, pane = close.analyst, close.analyst.views.plan_pane

    def road():
        return np.array([close.pixel(pane.view, x, 0, 0)[0] for x in range(4, 16)])

    measured = road()
    analyst.click(pane.adjust)
    analyst.type(pane.grey_limits.high.number, 0.4)
    assert road().std() > 1.5 * measured.std()
    analyst.type(pane.grey_limits.high.number, 1)
    analyst.show_panel("Threshold")
    analyst.click(analyst.docks.threshold.paper)
    analyst.show_panel("Edits")
    assert road().std() == 0
    analyst.choose(pane.colour_by, "Measured intensity")
    np.testing.assert_array_equal(road(), measured)

    analyst.choose(pane.colour_by, "Original RGB")
    assert close.pixel(pane.view, 14, -3.5, 0) == [*MEASURED["tree"]]
    assert not pane.adjust.isEnabled() and not pane.grey_limits.isVisible()
    analyst.choose(pane.colour_by, "Height")
    analyst.type(pane.height_limits.high.number, 2)
    assert [close.pixel(pane.view, *place) for place in ((9, 0, 0), (14, -3.5, 0))] == [
        rgb for _, rgb in pane.view.legend
    ]


def test_a_drawing_is_previewed_on_the_plan_and_stays_out_of_the_project(close):
    plan, before = close.analyst.views.plan, close.pixel(close.analyst.views.plan, 9, 0, 0)
    plan.preview([Edit(shape="line", parts=[(UTM[:2] + np.array([[6, 0], [12, 0]])).tolist()], width=1, colour="red")])
    assert close.pixel(plan, 9, 0, 0) == [255, 0, 0]
    assert plan.box.viewRect().width() < 12
    plan.preview(())
    assert close.pixel(plan, 9, 0, 0) == pytest.approx(before, abs=25)
    assert not close.analyst.document.has_unsaved_work


def test_a_marking_can_be_selected_through_what_stands_over_it(close):
    analyst = close.analyst
    analyst.keys("L")
    analyst.click_on(analyst.views.plan, close.at(8, -3.5, 0), close.at(20, -3.5, 0))
    analyst.keys("Return", "V")
    analyst.click_on(analyst.views.plan, close.at(14, -3.5, 0))
    assert analyst.document.selection == (0,)
