"""Groups of edits, such as a scheme's options. A group is the edits that name it, wherever they are in the order."""

from collections.abc import Sequence

from scanpaint.edits.edit import Edit


def groups_of(edits: Sequence[Edit]) -> list[str]:
    """The groups' names, in order."""
    return list(dict.fromkeys(edit.group for edit in edits if edit.group))


def with_imported(edits: Sequence[Edit], imported: Sequence[Edit]) -> tuple[Edit, ...]:
    """The edits followed by imported ones. A drawing's take the place of those that a drawing gave the same groups."""
    if not imported:
        return tuple(edits)
    revised = {edit.group for edit in imported if edit.drawing}
    is_outdated = [bool(edit.drawing) and edit.group in revised for edit in edits]
    place = is_outdated.index(True) if any(is_outdated) else len(edits)
    kept = [edit for edit, outdated in zip(edits, is_outdated, strict=True) if not outdated]
    return *kept[:place], *imported, *kept[place:]
