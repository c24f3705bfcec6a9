"""Scoring a model's pictures and export against the photos of the same views."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from scanpaint.cloud.scene import Scene
from scanpaint.datasets.images import to_tensor
from scanpaint.datasets.index import CloudFiles, PhotoFrame, PhotoView, views_of
from scanpaint.datasets.pairs import is_pair
from scanpaint.evaluation import measures
from scanpaint.evaluation.clouds import exported_colours, without_classes
from scanpaint.evaluation.likeness import PatchFeatures, likeness
from scanpaint.evaluation.segmenters import Segmenter
from scanpaint.evaluation.visible_points import Ratio, VisiblePoints
from scanpaint.generator import Generator
from scanpaint.generator.temporal import TemporalFilter
from scanpaint.io.clouds.read import read_cloud
from scanpaint.months import NAMES
from scanpaint.pretrained.inception import Inception
from scanpaint.progress import Progress
from scanpaint.raster import rasterize

MAIN_CLASSES = ("road", "building", "vegetation", "car")


class Scores(BaseModel):
    """The scores of a group of frames. One is None where there is too little to measure it on."""

    frames: int
    fid: float | None
    kid: float | None
    ms_ssim: float
    mean_iou: float | None
    """The mean over MAIN_CLASSES, or over all if the segmenter has none of those."""
    iou: dict[str, float]
    cars_found: float | None
    """The share of the photos' car pixels that are read as car in the generated images."""
    likeness: float | None = None
    markings: float | None = None
    false_markings: float | None = None
    flicker: float | None = None
    video_flicker: float | None = None
    export_likeness: float | None = None
    export_markings: float | None = None
    export_false_markings: float | None = None
    preview_distance: float | None = None


@dataclass(frozen=True)
class ReportFigure:
    """The photo and the generated image of a view, with the segmenter's cars in each."""

    name: str
    images: tuple[np.ndarray, np.ndarray]
    cars: list[np.ndarray]
    export: np.ndarray
    """The exported cloud, drawn from the same camera."""


@dataclass(frozen=True)
class Comparison:
    campaign: str
    month: str
    features: tuple[Tensor, Tensor]
    ms_ssim: float
    confusion: np.ndarray
    ratios: dict[str, Ratio]
    """By the name of their field in `Scores`."""


class Evaluator:
    """Compares generated images with photos, and pools the comparisons into scores."""

    def __init__(self, segmenter: Segmenter | None, dino: PatchFeatures, device: torch.device) -> None:
        self._dino = dino
        self._segmenter = segmenter
        self._classes = segmenter.classes if segmenter else ()
        self._inception = Inception(device)

    def compare(self, view: PhotoView, image: np.ndarray, colours: np.ndarray) -> tuple[Comparison, ReportFigure]:
        """How like the photo the generated image is, and the export whose `colours` the scene's points have."""
        pair = view.photo, image
        real, fake = map(to_tensor, pair)
        is_covered = view.raster.filled.valid.cpu() > 0.8
        features = self._features(real, is_covered), self._features(fake, is_covered)
        patches = [self._dino(one) for one in pair]
        labels = list(map(self._segmenter, pair, patches)) if self._segmenter else []
        counts = np.zeros((0, 0), int)
        if labels:
            has_point = view.raster.filled.index >= 0
            counts = measures.confusion(labels[0][has_point], labels[1][has_point], len(self._classes))
        cars = [one == self._classes.index("car") for one in labels if "car" in self._classes]
        frame = view.frame
        campaign = "/".join(frame.campaign.resolve().parent.parts[-2:])
        month = NAMES[int(frame.local_month(view.raster.scene) - 0.5)] if frame.is_dated else "undated"
        ratios, export = self._ratios(view, image, colours, patches)
        figure = ReportFigure(f"{frame.campaign.parent.name}/{frame.camera.name}", pair, cars, export)
        return Comparison(campaign, month, features, measures.ms_ssim(real, fake), counts, ratios), figure

    def _ratios(
        self, view: PhotoView, image: np.ndarray, colours: np.ndarray, patches: list[Tensor]
    ) -> tuple[dict[str, Ratio], np.ndarray]:
        """The figures that picture and export both have, and the image of the export."""
        seen, background = VisiblePoints.of(view.raster), view.photo.mean((0, 1))
        export = seen.drawn(colours[seen.points], background)
        ratios = {"preview_distance": Ratio(seen.distance(seen.drawn(image[seen.pixels], background), export))}
        for prefix, shown, features in ("", image, patches[1]), ("export_", export, self._dino(export)):
            ratios[f"{prefix}likeness"] = Ratio(likeness(patches[0], features, view.raster.filled.index >= 0))
            ratios[f"{prefix}markings"], ratios[f"{prefix}false_markings"] = seen.markings(view.photo, shown)
        return ratios, export

    def scores(self, comparisons: Sequence[Comparison]) -> Scores:
        real, fake = (torch.cat(part) for part in zip(*(each.features for each in comparisons), strict=True))
        counts = np.sum([each.confusion for each in comparisons], 0)
        iou = measures.intersection_over_union(counts, self._classes)
        main = [iou[name] for name in MAIN_CLASSES if name in iou] or list(iou.values())
        cars = counts[car := self._classes.index("car")] if "car" in self._classes else np.zeros(1)
        sums = defaultdict[str, np.ndarray](lambda: np.zeros(2))
        for each in comparisons:
            for name, ratio in each.ratios.items():
                sums[name] += ratio
        return Scores(
            frames=len(comparisons),
            fid=measures.frechet_distance(real, fake) if len(real) > 1 else None,
            kid=measures.kernel_distance(real, fake) if len(real) > 1 else None,
            ms_ssim=float(np.mean([each.ms_ssim for each in comparisons])),
            mean_iou=float(np.mean(main)) if main else None,
            iou=iou,
            cars_found=float(cars[car] / cars.sum()) if cars.any() else None,
            **{name: part / whole for name, (part, whole) in sums.items() if whole},
        )

    def _features(self, image: Tensor, is_covered: Tensor) -> Tensor:
        shown = image.where(is_covered, 0.5)
        tiles = [shown[:, rows, columns] for rows, columns in measures.covered_squares(is_covered.numpy())]
        return self._inception(torch.stack(tiles)) if tiles else torch.empty(0, 2048)


def compare_frames(
    frames: Sequence[PhotoFrame], generator: Generator, evaluator: Evaluator, progress: Progress
) -> Iterator[tuple[Comparison, ReportFigure]]:
    """Each frame's picture, export and next picture, generated for its photo's month and compared."""

    @lru_cache(1)  # frames come cloud by cloud
    def export(scene: Scene, month: float) -> np.ndarray:
        return exported_colours(scene, generator, month)

    for view in views_of(frames, generator.device, "Scoring", progress, _read_without_classes):
        scene, seen = view.raster.scene, VisiblePoints.of(view.raster)
        if not len(seen.points):
            continue
        month = view.frame.local_month(scene)
        image = generator.render(view.raster, month)
        comparison, figure = evaluator.compare(view, image, export(scene, month))
        later = rasterize(scene, seen.next_camera(), generator.device)
        later_image, steadied = generator.render(later, month), TemporalFilter()
        steadied(view.raster, image)
        for name, shown in ("flicker", later_image), ("video_flicker", steadied(later, later_image)):
            comparison.ratios[name] = seen.flicker(image, VisiblePoints.of(later), shown)
        yield comparison, figure


def _read_without_classes(files: CloudFiles) -> Scene:
    return without_classes(files.read() if is_pair(files.paths[0]) else read_cloud(files.paths, files.options))
