import re
import runpy
from pathlib import Path

import laspy
import pytest

from scanpaint import read_edits
from scanpaint.simulator.demo_files import write_demo

ROOT = Path(__file__).parents[1]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_demo(tmp_path)
    Path("examples.py").write_text("\n".join(examples("python.md", "python")))
    assert runpy.run_path("examples.py")["picture"].shape == (384, 768, 3)
    assert (laspy.read("october.laz").painted_reflectance == 1).sum() > 100


def test_the_smallest_edits_file_is_read(tmp_path):
    (tmp_path / "line.geojson").write_text(*examples("edits.md", "json"))
    assert [edit.width for edit in read_edits(tmp_path / "line.geojson")] == [0.15]


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert not [target for target in targets if not (page.parent / target).exists()]
