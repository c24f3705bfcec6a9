"""Groups of edits: the runs that they form in the project's list, and the undo steps that change them."""

from collections.abc import Sequence
from itertools import count, groupby, takewhile
from typing import NamedTuple

from scanpaint.edits import Edit
from scanpaint_app.state.document import Document

TRACED, VEHICLES = "Traced markings", "Vehicles"


class Run(NamedTuple):
    """Consecutive edits of one group, or of none. A group has several runs if other edits apply in between."""

    group: str
    places: range


def runs_of(edits: Sequence[Edit]) -> list[Run]:
    runs = []
    start = 0
    for group, members in groupby(edit.group for edit in edits):
        runs.append(Run(group, range(start, start := start + len(list(members)))))
    return runs


def add_under_drawn(document: Document, found: Sequence[Edit], text: str) -> None:
    """Add edits that were found in the scan. They are of the road as it is, so they must not cover what was drawn."""
    edits = document.project.edits
    first = len(list(takewhile(lambda edit: not edit.parts or edit.group in (TRACED, VEHICLES), edits)))
    document.commit(text, edits=(*edits[:first], *found, *edits[first:]))


def switch_group(document: Document, group: str, is_on: bool) -> None:
    others = tuple(name for name in document.project.hidden_groups if name != group)
    document.commit(f"Switch {group} {'on' if is_on else 'off'}", hidden_groups=others if is_on else (*others, group))


def rename_group(document: Document, old: str, new: str) -> None:
    document.commit(f"Rename {old}", **document.project.group_renamed(old, new))


def group_selected(document: Document, group: str = "") -> None:
    """Gather the selected edits at the end of a group; without one, in a new group where the last of them is."""
    project = document.project
    taken = {*project.groups, *project.hidden_groups}
    group = group or next(name for number in count(1) if (name := f"Group {number}") not in taken)
    selected = set(document.selection)
    ends = [run.places.stop for run in runs_of(project.edits) if run.group == group]
    if not ends:  # another group is not split
        last = document.selection[-1]
        run = next(run for run in runs_of(project.edits) if last in run.places)
        ends = [run.places.stop if run.group else last + 1]
    document.move_selected(ends[-1] - sum(place < ends[-1] for place in selected), group, f"Add to {group}")
