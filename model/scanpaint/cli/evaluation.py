"""`scanpaint evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from scanpaint.cli.options import Device, Given, Model, Poses, cloud_options, pose_options, with_groups
from scanpaint.cli.terminal import notify, progress_bar


@with_groups(of_cloud=cloud_options, of_poses=pose_options)
def evaluate(
    *,
    data: Annotated[list[Path], Argument(help="Folders with a transforms.json and photos, or labelled clouds.")],
    poses: Poses = None,
    model: Model = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Also write an HTML page with pictures.")] = None,
    segmenter: Annotated[
        str | None, Option(metavar="NAME", help="A Hugging Face model.  [default: a probe on DINOv2]")
    ] = None,
    device: Device = None,
    of_cloud: Given,
    of_poses: Given,
) -> None:
    """Score a model against the photos of the frames marked val or test, or against clouds' labels."""
    from scanpaint import ScanpaintError
    from scanpaint.datasets.index import DatasetSpec
    from scanpaint.evaluation import scoring
    from scanpaint.evaluation.report import as_text, score_tables, write_report
    from scanpaint.io.files import check_outputs

    if report and not (report.suffix.lower() in (".html", ".htm") and report.parent.is_dir()):
        raise ScanpaintError(f"{report}: the report must be an .html file in a folder that exists")
    check_outputs([report] if report else [], [*data, *filter(None, [poses])])
    with progress_bar() as progress:
        given = DatasetSpec.given(data, poses, of_cloud, of_poses)
        evaluation, figures = scoring.evaluate(given, model, device, segmenter, notify, progress)
    tables = "\n\n".join(map(as_text, score_tables(evaluation)))
    print(evaluation.model_dump_json(indent=2) if as_json else tables)
    if report:
        write_report(report, evaluation, figures)
