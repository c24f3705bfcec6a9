import json
import random
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QMessageBox

from analyst import CTRL, LEFT, PLAIN, RIGHT, SHIFT, wait_until
from scanpaint.cloud import Material
from scanpaint.edits import plan_lines
from scanpaint_app.dialogs.deliverables import DeliverablesDialog
from scanpaint_app.dialogs.import_drawing import ImportDrawingDialog
from scanpaint_app.state.groups import Run
from scanpaint_app.tools.toolbox import GROUPS

ACTIONS = 1000
MOST_EDITS = 300
"""Copying all edits again and again would make the walk take hours."""
DRAWING = Path(__file__).parents[2] / "docs/road-scheme.dxf"
TOOLS = {tool.title: tool for group in GROUPS for tool in group}
LOOKING = {"Eyedropper", "Ruler", "Threshold region", "Look around", "Drop camera", "Turn the plan"}
"""The tools that make no undo step."""
STEPS = "Vehicles", "Traced markings", "Import", "Add to Group", "Switch", "Change the deliverables"
"""How the undo steps of the commands begin."""
FINDING = "Remove vehicles", "Trace existing"
TOOL_KEYS = [tool.key for tool in TOOLS.values()]
OTHER_KEYS = ["Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Return", "Backspace", "Esc", "Del", "[", "]", "Left", "Right", "PgUp"]
OTHER_KEYS += ["PgDown", "W", "A", "S", "D", "R", "F", "\\", "Y", "Ctrl+0", "Ctrl+B", "Home"]
OTHER_KEYS += ["Ctrl+A", "Ctrl+G", "Ctrl+Shift+G", "F2", "3"]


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


def undoable(project):
    """A project without what looking around and the export dialogs change, which are no undo steps."""
    look = {"view": None, "month": None, "seed": 0, "snow": True, "replace_colour": False}
    return replace(project, **look, clips_export=False)


class History:
    """The project after each undo step. Undo and redo must come back to exactly those."""

    def __init__(self, document):
        self.document, self.stack, self.commit = document, document.undo_stack, document.commit
        document.commit = self.record
        document.opened.connect(self.start)
        self.start()

    def start(self):
        self.projects = [undoable(self.document.project)]

    def record(self, *step, **fields):
        self.commit(*step, **fields)
        self.projects[self.stack.index() :] = [undoable(self.document.project)]

    def check(self):
        assert undoable(self.document.project) == self.projects[self.stack.index()]


class Walk:
    """It waits for nothing, so most actions land while renders and jobs are still running."""

    def __init__(self, new_window, files, folder, seed):
        self.new_window, self.files, self.folder, self.random = new_window, files, folder, random.Random(seed)
        self.start()
        self.windows = self.cancels = self.most_edits = 0
        self.told, self.steps = set(), set()
        self.unproven = set(TOOLS) - LOOKING
        self.first_picture = self.analyst.picture
        for command in FINDING:  # later on, the clip box or the edits may leave them nothing to find
            self.analyst.menu("Tools", command)
            self.analyst.wait()
            self.steps.add(self.history.stack.undoText())

    def start(self):
        self.analyst = self.new_window().start(self.files[0], poses=self.files[1])
        self.history = History(self.analyst.document)

    def somewhere(self, widget):
        """A place in a widget, but on none of its fields, whose context menus would wait for a person."""
        place = QPoint(self.random.randrange(4, widget.width() - 4), self.random.randrange(4, widget.height() - 4))
        return self.somewhere(widget) if isinstance(widget.childAt(place), QAbstractSpinBox | QLineEdit) else place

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
            self.analyst.click(
                view := self.a_view(), self.somewhere(view), modifier=self.random.choice([PLAIN] * 4 + [SHIFT, CTRL])
            )

    def wheel(self):
        self.analyst.wheel(view := self.a_view(), self.somewhere(view), self.random.choice([-1, 1]))

    def tool(self):
        self.analyst.keys(self.random.choice(TOOL_KEYS))

    def prove_a_tool(self):
        """Aim a tool that has changed nothing yet at what it works on. Only this waits, or it would miss."""
        analyst, document = self.analyst, self.analyst.document
        if not self.unproven:
            return
        title = self.random.choice(sorted(self.unproven))
        plan = analyst.views.plan
        analyst.bench.month_bar.play.setChecked(False)
        analyst.wait().views.picture.setFocus()
        if self.dialog:
            return
        analyst.keys("Esc", "Esc", TOOLS[title].key)
        document.go_to_pose(0)
        plan.centre_on_camera()
        first = self.target_of(title)
        if first is None or analyst.bench.toolbox.current.title != title:
            return
        before = document.project
        places = [first + QPoint(*step) for step in ((0, 0), (0, 0), (70, 0), (70, 30), (20, 30))]
        if self.random.random() < 0.5:
            analyst.click(plan, first)
            analyst.drag(plan, *places[1:], steps=1)
        else:
            for place in places:
                analyst.click(plan, place)
        analyst.keys("Return")
        if undoable(analyst.wait().document.project) != undoable(before):
            self.unproven.remove(title)

    def target_of(self, title):
        """A place in the plan: on an edit's vertex, a tree or another object, or else on the road."""
        plan, scene = self.analyst.wait().views.plan, self.analyst.document.scene
        if TOOLS[title].uses_selection:
            drawn = [edit for edit in self.analyst.document.shown_edits if edit.parts and not edit.hidden]
            positions = np.reshape([plan_lines(edit, scene.frame)[0][0] for edit in drawn], (-1, 3))
        elif "object" in title.lower() or title == "Tree":
            positions = scene.points[(scene.objects > 0) & (scene.material == Material.FOLIAGE)]
        else:
            positions = scene.points[scene.material == Material.ROAD]
        places = plan.to_widget(plan.surface.to_image(positions))
        places = places[((places > 10) & (places < (plan.width() - 80, plan.height() - 70))).all(axis=1)]
        return QPoint(*self.random.choice(places.round().astype(int).tolist())) if len(places) else None

    def type_measures(self):
        for _ in range(self.random.randint(1, 2)):
            self.analyst.keys(*f"{self.random.uniform(-9, 30):.1f}", self.random.choice(["Tab", "Return"]))
        self.analyst.keys("Return")
        self.analyst.views.picture.setFocus()

    def work_the_list(self):
        """A tick, an arrow or a name, and perhaps a command of the context menu."""
        panel = self.analyst.docks.edits
        if panel.list.isVisible():
            place = QPoint(self.random.choice([12, 30, 120]), self.random.randrange(4, 100))
            self.analyst.click(panel.list.viewport(), place, modifier=self.random.choice([PLAIN, SHIFT, CTRL]))
        self.random.choice(panel.menu.actions()).trigger()
        self.analyst.views.picture.setFocus()

    def find(self):
        """Without opening the menu, which a job's dialog could prevent."""
        text = self.random.choice(FINDING)
        next(action for action in self.analyst.window.findChildren(QAction) if text in action.text()).trigger()

    def switch_a_group(self):
        panel = self.analyst.docks.edits
        if headings := [number for number, row in enumerate(panel.rows.rows) if isinstance(row, Run)]:
            panel.list.setCurrentIndex(panel.rows.index(self.random.choice(headings)))
            QTest.keyClick(panel.list, Qt.Key.Key_Space)

    def import_the_drawing(self):
        self.analyst.window.dropped.emit([DRAWING])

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
            views.plan_pane.ceiling,
            views.cloud.colour_by,
            *[self.analyst.docks.options.form.preset] * 3,
        ]
        if (choice := self.random.choice(choices)).isVisible() and choice.count():
            choice.setCurrentIndex(self.random.randrange(choice.count()))
            choice.activated.emit(choice.currentIndex())

    def change_the_look(self):
        look = self.analyst.bench.look_bar
        pane, cloud = self.analyst.views.plan_pane, self.analyst.views.cloud.view
        controls = [look.keep, look.snow, look.next_seed, pane.turn, pane.adjust, pane.measures.snap, cloud.uses_tool]
        if (control := self.random.choice(controls)).isVisible():
            self.analyst.click(control)

    def start_a_job(self):
        self.analyst.keys(self.random.choice(["F5", "Ctrl+M", "Ctrl+E", "Ctrl+Shift+E", "Ctrl+S", "Ctrl+D", "Ctrl+D"]))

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
        self.start()
        self.windows += 1

    def deal_with(self, dialog):
        if isinstance(dialog, QMessageBox):
            assert (
                "failed" not in dialog.windowTitle() or "sees no point" in dialog.text() or "clip box" in dialog.text()
            )
            self.analyst.click(self.random.choice(dialog.buttons()))
        elif isinstance(dialog, ImportDrawingDialog):
            dialog.buttons.accepted.emit() if self.random.random() < 0.8 else dialog.reject()
        elif isinstance(dialog, DeliverablesDialog):
            self.analyst.click(self.random.choice([*dialog.add.values(), dialog.remove]))
            dialog.reject()
        elif hasattr(dialog, "file") and self.random.random() < 0.5:
            dialog.file.setText(str(self.folder / "out"))
            self.analyst.click(dialog.go)
        else:
            dialog.reject()

    @property
    def dialog(self):
        importing = self.analyst.window.findChildren(ImportDrawingDialog)  # it is not modal
        return self.analyst.dialog or next((dialog for dialog in importing if dialog.isVisible()), None)

    @property
    def uncovered(self):
        """What the walk has yet to do. Its course depends on timing, so it goes on until it has done everything."""
        done = {"start again": self.windows, "cancel a job": self.cancels, "make ten edits": self.most_edits > 10}
        done |= {field: field in self.told for field in ("colour", "material")}
        done |= {step: any(text.startswith(step) for text in self.steps) for step in STEPS}
        return self.unproven | {what for what, is_done in done.items() if not is_done}

    def step(self):
        QApplication.processEvents()
        self.history.check()
        self.steps.add(self.history.stack.undoText())
        if dialog := self.dialog:
            return self.deal_with(dialog)
        if len(self.analyst.edits) > MOST_EDITS:
            self.analyst.docks.edits.select_all()
            self.analyst.docks.edits.delete_selected()
        weights = {
            self.drag: 50,
            self.interrupted_drag: 14,
            self.click: 24,
            self.wheel: 6,
            self.tool: 30,
            self.prove_a_tool: 20,
            self.type_measures: 8,
            self.work_the_list: 12,
            self.switch_a_group: 4,
            self.find: 3,
            self.import_the_drawing: 2,
            self.key: 44,
            self.slide: 8,
            self.poke_a_panel: 24,
            self.choose: 10,
            self.change_the_look: 6,
            self.start_a_job: 5,
            self.cancel_a_job: 2,
            self.open: 1,
            self.close_and_start_again: 0.3 if self.windows else 4,
        }
        self.random.choices(list(weights), list(weights.values()))[0]()
        self.told |= {field for edit in self.analyst.edits for field in ("colour", "material") if getattr(edit, field)}
        self.most_edits = max(self.most_edits, len(self.analyst.edits))


def test_a_random_walk_ends_well_and_can_be_undone(new_window, small_street, tmp_path):
    walk = Walk(new_window, small_street, tmp_path, seed=1)
    for number in range(3 * ACTIONS):
        if number >= ACTIONS and not walk.uncovered:
            break
        walk.step()
    assert not walk.uncovered

    analyst = walk.analyst
    analyst.bench.month_bar.play.setChecked(False)
    wait_until(lambda: analyst.bench.is_idle)
    while walk.dialog:
        walk.dialog.reject()
    analyst.views.picture.setFocus()
    analyst.keys("Esc")
    stack = analyst.document.undo_stack
    for key in ["Ctrl+Y"] * (stack.count() - stack.index()) + ["Ctrl+Z"] * stack.count():
        analyst.keys(key)
        walk.history.check()
    assert not stack.canUndo()
    analyst.bench.importing.keep_measured_colour(True)  # looking around makes no undo steps
    analyst.document.set(month=None, seed=0, snow=True, view=analyst.document.cameras[0])
    np.testing.assert_array_equal(analyst.frame.picture, walk.first_picture)
