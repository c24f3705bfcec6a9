"""`scanpaint demo`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from scanpaint.cli.terminal import notify


def demo(folder: Annotated[Path, Argument(metavar="DIR", help="Gets cloud.laz and transforms.json.")]) -> None:
    """Write the simulated street and its camera poses."""
    from scanpaint.simulator.demo_files import write_demo

    notify("Wrote {} and {}".format(*write_demo(folder)))
