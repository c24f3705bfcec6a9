"""`scanpaint [CLOUD | PROJECT]`, and `scanpaint demo`, which writes the street that it opens on."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from scanpaint.cli.options import Given, Poses, cloud_options, look_options, pose_options, with_groups
from scanpaint.cli.terminal import notify
from scanpaint.errors import ScanpaintError

_OTHERS_WORK = "The other commands work without it (see --help)"


@with_groups(of_look=look_options, of_cloud=cloud_options, of_poses=pose_options)
def window(
    *,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="CLOUD", help="A cloud, its tiles or a project.")
    ] = None,
    poses: Poses = None,
    of_look: Given,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Open the window: on a simulated street, if no file is given."""
    if missing := [file for file in [*(files or ()), poses] if file and not file.exists()]:
        raise ScanpaintError(f"{missing[0]}: no such file or command (see --help)")
    if not files and (poses or of_cloud or of_poses):
        raise ScanpaintError("Give the cloud that these options are for")
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ScanpaintError(f"The window needs a display, and there is none. {_OTHERS_WORK}")  # Qt would abort
    try:
        from scanpaint_app.launch import launch
    except ImportError as error:
        raise ScanpaintError(f"The window needs Qt, which does not load: {error}. {_OTHERS_WORK}") from error

    raise typer.Exit(launch(files or [], poses, of_cloud, of_poses, of_look))


def demo(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Gets cloud.laz and transforms.json.")]) -> None:
    """Write the simulated street and its camera poses."""
    from scanpaint.simulator.demo_files import write_demo

    notify("Wrote {} and {}".format(*write_demo(folder)))
