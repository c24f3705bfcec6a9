"""`scanpaint render`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scanpaint.cli.options import Device, Edits, Model, Month, Poses, Threshold
from scanpaint.cli.terminal import notify, progress_bar


def render(
    output: Annotated[Path, Option("--output", "-o", help="The folder for the pictures.")],
    clouds: Annotated[list[Path] | None, Argument(help="A cloud or a project. Default: each frame's own.")] = None,
    poses: Poses = None,
    month: Month = None,
    edits: Edits = None,
    threshold: Threshold = False,
    model: Model = None,
    device: Device = None,
) -> None:
    """Generate a picture for each camera."""
    from scanpaint import load_generator, read_cloud, read_poses
    from scanpaint.camera.read import cameras_of
    from scanpaint.cli.job import project_from
    from scanpaint.files import make_folder
    from scanpaint.pictures import write_png
    from scanpaint.raster.views import rasters_of

    project = project_from(clouds or [], poses, month, edits, threshold, model)
    cameras, generator = read_poses(project.poses), load_generator(project.model, device)
    make_folder(output)
    with progress_bar() as progress:
        for paths in [project.clouds] if project.clouds else dict.fromkeys((c.cloud_path,) for c in cameras):
            cloud = read_cloud(paths, progress=progress)
            for raster in rasters_of(cloud, cameras_of(cloud, cameras), generator.device, notify, progress):
                picture = generator.render(raster, project.month, project.edits)
                write_png(output / f"{raster.camera.name}.png", picture, generator.provenance(project.month))
