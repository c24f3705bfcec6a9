"""Progress and notices, on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from scanpaint.progress import Progress


def notify(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("", total=1)
        yield lambda step, done: bar.update(task, description=escape(step), completed=done)
