import json
import random

import laspy
import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QMessageBox

from analyst import LEFT, RIGHT, wait_until
from scanpaint_app.tools.toolbox import GROUPS

ACTIONS = 1000
TOOL_KEYS = [tool.key for group in GROUPS for tool in group]
OTHER_KEYS = ["Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Return", "Backspace", "Esc", "Del", "[", "]", "Left", "Right", "PgUp"]
OTHER_KEYS += ["PgDown", "W", "A", "S", "D", "R", "F", "\\", "Y", "Ctrl+0", "Ctrl+B", "Home"]


@pytest.fixture
def small_street(demo, tmp_path):
    """A tenth of the points, with a colour, and three small views, so that a thousand actions are quick."""
    las, poses = laspy.read(demo[0]), json.loads(demo[1].read_text())
    las = laspy.convert(las[np.arange(0, len(las), 10)], point_format_id=7)
    las.red, las.green, las.blue = np.outer([3, 4, 2], 1000 + las.classification.astype(int) * 1000)
    las.write(tmp_path / "cloud.laz")
    poses["frames"] = poses["frames"][:3]
    for holder in (poses, *poses["frames"]):
        holder |= {key: holder[key] // 3 for key in ("w", "h", "fl_x", "fl_y", "cx", "cy") if key in holder}
    (tmp_path / "transforms.json").write_text(json.dumps(poses))
    return tmp_path / "cloud.laz", tmp_path / "transforms.json"


class Walk:
    """It waits for nothing, so most actions land while renders and jobs are still running."""

    def __init__(self, new_window, files, folder, seed):
        self.new_window, self.files, self.folder, self.random = new_window, files, folder, random.Random(seed)
        self.analyst = new_window().start(files[0], poses=files[1])
        self.windows = self.cancels = self.most_edits = 0
        self.told = set()

    def somewhere(self, widget):
        return QPoint(self.random.randrange(4, widget.width() - 4), self.random.randrange(4, widget.height() - 4))

    def a_view(self):
        views = self.analyst.views
        return self.random.choice([views.scan, views.picture, views.plan, views.plan, views.cloud.view.canvas.native])

    def drag(self):
        view = self.a_view()
        places = [self.somewhere(view) for _ in range(self.random.randint(2, 4))]
        self.analyst.drag(view, *places, button=self.random.choice([LEFT] * 9 + [RIGHT]), steps=1)

    def interrupted_drag(self):
        view = self.a_view()
        self.analyst.press(view, self.somewhere(view))
        self.analyst.move(view, self.somewhere(view))
        self.analyst.keys(self.random.choice(TOOL_KEYS + OTHER_KEYS))
        self.analyst.move(view, self.somewhere(view))
        self.analyst.release(view, self.somewhere(view))

    def click(self):
        for _ in range(self.random.randint(1, 3)):
            self.analyst.click(view := self.a_view(), self.somewhere(view))

    def wheel(self):
        self.analyst.wheel(view := self.a_view(), self.somewhere(view), self.random.choice([-1, 1]))

    def tool(self):
        self.analyst.keys(self.random.choice(TOOL_KEYS))

    def key(self):
        self.analyst.keys(self.random.choice(OTHER_KEYS))

    def slide(self):
        self.analyst.drag(
            slider := self.analyst.bench.month_bar.slider, self.somewhere(slider), self.somewhere(slider), steps=1
        )

    def poke_a_panel(self):
        """Whatever is under the mouse: a tab, a tick, a slider, a button or a drop-down."""
        window = self.analyst.window
        place = QPoint(
            self.random.randrange(1085, window.width() - 50), self.random.randrange(95, window.height() - 40)
        )
        self.analyst.click(window, place)
        if popup := QApplication.activePopupWidget():
            popup.close()
        self.analyst.views.picture.setFocus()

    def choose(self):
        """A preset, or what a view shows."""
        views = self.analyst.views
        choices = [
            views.channel,
            views.plan_pane.colour_by,
            views.cloud.colour_by,
            *[self.analyst.docks.options.form.preset] * 3,
        ]
        if (choice := self.random.choice(choices)).isVisible() and choice.count():
            choice.setCurrentIndex(self.random.randrange(choice.count()))
            choice.activated.emit(choice.currentIndex())

    def change_the_look(self):
        look = self.analyst.bench.look_bar
        if (control := self.random.choice([look.keep, look.snow, look.next_seed])).isVisible():
            self.analyst.click(control)

    def start_a_job(self):
        self.analyst.keys(self.random.choice(["F5", "Ctrl+M", "Ctrl+E", "Ctrl+Shift+E", "Ctrl+S"]))

    def cancel_a_job(self):
        self.analyst.keys("F5")
        QApplication.processEvents()
        for job in self.analyst.bench.jobs.running[:1]:
            if job.cancel_button.isVisible() and not self.analyst.dialog:
                window = self.analyst.window
                self.analyst.click(window, job.cancel_button.mapTo(window, QPoint(8, 8)))
                self.cancels += 1

    def open(self):
        self.analyst.window.dropped.emit(list(self.files))

    def close_and_start_again(self):
        self.analyst.keys("F5", "Right")
        self.analyst.leave()
        self.analyst = self.new_window().start(self.files[0], poses=self.files[1])
        self.windows += 1

    def deal_with(self, dialog):
        if isinstance(dialog, QMessageBox):
            assert (
                "failed" not in dialog.windowTitle() or "sees no point" in dialog.text() or "clip box" in dialog.text()
            )
            self.analyst.click(self.random.choice(dialog.buttons()))
        elif hasattr(dialog, "file") and self.random.random() < 0.5:
            dialog.file.setText(str(self.folder / "out"))
            self.analyst.click(dialog.go)
        else:
            dialog.reject()

    def step(self):
        QApplication.processEvents()
        if self.analyst.dialog:
            return self.deal_with(self.analyst.dialog)
        weights = {
            self.drag: 50,
            self.interrupted_drag: 14,
            self.click: 24,
            self.wheel: 6,
            self.tool: 30,
            self.key: 44,
            self.slide: 8,
            self.poke_a_panel: 24,
            self.choose: 10,
            self.change_the_look: 3,
            self.start_a_job: 3,
            self.cancel_a_job: 2,
            self.open: 1,
            self.close_and_start_again: 0.6,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()
        self.told |= {field for edit in self.analyst.edits for field in ("colour", "material") if getattr(edit, field)}
        self.most_edits = max(self.most_edits, len(self.analyst.edits))


def test_a_random_walk_ends_well_and_can_be_undone(new_window, small_street, tmp_path):
    walk = Walk(new_window, small_street, tmp_path, seed=1)
    first_picture = walk.analyst.picture
    for _ in range(ACTIONS):
        walk.step()
    assert walk.windows and walk.cancels and walk.most_edits > 10
    assert walk.told == {"colour", "material"}

    analyst = walk.analyst
    analyst.bench.month_bar.play.setChecked(False)
    wait_until(lambda: analyst.bench.is_idle)
    while analyst.dialog:
        analyst.dialog.reject()
    analyst.keys("Esc")
    stack = analyst.document.undo_stack
    analyst.keys(*["Ctrl+Z"] * stack.index())
    assert not stack.canUndo()
    analyst.bench.importing.keep_measured_colour(True)  # looking around makes no undo steps
    analyst.document.set(month=None, seed=0, snow=True, view=analyst.document.cameras[0])
    np.testing.assert_array_equal(analyst.frame.picture, first_picture)
