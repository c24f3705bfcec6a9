"""`aerial augment`: doubling a detection dataset with a generated image, with new boxes, for each training image."""

import shutil
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw
from scipy.cluster.vq import kmeans2
from torch import Tensor

from scanpaint.datasets.images import to_image, to_tensor
from scanpaint.errors import ScanpaintError
from scanpaint.image_translation.boxes import BoxDataset, Boxes, GeneratedImage, LabelledImage
from scanpaint.image_translation.dataset_files import read_image
from scanpaint.image_translation.examples import box_mask, draw_boxes, edge_map, inpainting_input
from scanpaint.image_translation.labels import read_boxes
from scanpaint.image_translation.translator import Modality, Translator
from scanpaint.io.files import atomic_folder, folded
from scanpaint.io.images import MARKABLE_SUFFIXES, write_image
from scanpaint.progress import Progress
from scanpaint.provenance import Provenance
from scanpaint.raster.filters import box_blur

GENERATED = "-generated"  # ends the stem of each new image
_PASTED = Provenance(
    notice="Objects of other pictures were pasted into it. It is no photograph.",
    model="copy-paste",
    licence="That of the dataset",
)
_ADDED_OBJECTS = 6  # in a real background, at most
_DONORS = 5  # a new object takes the edges of one of this many real ones, the nearest in size
_DONOR_MARGIN = 12  # pixels around a donor, which its edge map depends on
_MAX_CLUSTERS, _MIN_CLUSTER_SIZE = 8, 8  # of k-means, for each class
_PLACEMENT_TRIES = 30  # before a box is given up
_FLIPS = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [3, 2, 1, 0], [2, 3, 0, 1]])  # as orders of a box's corners
_UNIT_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def augment(
    data: Path, target: Path, translator: Translator | None, held_out: Sequence[str], seed: int, progress: Progress
) -> int:
    """Write a copy of the dataset, with the generated images added, to `target`. Returns their number.

    With no translator, real objects are pasted as they are: the baseline that a generator must beat.
    """
    card = translator.card if translator else None
    if card and not card.task.has_boxes:
        raise ScanpaintError(f"{card.name}: it is a model for {card.task}; give one for boxes-to-rgb or objects-to-rgb")
    source = read_boxes(data, held_out, card.held_out if card else ())
    images = source.training_images()
    synthesizer = _Synthesizer(translator, source, np.random.default_rng(seed))
    if target.resolve().is_relative_to(source.root.resolve()):
        raise ScanpaintError(f"{target}: give a folder outside the dataset")
    with atomic_folder(target) as root:
        progress("Copying the dataset", 0)
        shutil.copytree(source.root, root, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for folder in (root, *(path for path in root.rglob("*") if path.is_dir())):
            folder.chmod(folder.stat().st_mode | 0o700)  # the original may be read-only
        copy = read_boxes(root)
        copies = {image.path.relative_to(root): image for image in copy.images}
        stems = {folded(str(image.path.with_suffix(""))) for image in copy.images}  # label files go by the stem
        generated = []
        for index, real in enumerate(images):
            progress("Generating pictures", index / len(images))
            copied = copies[real.path.relative_to(source.root)]
            path = copied.path.with_stem(copied.path.stem + GENERATED)
            if path.suffix.lower() not in MARKABLE_SUFFIXES:
                path = path.with_suffix(".png")
            if path.exists() or folded(str(path.with_suffix(""))) in stems:
                raise ScanpaintError(f"{data}: it has a picture {path.stem} already. Has it been augmented before?")
            fake, boxes = synthesizer.generate(real)
            write_image(path, to_image(fake), translator.provenance if translator else _PASTED)
            generated.append(GeneratedImage(copied, path, boxes, keeps_real=synthesizer.keeps_real))
        copy.add_labels(generated)
    return len(generated)


class _Synthesizer:
    """Makes an image whole from new boxes, or adds objects to a real one: a learned copy-paste augmentation."""

    def __init__(self, translator: Translator | None, dataset: BoxDataset, rng: np.random.Generator) -> None:
        self._translator = translator
        self._rng = rng
        self._sampler = BoxSampler(dataset.training_images(), rng)
        self.keeps_real = not translator or translator.card.task.modality == Modality.OBJECTS
        card = translator.card if translator else None
        self._names = card.names if card else dataset.names
        self._class_map = dataset.class_map(self._names, card.name if card else "")
        self._donors: dict[int, list[tuple[Path, np.ndarray]]] = defaultdict(list)
        for image in dataset.training_images():
            for label, corners in zip(*image.boxes, strict=True):
                self._donors[label].append((image.path, corners))
        self._donor_sizes = {
            label: box_shapes(np.array([corners for _, corners in own]))[:, :2] for label, own in self._donors.items()
        }

    def generate(self, real: LabelledImage) -> tuple[Tensor, Boxes]:
        """A new image of the real one's size, and its new boxes."""
        seed = int(self._rng.integers(1 << 31))
        if self._translator and not self.keeps_real:
            boxes = self._sampler.sample(real.boxes.classes, real.size, Boxes.of([]))
            return self._translator(self._draw(boxes, real.size), seed), boxes
        # Half are of the classes that belong in this place, and half of any, which helps the rare ones.
        classes = [self._rng.choice(pool, _ADDED_OBJECTS // 2) for pool in (real.boxes.classes, self._sampler.classes)]
        boxes = self._sampler.sample(np.concatenate(classes), real.size, real.boxes)
        background = to_tensor(read_image(real.path))
        drawn = self._draw(boxes, real.size)
        if self._translator:
            fake = self._translator(
                inpainting_input(drawn, background, self._donated(boxes, real.size, edge_map)), seed
            )
        else:
            fake = self._donated(boxes, real.size, torch.clone, background)
        inside = box_mask(drawn)
        return background.lerp(fake, inside * box_blur(inside, 1)), boxes

    def _draw(self, boxes: Boxes, size: tuple[int, int]) -> Tensor:
        return draw_boxes(boxes.relabelled(self._class_map), size, len(self._names))

    def _donated(
        self, boxes: Boxes, size: tuple[int, int], take: Callable[[Tensor], Tensor], under: Tensor | None = None
    ) -> Tensor:
        """An image in which each box holds what is taken from a real object of its class and size, warped to fit."""
        canvases = [Image.new("F", size)] if under is None else [Image.fromarray(one.numpy()).copy() for one in under]
        for label, corners, shape in zip(*boxes, box_shapes(boxes.corners)[:, :2], strict=True):
            nearest = np.square(self._donor_sizes[label] - shape).sum(1).argsort()[:_DONORS]
            path, donor = self._donors[label][self._rng.choice(nearest)]
            left, top = (donor.min(0) - _DONOR_MARGIN).clip(0).astype(int)
            right, bottom = donor.max(0).astype(int) + _DONOR_MARGIN
            flipped = donor[self._rng.choice(_FLIPS)] - (left, top)
            affine = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), flipped)[0]
            mask = Image.new("1", size)
            ImageDraw.Draw(mask).polygon(corners.ravel().tolist(), 1)
            for canvas, channel in zip(
                canvases, take(to_tensor(read_image(path)[top:bottom, left:right])), strict=True
            ):
                warp = size, Image.Transform.AFFINE, affine.T.ravel(), Image.Resampling.BICUBIC
                canvas.paste(Image.fromarray(channel.numpy()).transform(*warp), mask=mask)
        return torch.tensor(np.stack([np.asarray(canvas) for canvas in canvases]))


def box_shapes(corners: np.ndarray) -> np.ndarray:
    """(N, 4) features of boxes: the logarithms of both sides, and the cosine and sine of twice the angle."""
    first, second = ((corners[:, side + 1] - corners[:, side]) @ [1, 1j] for side in (0, 1))
    angle = 2 * np.angle(first)
    return np.column_stack([np.log(np.abs([first, second]).T + 1e-3), np.cos(angle), np.sin(angle)])


class BoxSampler:
    """New boxes from k-means clusters of each class's position, size and angle, drawn equally often as in the paper."""

    def __init__(self, images: Sequence[LabelledImage], rng: np.random.Generator) -> None:
        classes = np.concatenate([image.boxes.classes for image in images])
        positions = np.concatenate([image.boxes.corners.mean(1) / image.size for image in images])
        features = np.hstack([positions, np.concatenate([box_shapes(image.boxes.corners) for image in images])])
        self._rng = rng
        self.classes = np.unique(classes).tolist()
        self._clusters = {label: self._cluster(features[classes == label]) for label in self.classes}

    def sample(self, classes: np.ndarray, size: tuple[int, int], obstacles: Boxes) -> Boxes:
        """A box for each of the classes that there is room for, clear of each other and of the obstacles."""
        boxes = []
        taken = obstacles.bounds
        for label in np.unique(classes).tolist():
            clusters = self._clusters[label]
            shape = clusters[self._rng.integers(len(clusters))][:, 2:]  # in one image, a class has about one size
            for _ in range(np.count_nonzero(classes == label)):
                if (corners := self._free_box(clusters, shape, size, taken)) is not None:
                    boxes.append((label, corners))
                    taken = np.vstack([taken, [*corners.min(0), *corners.max(0)]])
        return Boxes.of(boxes)

    def _cluster(self, features: np.ndarray) -> list[np.ndarray]:
        """Each cluster's mean and standard deviation, as (2, 6)."""
        members = np.zeros(len(features))
        if (count := min(_MAX_CLUSTERS, len(np.unique(features, axis=0)) // _MIN_CLUSTER_SIZE)) > 1:
            with warnings.catch_warnings(action="ignore"):  # of clusters that end up empty
                _, members = kmeans2(features, count, minit="++", seed=self._rng)
        groups = (features[members == cluster] for cluster in np.unique(members))
        return [np.stack([group.mean(0), group.std(0)]) for group in groups]

    def _free_box(
        self, clusters: list[np.ndarray], shape: np.ndarray, size: tuple[int, int], taken: np.ndarray
    ) -> np.ndarray | None:
        for _ in range(_PLACEMENT_TRIES):
            position, spread = clusters[self._rng.integers(len(clusters))][:, :2]
            first, second, cosine, sine = self._rng.normal(shape[0], shape[1] * [0.5, 0.5, 1, 1])
            rotated = (_UNIT_SQUARE * np.exp([first, second])) @ [1, 1j] * np.exp(0.5j * np.arctan2(sine, cosine))
            corners = np.column_stack([rotated.real, rotated.imag]) + self._rng.normal(position, spread + 0.1) * size
            low, high = corners.min(0), corners.max(0)
            overlaps = ((low < taken[:, 2:]) & (high > taken[:, :2])).all(1)
            if (low >= 0).all() and (high <= size).all() and not overlaps.any():
                return corners
        return None
