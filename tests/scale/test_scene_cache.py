"""The cache of prepared scenes changes how long a job takes, and nothing else."""

import os
import shutil
from pathlib import Path

import pytest
from pyproj import CRS

from scale_jobs import contents
from scanpaint.cli.main import run
from scanpaint.project import opening, scene_cache


@pytest.fixture
def reads(job, monkeypatch):
    """A list that grows whenever the clouds are read."""
    monkeypatch.setenv("SCANPAINT_CACHE", "cache")
    monkeypatch.setattr(scene_cache, "FEWEST_POINTS", 0)
    calls, read = [], opening.read_cloud
    monkeypatch.setattr(opening, "read_cloud", lambda *given, **named: calls.append(1) or read(*given, **named))
    return calls


def exported(*options):
    shutil.rmtree("out")
    assert run(["colourize", "a.las", "b.las", "--month", "1", "-o", "out", *options]) == 0
    return contents("out")


def entries():
    return sorted(Path("cache").glob("scanpaint-scene-*"))


@pytest.mark.parametrize("is_large", [False, True])
def test_a_cached_scene_gives_the_same_files_and_notices(reads, request, capfd, is_large):
    if is_large:
        request.getfixturevalue("little_memory")
    options = "--poses", "poses.json", "--from-photos", "--threshold", "--replace-intensity"
    first = exported(*options), capfd.readouterr().err
    assert (exported(*options), capfd.readouterr().err) == first
    assert len(reads) == 1


def test_another_model_labels_a_cached_scene_again(reads):
    exported()
    cached = exported("--model", "street-open")
    assert len(reads) == 1
    shutil.rmtree("cache")
    assert exported("--model", "street-open") == cached


def test_a_changed_file_option_or_prj_is_read_again(reads):
    exported()
    status, content = Path("a.las").stat(), bytearray(Path("a.las").read_bytes())
    content[-20] ^= 1
    Path("a.las").write_bytes(content)
    os.utime("a.las", ns=(status.st_atime_ns, status.st_mtime_ns))
    exported()
    exported("--units", "ft")
    Path("a.prj").write_text(CRS(25832).to_wkt())
    exported()
    assert len(reads) == 4


@pytest.mark.parametrize("name", ["0.bin", "scene.json"])
@pytest.mark.parametrize("spoil", [Path.unlink, lambda path: os.truncate(path, 96)], ids=["deleted", "cut short"])
def test_a_damaged_entry_is_replaced(reads, name, spoil):
    first = exported()
    spoil(entries()[0] / name)
    assert exported() == exported() == first
    assert len(reads) == 2


def test_the_oldest_entry_makes_room_and_other_files_stay(reads, monkeypatch):
    exported()
    (oldest,) = entries()
    Path("cache/mine.txt").write_text("not scanpaint's")
    monkeypatch.setattr(scene_cache, "MAX_BYTES", 1.5 * sum(file.stat().st_size for file in oldest.iterdir()))
    exported("--units", "ft")
    assert len(entries()) == 1 and not oldest.exists() and Path("cache/mine.txt").exists()


def test_a_cache_that_cannot_be_written_is_no_error(reads):
    Path("cache").write_text("a file")
    assert exported()
