import numpy as np
import pytest

from scanpaint.cloud import Samples
from scanpaint.edits import apply_edits
from survey_files import UTM, write_las


@pytest.fixture
def marked(new_window, lane):
    """An analyst on 20 m of road, with a line along y = 1 and another along y = -2."""
    rng = np.random.default_rng(0)
    xyz = rng.uniform([0, -4, 0], [20, 4, 0], (80_000, 3))
    is_line = (np.abs(xyz[:, 1:2] - [1, -2]) < 0.075).any(axis=1)
    intensity = rng.normal(np.where(is_line, 12_000, 3000), 200)
    write_las(lane[0], UTM + xyz, intensity=intensity, classification=np.full(len(xyz), 11))
    return new_window().start(lane[0], poses=lane[1])


def bright_offsets(analyst):
    """How far north of the road's middle paint shows, to a metre."""
    scene = analyst.wait().document.scene
    is_bright = apply_edits(analyst.document.shown_edits, Samples.of_points(scene)).reflectance > 0.7
    north, counts = np.unique((scene.frame.to_file(scene.points[is_bright])[:, 1] - UTM[1]).round(), return_counts=True)
    return north[counts > 50].tolist()


def test_a_traced_line_moves_and_leaves_no_paint_behind(marked):
    def at(x, y):
        return marked.document.scene.frame.to_local(UTM + np.array([x, y, 0]))

    marked.paint(right=-3)
    marked.keys("C")
    marked.stroke(marked.views.plan, at(-1, 0), at(21, 2))
    marked.click(marked.docks.clip.edits)
    marked.menu("Tools", "Trace existing markings")
    assert [edit.name for edit in marked.wait().edits] == ["Remove markings", "Traced line", "Brush"]
    assert {edit.group for edit in marked.edits[:2]} == {"Traced markings"}
    assert bright_offsets(marked) == [-2, 1, 3]

    marked.menu("Tools", "Trace existing markings")
    assert marked.banner == "No more markings were found in the clip box."
    marked.keys("Shift+M")
    marked.click_on(marked.views.plan, at(10, 1))
    marked.measure(length=1, angle=-90)
    assert bright_offsets(marked) == [-2, 0, 3]


def test_an_empty_road_has_no_vehicles_and_the_project_is_unchanged(in_lane):
    in_lane.menu("Tools", "Remove vehicles")
    assert in_lane.banner == "No vehicles or ghost trails on the road were found."
    assert not in_lane.document.has_unsaved_work


def test_removing_the_old_markings_spares_what_was_drawn_over_them(marked):
    marked.paint(right=2)
    marked.keys("Shift+X")
    for x, y in UTM[:2] + np.array([(0, -3), (20, -3), (20, 3), (0, 3)]):
        marked.measure(x=x, y=y)
    marked.keys("Return")
    assert bright_offsets(marked) == [-2]
