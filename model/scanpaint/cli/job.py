"""A project, from a command's arguments."""

from dataclasses import replace
from pathlib import Path

from scanpaint.edits import PAPER_THRESHOLD, read_edits
from scanpaint.months import parse_month
from scanpaint.project import SUFFIX, Project, read_project


def project_from(
    sources: list[Path], poses: Path | None, month: str | None, edits: Path | None, threshold: bool, model: str | None
) -> Project:
    """Options override a saved project. The threshold comes before its edits, and `edits` after them."""
    is_saved = len(sources) == 1 and sources[0].suffix.lower() == SUFFIX
    project = read_project(sources[0]) if is_saved else Project(tuple(sources))
    return replace(
        project,
        poses=poses or project.poses,
        month=project.month if month is None else parse_month(month),
        edits=(*[PAPER_THRESHOLD] * threshold, *project.edits, *(read_edits(edits) if edits else ())),
        model=model or project.model,
    )
