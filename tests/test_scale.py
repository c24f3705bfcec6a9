"""Clouds on disk, in parts and on a cluster, at toy size: none of it may change a result."""

import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import laspy
import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from scanpaint import Camera, Cloud, Lens, ScanpaintError, load_generator, rasterize, read_cloud, read_poses, scratch
from scanpaint.camera.transforms_json import frame_of
from scanpaint.cli.main import run
from scanpaint.cloud import parts, read
from scanpaint.edits import PAPER_THRESHOLD, Edit
from scanpaint.errors import Cancelled
from scanpaint.generator.inputs import geometry_channels
from scanpaint.pairs.dataset import read_pair
from scanpaint.pairs.job import write_pairs
from scanpaint.project import Project
from scanpaint.project.exporting import colour_project, export_project, write_project_cloud
from scanpaint.project.opening import open_project
from survey_files import UTM, file_points, random_points, write_las, yard

VIEWS = 12


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Two shuffled tiles with some noise, and cameras with photos. One more camera faces away."""
    random, (xyz, intensity) = np.random.default_rng(0), yard()
    for name, chosen in zip("ab", np.array_split(random.permutation(len(xyz)), 2), strict=True):
        classes = np.where(chosen % 50, 1, 7)
        write_las(tmp_path / f"{name}.las", xyz[chosen] + UTM, intensity=intensity[chosen], classification=classes)
    lens, frames = Lens.from_field_of_view(128, 96, 80), []
    for number in range(VIEWS + 1):
        eye, yaw = (UTM + np.array([2 * number, 0, 1.7]), 90) if number < VIEWS else (UTM, 270)
        frames.append(frame_of(Camera.from_angles(f"v{number}", eye, 0, 0, yaw, lens), None) | {"date": "2024-10-15"})
        Image.new("RGB", (128, 96), (200, 10 * number, 60)).save(tmp_path / f"v{number}.png")
    (tmp_path / "poses.json").write_text(json.dumps({"frames": frames}))
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path)
    return Project((Path("a.las"), Path("b.las")), Path("poses.json"))


@pytest.fixture
def little_memory(monkeypatch):
    for name, value in {"FITS_IN_MEMORY": 0, "PIECE": 4096, "RESIDENT": 0}.items():
        monkeypatch.setattr(scratch, name, value)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def pairs(folder, *more):
    return run(["pairs", "a.las", "b.las", "--poses", "poses.json", "-o", folder, *more])


def stopping_at(step, share):
    def progress(name, done):
        if name.startswith(step) and done >= share:
            raise Cancelled

    return progress


@pytest.mark.parametrize("options", [{}, {"poses": None}, {"from_photos": True, "replace_intensity": True}])
def test_a_cloud_on_disk_is_exported_as_the_window_exports_it(job, monkeypatch, request, options):
    monkeypatch.setattr(parts, "PART", 25_000)
    line = Edit(shape="line", parts=((tuple(UTM + np.array([2, 1, 0])), tuple(UTM + np.array([28, 1, 0]))),), width=0.4)
    project = Project(**vars(job) | {"edits": (PAPER_THRESHOLD, line)} | options)
    (cloud, cameras), generator = open_project(project, print), load_generator()
    write_project_cloud(project, cloud, colour_project(project, cloud, cameras, generator), generator, "window")
    request.getfixturevalue("little_memory")
    exported = export_project(project, "out")
    assert isinstance(exported.colours.rgb.base, scratch.MappedFile)
    assert contents("out") == contents("window")
    assert (laspy.read("out/a.las").painted_reflectance == 1).any()


def test_parts_leave_no_seams(job, monkeypatch):
    def worked_out():
        cloud, cameras = open_project(job, print)
        return cloud, colour_project(job, cloud, cameras[:1], load_generator())

    whole, whole_colours = worked_out()
    monkeypatch.setattr(parts, "PART", 10_000)
    cloud, colours = worked_out()
    assert len(list(cloud.parts(0))) > 5
    np.testing.assert_array_equal(cloud.scatter, whole.scatter)
    np.testing.assert_allclose(cloud.height, whole.height, atol=0.02)
    assert (colours.source == whole_colours.source).mean() > 0.995


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 99), st.floats(0.1, 30), st.floats(1, 500))
def test_a_halo_holds_every_point_within_reach(seed, reach, size):
    xyz = np.random.default_rng(seed).normal(0, size, (400, 3))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parts, "PART", 300)
        cloud = Cloud.from_points(xyz, np.ones(400))
        found = list(cloud.parts(reach))
    assert [part.own.start for part in found] == [0, *(part.own.stop for part in found[:-1])]
    for part in found:
        gaps = np.linalg.norm(cloud.points[:, None, :2] - cloud.points[part.own, :2], axis=2).min(axis=1)
        assert set(np.flatnonzero(gaps <= reach)) <= set(part.take(np.arange(400)))


@pytest.mark.parametrize("heights", ["varied", "flat", "periodic"])
def test_the_origin_is_the_exact_median(tmp_path, heights):
    xyz = random_points(100_001)  # every second point is sampled
    xyz[:, 2] = {"varied": xyz[:, 2], "flat": 5.0, "periodic": xyz[:, 2] + np.arange(len(xyz)) % 2 * 50}[heights]
    origin = read_cloud(write_las(tmp_path / "a.las", xyz)).frame.origin
    np.testing.assert_allclose(origin, np.median(xyz, axis=0), rtol=0, atol=1e-6)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems count resident pages differently")
def test_pages_are_handed_back_and_keep_their_values(tmp_path, monkeypatch):
    monkeypatch.setattr(scratch, "RESIDENT", 0)
    values, before = scratch.Scratch(tmp_path).zeros(20_000_000, np.uint32), psutil.Process().memory_info().rss
    for piece in scratch.pieces(len(values)):
        values[piece] = 7
        assert psutil.Process().memory_info().rss < before + values.nbytes / 2
    assert (values == 7).all()


@pytest.mark.parametrize("step", ["Sorting", "Generating", "Writing"])
def test_a_cancel_leaves_no_file(job, little_memory, step):
    with pytest.raises(Cancelled):
        export_project(job, "out", progress=stopping_at(step, 0.1))
    assert not contents("out")


def test_a_full_disk_is_named(job, little_memory, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    with pytest.raises(ScanpaintError, match=r"out \(--scratch\): No space"):
        export_project(job, "out")
    assert not contents("out")


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_a_glimpse_is_of_real_points_from_all_over_the_file(tmp_path, monkeypatch, name):
    xyz = UTM + np.arange(500_000)[:, None] * [0.001, 0, 0]
    path = write_las(tmp_path / name, xyz)
    assert read.glimpse(path) is None
    monkeypatch.setattr(read, "GLIMPSE", 100_000)
    along = file_points(read.glimpse(path))[:, 0] - UTM[0]
    assert len(np.unique(along.round(3))) == 100_000 and along.min() < 150 and along.max() > 350
    path.write_bytes(path.read_bytes()[:2000])
    assert read.glimpse(path) is None


def test_pairs_hold_what_render_and_the_network_see(job, request, capfd):
    assert run(["render", "a.las", "b.las", "--poses", "poses.json", "-o", "rendered", "--inputs"]) == 0
    assert pairs("in-memory") == 0 and "Skipped 1 of 13" in capfd.readouterr().err
    cloud = read_cloud(job.clouds)
    request.getfixturevalue("little_memory")
    assert pairs("out") == 0 and contents("out") == contents("in-memory")
    cameras = read_poses("out/transforms.json")
    assert len(cameras) == VIEWS
    for camera in cameras:
        for name in (f"{camera.name}.distance.png", f"{camera.name}.reflectance.png"):
            np.testing.assert_array_equal(Image.open(f"out/{name}"), Image.open(f"rendered/{name}"))
        assert camera.photo.read_bytes() == Path(f"{camera.name}.png").read_bytes() and camera.date.month == 10
        stored, fresh = (rasterize(one, camera).surface for one in (read_pair(camera.cloud_path), cloud))
        np.testing.assert_allclose(geometry_channels(stored), geometry_channels(fresh), atol=0.01)
        np.testing.assert_allclose(stored.reflectance, fresh.reflectance, atol=1e-4)


def test_pairs_resume_and_redo_what_is_out_of_date(job, capfd):
    with pytest.raises(Cancelled):
        write_pairs(job, Path("out"), notify=print, progress=stopping_at("Generating", 0.3))
    Path("out/v0.distance.png").unlink()
    Path("out/.partial-01234567.png").touch()
    assert pairs("out") == 0 and "Wrote 9 views to out, and kept 3" in capfd.readouterr().err
    assert pairs("whole") == 0 and contents("out") == contents("whole")
    assert pairs("out") == 0 and "Wrote 0 views" in capfd.readouterr().err
    assert pairs("out", "--height-offset", "0.1") == 0 and "Wrote 12 views" in capfd.readouterr().err
    write_las("b.las", yard()[0][::9] + UTM)
    assert pairs("out", "--height-offset", "0.1") == 0 and "Wrote 12 views" in capfd.readouterr().err


def test_pairs_never_replace_a_surveys_own_poses(job, capfd):
    Path("out/transforms.json").write_text(poses := Path("poses.json").read_text())
    assert pairs("out") == 1 and "would be overwritten" in capfd.readouterr().err
    assert Path("out/transforms.json").read_text() == poses


def test_a_pair_that_does_not_fit_together_is_refused(job):
    assert pairs("out") == 0
    Path("out/v1.distance.png").replace("out/v0.distance.png")
    with pytest.raises(ScanpaintError, match=r"v0\.points\.safetensors: it does not belong"):
        read_pair(Path("out/v0.points.safetensors"))


@pytest.fixture
def cluster(tmp_path_factory):
    """A real scheduler's client, and its two worker processes."""
    distributed = pytest.importorskip("distributed")
    folder, processes = tmp_path_factory.mktemp("dask"), []
    card = folder / "scheduler.json"

    def start(*words):
        common = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            card,
        ]
        processes.append(subprocess.Popen([sys.executable, "-m", "dask", *words, *common], cwd=folder))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder)
        with distributed.Client(scheduler_file=str(card), set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, 120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_local_result_even_if_a_worker_is_killed(job, cluster):
    client, workers = cluster
    address, ids = client.scheduler.address, client.run(os.getpid)
    poses = json.loads(Path("poses.json").read_text())
    Path("many.json").write_text(json.dumps({"frames": poses["frames"] * 8}))
    many, killed = Project(job.clouds, Path("many.json")), []

    def kill_a_busy_worker(step, done):
        if step == "Generating views" and done > 0.1 and not killed:
            for busy in [worker for worker, tasks in client.processing().items() if tasks][:1]:
                (victim,) = (worker for worker in workers if worker.pid == ids[busy])
                victim.kill()
                killed.append(victim.wait())

    write_pairs(many, Path("local"), notify=print)
    write_pairs(many, Path("out"), scheduler=address, notify=print, progress=kill_a_busy_worker)
    assert killed and contents("out") == contents("local")

    colourize = ["colourize", "a.las", "b.las", "--poses", "poses.json", "--threshold", "-o"]
    assert run([*colourize, "here"]) == run([*colourize, "there", "--scheduler", address]) == 0
    assert contents("there") == contents("here")
