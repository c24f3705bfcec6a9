import laspy
import numpy as np
import rasterio

from scanpaint.cli.main import run
from survey_files import UTM
from town import ROAD_Y, write_town


def test_an_airborne_cloud_is_painted_from_above_and_delivered(new_window, light_3d, tmp_path):
    write_town(tmp_path / "town.las")
    analyst = new_window().start(tmp_path / "town.las")
    assert analyst.bench.toolbars.models.choice.currentText() == "aerial"
    assert "scanned from the air" in analyst.bench.banner.label.text()

    start, middle, end = analyst.document.scene.frame.to_local(UTM + [(x, ROAD_Y, 0) for x in (25, 45, 65)])
    before = analyst.picture
    analyst.stroke(analyst.views.picture, start, end)
    column, row = analyst.frame.surface.to_image(middle[None])[0].astype(int)
    assert (analyst.picture - before)[row - 1 : row + 2, column].mean(1).max() > 40  # the mouse moves by whole pixels
    assert abs(analyst.views.cloud.view.orbit.pivot[2] - middle[2]) < 1

    analyst.menu("File", "Export orthophoto")
    analyst.type(analyst.dialog.file, tmp_path / "town.tif")
    analyst.wait()
    with rasterio.open(tmp_path / "town.tif") as file:
        line, beside = (colour[:3].mean() for colour in file.sample(np.add(UTM[:2], [(45, ROAD_Y), (45, ROAD_Y + 2)])))
    assert line > beside + 30

    analyst.export(tmp_path / "window.las")
    analyst.keys("Ctrl+S")
    analyst.pick_file(tmp_path / "job.scanpaint")
    assert run(["colourize", str(tmp_path / "job.scanpaint"), "-o", str(tmp_path / "command.las")]) == 0
    assert np.array_equal(*(laspy.read(tmp_path / f"{name}.las").green for name in ("window", "command")))
