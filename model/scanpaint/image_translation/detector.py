"""A one-stage, anchor-free detector in the manner of CenterNet: a heatmap of centres, and a box for each cell."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from scanpaint.datasets.images import to_tensor
from scanpaint.image_translation.boxes import LabelledImage
from scanpaint.image_translation.dataset_files import read_image
from scanpaint.image_translation.examples import colour_jitter, random_crop, resize_and_orient
from scanpaint.image_translation.networks import FeaturePyramid
from scanpaint.pretrained.backbones import ResNet
from scanpaint.progress import Progress
from scanpaint.runtime.devices import choose_device
from scanpaint.training.loop import Schedule, TrainingSetup, TrainState, collated, run_steps
from scanpaint.training.objectives.base import Losses, Objective
from scanpaint.training.trainer import Trainer

CELL = 8  # pixels: the stride of the output
_CROP_SIDE = 192  # pixels
_GRID = _CROP_SIDE // CELL
_BATCH_SIZE = 6
_BACKBONE_LEARNING_RATE = 2e-5  # low, since its batch normalisation is folded away
_MAX_SIDE = 1024  # pixels; a larger image is shrunk to this
_MAX_DETECTIONS = 100  # as many as COCO scores in one image


class Detections(NamedTuple):
    classes: np.ndarray
    bounds: np.ndarray
    scores: np.ndarray


class DetectorExample(NamedTuple):
    """A crop with its targets for each cell, or a batch of them."""

    image: Tensor
    heatmap: Tensor  # for each class, a Gaussian that is 1 in the cell of an object's centre
    sides: Tensor  # distances in cells to the left, top, right and bottom of the cell's object
    weight: Tensor  # of `sides` in the loss; it adds up to 1 over an object


class Detector(FeaturePyramid):
    def __init__(self, class_count: int) -> None:
        super().__init__(ResNet(3).pretrained(), ResNet.widths[1:3], 4 + class_count, 96)
        torch.nn.init.constant_(self.out.get_parameter("bias")[4:], -4)  # the prior: few cells hold an object

    def predict(self, images: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's `sides`, and the heatmap's logits."""
        pred = self(images)
        return 2 * pred[:, :4].clamp(max=5).exp(), pred[:, 4:]

    @torch.inference_mode()
    def detect(self, image: Tensor) -> Detections:
        """The boxes at the heatmap's local maxima, which need no further non-maximum suppression."""
        scale = min(1, _MAX_SIDE / max(image.shape))
        images = F.interpolate(image[None], scale_factor=scale, mode="area") if scale < 1 else image[None]
        sides, logits = (pred[0].cpu() for pred in self.predict(images.to(self.out.weight.device)))
        peaks = logits.sigmoid() * (logits == F.max_pool2d(logits, 3, 1, 1))
        scores, cells = peaks.flatten().topk(min(_MAX_DETECTIONS, peaks.numel()))
        classes, rows, columns = np.unravel_index(cells.numpy(), peaks.shape)
        centres = np.column_stack([columns, rows]) + 0.5
        bounds = np.tile(centres, 2) + sides.numpy()[:, rows, columns].T * (-1, -1, 1, 1)
        return Detections(classes, bounds * CELL / scale, scores.numpy())


class DetectorObjective(Objective):
    """CornerNet's focal loss on the heatmap (Law and Deng), and an IoU loss on the boxes."""

    def __init__(self, all_layers: bool = False) -> None:
        """Without `all_layers`, the backbone stays as it was pretrained."""
        super().__init__()
        self._all_layers = all_layers

    def optimizers(self, network: nn.Module, precision: torch.dtype) -> list[torch.optim.Optimizer]:
        of_head = super().optimizers(network, precision)
        if not self._all_layers:
            return of_head
        backbone = network.get_submodule("backbone").requires_grad_(True)
        return [*of_head, torch.optim.Adam(backbone.parameters(), _BACKBONE_LEARNING_RATE, fused=True)]

    def forward(self, network: Detector, batch: DetectorExample) -> Losses:
        sides, logits = network.predict(batch.image)
        prob = logits.sigmoid()
        is_centre = batch.heatmap == 1
        positives = (1 - prob) ** 2 * F.softplus(-logits) * is_centre
        negatives = prob**2 * F.softplus(logits) * (1 - batch.heatmap) ** 4
        pred, real, shared = (_area(box) for box in (sides, batch.sides, sides.minimum(batch.sides)))
        iou_loss = -2 * ((shared / (pred + real - shared) + 1e-3).log() * batch.weight[:, 0]).sum()
        objects = is_centre.sum().clamp(min=1)
        return {"focal": (positives + negatives).sum() / objects, "iou": iou_loss / objects}


def _area(sides: Tensor) -> Tensor:
    return (sides[:, 0] + sides[:, 2]) * (sides[:, 1] + sides[:, 3])  # a CUDA graph cannot capture `prod`'s gradient


def train_detector(
    images: Sequence[LabelledImage],
    class_count: int,
    schedule: Schedule,
    all_layers: bool,
    stage: str,
    progress: Progress,
) -> Detector:
    def examples(rng: np.random.Generator) -> list[DetectorExample]:
        return [detector_example(images[n], class_count, rng) for n in rng.integers(len(images), size=_BATCH_SIZE)]

    torch.manual_seed(schedule.seed)
    setup = TrainingSetup(Detector(class_count), DetectorObjective(all_layers), collated(examples), lr_scale=2)
    trainer = Trainer(setup.network, setup.objective, choose_device(schedule.device))
    state = TrainState()
    for _ in run_steps(setup, trainer, schedule, state):
        progress(stage, state.fraction_done(schedule))
    assert isinstance(trainer.ema, Detector)
    return trainer.ema


def detector_example(labelled: LabelledImage, class_count: int, rng: np.random.Generator) -> DetectorExample:
    """A random crop, with the usual augmentation: scale, flips, rotations and colour."""
    side = round(_CROP_SIDE * max(1, max(labelled.size) / _MAX_SIDE))
    orientation = int(rng.integers(8))
    for _ in range(3):  # most crops should have an object
        rows, columns = crop = random_crop(labelled.size[::-1], side, (0.8, 1.25), rng)
        bounds = (labelled.boxes.bounds - (columns.start, rows.start) * 2) * _GRID / (rows.stop - rows.start)
        centres = (bounds[:, :2] + bounds[:, 2:]) / 2
        if len(inside := np.flatnonzero(((centres >= 0) & (centres < _GRID)).all(1))):
            break
    image = resize_and_orient(to_tensor(read_image(labelled.path)[crop]), crop, _CROP_SIDE, orientation)
    targets = _targets(labelled.boxes.classes[inside], _orient(bounds[inside], orientation), class_count)
    return DetectorExample(colour_jitter(image, rng), *targets)


def _orient(bounds: np.ndarray, orientation: int) -> np.ndarray:
    """The bounds, flipped and rotated as `resize_and_orient` does an image."""
    left, top, right, bottom = bounds.T
    if orientation >= 4:
        left, right = _GRID - right, _GRID - left
    for _ in range(orientation % 4):
        left, top, right, bottom = top, _GRID - right, bottom, _GRID - left
    return np.column_stack([left, top, right, bottom])


def _targets(classes: np.ndarray, bounds: np.ndarray, class_count: int) -> list[Tensor]:
    y, x = np.indices((_GRID, _GRID)) + 0.5
    heatmap, sides, weight = (np.zeros((channels, *x.shape), np.float32) for channels in (class_count, 4, 1))
    for index in np.argsort(-(bounds[:, 2:] - bounds[:, :2]).prod(1)):  # small objects win a cell
        left, top, right, bottom = bounds[index]
        across, down = (x - (left + right) / 2) / max(right - left, 2), (y - (top + bottom) / 2) / max(bottom - top, 2)
        gaussian = np.exp(-(across**2 + down**2) * 30)
        gaussian /= gaussian.max()
        heatmap[classes[index]] = np.maximum(heatmap[classes[index]], gaussian)
        own = gaussian > 0.2
        sides[:, own] = np.stack([x - left, y - top, right - x, bottom - y]).clip(0.05)[:, own]
        weight[0, own] = gaussian[own] / gaussian[own].sum()
    return [torch.from_numpy(target) for target in (heatmap, sides, weight)]
