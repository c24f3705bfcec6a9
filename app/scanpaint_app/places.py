"""Where the app keeps its own files."""

from pathlib import Path

from platformdirs import PlatformDirs
from PySide6.QtCore import QSettings

_FOLDERS = PlatformDirs("scanpaint", appauthor=False, ensure_exists=True)


def settings() -> QSettings:
    return QSettings(str(_FOLDERS.user_config_path / "window.ini"), QSettings.Format.IniFormat)


def log_file() -> Path:
    return _FOLDERS.user_log_path / "scanpaint.log"


def autosave_folder() -> Path:
    return _FOLDERS.user_data_path / "autosave"


def scratch_folder() -> Path:
    return _FOLDERS.user_cache_path


def demo_folder() -> Path:
    """Not in the cache: a project may have been saved on the demo street."""
    return _FOLDERS.user_data_path / "demo"
