"""`aerial evaluate --augmented`, the paper's experiment: does a detector's mAP gain from generated images?"""

import hashlib
import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from scanpaint.datasets.images import to_tensor
from scanpaint.errors import ScanpaintError, needing_extra, parsing
from scanpaint.image_translation.augment import GENERATED
from scanpaint.image_translation.boxes import BoxDataset, LabelledImage
from scanpaint.image_translation.dataset_files import read_image
from scanpaint.image_translation.detector import Detections, train_detector
from scanpaint.image_translation.labels import read_boxes
from scanpaint.io.images import is_generated
from scanpaint.progress import Progress
from scanpaint.training.loop import Schedule


def run_experiment(
    data: Path,
    augmented: Sequence[Path],
    held_out: Sequence[str],
    schedule: Schedule,
    seeds: int,
    progress: Progress,
    *,
    all_layers: bool = False,
) -> dict[str, Any]:
    """The mAP of detectors trained on each dataset (an arm) with equal steps and seeds, on the real test split."""
    with needing_extra("aerial"):
        import pycocotools  # noqa: F401 - missed now, not after the training

    real = read_boxes(data, held_out)
    labelled = {image.path.parent for image in real.images if len(image.boxes.classes)}  # DOTA's test split is not
    tests = [image for image in real.images if image.is_held_out and image.path.parent in labelled]
    if not (tests := [image for image in tests if not is_generated(image.path)]):
        raise ScanpaintError(f"{data}: it has no val or test split with boxes. Name one with --hold-out")
    datasets = {"real": real}
    for path in augmented:
        name = "./real" if path == Path("real") else str(path)
        datasets[name] = _without_leaks(read_boxes(path, inherited=held_out), real, tests)
    arms: dict[str, dict[str, Any]] = {}
    for name, dataset in datasets.items():
        images = dataset.training_images()
        runs = []
        for seed in range(schedule.seed, schedule.seed + seeds):
            seeded = schedule.model_copy(update={"seed": seed})
            detector = train_detector(
                images, len(real.names), seeded, all_layers, f"Detector on {name}, seed {seed}", progress
            )
            detections = [detector.detect(to_tensor(read_image(image.path))) for image in tests]
            runs.append(average_precision(detections, tests, real.names))
        scores = [run["map50"] for run in runs]
        mean = float(np.mean(scores))
        deviation = float(np.std(scores, ddof=1)) if seeds > 1 else None
        gain = mean - arms["real"]["map50"] if arms else 0.0
        arms[name] = {"pictures": len(images), "runs": runs, "map50": mean, "deviation": deviation, "gain": gain}
    return {"steps": schedule.steps, "test_pictures": len(tests), "arms": arms}


def _without_leaks(dataset: BoxDataset, real: BoxDataset, tests: Sequence[LabelledImage]) -> BoxDataset:
    """The dataset, if it has the real classes and trains on no test image, nor on one generated from a test image."""
    if dataset.names != real.names:
        raise ScanpaintError(f"{dataset.root}: its classes are not those of {real.root}")
    stems = {image.path.relative_to(real.root).with_suffix("") for image in tests}
    digests = {_digest(image.path) for image in tests}
    for image in dataset.images:
        path = image.path.relative_to(dataset.root)
        if path.stem.endswith(GENERATED) and path.with_name(path.stem.removesuffix(GENERATED)) in stems:
            raise ScanpaintError(f"{image.path}: it was made from a test picture. Augment with this --hold-out")
        if not image.is_held_out and _digest(image.path) in digests:
            raise ScanpaintError(f"{image.path}: it is a test picture, and would be trained on")
    return dataset


def _digest(path: Path) -> bytes:
    with parsing(path):
        return hashlib.sha256(path.read_bytes()).digest()


def _coco_rows(image: int, classes: np.ndarray, bounds: np.ndarray, scores: np.ndarray | float) -> np.ndarray:
    """An image's boxes as pycocotools loads them: image, left, top, width, height, score and class."""
    left, top, right, bottom = bounds.T
    return np.column_stack(np.broadcast_arrays(image, left, top, right - left, bottom - top, scores, classes))


def average_precision(
    detections: Sequence[Detections], truth: Sequence[LabelledImage], names: Sequence[str]
) -> dict[str, Any]:
    """COCO's mAP at IoU 0.5 and over 0.5 to 0.95, and each class's AP at 0.5, for the classes in the truth."""
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    real = [_coco_rows(n, one.boxes.classes, one.boxes.bounds, 1) for n, one in enumerate(truth)]
    pred = [_coco_rows(n, *one) for n, one in enumerate(detections)]
    images, categories = ([{"id": n} for n in range(len(items))] for items in (truth, names))
    with redirect_stdout(io.StringIO()):
        coco = COCO()
        coco.dataset = {"info": {}, "images": images, "categories": categories}
        coco.createIndex()
        evaluation = COCOeval(coco.loadRes(np.vstack(real)), coco.loadRes(np.vstack(pred)), "bbox")
        evaluation.params.areaRng, evaluation.params.areaRngLbl = evaluation.params.areaRng[:1], ["all"]
        evaluation.evaluate()
        evaluation.accumulate()
    precision = evaluation.eval["precision"][:, :, :, 0, -1].mean(1)  # by IoU and class
    present = np.flatnonzero(precision[0] >= 0)
    classes = {names[label]: float(precision[0, label]) for label in present.tolist()}
    return {"map50": precision[0, present].mean(), "map": precision[:, present].mean(), "classes": classes}
