import json

import pytest

from scanpaint.cli.main import run
from survey_files import UTM, write_las, yard

FACING_EAST = [[0, 0, -1, UTM[0]], [-1, 0, 0, UTM[1]], [0, 1, 0, UTM[2] + 1.7], [0, 0, 0, 1]]
FACING_WEST = [[0, 0, 1, UTM[0]], [1, 0, 0, UTM[1]], [0, 1, 0, UTM[2] + 1.7], [0, 0, 0, 1]]


@pytest.fixture
def job(tmp_path, monkeypatch):
    """The working folder. It holds yard.las, poses.json with one camera, and blind.json with one that faces away."""
    xyz, intensity = yard()
    write_las(tmp_path / "yard.las", xyz + UTM, intensity=intensity)
    lens = {"w": 160, "h": 96, "fl_x": 100, "fl_y": 100, "cx": 80, "cy": 48}
    for name, matrix in ("poses.json", FACING_EAST), ("blind.json", FACING_WEST):
        frame = {"file_path": "view.png", "cloud_path": "yard.las", "transform_matrix": matrix}
        (tmp_path / name).write_text(json.dumps(lens | {"frames": [frame]}))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def scanpaint(job, capfd):
    """Runs a command line, checks how it ended, and gives what it printed."""

    def command(line, fails=False):
        status = run(line.split())
        printed = capfd.readouterr()
        assert bool(status) == fails, printed.err
        return printed

    return command
