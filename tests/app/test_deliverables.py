"""The list of deliverables, worked by mouse."""

import laspy
import numpy as np
from PIL import Image

from scanpaint import read_project
from scanpaint.cli.main import run


def test_what_is_listed_is_written_as_previewed_and_again_by_the_command(in_lane, tmp_path):
    analyst = in_lane
    analyst.slide_to(10)
    before = analyst.picture
    analyst.paint()
    after = analyst.picture
    analyst.keys("Ctrl+B", "PgDown", "Ctrl+D")
    dialog = analyst.dialog
    analyst.click(dialog.add["pictures"])
    analyst.type(dialog.form.columns, 192, then="Tab")
    analyst.click(dialog.add["copc"])
    analyst.click(dialog.form.months.boxes[4])
    assert dialog.files.text().endswith("and 1 more")
    analyst.type(dialog.file, tmp_path / "client", then="Tab")
    analyst.click(dialog.go)
    assert "Delivered 4 files" in analyst.banner

    for version, shown in ("before", before), ("after", after):
        (path,) = (tmp_path / "client").glob(f"viewpoint-1-*[0-9r]-{version}.png")
        np.testing.assert_allclose(Image.open(path), shown, atol=1)
    with laspy.CopcReader.open(tmp_path / "client/cloud-april-after.copc.laz") as reader:
        assert (reader.query().painted_reflectance == 1).any()

    analyst.keys("Ctrl+S")
    analyst.pick_file(project := tmp_path / "job.scanpaint")
    assert read_project(project).deliverables == analyst.document.project.deliverables
    assert run(["deliver", str(project), "-o", str(tmp_path / "again")]) == 0
    first, second = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("client", "again")
    )
    assert first.keys() == second.keys()
    assert first["cloud-april-after.copc.laz"] == second["cloud-april-after.copc.laz"]


def test_nothing_is_offered_that_would_be_refused_and_one_undo_takes_the_list_back(in_lane, tmp_path):
    analyst = in_lane
    analyst.keys("Ctrl+D")
    dialog = analyst.dialog
    assert not any(
        button.isEnabled() for button in (dialog.add["pictures"], dialog.add["video"], dialog.remove, dialog.go)
    )
    analyst.click(dialog.add["laz"])
    analyst.click(dialog.form.after)
    assert "it shows nothing" in dialog.complaint.text() and not dialog.go.isEnabled()
    analyst.click(dialog.form.before)
    analyst.click(dialog.add["copc"])
    analyst.click(dialog.remove)
    (tmp_path / "taken").write_text("")
    analyst.type(dialog.file, tmp_path / "taken")
    assert "taken: this is a file" in dialog.complaint.text()
    analyst.answer("Close")
    assert [(one.kind, one.before, one.after) for one in analyst.document.project.deliverables] == [
        ("laz", True, False)
    ]
    analyst.keys("Ctrl+Z")
    assert not analyst.document.project.deliverables


def test_the_cloud_is_exported_as_copc_by_a_check_box(in_lane, tmp_path):
    analyst = in_lane
    analyst.keys("Ctrl+E")
    analyst.type(analyst.dialog.file, tmp_path / "site.v2.las", then="Tab")
    analyst.click(analyst.dialog.copc)
    analyst.answer("Export")
    analyst.wait()
    with laspy.CopcReader.open(tmp_path / "site.v2.copc.laz") as reader:
        assert len(reader.query()) == len(analyst.document.scene)
