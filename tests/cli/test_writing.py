import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import laspy
import numpy as np
import pytest
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from scanpaint import Edit, read_poses, write_edits
from scanpaint.camera.photos import is_photo
from scanpaint.io.images import MARKABLE_SUFFIXES, write_image
from scanpaint.jobs import export as exporting
from scanpaint.project import Project, write_project
from survey_files import OLD_STREET, UTM, write_las, yard

POSED = "--poses poses.json"


def names(folder):
    return {path.name for path in Path(folder).iterdir()}


def with_frames(*changes):
    poses = json.loads(Path("poses.json").read_text())
    poses["frames"] = [poses["frames"][0] | change for change in changes]
    Path("poses.json").write_text(json.dumps(poses))


def line_at(y):
    return Edit(shape="line", parts=[np.add(UTM, [(4, y, 0), (9, y, 0)]).tolist()], width=0.3)


def test_demo_leaves_a_surveys_files_alone(scanpaint):
    for name, source in ("cloud.laz", "yard.las"), ("transforms.json", "poses.json"):
        shutil.copy(source, name)
        assert name in scanpaint("demo .", fails=True).err
        assert Path(name).read_bytes() == Path(source).read_bytes()
        Path(name).unlink()


def test_tiles_get_a_file_each_whatever_their_names(scanpaint):
    tiles, (xyz, _) = ["day1/scan.laz", "day2/SCAN.laz", "day2/scan-1.laz", "day2/Scan-2.laz"], yard()
    for number, tile in enumerate(tiles):
        Path(tile).parent.mkdir(exist_ok=True)
        write_las(tile, xyz[number::9] + UTM)
    scanpaint(f"colourize {' '.join(tiles)} {POSED} -o out")
    for tile, name in zip(tiles, ["scan-1-2", "SCAN-2-2", "scan-1", "Scan-2"], strict=True):
        np.testing.assert_array_equal(laspy.read(f"out/{name}.laz").xyz, laspy.read(tile).xyz)


def test_an_export_among_its_tiles_does_not_join_the_scene(scanpaint):
    Path("t").mkdir()
    shutil.copy("yard.las", "t")
    scanpaint(f"colourize t {POSED} -o t/out.laz")
    first = Path("t/out.laz").read_bytes()
    scanpaint(f"colourize t {POSED} -o t/out.laz")
    assert names("t") == {"yard.las", "out.laz"} and Path("t/out.laz").read_bytes() == first


@pytest.mark.parametrize(
    ("line", "real", "link"),
    [
        (f"colourize yard.las {POSED} -o a.las", "a.las", "yard.las"),
        (f"colourize yard.las {POSED} -o a.las", "a.las", "poses.json"),
        ("colourize yard.las --edits e.geojson -o a.ply", "a.ply", "e.geojson"),
        ("orthophoto p.scanpaint -o a.tif", "a.tif", "p.scanpaint"),
        (f"render yard.las {POSED} -o out", "out/view.png", "view.png"),
        (f"pairs yard.las {POSED} -o out", "out/view.distance.png", "view.png"),
    ],
)
def test_no_input_is_replaced_through_a_link(scanpaint, job, line, real, link):
    write_edits("e.geojson", [line_at(0)])
    write_project("p.scanpaint", Project((job / "yard.las",)))
    Image.new("RGB", (160, 96)).save("view.png")
    Path("out").mkdir()
    content = Path(link).rename(real).read_bytes()
    Path(link).symlink_to(real)
    assert "never overwritten" in scanpaint(line, fails=True).err
    assert Path(real).read_bytes() == content


def test_a_copy_of_waveforms_replaces_no_other_waveforms(scanpaint):
    Path("yard.wdp").write_text("of the yard")
    Path("out.wdp").write_text("of another survey")
    assert "out.wdp" in scanpaint(f"colourize yard.las {POSED} -o out.las", fails=True).err
    assert Path("out.wdp").read_text() == "of another survey" and not Path("out.las").exists()


def test_pairs_replace_their_own_copy_of_a_photo_and_no_other(scanpaint):
    for colour in "red", "blue":
        Image.new("RGB", (160, 96), colour).save("view.png")
        scanpaint(f"pairs yard.las {POSED} -o out")
        assert Path("out/photos/view.png").read_bytes() == Path("view.png").read_bytes()
    Path("out/photos/view.png").write_text("the user's")
    scanpaint(f"pairs yard.las {POSED} -o out", fails=True)
    assert Path("out/photos/view.png").read_text() == "the user's"


def test_rendered_pictures_are_not_photos(scanpaint):
    scanpaint(f"render {POSED} -o .")
    scanpaint(f"colourize yard.las {POSED} --from-photos -o out.las", fails=True)
    assert "no photo" in scanpaint(f"pairs yard.las {POSED} -o pairs").err
    Path("images").mkdir()
    Image.new("RGB", (160, 96), (200, 30, 90)).save("images/view.png")
    assert read_poses("poses.json")[0].photo == Path("images/view.png")


@pytest.mark.parametrize("suffix", MARKABLE_SUFFIXES)
def test_a_picture_in_any_format_is_known_by_its_mark(tmp_path, suffix):
    picture, path = np.zeros((8, 8, 3), np.uint8), tmp_path / f"a{suffix}"
    write_image(path, picture)
    assert not is_photo(path)
    Image.fromarray(picture).save(path)
    assert is_photo(path)


def test_a_picture_from_another_version_is_known_by_its_mark(tmp_path):
    (text := PngInfo()).add_text("Software", "scanpaint 0.0.1")
    Image.new("RGB", (8, 8)).save(tmp_path / "a.png", pnginfo=text)
    assert not is_photo(tmp_path / "a.png")


@pytest.mark.parametrize(
    ("command", "stem", "suffix", "alone"),
    [
        (f"colourize yard.las {POSED}", "yard", ".las", "one"),
        (f"render yard.las {POSED}", "view", ".png", "one"),
        ("orthophoto yard.las", "yard", ".tif", "one/yard.tif"),
    ],
)
def test_each_month_gets_an_output(scanpaint, command, stem, suffix, alone):
    scanpaint(f"{command} --month april --month 10.2 --month 4 -o out")
    assert names("out") == {f"{stem}-april{suffix}", f"{stem}-10.2{suffix}"}
    Path("one").mkdir()
    scanpaint(f"{command} --month 10.2 -o {alone}")
    april, october = (Path(f"out/{stem}-{month}{suffix}").read_bytes() for month in ("april", "10.2"))
    assert april != october == Path(f"one/{stem}{suffix}").read_bytes()


def test_edits_from_several_files_all_apply(scanpaint):
    for name, edits in {"a": [line_at(-1)], "b": [line_at(1)], "both": [line_at(-1), line_at(1)]}.items():
        write_edits(f"{name}.geojson", edits)
    scanpaint(f"render {POSED} -o two --edits a.geojson --edits b.geojson")
    scanpaint(f"render {POSED} -o one --edits both.geojson")
    assert Path("two/view.png").read_bytes() == Path("one/view.png").read_bytes()


@pytest.mark.parametrize(
    "line", [f"colourize yard.las {POSED} -o a.las", f"render {POSED} -o out", "orthophoto yard.las -o a.tif"]
)
def test_an_edit_that_touches_no_point_is_named_once(scanpaint, line):
    write_edits("e.geojson", [line_at(0), line_at(90)])
    assert scanpaint(f"{line} --edits e.geojson").err.count("1 of 2 edits touch no point: e.geojson") == 1


@pytest.mark.parametrize(
    "line",
    [
        "colourize yard.las -o a.las --output=b.las",
        "info yard.las --poses poses.json --poses blind.json",
    ],
)
def test_two_files_for_one_option_are_refused(scanpaint, line):
    assert "takes one value" in scanpaint(line, fails=True).err


def test_a_repeated_setting_is_named_and_the_last_counts(scanpaint):
    said = scanpaint("info yard.las --json --units m --units ft")
    assert "--units takes one value" in said.err
    assert '"units": "ft"' in said.out


@pytest.mark.parametrize("command", [f"render {POSED} --inputs", f"pairs yard.las {POSED}"])
def test_views_get_files_that_every_system_takes(scanpaint, command):
    views = ["a", "a.distance", "A", "nul", "COM1.x", "..", "é", "e\u0301", "語" * 100, "語" * 101, "b|c"]
    with_frames(*({"file_path": f"{view}.png"} for view in views))
    scanpaint(f"{command} -o out")
    stems = {name.removesuffix(".reflectance.png") for name in names("out") if name.endswith(".reflectance.png")}
    assert len(names("out") - {"transforms.json"}) == 3 * len(views)
    assert {"a", "A-2", "_nul", "_COM1.x", "é", "e\u0301-2", "語" * 66, "b_c"} <= stems
    with_frames({"file_path": "a\0b.png"})
    assert re.search("poses.json: .*NUL", scanpaint(f"{command} -o out", fails=True).err)


@pytest.mark.parametrize("bad", ["missing.las", "far.las"])
def test_render_fails_if_one_cloud_does_but_renders_the_rest(scanpaint, bad):
    write_las("far.las", yard()[0][::50] + UTM - (200, 0, 0))
    with_frames({"file_path": "bad.png", "cloud_path": bad}, {})
    assert f"1 of 2 clouds gave no pictures, the first being {bad}" in scanpaint(f"render {POSED} -o out", True).err
    assert names("out") == {"view.png"}


@pytest.mark.parametrize(
    "line",
    [
        f"colourize yard.las {POSED} -o a.las",
        f"render {POSED} -o out",
        f"pairs yard.las {POSED} -o out",
        "orthophoto yard.las -o a.tif",
    ],
)
def test_notices_come_before_the_work(scanpaint, monkeypatch, capfd, line):
    xyz, _ = yard()
    write_las("yard.las", xyz + UTM, classification=np.where(np.arange(len(xyz)) < 5, 7, 1))

    def work(*_):
        assert "5 withheld, noise" in capfd.readouterr().err
        raise KeyboardInterrupt

    monkeypatch.setattr("scanpaint.cloud.scene.find_heights", work)
    scanpaint(line, fails=True)


def test_a_clipped_export_reports_the_points_that_it_wrote(scanpaint, job):
    box = tuple(map(tuple, np.add(UTM, [(0, -2, -1), (12, 2, 9)]).tolist()))
    project = Project((job / "yard.las",), job / "poses.json")
    write_project("a.scanpaint", replace(project, clip_box=box, clips_export=True))
    shutil.copy(OLD_STREET, "old.safetensors")  # it leaves points of all three kinds
    summary = scanpaint("colourize a.scanpaint --model old.safetensors -o out.laz").err.split("out.laz: ")[1]
    grey, generated, near = np.bincount(laspy.read("out.laz").colour_source)
    assert grey + generated + near < len(laspy.read("yard.las")) / 2
    assert summary.startswith(f"{generated:,} generated, {near:,} from a neighbour, {grey:,} grey")


@pytest.mark.skipif(os.name != "posix", reason="sends itself a signal")
def test_an_interrupt_that_a_library_wraps_still_gives_130(job):
    script = """
import io, lazrs, signal, sys
from scanpaint.cli import main
from scanpaint.simulator import demo_files

class Interrupted(io.BytesIO):
    def write(self, data):
        signal.raise_signal(signal.SIGINT)

settings = lazrs.LazVlr.new_for_compression(6, 0)
demo_files.write_demo = lambda _: lazrs.ParLasZipCompressor(Interrupted(), settings).done()
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.argv[1:] = ["demo", "out"]
main.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (130, "")


def test_pairs_keep_a_views_season(scanpaint):
    with_frames({"season": "winter"})
    scanpaint(f"pairs yard.las {POSED} -o out")
    assert read_poses("out/transforms.json")[0].season == "winter"


def test_what_a_format_cannot_hold_is_refused_before_the_work(scanpaint, monkeypatch):
    xyz = yard()[0][::50] + UTM
    write_las("ids.las", xyz, extra=[laspy.ExtraBytesParams("id", "u8")], id=np.full(len(xyz), 2**60 + 1))
    monkeypatch.delattr(exporting, "colour_project")
    assert "field id" in scanpaint("colourize ids.las -o out.ply", fails=True).err
