"""Clouds on disk and in parts, at toy size: neither may change a result."""

import errno
import os
import sys
from dataclasses import replace

import laspy
import numpy as np
import psutil
import pytest

from scale_jobs import contents, stopping_at
from scanpaint import ScanpaintError
from scanpaint.cli.main import run
from scanpaint.cloud import partition as parts
from scanpaint.edits import PAPER_THRESHOLD, Edit
from scanpaint.errors import Cancelled
from scanpaint.jobs.export import colour_project, export_project, write_cloud
from scanpaint.project import Project
from scanpaint.project.opening import Purpose, open_project
from scanpaint.runtime import out_of_core
from scanpaint.runtime.process import trim_heap
from survey_files import OLD_STREET, UTM, write_las, yard


@pytest.mark.parametrize("options", [{}, {"poses": None}, {"from_photos": True, "replace_intensity": True}])
def test_a_cloud_on_disk_is_exported_as_the_window_exports_it(job, monkeypatch, request, options):
    monkeypatch.setattr(parts, "PART", 25_000)
    line = Edit(shape="line", parts=((tuple(UTM + np.array([2, 1, 0])), tuple(UTM + np.array([28, 1, 0]))),), width=0.4)
    project = Project(**vars(job) | {"edits": (PAPER_THRESHOLD, line)} | options)
    opened = open_project(project, Purpose.EDIT)
    write_cloud(opened, colour_project(opened), "window")
    request.getfixturevalue("little_memory")
    exported = export_project(project, "out")
    assert isinstance(exported.colours.rgb.base, out_of_core.MappedFile)
    assert contents("out") == contents("window")
    assert (laspy.read("out/a.las").painted_reflectance == 1).any()


@pytest.mark.parametrize("model", ["street", "aerial"])
def test_one_tile_alone_has_the_bytes_that_it_has_in_the_set(job, monkeypatch, request, model):
    monkeypatch.setattr(parts, "PART", 25_000)
    xyz, intensity = yard()
    write_las("c.las", xyz[::3] + UTM + (29, 0, 0), intensity=2 * intensity[::3])
    colourize = ["colourize", "a.las", "b.las", "c.las", "--model", model, "--month", "10", "-o"]
    assert run([*colourize, "set"]) == 0
    request.getfixturevalue("little_memory")
    assert run([*colourize, "alone", "--only", "c.las"]) == 0
    assert contents("alone") == {"c.las": contents("set")["c.las"]}


def test_parts_leave_no_seams(job, monkeypatch):
    def worked_out():
        opened = open_project(job)
        return opened.scene, colour_project(replace(opened, cameras=opened.cameras[:1]))

    whole, whole_colours = worked_out()
    monkeypatch.setattr(parts, "PART", 10_000)
    cloud, colours = worked_out()
    assert len(list(cloud.partition.parts(0))) > 5
    np.testing.assert_array_equal(cloud.roughness, whole.roughness)
    np.testing.assert_allclose(cloud.height, whole.height, atol=0.02)
    assert (colours.source == whole_colours.source).mean() > 0.995


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count resident pages differently")
def test_pages_are_handed_back_and_keep_their_values(tmp_path):
    tight, roomy = (out_of_core.Scratch(tmp_path, out_of_core.MemoryLimits(0, size, True)) for size in (0, 1 << 50))
    values, others = tight.zeros(20_000_000, np.uint32), roomy.zeros(20_000_000, np.uint32)
    others[:] = 1
    trim_heap()  # of what earlier tests freed, which would be handed back too
    before = psutil.Process().memory_info().rss
    for chunk in tight.chunks(len(values)):
        values[chunk] = 7
        assert abs(psutil.Process().memory_info().rss - before) < values.nbytes / 2  # another scene's pages stay
    assert (values == 7).all()


@pytest.mark.parametrize("step", ["Sorting", "Finding materials", "Colouring", "Generating", "Writing", "Building"])
def test_a_cancel_leaves_no_file(job, little_memory, step):
    project = replace(job, model=str(OLD_STREET)) if step == "Generating" else job
    with pytest.raises(Cancelled):
        export_project(project, "out/a.copc.laz" if step == "Building" else "out", progress=stopping_at(step, 0.1))
    assert not contents("out")


def test_a_full_disk_is_named(job, little_memory, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    with pytest.raises(ScanpaintError, match=r"out \(--scratch\): No space"):
        export_project(job, "out")
    assert not contents("out")
