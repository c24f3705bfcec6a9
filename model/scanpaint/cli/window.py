"""`scanpaint [CLOUD | PROJECT]`."""

from pathlib import Path
from typing import Annotated

import typer

from scanpaint.cli.options import Poses
from scanpaint.errors import ScanpaintError


def window(
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="CLOUD", help="A cloud, its tiles or a project.")
    ] = None,
    poses: Poses = None,
) -> None:
    """Open the window: on a simulated street, if no file is given."""
    if missing := [file for file in [*(files or ()), poses] if file and not file.exists()]:
        raise ScanpaintError(f"{missing[0]}: no such file or command (see --help)")
    from scanpaint_app.launch import launch

    raise typer.Exit(launch(files or [], poses))
