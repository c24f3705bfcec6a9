import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scanpaint import Edit, ScanpaintError
from scanpaint.cloud.samples import Samples
from scanpaint.edits import PAPER_THRESHOLD, Action, apply_edits
from scanpaint.edits.apply import Replay, touched_by
from scanpaint.edits.region import Region
from scenes import UTM, file_xyz, yard

CLOUD, CLASSES = yard(UTM)
SAMPLES, XYZ = Samples.of_points(CLOUD), file_xyz(CLOUD) - UTM
X, Y, Z = XYZ.T
GROUND = CLASSES == 2

places = st.tuples(st.floats(1, 24), st.floats(-5, 5))


def at(*vertices):
    return [(np.array(vertex) + UTM[: len(vertex)]).tolist() for vertex in vertices]


def line(*vertices, **fields):
    return Edit(shape="line", parts=[at(*vertices)], **fields)


def touched(*edits, samples=SAMPLES):
    return apply_edits(edits, samples).reflectance != samples.reflectance


any_edit = st.builds(
    lambda vertices, **fields: line(*vertices, **fields),
    st.lists(places, min_size=1, max_size=4),
    width=st.floats(0.05, 4),
    softness=st.floats(0, 1),
    reflectance=st.floats(0, 1),
    action=st.sampled_from(Action),
    pattern=st.sampled_from(["stroke", "solid", "dashed", "double", "zebra", "arrow"]),
    curved=st.booleans(),
)


@given(vertices=st.lists(places, min_size=2, max_size=5), width=st.floats(0.1, 3))
def test_a_stroke_covers_the_ground_within_half_its_width(vertices, width):
    gap = np.inf
    for start, end in zip(np.array(vertices), np.array(vertices[1:]), strict=False):
        along = ((XYZ[:, :2] - start) @ (end - start) / (np.square(end - start).sum() + 1e-12)).clip(0, 1)
        gap = np.minimum(gap, np.linalg.norm(XYZ[:, :2] - start - along[:, None] * (end - start), axis=1))
    painted = touched(line(*vertices, width=width, on="ground"))
    assert painted[GROUND & (gap < width / 2 - 0.002)].all()
    assert not painted[~GROUND | (gap > width / 2 + 0.002)].any()


def test_a_thin_line_reaches_a_quarter_metre_up_and_down():
    painted = touched(line((25, -3, 2), (25, 3, 2)))
    assert Z[painted].min() == pytest.approx(1.75, abs=0.051)
    assert Z[painted].max() == pytest.approx(2.25, abs=0.051)


def test_a_line_without_heights_follows_a_slope():
    cloud, classes = yard(UTM, classified=False, slope=0.08)
    x, y, _ = (file_xyz(cloud) - UTM).T
    painted = touched(line((2, 4), (22, 4), width=0.3), samples=Samples.of_points(cloud))
    assert painted[(classes == 2) & (abs(y - 4) < 0.11) & (abs(x - 12) < 10)].all()
    assert not painted[classes != 2].any()


@pytest.mark.parametrize(
    ("fields", "painted", "bare"),
    [
        ({"pattern": "solid", "width": 0.2}, [(2.1, 0), (11, 0.05), (19.9, 0)], [(1.95, 0), (11, 0.15), (20.05, 0)]),
        ({"pattern": "dashed", "dash": 3, "gap": 6}, [(3, 0), (4.9, 0), (11.1, 0)], [(5.1, 0), (10.9, 0), (15, 0)]),
        ({"pattern": "double", "width": 0.2}, [(9, 0.2), (9, -0.2)], [(9, 0), (9, 0.4)]),
        ({"pattern": "zebra", "width": 3, "dash": 0.5, "gap": 0.5}, [(2.2, 1.4), (3.2, -1.4)], [(2.7, 0), (2.2, 1.6)]),
        ({"pattern": "arrow", "width": 0.2}, [(5, 0), (17.8, 0.35), (19.8, 0)], [(5, 0.35), (19.5, 0.35)]),
    ],
)
def test_marking_patterns(fields, painted, bare):
    covered = touched(line((2, 0), (20, 0), **fields))
    is_painted = [covered[np.linalg.norm(XYZ - (*place, 0), axis=1).argmin()] for place in (*painted, *bare)]
    assert is_painted == [True] * len(painted) + [False] * len(bare)


def test_a_curve_passes_its_vertices_and_bulges_between_them():
    vertices = (2, -3), (10, 2), (18, -3)
    curve, straight = (touched(line(*vertices, pattern="solid", curved=curved)) for curved in (True, False))
    assert Y[curve & (abs(X - 10) < 0.03)].mean() == pytest.approx(2, abs=0.05)
    assert Y[curve & (abs(X - 6) < 0.03)].mean() > Y[straight & (abs(X - 6) < 0.03)].mean() + 0.5


def test_a_polygon_fills_all_but_its_hole():
    rings = (
        at((2.02, -4.02), (8.02, -4.02), (8.02, 0.02), (2.02, 0.02)),
        at((4.02, -3.02), (6.02, -3.02), (6.02, -1.02), (4.02, -1.02)),
    )
    outer, hole = (abs(X - 5.02) < 3) & (abs(Y + 2) < 2.02), (abs(X - 5.02) < 1) & (abs(Y + 2.02) < 1)
    np.testing.assert_array_equal(touched(Edit(shape="area", parts=rings)), outer & ~hole)


@pytest.mark.parametrize(
    ("limit", "expected"),
    [
        ({"on": "ground"}, GROUND),
        ({"on": "vegetation"}, CLASSES == 5),
        ({"classes": [5, 6]}, ~GROUND),
        ({"between": (0, np.median(CLOUD.reflectance))}, CLOUD.reflectance <= np.median(CLOUD.reflectance)),
        ({"box": at((-1, -9, -1), (5.02, 9, 1))}, X < 5.02),
        ({"hidden": True}, np.zeros(len(CLOUD), bool)),
    ],
)
def test_limits(limit, expected):
    np.testing.assert_array_equal(touched(Edit(**limit)), expected)


@pytest.mark.parametrize(("target", "wanted"), [("ground", 2), ("vegetation", 5)])
def test_ground_and_vegetation_are_worked_out_where_there_are_no_classes(target, wanted):
    cloud, classes = yard(UTM, classified=False, slope=0.05)
    found = touched(Edit(on=target), samples=Samples.of_points(cloud))
    assert found[classes == wanted].mean() > 0.85
    assert found[classes != wanted].mean() < 0.05


def test_the_papers_rule_gives_one_value_and_the_eraser_brings_the_scan_back():
    assert (apply_edits([PAPER_THRESHOLD], SAMPLES).reflectance == 0.5).all()
    assert not touched(PAPER_THRESHOLD, Edit(action="restore")).any()


@given(edits=st.lists(any_edit, max_size=4), start=st.integers(0, 150_000))
def test_an_edit_is_a_function_of_the_point_alone(edits, start):
    whole, part = apply_edits(edits, SAMPLES).reflectance, slice(start, None, 7)
    assert 0 <= whole.min() <= whole.max() <= 1 + 1e-6
    np.testing.assert_array_equal(apply_edits(edits, Samples.of_points(CLOUD, part)).reflectance, whole[part])


@given(
    pool=st.lists(any_edit, min_size=4, max_size=4), lists=st.lists(st.lists(st.integers(0, 3), max_size=5), max_size=6)
)
def test_replay_equals_applying_afresh(pool, lists):
    replay = Replay(SAMPLES)
    for edits in ([pool[number] for number in numbers] for numbers in lists):
        np.testing.assert_array_equal(replay(edits).reflectance, apply_edits(edits, SAMPLES).reflectance)


def test_an_endless_dashed_line_is_refused():
    with pytest.raises(ScanpaintError, match="limit of 100000 dashes"):
        touched(line((0, 0), (1e6, 0), pattern="dashed", dash=0.05, gap=0.05))


def test_a_field_that_no_edit_has_is_refused():
    with pytest.raises(ValueError, match="texture"):
        Edit(texture="#a33")
    with pytest.raises(ScanpaintError, match="widht"):
        Edit().changed(widht=1)


@given(edit=any_edit)
def test_an_edit_touches_what_its_region_does(edit):
    region = Region(**edit.model_dump(include=set(Region.model_fields)))
    np.testing.assert_array_equal(*(touched_by(one, SAMPLES, SAMPLES.reflectance) for one in (region, edit)))
