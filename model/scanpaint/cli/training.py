"""`scanpaint train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scanpaint.cli.options import (
    Credit,
    Device,
    Given,
    Licence,
    Minutes,
    ModelFile,
    Poses,
    Seed,
    cloud_options,
    pose_options,
    with_groups,
)
from scanpaint.cli.terminal import notify, progress_bar


@with_groups(of_cloud=cloud_options, of_poses=pose_options)
def train(
    *,
    output: ModelFile,
    data: Annotated[
        list[Path] | None,
        Argument(
            help="Folders with a transforms.json and photos, colourized clouds, or for the materials preset "
            "labelled clouds. None: simulated streets."
        ),
    ] = None,
    poses: Poses = None,
    preset: Annotated[str | None, Option(help="live, paper, aerial or materials.  [default: live]")] = None,
    start: Annotated[str | None, Option("--from", help="Fine-tune this shipped model or model file.")] = None,
    minutes: Minutes = 60,
    width: Annotated[int, Option(help="Channels in the first layer of the paper preset.")] = 64,
    batch: Annotated[int | None, Option(help="Examples in a step, for each device.")] = None,
    crop: Annotated[tuple[int, int] | None, Option(help="An example's height and width.")] = None,
    workers: Annotated[int | None, Option(help="Processes that make examples.  [default: none without a GPU]")] = None,
    thorough: Annotated[
        bool | None, Option("--thorough/--quick", help="Add ConvNeXt and ViT perceptual losses.  [default: on a GPU]")
    ] = None,
    pace: Annotated[float | None, Option(help="A factor on the learning rates.  [default: 1; tuning 0.5]")] = None,
    seed: Seed = 0,
    credit: Credit = None,
    licence: Licence = None,
    device: Device = None,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Train a generator or a material network, or fine-tune one on your own scans. Run it again to resume."""
    from scanpaint.datasets.index import DatasetSpec
    from scanpaint.errors import parsing
    from scanpaint.training import run
    from scanpaint.training.materials.run import train_materials

    with parsing("train"):
        options = run.TrainingOptions(
            data=DatasetSpec.given(data or [], poses, of_cloud, of_poses),
            preset=preset,
            start=start,
            minutes=minutes,
            width=width,
            batch=batch,
            crop=crop,
            workers=workers,
            thorough=thorough,
            pace=pace,
            seed=seed,
            credits=tuple(credit or ()),
            licence=licence,
            device=device,
        )
    with progress_bar() as progress:
        (train_materials if preset == run.MATERIALS_PRESET else run.train)(output, options, notify, progress)
    notify(f"Wrote {output}")
