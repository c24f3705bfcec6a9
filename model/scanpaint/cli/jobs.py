"""The commands that open a project: `info`, `render`, `colourize`, `orthophoto`, `deliver`, `pairs` and `dataset`."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from scanpaint.cli.options import (
    Device,
    Given,
    Model,
    Poses,
    cloud_options,
    edit_options,
    look_options,
    pose_options,
    with_groups,
)
from scanpaint.cli.terminal import counted, notices, notify, printable, progress_bar
from scanpaint.errors import ScanpaintError
from scanpaint.months import parse_season

if TYPE_CHECKING:
    from scanpaint.project import Project

Clouds = Annotated[list[Path], Argument(metavar="CLOUD", help="A cloud, its tiles, a folder or a project.")]
Months = Annotated[
    list[str] | None,
    Option(
        "--month",
        metavar="M",
        help="A name, or 0.5 to 12.5, where 6 is mid-June. Repeatable.  [default: as-scanned, or 6]",
    ),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Share the work among a Dask scheduler's workers.")]
ScratchFolder = Annotated[
    Path | None,
    Option("--scratch", metavar="DIR", help="For the working files of a large cloud.  [default: beside the output]"),
]


@with_groups(of_cloud=cloud_options, of_poses=pose_options)
def info(
    *,
    clouds: Clouds,
    poses: Poses = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    scratch: Annotated[
        Path | None, Option(metavar="DIR", help="For the working files of a large cloud.  [default: the temporary one]")
    ] = None,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Show how a cloud and its poses are understood."""
    from scanpaint.camera import load_cameras
    from scanpaint.cloud.summary import summary_of
    from scanpaint.io.clouds.read import read_cloud
    from scanpaint.runtime.out_of_core import Scratch

    project = project_from(clouds, poses, of_cloud, of_poses)
    # Only its files are read: opening it would prepare a scene that is never drawn.
    with progress_bar() as progress:
        allocator = Scratch(scratch or Path(tempfile.gettempdir()))
        cloud = read_cloud(project.clouds, project.cloud_options, scratch=allocator, progress=progress)
    said = list(cloud.notices)
    facts = summary_of(cloud)
    if project.poses:
        facts["cameras"] = len(load_cameras(project.poses, cloud, project.pose_options, notify=said.append))
    facts["notices"] = said
    print(json.dumps(facts, indent=2) if as_json else _as_text(facts))


def _as_text(facts: dict[str, Any]) -> str:
    low, high = facts["bounds"]["min"], facts["bounds"]["max"]
    intensity = facts["intensity"]
    units = [facts["units"]] * 2 + [facts["vertical_units"]]
    rows = [
        ("Files", ", ".join(Path(file).name for file in facts["files"])),
        ("Points", f"{facts['points']:,} ({facts['drawn_points']:,} drawn)"),
        ("CRS", facts["crs"] or "none"),
        *((axis, f"{low[n]:.12g} to {high[n]:.12g} {units[n]}") for n, axis in enumerate("XYZ")),
        ("Reflectance", "from {dimension}, {min:g} to {max:g}".format(**intensity) if intensity else "none"),
        ("Colour", "yes" if facts["has_colour"] else "none"),
        ("Classes", ", ".join(f"{number} ({count:,})" for number, count in facts["classes"].items())),
        ("Dimensions", ", ".join(facts["dimensions"]) or "only coordinates"),
        *([("Cameras", f"{facts['cameras']:,}")] if "cameras" in facts else []),
        *(("Notice", notice) for notice in facts["notices"]),
    ]
    return "\n".join(f"{label:<13}{printable(text)}" for label, text in rows)


@with_groups(of_edits=edit_options, of_look=look_options, of_cloud=cloud_options, of_poses=pose_options)
def render(
    *,
    clouds: Annotated[
        list[Path] | None,
        Argument(metavar="CLOUD", help="A cloud, its tiles, a folder or a project. Default: each frame's own."),
    ] = None,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the pictures.")],
    poses: Poses = None,
    inputs: Annotated[bool, Option("--inputs", help="Also write 16-bit distance and reflectance images.")] = False,
    month: Months = None,
    model: Model = None,
    device: Device = None,
    scratch: ScratchFolder = None,
    of_edits: Given,
    of_look: Given,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Generate a picture for each camera."""
    from scanpaint.jobs.render import render_project

    project = replace(project_from(clouds or [], poses, of_cloud, of_poses, of_edits, model), **of_look)
    months = months_from(month, project)
    with notices() as say, progress_bar() as progress:
        paths = render_project(
            project, output, months, inputs=inputs, device=device, scratch_folder=scratch, notify=say, progress=progress
        )
    notify(f"Wrote {counted(len(paths), 'picture')} to {output}")


@with_groups(of_edits=edit_options, of_look=look_options, of_cloud=cloud_options, of_poses=pose_options)
def colourize(
    *,
    clouds: Clouds,
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="A .laz, .copc.laz, .las or .ply file, or a folder.")
    ],
    poses: Poses = None,
    month: Months = None,
    from_photos: Annotated[bool, Option("--from-photos", help="Use the real photos where they see a point.")] = False,
    from_orthophoto: Annotated[
        Path | None, Option(metavar="FILE", help="Use a real orthophoto for what is seen from above.")
    ] = None,
    measured_only: Annotated[bool, Option("--measured-only", help="Generate no colour.")] = False,
    only: Annotated[
        Path | None, Option(metavar="TILE", help="Write this tile alone, as it is among the others.")
    ] = None,
    by_tile: Annotated[
        bool, Option("--by-tile", help="Read, colour and write each tile by itself, with its neighbours as context.")
    ] = False,
    add_viewpoints: Annotated[
        bool, Option("--add-viewpoints", help="Also colour what the poses miss, as street always does.")
    ] = False,
    replace_intensity: Annotated[
        bool, Option("--replace-intensity", help="Write the edits into the measured intensity too.")
    ] = False,
    drop_removed: Annotated[
        bool, Option("--drop-removed", help="Leave out the points that edits remove, instead of flagging them.")
    ] = False,
    model: Model = None,
    device: Device = None,
    scheduler: Scheduler = None,
    scratch: ScratchFolder = None,
    of_edits: Given,
    of_look: Given,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Write a copy of a cloud with colour. Measured colour is kept, and the rest is generated."""
    from scanpaint.jobs.by_tile import TilesExported, export_by_tile
    from scanpaint.jobs.export import Exported, export_project

    if by_tile and only:
        raise ScanpaintError("Give either --by-tile or --only")

    def report(exported: Exported | TilesExported) -> None:
        first, *others = exported.paths
        notify(f"Wrote {first}{f' and {len(others):,} more' if others else ''}: {exported.summary()}")

    given: Given = {"from_photos": from_photos, "from_orthophoto": from_orthophoto, "measured_only": measured_only}
    given |= {"add_viewpoints": add_viewpoints, "replace_intensity": replace_intensity, "drop_removed": drop_removed}
    project = project_from(clouds, poses, of_cloud, of_poses, of_edits, model, output)
    project = replace(project, **{name: value for name, value in given.items() if value}, **of_look)
    with notices() as say, progress_bar() as progress:
        how: Given = {"months": months_from(month, project), "device": device, "scheduler": scheduler}
        how |= {"scratch_folder": scratch, "notify": say, "progress": progress}
        if by_tile:
            report(export_by_tile(project, output, **how))
        else:
            export_project(project, output, only=only, on_written=report, **how)


@with_groups(of_edits=edit_options, of_look=look_options, of_cloud=cloud_options)
def orthophoto(
    *,
    clouds: Clouds,
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUT", help="A .tif file, or for several months a folder.")
    ],
    month: Months = None,
    pixel_size: Annotated[
        float | None, Option(metavar="METRES", help="From 0.005 to 10.  [default: what suits]")
    ] = None,
    ground_only: Annotated[bool, Option("--ground-only", help="Look under crowns, roofs and vehicles.")] = False,
    model: Annotated[
        str | None, Option(metavar="NAME|FILE", help="[default: aerial, or with --pixel-size what suits the cloud]")
    ] = None,
    device: Device = None,
    scratch: ScratchFolder = None,
    of_edits: Given,
    of_look: Given,
    of_cloud: Given,
) -> None:
    """Generate a picture of a cloud from straight above, as a GeoTIFF."""
    from scanpaint.jobs.orthophoto import export_orthophotos

    project = replace(project_from(clouds, None, of_cloud, {}, of_edits, model, output), **of_look)
    months = months_from(month, project)
    with notices() as say, progress_bar() as progress:
        for path in export_orthophotos(
            project,
            output,
            months,
            clouds[0],
            pixel=pixel_size,
            ground_only=ground_only,
            device=device,
            scratch_folder=scratch,
            notify=say,
            progress=progress,
        ):
            notify(f"Wrote {path}")


def deliver(
    *,
    project: Annotated[Path, Argument(metavar="PROJECT", help="A .scanpaint project that lists deliverables.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the files.")],
    model: Model = None,
    device: Device = None,
    scheduler: Scheduler = None,
    scratch: ScratchFolder = None,
) -> None:
    """Write every deliverable that a project lists: pictures, plans, videos and clouds."""
    from scanpaint.jobs.deliver import deliver_project
    from scanpaint.project import project_file, read_project

    if not project_file([project]):
        raise ScanpaintError(f"{project}: give a .scanpaint project, which the window saves with its deliverables")
    saved = read_project(project)
    with notices() as say, progress_bar() as progress:
        paths = deliver_project(
            replace(saved, model=model or saved.model),
            output,
            device=device,
            scheduler=scheduler,
            scratch_folder=scratch,
            on_written=lambda path: notify(f"Wrote {path}"),
            notify=say,
            progress=progress,
        )
    notify(f"Delivered {counted(len(paths), 'file')} to {output}")


@with_groups(of_cloud=cloud_options, of_poses=pose_options)
def pairs(
    *,
    clouds: Clouds,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The folder for the dataset.")],
    poses: Poses = None,
    scheduler: Scheduler = None,
    scratch: ScratchFolder = None,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Write each camera's distance and reflectance images, as a dataset for `train`. Run it again to resume."""
    from scanpaint.jobs.pairs import write_pairs

    project = project_from(clouds, poses, of_cloud, of_poses)
    with notices() as say, progress_bar() as progress:
        written = write_pairs(
            project, output, scheduler=scheduler, scratch_folder=scratch, notify=say, progress=progress
        )
    kept = f", and kept {written.kept:,} from an earlier run" if written.kept else ""
    notify(f"Wrote {counted(written.made, 'view')} to {output}{kept}")


@with_groups(of_edits=edit_options, of_look=look_options, of_cloud=cloud_options, of_poses=pose_options)
def dataset(
    *,
    clouds: Annotated[list[Path], Argument(metavar="CLOUD", help="A labelled cloud, its tiles or a project.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder for the dataset.")],
    poses: Poses = None,
    labels: Annotated[str, Option(metavar="NAME", help="The dimension that holds the labels.")] = "classification",
    month: Months = None,
    model: Model = None,
    device: Device = None,
    of_edits: Given,
    of_look: Given,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Export generated pictures with label images, to train a segmenter on."""
    from scanpaint.io.files import atomic_folder
    from scanpaint.jobs.label_dataset import write_label_dataset
    from scanpaint.project.opening import open_project

    project = replace(project_from(clouds, poses, of_cloud, of_poses, of_edits, model), **of_look)
    months = months_from(month, project)
    with atomic_folder(output) as folder, notices() as say, progress_bar() as progress:
        opened = open_project(project, device=device, notify=say, progress=progress)
        count = write_label_dataset(opened, folder, months, labels, say, progress)
    notify(f"Wrote {counted(count, 'picture')} with labels to {output}")


def project_from(
    sources: list[Path],
    poses: Path | None,
    of_cloud: Given,
    of_poses: Given,
    of_edits: Given | None = None,
    model: str | None = None,
    output: Path | None = None,
) -> "Project":
    """The project that a command's arguments describe. The threshold comes before its edits, and `--edits` after them.

    A project does not know which files it and its edits came from, so `output` is checked against those here.
    """
    from scanpaint.edits import PAPER_THRESHOLD
    from scanpaint.io.files import check_outputs
    from scanpaint.project import project_of
    from scanpaint.project.edit_files import with_edit_files

    styles = (of_edits or {}).get("styles")
    edits, without, threshold = ((of_edits or {}).get(name) or () for name in ("edits", "without", "threshold"))
    if output and output.is_file():
        check_outputs([output], [*sources, *edits, *filter(None, [styles])])
    project = project_of(sources).with_options(poses, of_cloud, of_poses)
    project = with_edit_files(project, edits, styles, notify)
    first = [PAPER_THRESHOLD] if threshold else []
    project = replace(project, edits=(*first, *project.edits), model=model or project.model)
    return project.without(*without)


def months_from(names: list[str] | None, project: "Project") -> list[float | None]:
    """Each month that was given, once; or else the project's."""
    return list(dict.fromkeys(map(parse_season, names))) if names else [project.month]
