"""A project, from a command's arguments."""

from dataclasses import replace
from pathlib import Path

from scanpaint.cli.options import Given
from scanpaint.edits import PAPER_THRESHOLD, read_edits
from scanpaint.errors import ScanpaintError
from scanpaint.months import parse_month
from scanpaint.project import SUFFIX, Project, read_project


def project_from(
    sources: list[Path],
    poses: Path | None,
    of_cloud: Given,
    of_poses: Given,
    *,
    month: str | None = None,
    edits: Path | None = None,
    threshold: bool = False,
    model: str | None = None,
    **flags: bool,
) -> Project:
    """Options override a saved project. The threshold comes before its edits, and `edits` after them."""
    saved = [source for source in sources if source.suffix.lower() == SUFFIX]
    if saved and len(sources) > 1:
        raise ScanpaintError(f"{saved[0]}: a project names its own clouds, so give it alone")
    project = read_project(saved[0]) if saved else Project(tuple(sources))
    return replace(
        project,
        poses=poses or project.poses,
        cloud_options=project.cloud_options.changed(**of_cloud),
        pose_options=project.pose_options.changed(**of_poses),
        month=project.month if month is None else parse_month(month),
        edits=(*[PAPER_THRESHOLD] * threshold, *project.edits, *(read_edits(edits) if edits else ())),
        model=model or project.model,
        **{name: True for name, is_set in flags.items() if is_set},  # type: ignore[arg-type]
    )
