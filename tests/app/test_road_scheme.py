"""The manual's second tutorial, docs/road-scheme.md, step by step. Its numbers are the page's."""

from pathlib import Path

import laspy
import numpy as np
import pytest
import rasterio
from PIL import Image
from PySide6.QtCore import QPoint

from analyst import PLAIN, SHIFT, wait_until
from scanpaint.cloud import on_ground

DRAWING = Path(__file__).parents[2] / "docs/road-scheme.dxf"
RADIUS, CENTRE = 418.25, np.array([0, 418])
"""Of the drawing's centre line, which is an arc."""
TOLERANCE = 0.02


def chainage_and_offset(xy):
    """Metres along the centre line, and to the left of it."""
    east, north = (xy - CENTRE).T
    return RADIUS * np.arctan2(east, -north), RADIUS - np.hypot(east, north)


def click_plan(analyst, *places):
    """Places are a chainage and an offset."""
    scene = analyst.document.scene
    along, left = np.transpose(places)
    xy = CENTRE + ((RADIUS - left) * [np.sin(along / RADIUS), -np.cos(along / RADIUS)]).T
    analyst.click_on(analyst.views.plan, *on_ground(scene, scene.frame.to_local(np.pad(xy, ((0, 0), (0, 1))))))


def set_up_the_views(analyst):
    analyst.keys("Ctrl+B", *["PgDown"] * 5, "Ctrl+B")
    pane = analyst.views.plan_pane
    analyst.click(analyst.bench.banner.dismiss)
    analyst.click(pane.maximise)
    analyst.choose(pane.ceiling, "Below 3 m")


def clear_the_road(analyst):
    analyst.menu("Tools", "Remove vehicles and ghost trails")
    analyst.wait().click(analyst.bench.banner.dismiss)
    analyst.keys("Shift+X")
    for x, y in ((0, -7), (60, -3), (60, 10), (0, 6)):
        analyst.measure(x=x, y=y)
    analyst.keys("Return")
    analyst.wait()


def import_the_drawing(analyst):
    analyst.keys("Ctrl+I")
    analyst.pick_file(DRAWING)
    dialog = analyst.bench.importing.drawing_dialog
    layers = dialog.layer_styles.layers
    items = map(layers.topLevelItem, range(layers.topLevelItemCount()))
    rows = {item.text(0): layers.visualItemRect(item).center().y() for item in items}
    analyst.click(layers.viewport(), QPoint(10, rows["NOTES"]))
    styles = {"CENTRE_LINE": "Dashed line", "HATCHED_ISLAND": "Hatched area", "PARKING_BAYS": "White paint"}
    for layer, style in styles.items():
        analyst.click(layers.viewport(), QPoint(60, rows[layer]))
        analyst.choose(dialog.layer_styles.preset, style)
    analyst.click(dialog.go)
    wait_until(lambda: "road-scheme" in analyst.document.project.groups)


def lay_the_lanes(analyst):
    analyst.keys("Shift+O")
    for metres, side, preset in (("4", -1, "Red lane"), ("3.25", -1, "Solid line"), ("3.25", 1, "Solid line")):
        click_plan(analyst, (19.5, 0))
        analyst.keys(*metres)
        click_plan(analyst, (19.5, 2 * side))
        analyst.choose(analyst.docks.options.form.preset, preset)
        analyst.keys("Esc")


def add_symbols_and_the_crossing(analyst):
    analyst.take("Z", "Cycle")
    analyst.measure(x=9, y=-4.15)
    analyst.measure(length=1.7, angle=1.3)
    analyst.keys("Shift+A")
    click_plan(analyst, (9.7, -4))
    analyst.measure(spacing=15)
    click_plan(analyst, (17, -4.2))
    analyst.take("L", "Zebra crossing")
    analyst.measure(x=34.83, y=-3.06)
    analyst.measure(length=9.5, angle=94.7)
    analyst.keys("Return")


def gather_the_option(analyst):
    panel = analyst.docks.edits
    names = [panel.rows.index(number).data() for number in range(panel.rows.rowCount())]
    for name, modifier in (("Cycle", PLAIN), ("Zebra crossing", SHIFT)):
        panel.list.scrollTo(index := panel.rows.index(names.index(name)))
        at = panel.list.visualRect(index).center()
        analyst.click(panel.list.viewport(), at, modifier=modifier)
    analyst.menu("Edit", "Move to group")
    analyst.pick_from(analyst.bench.menus.groups, "road-scheme")


def deliver(analyst, folder, width):
    analyst.keys("C")
    scene = analyst.document.scene
    analyst.stroke(analyst.views.plan, *on_ground(scene, scene.frame.to_local([(0, -7, 0), (60, 11, 0)])))
    analyst.keys("Ctrl+D")
    dialog = analyst.dialog
    analyst.click(dialog.add["pictures"])
    for month in (4, 10):
        analyst.click(dialog.form.months.boxes[month])
    analyst.type(dialog.form.columns, width, then="Tab")
    analyst.click(dialog.add["laz"])
    analyst.click(dialog.add["plan"])
    analyst.click(dialog.form.months.boxes[10])
    analyst.type(dialog.form.pixel_size, 0.02, then="Tab")
    analyst.click(dialog.clipped)
    analyst.type(dialog.file, folder, then="Tab")
    analyst.click(dialog.go)
    analyst.wait()


def do_the_job(analyst, folder, width):
    set_up_the_views(analyst)
    clear_the_road(analyst)
    import_the_drawing(analyst)
    lay_the_lanes(analyst)
    add_symbols_and_the_crossing(analyst)
    gather_the_option(analyst)
    deliver(analyst, folder, width)


def within(values, low, high):
    return (values > low) & (values < high)


def spans(values, low, high):
    return (values.min(), values.max()) == pytest.approx((low, high), abs=TOLERANCE)


def is_red(red, green, _):
    return red.astype(float) > 1.5 * green


def check_cloud(path):
    las = laspy.read(path)
    along, left = chainage_and_offset(las.xyz[:, :2])
    is_kept, is_road = ~np.array(las.withheld, bool), las.classification == 11
    is_car = (las.classification == 1) & within(las.z, 0.3, 2) & within(left, -4.7, 5.2) & within(along, 0, 60)
    assert is_car.sum() > 10_000 and is_kept[is_car].mean() < 0.02
    assert is_kept[is_road | (las.classification == 6)].mean() > 0.999

    is_paint = is_road & (las.painted_reflectance > 0.95)
    in_a_lane = is_road & within(abs(left), 0.1, 3.15) & within(along, 1, 59) & ~within(along, 32.9, 36.1)
    assert (las.painted_reflectance[in_a_lane] > 0.6).mean() < 0.001  # the old lines and crossing are gone
    for start in (1, 45, 56):  # where no car hid the lines from the scanner
        for line in (-3.25, 0, 3.25):
            on_line = is_paint & within(along, start, start + 4) & (abs(left - line) < 0.3)
            assert spans(left[on_line], line - 0.075, line + 0.075)
    assert spans(left[is_road & is_red(las.red, las.green, las.blue) & within(along, 26, 32)], -4.75, -3.325)
    assert spans(along[is_paint & within(left, 0.7, 1.3) & within(along, 30, 40)], 33.02, 36.02)
    assert spans(left[is_paint & within(left, 0.4, 1.6) & within(along, 33.2, 35.8)], 0.75, 1.25)
    assert spans(along[is_paint & within(left, 3.5, 5) & within(along, 5, 7)], 5.93, 6.08)
    assert 0.1 < is_paint[is_road & within(left, 3.5, 4.8) & within(along, 37, 41)].mean() < 0.2  # hatched
    on_cycles = along[is_paint & within(left, -4.6, -3.4) & ~within(along, 32.9, 36.1)]
    assert set((on_cycles - 8) // 3) == {0, 5, 10, 15}


def check_plan(path):
    with rasterio.open(path) as plan:
        assert plan.res == pytest.approx((0.02, 0.02))
        rgb, to_map = plan.read([1, 2, 3]), plan.transform
    rows, columns = np.indices(rgb.shape[1:]).reshape(2, -1) + 0.5
    along, left = chainage_and_offset(np.column_stack(to_map * (columns, rows)))
    stretch = within(along, 12.2, 14.8)
    is_white = rgb.min(axis=0).ravel() > 170
    for line in (-3.25, 0, 3.25):
        assert left[is_white & stretch & (abs(left - line) < 0.3)].mean() == pytest.approx(line, abs=TOLERANCE)
    assert spans(left[is_red(*rgb).ravel() & stretch & within(left, -5.2, 0)], -4.75, -3.325)


def check_pictures(folder):
    def read(name):
        return np.asarray(Image.open(folder / f"viewpoint-1-{name}.png").convert("RGB")).transpose(2, 0, 1)

    for month in ("april", "october"):
        before, after = (is_red(*read(f"{month}-{version}")[:, -40:]).mean() for version in ("before", "after"))
        assert after > before + 0.03
    assert np.abs(read("april-after").astype(int) - read("october-after")).mean() > 2


def test_a_road_scheme_from_drawing_to_deliverables(analyst, tmp_path):
    do_the_job(analyst, folder := tmp_path / "client", width=384)
    assert "Delivered 15 files" in analyst.banner
    assert analyst.document.project.groups == ("Vehicles", "road-scheme")
    check_cloud(folder / "cloud-october-after.laz")
    check_plan(folder / "plan-april-after.tif")
    check_pictures(folder)
