"""`colourize --by-tile`, on a street that is cut into tiles."""

from pathlib import Path

import laspy
import numpy as np
import pytest

from scanpaint import Edit, write_edits
from survey_files import UTM, write_las, yard

pytest_plugins = ["command_line"]


@pytest.fixture
def tiles(tmp_path):
    """Two tiles of one yard, and the same yard 200 m away."""
    xyz, intensity = (values[::2] for values in yard())
    (folder := tmp_path / "tiles").mkdir()
    for name, chosen, east in ("west", xyz[:, 0] < 15, 0), ("east", xyz[:, 0] >= 15, 0), ("far", slice(None), 200):
        write_las(folder / f"{name}.las", xyz[chosen] + UTM + (east, 0, 0), intensity=intensity[chosen])


def colours_in(path):
    las = laspy.read(path)
    return np.column_stack([las.red, las.green, las.blue]) / 257


@pytest.mark.usefixtures("tiles")
def test_tiles_get_nearly_the_colours_of_the_whole_and_missed_edits_are_named(command):
    lines = [np.add(UTM[:2], [(12, y), (20, y)]).tolist() for y in (0, 900)]
    write_edits("e.geojson", [Edit(shape="line", parts=[line], width=1, colour="red") for line in lines])
    command("colourize tiles --edits e.geojson --month 1 --month 7 -o whole")
    printed = command("colourize tiles --edits e.geojson --month 1 --month 7 -o apart --by-tile").err
    assert "1 of 2 edits touch no point: e.geojson, feature 2." in printed
    names = sorted(path.name for path in Path("whole").iterdir())
    assert sorted(path.name for path in Path("apart").iterdir()) == names and len(names) == 6
    for name in names:
        assert np.array_equal(*(laspy.read(f"{folder}/{name}").xyz for folder in ("whole", "apart")))
        assert np.abs(colours_in(f"whole/{name}") - colours_in(f"apart/{name}")).mean() < 1


@pytest.mark.usefixtures("tiles")
def test_what_does_not_go_by_tile_is_refused(command):
    assert "either --by-tile or --only" in command("colourize tiles -o out --by-tile --only far", fails=True).err
    assert "neither photos" in command("colourize tiles -o out --by-tile --from-photos", fails=True).err
    assert "never overwritten" in command("colourize tiles -o tiles --by-tile", fails=True).err
