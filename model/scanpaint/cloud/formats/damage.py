"""What a format's library raises about a broken file, as one kind of error."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def damage_to(part: str) -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit, MemoryError, OSError):
        raise
    except BaseException as error:  # a panic in lazrs is not an Exception
        detail = str(error).split("\n")[0].split(" ****")[0].strip()[:120] or type(error).__name__
        raise ValueError(f"the file is truncated or damaged: its {part} cannot be read ({detail})") from error
