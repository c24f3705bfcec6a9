"""`scanpaint deliver`, on a yard with a correction and two options, each of which is a white line."""

import json
from dataclasses import replace
from pathlib import Path

import av
import laspy
import numpy as np
import pytest
import rasterio
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from scanpaint import Camera, Edit, Lens, Project, read_project
from scanpaint.camera import tour_through
from scanpaint.cloud import LocalFrame
from scanpaint.io.files import folded
from scanpaint.jobs import delivery_files
from scanpaint.project import Deliverable, write_project
from survey_files import OLD_STREET, UTM, write_las, yard

LENS = Lens.from_field_of_view(160, 96, 80)
VIEWPOINTS = tuple(
    Camera.from_angles(name, UTM + np.array([x, 0, 1.7]), 0, -15, 90, LENS)
    for name, x in (("Gate", 0), ("By the wall", 3))
)
LINES = {"Survey": -2, "Option A": 0, "Option B": 2}
EDITS = tuple(
    Edit(shape="line", parts=[np.add([(3, y), (9, y)], UTM[:2])], width=0.4, group=group) for group, y in LINES.items()
)
OPTIONS = {"before": True, "options": ("Option A", "Option B")}


@pytest.fixture
def scanpaint(scanpaint):
    """With a thinner yard."""
    xyz, intensity = yard()
    write_las("yard.las", xyz[::3] + UTM, intensity=intensity[::3])
    return scanpaint


def save(*deliverables, **fields):
    fields = {"viewpoints": VIEWPOINTS, "corrections": ("Survey",), "hidden_groups": ("Option B",)} | fields
    listed = tuple(Deliverable(**one) for one in deliverables)
    write_project("job.scanpaint", Project((Path("yard.las"),), edits=EDITS, deliverables=listed, **fields))


def pixels(name):
    return np.asarray(Image.open(f"out/{name}.png"), int)


def lines_in(path):
    las = laspy.read(path)
    x, y, _ = (las.xyz - UTM).T
    painted = las.painted_reflectance == 1
    return {group for group, at in LINES.items() if painted[(abs(y - at) < 0.1) & (abs(x - 6) < 2)].all()}


def test_each_version_shows_its_own_groups(scanpaint):
    save({"kind": "laz", "months": [4]} | OPTIONS, {"kind": "copc", "after": False, "options": ["Option B"]}, month=10)
    assert "Delivered 5 files to out" in scanpaint("deliver job.scanpaint -o out").err
    assert {path.name: lines_in(path) for path in Path("out").iterdir()} == {
        "cloud-april-before.laz": {"Survey"},
        "cloud-april-after.laz": {"Survey", "Option A"},
        "cloud-april-option-a.laz": {"Survey", "Option A"},
        "cloud-april-option-b.laz": {"Survey", "Option B"},
        "cloud-october-option-b.copc.laz": {"Survey", "Option B"},
    }
    scanpaint("colourize job.scanpaint --month april -o alone.laz")
    assert Path("alone.laz").read_bytes() == Path("out/cloud-april-after.laz").read_bytes()


def test_pictures_are_what_render_gives_and_are_compared(scanpaint):
    save({"kind": "pictures", "months": [4, 10], "before": True, "width": 160})
    scanpaint("deliver job.scanpaint -o out")
    assert len(list(Path("out").iterdir())) == 12
    before, after, both = (pixels(f"by-the-wall-october-{end}") for end in ("before", "after", "before-and-after"))
    assert np.abs(after - before)[60:, 75:85].mean() > 20
    np.testing.assert_array_equal(both[30:], np.hstack([before, after])[30:])  # under the captions
    assert json.loads(Image.open("out/gate-april-after.png").info["scanpaint"])["month"] == 4
    scanpaint("render job.scanpaint --month 10 -o out")
    np.testing.assert_allclose(pixels("By the wall"), after, atol=1)


def test_a_plan_lies_in_its_place_and_has_overviews(scanpaint):
    save({"kind": "plan", "pixel_size": 0.02, "months": [6]})
    scanpaint("deliver job.scanpaint -o out")
    with rasterio.open("out/plan-june-after.tif") as plan:
        assert (plan.crs.to_epsg(), plan.res, plan.overviews(1)) == (25832, (0.02, 0.02), [2, 4, 8])
        across = np.arange(-0.99, 1, 0.02)
        grey = np.array([[band[:3].mean() for band in plan.sample(UTM[:2] + [(x, y) for y in across])] for x in (5, 7)])
        grey = grey.mean(axis=0)
        line = across[grey > (grey.max() + np.median(grey)) / 2]
        np.testing.assert_allclose([line.min(), line.max()], [-0.19, 0.19], atol=0.021)
        whole = plan.read()
    with rasterio.open("out/plan-june-after.tif", overview_level=2) as overview:
        assert overview.read()[:3].mean() == pytest.approx(whole[:3].mean(), abs=3)


def test_a_video_needs_no_poses_and_runs_from_the_first_viewpoint_to_the_last(scanpaint):
    save({"kind": "video", "seconds": 0.2, "width": 160}, {"kind": "pictures", "width": 160}, month=6)
    for _ in range(2):  # its own files are replaced
        scanpaint("deliver job.scanpaint -o out")
    with av.open("out/video-june-after.mp4") as video:
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    assert len(frames) == 5
    for name, nearest in ("gate", 0), ("by-the-wall", 4):
        assert np.argmin([np.abs(frame - pixels(f"{name}-june-after")).mean() for frame in frames]) == nearest


@pytest.mark.parametrize(
    "name", ["gate-june-after.png", "plan-june-after.tif", "video-june-after.mp4", "cloud-june-after.laz"]
)
def test_a_file_of_the_users_stays_and_nothing_is_written(scanpaint, name):
    save(*({"kind": kind} for kind in ("pictures", "plan", "video", "laz")), month=6)
    Path("out").mkdir()
    (file := Path("out", name)).write_text("the user's")
    assert f"{name}: it would be overwritten" in scanpaint("deliver job.scanpaint -o out", fails=True).err
    assert list(Path("out").iterdir()) == [file] and file.read_text() == "the user's"


@pytest.mark.parametrize(
    ("deliverables", "fields", "cause"),
    [
        ([], {}, "lists no deliverables"),
        ([{"kind": "laz", "options": ["C"]}], {}, 'Deliverable 1 (laz): there is no group of edits called "C"'),
        ([{"kind": "laz"}, {"kind": "pictures", "viewpoints": ["C"]}], {}, "2 (pictures): there is no saved viewpoint"),
        ([{"kind": "video"}], {"viewpoints": VIEWPOINTS[:1]}, "two or more saved viewpoints"),
        ([{"kind": "plan", "after": False}], {}, "it shows nothing"),
        ([{"kind": "pictures", "width": 16000}], {}, "megapixels"),
        ([{"kind": "pictures"}, {"kind": "plan"}], {"model": str(OLD_STREET)}, "no point decoder"),
    ],
)
def test_what_cannot_be_made_is_refused_before_any_file(scanpaint, deliverables, fields, cause):
    save(*deliverables, **fields)
    assert cause in scanpaint("deliver job.scanpaint -o out", fails=True).err
    assert not list(Path().glob("out/*"))


def test_a_cloud_is_no_project(scanpaint):
    assert "give a .scanpaint project" in scanpaint("deliver yard.las -o out", fails=True).err


def test_the_list_is_stored_and_follows_new_names(job):
    save({"kind": "pictures", "months": [None, 4.5], "viewpoints": ["Gate"]} | OPTIONS)
    project = read_project("job.scanpaint")
    assert project.deliverables[0].months == (None, 4.5)
    project = replace(project, **project.group_renamed("Option B", "Wide lane"))
    project = replace(project, **project.viewpoint_renamed("Gate", "North"))
    assert project.hidden_groups == ("Wide lane",)
    assert "north-as-scanned-before-and-wide-lane.png" in {file.name for file in delivery_files(project)}


NAMES = st.lists(
    st.sampled_from(["before", "After", "before and after", "a/b", "A\\B", "..", " ", "nul", "é" * 300])
    | st.text(min_size=1),
    min_size=1,
    max_size=4,
    unique=True,
)


@given(NAMES, NAMES, NAMES)
def test_any_names_give_distinct_plain_files(groups, viewpoints, names):
    project = Project(
        edits=tuple(EDITS[0].model_copy(update={"group": group}) for group in groups),
        viewpoints=tuple(replace(VIEWPOINTS[0], name=name) for name in viewpoints),
        deliverables=tuple(
            Deliverable(kind="pictures", name=name, before=True, options=groups, months=(4, 4.5)) for name in names
        ),
    )
    files = [file.name for file in delivery_files(project)]
    assert len({*map(folded, files)}) == len(names) * len(viewpoints) * 2 * (3 + 2 * len(groups))
    assert all(Path(file).name == file and file[0] != "." and len(file.encode()) <= 255 for file in files)


@given(st.lists(st.tuples(*[st.floats(-50, 50)] * 3, st.floats(0, 360)), min_size=2, max_size=5))
def test_a_tour_joins_its_ends_and_stays_among_its_viewpoints(stops):
    viewpoints = [Camera.from_angles("", UTM + stop[:3], 0, -10, stop[3], LENS) for stop in stops]
    tour = tour_through(viewpoints, LocalFrame(tuple(UTM)), LENS, 200)
    for end in 0, -1:
        np.testing.assert_allclose(tour[end].camera_to_world, viewpoints[end].camera_to_world, rtol=0, atol=1e-3)
    places, stood = (np.array([camera.position for camera in cameras]) for cameras in (tour, viewpoints))
    assert (places > stood.min(axis=0) - 1e-3).all() and (places < stood.max(axis=0) + 1e-3).all()
    turns = np.diff(np.unwrap([camera.angles[2] for camera in tour], period=360))
    assert np.abs(turns).sum() < 180.01 * (len(stops) - 1)  # each the shorter way round
