"""`scanpaint [CLOUD | PROJECT]`."""

from pathlib import Path
from typing import Annotated

import typer

from scanpaint.cli.options import Poses


def window(
    files: Annotated[list[Path] | None, typer.Argument(help="A cloud, its tiles or a project.")] = None,
    poses: Poses = None,
) -> None:
    """Open the window: on a simulated street, if no file is given."""
    from scanpaint_app.launch import launch

    raise typer.Exit(launch(files or [], poses))
