"""A real Dask scheduler and workers, on loopback."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from scale_jobs import contents, pairs
from scanpaint.cli.main import run
from scanpaint.jobs.pairs import write_pairs
from scanpaint.project import Project
from survey_files import OLD_STREET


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

    colourize = ["colourize", "a.las", "b.las", "--poses", "poses.json", "--threshold", "--month", "10", "--seed", "3"]
    for model in "street", str(OLD_STREET):  # the workers colour points, or generate views
        words = [*colourize, "--model", model, "-o"]
        assert run([*words, "here"]) == run([*words, "there", "--scheduler", address]) == 0
        assert contents("there") == contents("here")
    words = [*colourize, "--by-tile", "-o"]
    assert run([*words, "here"]) == run([*words, "there", "--scheduler", address]) == 0
    assert contents("there") == contents("here")


def test_a_scheduler_that_does_not_answer_is_named(job, monkeypatch, capfd):
    pytest.importorskip("distributed")
    monkeypatch.setattr("scanpaint.runtime.cluster._TIMEOUT", 0.5)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for address in f"127.0.0.1:{silent.getsockname()[1]}", "tcp://127.0.0.1:port":
            assert pairs("out", "--scheduler", address) == 1
            (line,) = capfd.readouterr().err.splitlines()
            assert f"The scheduler {address}" in line
