"""Points that edits remove, and groups that are left out, in each kind of output."""

import laspy
import numpy as np
import pytest
from PIL import Image

from exports import export, fields_of, write_csv
from scanpaint import Edit, ScanpaintError, write_edits
from survey_files import UTM, random_points, write_las, yard

pytest_plugins = ["command_line"]

XYZ = random_points()
WEST = XYZ[:, 0] < UTM[0] + 10
REMOVE_WEST = Edit(action="remove", box=(tuple(UTM - 1), tuple(UTM + np.array([10, 30, 9]))))


@pytest.mark.parametrize("target", ["b.laz", "b.copc.laz", "b.ply"])
@pytest.mark.parametrize("point_format", [1, 6, None])
def test_they_are_flagged_or_dropped(tmp_path, point_format, target):
    fields = {"point_source_id": np.arange(200), "classification": np.full(200, 5), "key_point": np.arange(200) % 2}
    if point_format:
        source = write_las(tmp_path / "a.las", XYZ, point_format=point_format, **fields)
    else:
        source = write_csv(tmp_path / "a.csv", XYZ, **fields)
    flagged = fields_of(*export(source, tmp_path / target, edits=[REMOVE_WEST]))
    order = flagged["point_source_id"].argsort()
    for name, values in (fields | {"withheld": WEST}).items():
        np.testing.assert_array_equal(flagged[name][order], values)
    dropped = fields_of(*export(source, tmp_path / target, edits=[REMOVE_WEST], drop_removed=True))
    assert sorted(dropped["point_source_id"]) == np.flatnonzero(~WEST).tolist()


def test_dropping_joins_a_clip_box_and_leaves_some_point(tmp_path):
    source, box = write_las(tmp_path / "a.las", XYZ), (tuple(UTM - 1), tuple(UTM + 20))
    (path,) = export(source, tmp_path / "b.las", edits=[REMOVE_WEST], drop_removed=True, box=box)
    np.testing.assert_allclose(laspy.read(path).xyz, XYZ[~WEST & (XYZ[:, 0] < UTM[0] + 20)], rtol=0, atol=1e-6)
    with pytest.raises(ScanpaintError, match="the edits remove every point"):
        export(source, tmp_path / "c.las", edits=[Edit(action="remove")], drop_removed=True)


def test_the_commands_take_the_wall_away_unless_its_group_is_left_out(command, tmp_path):
    xyz, intensity = (values[::3] for values in yard())
    write_las("yard.las", xyz + UTM, intensity=intensity)
    (tmp_path / "poses.csv").write_text("name,x,y,z,roll,pitch,heading\nview,456002,5430000,111.7,0,0,90\n")
    write_edits("wall.geojson", [Edit(action="remove", on="above-ground", group="Clear")])
    edited = "yard.las --edits wall.geojson"

    assert "flagged as withheld" in command(f"colourize {edited} -o flagged.las").err
    withheld = np.array(laspy.read("flagged.las").withheld, bool)
    assert withheld[xyz[:, 2] > 0.3].all() and not withheld[xyz[:, 2] < 0.05].any()
    command(f"colourize {edited} --drop-removed -o dropped.las")
    assert len(laspy.read("dropped.las")) == np.count_nonzero(~withheld)

    def sees_wall(options):
        command(f"render {edited} --poses poses.csv --lens 96x64,80deg --inputs -o out {options}")
        return np.asarray(Image.open("out/view.distance.png"))[20:30, 40:56].any()

    assert sees_wall("--without Clear") and not sees_wall("")
    assert 'called "B". The groups are: "Clear"' in command(f"colourize {edited} --without B -o a.las", fails=True).err
