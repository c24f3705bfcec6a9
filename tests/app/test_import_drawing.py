"""Importing a designer's drawing through the window."""

import json

import ezdxf
import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from analyst import wait_until
from scanpaint import read_project
from survey_files import UTM


def write_drawing(path, edge_at):
    """In millimetres: an edge line, the outline of a cycle lane, and a line that the surveyor left."""
    document = ezdxf.new(units=ezdxf.units.MM)
    shapes = {"EDGE": [(2, edge_at), (28, edge_at)], "LANE": [(2, -3), (28, -3), (28, -1.5), (2, -1.5)]}
    for layer, vertices in (shapes | {"SURVEY": [(0, 0), (9, 3)]}).items():
        document.modelspace().add_lwpolyline(
            (UTM[:2] + vertices) * 1000, close=layer == "LANE", dxfattribs={"layer": layer}
        )
    document.saveas(path)
    return path


def dialog_of(analyst):
    wait_until(lambda: (dialog := analyst.bench.importing.drawing_dialog) and dialog.worker.is_idle)
    return analyst.bench.importing.drawing_dialog


def click_layer(analyst, name, on_tick=False):
    layers = dialog_of(analyst).layer_styles.layers
    (item,) = layers.findItems(name, Qt.MatchFlag.MatchExactly)
    place = layers.visualItemRect(item)
    analyst.click(layers.viewport(), QPoint(place.left() + 10, place.center().y()) if on_tick else place.center())


def test_layers_get_styles_and_a_revision_replaces_the_drawing(in_lane, tmp_path):
    in_lane.menu("File", "Import drawing")
    in_lane.pick_file(write_drawing(tmp_path / "scheme.dxf", 2))
    dialog = dialog_of(in_lane)
    click_layer(in_lane, "SURVEY", on_tick=True)
    click_layer(in_lane, "LANE")
    in_lane.choose(dialog.layer_styles.preset, "Red lane, filled")
    click_layer(in_lane, "EDGE")
    (width := dialog.layer_styles.inputs["width"]).selectAll()
    QTest.keyClicks(width, "0.3")
    QTest.keyClick(width, Qt.Key.Key_Return)
    in_lane.click(dialog.save)
    in_lane.pick_file()
    assert "Edits to import: 2" in dialog_of(in_lane).status.text()
    assert not in_lane.edits
    in_lane.click(dialog.go)

    edge, lane = first = in_lane.edits
    assert (edge.width, edge.group, lane.shape, lane.colour) == (0.3, "scheme", "area", "#b03a2e")
    assert json.loads((tmp_path / "scheme-styles.json").read_text())["EDGE"] == {"width": 0.3}

    in_lane.drop(write_drawing(tmp_path / "scheme.dxf", 2.5))
    assert "replace 2" in dialog_of(in_lane).status.text()
    in_lane.click(dialog_of(in_lane).go)

    assert np.allclose(np.array(in_lane.edits[0].parts)[..., 1], UTM[1] + 2.5, rtol=0, atol=1e-6)
    assert (in_lane.edits[0].width, *in_lane.edits[1:]) == (0.3, lane)
    in_lane.keys("Ctrl+Z")
    assert tuple(in_lane.edits) == tuple(first)
    in_lane.keys("Ctrl+S")
    in_lane.pick_file(tmp_path / "job.scanpaint")
    assert read_project(tmp_path / "job.scanpaint").styles["SURVEY"] is None


def test_a_bad_or_cancelled_drawing_leaves_the_project_alone(in_lane, tmp_path):
    before = in_lane.bench.document.project
    path = write_drawing(tmp_path / "scheme.dxf", 2)
    in_lane.drop(path)
    in_lane.choose(dialog_of(in_lane).unit, "Metres")
    assert "3 of 3 edits touch no point" in dialog_of(in_lane).status.text()
    dialog_of(in_lane).reject()
    path.write_text(path.read_text()[:9000])

    in_lane.drop(path)

    wait_until(lambda: "scheme.dxf: the file is truncated or damaged" in in_lane.message)
    assert in_lane.bench.document.project == before
