"""How long jobs report on themselves."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the current step's name and the share of it that is done. It may raise `Cancelled`."""


def silent(step: str, done: float) -> None:
    """The default, for callers that do not watch."""
