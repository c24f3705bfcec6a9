"""The cache of prepared scenes, so that a cloud opens at once the next time. Any of it may be deleted at any time."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

import scanpaint
from scanpaint.cloud.options import CloudOptions
from scanpaint.cloud.scene import Scene
from scanpaint.io.clouds.formats import prj_files
from scanpaint.io.clouds.listing import cloud_files
from scanpaint.io.clouds.scene_files import INDEX, read_scene, write_scene
from scanpaint.provenance import SOFTWARE
from scanpaint.runtime.out_of_core import Scratch

FOLDER_VARIABLE = "SCANPAINT_CACHE"
MAX_BYTES = 20_000_000_000
FEWEST_POINTS = 200_000
"""A smaller cloud is prepared in a moment."""
_BYTES_PER_POINT = 72  # at most
_PREFIX = "scanpaint-scene-"


def cache_folder() -> Path:
    return Path(os.environ.get(FOLDER_VARIABLE) or user_cache_path("scanpaint", appauthor=False) / "scenes")


class CacheEntry:
    """The place of one cloud's scene. Its name is a digest of the files' state, the options and scanpaint's code."""

    def __init__(self, clouds: Sequence[Path], options: CloudOptions) -> None:
        left_out: list[str] = []
        files = [path for cloud in cloud_files(clouds, left_out.append) for path in (cloud, *prj_files(cloud))]
        state = _code_digest(), options.model_dump_json(), left_out, [_state_of(path) for path in files]
        self._name = _PREFIX + hashlib.sha256(ascii(state).encode()).hexdigest()[:32]

    @property
    def _folder(self) -> Path:
        return cache_folder() / self._name

    @property
    def exists(self) -> bool:
        with suppress(OSError):
            return (self._folder / INDEX).exists()
        return False

    def load(self, scratch: Scratch) -> Scene | None:
        """The scene, unless it is missing or damaged."""
        with suppress(OSError, ValueError, LookupError, TypeError, RuntimeError):
            scene = read_scene(self._folder, scratch)
            self._folder.touch()  # for the order of eviction
            return scene
        return None

    def store(self, scene: Scene) -> None:
        """Keeps the scene, in place of those that were used longest ago. It is no error if there is no room."""
        if len(scene) < FEWEST_POINTS:
            return
        with suppress(OSError):
            self._folder.parent.mkdir(parents=True, exist_ok=True)
            shutil.rmtree(self._folder, ignore_errors=True)
            if _make_room(self._folder.parent, scene.source_count * _BYTES_PER_POINT):
                with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=self._folder.parent) as partial:
                    write_scene(scene, Path(partial))
                    Path(partial).rename(self._folder)


def _state_of(path: Path) -> object:
    """What changes with a file's content. A program can put the time of modification back, but not that of change."""
    with suppress(OSError, ValueError):
        status = path.stat()
        return str(path), str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


@cache
def _code_digest() -> str:
    digest = hashlib.sha256(SOFTWARE.encode())
    for path in sorted(Path(scanpaint.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _make_room(folder: Path, needed: int) -> bool:
    """Evicts entries until the cache, with `needed` more bytes, is within its limit and half of the disk's room."""
    entries = sorted(folder.glob(f"{_PREFIX}*"), key=lambda entry: entry.stat().st_mtime)
    sizes = [sum(file.stat().st_size for file in entry.iterdir()) for entry in entries]
    limit = min(MAX_BYTES, (shutil.disk_usage(folder).free + sum(sizes)) // 2)
    while entries and needed <= limit < needed + sum(sizes):
        shutil.rmtree(entries.pop(0), ignore_errors=True)
        del sizes[0]
    return needed <= limit
