"""A day's work, saved."""

from scanpaint.project.project import SUFFIX, Project
from scanpaint.project.storage import read_project, write_project

__all__ = ["SUFFIX", "Project", "read_project", "write_project"]
