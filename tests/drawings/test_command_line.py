"""From a designer's drawing to the exported cloud."""

import json

import ezdxf
import laspy
import numpy as np
import pytest

from scenes import grid
from survey_files import UTM, write_las

pytest_plugins = ["command_line"]


def test_exported_measures_are_those_drawn(command, tmp_path):
    xyz = grid(np.arange(0, 4, 0.1), np.arange(-5, 5, 0.01) + 0.005, [0])
    write_las(tmp_path / "road.las", UTM + xyz, intensity=np.full(len(xyz), 3000))
    document = ezdxf.new(units=ezdxf.units.MM)
    for layer, y in (("EDGE", -3.25), ("EDGE", 3.25), ("CENTRE", 0)):
        document.modelspace().add_line(*(UTM[:2] + np.array([(-1, y), (5, y)])) * 1000, {"layer": layer})
    document.saveas(tmp_path / "scheme.dxf")
    (tmp_path / "styles.json").write_text(json.dumps({"EDGE": {"width": 0.12}, "CENTRE": {"group": "B"}, "KERB": {}}))

    printed = command(
        "colourize road.las -o out.las --model street --edits scheme.dxf --styles styles.json --without B"
    )

    y = xyz[laspy.read(tmp_path / "out.las").painted_reflectance == 1, 1]
    assert [abs(y).min(), y.min(), y.max()] == pytest.approx([3.19, -3.31, 3.31], abs=0.01)
    assert "nothing is drawn on KERB" in printed.err
    assert "give one with --edits" in command("colourize road.las -o out.las --styles styles.json", fails=True).err
