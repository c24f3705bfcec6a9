"""Works the real window as a person does. Events go to the window, so only what is on top and enabled gets them."""

import time
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QFileDialog, QLineEdit, QMessageBox, QTabBar

from scanpaint.cloud.ground_level import on_ground
from scanpaint_app.commands.opening import OpenRequest
from scanpaint_app.panels.month_bar import STEPS
from scanpaint_app.window.main_window import MainWindow
from scanpaint_app.window.workbench import Workbench

LEFT, RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
PLAIN = Qt.KeyboardModifier.NoModifier
SHIFT, CTRL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while QApplication.processEvents() or not condition():
        assert time.monotonic() < deadline, "the window never got there"
        time.sleep(0.001)  # QTest.qWait would keep the GIL from the workers


def _activate(window):
    """There is no window manager to do it."""
    QApplication.processEvents()
    if not QApplication.activePopupWidget() and QApplication.activeModalWidget() in (None, window):
        window.activateWindow()
        wait_until(lambda: window.isActiveWindow() or QApplication.activeModalWidget() not in (None, window))


class Analyst:
    def __init__(self, size=(1366, 768)):
        self.window = MainWindow()
        self.window.setGeometry(0, 0, *size)
        self.window.show()
        self.bench = Workbench(self.window)
        self.document, self.views, self.docks = self.bench.document, self.bench.workspace, self.bench.docks

    def start(self, *files, poses=None):
        self.bench.opening.start(OpenRequest(files, poses))
        return self.wait()

    def wait(self):
        wait_until(lambda: self.bench.is_idle)
        return self

    def leave(self):
        if not self.window.isVisible():
            return
        for _ in range(20):  # a job that ends meanwhile can put its own dialog in front
            if not self.dialog:
                self.window.close()
            elif offered := {"Stop it and close", "Discard"} & set(self._buttons()):
                self.click(self._buttons()[offered.pop()])
            else:
                self.dialog.reject()
            if not (self.window.isVisible() or self.dialog):
                break
        assert not self.window.isVisible()
        self.window.deleteLater()

    # What can be seen

    @property
    def dialog(self):
        return QApplication.activeModalWidget()

    @property
    def message(self):
        return self.dialog.text() if isinstance(self.dialog, QMessageBox) else ""

    @property
    def banner(self):
        return "\n".join(self.wait().bench.banner.lines)

    @property
    def edits(self):
        return self.document.project.edits

    @property
    def frame(self):
        return self.wait().bench.preview.frame

    @property
    def picture(self):
        return self.wait().views.picture.image.image.astype(float)

    def screenshot(self, path):
        self.wait()
        QApplication.processEvents()
        area = (self.window.frameGeometry() | self.dialog.frameGeometry()) if self.dialog else self.window.geometry()
        self.window.screen().grabWindow(0, *area.getRect()).save(str(path))

    def road(self, right, ahead):
        """The local position on the ground so many metres from the camera."""
        camera, cloud = self.document.camera, self.document.scene
        return on_ground(cloud, cloud.frame.to_local(camera.position) + camera.rotation @ [right, 0, -ahead])[0]

    def place_of(self, position, view):
        """Where a local position shows in a 2D view."""
        self.wait()
        place = QPointF(*view.to_widget(view.surface.to_image(np.array([position])))[0]).toPoint()
        assert view.rect().adjusted(3, 3, -3, -3).contains(place)
        return place

    # The mouse

    def press(self, widget, at, button=LEFT, modifier=PLAIN):
        self.move(widget, at)
        QTest.mousePress(widget.window().windowHandle(), button, modifier, widget.mapTo(widget.window(), at))

    def move(self, widget, at):
        QTest.mouseMove(widget.window().windowHandle(), widget.mapTo(widget.window(), at))

    def release(self, widget, at, button=LEFT, modifier=PLAIN):
        QTest.mouseRelease(widget.window().windowHandle(), button, modifier, widget.mapTo(widget.window(), at))

    def click(self, widget, at=None, button=LEFT, modifier=PLAIN):
        _activate(widget.window())
        assert widget.isVisible()
        at = at or QPoint(min(8, widget.width() // 2), widget.height() // 2)
        window, at = widget.window(), widget.mapTo(widget.window(), at)  # the widget may not outlive the press
        self.move(window, at)
        QTest.mouseClick(window.windowHandle(), button, modifier, at)

    def double_click(self, widget, at):
        self.move(widget, at)
        QTest.mouseDClick(widget.window().windowHandle(), LEFT, PLAIN, widget.mapTo(widget.window(), at))

    def drag(self, widget, *places, button=LEFT, modifier=PLAIN, steps=4):
        self.press(widget, places[0], button, modifier)
        for start, end in pairwise(places):
            for step in range(1, steps + 1):
                time.sleep(0.012)  # pyqtgraph drops moves that come faster than a mouse sends them
                self.move(widget, start + (end - start) * (step / steps))
        self.release(widget, places[-1], button, modifier)

    def wheel(self, widget, at, notches, modifier=PLAIN):
        place = QPointF(widget.mapTo(widget.window(), at))
        QTest.wheelEvent(widget.window().windowHandle(), place, QPoint(0, 120 * notches), QPoint(), modifier)

    def stroke(self, view, *positions, **how):
        self.drag(view, *(self.place_of(position, view) for position in positions), **how)

    def paint(self, right=0.0):
        """A stroke along the road, so many metres to the right of the camera."""
        self.stroke(self.views.picture, self.road(right, 7), self.road(right, 15))

    def drop(self, *paths):
        files = QMimeData()
        files.setUrls([QUrl.fromLocalFile(path) for path in paths])
        how = Qt.DropAction.CopyAction, files, LEFT, PLAIN
        for event in (QDragEnterEvent(QPointF(300, 200), *how), QDropEvent(QPointF(300, 200), *how)):
            QApplication.sendEvent(self.window.windowHandle(), event)
        self.wait()

    def click_on(self, view, *positions, modifier=PLAIN):
        for place in [self.place_of(position, view) for position in positions]:
            self.move(view, place)
            self.wait().click(view, place, modifier=modifier)  # for the markings that it snaps to

    def place_in_3d(self, position):
        view = self.wait().views.cloud.view
        return QPointF(*view.orbit.to_screen(np.array([position]), *view.canvas.size)[0][0]).toPoint()

    def slide_to(self, month):
        slider = self.bench.month_bar.slider
        self.drag(slider, *(QPoint(round(slider.x_of(m)), 11) for m in (slider.value() / STEPS, month)))

    # The keyboard

    def keys(self, *keys):
        for key in keys:
            front = QApplication.activePopupWidget() or self.dialog or self.window
            _activate(front)
            chord = QKeySequence(key)[0]
            QTest.keyClick(front.windowHandle(), chord.key(), chord.keyboardModifiers())

    def type(self, field, text, then="Return"):
        self.click(field, field.rect().center())
        self.keys("Ctrl+A")
        QTest.keyClicks(field, str(text))
        self.keys(then)

    def measure(self, **measures):
        """Types the tool's next x and y, length and angle, distance or spacing, and then Enter."""
        fields = self.views.plan_pane.measures.fields
        for number, (name, value) in enumerate(measures.items(), 1):
            self.type(fields[name.title()], value, then="Return" if number == len(measures) else "Tab")

    # Controls

    def take(self, key, preset=None):
        """Takes up a tool, perhaps with one of its presets."""
        self.keys(key)
        if preset:
            self.choose(self.docks.options.form.preset, preset)

    def choose(self, choice, text):
        self.click(choice)
        items = choice.view()
        wait_until(items.isVisible)
        QTest.keyClick(items, Qt.Key.Key_Home)
        for _ in range(choice.findText(text)):
            QTest.keyClick(items, Qt.Key.Key_Down)
        assert items.currentIndex().data() == text
        QTest.keyClick(items, Qt.Key.Key_Return)

    def pick_from(self, menu, text):
        wait_until(menu.isVisible)
        (action,) = (action for action in menu.actions() if text in action.text())
        assert action.isEnabled()
        QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())

    def menu(self, title, text):
        bar = self.window.menuBar()
        (action,) = (action for action in bar.actions() if action.text() == f"&{title}")
        self.click(bar, bar.actionGeometry(action).center())
        self.pick_from(action.menu(), text)

    def show_panel(self, title):
        for bar in filter(QTabBar.isVisible, self.window.findChildren(QTabBar)):
            for tab in range(bar.count()):
                if bar.tabText(tab) == title:
                    self.click(bar, bar.tabRect(tab).center())
        self.wait()

    def answer(self, text):
        wait_until(lambda: self.dialog)
        self.click(self._buttons()[text])

    def _buttons(self):
        return {button.text().replace("&", ""): button for button in self.dialog.findChildren(QAbstractButton)}

    def pick_file(self, path=None):
        """Without a path, accepts the suggested one."""
        wait_until(lambda: isinstance(self.dialog, QFileDialog))
        name = self.dialog.findChild(QLineEdit, "fileNameEdit")
        if path:
            name.setText(str(path))
        QTest.keyClick(name, Qt.Key.Key_Return)
        self.wait()

    def export(self, path, keys="Ctrl+E"):
        self.keys(keys)
        self.type(self.dialog.file, path)
        self.wait()
