"""What the user has asked to open."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Wanted:
    files: Sequence[Path]
    """A project, or a cloud in one or more files. The rest overrides what a project says."""
    poses: Path | None = None
    cloud_options: dict[str, Any] = field(default_factory=dict)
    pose_options: dict[str, Any] = field(default_factory=dict)
