"""`scanpaint orthophoto`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scanpaint.cli.options import Device, Edits, Given, Month, ScratchFolder, Threshold, cloud_options, with_groups
from scanpaint.cli.startup import quick_imports
from scanpaint.cli.terminal import notify, notify_all, progress_bar


@with_groups(of_cloud=cloud_options)
def orthophoto(
    *,
    clouds: Annotated[list[Path], Argument(metavar="CLOUD", help="A cloud, its tiles, a folder or a project.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="A .tif file.")],
    month: Month = None,
    edits: Edits = None,
    threshold: Threshold = False,
    model: Annotated[str | None, Option(metavar="NAME|FILE", help="An aerial model.  [default: aerial]")] = None,
    device: Device = None,
    scratch: ScratchFolder = None,
    of_cloud: Given,
) -> None:
    """Generate a picture of a cloud from straight above, as a GeoTIFF."""
    with quick_imports():
        from scanpaint import load_generator
        from scanpaint.cli.job import project_from
        from scanpaint.cluster import workplace
        from scanpaint.project.opening import AERIAL_MODEL, cloud_of
        from scanpaint.project.orthophoto import check_orthophoto, write_orthophoto

    project = project_from(clouds, None, of_cloud, {}, month=month, edits=edits, threshold=threshold, model=model)
    generator, notices = load_generator(project.model or AERIAL_MODEL, device), list[str]()
    check_orthophoto(output, generator)
    with workplace(scratch or output.parent, None) as (arrays, _), progress_bar() as progress:
        cloud = cloud_of(project, notices.append, progress, arrays)
        write_orthophoto(output, cloud, generator, project.month, project.edits, project.export_box, progress)
    notify_all(notices)
    notify(f"Wrote {output}")
