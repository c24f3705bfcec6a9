import gc
import json

import numpy as np
import pytest

from analyst import Analyst
from scanpaint.simulator.demo_files import write_demo
from scanpaint_app.views import cloud_colours
from scenes import grid
from survey_files import UTM, write_las

FEW_POINTS = 150_000


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Settings and autosaves stay out of the developer's home."""
    for kind in ("cache", "config", "data", "log"):
        folder = tmp_path / "home" / kind
        folder.mkdir(parents=True)
        monkeypatch.setattr(f"platformdirs.PlatformDirs.user_{kind}_path", folder)
    monkeypatch.setattr("scanpaint.project.scene_cache.FEWEST_POINTS", 10**9)  # no test should wait for the disk
    monkeypatch.setattr("scanpaint_app.state.preview.PAUSE_MS", 10**9)  # nor for drafts that it does not look at


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The cloud and its poses."""
    return write_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def lane(tmp_path):
    """A cloud and its poses that open in a moment: 30 m of road that runs east to a wall, and two small cameras."""
    (folder := tmp_path / "lane").mkdir()
    across = np.arange(-4, 4, 0.1)
    xyz = np.vstack([grid(np.arange(0, 30, 0.1), across, [0]), grid([30], across, np.arange(0.1, 5, 0.1))])
    write_las(folder / "lane.las", UTM + xyz, intensity=np.random.default_rng(0).integers(2000, 4000, len(xyz)))
    east = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])
    matrices = [[*np.column_stack([east, UTM + np.array([x, 0, 1.8])]).tolist(), [0, 0, 0, 1]] for x in (1, 5)]
    frames = [{"file_path": f"{number}.png", "transform_matrix": matrix} for number, matrix in enumerate(matrices)]
    lens = {"w": 192, "h": 128, "fl_x": 120, "fl_y": 120, "cx": 96, "cy": 64}
    (folder / "transforms.json").write_text(json.dumps(lens | {"frames": frames}))
    return folder / "lane.las", folder / "transforms.json"


@pytest.fixture
def in_lane(new_window, lane):
    """An analyst who has just opened the lane."""
    return new_window().start(lane[0], poses=lane[1])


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
