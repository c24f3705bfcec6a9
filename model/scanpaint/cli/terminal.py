"""Progress and notices, on standard error."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from scanpaint.progress import Progress, silent


def printable(text: str) -> str:
    """One line, in which nothing from a user's file can steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def notify(message: str) -> None:
    print(printable(message), file=sys.stderr)


def notify_all(notices: Iterable[str]) -> None:
    """For the end of a job, so that a failed one shows only its error. What holds for many files is said once."""
    alike: dict[str, list[str]] = defaultdict(list)
    for notice in dict.fromkeys(notices):
        alike[notice.split(": ", 1)[-1]].append(notice)
    for first, *others in alike.values():
        notify(first + (f" (likewise {len(others):,} more)" if others else ""))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield silent
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda step, done: bar.update(task, description=escape(printable(step)), completed=done)
