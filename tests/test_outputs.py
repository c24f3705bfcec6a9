import multiprocessing
import signal
from pathlib import Path

import numpy as np
import pytest

from scanpaint import Camera, Lens, ScanpaintError
from scanpaint.camera.poses.formats.transforms_json import frame_of
from scanpaint.io.files import write_json
from survey_files import UTM, write_las, yard

pytest.importorskip("resource")
from output_kinds import KINDS, disk_full_at, write_until_killed


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    xyz, intensity = yard()
    write_las("yard.las", xyz[::3] + UTM, intensity=intensity[::3])
    camera = Camera.from_angles("view", np.add(UTM, (0, 0, 1.7)), 0, 0, 90, Lens.from_field_of_view(96, 64, 80))
    write_json(Path("poses.json"), {"frames": [frame_of(camera, None)]})
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


@pytest.mark.parametrize("kind", KINDS)
def test_an_output_survives_a_full_disk_a_kill_and_a_file_of_its_name(kind, out):
    write, name, is_named = KINDS[kind]
    (file := out / name).write_text("the user's")
    if not is_named:
        with pytest.raises(ScanpaintError, match=f"{name}: it would be overwritten"):
            write()
        assert list(out.iterdir()) == [file] and file.read_text() == "the user's"
        file.unlink()
    write()
    whole, first = file.read_bytes(), file.stat().st_ino
    assert len(whole) > 100

    for room in len(whole) // 2, len(whole) - 1:
        with disk_full_at(room), pytest.raises(ScanpaintError, match=f"{name}: File too large"):
            write()
        assert file.read_bytes() == whole and not list(out.glob(".*"))

    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["scanpaint.jobs.pairs", "scanpaint.jobs.orthophoto", "scipy.ndimage"])
    (child := processes.Process(target=write_until_killed, args=(kind, len(whole) // 2))).start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    (partial,) = out.glob(".*")
    assert 0 < partial.stat().st_size < len(whole) and file.read_bytes() == whole

    write()
    slack = len(whole) // 100 * (kind == "video")  # x264 does not always give the same bytes
    assert file.stat().st_ino != first and abs(file.stat().st_size - len(whole)) <= slack
