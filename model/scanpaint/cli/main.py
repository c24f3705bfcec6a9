"""The `scanpaint` command."""

import signal
import sys
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperGroup, TyperOption

from scanpaint.cli.aerial import aerial
from scanpaint.cli.evaluation import evaluate
from scanpaint.cli.jobs import colourize, dataset, deliver, info, orthophoto, pairs, render
from scanpaint.cli.photo_scans import scan_photos
from scanpaint.cli.terminal import interrupted, notify
from scanpaint.cli.training import train
from scanpaint.cli.window import demo, window
from scanpaint.errors import ScanpaintError
from scanpaint.runtime.process import configure_process


class _WindowByDefault(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        named = args and args[0] in {*self.commands, "--help", "-h", "--version"}
        args = args if named else ["window", *args]
        _check_repeats(self, ctx, args)
        return super().parse_args(ctx, args)


def _check_repeats(command: Any, ctx: Any, args: list[str]) -> None:
    """Refuses a second output or pose file, and tells of other repeats. The parser would keep the last, unsaid."""
    while isinstance(command, TyperGroup) and args and args[0] in command.commands:
        command, args = command.commands[args[0]], args[1:]
    *_, given = command.make_parser(command.context_class(command, ctx, resilient_parsing=True)).parse_args(list(args))
    for option, times in Counter(given).items():
        if isinstance(option, TyperOption) and not (option.multiple or option.is_flag) and times > 1:
            complaint = f"{option.opts[0]} takes one value, but was given {times} times"
            if option.name in ("output", "poses"):
                ctx.fail(complaint)
            notify(f"{complaint}; the last counts")  # scripts append a setting to override it


app = typer.Typer(
    cls=_WindowByDefault,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)
for _command in (
    window,
    demo,
    info,
    render,
    colourize,
    orthophoto,
    deliver,
    pairs,
    scan_photos,
    train,
    evaluate,
    dataset,
):
    app.command()(_command)
app.command("colorize", hidden=True)(colourize)
app.add_typer(aerial, name="aerial")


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


def run(arguments: list[str]) -> int:
    """Runs a command line, and gives its exit status. A user's mistake is one line on standard error."""
    try:
        return _run_interruptibly(arguments)
    except ScanpaintError as error:
        notify(f"scanpaint: {error}")
    except MemoryError:
        notify("scanpaint: there is not enough memory for this job; give it fewer tiles at a time")
    except RuntimeError as error:
        if "torch" not in sys.modules or not isinstance(error, sys.modules["torch"].OutOfMemoryError):
            raise
        notify("scanpaint: the GPU has too little memory for this job; try --device cpu, or a smaller --batch")
    except typer.TyperException as error:
        notify(f"scanpaint: {error.format_message()} (see --help)")
        return 2
    return 1


def _run_interruptibly(arguments: list[str]) -> int:
    """The command's status, or 130 after any interrupt. lazrs turns one into an error of its own, or swallows it."""
    try:
        status = app(arguments, prog_name="scanpaint", standalone_mode=False) or 0
    except BaseException:
        if not interrupted.is_set():
            raise
    return 130 if interrupted.is_set() else status


def _interrupt(*_: object) -> None:
    interrupted.set()
    raise KeyboardInterrupt


def main() -> None:
    if hasattr(sys, "frozen"):  # the bundle starts its workers through this command
        from multiprocessing import freeze_support

        freeze_support()
    configure_process()
    signal.signal(signal.SIGTERM, _interrupt)  # so that a partly written file is removed
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a script's background jobs
        signal.signal(signal.SIGINT, _interrupt)
    sys.exit(run(sys.argv[1:]))
