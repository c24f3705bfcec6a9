"""Symbols, measured on the points that they paint."""

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from roads import surface
from scanpaint import Edit, ScanpaintError, place_edits, read_edits, write_edits
from scanpaint.cloud import Samples
from scanpaint.edits import SYMBOLS, apply_edits, painted_rings
from scanpaint.edits.polygons import even_odd
from scenes import UTM, file_xyz, grid, scene_of

_XYZ = grid(np.arange(-1, 13, 0.02) + 0.005, np.arange(-3, 6, 0.02) + 0.005, [0])
_XYZ = np.vstack([_XYZ, surface((0, 3), (-1, 1), lambda x, _: 0 * x + 4)])
SCENE = scene_of(_XYZ + UTM, np.ones(len(_XYZ)))
SAMPLES = Samples.of_points(SCENE)
XYZ = file_xyz(SCENE) - UTM


def symbol(name, vertices=None, **fields):
    template, shape, length = SYMBOLS[name]
    usual = [(0, 0), (12, 0), (12, 3)] if shape == "area" else [(0, 0), (length or 12, 0)]
    return Edit(shape=shape, parts=[(UTM[:2] + (vertices or usual)).tolist()], **template | fields)


def painted(edit):
    return XYZ[apply_edits([edit], SAMPLES).painted > 0]


def runs(values):
    """The middle of each run of nearby values."""
    values = np.sort(values)
    return [run.mean() for run in np.split(values, np.flatnonzero(np.diff(values) > 0.05) + 1)]


@pytest.mark.parametrize(
    ("name", "fields", "bounds"),
    [
        ("Arrow left", {}, [0, -0.075, 5, 0.8]),
        ("Arrow ahead and right", {}, [0, -0.8, 4.95, 0.25]),
        ("Cycle", {"across": 1.0}, [0, -0.5, 1.7, 0.5]),
        ("Text", {"legend": "TAXI", "across": 2.4}, [0, -1.2, 1.6, 1.2]),
        ("Perpendicular parking bays", {}, [-0.05, -0.05, 12.05, 5.05]),
    ],
)
def test_a_symbol_has_its_size_and_stays_on_the_ground(name, fields, bounds):
    xyz = painted(symbol(name, on="anything", **fields))
    assert [*xyz[:, :2].min(axis=0), *xyz[:, :2].max(axis=0)] == pytest.approx(bounds, abs=0.03)
    assert xyz[:, 2].max() < 0.1


def test_repeats_have_their_pitch():
    def along(edit, y):
        xyz = painted(edit)
        return np.array(runs(xyz[abs(xyz[:, 1] - y) < 0.01, 0]))

    assert along(symbol("Parallel parking bays"), 1) == pytest.approx([0, 6, 12], abs=0.02)
    assert along(symbol("Give-way teeth"), 0.3) == pytest.approx(0.375 + 0.75 * np.arange(16), abs=0.02)
    assert np.diff(along(symbol("Hatched area"), 0.5))[1:-1] == pytest.approx(2**0.5, abs=0.02)


def test_a_driver_reads_text_from_left_to_right_and_its_first_line_is_farthest():
    x, y, _ = painted(symbol("Text", legend="L\n-")).T
    assert np.ptp(x[x > 0.9]) > 2 * np.ptp(x[x < 0.9])
    assert y[x > 1.4].min() > 0


@given(st.sampled_from(list(SYMBOLS)), st.floats(0, 6.28), st.floats(0.5, 3))
def test_the_points_painted_are_those_in_the_rings_also_after_saving(tmp_path_factory, name, angle, length):
    vertices = [(5, 1), (5 + length * np.cos(angle), 1 + length * np.sin(angle)), (7.1, 4.3)]
    path = tmp_path_factory.getbasetemp() / "symbol.geojson"
    write_edits(path, [edit := symbol(name, vertices, legend="Ö8")])
    shape = even_odd(painted_rings(edit, SCENE.frame))
    is_inside = shapely.contains_xy(shape, SCENE.points[::7, :2]) & (XYZ[::7, 2] < 1)
    assert np.count_nonzero(is_inside != apply_edits(read_edits(path), SAMPLES).painted[::7]) <= 1


def test_endless_hatching_is_refused():
    with pytest.raises(ScanpaintError, match="limit of 10000 teeth, bays or stripes"):
        place_edits([symbol("Hatched area", [(0, 0), (1e6, 0), (0, 9)])], SCENE)


def test_a_zebra_that_ends_where_a_stripe_would_begin_has_no_such_stripe():
    line = (UTM[:2] + np.array([(0, 1), (8.0000001, 1)])).tolist()
    zebra = Edit(shape="line", parts=[line], pattern="zebra", width=3, dash=0.5, gap=0.5)
    assert painted(zebra)[:, 0].max() == pytest.approx(7.5, abs=0.02)
