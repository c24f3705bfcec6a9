"""The files that were opened or saved last."""

from pathlib import Path

from scanpaint_app.places import settings

KEPT = 10


def recent_files() -> list[Path]:
    return [Path(name) for name in settings().value("recent", [], list)]  # type: ignore[attr-defined]


def remember(path: Path) -> None:
    newest_first = dict.fromkeys([path.resolve(), *recent_files()])
    settings().setValue("recent", [str(path) for path in newest_first][:KEPT])
