import json
import shutil
import subprocess
import sys

import laspy
import numpy as np
import pytest
from PIL import Image

from scanpaint import Edit, read_cloud, read_poses, write_edits
from scanpaint.project import Project, write_project
from survey_files import OLD_STREET, UTM, assert_only_colour_changed

LINE = Edit(shape="line", parts=[np.add(UTM, [(4, 0, 0), (9, 0, 0)]).tolist()], width=0.3)


def image(path):
    return np.asarray(Image.open(path))


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "scanpaint", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"torch", "PySide6", "numba", "numpy", "pydantic"}
    assert "colourize" in done.stdout and "colorize" not in done.stdout


def test_demo_writes_a_street_that_info_reads(scanpaint):
    scanpaint("demo street")
    facts = json.loads(scanpaint("info street/cloud.laz --poses street/transforms.json --json").out)
    las = laspy.read("street/cloud.laz")
    assert (facts["points"], facts["cameras"], facts["notices"]) == (len(las), 8, [])
    assert facts["classes"]["11"] == np.count_nonzero(las.classification == 11) > 0
    np.testing.assert_allclose(facts["bounds"]["max"], las.header.maxs)


def test_info_shows_how_options_are_understood(scanpaint):
    assert "ETRS89 / UTM zone 32N (EPSG:25832)" in scanpaint("info yard.las").out
    facts = json.loads(scanpaint("info yard.las --units feet --vertical-units m --json").out)
    assert (facts["units"], facts["vertical_units"]) == ("ft", "m")


def test_render_writes_the_picture_and_the_plain_inputs(scanpaint):
    scanpaint("render yard.las --poses poses.json -o out --inputs --month January")
    assert image("out/view.png").shape == (96, 160, 3)
    assert json.loads(Image.open("out/view.png").info["scanpaint"])["month"] == 1
    distance, reflectance = image("out/view.distance.png"), image("out/view.reflectance.png")
    assert distance.dtype == reflectance.dtype == np.uint16
    assert distance[48, 80] * 300.0 / 65535 == pytest.approx(10, abs=0.02)
    assert not distance[:20].any() and not reflectance[distance == 0].any() and np.ptp(reflectance[distance > 0]) > 9000


def test_the_threshold_comes_before_the_edits(scanpaint):
    write_edits("line.geojson", [LINE])
    scanpaint("render --poses poses.json -o out --inputs --edits line.geojson --threshold")
    reflectance = image("out/view.reflectance.png")
    assert set(reflectance[image("out/view.distance.png") > 0].tolist()) == {32768, 65535}


def test_views_with_one_name_or_an_unsafe_one_all_get_a_picture(scanpaint, job):
    (camera,) = read_poses("poses.json")
    views = [type(camera)(name, camera.camera_to_world, camera.lens) for name in ("View", "../up")]
    write_project("a.scanpaint", Project((job / "yard.las",), job / "poses.json", viewpoints=tuple(views)))
    scanpaint("render a.scanpaint -o out")
    assert {path.name for path in (job / "out").iterdir()} == {"view.png", "View-2.png", ".._up.png"}


def test_render_replaces_its_own_picture_but_never_a_photo(scanpaint):
    for _ in range(2):
        scanpaint("render --poses poses.json -o .")
    Image.new("RGB", (160, 96), "red").save("view.png")
    assert "photo" in scanpaint("render --poses poses.json -o .", fails=True).err
    assert (image("view.png") == (255, 0, 0)).all()


def test_an_image_model_gives_seen_points_the_pictures_colour_and_hidden_ones_none_of_it(scanpaint, job):
    shutil.copy(OLD_STREET, "old.safetensors")
    assert "generated" in scanpaint("colorize yard.las --poses poses.json --model old.safetensors -o out.laz").err
    scanpaint("render --poses poses.json --model old.safetensors -o out")
    assert_only_colour_changed(job / "yard.las", job / "out.laz")
    las = laspy.read("out.laz")
    (x, y, z), rgb = (las.xyz - UTM).T, np.column_stack([las.red, las.green, las.blue]) / 257
    wall, behind = (abs(x - 10) < 0.02) & (abs(y) < 4) & (abs(z - 2) < 1.5), (x > 10.6) & (abs(y) < 4)
    rows, columns = (48 - 100 * (z - 1.7) / x)[wall].astype(int), (80 - 100 * y / x)[wall].astype(int)
    assert (las.colour_source[wall] == 1).all()
    assert np.median(np.abs(rgb[wall] - image("out/view.png")[rows, columns])) <= 2
    assert not las.colour_source[behind].any() and not np.ptp(rgb[behind], axis=1).any()


def test_poses_do_not_change_the_colours_of_a_model_that_colours_points(scanpaint):
    scanpaint("colourize yard.las --poses poses.json -o posed.las")
    scanpaint("colourize yard.las -o alone.las")
    posed, alone = laspy.read("posed.las"), laspy.read("alone.las")
    assert posed.points == alone.points
    assert (posed.colour_source == 1).all()


def test_pose_options_reach_the_pose_reader(scanpaint, job):
    (job / "poses.csv").write_text(f"name,x,y,z,roll,pitch,yaw\nview,{UTM[0]},{UTM[1]},{UTM[2] + 41.7},0,0,90\n")
    options = "--lens 160x96,100 --height-offset -40 --convention survey --angle-unit deg --north grid"
    scanpaint(f"render yard.las --poses poses.csv {options} -o table")
    scanpaint("render yard.las --poses poses.json -o native")
    assert np.abs(image("table/view.png").astype(int) - image("native/view.png")).mean() < 0.5


def test_colourize_from_photos_takes_their_colour(scanpaint):
    Image.new("RGB", (160, 96), (200, 30, 90)).save("view.png")
    scanpaint("colourize yard.las --poses poses.json --from-photos -o out.las")
    las = laspy.read("out.las")
    from_photo = las.colour_source == 3
    assert from_photo.mean() > 0.3 and np.median(las.red[from_photo]) == 200 * 257


def test_colourize_needs_no_poses(scanpaint):
    scanpaint("colourize yard.las -o out.las")
    assert (laspy.read("out.las").colour_source == 1).mean() > 0.9


def test_a_project_gives_what_its_options_give(scanpaint, job):
    write_edits("line.geojson", [LINE])
    project = Project((job / "yard.las",), job / "poses.json", edits=(LINE,), month=10, replace_intensity=True)
    write_project("a.scanpaint", project)
    scanpaint("colourize a.scanpaint -o a.las")
    scanpaint("colourize yard.las --poses poses.json --edits line.geojson --month oct --replace-intensity -o b.las")
    scanpaint("colourize a.scanpaint --month 1 -o c.las")
    assert (job / "a.las").read_bytes() == (job / "b.las").read_bytes()
    assert (read_cloud("a.las").rgb != read_cloud("c.las").rgb).any()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("colourize missing.las -o out.las", "missing.las: No such file"),
        ("colourize empty.las -o out.las", "empty.las: the file is empty"),
        ("colourize cut.las -o out.las", "cut.las: the file is truncated"),
        ("colourize poses.json -o out.las", "poses.json: not a kind of cloud"),
        ("colourize yard.las --poses cut.json -o out.las", "cut.json: not valid JSON"),
        ("colourize yard.las --poses none.json -o out.las", "none.json: No such file"),
        ("colourize yard.las --poses blind.json --model old.safetensors -o out.las", "No camera sees any point"),
        ("colourize yard.las --edits cut.json -o out.las", "cut.json: not valid JSON"),
        ("colourize yard.las -o nowhere/out.las", "does not exist"),
        ("colourize yard.las -o yard.las", "never overwritten"),
        ("colourize yard.las -o out.txt", "ends in .laz, .las, .ply"),
        ("colourize yard.las -o out.las --month 13", "not a month"),
        ("colourize yard.las -o out.las --model cut.json", "not a scanpaint model"),
        ("colourize yard.las -o out.las --device tpu", "not available"),
        ("colourize yard.las -o out.las --units yards", "units"),
        ("colourize yard.las -o out.las --crs EPSG:0", "is not known"),
        ("colourize yard.las -o out.las --mnth 1", "No such option"),
        ("colourize yard.las", "Missing option"),
        ("render yard.las -o out", "give --poses"),
        ("render --poses blind.json -o out", "No camera sees any point"),
        ("render --poses poses.json -o out.las", "give a folder"),
        ("demo out.las", "give a folder"),
        ("colourise yard.las", "colourise: no such file or command"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(scanpaint, job, line, cause):
    shutil.copy(OLD_STREET, "old.safetensors")
    (job / "empty.las").touch()
    (job / "cut.las").write_bytes((job / "yard.las").read_bytes()[:9000])
    (job / "cut.json").write_text('{"frames": [')
    (job / "out.las").write_text("earlier")
    before = {path: path.read_bytes() for path in job.iterdir()}
    (message,) = scanpaint(line, fails=True).err.splitlines()
    assert cause in message
    assert {path: path.read_bytes() for path in job.iterdir()} == before
