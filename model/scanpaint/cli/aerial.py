"""`scanpaint aerial`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from scanpaint.cli.options import Credit, Device, Licence, Minutes, ModelFile, Seed
from scanpaint.cli.terminal import counted, notify, printable, progress_bar
from scanpaint.errors import ScanpaintError, parsing

aerial = typer.Typer(rich_markup_mode=None, help="Translate between aerial pictures, maps and boxes.")

Folder = Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder.")]
Trained = Annotated[Path, Option(metavar="FILE", help="A model that `aerial train` made.")]
HoldOut = Annotated[
    list[str] | None,
    Option(metavar="PATTERN", help="Names of test files, such as 'tile8*', besides val and test folders. Repeatable."),
]
_TASKS = "rgb-to-X or X-to-rgb, where X is semantic, height or elevation; boxes-to-rgb; objects-to-rgb."


@aerial.command()
def train(
    data: Annotated[list[Path], Argument(help="Folders of pictures with maps or boxes, or colourized clouds.")],
    output: ModelFile,
    task: Annotated[str, Option(help=_TASKS)],
    preset: Annotated[str | None, Option(help="pix2pix, or pretrained, which is the default for rgb-to-X.")] = None,
    hold_out: HoldOut = None,
    classes: Annotated[str | None, Option(metavar="FILE", help="The masks' colours: JSON, isprs or dubai.")] = None,
    pixel: Annotated[float, Option(help="Metres, of the pictures that are drawn from clouds.")] = 1,
    minutes: Minutes = 30,
    width: Annotated[int, Option(help="Channels in the first layer of pix2pix.")] = 64,
    batch: Annotated[int | None, Option(help="Examples in a step.  [default: pix2pix 1; pretrained 6]")] = None,
    pace: Annotated[float, Option(help="A factor on the learning rates.")] = 1,
    seed: Seed = 0,
    credit: Credit = None,
    licence: Licence = None,
    device: Device = None,
) -> None:
    """Train a translator. Run it again to resume after a stop."""
    from scanpaint.image_translation.training import TranslatorOptions, train_translator

    given = {"task": task.lower(), "preset": preset, "classes": classes, "pixel": pixel, "width": width, "batch": batch}
    lists = {"data": [path.absolute() for path in data], "held_out": hold_out or (), "credits": credit or ()}
    schedule = {"minutes": minutes, "pace": pace, "seed": seed, "device": device}
    with parsing("aerial train"):
        options = TranslatorOptions.model_validate(given | lists | schedule | {"licence": licence})
    with progress_bar() as progress:
        train_translator(output, options, notify, progress)
    notify(f"Wrote {output}")


@aerial.command()
def translate(
    sources: Annotated[list[Path], Argument(help="Pictures or maps, or folders of them.")],
    output: Folder,
    model: Trained,
    las: Annotated[bool, Option("--las", help="Write heights as LAS clouds.")] = False,
    device: Device = None,
) -> None:
    """Turn pictures into maps, or maps into pictures."""
    from scanpaint.image_translation import translate
    from scanpaint.image_translation.translator import Translator

    with progress_bar() as progress:
        count = translate.translate(sources, output, Translator(model, device), las, notify, progress)
    notify(f"Wrote {counted(count, 'file')} to {output}")


@aerial.command()
def augment(
    data: Annotated[Path, Argument(help="A folder with COCO, YOLO or DOTA labels.")],
    output: Folder,
    model: Annotated[Path | None, Option(metavar="FILE", help="A model that `aerial train` made.")] = None,
    copy_paste: Annotated[bool, Option("--copy-paste", help="Paste real objects, with no model.")] = False,
    hold_out: HoldOut = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Copy a dataset of boxes, with a generated picture for each training picture.

    In our measurements, such pictures changed a detector's mAP by -0.02 to +0.01, and --copy-paste by -0.01 to +0.03.
    Check on your own data with `aerial evaluate`.
    """
    if bool(model) == copy_paste:
        raise ScanpaintError("Give either --model or --copy-paste")
    from scanpaint.image_translation import augment
    from scanpaint.image_translation.translator import Translator

    with progress_bar() as progress:
        count = augment.augment(
            data, output, Translator(model, device) if model else None, hold_out or (), seed, progress
        )
    notify(f"Wrote {output}, with {count:,} generated pictures")


@aerial.command()
def evaluate(
    data: Annotated[list[Path], Argument(help="What `aerial train` takes.")],
    model: Annotated[str | None, Option(metavar="NAME|FILE", help="A translator or an aerial model to score.")] = None,
    augmented: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Compare detectors with and without this. Repeatable.")
    ] = None,
    hold_out: HoldOut = None,
    steps: Annotated[int, Option(min=1, help="Of each detector's training.")] = 2000,
    seeds: Annotated[int, Option(min=1, max=100, help="Detectors to train on each dataset.")] = 3,
    all_layers: Annotated[bool, Option("--all-layers", help="Train the detectors' backbones too.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    device: Device = None,
) -> None:
    """Score a model on held-out data, or measure what augmented data do for a detector."""
    if bool(model) == bool(augmented) or (augmented and len(data) > 1):
        raise ScanpaintError("Give --model; or one dataset, with --augmented")
    from scanpaint.image_translation import experiment, scoring
    from scanpaint.training.loop import Schedule

    with progress_bar() as progress:
        if model:
            scores = scoring.score_model(data, model, hold_out or (), device, notify, progress)
        else:
            schedule = Schedule(steps=steps, device=device)
            scores = experiment.run_experiment(
                data[0], augmented or (), hold_out or (), schedule, seeds, progress, all_layers=all_layers
            )
    print(json.dumps(scores, indent=2) if as_json else "\n".join(_lines(scores)))


def _lines(scores: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in scores.items():
        label = indent + printable(name)
        if isinstance(value, dict):
            yield from (label, *_lines(value, indent + "  "))
        elif isinstance(value, int | float):
            yield f"{label:30}{value:9.{3 * isinstance(value, float)}f}"
