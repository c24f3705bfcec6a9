"""The `scanpaint` command."""

import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from scanpaint.cli.render import render
from scanpaint.cli.window import window
from scanpaint.errors import ScanpaintError


class _WindowByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in {*self.commands, "--help", "-h", "--version"}
        return super().parse_args(ctx, args if named else ["window", *args])


app = typer.Typer(
    cls=_WindowByDefault,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
app.command()(window)
app.command()(render)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"scanpaint {version('scanpaint')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Generated colour for laser scans. With no command, `scanpaint [CLOUD | PROJECT]` opens the window."""


def main() -> None:
    try:
        app()
    except ScanpaintError as error:
        sys.exit(f"scanpaint: {error}")
