import time

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QContextMenuEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from analyst import LEFT, PLAIN
from scanpaint.edits import Edit
from scanpaint.project import read_project
from scanpaint_app.panels.edit_list import ARROW, INDENT
from survey_files import UTM

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


def line(name, across=0.0, **fields):
    x, y, _ = UTM
    return Edit(name=name, shape="line", parts=[[(x + 6, y + across), (x + 12, y + across)]], width=0.4, **fields)


class Rows:
    """The edits list, as the analyst sees and clicks it."""

    def __init__(self, analyst, *edits):
        self.analyst, self.panel = analyst, analyst.docks.edits
        self.viewport = self.panel.list.viewport()
        analyst.document.add(*edits)
        analyst.wait()

    @property
    def texts(self):
        return [self.panel.rows.index(number).data() for number in range(self.panel.rows.rowCount())]

    @property
    def selected(self):
        return sorted(index.data() for index in self.panel.list.selectedIndexes())

    def at(self, text, x=120):
        index = self.panel.rows.index(self.texts.index(text))
        self.panel.list.scrollTo(index)
        return QPoint(x, self.panel.list.visualRect(index).center().y())

    def click(self, text, modifier=PLAIN, x=120):
        self.analyst.press(self.viewport, self.at(text, x), modifier=modifier)
        self.analyst.release(self.viewport, self.at(text, x), modifier=modifier)

    def choose(self, text, command):
        at = self.at(text)
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, self.viewport.mapToGlobal(at))
        QApplication.sendEvent(self.viewport, event)
        self.analyst.pick_from(self.panel.menu, command)

    def drop_on(self, text):
        """A real drag would run its own event loop."""
        how = Qt.DropAction.MoveAction, None, LEFT, PLAIN
        self.panel.list.dropEvent(QDropEvent(QPointF(self.at(text)), *how))


@pytest.fixture
def rows(in_lane):
    return Rows(in_lane, *(line(name, across) for across, name in enumerate("abcde", -2)))


def test_several_edits_are_hidden_moved_and_deleted_at_once(in_lane, rows):
    rows.click("b")
    rows.click("d", CTRL)
    rows.choose("d", "Hide")
    assert [edit.name for edit in in_lane.edits if edit.hidden] == ["b", "d"]
    in_lane.click(rows.panel.later)
    assert (rows.texts, rows.selected) == (list("acebd"), ["b", "d"])
    assert not rows.panel.later.isEnabled()

    rows.click("a")
    rows.click("c", SHIFT)
    in_lane.keys("Del")
    assert (rows.texts, rows.selected) == (list("ebd"), ["e"])
    in_lane.keys("Del")
    assert (rows.texts, rows.selected) == (list("bd"), ["b"])
    in_lane.keys(*["Ctrl+Z"] * 4)
    assert [(edit.name, edit.hidden) for edit in in_lane.edits] == [(name, False) for name in "abcde"]


def test_a_group_switches_off_as_an_option_and_is_saved(in_lane, rows, tmp_path):
    with_all = in_lane.frame.channels.reflectance
    rows.click("b")
    rows.click("d", CTRL)
    in_lane.keys("Ctrl+G")
    in_lane.type(in_lane.window.focusWidget(), "A & <b>")
    assert in_lane.wait() and rows.texts == ["a", "c", "A & <b> (2)", "b", "d", "e"]
    rows.click("d", x=12 + INDENT)
    without_d = in_lane.frame.channels.reflectance
    rows.click("A & <b> (2)", x=12)
    painted = [np.count_nonzero(one == 1) for one in (with_all, without_d, in_lane.frame.channels.reflectance)]
    assert painted[0] > painted[1] > painted[2] > 0

    in_lane.keys("Ctrl+S")
    in_lane.pick_file(tmp_path / "job.scanpaint")
    assert [edit.name for edit in read_project(tmp_path / "job.scanpaint").shown_edits if edit.hidden] == ["b", "d"]
    rows.click("A & <b> (2)", x=12)
    np.testing.assert_array_equal(in_lane.frame.channels.reflectance, without_d)


def test_edits_join_pass_and_leave_a_group(in_lane):
    rows = Rows(in_lane, line("a"), line("b", group="G"), line("c", group="G"), line("d"), line("e", group="H"))
    rows.click("a")
    in_lane.click(rows.panel.later)
    assert rows.texts == ["G (2)", "b", "c", "a", "d", "H (1)", "e"]
    rows.drop_on("c")
    rows.click("d")
    in_lane.menu("Edit", "Move to group")
    in_lane.pick_from(in_lane.bench.menus.groups, "H")
    assert rows.texts == ["G (3)", "b", "a", "c", "H (2)", "e", "d"]

    rows.click("G (3)", x=ARROW[8])
    rows.click("G (3)")
    rows.drop_on("e")
    assert rows.texts == ["H (2)", "e", "d", "G (3)"]
    in_lane.keys("F2")
    in_lane.type(in_lane.window.focusWidget(), "H")
    assert in_lane.wait() and "already a group" in in_lane.bench.status.currentMessage()
    in_lane.document.select(3)  # as a click in a view does
    assert (rows.texts[3:], rows.selected) == (["G (3)", "b", "a", "c"], ["a"])
    in_lane.keys("Ctrl+A", "Ctrl+Shift+G")
    assert rows.texts == list("edbac")


def test_the_list_stays_quick_with_5000_edits(in_lane):
    rows = Rows(in_lane, *(line(f"line {n % 50}", hidden=True, group="Drawing" * (n < 2000)) for n in range(5000)))
    assert len(rows.texts) == 3001
    for keys in ("Ctrl+A", "Ctrl+G", "Ctrl+Z", "Del", "Ctrl+Z"):
        start = time.thread_time()
        in_lane.keys(keys)
        QApplication.processEvents()
        assert time.thread_time() - start < 1, keys
        in_lane.views.picture.setFocus()
    assert len(in_lane.edits) == 5000
