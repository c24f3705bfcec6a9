import json
import re
import subprocess
import sys

import av
import laspy
import numpy as np
import pytest
from PIL import Image
from pyproj import Transformer
from PySide6.QtCore import QPoint

from analyst import wait_until
from survey_files import write_las

ROUNDING = 1  # the preview runs on fewer threads than an export, which in float32 can round a pixel the other way


def a_crown(analyst):
    surface = analyst.frame.surface
    leaves = (
        surface.samples.is_vegetation.reshape(surface.valid.shape) & (surface.valid > 0.9) & (surface.distance < 30)
    )
    rows, columns = np.nonzero(leaves & (surface.samples.height.reshape(leaves.shape) > 1))
    middle = np.argsort(columns)[len(columns) * 3 // 4]
    return surface.pick(columns[middle], rows[middle]).position


@pytest.mark.parametrize(("scan", "pose"), [("demo", 2), ("kitti", 20)])
def test_a_days_work(new_window, request, light_3d, tmp_path, scan, pose):
    """Re-mark a road, thin trees, compare two months, save, come back, and deliver."""
    cloud, poses = request.getfixturevalue(scan)
    analyst, project = new_window().start(cloud, poses=poses), tmp_path / "junction.scanpaint"
    analyst.type(analyst.bench.toolbars.poses.number, pose + 1)
    view, pictures = analyst.views.picture, [analyst.picture]

    analyst.keys("X")
    analyst.stroke(view, analyst.road(-1.5, 7), analyst.road(-1.5, 15))
    pictures.append(analyst.picture)
    analyst.keys("L")
    for preset, *places in (("Dashed line", (-0.6, 7), (-0.6, 20)), ("Stop line", (-0.3, 8), (1.5, 8))):
        analyst.choose(analyst.docks.options.form.preset, preset)
        analyst.click_on(analyst.views.plan, *(analyst.road(*place) for place in places))
        analyst.keys("Return")
        pictures.append(analyst.picture)
    analyst.keys("G")
    analyst.choose(analyst.docks.options.form.inputs["action"], "Lower")
    crown = analyst.place_of(a_crown(analyst), view)
    analyst.drag(view, crown, crown + QPoint(15, 0))
    pictures.append(analyst.picture)
    assert (np.abs(np.diff(pictures, axis=0)).max(axis=(1, 2, 3)) > 15).all()
    assert [edit.name for edit in analyst.edits] == ["Remove marking", "Dashed line", "Stop line", "Foliage brush"]

    analyst.choose(analyst.views.comparison, "Another month")
    assert np.abs(analyst.frame.comparison_picture - pictures[-1]).mean() > 8
    analyst.choose(analyst.views.comparison, "No wipe")
    analyst.slide_to(10)
    analyst.keys("Ctrl+B", "Ctrl+S")
    analyst.pick_file(project)
    october = analyst.picture
    analyst.keys("Ctrl+Q")
    assert not analyst.window.isVisible()

    analyst = new_window()
    analyst.menu("File", "Open recent")
    analyst.pick_from(analyst.bench.menus.recent, project.name)
    np.testing.assert_array_equal(analyst.picture, october)
    assert (analyst.document.pose_number, len(analyst.document.project.viewpoints)) == (pose, 1)

    analyst.export(tmp_path / "client.png", "Ctrl+Shift+E")
    np.testing.assert_allclose(Image.open(tmp_path / "client.png"), october, atol=ROUNDING)
    analyst.export(tmp_path / "window.las")
    subprocess.run(
        [sys.executable, "-m", "scanpaint", "colourize", project, "-o", tmp_path / "command.las"], check=True
    )
    from_window, from_command = (laspy.read(tmp_path / name).points.array for name in ("window.las", "command.las"))
    np.testing.assert_array_equal(from_window, from_command)


def test_a_picture_at_a_chosen_size_says_that_it_is_synthetic(analyst, tmp_path):
    analyst.keys("Ctrl+Shift+E")
    assert analyst.document.generator.card.licence in analyst.dialog.licence.text()
    analyst.type(analyst.dialog.columns, 1000, then="Tab")
    analyst.type(analyst.dialog.file, tmp_path / "wide")
    analyst.wait()
    with Image.open(tmp_path / "wide.png") as picture:
        assert picture.size == (1000, 500)
        assert json.loads(picture.info["scanpaint"])["month"] == 6


@pytest.mark.parametrize("film", ["The year going round", "A drive along the poses"])
def test_videos(analyst, tmp_path, film):
    analyst.menu("File", "Export video")
    analyst.choose(analyst.dialog.kind, film)
    analyst.type(analyst.dialog.seconds, 0.4, then="Tab")
    analyst.type(analyst.dialog.file, tmp_path / "film.mp4")
    analyst.wait()
    with av.open(tmp_path / "film.mp4") as video:
        assert "Synthetic" in video.metadata["comment"]
        frames = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert len(frames) == 10
    assert np.abs(frames[0] - analyst.picture).mean() < 6 < np.abs(frames[5] - analyst.picture).mean()


def test_the_sheet_of_twelve_months_is_saved_and_picks_a_month(analyst, tmp_path):
    analyst.keys("Ctrl+M")
    sheet = analyst.wait().dialog
    analyst.click(sheet.save)
    analyst.pick_file(tmp_path / "year.png")
    analyst.click(sheet.months[11], sheet.months[11].rect().center())
    assert analyst.document.project.month == 12
    height, width, _ = analyst.picture.shape
    np.testing.assert_allclose(
        np.asarray(Image.open(tmp_path / "year.png"))[-height + 60 :, -width:], analyst.picture[60:], atol=ROUNDING
    )


def test_the_export_can_be_limited_to_the_clip_box(analyst, tmp_path):
    analyst.keys("C")
    analyst.stroke(analyst.views.plan, analyst.road(-4, 8), analyst.road(4, 12))
    analyst.click(analyst.docks.clip.export)
    analyst.export(tmp_path / "part.las")
    xyz, (low, high) = laspy.read(analyst.document.scene.paths[0]).xyz, analyst.document.project.clip_box
    inside = ((xyz >= low) & (xyz <= high)).all(axis=1)
    assert 1000 < inside.sum() < len(xyz) / 4
    np.testing.assert_array_equal(laspy.read(tmp_path / "part.las").xyz, xyz[inside])
    reported = re.findall(r"(\d[\d,]*) [a-z]", analyst.banner.partition("Points:")[2].splitlines()[0])
    assert sum(int(count.replace(",", "")) for count in reported) == inside.sum()


def test_an_earth_centred_cloud_is_painted_and_clipped_as_the_plan_shows_it(new_window, lane, tmp_path):
    flat = laspy.read(lane[0])
    xyz = np.column_stack(Transformer.from_crs(25832, 4978, always_xy=True).transform(*flat.xyz.T))
    analyst = new_window().start(write_las(tmp_path / "ecef.las", xyz, crs=4978, intensity=flat.intensity))
    plan, local = analyst.views.plan, analyst.document.scene.frame.to_local(xyz)
    middle = np.median(local, axis=0)
    analyst.stroke(plan, *middle + np.array([(-4, 0, 0), (4, 0, 0)]))
    analyst.keys("C")
    analyst.stroke(plan, *middle + np.array([(5, -2, 0), (-5, 2, 0)]))
    analyst.click(analyst.docks.clip.export)
    field = analyst.docks.clip.corners[0].fields[0]
    analyst.type(field, field.value() + 0.01)
    shown = analyst.wait().views.plan.surface
    drawn = shown.corner + shown.pixel * np.argwhere(shown.hit)[:, ::-1]
    low, high = drawn.min(axis=0), drawn.max(axis=0)
    assert [*low, *high] == pytest.approx(np.add([-5, -2, 5, 2], np.tile(middle[:2], 2)), abs=0.4)

    analyst.export(tmp_path / "part.las")
    part = laspy.read(tmp_path / "part.las")
    exported = analyst.document.scene.frame.to_local(part.xyz)[:, :2]
    assert [*exported.min(axis=0), *exported.max(axis=0)] == pytest.approx([*low, *high], abs=0.2)
    assert len(part) == pytest.approx(((local[:, :2] >= low) & (local[:, :2] <= high)).all(axis=1).sum(), rel=0.1)
    assert np.median(part.painted_reflectance[(np.abs(exported - middle[:2]) < (3, 0.04)).all(axis=1)]) == 1


def test_a_target_that_cannot_be_written_is_refused_in_the_dialog(analyst, demo, tmp_path):
    analyst.keys("Ctrl+E")
    for target, cause in (
        (demo[0], "never overwritten"),
        (tmp_path / "a/b.las", "does not exist"),
        (tmp_path / "a.doc", ".las"),
    ):
        analyst.type(analyst.dialog.file, target)
        assert cause in analyst.dialog.complaint.text()


def test_no_picture_replaces_a_poses_photo(in_lane):
    photo = in_lane.document.camera.photo
    Image.new("RGB", (192, 128), "red").save(photo)
    before = photo.read_bytes()
    in_lane.export(photo, "Ctrl+Shift+E")
    assert "never overwritten" in in_lane.dialog.complaint.text()
    assert photo.read_bytes() == before


def test_cancelling_an_export_leaves_the_earlier_output(analyst, tmp_path):
    (tmp_path / "out").mkdir()
    (target := tmp_path / "out/delivered.laz").write_bytes(b"earlier")
    analyst.keys("Ctrl+E")
    analyst.type(analyst.dialog.file, target)
    analyst.answer("Replace")
    (job,) = analyst.bench.jobs.running
    wait_until(job.cancel_button.isVisible)
    analyst.click(job.cancel_button)
    assert "cancelled" in analyst.wait().bench.status.currentMessage()
    assert [path.read_bytes() for path in target.parent.iterdir()] == [b"earlier"]
