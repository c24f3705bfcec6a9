"""`scanpaint scan-photos`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from scanpaint.cli.options import Seed
from scanpaint.cli.terminal import notify, progress_bar


def scan_photos(
    *,
    folders: Annotated[list[Path], Argument(help="Folders of street photos, all from one camera.")],
    output: Annotated[Path, Option("--output", "-o", help="A new folder for the dataset.")],
    field_of_view: Annotated[float, Option(metavar="DEGREES", help="Of the photos, from left to right.")],
    camera_height: Annotated[float, Option(metavar="METRES", help="Above the road.")] = 2.0,
    season: Annotated[
        Literal["winter", "spring", "summer", "autumn"] | None, Option(help="In place of dates in the photos' names.")
    ] = None,
    labelled_photos: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A transforms.json of photos to learn materials from.")
    ] = None,
    labelled_scan: Annotated[
        list[Path] | None, Option(metavar="FILE", help="The labelled cloud that those photos show. Repeat both.")
    ] = None,
    simulated: Annotated[int, Option(help="Simulated streets to learn materials from.")] = 120,
    points: Annotated[int, Option(help="In a scan, on average.")] = 30_000,
    seed: Seed = 0,
) -> None:
    """Infer a rough scan for each street photo, so that `train` can learn from photos that have none."""
    from scanpaint.errors import ScanpaintError, parsing
    from scanpaint.training.photo_scans import pairs

    if len(labelled_photos or ()) != len(labelled_scan or ()):
        raise ScanpaintError("give one --labelled-scan for each --labelled-photos")
    with parsing("scan-photos"):
        options = pairs.PhotoScanOptions(
            field_of_view=field_of_view,
            camera_height=camera_height,
            season=season,
            labelled=tuple(zip(labelled_photos or (), labelled_scan or (), strict=True)),
            simulated=simulated,
            points=points,
            seed=seed,
        )
    with progress_bar() as progress:
        count = pairs.scan_photos(folders, output, options, notify, progress)
    notify(f"Wrote {count} pairs to {output}")
