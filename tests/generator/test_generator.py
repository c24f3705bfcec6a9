import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from pyproj import CRS

import scanpaint
from scanpaint import Edit, ScanpaintError
from scanpaint.cli.main import run
from scanpaint.generator.incremental import IncrementalRenderer
from scanpaint.months import parse_month
from scenes import UTM, looking_east, yard

LINE = Edit(shape="line", parts=[[(UTM[0] + 5, UTM[1]), (UTM[0] + 15, UTM[1])]], width=0.3)


@pytest.fixture(scope="module")
def generator():
    return scanpaint.load_generator()


@pytest.fixture(scope="module")
def raster():
    return scanpaint.rasterize(yard(UTM)[0], looking_east(UTM + np.array([0, 0, 1.8]), (333, 201)))


def test_the_picture_has_the_cameras_size_and_is_the_same_each_time(generator, raster):
    picture = generator.render(raster, month=6)
    assert (picture.shape, picture.dtype) == ((201, 333, 3), np.uint8)
    np.testing.assert_array_equal(picture, generator.render(raster, "June"))


@pytest.mark.parametrize(("focal", "width", "usual_width"), [(2880, 2048, 512), (90, 256, 768)], ids=["39°", "110°"])
def test_a_view_looks_alike_at_any_size(generator, raster, focal, width, usual_width):
    lens = scanpaint.Lens(width, width // 2, focal, focal, width / 2, width // 2 / 2)

    def picture(width):
        camera = replace(raster.camera, lens=lens.resized(width))
        view = scanpaint.rasterize(raster.cloud, camera)
        made = generator.render(view, 7, [LINE])
        assert made.shape == (width // 2, width, 3)
        np.testing.assert_array_equal(IncrementalRenderer(generator, view).render(7, [LINE]), made)
        return np.asarray(Image.fromarray(made).reduce(width // 64), int)

    assert np.abs(picture(width) - picture(usual_width)).mean() < 3


def test_the_year_is_a_circle(generator, raster):
    start, end, july = (generator.render(raster, month).astype(int) for month in (0.5, 12.5, 7))
    assert np.abs(start - end).max() <= 1
    assert np.abs(start - july).mean() > 5


def test_seasons_turn_over_south_of_the_equator(generator, raster):
    frame = replace(raster.cloud.frame, crs=CRS("EPSG:32755"))
    southern = scanpaint.rasterize(replace(raster.cloud, frame=frame), raster.camera)
    np.testing.assert_array_equal(generator.render(southern, 1), generator.render(raster, 7))


def test_a_live_view_gives_the_rendered_picture_and_its_draft_comes_close(generator, raster):
    live, exact = IncrementalRenderer(generator, raster), generator.render(raster, 6, [LINE])
    plain, draft = live.render(6, []).astype(int), live.render(6, [LINE], draft=True)
    assert (draft[:60] == plain[:60]).all()
    line = np.abs(exact - plain).max(axis=2) > 40
    assert line.sum() > 100
    assert np.abs(draft.astype(int) - exact)[line].mean() < 15
    np.testing.assert_array_equal(live.render(6, [LINE]), exact)


@pytest.mark.parametrize(("text", "month"), [("oct", 10), ("January", 1), ("SEPT.", 9), ("6,5", 6.5), (0.5, 0.5)])
def test_month_spellings(text, month):
    assert parse_month(text) == month


@pytest.mark.parametrize("text", ["13", "0", "ju", "nan", ""])
def test_what_is_no_month_is_refused(text):
    with pytest.raises(ScanpaintError, match="is not a month"):
        parse_month(text)


def test_importing_the_package_loads_neither_torch_nor_qt():
    code = "import sys, scanpaint, scanpaint.cli.main; print(*sys.modules)"
    assert not {"torch", "PySide6"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize("model", ["street", "street-open"])
def test_a_month_with_real_photos_looks_like_its_neighbours(model, tmp_path):
    """Nearly all winter photos are dated January, and the network must not learn their walls and sky by that."""
    assert run(["demo", str(tmp_path)]) == 0
    cloud, cameras = scanpaint.read_cloud(tmp_path / "cloud.laz"), scanpaint.read_poses(tmp_path / "transforms.json")
    snowless = scanpaint.load_generator(model).styled(snow=False)  # snow is meant to be deepest in January
    view = IncrementalRenderer(snowless, scanpaint.rasterize(cloud, cameras[0]))
    december, january, february = (view.render(month, []).astype(int) for month in (12, 1, 2))
    assert np.percentile(np.abs(january - (december + february) / 2).max(axis=2), 90) < 12
