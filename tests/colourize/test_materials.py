"""The exported dimension `material`."""

import json
from dataclasses import replace

import laspy
import numpy as np
import pytest

from exports import export, fields_of, write_ply
from scanpaint import Edit, Project, Purpose, open_project, read_cloud
from scanpaint.cloud.materials import Material
from scanpaint.cloud.scene import as_scene
from survey_files import UTM, random_points, write_las

XYZ = random_points()
TOLD = (XYZ < UTM + 10).all(axis=1)
LAWN = Edit(material="grass", box=(tuple(UTM - 1), tuple(UTM + 10)))


def labelled(path, material):
    scene = as_scene(read_cloud(path))
    return replace(scene, material=np.full(len(scene), material, np.uint8))


@pytest.mark.parametrize("first", ["b.laz", "b.ply"])
@pytest.mark.parametrize("second", ["c.las", "c.ply"])
def test_it_holds_what_was_found_or_told_and_is_written_over(tmp_path, first, second):
    classes = np.r_[7, np.full(199, 2)]
    source = write_las(tmp_path / "a.las", XYZ, classification=classes)
    (path,) = export(labelled(source, Material.ROAD), tmp_path / first, edits=[LAWN])
    fields = fields_of(path)
    assert fields["material"].dtype == np.uint8
    assert fields["material"].tolist() == [0, *np.where(TOLD, 3, 1)[1:]]
    assert (fields["classification"] == classes).all()
    again = fields_of(*export(labelled(path, Material.SOIL), tmp_path / second))
    assert again["material"].tolist() == [0] + [16] * 199
    assert "original_material" not in again


@pytest.mark.parametrize("target", ["c.las", "c.ply"])
def test_a_field_of_that_name_is_kept_even_in_an_export_from_before_it(tmp_path, target):
    own = {"colour_source": 1, "material": 99}
    own = {name: np.full(200, value, "u1") for name, value in own.items()}
    record = json.dumps({"notice": "Synthetic colour"})
    las = laspy.read(
        write_las(tmp_path / "a.las", XYZ, extra=[laspy.ExtraBytesParams(name, "u1") for name in own], **own)
    )
    las.vlrs.append(laspy.VLR("scanpaint", 1, "", record.encode()))
    las.write(tmp_path / "a.las")
    for source in tmp_path / "a.las", write_ply(tmp_path / "a.ply", XYZ, comments=[f"scanpaint {record}"], **own):
        fields = fields_of(*export(labelled(source, Material.ROAD), tmp_path / target))
        assert (set(fields["material"]), set(fields["original_material"])) == ({1}, {99})
        assert "original_colour_source" not in fields


def test_an_edit_on_a_material_finds_it_in_a_job_without_a_model(tmp_path):
    source = write_las(tmp_path / "a.las", XYZ, classification=np.full(200, 9))
    opened = open_project(Project((source,), edits=(Edit(on="water"), Edit(on="roof", name="Roof"))), Purpose.SCAN_ONLY)
    assert any('1 of 2 edits touch no point: edit 2 "Roof"' in notice for notice in opened.notices)
