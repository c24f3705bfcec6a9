import gc

import pytest

from analyst import Analyst
from scanpaint.simulator.demo_files import write_demo
from scanpaint_app.views import cloud_colours

FEW_POINTS = 150_000


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Settings and autosaves stay out of the developer's home."""
    for kind in ("cache", "config", "data", "log"):
        folder = tmp_path / "home" / kind
        folder.mkdir(parents=True)
        monkeypatch.setattr(f"platformdirs.PlatformDirs.user_{kind}_path", folder)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The cloud and its poses."""
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def kitti(shared_data):
    folder = shared_data / "street/kitti/2011_09_26_0013"
    return folder / "cloud.laz", folder / "transforms.json"


@pytest.fixture
def new_window(qtbot, qapp):
    """Through qtbot, an exception in any slot fails the test."""
    qapp.setStyle("Fusion")
    gc.disable()  # as in the app: Qt objects must not die on a worker's thread
    opened = []
    yield lambda: opened.append(Analyst()) or opened[-1]
    for analyst in opened:
        analyst.leave()
    opened.clear()
    qtbot.wait(1)
    gc.collect()
    gc.enable()


@pytest.fixture
def light_3d(monkeypatch):
    """Software OpenGL takes most of a second over the whole street, after every action."""
    monkeypatch.setattr(cloud_colours, "MOST_POINTS", FEW_POINTS)


@pytest.fixture
def analyst(new_window, demo, light_3d):
    return new_window().start(demo[0], poses=demo[1])
