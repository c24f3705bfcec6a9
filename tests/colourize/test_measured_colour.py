"""Measured colour is kept as it was stored, except under edits, in gaps and where the month changes it."""

import json
import subprocess
import sys

import laspy
import numpy as np
import pytest
import rasterio
from PIL import Image
from pyproj import Transformer

from exports import fields_of, rgb_of, write_ply
from scanpaint import Edit, write_edits
from scenes import grid
from survey_files import COLOURS, OLD_STREET, UTM, write_las
from town import write_town

pytest_plugins = ["command_line"]

_GROUND = grid(np.arange(0, 12, 0.1), np.arange(-4, 4, 0.1), [0])
_CROWN = np.random.default_rng(0).uniform(-1, 1, (3000, 3)) + np.array([9, 2, 4])
XYZ = np.vstack([_GROUND, _CROWN])
CLASSES = np.repeat([11, 5], [len(_GROUND), len(_CROWN)])
X, Y, Z = XYZ.T
REAL = np.where(CLASSES[:, None] == 11, (30000, 22000, 18000), (12000, 30000, 9000))
REAL += np.random.default_rng(1).integers(0, 900, REAL.shape)
ON_LINE, OFF_LINE = (abs(Y + 2) < 0.12) & (abs(X - 5) < 3), abs(Y + 2) > 0.4
MODELS = pytest.mark.parametrize("model", ["street", "aerial", "old"])


@pytest.fixture
def colourize(command, tmp_path):
    """Colours `street.las` or another source, and gives the export's fields."""
    write_edits(tmp_path / "line.geojson", [Edit(shape="line", parts=[np.add([(1, -2), (9, -2)], UTM[:2])], width=0.4)])

    def call(options="", source="street.las", target="out.las", model="street"):
        command(f"colourize {source} -o {target} --model {OLD_STREET if model == 'old' else model} {options}")
        return fields_of(tmp_path / target)

    return call


def street(folder, rgb=REAL, classes=CLASSES, name="street.las", chosen=slice(None), **options):
    fields = {"intensity": np.random.default_rng(2).integers(900, 1100, len(XYZ)), "classification": classes}
    fields |= dict(zip(COLOURS, rgb.T, strict=True))
    fields = {key: values[chosen] for key, values in fields.items()}
    return write_las(folder / name, (XYZ + UTM)[chosen], point_format=7, **fields, **options)


def record_of(path):
    return json.loads(laspy.read(path).vlrs.get_by_id("scanpaint")[0].record_data_bytes())


@MODELS
def test_a_line_changes_only_its_own_points(colourize, tmp_path, model):
    real = REAL.copy()
    real[0] = 0, 7, 0  # not black, though it is in 8 bits
    street(tmp_path, real, np.where(np.arange(len(X)) == 5, 7, CLASSES))  # noise is not drawn
    out = colourize("--edits line.geojson", model=model)
    np.testing.assert_array_equal(rgb_of(out)[OFF_LINE], real[OFF_LINE])
    assert set(out["colour_source"][OFF_LINE]) == {4}
    assert set(out["colour_source"][ON_LINE]) <= {1, 2}
    np.testing.assert_array_equal(rgb_of(out, "original_{}"), real)
    record = record_of(tmp_path / "out.las")
    assert "measured where" in record["notice"]
    assert record["month"] is None


def test_replacing_generates_all_of_it_and_loses_none(colourize, tmp_path):
    street(tmp_path)
    out = colourize("--replace-colour --seed 7 --no-snow")
    assert set(out["colour_source"]) <= {1, 2}
    np.testing.assert_array_equal(rgb_of(out, "original_{}"), REAL)
    record = record_of(tmp_path / "out.las")
    assert (record["month"], record["seed"], record["snow"]) == (6, 7, False)
    assert record["notice"].startswith("Synthetic")


@MODELS
def test_a_gap_is_filled_to_match(colourize, tmp_path, model):
    gap = (abs(X - 4) < 0.7) & (abs(Y) < 0.7)
    street(tmp_path, REAL * ~gap[:, None])
    out = colourize(model=model)
    assert ((out["colour_source"] == 4) == ~gap).all()
    assert np.median(rgb_of(out)[gap], axis=0) / 257 == pytest.approx(REAL[gap].mean(axis=0) / 257, abs=16)


@pytest.mark.parametrize("model", ["street", "aerial"])
def test_autumn_changes_the_crown_and_not_the_road(colourize, tmp_path, model):
    street(tmp_path)
    out = colourize("--month 11", model=model)
    change = np.abs(rgb_of(out) - REAL).max(axis=1) / 257
    assert change[CLASSES == 5].mean() > 5
    assert (out["colour_source"][CLASSES == 11] == 4).mean() > 0.9
    assert ((change == 0) == (out["colour_source"] == 4)).all()


def test_a_file_of_8_bit_colour_stays_one(colourize, tmp_path):
    street(tmp_path, REAL >> 8)
    out = colourize("--edits line.geojson")
    np.testing.assert_array_equal(rgb_of(out)[OFF_LINE], REAL[OFF_LINE] >> 8)
    assert rgb_of(out).max() < 256
    assert colourize(source="out.las", target="again.las").keys() == out.keys()


@pytest.mark.parametrize(("bits", "target"), [(16, "out.laz"), (16, "out.ply"), (8, "out.las"), (8, "out.ply")])
def test_other_formats_keep_it_at_the_depth_that_they_can(colourize, tmp_path, bits, target):
    stored = (REAL >> (16 - bits)).astype(f"u{bits // 8}")
    write_ply(tmp_path / "street.ply", XYZ, **dict(zip(COLOURS, stored.T, strict=True)))
    out = colourize(source="street.ply", target=target)
    wanted = REAL >> 8 if target == "out.ply" else REAL if bits == 16 else (REAL >> 8) * 257
    np.testing.assert_array_equal(rgb_of(out), wanted)
    np.testing.assert_array_equal(rgb_of(out, "original_{}"), stored)


@pytest.mark.parametrize("first", ["first.laz", "first.ply"])
def test_what_an_export_generated_is_not_taken_for_measured(colourize, command, tmp_path, first):
    street(tmp_path)
    before = colourize("--edits line.geojson", target=first)
    after = colourize(source=first, target=f"second{first[-4:]}")
    assert ((after["colour_source"] == 4) == (before["colour_source"] == 4)).all()
    np.testing.assert_array_equal(rgb_of(after)[OFF_LINE], rgb_of(before)[OFF_LINE])
    assert after.keys() == before.keys()
    for _ in range(2):  # its checksum still tells that the export is untouched
        command(f"colourize {first} -o folder")


def test_a_picture_shows_it_unless_it_is_replaced(command, tmp_path):
    street(tmp_path, np.tile([50000, 5000, 45000], (len(X), 1)))
    pose = [[0, 0, -1, UTM[0] - 1], [-1, 0, 0, UTM[1]], [0, 1, 0, UTM[2] + 1.8], [0, 0, 0, 1]]
    frame = {"file_path": "east.jpg", "w": 160, "h": 96, "fl_x": 100, "transform_matrix": pose}
    (tmp_path / "poses.json").write_text(json.dumps({"frames": [frame]}))
    for options, is_purple in ("", True), ("--replace-colour", False):
        command(f"render street.las --poses poses.json -o pictures {options}")
        with Image.open(tmp_path / "pictures/east.png") as image:
            red, green, _ = np.asarray(image)[75:90, 60:100].mean(axis=(0, 1))
            assert (red > green + 80) == is_purple == ("measured" in image.info["Description"])


def write_orthophoto(path, crs="EPSG:25832", dtype="uint8", gain=1):
    """Blue west of x = 6 and red east of it, with no data south of y = -3."""
    x, y = np.meshgrid(np.arange(-2, 14, 0.1) + 0.05, np.arange(6, -6, -0.1) - 0.05)
    image = np.where(x[..., None] < 6, (40, 60, 200), (200, 60, 40)) * gain
    image[y < -3] = 255
    to_crs = Transformer.from_crs("EPSG:25832", crs, always_xy=True).transform
    corner, east, south = (np.array(to_crs(*UTM[:2] + at)) for at in ((-2, 6), (-1.9, 6), (-2, 5.9)))
    transform = rasterio.Affine(*np.column_stack([east - corner, south - corner, corner]).ravel())
    with rasterio.open(path, "w", "GTiff", 160, 120, 3, crs, transform, dtype, 255) as file:
        file.write(np.moveaxis(image, 2, 0).astype(dtype))


@pytest.mark.parametrize("kind", [{}, {"crs": "EPSG:4326"}, {"crs": "EPSG:3857", "dtype": "uint16", "gain": 16}])
def test_an_orthophoto_colours_what_is_seen_from_above(colourize, tmp_path, kind):
    street(tmp_path, REAL * 0)
    write_orthophoto(tmp_path / "real.tif", **kind)
    out = colourize("--crs EPSG:25832 --from-orthophoto real.tif --measured-only")
    rgb, is_photo = rgb_of(out) / 257, out["colour_source"] == 3
    west, east = ((abs(X - x) < 0.7) & (Y > -2.7) & (Z == 0) for x in (5, 11.2))
    assert (rgb[west] == (40, 60, 200)).all()
    assert (rgb[east & (Y < 0)] == (200, 60, 40)).all()
    assert is_photo[Z > 4.9].mean() > 0.9
    assert not is_photo[(abs(X - 9) < 0.8) & (abs(Y - 2) < 0.8) & (Z < 4)].any()
    assert not is_photo[Y < -3.2].any()
    assert set(out["colour_source"]) == {0, 3}


def test_what_an_orthophoto_cannot_see_is_generated_to_match(colourize, tmp_path):
    street(tmp_path, REAL * 0)
    write_orthophoto(tmp_path / "real.tif")
    out = colourize("--from-orthophoto real.tif")
    under = (abs(X - 9) < 0.8) & (abs(Y - 2) < 0.8) & (Z == 0)
    assert set(out["colour_source"][under]) <= {1, 2}
    assert np.median(rgb_of(out)[under], axis=0) / 257 == pytest.approx((200, 60, 40), abs=25)


def test_an_orthophoto_that_is_of_no_use_is_explained(command, tmp_path):
    street(tmp_path, REAL * 0)
    write_orthophoto(tmp_path / "real.tif")
    Image.new("RGB", (9, 9)).save(tmp_path / "plain.tif")
    (tmp_path / "text.tif").write_text("text")
    command("orthophoto street.las -o made.tif")
    causes = {"plain.tif": "not georeferenced", "text.tif": "cannot be read", "none.tif": "No such file"}
    causes |= {"made.tif": "generated it", "real.tif --crs EPSG:25833": "shows no point"}
    for given, cause in causes.items():
        printed = command(f"colourize street.las -o out.las --from-orthophoto {given}", fails=True).err
        assert cause in printed
        assert given.split()[0] in printed
    assert "--measured-only needs" in command("colourize street.las -o out.las --measured-only", fails=True).err


def test_one_tile_comes_out_as_it_does_among_the_others(command, tmp_path):
    (tmp_path / "tiles").mkdir()
    for name, chosen in ("west", X < 8.5), ("east", X >= 8.5):
        street(tmp_path / "tiles", REAL * 0, name=f"{name}.las", chosen=chosen)
    command("colourize tiles -o all")
    command("colourize tiles -o one --only tiles/west.las")
    command("colourize tiles -o east.las --only east")
    assert [path.name for path in (tmp_path / "one").iterdir()] == ["west.las"]
    for alone in tmp_path / "one/west.las", tmp_path / "east.las":
        assert alone.read_bytes() == (tmp_path / "all" / alone.name).read_bytes()
    assert "one of the cloud's tiles" in command("colourize tiles -o one --only north", fails=True).err


def test_an_orthophoto_alone_needs_no_network(command, tmp_path):
    write_town(tmp_path / "street.las")
    write_orthophoto(tmp_path / "real.tif")
    line = ["colourize", "street.las", "--from-orthophoto", "real.tif", "--measured-only", "-o", "out.las"]
    script = f"import sys; from scanpaint.cli.main import run; sys.exit(run({line}) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
    out = laspy.read("out.las")
    assert (out.colour_source == 3).any() and not np.any(out.material)
