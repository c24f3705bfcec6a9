"""An evaluation: a model's scores on the photographed frames and the labelled clouds of a dataset."""

from collections import defaultdict
from collections.abc import Callable, Sequence

from pydantic import BaseModel

from scanpaint.datasets.index import CloudFiles, DatasetIndex, DatasetSpec, index_dataset
from scanpaint.errors import ScanpaintError
from scanpaint.evaluation.clouds import CloudScores, mean_scores, read_labelled, score_cloud
from scanpaint.evaluation.frames import Evaluator, ReportFigure, Scores, compare_frames
from scanpaint.evaluation.likeness import PatchFeatures
from scanpaint.evaluation.segmenters import HubSegmenter, ProbeSegmenter, Segmenter, labelled_frames
from scanpaint.generator import Generator
from scanpaint.progress import Notify, Progress, silent
from scanpaint.project.opening import AERIAL_MODEL, STREET_MODEL, load_model

_REPORT_VIEWS = 12


class Evaluation(BaseModel):
    model: str = ""
    """Its name; two names if clouds of both kinds were each given their default."""
    segmenter: str | None = None
    total: Scores | None = None
    """Over all the frames, if there are any."""
    campaigns: dict[str, Scores] = {}
    months: dict[str, Scores] = {}
    cloud_mean: CloudScores | None = None
    clouds: dict[str, CloudScores] = {}


def evaluate(
    data: DatasetSpec,
    model: str | None = None,
    device: str | None = None,
    segmenter_name: str | None = None,
    notify: Notify = print,
    progress: Progress = silent,
) -> tuple[Evaluation, list[ReportFigure]]:
    """The scores of the frames marked val or test and of the clouds that have no poses, and a few views to show."""
    generators = {model: load_model(model, device, notify)} if model else {}

    def generator_for(is_airborne: bool) -> Generator:
        name = model or (AERIAL_MODEL if is_airborne else STREET_MODEL)
        if name not in generators:
            generators[name] = load_model(name, device, notify)
        return generators[name]

    dataset = index_dataset(data, notify)
    clouds = _score_clouds(dataset.unposed_clouds, generator_for, progress)
    evaluation, figures = Evaluation(), list[ReportFigure]()
    if dataset.frames:
        evaluation, figures = _score_frames(dataset, generator_for(False), segmenter_name, notify, progress)
    evaluation.model = " and ".join(generator.card.name for generator in generators.values())
    evaluation.clouds = clouds
    evaluation.cloud_mean = mean_scores(list(clouds.values())) if clouds else None
    return evaluation, figures


def _score_clouds(
    clouds: Sequence[CloudFiles], generator_for: Callable[[bool], Generator], progress: Progress
) -> dict[str, CloudScores]:
    """By file name, or by path where two have the same name."""
    paths = {files: files.paths[0] for files in clouds}
    names = [path.name for path in paths.values()]
    scores = {}
    for number, (files, path) in enumerate(paths.items()):
        progress("Scoring clouds", number / len(paths))
        labelled = read_labelled(files)
        name = path.name if names.count(path.name) == 1 else str(path)
        scores[name] = score_cloud(labelled, generator_for(labelled.scene.density.is_airborne))
    return scores


def _score_frames(
    dataset: DatasetIndex, generator: Generator, segmenter_name: str | None, notify: Notify, progress: Progress
) -> tuple[Evaluation, list[ReportFigure]]:
    frames = [frame for frame in dataset.frames if frame.is_held_out] or dataset.frames
    if not frames[0].is_held_out:
        notify("No frame is marked val or test, so all are scored. That flatters a model that was trained on them")
    dino = PatchFeatures(generator.device)
    segmenter: Segmenter | None = None
    if segmenter_name:
        segmenter = HubSegmenter(segmenter_name, generator.device)
    elif labelled := labelled_frames(dataset.training_frames, progress):
        segmenter = ProbeSegmenter(labelled, dino, generator.device, progress)
    else:
        notify("IoU is left out: no training frame has labels to fit a segmenter to. Name one with --segmenter")
    evaluator = Evaluator(segmenter, dino, generator.device)
    comparisons = []
    figures = []
    for number, (comparison, figure) in enumerate(compare_frames(frames, generator, evaluator, progress)):
        comparisons.append(comparison)
        if number % -(-len(frames) // _REPORT_VIEWS) == 0:
            figures.append(figure)
    if not comparisons:
        raise ScanpaintError("No camera sees any point of its cloud: are both in the same coordinates?")

    def scores_by(field: str) -> dict[str, Scores]:
        groups = defaultdict(list)
        for comparison in comparisons:
            groups[getattr(comparison, field)].append(comparison)
        return {name: evaluator.scores(group) for name, group in groups.items()}

    evaluation = Evaluation(
        segmenter=segmenter.name if segmenter else None,
        total=evaluator.scores(comparisons),
        campaigns=scores_by("campaign"),
        months=scores_by("month"),
    )
    return evaluation, figures
