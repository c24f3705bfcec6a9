import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from scanpaint import Camera, Edit, Lens, ScanpaintError
from scanpaint.camera.poses.options import PoseOptions
from scanpaint.cloud import CloudOptions
from scanpaint.project import Project, read_project, write_project

VIEW = Camera.from_angles("Café / north", (456_000.123456, 5_430_000.5, 2), 1, 2, 3, Lens(64, 48, 50, 50, 32, 24))


def project_in(folder, photos):
    return Project(
        clouds=(folder / "tiles/a.laz", folder / "tiles/b.laz"),
        poses=folder / "poses.csv",
        cloud_options=CloudOptions(units="us-ft", crs="EPSG:2263", intensity="Amplitude"),
        pose_options=PoseOptions(height_offset=-47.5, crs="EPSG:4326", photos=photos),
        edits=(Edit(shape="line", parts=[[(1, 2, 3), (4, 5, 6)]], name="Lane"), Edit(reflectance=0.5, hidden=True)),
        month=10.25,
        model=str(folder / "mine.safetensors"),
        from_photos=True,
        add_viewpoints=True,
        replace_intensity=True,
        clip_box=((0, 0, 0), (1, 2, 3)),
        clips_export=True,
    )


def test_a_project_comes_back_whole_after_its_folder_moves(tmp_path):
    (job := tmp_path / "job").mkdir()
    write_project(job / "a.scanpaint", replace(project_in(job, str(job / "photos")), view=VIEW, viewpoints=(VIEW,)))
    moved = job.rename(tmp_path / "moved")
    project = read_project(moved / "a.scanpaint")
    assert replace(project, view=None, viewpoints=()) == project_in(moved, "photos")
    for camera in project.view, *project.viewpoints:
        assert (camera.name, camera.lens) == (VIEW.name, VIEW.lens)
        np.testing.assert_array_equal(camera.camera_to_world, VIEW.camera_to_world)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ([], "not a scanpaint project"),
        ({"scanpaint_project": 3}, "newer scanpaint"),
        ({"scanpaint_project": 1, "clouds": ["a.laz"], "clip_box": [[0, 0, 0], [1e308, 1, 1]]}, "clip_box"),
        ({"scanpaint_project": 1, "clouds": []}, "clouds"),
        ({"scanpaint_project": 1, "clouds": ["a.laz"], "month": 13}, "month"),
        ({"scanpaint_project": 1, "clouds": ["a.laz"], "cloud_options": {"units": "yard"}}, "cloud_options.units"),
    ],
)
def test_a_bad_project_names_the_cause(tmp_path, content, cause):
    (path := tmp_path / "a.scanpaint").write_text(json.dumps(content))
    with pytest.raises(ScanpaintError, match=rf"a\.scanpaint: .*{cause}"):
        read_project(path)


def test_a_project_that_version_0_1_saved_opens_whole():
    folder = Path(__file__).resolve().parent
    edits = (
        Edit(shape="line", parts=[[(1, 2, 3)] * 2, [(4, 5, 6), (7, 8, 9)]], name="Brush", box=((0, 0, 0), (9, 9, 9))),
        Edit(shape="area", parts=[[(0, 0), (4, 0), (4, 4)], [(5, 5), (9, 5), (9, 9)]], classes=[2, 11]),
        Edit(shape="area", parts=[[(9, 0, 1), (9, 2, 1), (9, 1, 3)]], seen_from=(0, 0, 1), depth=(0, 0)),
        Edit(reflectance=0.5, between=(0.2, 1), hidden=True),
    )
    assert read_project(folder / "format-1.scanpaint") == Project(
        (folder / "a.laz",), edits=edits, month=10, replace_colour=True
    )
