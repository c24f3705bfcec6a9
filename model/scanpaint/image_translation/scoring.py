"""`aerial evaluate --model`: scoring a translator, or a generator for airborne clouds, on held-out data."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from scanpaint.cloud.options import CloudOptions
from scanpaint.colourize import colourize_cloud
from scanpaint.datasets.images import to_image, to_tensor
from scanpaint.datasets.index import CloudFiles
from scanpaint.errors import ScanpaintError
from scanpaint.evaluation import measures
from scanpaint.generator import Generator, load_generator
from scanpaint.generator.model_file import GENERATING, Card, read_card
from scanpaint.image_translation.boxes import LabelledImage
from scanpaint.image_translation.cloud_maps import Cover, MapImage
from scanpaint.image_translation.dataset_files import check_patterns, read_image
from scanpaint.image_translation.examples import box_mask, draw_boxes, edge_map, inpainting_input
from scanpaint.image_translation.labels import read_boxes
from scanpaint.image_translation.maps import MapFiles, find_clouds, find_maps
from scanpaint.image_translation.translator import Modality, Translator
from scanpaint.io.images import is_generated
from scanpaint.progress import Progress
from scanpaint.training.loop import Notify

Metrics = dict[str, Any]
PredAndTruth = tuple[np.ndarray, np.ndarray]
Entry = TypeVar("Entry", LabelledImage, MapFiles)
_MAX_SCORED_POINTS = 2_000_000  # of one cloud


def score_model(
    data: Sequence[Path], model: str, held_out: Sequence[str], device: str | None, notify: Notify, progress: Progress
) -> Metrics:
    if read_card(model, Card).task == GENERATING:
        generator = load_generator(model, device)
        clouds = find_clouds(data, held_out)
        check_patterns(held_out, ((files.path, files.root) for files in clouds))
        tests = [files for files in clouds if files.is_held_out or not held_out]
        return {files.place: _score_cloud(files.path, generator, progress) for files in tests}
    translator = Translator(model, device)
    card = translator.card
    if card.task.has_boxes:
        pairs = (pair for path in data for pair in _in_boxes(path, translator, held_out, notify, progress))
        return _colour_metrics(pairs)
    found = find_maps(data, card.task.modality, (*card.held_out, *held_out))
    check_patterns(held_out, ((files.path, files.root) for files in found))
    split = _test_split(found, lambda files: files.path if card.task.to_rgb else files.map, notify, progress)
    samples = (one for files in split for one in files.read(card) if card.encoding.is_valid(one.values).any())
    if (first := next(samples, None)) is None:
        raise ScanpaintError(f"{data[0]}: no pixel has a value to compare with")
    return _score_maps(chain([first], samples), translator)


def _score_cloud(path: Path, generator: Generator, progress: Progress) -> Metrics:
    """The error of the colours that would be exported, against the cloud's own."""
    cloud = CloudFiles((path,), CloudOptions()).read_coloured()
    assert cloud.rgb is not None
    step = len(cloud) // _MAX_SCORED_POINTS + 1
    return _colour_metrics(
        [(colourize_cloud(cloud, [], generator, replace_colour=True, progress=progress).rgb[::step], cloud.rgb[::step])]
    )


def _score_maps(samples: Iterable[MapImage], translator: Translator) -> Metrics:
    """The colour error of images, the IoU of classes, or each place's RMSE of heights."""
    card = translator.card

    def predict(sample: MapImage) -> PredAndTruth:
        valid = card.encoding.is_valid(sample.values)
        if card.task.to_rgb:
            return to_image(translator(card.encoding.encode(sample.values)))[valid], sample.image[valid]
        return card.encoding.decode(translator(to_tensor(sample.image)))[valid], sample.values[valid]

    if card.task.to_rgb:
        return _colour_metrics(map(predict, samples))
    if card.legend:
        names = card.legend.names
        confusion = np.sum([measures.confusion(truth, pred, len(names)) for pred, truth in map(predict, samples)], 0)
        iou = measures.intersection_over_union(confusion, names)
        return {"mean_iou": float(np.mean(list(iou.values()))), "iou": iou}
    places = defaultdict(list)
    for sample in samples:
        known = [layer[np.isfinite(sample.values)] for layer in (sample.cover, sample.has_changed) if layer is not None]
        places[sample.place].append([*predict(sample), *known])
    return {place: _height_metrics(*np.hstack(tiles)) for place, tiles in places.items()}


def _height_metrics(
    pred: np.ndarray, real: np.ndarray, cover: np.ndarray | None = None, has_changed: np.ndarray | None = None
) -> Metrics:
    """The errors of one place. For a cloud they are of what has not changed, and of its buildings and its trees."""
    if cover is None or has_changed is None:
        return measures.height_errors(pred, real)
    agrees = has_changed == 0
    metrics: Metrics = measures.height_errors(pred[agrees], real[agrees])
    constant = real[agrees].mean()
    for kind in (Cover.BUILDINGS, Cover.TREES):
        if (members := agrees & (cover == kind)).any():
            rmse, of_constant = (float(np.std(one - real[members], mean=0)) for one in (pred[members], constant))
            metrics[kind.name.lower()] = {
                "rmse": rmse,
                "ratio_to_constant": rmse / of_constant if of_constant else None,
            }
    return metrics | {"changed": float(has_changed.mean()), "with_changes": measures.height_errors(pred, real)}


def _test_split(
    entries: Sequence[Entry], truth: Callable[[Entry], Path | None], notify: Notify, progress: Progress
) -> Iterator[Entry]:
    """The held-out entries, or else all; but none whose `truth` is a file that scanpaint generated."""
    if not (tests := [entry for entry in entries if entry.is_held_out]):
        notify("Nothing is held out, so all is scored. That flatters a model that was trained on it")
    for index, entry in enumerate(tests or entries):
        progress("Scoring", index / len(tests or entries))
        if (path := truth(entry)) and is_generated(path):
            notify(f"{path}: it is generated, so it is not scored")
        else:
            yield entry


def _in_boxes(
    data: Path, translator: Translator, held_out: Sequence[str], notify: Notify, progress: Progress
) -> Iterator[PredAndTruth]:
    """Each test image's generated and real pixels within its boxes."""
    card = translator.card
    dataset = read_boxes(data, held_out, card.held_out)
    class_map = dataset.class_map(card.names, card.name)
    for labelled in _test_split(dataset.images, lambda image: image.path, notify, progress):
        image = read_image(labelled.path)
        real = to_tensor(image)
        drawn = draw_boxes(labelled.boxes.relabelled(class_map), labelled.size, len(card.names))
        source = inpainting_input(drawn, real, edge_map(real)) if card.task.modality == Modality.OBJECTS else drawn
        inside = box_mask(drawn)[0].bool().numpy()
        yield to_image(translator(source))[inside], image[inside]


def _colour_metrics(pairs: Iterable[PredAndTruth]) -> Metrics:
    rows = [(len(real), *measures.colour_errors(torch.tensor(fake), torch.tensor(real))) for fake, real in pairs]
    if not (rows := [row for row in rows if row[0]]):
        raise ScanpaintError("There is no pixel to compare")
    counts, *columns = np.array(rows).T
    error, baseline = (float(np.average(column, weights=counts)) for column in columns)
    return {"colour_error": error, "of_mean_colour": baseline, "ratio": error / baseline if baseline else None}
